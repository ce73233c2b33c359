"""Fitting the skip-gram network to counts with L-BFGS, and finding classes among its vectors."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lab.core.labels import visible
from lab.models.char2vec import loss
from lab.models.char2vec.config import Char2VecSettings
from lab.models.char2vec.data import Char2VecData
from lab.models.char2vec.net import SkipGram
from lab.models.char2vec.phonetics import vowels_and_consonants
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch
from lab.training.module import LabModule, Metrics, Rows

WORTH_THREADS = 2**22  # products in a pass; with fewer, threads only wait for each other, and long on a busy machine
LETTERS_LISTED = 60  # of each class


class Char2Vec(Char2VecSettings, LabModule):
    net: SkipGram
    data: Char2VecData

    def build(self) -> SkipGram:
        self.letters, self.positions = self.vocabulary["letters"], 2 * self.vocabulary["window"]
        self.blocks: dict[tuple[str, int], list[loss.Block]] = {}  # by split and number of processes
        self.latest_classes: dict[bytes, list[str]] = {}  # by the vectors that they were found for
        self.sounds = vowels_and_consonants(self.letters, self.vocabulary["are_sounds"])
        return SkipGram(len(self.letters), self.positions, self.encoding_dim, self.activation)

    def initialise(self) -> None:
        shares = self.data.shares["train"].tocoo()
        places = torch.from_numpy(np.stack(shares.coords))
        table = torch.sparse_coo_tensor(places, torch.from_numpy(shares.data), shares.shape, check_invariants=False)
        with self._threads():
            self.net.start_from(table.float().coalesce())

    def task(self) -> str:
        return f"window {self.vocabulary['window']}"

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.own_optimizer()  # the line search needs no schedule

    def own_optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.LBFGS(self.parameters(), history_size=20, line_search_fn="strong_wolfe")

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        super().on_train_batch_start(batch, batch_idx)
        # Short epochs at first, so that curves and snapshots show the map forming: a dozen iterations do most of it.
        done = min(1, (self.global_step + 1) / self.trainer.estimated_stepping_batches) or 1
        iterations = math.ceil(self.iterations * done**3)
        self.trainer.optimizers[0].param_groups[0].update(max_iter=iterations, max_eval=iterations + 25)

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        with self._threads():
            super().optimizer_step(*args, **kwargs)
        super().on_before_backward(self.latest_loss)

    def on_before_backward(self, loss: Tensor) -> None:
        self.latest_loss = loss  # logged once a step: logging each of L-BFGS's trials takes as long as the trial

    def training_step(self, batch: Batch) -> Tensor:
        mine = self._cross_entropy("train", batch) * self.ranks.count  # processes average their gradients
        # The line search must see the same value in every process, or they part ways.
        everyone = self.trainer.strategy.reduce(mine.detach().clone(), reduce_op="mean")
        return everyone + (mine - mine.detach()) + self.weight_decay * self.net.squared_weights()

    def measure(self, batch: Batch) -> Rows:
        with self._threads():
            total = self._cross_entropy("test" if self.trainer.testing else "val", batch)
        return {"loss": total.expand(len(batch[0])) / len(batch[0])}

    def summarise(self, split: str, rows: Rows) -> Metrics:
        mean = rows["loss"].double().sum().item()
        if split == "val" and self.data.passages.shape[0] > 1:
            losses = self._passage_losses(mean)
            self.examples = {"val/loss": losses, "count": np.full_like(losses, 1 / self.data.design_effect)}
        return {"loss": mean}

    def snapshot(self) -> Snapshot:
        vectors = self.net.vectors().detach().cpu().numpy()
        if (key := vectors.tobytes()) not in self.latest_classes:  # samples, projector and checkpoint all ask at once
            self.latest_classes = {key: self._classes(vectors)}
        frequencies = self.vocabulary["frequencies"]
        metadata = {"class": self.latest_classes[key], "sound": self.sounds, "frequency": frequencies}
        return Snapshot(self.letters, vectors, metadata, euclidean=True, layout="pca", colour_by="class")

    def samples(self) -> dict[str, str]:
        members: dict[str, list[str]] = {}
        for letter, name in zip(self.letters, self.snapshot().metadata["class"], strict=True):
            members.setdefault(name, []).append(visible(letter))
        lines = [
            f"{name}: {' '.join(sorted(letters[:LETTERS_LISTED]))}{' ...' * (len(letters) > LETTERS_LISTED)}"
            for name, letters in members.items()
        ]
        return {"Letter classes": "\n".join(lines)}

    def _cross_entropy(self, split: str, batch: Batch) -> Tensor:
        (letters,) = batch
        if (key := (split, self.ranks.count)) not in self.blocks:  # a process gets the same letters every time
            self.blocks[key] = loss.blocks(self.data.shares[split][letters.cpu().numpy()], self.positions, self.device)
        with torch.autocast(self.device.type, enabled=False):  # the line search needs every digit
            inputs, outputs = self.net()
            return loss.CrossEntropy.apply(inputs[letters], outputs, self.blocks[key])

    def _passage_losses(self, mean: float) -> np.ndarray:
        """Passages differ in length, so each one's distance from the mean is weighted by its length.

        The plain mean of the results is then the metric, and their standard error is that of the metric.
        """
        with self._threads(), torch.autocast(self.device.type, enabled=False):
            inputs, outputs = self.net()
            totals = self.data.passages @ loss.of_cells(inputs, outputs, self.data.cells)
        lengths = self.data.passages.sum(axis=1)
        return mean + (totals - lengths * totals.sum() / lengths.sum()) / lengths.mean()

    def _classes(self, vectors: np.ndarray) -> list[str]:
        """Numbered from 1 in the order of their commonest letters."""
        if self.activation == "softmax" or not np.isfinite(vectors).all():
            labels = vectors.argmax(axis=1)
        else:
            from sklearn.cluster import KMeans

            # Wide vectors put each rare letter far from all others, where it would take a class for itself.
            weights = np.add(self.vocabulary["frequencies"], 1.0) if self.encoding_dim > 2 else None
            k_means = KMeans(min(self.classes, len(vectors)), n_init=10, random_state=0)
            with warnings.catch_warnings(action="ignore"):  # letters with equal vectors just make fewer classes
                labels = k_means.fit_predict(vectors.astype(np.float64), sample_weight=weights)
        numbers: dict[int, int] = {}
        return [f"class {numbers.setdefault(label, len(numbers) + 1)}" for label in labels.tolist()]

    @contextmanager
    def _threads(self) -> Iterator[None]:
        """One thread for a small network. The count belongs to the whole process, so it is put back at once."""
        before = torch.get_num_threads()
        torch.set_num_threads(1 if len(self.letters) * self.net.output.numel() < WORTH_THREADS else before)
        try:
            yield
        finally:
            torch.set_num_threads(before)
