"""The peer of emoji2vec: the recipe of bradleypallen/keras-emoji-embeddings, written plainly.

    python benchmarks/baselines/emoji_bigru.py FOLDER WORD_VECTORS [--epochs 80]

FOLDER holds emoji2vec's train.txt, dev.txt and test.txt. Each result is printed as a line of JSON.
Unlike Keras's, torch's GRU has no dropout on its state, so only its input is dropped.
"""

import argparse
import copy
import json
import re
import time
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lab.formats.word_vectors import read_vectors

WIDTH, WORDS, DROPOUT, BATCH = 300, 15, 0.5, 32


class Matcher(nn.Module):
    def __init__(self, word_vectors: Tensor, emoji: int) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(word_vectors)
        self.gru = nn.GRU(word_vectors.shape[1], WIDTH, batch_first=True, bidirectional=True)
        self.emoji = nn.Embedding.from_pretrained(torch.empty(emoji, WIDTH).uniform_(-0.05, 0.05), freeze=False)
        self.dropout = nn.Dropout(DROPOUT)
        self.dense = nn.Sequential(
            self.dropout, nn.Linear(2 * WIDTH, 2 * WIDTH), nn.ReLU(), self.dropout, nn.Linear(2 * WIDTH, 2)
        )

    def forward(self, words: Tensor, emoji: Tensor) -> Tensor:
        _, last = self.gru(self.dropout(self.words(words)))
        return self.dense(torch.cat([self.emoji(emoji), last.sum(dim=0)], dim=1))


@torch.no_grad()
def judge(model: Matcher, words: Tensor, emoji: Tensor, labels: Tensor) -> dict[str, float]:
    said = model.eval()(words, emoji).argmax(dim=1)
    f1 = 2 * (said * labels).sum() / (said.sum() + labels.sum())
    return {"accuracy": (said == labels).float().mean().item(), "f1": f1.item()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("word_vectors", type=Path)
    parser.add_argument("--epochs", type=int, default=80)
    arguments = parser.parse_args()
    torch.manual_seed(0)

    vectors = read_vectors(arguments.word_vectors)
    emoji_ids: dict[str, int] = {}

    def load(split: str) -> tuple[Tensor, Tensor, Tensor]:
        lines = (arguments.folder / f"{split}.txt").read_text(encoding="utf-8").splitlines()
        texts, emoji, labels = zip(*(line.split("\t") for line in lines), strict=True)
        ids = [[vectors.rows.get(word, -1) + 1 for word in re.findall(r"\w+", text.lower())] for text in texts]
        return (
            torch.tensor([([0] * WORDS + row)[-WORDS:] for row in ids]),
            torch.tensor([emoji_ids.setdefault(each, len(emoji_ids)) for each in emoji]),
            torch.tensor([int(label == "True") for label in labels]),
        )

    (words, emoji, labels), dev, test = load("train"), load("dev"), load("test")
    # False pairs are drawn once, by shuffling the descriptions.
    words = torch.cat([words, words[torch.randperm(len(words))]])
    emoji, labels = emoji.repeat(2), torch.cat([labels, 0 * labels])

    model = Matcher(F.pad(torch.tensor(vectors.matrix), (0, 0, 1, 0)), len(emoji_ids))
    optimizer = torch.optim.Adam(weight for weight in model.parameters() if weight.requires_grad)
    best, best_accuracy, started = model, -1.0, time.perf_counter()
    for epoch in range(1, arguments.epochs + 1):
        model.train()
        for rows in torch.randperm(len(words)).split(BATCH):
            optimizer.zero_grad()
            F.cross_entropy(model(words[rows], emoji[rows]), labels[rows]).backward()
            optimizer.step()
        accuracy = judge(model, *dev)["accuracy"]
        if accuracy > best_accuracy:
            best, best_accuracy = copy.deepcopy(model), accuracy
        seconds = time.perf_counter() - started
        print(json.dumps({"epoch": epoch, "val/accuracy": accuracy, "seconds": seconds}), flush=True)
    print(json.dumps({f"test/{name}": value for name, value in judge(best, *test).items()}))


if __name__ == "__main__":
    main()
