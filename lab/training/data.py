"""The DataModule that each model extends."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from lightning import LightningDataModule
from torch import Tensor

from lab import models
from lab.core import cache
from lab.core.config import Config
from lab.formats.datasets import Source

Batch = tuple[Tensor, ...]  # every tensor has the batch's rows first, so that processes can share them out
Vocabulary = dict[str, Any]  # plain values and NumPy arrays


class LabData(LightningDataModule, ABC):
    vocabulary: Vocabulary  # all that checkpoints must keep of the data for a run to answer without it

    def __init__(self, config: Config, source: Source, vocabulary: Vocabulary | None = None) -> None:
        super().__init__()
        self.config, self.source = config, source
        self.fingerprint = ":".join(f"{split}={cache.digest(files)}" for split, files in source.items())
        self.vocabulary = self.load(vocabulary)

    @abstractmethod
    def load(self, vocabulary: Vocabulary | None) -> Vocabulary:
        """Read `self.source` in terms of a checkpoint's vocabulary or, if there is none, of a new one.

        A run resumes only on data with the same `self.fingerprint`, so add to it whatever else is read.
        """

    @abstractmethod
    def batches(self, split: str, rng: np.random.Generator) -> Sequence[Batch]:
        """One pass over "train", "val" or "test": always as many batches, and all chance drawn from `rng`."""

    def train_dataloader(self) -> "Loader":
        return Loader(self, "train")

    def val_dataloader(self) -> "Loader":
        return Loader(self, "val")

    def test_dataloader(self) -> "Loader":
        return Loader(self, "test")


def load_data(config: Config, source: Source, vocabulary: Vocabulary | None) -> LabData:
    return pkgutil.resolve_name(models.spec(config["model"]["name"]).data)(config, source, vocabulary)


class Loader:
    """Batches that depend on seed and epoch alone, so that a resumed run meets those that it has not had."""

    def __init__(self, data: LabData, split: str) -> None:
        self.data, self.split = data, split
        self.epoch, self.batches = 0, self._draw(0)

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Batch]:
        # A generator reads the position late: Lightning calls iter() before it has restored or advanced it.
        trainer, start = self.data.trainer, 0
        if self.split == "train" and trainer:
            start = trainer.fit_loop.epoch_loop.batch_progress.current.ready
            if trainer.current_epoch != self.epoch:
                self.epoch, self.batches = trainer.current_epoch, self._draw(trainer.current_epoch)
        for index in range(start, len(self)):
            yield self.batches[index]

    def _draw(self, epoch: int) -> Sequence[Batch]:
        return self.data.batches(self.split, np.random.default_rng([self.data.config["seed"], epoch]))
