"""A vector for each speaker of a script, learned by predicting the words that they say. It is plain Lightning."""

import re
from pathlib import Path

import torch
from lightning import LightningDataModule, LightningModule
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset


class SpokenWords(LightningDataModule):
    def __init__(self, path: str, batch_size: int = 512) -> None:
        super().__init__()
        self.path, self.batch_size = path, batch_size

    def setup(self, stage: str) -> None:
        lines = re.findall(r"^(\w+): (.*)", Path(self.path).read_text(encoding="utf-8"), re.MULTILINE)
        self.speakers: dict[str, int] = {}
        self.words: dict[str, int] = {}
        self.pairs: dict[str, list[tuple[int, int]]] = {"train": [], "val": [], "test": []}
        for number, (name, line) in enumerate(lines):
            speaker = self.speakers.setdefault(name, len(self.speakers))
            words = [self.words.setdefault(word, len(self.words)) for word in re.findall(r"\w+", line.lower())]
            self.pairs[{0: "val", 1: "test"}.get(number % 20, "train")] += [(speaker, word) for word in words]

    def loader(self, split: str) -> DataLoader:
        return DataLoader(TensorDataset(*torch.tensor(self.pairs[split]).T), self.batch_size, shuffle=split == "train")

    def train_dataloader(self) -> DataLoader:
        return self.loader("train")

    def val_dataloader(self) -> DataLoader:
        return self.loader("val")

    def test_dataloader(self) -> DataLoader:
        return self.loader("test")


class Speakers(LightningModule):
    def __init__(self, encoding_dim: int = 2, lr: float = 0.05) -> None:
        super().__init__()
        self.save_hyperparameters()

    def setup(self, stage: str) -> None:
        if not hasattr(self, "net"):  # its size is known only once the data has been read
            data, dim = self.trainer.datamodule, self.hparams.encoding_dim
            self.names = list(data.speakers)
            self.net = nn.Sequential(nn.Embedding(len(self.names), dim), nn.Linear(dim, len(data.words)))

    def embedding(self) -> tuple[list[str], Tensor]:
        """The one method that the lab asks for."""
        return self.names, self.net[0].weight

    def loss(self, batch: list[Tensor], split: str) -> Tensor:
        speakers, words = batch
        loss = nn.functional.cross_entropy(self.net(speakers), words)
        self.log(f"{split}/loss", loss, sync_dist=split != "train")
        return loss

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self.loss(batch, "train")

    def validation_step(self, batch: list[Tensor]) -> None:
        self.loss(batch, "val")

    def test_step(self, batch: list[Tensor]) -> None:
        self.loss(batch, "test")

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.hparams.lr)
