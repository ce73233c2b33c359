"""Writing last.ckpt and best.ckpt, only at points from which a run goes on exactly, and never half."""

import io
import math
import time
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from lab.core import signals, storage
from lab.core.errors import LabError, Stopped
from lab.runs import checkpoints
from lab.runs.folders import RunFolder
from lab.training.divergence import check_finite


class AtomicIO(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        """`storage_options` may list files that get the same bytes first."""
        content = io.BytesIO()  # torch hides a full disk behind an error of its own
        torch.save(checkpoint, content)
        for target in (*(storage_options or ()), Path(path)):
            storage.write(target, content.getbuffer())


class Checkpointing(Checkpoint):
    """Saves after each validation and epoch, when the clock says so, and when a signal asks the run to stop."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.improved = False

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.saved_at = time.monotonic()
        # From the file itself, since a crash can leave it a save ahead of last.ckpt.
        known = trainer.is_global_zero and self.folder.best.exists()
        self.best = _cost(
            module, checkpoints.read(self.folder.best, "progress")["progress"]["metrics"] if known else {}
        )
        self.request = signals.StopRequest(announce=trainer.world_size == 1)
        signals.install(self.request)  # only now, in place of the one that Lightning has just installed

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        if trainer.should_stop:  # the final weights are always validated, or they could never be the best
            trainer.check_val_every_n_epoch = 1
        done = batch_idx + 1
        validation_due = done % (trainer.val_check_batch or 1) == 0
        if _epoch_is_over(trainer) or validation_due or done % trainer.accumulate_grad_batches:
            return
        overdue = time.monotonic() - self.saved_at >= module.config["checkpoint_seconds"]
        if any(module.ranks.highest(self.request.signum, overdue)):
            self._save(trainer, module)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        cost = _cost(module, module.progress.metrics)
        self.improved, self.best = cost < self.best, min(self.best, cost)
        if not _epoch_is_over(trainer):
            self._save(trainer, module)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        self._save(trainer, module)

    def _save(self, trainer: Trainer, module: Any) -> None:
        check_finite(module)
        trainer.save_checkpoint(self.folder.last, storage_options=[self.folder.best] if self.improved else [])
        self.improved, self.saved_at = False, time.monotonic()
        if signum := module.ranks.highest(self.request.signum)[0]:
            raise Stopped(signum)


def _epoch_is_over(trainer: Trainer) -> bool:
    return trainer.should_stop or trainer.fit_loop.epoch_loop.batch_idx + 1 >= trainer.num_training_batches


def _cost(module: Any, metrics: dict[str, float]) -> float:
    """The monitored metric, signed so that lower is better."""
    model = module.config["model"]
    if not metrics:
        return math.inf
    if model["monitor"] not in metrics:
        raise LabError(f"model.monitor={model['monitor']} is not measured. Choose from: {', '.join(metrics)}.")
    return metrics[model["monitor"]] * (1 if model["monitor_mode"] == "min" else -1)
