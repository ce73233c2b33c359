"""Defaults that follow the size of the corpus: a small one needs many small, well-regularised steps."""

import numpy as np

from lab.core.config import Config, assign, flatten

TOKENS = (25_000, 250_000, 800_000, 5_000_000, 25_000_000)  # in the training split; sizes between are interpolated
BY_SIZE: dict[str, tuple[float, ...]] = {
    "trainer.max_epochs": (10, 5, 3, 3, 1),
    "data.batch_size": (16, 48, 96, 128, 128),
    "model.hidden_dim": (192, 256, 256, 384, 512),
    "model.dropout": (0.45, 0.2, 0.08, 0.04, 0.0),
    "model.weight_decay": (1.4, 0.5, 0.3, 0.1, 0.03),
}
GRAIN = {"trainer.max_epochs": 1, "data.batch_size": 16, "model.hidden_dim": 64}


def settle(config: Config, tokens: int) -> None:
    given = flatten(config)
    for key, values in BY_SIZE.items():
        if given[key] is None:
            value = float(np.interp(np.log(tokens), np.log(TOKENS), values))
            assign(config, key, GRAIN[key] * round(value / GRAIN[key]) if key in GRAIN else round(value, 2))
