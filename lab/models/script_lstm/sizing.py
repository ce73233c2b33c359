"""Defaults that follow the size of the corpus: a small one needs many small, well-regularised steps."""

import numpy as np

TOKENS = (25_000, 250_000, 800_000, 5_000_000, 25_000_000)  # in the training split; sizes between are interpolated
BY_SIZE: dict[str, tuple[float, ...]] = {
    "max_epochs": (10, 5, 3, 3, 1),
    "batch_size": (16, 48, 96, 128, 128),
    "hidden_dim": (192, 256, 256, 384, 512),
    "dropout": (0.45, 0.2, 0.08, 0.04, 0.0),
    "weight_decay": (1.4, 0.5, 0.3, 0.1, 0.03),
}
LEARNING_RATE = 0.025
GRAIN = {"max_epochs": 1, "batch_size": 16, "hidden_dim": 64}


def default(key: str, tokens: int) -> float:
    value = float(np.interp(np.log(tokens), np.log(TOKENS), BY_SIZE[key]))
    return GRAIN[key] * round(value / GRAIN[key]) if key in GRAIN else round(value, 2)


def learning_rate(tokens: int, inherited: int) -> float:
    """A fine-tuned model learns at the new text's share of all that it has read, or it would forget the rest."""
    return float(f"{LEARNING_RATE * max(tokens / (tokens + inherited), 0.02):.2g}")
