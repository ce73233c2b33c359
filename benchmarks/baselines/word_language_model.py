"""The peer of script_lstm: the recipe of pytorch/examples' word_language_model with --tied, written plainly.

    python benchmarks/baselines/word_language_model.py FOLDER [--epochs 16] [--batches N] [--words 1000]

FOLDER holds ready-tokenised train.txt, valid.txt and test.txt. Each result is printed as a line of JSON.
"""

import argparse
import copy
import json
import math
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, LAYERS, DROPOUT = 200, 2, 0.2
ROWS, EVALUATION_ROWS, STEPS = 20, 10, 35
RATE, CLIP = 20.0, 0.25

State = tuple[Tensor, Tensor] | None


class LanguageModel(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(words, WIDTH).uniform_(-0.1, 0.1))
        self.bias = nn.Parameter(torch.zeros(words))
        self.lstm = nn.LSTM(WIDTH, WIDTH, LAYERS, dropout=DROPOUT)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, ids: Tensor, state: State) -> tuple[Tensor, State]:
        outputs, (hidden, cell) = self.lstm(self.dropout(F.embedding(ids, self.table)), state)
        return F.linear(self.dropout(outputs), self.table, self.bias).flatten(0, 1), (hidden.detach(), cell.detach())


def read(path: Path, index: dict[str, int]) -> Tensor:
    lines = filter(None, map(str.split, path.read_text(encoding="utf-8").split("\n")))
    return torch.tensor([index.setdefault(word, len(index)) for line in lines for word in [*line, "<eos>"]])


def windows(ids: Tensor, rows: int) -> list[Tensor]:
    columns = ids[: len(ids) // rows * rows].view(rows, -1).T.contiguous()
    return [columns[start : start + STEPS + 1] for start in range(0, len(columns) - 1, STEPS)]


def losses(model: LanguageModel, batches: list[Tensor]) -> Iterator[Tensor]:
    state = None
    for window in batches:
        logits, state = model(window[:-1], state)
        yield F.cross_entropy(logits, window[1:].flatten(), reduction="none")


def train(model: LanguageModel, batches: list[Tensor], rate: float) -> None:
    optimiser = torch.optim.SGD(model.train().parameters(), rate)
    for loss in losses(model, batches):
        optimiser.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(model.parameters(), CLIP)
        optimiser.step()


@torch.no_grad()
def perplexity(model: LanguageModel, batches: list[Tensor]) -> float:
    return math.exp(torch.cat(list(losses(model.eval(), batches))).mean())


@torch.no_grad()
def generate(model: LanguageModel, vocabulary: list[str]) -> Iterator[str]:
    word, state = torch.randint(len(vocabulary), (1, 1)), None
    model.eval()
    while True:
        logits, state = model(word, state)
        word = torch.multinomial(logits.softmax(1), 1)
        yield vocabulary[word]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=16)
    parser.add_argument("--batches", type=int, help="cut each pass short; `epoch_seconds` is then scaled up")
    parser.add_argument("--words", type=int, default=1000, help="how many tokens to generate at the end")
    args = parser.parse_args()

    torch.manual_seed(1111)
    index: dict[str, int] = {}
    training = windows(read(args.folder / "train.txt", index), ROWS)
    valid, test = (windows(read(args.folder / name, index), EVALUATION_ROWS) for name in ("valid.txt", "test.txt"))
    share = min(1, (args.batches or len(training)) / len(training))
    training, valid, test = (split[: math.ceil(share * len(split))] for split in (training, valid, test))

    model = best = LanguageModel(len(index))
    rate, lowest = RATE, math.inf
    for epoch in range(1, args.epochs + 1):
        start = time.perf_counter()
        train(model, training, rate)
        score = perplexity(model, valid)
        seconds = (time.perf_counter() - start) / share
        print(json.dumps({"epoch": epoch, "val/perplexity": score, "epoch_seconds": seconds}), flush=True)
        if score < lowest:
            lowest, best = score, copy.deepcopy(model)
        else:
            rate /= 4

    start = time.perf_counter()
    " ".join(islice(generate(best, list(index)), args.words))
    speed = args.words / (time.perf_counter() - start)
    print(json.dumps({"val/perplexity": lowest, "test/perplexity": perplexity(best, test), "words_per_second": speed}))


if __name__ == "__main__":
    main()
