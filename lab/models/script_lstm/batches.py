"""Batches in which each row reads on through the text from where it stopped in the batch before."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

PADDING = -1  # a target past the end of a held-out text
# Held-out text is cut alike whatever the settings, so that runs are comparable. Each row starts with an empty state.
HELD_OUT_ROW, HELD_OUT_ROWS, HELD_OUT_STEPS = 4096, 32, 128


class Windows(Sequence[tuple[Tensor, ...]]):
    """Inputs and targets, each (rows, steps)."""

    def __init__(self, ids: np.ndarray, starts: np.ndarray, steps: int, count: int) -> None:
        self.ids, self.first, self.offsets = ids, starts[:, None] + np.arange(steps + 1), range(0, count * steps, steps)

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: Any) -> Any:
        window = torch.from_numpy(self.ids[(self.first + self.offsets[index]) % len(self.ids)]).long()
        return window[:, :-1], window[:, 1:]


def for_training(ids: np.ndarray, rows: int, steps: int, rng: np.random.Generator) -> Windows:
    """The text is a ring, which each epoch enters at another place."""
    rows = min(rows, len(ids))
    steps = min(steps, len(ids) // rows)
    starts = rng.integers(len(ids)) + np.arange(rows) * len(ids) // rows
    return Windows(ids, starts, steps, count=round(len(ids) / (rows * steps)))


def for_evaluation(ids: np.ndarray, newline: int) -> Windows:
    """Every token is a target once, and the first one follows a line break."""
    rows = min(len(ids) // HELD_OUT_ROW + 1, HELD_OUT_ROWS)
    count = math.ceil(len(ids) / (rows * HELD_OUT_STEPS))
    padded = np.full(1 + rows * count * HELD_OUT_STEPS, PADDING, np.int32)
    padded[0], padded[1 : 1 + len(ids)] = newline, ids
    return Windows(padded, np.arange(rows) * count * HELD_OUT_STEPS, HELD_OUT_STEPS, count)
