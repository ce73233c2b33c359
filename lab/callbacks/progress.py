"""How far a run has come: the record that its checkpoints keep, and the bar that shows it."""

import logging
import math
import sys
import time
from dataclasses import dataclass, field
from typing import Any

from lightning import Callback, Trainer
from tqdm import tqdm

from lab.callbacks.samples import Samples

Metrics = dict[str, float]


@dataclass
class Record:
    step: int = 0  # training batches done
    total: int = 0  # and in the whole schedule, if that is known
    seconds: float = 0.0  # spent in the Trainer
    parameters: int = 0  # trainable
    metrics: Metrics = field(default_factory=dict)  # of the present weights; empty once they have trained on
    notes: dict[str, str] = field(default_factory=dict)  # the samples of the latest validation
    history: list[Metrics] = field(default_factory=list)  # "step", "epoch" and the metrics of every validation
    stopped: bool = False  # by a limit or a callback, such as EarlyStopping


class Progress(Callback):
    def __init__(self, monitor: str = "val/loss", bar: str | None = None) -> None:
        """`bar` is the title of one progress bar for the whole run, on standard error."""
        self.monitor, self.title = monitor, bar
        self.record, self.bar = Record(), tqdm(disable=True)

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        self.record = Record(**checkpoint.get("progress", {}) | {"stopped": False})

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        record = self.record
        record.parameters = sum(weight.numel() for weight in module.parameters() if weight.requires_grad)
        record.total = _total_batches(trainer)
        self.started = time.perf_counter() - record.seconds
        self.bar = tqdm(
            desc=self.title,
            initial=record.step,
            total=record.total or None,
            unit="step",
            mininterval=0.2 if sys.stderr.isatty() else 10,  # a log file keeps every redraw
            dynamic_ncols=True,
            disable=not (self.title and trainer.is_global_zero),
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.record.step += 1
        self.record.metrics = {}
        self.record.seconds = time.perf_counter() - self.started
        self.bar.update()

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self.note_metrics(trainer)
            logging.getLogger("lab").info(", ".join(f"{name} {x:.5g}" for name, x in self.record.history[-1].items()))
            for callback in trainer.callbacks:  # type: ignore[attr-defined]
                if isinstance(callback, Samples):
                    self.record.notes = callback.latest

    def note_metrics(self, trainer: Trainer) -> None:
        """Record what the module has logged as the metrics of its present weights."""
        record, kept = self.record, ("val", self.monitor.partition("/")[0])
        record.metrics = {name: float(x) for name, x in trainer.callback_metrics.items() if name.startswith(kept)}
        earlier = [point for point in record.history if point["step"] < record.step]
        record.history = [*earlier, {"step": record.step, "epoch": trainer.current_epoch + 1, **record.metrics}]
        record.seconds = time.perf_counter() - self.started
        shown = {name: x for name, x in record.metrics.items() if name == self.monitor} | trainer.progress_bar_metrics
        figures = (f"{name} {value:.4f}" for name, value in shown.items())
        self.bar.set_postfix_str(", ".join([f"epoch {trainer.current_epoch + 1}", *figures]), refresh=False)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any, **__: Any) -> None:
        self.bar.close()


def _total_batches(trainer: Trainer) -> int:
    """By the limit that comes first, or 0 if that is not known. An epoch's last step may have fewer batches."""
    batches, size, steps = trainer.num_training_batches, trainer.accumulate_grad_batches, trainer.max_steps
    if batches == math.inf:
        return max(0, steps * size)
    epochs, rest = divmod(steps, math.ceil(batches / size))
    limits = (trainer.max_epochs or 0) * batches, (epochs * batches + rest * size) * (steps > 0)
    return int(min((limit for limit in limits if limit > 0), default=0))
