"""The LightningModule that each model extends. It makes any model resume exactly, on any number of processes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor, nn

from lab.core.config import Config
from lab.runs import checkpoints
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch, LabData
from lab.training.ranks import Ranks, reunite

Rows = dict[str, Tensor]
Metrics = dict[str, float]


@dataclass
class Progress:
    step: int = 0  # training batches done
    total: int = 0  # and in the whole schedule
    seconds: float = 0.0  # spent in the Trainer
    parameters: int = 0  # trainable
    metrics: Metrics = field(default_factory=dict)  # of the present weights; empty once they have trained on
    notes: dict[str, str] = field(default_factory=dict)  # from the latest validation
    history: list[Metrics] = field(default_factory=list)  # "step", "epoch" and the metrics of every validation


class LabModule(LightningModule, ABC):
    """A model writes `training_step`, which returns the loss, `configure_optimizers`, and the methods up to `notes`."""

    net: nn.Module

    def __init__(self, config: Config, data: LabData) -> None:
        super().__init__()
        self.config, self.data = config, data
        self.progress = Progress()
        self.ranks = Ranks()
        self.carried: Tensor | None = None  # (rows, ...): what one batch hands to the next; None as evaluation starts

    @classmethod
    def settle(cls, config: Config, data: Any) -> None:
        """Fill in the config values that are null until the data is known."""

    def schedule(self, done: float) -> float:
        """The factor on each learning rate once this share of training is done.

        It has no state, so a finished run that is given more epochs rejoins the longer schedule and learns again.
        """
        return 1.0

    @abstractmethod
    def measure(self, batch: Batch) -> Rows:
        """Results for each row of a validation or test batch. Runs in float32."""

    @abstractmethod
    def summarise(self, split: str, rows: Rows) -> Metrics:
        """Metrics, "loss" among them, from the results of all rows on the CPU.

        What is tuned on "val" goes into a buffer of the net, and so into the checkpoint.
        """

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    def notes(self) -> dict[str, str]:
        """Samples for TensorBoard and the report, by title. Called after each validation."""
        return {}

    # Training

    def setup(self, stage: str) -> None:
        self.ranks = Ranks(self.trainer.global_rank, self.trainer.world_size)

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        if self.trainer.training:
            self._batch_rows = len(batch[0])
        # Every process must take part in every training step, even if that repeats a row.
        return tuple(self.ranks.share(rows, at_least_one=self.trainer.training) for rows in batch)

    # Evaluation

    def validation_step(self, batch: Batch) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._measured.append(self.measure(batch) if len(batch[0]) else {})

    def on_validation_epoch_start(self) -> None:
        self._measured: list[Rows] = []
        self._carried_in_training, self.carried = self.carried, None

    def on_validation_epoch_end(self) -> None:
        self.carried = self._carried_in_training
        split = "test" if self.trainer.testing else "val"
        mine = [{name: values.cpu() for name, values in rows.items()} for rows in self._measured]
        batches = list(zip(*self.ranks.gather(mine), strict=True))  # [batch][rank]
        rows = {
            name: torch.cat([reunite([share[name] for share in shares if share]) for shares in batches])
            for name in batches[0][0]
        }
        self.progress.metrics |= {f"{split}/{name}": float(x) for name, x in self.summarise(split, rows).items()}

    test_step = validation_step
    on_test_epoch_start = on_validation_epoch_start
    on_test_epoch_end = on_validation_epoch_end

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        carried = None
        if self.carried is not None:
            carried = reunite(self.ranks.gather(self.carried.detach().cpu()))[: self._batch_rows]
        with torch.no_grad():
            ours = {
                "format_version": checkpoints.FORMAT_VERSION,
                "config": self.config,
                "fingerprint": self.data.fingerprint,
                "vocabulary": self.data.vocabulary,
                "snapshot": vars(self.snapshot()),
                "progress": vars(self.progress),
                "carried": carried,
            }
        checkpoint |= checkpoints.map_leaves(ours, np.ndarray, lambda array: torch.from_numpy(array.copy()))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.progress = Progress(**checkpoint["progress"])
        if (carried := checkpoint["carried"]) is not None:
            self._batch_rows = len(carried)
            self.carried = self.ranks.share(carried, at_least_one=True).to(self.trainer.strategy.root_device)

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.net.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
