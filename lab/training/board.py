"""What TensorBoard shows of a run: curves, samples and snapshots while it trains, and its best when it has finished."""

import math
from typing import Any

import torch
from lightning import Callback, Trainer

from lab.callbacks import projector
from lab.reporting.entries import settings, typed_keys
from lab.runs.folders import RunFolder
from lab.runs.run import Run
from lab.training.events import Events

SNAPSHOTS_AT = (1 / 64, 1 / 16, 1 / 4, 1 / 2)  # of the schedule, after one at the start: most change comes early


class Board(Callback):
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder.tensorboard
        self.events: Events | None = None  # stays None on every rank but the first
        self.notes: dict[str, str] = {}

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if not trainer.is_global_zero:
            return
        step = module.progress.step
        # TensorBoard looks for a run's projections only at the moment when it finds the run's events.
        if not (self.folder / projector.CONFIG).exists():
            self._snapshot(module)
        self.events = Events(self.folder, first_step=step + 1 if step else 0)
        self.snapshot_steps = {math.ceil(share * module.progress.total) for share in SNAPSHOTS_AT}

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *_: Any) -> None:
        if self.events is None:
            return
        step = module.progress.step
        if trainer.log_every_n_steps and step % trainer.log_every_n_steps == 0:
            self.events.scalars({"train/loss": float(outputs["loss"]) * trainer.accumulate_grad_batches}, step)
        if step in self.snapshot_steps:
            self._snapshot(module)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if self.events is None:
            return
        progress = module.progress
        self.events.scalars(progress.metrics, progress.step)
        for title, text in progress.notes.items():
            if text != self.notes.get(title):
                self.events.text(title, text, progress.step)
        self.notes = dict(progress.notes)

    @torch.no_grad()
    def _snapshot(self, module: Any) -> None:
        projector.add_snapshot(self.folder, module.snapshot(), module.progress.step)


def publish(run: Run) -> None:
    folder, step = RunFolder(run.folder).tensorboard, run.progress["step"]
    # The tab opens with five columns, which the whole config would fill with defaults.
    chosen = {"model.name", "model.encoding_dim", "seed", *typed_keys(run.config)}
    hparams = {key: value for key, value in settings(run.config).items() if key in chosen}
    projector.publish(folder, run.snapshot, step, hparams, run.metrics)
