"""The neural cache (Grave et al. 2017): what followed similar hidden states lately is likely to follow again.

Each recent token has a vote, which grows with the similarity of its state to the present one and fades with its age.
With `votes` in all and `for_word` of them for one word, that word's probability is

    p + weight * (for_word - votes * p) / (votes + smoothing)

so the cache has a share of `weight` where it has seen similar states, and none where it has not. Validation tunes
both numbers.
"""

import copy
from types import ModuleType
from typing import Any, Self

import numpy as np

SHARPNESS = 10.0  # a vote is exp(SHARPNESS * (cosine - 1))
TOO_FRESH = 3  # the latest states are so like the present one that their votes would make a stutter

Array = Any  # of NumPy in generation, and of torch in evaluation


class NeuralCache:
    """A ring of each row's latest states, and the words that followed them. `xp` is numpy or torch.

    Its large tables are made once: made anew between results that are kept, they would fragment the heap by gigabytes.
    """

    def __init__(self, size: int, like: Array, xp: ModuleType = np) -> None:
        rows, steps, width = like.shape
        slots = (-(-size // steps) + 1) * steps
        shapes = (rows, slots, width), (rows, 1, slots), (rows, steps, slots)
        self.keys, self.words, self.votes = (xp.zeros(shape, dtype=xp.float32, device=like.device) for shape in shapes)
        ages = (np.arange(steps)[:, None] - np.arange(2 * slots)) % slots  # twice round the ring
        fading = np.where((ages > TOO_FRESH) & (ages <= size), (20.0 + ages) ** -0.8, 0)
        self.fading = xp.asarray(fading.astype(np.float32), device=like.device)
        self.xp, self.seen = xp, 0

    def clone(self) -> Self:
        other = copy.copy(self)
        other.keys, other.words = copy.deepcopy((self.keys, self.words))
        return other

    def vote(self, states: Array) -> Array:
        """The vote of each of `words`, until the next call: (rows, steps, width) -> (rows, steps, slots)."""
        _, steps, slots = self.votes.shape
        start, self.seen = self.seen % slots, self.seen + steps
        queries = states / ((states * states).sum(2)[:, :, None] + 1e-24) ** 0.5
        self.keys[:, start : start + steps] = queries
        votes = self.xp.matmul(SHARPNESS * queries, self.keys.mT, out=self.votes)
        votes -= SHARPNESS
        self.xp.exp(votes, out=votes)
        votes *= self.fading[:, slots - start : 2 * slots - start]
        votes[:, :, self.seen :] = 0  # slots not yet filled
        return votes

    def remember(self, words: Array) -> None:
        """The words (rows, steps) that followed the latest states."""
        _, steps, slots = self.votes.shape
        start = (self.seen - steps) % slots
        self.words[:, 0, start : start + steps] = words


def share(votes: Array, weight: float, smoothing: float) -> Array:
    """The probability that one vote is worth, among `votes` in all."""
    return weight / (votes + smoothing)


def mixed_loss(p: np.ndarray, for_word: np.ndarray, votes: np.ndarray, weight: float, smoothing: float) -> float:
    return -float(np.log(p + share(votes, weight, smoothing) * (for_word - votes * p)).mean())


def tune(p: np.ndarray, for_word: np.ndarray, votes: np.ndarray) -> tuple[float, float]:
    """The weight and smoothing with the lowest loss."""
    every = len(p) // 50_000 + 1  # two numbers need no more tokens than that
    choices = [(weight, smooth) for weight in np.linspace(0, 0.5, 11) for smooth in (0.001, 0.003, 0.01, 0.03, 0.1)]
    return min(choices, key=lambda choice: mixed_loss(p[::every], for_word[::every], votes[::every], *choice))
