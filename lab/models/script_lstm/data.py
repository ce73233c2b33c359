"""Batches in which each row reads on through the text from where it stopped in the batch before."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lab.core import cache
from lab.core.errors import note
from lab.formats.datasets import name_of
from lab.formats.tables import suffix_of
from lab.models.script_lstm import corpus
from lab.models.script_lstm.config import ScriptLSTMDataSettings, by_size
from lab.models.script_lstm.tokens import NEWLINE, UNKNOWN
from lab.training.data import Batch, LabData, Vocabulary

PADDING = -1  # a target past the end of a held-out text
SPLITS = ("train", "val", "test")
# Held-out text is cut alike whatever the settings, so that runs are comparable. Each row starts with an empty state.
HELD_OUT_ROW, HELD_OUT_ROWS, HELD_OUT_STEPS = 4096, 32, 128
TRAINING_SAMPLE = 20_000  # tokens that are measured where nothing is held out
READING = ("format", "columns", "encoding", "tokens", "min_count", "max_vocabulary")


class ScriptLSTMData(ScriptLSTMDataSettings, LabData):
    def load(self, vocabulary: Vocabulary | None, model: object) -> Vocabulary:
        stored = vocabulary or {}
        options = {key: getattr(self, key) for key in READING}
        suffixes = [suffix_of(file) for files in self.source.values() for file in files]  # they tell the format
        if list(self.source) == ["test"] and self.format != "raw" and suffix_of(Path(self.path or "")) not in suffixes:
            options |= {"format": "auto", "columns": None}  # the corpus's own are for another kind of file
        known = {name: _digest(stored[name]) for name in corpus.STORED if name in stored}
        key = [self.fingerprint, suffixes, options, known, self.fine_tuning]
        entry = cache.cached(key, lambda: corpus.read(self.source, stored, self.fine_tuning, **options))
        files = f"{len(suffixes):,} files in " * (len(suffixes) > 1)
        note(f"Read {files}{name_of(self.source)} as " + "\n".join(entry.pop("summary")))

        self.ids: dict[str, np.ndarray] = {split: entry.pop(split) for split in SPLITS if split in entry}
        self.fingerprint += entry.pop("fingerprint")
        self.held_out = "test" in self.ids
        if not self.held_out:
            self.ids["val"] = self.ids["train"][:TRAINING_SAMPLE]
        vocabulary = stored | entry  # a fine-tuned model takes on the statistics of its new corpus
        self.newline, self.unknown = map(vocabulary["tokens"].index, (NEWLINE, UNKNOWN))
        if "train" in self.ids:
            self.batch_size = self.batch_size or int(by_size("batch_size", len(self.ids["train"])))
        return vocabulary | {"kind": self.tokens}

    def batches(self, split: str, rng: np.random.Generator) -> Sequence[Batch]:
        ids = self.ids[split]
        if split == "train":
            rows = min(self.batch_size or 1, len(ids))
            steps = min(self.sequence_length, len(ids) // rows)
            # The text is a ring, which each epoch enters at another place.
            starts = rng.integers(len(ids)) + np.arange(rows) * len(ids) // rows
            return _Windows(ids, starts, steps, count=round(len(ids) / (rows * steps)))
        rows = min(len(ids) // HELD_OUT_ROW + 1, HELD_OUT_ROWS)
        count = math.ceil(len(ids) / (rows * HELD_OUT_STEPS))
        padded = np.full(1 + rows * count * HELD_OUT_STEPS, PADDING, np.int32)
        padded[0], padded[1 : 1 + len(ids)] = self.newline, ids
        return _Windows(padded, np.arange(rows) * count * HELD_OUT_STEPS, HELD_OUT_STEPS, count)


def _digest(value: Any) -> Any:
    return hashlib.sha256(value.tobytes()).hexdigest() if isinstance(value, np.ndarray) else value


class _Windows(Sequence[Batch]):
    """Inputs and targets, each (rows, steps)."""

    def __init__(self, ids: np.ndarray, starts: np.ndarray, steps: int, count: int) -> None:
        self.ids, self.first, self.offsets = ids, starts[:, None] + np.arange(steps + 1), range(0, count * steps, steps)

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, index: Any) -> Any:
        window = torch.from_numpy(self.ids[(self.first + self.offsets[index]) % len(self.ids)]).long()
        return window[:, :-1], window[:, 1:]
