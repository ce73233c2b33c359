"""The counts of each split, as one batch with a row for each letter."""

from collections import defaultdict

import numpy as np
import torch
from scipy import sparse

from lab.core import cache
from lab.core.errors import LabError
from lab.formats import stretches, text
from lab.formats.datasets import name_of
from lab.models.char2vec.config import Char2VecDataSettings
from lab.models.char2vec.counting import BOUNDARY, Counter, Counts, contexts
from lab.training.data import Batch, LabData, Vocabulary

COUNTER_KEYS = ("window", "keep_case", "keep_digits", "keep_punctuation")


class Char2VecData(Char2VecDataSettings, LabData):
    def load(self, vocabulary: Vocabulary | None, model: object) -> Vocabulary:
        letters = vocabulary["letters"] if vocabulary else None
        settings = {key: value for key, value in self.settings().items() if key not in ("path", "data_dir")}
        entry = cache.cached([self.fingerprint, settings, letters], lambda: self._count(letters))
        size = len(entry["letters"])
        self.shares = {}  # of all pairs in a split, as `contexts` lays them out
        for split in entry["splits"]:
            counts, rows, columns = entry[split]
            shape = (size, 2 * settings["window"] * (size + 1))
            self.shares[split] = sparse.csr_array((counts / counts.sum(), (rows, columns)), shape)
        return (vocabulary or {"letters": entry["letters"], "frequencies": entry["frequencies"]}) | {
            "window": self.window
        }

    def batches(self, split: str, rng: np.random.Generator) -> list[Batch]:
        return [(torch.arange(len(self.vocabulary["letters"])),)]

    def _count(self, letters: list[str] | None) -> cache.Entry:
        settings = self.settings()
        counter = Counter(*(settings[key] for key in COUNTER_KEYS))
        counts: dict[str, Counts] = defaultdict(Counts)
        counter.encode("".join(letters or []))  # so that each letter of a given alphabet has an id
        for name, files in self.source.items():
            for split in ("train", "val", "test") if name == "all" else (name,):
                counter.add(counts[split], counter.encode(""))
            for ids in filter(len, map(counter.encode, text.read_chunks(files, settings["encoding"]))):
                for split, part in (stretches.deal(ids, ids == BOUNDARY) if name == "all" else {name: ids}).items():
                    counter.add(counts[split], part)

        where = name_of(self.source)
        if not any(each.letters[1:].any() for each in counts.values()):
            raise LabError(f"{where} has no letters to learn from. Give data.path= a text.")
        frequencies = counts["train" if "train" in counts else "test"].letters
        vocabulary_is_given = letters is not None
        if letters is None:
            common = [id for id in range(1, len(counter.alphabet)) if frequencies[id] >= settings["min_count"]]
            letters = [counter.alphabet[id] for id in sorted(common, key=lambda id: (-frequencies[id], id))]
        if len(letters) < 2:
            raise LabError(f"{where} is too short: fewer than two letters occur data.min_count times.")
        kept = counter.ids[[ord(letter) for letter in letters]]
        if vocabulary_is_given and 2 * frequencies[kept].sum() < frequencies[1:].sum():
            raise LabError(f"Most letters of {where} are not in this run's alphabet.")
        entry = {"letters": letters, "frequencies": frequencies[kept].tolist(), "splits": list(counts)}
        for split in counts:
            table = contexts(counts[split], kept).tocoo()
            if not table.sum():
                raise LabError(f"{where} is too short: its {split} split has no known letter.")
            entry[split] = np.stack([table.data, table.row, table.col])
        return entry
