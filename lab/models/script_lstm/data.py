"""The corpus as ids, and its batches."""

from collections.abc import Sequence

import numpy as np

from lab.models.script_lstm import batches, corpus
from lab.models.script_lstm.config import ScriptLSTMDataSettings, by_size
from lab.models.script_lstm.tokens import NEWLINE
from lab.training.data import Batch, LabData, Vocabulary

SPLITS = ("train", "val", "test")
TRAINING_SAMPLE = 20_000  # tokens that are measured where nothing is held out


class ScriptLSTMData(ScriptLSTMDataSettings, LabData):
    def load(self, vocabulary: Vocabulary | None, model: object) -> Vocabulary:
        stored = vocabulary or {}
        entry = corpus.load(self.source, self.fingerprint, self.settings(), stored, self.fine_tuning)
        self.ids: dict[str, np.ndarray] = {split: entry.pop(split) for split in SPLITS if split in entry}
        self.fingerprint += entry.pop("fingerprint")
        self.held_out = "test" in self.ids
        if not self.held_out:
            self.ids["val"] = self.ids["train"][:TRAINING_SAMPLE]
        vocabulary = stored | entry  # a fine-tuned model takes on the statistics of its new corpus
        if "train" in self.ids:
            self.batch_size = self.batch_size or int(by_size("batch_size", len(self.ids["train"])))
        return vocabulary | {"kind": self.tokens}

    def batches(self, split: str, rng: np.random.Generator) -> Sequence[Batch]:
        if split == "train":
            return batches.for_training(self.ids[split], self.batch_size or 1, self.sequence_length, rng)
        return batches.for_evaluation(self.ids[split], self.vocabulary["tokens"].index(NEWLINE))
