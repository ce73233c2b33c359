"""One split's pairs as arrays, ready to be cut into batches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from lab.models.emoji2vec.features import Pieces
from lab.training.data import Batch


@dataclass
class Examples:
    texts: list[str]
    pieces: Pieces
    keys: np.ndarray  # the `description_key` of each text
    terms: np.ndarray
    labels: np.ndarray

    @property
    def true_pairs(self) -> np.ndarray:
        return np.stack([self.keys, self.terms], axis=1)[self.labels]

    def thinned(self, most: int) -> "Examples":
        """An even sample, which does not keep the other texts' vectors in memory."""
        kept = np.unique(np.linspace(0, len(self.texts) - 1, most, dtype=int))
        texts, pieces = [self.texts[at] for at in kept], self.pieces(kept).__getitem__
        return Examples(texts, pieces, self.keys[kept], self.terms[kept], self.labels[kept])


class Batches(Sequence[Batch]):
    def __init__(self, rows: np.ndarray, size: int, build: Callable[[np.ndarray], tuple[np.ndarray, ...]]) -> None:
        self.groups, self.build = np.array_split(rows, -(-len(rows) // size)), build

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: Any) -> Any:
        return tuple(map(torch.from_numpy, self.build(self.groups[index])))
