"""The cache of recent words (Grave et al. 2017): what followed similar states lately is likely to follow again.

Each recent token has a vote, which grows with the likeness of its state to the present one and fades with its age.
With `votes` in all and `for_word` of them for one word, that word's probability is

    p + weight * (for_word - votes * p) / (votes + doubt)

so the cache has a say of `weight` where it has seen the like, and none where it has not. Validation tunes both numbers.
"""

import numpy as np

SHARPNESS = 10.0  # a vote is exp(SHARPNESS * (cosine - 1))
TOO_FRESH = 3  # the latest states are so like the present one that their votes would make a stutter


def fading(age: np.ndarray, size: int) -> np.ndarray:
    """The factor on a vote. The latest token has age 1."""
    return np.where((age > TOO_FRESH) & (age <= size), (20.0 + age) ** -0.8, 0).astype(np.float32)


def mixed_loss(p: np.ndarray, for_word: np.ndarray, votes: np.ndarray, weight: float, doubt: float) -> float:
    return -float(np.log(p + weight * (for_word - votes * p) / (votes + doubt)).mean())


def tune(p: np.ndarray, for_word: np.ndarray, votes: np.ndarray) -> tuple[float, float]:
    """The weight and doubt with the lowest loss."""
    every = len(p) // 50_000 + 1  # two numbers need no more tokens than that
    choices = [(weight, doubt) for weight in np.linspace(0, 0.5, 11) for doubt in (0.001, 0.003, 0.01, 0.03, 0.1)]
    return min(choices, key=lambda choice: mixed_loss(p[::every], for_word[::every], votes[::every], *choice))
