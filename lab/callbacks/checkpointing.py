"""Writing last.ckpt and best.ckpt, only at points from which a run goes on exactly, and never with a NaN."""

import math
import time
from pathlib import Path
from typing import Any

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.loggers import TensorBoardLogger

from lab.callbacks.progress import Metrics, Progress
from lab.core import signals
from lab.core.errors import LabError, Stopped
from lab.core.metrics import sign
from lab.runs import checkpoints
from lab.runs.folders import RunFolder
from lab.training.ranks import Ranks
from lab.training.trainers import AtomicIO, at_epoch_end


class Checkpointing(Checkpoint):
    """Saves after each epoch, and when the monitored metric improves. A signal ends the run at the next safe point.

    With `seconds`, for a module that can resume from any step, it also saves that often, and before it stops.
    """

    def __init__(self, folder: str | Path, progress: Progress, mode: str = "min", seconds: float | None = None) -> None:
        self.folder, self.progress, self.seconds = RunFolder(Path(folder)), progress, seconds
        self.sign = sign(progress.monitor, mode)

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.ranks, self.saved_at = Ranks(trainer.global_rank, trainer.world_size), time.monotonic()
        # From the file itself, since a crash can leave it a save ahead of last.ckpt.
        known = trainer.is_global_zero and self.folder.best.exists()
        self.best = self._cost(checkpoints.read(self.folder.best, "progress")["progress"]["metrics"] if known else {})
        self.request = signals.StopRequest(announce=trainer.world_size == 1)
        signals.install(self.request)  # only now, in place of the one that Lightning has just installed

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        done, step = batch_idx + 1, self.progress.record.step
        if not step % 20:  # a look waits for the device
            _check_finite(module, {})
        if _stopping(trainer):
            trainer.check_val_every_n_epoch = 1  # the final weights are always validated, or they could never be best
            if not trainer.enable_validation and not _epoch_is_over(trainer):
                self._score_and_save(trainer, module)
            return
        counted = step if trainer.check_val_every_n_epoch is None else done
        validation_due = trainer.enable_validation and counted % (trainer.val_check_batch or math.inf) == 0
        if _epoch_is_over(trainer) or validation_due or done % trainer.accumulate_grad_batches:
            return
        overdue = self.seconds is not None and time.monotonic() - self.saved_at >= self.seconds
        if any(self.ranks.highest(self.request.signum, overdue)):
            self._save(trainer, module, improved=False)

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        self._obey_signal()

    def on_validation_start(self, trainer: Trainer, module: Any) -> None:
        _check_finite(module, {})

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not trainer.sanity_checking and not _epoch_is_over(trainer):
            self._score_and_save(trainer, module)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        # After a stop within an epoch there is a checkpoint already. One from here would count the epoch as finished.
        if _epoch_is_over(trainer) or not _stopping(trainer):
            self._score_and_save(trainer, module)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._obey_signal()

    def _score_and_save(self, trainer: Trainer, module: Any) -> None:
        record, monitor = self.progress.record, self.progress.monitor
        validated = bool(record.history) and record.history[-1]["step"] == record.step
        validates = trainer.enable_validation and bool(trainer.val_dataloaders is None or sum(trainer.num_val_batches))
        if validated or not validates:
            self.progress.note_metrics(trainer)  # again, for what is logged at the epoch's end
        if validated and monitor not in record.metrics and (monitor.startswith("val") or _epoch_is_over(trainer)):
            raise LabError(
                f"model.monitor={monitor} is not logged. Choose from: {', '.join(trainer.callback_metrics)}."
            )
        cost = self._cost(record.metrics)
        improved = cost < self.best or (not validates and monitor not in record.metrics)  # with no score, the last
        self.best = min(self.best, cost)
        self._save(trainer, module, bool(self.ranks.highest(improved and trainer.is_global_zero)[0]))

    def _save(self, trainer: Trainer, module: Any, improved: bool) -> None:
        _check_finite(module, self.progress.record.metrics)
        self.progress.record.stopped = _stopping(trainer)
        files = [self.folder.best] * improved + [self.folder.last] * (self.seconds is not None or at_epoch_end(trainer))
        for logger in trainer.loggers:  # so that a kill loses no point before the checkpoint
            logger.experiment.flush() if isinstance(logger, TensorBoardLogger) else logger.save()
        if files and isinstance(trainer.strategy.checkpoint_io, AtomicIO):
            trainer.save_checkpoint(files.pop(), storage_options=files)
        else:
            for file in files:
                trainer.save_checkpoint(file)
        self.saved_at = time.monotonic()
        if not at_epoch_end(trainer):  # there, Lightning has the epoch's metrics still to log
            self._obey_signal()

    def _obey_signal(self) -> None:
        if signum := self.ranks.highest(self.request.signum)[0]:
            raise Stopped(signum)

    def _cost(self, metrics: Metrics) -> float:
        """The monitored metric, signed so that lower is better."""
        return self.sign * metrics.get(self.progress.monitor, self.sign * math.inf)


def _stopping(trainer: Trainer) -> bool:
    least = trainer.current_epoch >= (trainer.min_epochs or 0) and trainer.global_step >= (trainer.min_steps or 0)
    return trainer.should_stop and least


def _epoch_is_over(trainer: Trainer) -> bool:
    return trainer.is_last_batch or trainer.fit_loop.epoch_loop.batch_idx + 1 >= trainer.num_training_batches


def _check_finite(module: Any, metrics: Metrics) -> None:
    """Looks at the weights, which a NaN loss ruins for good and in every process alike."""
    total = sum(weight.detach().float().sum() for weight in module.parameters())
    if not math.isfinite(float(total) + metrics.get("val/loss", 0)):
        raise LabError(
            "The loss turned NaN or infinite. Any checkpoint from before that is kept. Try a lower learning rate."
        )
