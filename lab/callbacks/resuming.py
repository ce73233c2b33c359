"""What Lightning's own resume gets wrong or leaves out."""

import math
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, Trainer
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from lab.core.errors import LabError
from lab.training.ranks import Ranks
from lab.training.trainers import at_epoch_end, set_logger_step


class StepLimit(Callback):
    """Makes training end where it is now configured to, and with a validation."""

    def __init__(self, ended: bool = False) -> None:
        """A run that has `ended` is only set up and restored, as its module may need before it is tested."""
        self.ended = ended

    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        self.patience = {each: each.patience for each in trainer.early_stopping_callbacks}

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        for callback, patience in self.patience.items():  # a checkpoint has put the old one back
            callback.patience = patience
        if self.ended:
            _stop(trainer)
        # Given both limits, Lightning restores a finished epoch as an unfinished one.
        self.max_steps = trainer.max_steps
        if trainer.ckpt_path:
            trainer.fit_loop.epoch_loop.max_steps = -1

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        trainer.fit_loop.epoch_loop.max_steps = self.max_steps
        self.resumed = trainer.ckpt_path is not None and len(trainer.optimizers) == 1
        for config in trainer.lr_scheduler_configs:
            steps = getattr(config.scheduler, "total_steps", math.inf)
            if config.interval == "step" and steps < trainer.estimated_stepping_batches < math.inf:
                raise LabError(
                    f"{type(config.scheduler).__name__} ends after {steps:,} steps, before this run would. "
                    "Lower trainer.max_epochs, or start a new schedule from a run's weights with init_from=RUN."
                )

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        last_epoch_ends = trainer.current_epoch + 1 == trainer.max_epochs and trainer.is_last_batch
        if last_epoch_ends or 0 < self.max_steps <= trainer.global_step:
            _stop(trainer)
        if self.resumed and not (batch_idx + 1) % trainer.accumulate_grad_batches:
            set_logger_step(trainer, trainer.global_step - 1)
            self.resumed = False


def _stop(trainer: Trainer) -> None:
    trainer.should_stop, trainer.fit_loop.min_epochs, trainer.fit_loop.epoch_loop.min_steps = True, 0, None


class EpochState(Callback):
    """Lets any module go on from an epoch's end as if it had never stopped.

    Lightning saves no random state, and steps a plateau scheduler only after the checkpoint has been written.
    """

    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        self.ranks, self.device = Ranks(trainer.global_rank, trainer.world_size), trainer.strategy.root_device
        self.pending: dict[str, float] = {}

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        _, keys, *rest = np.random.get_state()
        state = {
            "python": random.getstate(),
            "numpy": ("MT19937", np.asarray(keys).tolist(), *rest),
            "cpu": torch.get_rng_state(),
        }
        if self.device.type != "cpu":
            state[self.device.type] = torch.get_device_module(self.device).get_rng_state()
        logged = trainer.callback_metrics if at_epoch_end(trainer) else {}
        checkpoint["epoch_state"] = {
            "random": self.ranks.gather(state),
            "logged": {k: float(x) for k, x in logged.items()},
        }

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        self.stored = checkpoint.get("epoch_state")

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        # Now, because Lightning draws the first epoch's order before it calls another hook.
        if stored := getattr(self, "stored", None):
            self.pending = stored["logged"]
            for state in stored["random"][trainer.global_rank :][:1]:
                random.setstate(state["python"])
                np.random.set_state(state["numpy"])
                torch.set_rng_state(state["cpu"])
                if self.device.type != "cpu" and self.device.type in state:
                    torch.get_device_module(self.device).set_rng_state(state[self.device.type])

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        for config in trainer.lr_scheduler_configs if module.automatic_optimization else ():
            due = config.interval == "epoch" and not trainer.current_epoch % config.frequency
            if config.reduce_on_plateau and due and config.monitor in self.pending:
                module.lr_scheduler_step(config.scheduler, self.pending[config.monitor])


def discard_events(folder: Path, step: int) -> None:
    """Have TensorBoard drop what a killed run logged from `step` on, so that the resumed run has one curve.

    TensorBoardLogger's `purge_step` would drop the new points too, when the logger opens again for testing.
    """
    if any(folder.glob("events.out.tfevents.*")):
        if any(folder.glob(f"events.out.tfevents.{int(time.time())}*")):
            time.sleep(1 - time.time() % 1)  # files are read in the order of their names, which go by the second
        restart = Event(step=step, session_log=SessionLog(status=SessionLog.START))
        with (folder / f"events.out.tfevents.{int(time.time())}").open("wb") as file:
            for event in (Event(file_version="brain.Event:2"), restart, restart):  # it passes over a run's first start
                RecordWriter(file).write(event.SerializeToString())
