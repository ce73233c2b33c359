"""What a model shows of itself at one moment. Every checkpoint holds one; queries, maps and the projector read it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass
class Snapshot:
    tokens: list[str]
    vectors: np.ndarray  # (tokens, encoding_dim), float32
    metadata: dict[str, list[Any]] = field(default_factory=dict)  # columns with one plain value per token
    drawn: list[int] | None = None  # the rows that belong on a map, most important first; None is all, in order
    euclidean: bool = False  # neighbours by distance at every width, not only in 1-D and 2-D
    layout: str = "tsne"  # or "pca": how more than two dimensions become a map
    colour_by: str | None = None  # the metadata column that colours the map

    def rows_to_draw(self) -> list[int]:
        return list(range(len(self.tokens))) if self.drawn is None else self.drawn
