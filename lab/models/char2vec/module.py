import math
import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor

from lab.models.char2vec import loss
from lab.models.char2vec.config import Char2VecSettings
from lab.models.char2vec.data import Char2VecData
from lab.models.char2vec.net import SkipGram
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
        self.found: dict[bytes, list[str]] = {}  # the classes of the latest vectors
        return SkipGram(len(self.letters), self.positions, self.encoding_dim, self.activation)

    def initialise(self) -> None:
        if len(self.letters) * self.net.output.numel() < WORTH_THREADS:
            torch.set_num_threads(1)
        shares = self.data.shares["train"].tocoo()
        places = torch.from_numpy(np.stack(shares.coords))
        table = torch.sparse_coo_tensor(places, torch.from_numpy(shares.data), shares.shape, check_invariants=False)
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
        done = min(1, self.batches_done / self.total_steps) or 1
        iterations = math.ceil(self.iterations * done**3)
        self.trainer.optimizers[0].param_groups[0].update(max_iter=iterations, max_eval=iterations + 25)

    def training_step(self, batch: Batch) -> Tensor:
        mine = self._cross_entropy("train", batch) * self.ranks.count  # processes average their gradients
        # The line search must see the same value in every process, or they part ways.
        everyone = self.trainer.strategy.reduce(mine.detach().clone(), reduce_op="mean")
        return everyone + (mine - mine.detach()) + self.weight_decay * self.net.squared_weights()

    def measure(self, batch: Batch) -> Rows:
        total = self._cross_entropy("test" if self.trainer.testing else "val", batch)
        return {"loss": total.expand(len(batch[0])) / len(batch[0])}

    def summarise(self, split: str, rows: Rows) -> Metrics:
        return {"loss": rows["loss"].double().sum().item()}

    def snapshot(self) -> Snapshot:
        vectors = self.net.vectors().detach().cpu().numpy()
        if (key := vectors.tobytes()) not in self.found:  # samples, projector and checkpoint all ask at one step
            self.found = {key: [f"class {number}" for number in self._classes(vectors)]}
        metadata = {"class": self.found[key], "frequency": self.vocabulary["frequencies"]}
        return Snapshot(self.letters, vectors, metadata, euclidean=True, layout="pca", colour_by="class")

    def samples(self) -> dict[str, str]:
        members: dict[str, list[str]] = {}
        for letter, name in zip(self.letters, self.snapshot().metadata["class"], strict=True):
            members.setdefault(name, []).append(letter)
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

    def _classes(self, vectors: np.ndarray) -> list[int]:
        """Numbered from 1 in the order of their commonest letters."""
        if self.activation == "softmax":
            found = vectors.argmax(axis=1)
        else:
            found = _k_means(vectors.astype(np.float64), min(self.classes, len(vectors)))
        numbers: dict[int, int] = {}
        return [numbers.setdefault(label, len(numbers) + 1) for label in found.tolist()]


def _k_means(points: np.ndarray, k: int) -> np.ndarray:
    """The best of a few starts. SciPy's, since importing scikit-learn would take longer than all of training."""
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):  # an empty class is only a poor start
        tries = [kmeans2(points, k, minit="++", rng=rng) for _ in range(10)]
    return min(tries, key=lambda found: np.square(points - found[0][found[1]]).sum())[1]
