"""Descriptions in batches, with their true terms and with false ones."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lab.core.errors import LabError, note
from lab.core.vectors import SCORES_AT_ONCE
from lab.formats.tables import Pair
from lab.models.emoji2vec import spelling
from lab.models.emoji2vec.config import Emoji2VecDataSettings, Emoji2VecSettings
from lab.models.emoji2vec.pairs import read_splits
from lab.models.emoji2vec.readers import Pieces, SentenceReader, WordReader
from lab.models.emoji2vec.sharing import starting_vectors
from lab.models.emoji2vec.vocabulary import add_pairs, add_terms, empty, terms_of
from lab.training.data import Batch, LabData, Vocabulary

SAMPLE_QUERIES = ["time to celebrate", "a day at the beach", "something for breakfast", "I am so tired"]


@dataclass
class Examples:
    pieces: Pieces
    keys: np.ndarray  # the `description_key` of each description
    terms: np.ndarray
    holds: np.ndarray

    @property
    def true_pairs(self) -> np.ndarray:
        return np.stack([self.keys, self.terms], axis=1)[self.holds]


class Batches(Sequence[Batch]):
    def __init__(self, rows: np.ndarray, size: int, build: Callable[[np.ndarray], tuple[np.ndarray, ...]]) -> None:
        self.groups, self.build = np.array_split(rows, -(-len(rows) // size)), build

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: Any) -> Any:
        return tuple(map(torch.from_numpy, self.build(self.groups[index])))


class Emoji2VecData(Emoji2VecDataSettings, LabData):
    def load(self, vocabulary: Vocabulary | None, model: Any) -> Vocabulary:
        options, vocabulary = self.settings(), dict(vocabulary or empty())
        model = (model if isinstance(model, Emoji2VecSettings) else Emoji2VecSettings()).settings()
        if model["encoder"] == "bigru" and model["start"] == "descriptions":
            raise LabError("model.encoder=bigru has a space of its own, so it needs model.start=random.")
        if model["encoder"] == "sentence" and options["word_vectors"]:
            raise LabError("The default recipe reads no data.word_vectors. Add experiment=emoji_sum or emoji_bigru.")
        splits = read_splits(self.source, options)
        if "train" in splits:
            add_terms(vocabulary, [pair for pairs in splits.values() for pair in pairs])
        self.rows = {term: row for row, term in enumerate(vocabulary["terms"])}
        splits = {split: self._with_known_terms(pairs) for split, pairs in splits.items()}
        self.texts = texts = {split: [pair.description for pair in pairs] for split, pairs in splits.items()}

        kind = SentenceReader if model["encoder"] == "sentence" else WordReader
        self.reader = kind({"data": options, "model": model}, vocabulary, texts)
        self.examples = {
            split: Examples(
                self.reader(texts[split]),
                np.array([spelling.description_key(text) for text in texts[split]]),
                np.array([self.rows[pair.term] for pair in pairs]),
                np.array([pair.holds for pair in pairs]),
            )
            for split, pairs in splits.items()
        }
        if "train" in splits:
            add_pairs(vocabulary, "learned", self.examples["train"].true_pairs)
            for split in {"val", "test"} - set(self.source):
                add_pairs(vocabulary, "held_out", self.examples[split].true_pairs)
            self.queries = SAMPLE_QUERIES if options["path"] is None else list(dict.fromkeys(texts["val"]))[:4]
            self.query_pieces = torch.from_numpy(self.reader(self.queries)(np.arange(len(self.queries))))
        true_pairs = [vocabulary["learned"], vocabulary["held_out"], *(e.true_pairs for e in self.examples.values())]
        self._true_codes = np.unique(_codes(*np.concatenate(true_pairs).T))
        # The pairs count too, because those of dataset=unicode come from packages, which get upgraded.
        pairs_read = b"".join(examples.true_pairs.tobytes() for examples in self.examples.values())
        self.fingerprint += f":reader={self.reader.fingerprint}:pairs={hashlib.sha256(pairs_read).hexdigest()}"
        return vocabulary

    def batches(self, split: str, rng: np.random.Generator) -> Sequence[Batch]:
        """Training: pieces, true term, false term. Otherwise: pieces, term, holds, the description's learned terms."""
        examples = self.examples[split]
        count, terms, holds = len(examples.terms), examples.terms, examples.holds
        if split == "train":
            # False terms are as frequent as true ones, or the net would learn to say no to every rare term.
            false_terms = self._false_terms(examples.keys, terms, rng)
            # About as many steps for any amount of data, so that one learning rate serves all.
            size = self.batch_size or int(np.clip(count // 24, 4, 2048))
            return Batches(rng.permutation(count), size, lambda at: (examples.pieces(at), terms[at], false_terms[at]))
        if holds.all():  # each description comes once more, with a false term
            others = self._false_terms(examples.keys, np.arange(len(self.rows)), rng)
            terms, holds = np.r_[terms, others], np.r_[holds, ~holds]

        def build(at: np.ndarray) -> tuple[np.ndarray, ...]:
            learned = np.zeros((len(at), len(self.rows)), bool)
            for row, key, term in zip(learned, examples.keys[at % count], terms[at], strict=True):
                row[terms_of(self.vocabulary["learned"], key)] = True
                row[term] = False  # a pair that training had too must not vouch for itself
            return examples.pieces(at % count), terms[at], holds[at], learned

        return Batches(np.flatnonzero(terms >= 0), int(np.clip(SCORES_AT_ONCE // len(self.rows), 128, 512)), build)

    @cached_property
    def start(self) -> Tensor:
        """Where the training descriptions put each term, (terms, width)."""
        train = self.examples["train"]
        counts = torch.from_numpy(train.terms).bincount(minlength=len(self.rows)).float()
        meanings = self._directions(train.pieces, train.terms)
        if isinstance(self.reader, SentenceReader):
            # Read together, descriptions settle each other's sense: "mouse" beside "click" or beside "rodent".
            lists: dict[int, list[str]] = {}
            for term, text in zip(train.terms.tolist(), self.texts["train"], strict=True):
                lists.setdefault(term, []).append(text)
            if joined := {term: ", ".join(texts) for term, texts in lists.items() if len(texts) > 1}:
                meanings += self._directions(self.reader([*joined.values()]), np.array([*joined]))
        return starting_vectors([*self.rows], meanings, counts)

    def _directions(self, pieces: Pieces, terms: np.ndarray) -> Tensor:
        """For each term, the mean direction of its texts."""
        sums = torch.zeros(len(self.rows), self.reader.width)
        for vectors, rows in Batches(np.arange(len(terms)), 4096, lambda at: (pieces(at), terms[at])):
            sums.index_add_(0, rows, normalize(vectors.sum(dim=1)))
        return normalize(sums)

    def _with_known_terms(self, pairs: list[Pair]) -> list[Pair]:
        kept = [pair for pair in pairs if pair.term in self.rows]
        if not any(pair.holds for pair in kept):
            raise LabError(f"This run has none of the terms that are described here, such as {pairs[0].term!r}.")
        if len(kept) < len(pairs):
            note(f"Leaving out {len(pairs) - len(kept):,} of {len(pairs):,} pairs, whose terms this run lacks.")
        return kept

    def _false_terms(self, keys: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each description one of `pool` that it describes in no split, or -1 if it describes about all."""
        terms, rows = np.full(len(keys), -1), np.arange(len(keys))
        for _ in range(50):
            drawn = rng.choice(pool, len(rows))
            codes = _codes(keys[rows], drawn)
            true = self._true_codes.take(np.searchsorted(self._true_codes, codes), mode="clip") == codes
            terms[rows[~true]], rows = drawn[~true], rows[true]
        return terms


def _codes(keys: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """One number for each pair. Keys are spread over 64 bits, so two pairs all but never meet."""
    return keys ^ terms
