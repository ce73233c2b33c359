"""The counts of each split, as one batch with a row for each letter."""

import numpy as np
import torch
from scipy import sparse

from lab.models.char2vec import tables
from lab.models.char2vec.config import Char2VecDataSettings
from lab.training.data import Batch, LabData, Vocabulary


class Char2VecData(Char2VecDataSettings, LabData):
    shares: dict[str, sparse.csr_array]  # by split, (letters, positions * classes): each pair's share of all pairs
    cells: np.ndarray  # the places in such a table, flattened and sorted, that the validation passages have
    passages: sparse.csr_array  # (passages, cells): how often each passage has each
    design_effect: float  # how much more their mean varies than that of independent passages

    def load(self, vocabulary: Vocabulary | None, model: object) -> Vocabulary:
        # A run must go on with the counts that it had. An earlier release may have read the same files otherwise,
        # unless they are raw text.
        goes_on = vocabulary and not self.fine_tuning and self.format != "raw" and [*self.source] != ["test"]
        frequencies = vocabulary["frequencies"] if vocabulary and goes_on else None
        entry = tables.read(self.source, self.fingerprint, self.settings(), vocabulary, frequencies)
        if frequencies not in (None, entry["frequencies"]):
            self.fingerprint += ":other counts"
        self.shares = {split: tables.shares(entry, split, self.window) for split in entry["splits"]}
        self.design_effect = entry["design_effect"]
        counts, *places = entry["passages"]
        (used, rows), (self.cells, columns) = (np.unique(each, return_inverse=True) for each in places)
        self.passages = sparse.csr_array((counts, (rows, columns)), (len(used), len(self.cells)))
        if vocabulary and not self.fine_tuning:
            return vocabulary | {"window": self.window}
        return {key: entry[key] for key in ("letters", "frequencies", "are_sounds")} | {"window": self.window}

    def batches(self, split: str, rng: np.random.Generator) -> list[Batch]:
        return [(torch.arange(len(self.vocabulary["letters"])),)]
