"""Samples of what a model has learned, such as generated text, after each validation."""

import html
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger


class Samples(Callback):
    """Shows in TensorBoard the texts, by title, that the module's `samples()` returns, if it has that method."""

    def __init__(self) -> None:
        self.latest: dict[str, str] = {}

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.sanity_checking or not trainer.is_global_zero or not callable(getattr(module, "samples", None)):
            return
        with torch.no_grad(), torch.autocast(module.device.type, enabled=False):
            samples = module.samples()
        for logger in trainer.loggers:
            for title, text in samples.items():
                if isinstance(logger, TensorBoardLogger) and text != self.latest.get(title):
                    literal = f"<pre>{html.escape(text, quote=False)}</pre>"  # anything else is read as Markdown
                    logger.experiment.add_text(title, literal.encode(errors="replace").decode(), trainer.global_step)
        self.latest = samples
