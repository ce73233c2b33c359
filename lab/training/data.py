"""The DataModule that the built-in models extend. Its batches depend on the seed and the epoch alone."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from lightning import LightningDataModule
from torch import Tensor

from lab.core import cache
from lab.formats import datasets

Batch = tuple[Tensor, ...]  # every tensor has the batch's rows first, so that processes can shard them
Vocabulary = dict[str, Any]  # plain values and NumPy arrays


def global_seed() -> int:
    """What `seed_everything` was last given, as Lightning's own samplers read it."""
    return int(os.environ.get("PL_GLOBAL_SEED", 0))


class LabData(LightningDataModule, ABC):
    # These come from the settings, which a model lists as its first base class.
    path: Any
    dataset: Any
    data_dir: Any

    def __init__(self) -> None:
        super().__init__()
        self.seed = global_seed()
        self.source: datasets.Source = {}
        self.vocabulary: Vocabulary = {}  # all that a checkpoint must keep of the data to answer without it
        self.fingerprint = ""  # a run resumes only on data for which this is the same
        self.fine_tuning = False  # whether `load` gets an ancestor's vocabulary, and not this run's own
        self.held_out = True  # if not, "val" is a sample of "train", is reported as train/, and there is no test

    @abstractmethod
    def load(self, vocabulary: Vocabulary | None, model: Any) -> Vocabulary:
        """Read `self.source` in terms of a checkpoint's vocabulary or, if there is none, of a new one.

        `model` is the module that will be fed, if there is one. Add to `self.fingerprint` whatever else is read.
        """

    @abstractmethod
    def batches(self, split: str, rng: np.random.Generator) -> Sequence[Batch]:
        """One pass over "train", "val" or "test": always as many batches, and all chance drawn from `rng`."""

    def setup(self, stage: str) -> None:
        module: Any = self.trainer and self.trainer.lightning_module
        if hasattr(module, "vocabulary") and hasattr(module, "prepare"):  # a callback's `setup` may want the network
            module.prepare(self, fine_tuning=stage == "fit")
        else:
            self.read()

    def read(self, model: Any = None, fine_tuning: bool = False) -> None:
        """Load the data once, and again for a model that was trained on another vocabulary."""
        wanted = getattr(model, "vocabulary", None) or None
        if self.vocabulary and (wanted is None or wanted is self.vocabulary or wanted is self._read_for):
            return
        self.fine_tuning = fine_tuning and wanted is not None
        self.source = self.source or datasets.locate(
            self.path and Path(self.path).expanduser(), self.dataset, Path(self.data_dir)
        )
        self.fingerprint = cache.fingerprint(self.source)
        self._read_for: Vocabulary | None = wanted
        self.vocabulary = self.load(wanted, model)

    def train_dataloader(self) -> "Loader":
        return Loader(self, "train")

    def val_dataloader(self) -> "Loader":
        return Loader(self, "val")

    def test_dataloader(self) -> Any:
        return Loader(self, "test") if self.held_out else []


class Loader:
    """Starts each epoch at the Trainer's place in it, so that a resumed run meets the batches that it has not had."""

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
        return self.data.batches(self.split, np.random.default_rng([self.data.seed, epoch]))
