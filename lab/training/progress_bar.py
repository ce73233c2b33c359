"""One bar for the whole run, on standard error."""

import sys
from typing import Any

from lightning import Callback, Trainer
from tqdm import tqdm


class ProgressBar(Callback):
    def __init__(self) -> None:
        self.bar = tqdm(disable=True)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar = tqdm(
            desc=module.config["model"]["name"],
            initial=module.progress.step,
            total=module.progress.total,
            unit="step",
            mininterval=0.2 if sys.stderr.isatty() else 10,  # a log file keeps every redraw
            dynamic_ncols=True,
            disable=not trainer.is_global_zero,
        )

    def on_train_batch_end(self, *_: Any) -> None:
        self.bar.update()

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        name = module.config["model"]["monitor"]
        if name in module.progress.metrics:
            value = module.progress.metrics[name]
            self.bar.set_postfix_str(f"epoch {trainer.current_epoch + 1}, {name} {value:.4f}", refresh=False)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any, **__: Any) -> None:
        self.bar.close()
