"""The counts of each split, as one batch with a row for each letter."""

import numpy as np
import torch
from scipy import sparse

from lab.core import cache
from lab.core.errors import LabError, note
from lab.formats.datasets import name_of
from lab.models.char2vec.config import Char2VecDataSettings
from lab.models.char2vec.corpus import Corpus
from lab.training.data import Batch, LabData, Vocabulary


class Char2VecData(Char2VecDataSettings, LabData):
    shares: dict[str, sparse.csr_array]  # by split, (letters, positions * classes): each pair's share of all pairs
    cells: np.ndarray  # the places in such a table, flattened and sorted, that the validation passages have
    passages: sparse.csr_array  # (passages, cells): how often each passage has each

    def load(self, vocabulary: Vocabulary | None, model: object) -> Vocabulary:
        letters = vocabulary["letters"] if vocabulary else None
        try:
            entry = self._count(letters, self.format, self.columns)
        except LabError:
            if "train" in self.source or "all" in self.source or not (self.columns or self.format == "counts"):
                raise
            entry = self._count(letters, "auto", None)  # a file to evaluate on need not be laid out like the corpus
        where, files = name_of(self.source), sum(map(len, self.source.values()))
        if vocabulary and vocabulary["are_sounds"] != entry["are_sounds"]:
            ours, theirs = ("sounds", "letters") if vocabulary["are_sounds"] else ("letters", "sounds")
            raise LabError(f"This run learned {ours}, but {where} holds {theirs}. Give it a file of {ours}.")
        note(f"Read {f'{files:,} files in ' * (files > 1)}{where} " + "\n".join(entry["summary"]))

        size = len(entry["letters"])
        width = 2 * self.window * (size + 1)
        self.shares = {}
        for split in entry["splits"]:
            counts, _, cells = entry[split]
            self.shares[split] = sparse.csr_array((counts / counts.sum(), np.divmod(cells, width)), (size, width))
        counts, *places = entry["passages"]
        (used, rows), (self.cells, columns) = (np.unique(each, return_inverse=True) for each in places)
        self.passages = sparse.csr_array((counts, (rows, columns)), (len(used), len(self.cells)))
        if vocabulary and not self.fine_tuning:
            return vocabulary | {"window": self.window}
        return {key: entry[key] for key in ("letters", "frequencies", "are_sounds")} | {"window": self.window}

    def batches(self, split: str, rng: np.random.Generator) -> list[Batch]:
        return [(torch.arange(len(self.vocabulary["letters"])),)]

    def _count(self, letters: list[str] | None, format: str, columns: list[str | int] | None) -> cache.Entry:
        options = {key: value for key, value in self.settings().items() if key not in ("path", "dataset", "data_dir")}
        options |= {"format": format, "columns": columns}
        suffixes = [file.suffixes[-2:] for files in self.source.values() for file in files]
        key = [self.fingerprint, suffixes, options, letters]
        return cache.cached(key, lambda: Corpus(**options).count(self.source, letters))
