"""Stopping a run whose numbers have blown up, before they reach a checkpoint."""

import math
from typing import Any

from lightning import Callback, Trainer

from lab.core.errors import LabError


class StopOnNaN(Callback):
    """Looks at the weights, which a NaN loss ruins for good and in every process alike."""

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if module.progress.step % module.config["trainer"]["log_every_n_steps"] == 0:  # a look waits for the device
            check_finite(module)

    def on_validation_start(self, trainer: Trainer, module: Any) -> None:
        check_finite(module)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        check_finite(module)


def check_finite(module: Any) -> None:
    total = sum(weight.detach().sum() for weight in module.parameters())
    if not math.isfinite(float(total) + module.progress.metrics.get("val/loss", 0)):
        raise LabError(
            "The loss turned NaN or infinite. Any checkpoint from before that is kept. Try a lower learning rate."
        )
