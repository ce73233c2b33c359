"""Descriptions in batches, with their true terms and with negatives."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lab.core.errors import LabError, note
from lab.formats import datasets
from lab.formats.emoji import is_emoji
from lab.formats.glossaries import Pair
from lab.formats.word_vectors import read_vectors
from lab.models.emoji2vec import hub
from lab.models.emoji2vec.config import Emoji2VecDataSettings, Emoji2VecSettings
from lab.models.emoji2vec.examples import Batches, Examples
from lab.models.emoji2vec.features import SentenceFeatures, WordFeatures
from lab.models.emoji2vec.initialisation import tied_means
from lab.models.emoji2vec.pairs import MOST_HELD_OUT, Corpus
from lab.models.emoji2vec.search_tables import add_search_tables
from lab.models.emoji2vec.vocabulary import (
    add_terms,
    are_among,
    codes_of,
    distinct,
    empty,
    inherited,
    numbered,
    terms_of,
)
from lab.training.data import Batch, LabData, Vocabulary

SAMPLE_QUERIES = ["time to celebrate", "a day at the beach", "something for breakfast", "I am so tired"]
MOST_LEANED_ON = 256
MOST_TIED_PAIRS = 20_000  # enough to learn a projection from; every pair still counts in its term's mean
Splits = dict[str, list[Pair]]


class Emoji2VecData(Emoji2VecDataSettings, LabData):
    def load(self, vocabulary: Vocabulary | None, model: Any) -> Vocabulary:
        model = model if isinstance(model, Emoji2VecSettings) else Emoji2VecSettings()
        self._check(model)
        grows, vocabulary = vocabulary is None or self.fine_tuning, dict(vocabulary or empty())
        if self.fine_tuning:
            vocabulary["inherited"] = vocabulary["learned"]
        self.corpus = corpus = self._read(vocabulary)
        splits = {split: pairs for split, pairs in corpus.splits.items() if pairs}
        if grows:
            add_terms(vocabulary, [pair for pairs in splits.values() for pair in pairs])
        self.rows = {term: row for row, term in enumerate(vocabulary["terms"])}
        splits = {split: self._with_known_terms(pairs) for split, pairs in splits.items()}
        numbers = {split: self._numbered(pairs) for split, pairs in splits.items()}
        if grows:
            vocabulary["learned"] = distinct(vocabulary["learned"], numbers["train"])
        digest = self._digest(splits, numbers)
        corpus.splits = splits = self._without_leaks(splits, numbers, vocabulary)

        texts = {split: [pair.description for pair in pairs] for split, pairs in splits.items()}
        self.features = self._features(model.encoder, vocabulary, texts)
        self.fingerprint += f":reader={self.features.fingerprint}:pairs={digest}"
        self.examples = {}
        for split, pairs in splits.items():
            pieces = self.features(texts[split], [pair.description for pair in corpus.before_extra.get(split, ())])
            keys, terms = (numbers[split] if split == "train" else self._numbered(pairs)).T
            self.examples[split] = Examples(texts[split], pieces, keys, terms, np.array([pair.holds for pair in pairs]))

        is_glossary = self.path is not None and 2 * sum(is_emoji(t) or t[:1] == ":" for t in self.rows) < len(self.rows)
        if grows:
            set_aside = [split for split in ("val", "test") if self.held_out and split not in self.source]
            vocabulary["held_out"] = distinct(vocabulary["held_out"], *(self.examples[s].true_pairs for s in set_aside))
            findable = [pair for split in ("train", *set_aside) for pair in splits[split]]
            add_search_tables(vocabulary, corpus, self.examples["train"], findable, is_glossary)
        given = (examples.true_pairs for examples in self.examples.values())
        self.true_pairs = distinct(vocabulary["learned"], vocabulary["held_out"], *given)
        self.means, self.is_log = None, bool(corpus.uses)
        if "train" in splits:
            self.queries = SAMPLE_QUERIES if self.path is None else list(dict.fromkeys(texts["val"]))[:4]
            self.query_pieces = torch.from_numpy(self.features(self.queries)(np.arange(len(self.queries))))
            if model.is_default_recipe and is_glossary if model.tied is None else model.tied:
                self.means = tied_means(self.rows, corpus, self.examples["train"], self.features.width)
                self.examples["train"] = self.examples["train"].thinned(MOST_TIED_PAIRS)
                self.corpus = Corpus()  # a large one takes much memory
        return vocabulary

    def batches(self, split: str, rng: np.random.Generator) -> Sequence[Batch]:
        """Training: pieces, true term, negative. Otherwise: pieces, term, label, learned terms, example's place."""
        examples = self.examples[split]
        count, terms, labels = len(examples.terms), examples.terms, examples.labels
        if split == "train":
            # Negatives are as frequent as true terms, or the net would learn to say no to every rare term.
            negatives = self._negatives(examples.keys, terms, rng)
            # About as many steps for any amount of data, so that one learning rate serves all.
            size = self.batch_size or int(np.clip(count // 24, 4, 2048))
            return Batches(rng.permutation(count), size, lambda at: (examples.pieces(at), terms[at], negatives[at]))
        rows = np.arange(count)
        if labels.all():  # each description comes once more, with a negative
            # Where a few terms take most rows, rare negatives would be told apart by their rarity alone.
            pool = terms if self.is_log and len(set(terms)) > 1 else np.arange(len(self.rows))
            terms, labels = np.r_[terms, self._negatives(examples.keys, pool, rng)], np.r_[labels, ~labels]
            rows = np.c_[rows, rows + count].ravel()  # in one batch, where they can share their softmax

        def build(at: np.ndarray) -> tuple[np.ndarray, ...]:
            found = [terms_of(self.vocabulary["learned"], key)[:MOST_LEANED_ON] for key in examples.keys[at % count]]
            learned = np.full((len(at), max(1, *map(len, found))), -1)
            for row, each in zip(learned, found, strict=True):
                row[: len(each)] = each
            learned[learned == terms[at, None]] = -1  # a pair must not vouch for itself
            return examples.pieces(at % count), terms[at], labels[at], learned, at % count

        return Batches(rows[terms[rows] >= 0], 128, build)

    def _check(self, model: Emoji2VecSettings) -> None:
        if model.encoder == "bigru" and model.start == "descriptions":
            raise LabError("model.encoder=bigru has a space of its own, so it needs model.start=random.")
        if model.encoder == "sentence" and self.word_vectors:
            raise LabError("The default recipe reads no data.word_vectors. Add experiment=emoji_sum or emoji_bigru.")
        if model.tied and not model.is_default_recipe:
            raise LabError("model.tied=true needs the default model.encoder, model.scorer and model.start.")

    def _read(self, vocabulary: Vocabulary) -> Corpus:
        corpus, codes = Corpus(), set(codes_of(*inherited(vocabulary).T).tolist())
        rows = {term: row for row, term in enumerate(vocabulary["terms"])} if codes else {}

        def is_inherited(pair: Pair) -> bool:
            return pair.term in rows and corpus.key(pair.description) ^ rows[pair.term] in codes

        def add_files(paths: list[Path], split: str, is_own: bool) -> None:
            pairs = corpus.read(paths, self.columns, self.encoding, self.language, self.own_names)
            if split in ("all", "train"):
                corpus.note_use(pairs)
            elif known := {pair.term for pair in corpus.splits["train"]}:  # or a new term would have no vector
                names = [pair for pair in pairs if pair.is_name and pair.term not in known and not is_emoji(pair.term)]
                corpus.add(names, "train", is_inherited)
            corpus.add(corpus.in_fixed_order(pairs) if is_own and self.sort_rows else pairs, split, is_inherited)

        for split, paths in self.source.items():
            add_files(paths, split, self.path is not None)
        if not self.source:
            corpus.add_dataset(self.dataset, is_inherited)
        if self.extra and list(self.source) != ["test"]:  # a split that was given stays as it is
            corpus.before_extra = {split: [*pairs] for split, pairs in corpus.splits.items()}
            paths = datasets.files_at(Path(self.extra).expanduser())
            add_files(paths, "train" if "val" in self.source else "all", True)
        return corpus

    def _with_known_terms(self, pairs: list[Pair]) -> list[Pair]:
        kept = [pair for pair in pairs if pair.term in self.rows]
        if not any(pair.holds for pair in kept):
            raise LabError(f"This run has none of the terms that are described here, such as {pairs[0].term!r}.")
        if len(kept) < len(pairs):
            note(f"Leaving out {len(pairs) - len(kept):,} of {len(pairs):,} pairs, whose terms this run lacks.")
        return kept

    def _numbered(self, pairs: list[Pair]) -> np.ndarray:
        return numbered(pairs, self.rows, self.corpus.key)

    def _digest(self, splits: Splits, numbers: dict[str, np.ndarray]) -> str:
        """Of the true pairs, because those of the named datasets come from packages, which get upgraded."""
        digest = hashlib.sha256()
        for split in ("train", "val", "test") if "train" in splits else ("test",):
            pairs = splits.get(split) or _sample(splits["train"])
            found = numbers[split] if split in splits else self._numbered(pairs)
            digest.update(found[[pair.holds for pair in pairs]].tobytes())
        return digest.hexdigest()

    def _without_leaks(self, splits: Splits, numbers: dict[str, np.ndarray], vocabulary: Vocabulary) -> Splits:
        """Leave out of validation and test the true pairs that this run or an ancestor trains on."""
        splits = dict(splits)
        for split in [split for split in splits if split != "train"]:
            pairs = splits[split]
            seen = are_among(numbers[split], vocabulary["learned"]) & [pair.holds for pair in pairs]
            if seen.any():
                note(f"Leaving out {seen.sum():,} of the {len(pairs):,} {split} pairs, which were trained on.")
                splits[split] = [pair for pair, is_seen in zip(pairs, seen, strict=True) if not is_seen]
            if count := are_among(numbers[split][seen], inherited(vocabulary)).sum():
                self.fingerprint += f":{split}-inherited={count}"  # other runs on these files keep those pairs
        left = {split for split, pairs in splits.items() if any(pair.holds for pair in pairs)}
        if not left:
            raise LabError("This run was trained on every true pair of the file. Evaluate it on other descriptions.")
        self.held_out = "train" not in splits or len(left) == 3
        if self.held_out:
            return splits
        note("Too few descriptions are left to hold any out, so the metrics are those of training pairs.")
        return {"train": splits["train"], "val": _sample(splits["train"])}

    def _features(
        self, encoder: str, vocabulary: Vocabulary, texts: dict[str, list[str]]
    ) -> SentenceFeatures | WordFeatures:
        if encoder == "sentence":
            if self.sentence_encoder in hub.PINNED and _in_another_script(texts.get("train", [])):
                note(f"{self.sentence_encoder} reads English only. Name a multilingual data.sentence_encoder.")
            return SentenceFeatures(self.sentence_encoder, vocabulary)
        file, vectors = self.word_vectors, None
        # A checkpoint has the words that it needs, so a run goes on without their file. New descriptions may need more.
        if "words" not in vocabulary or ("train" in texts and file and Path(file).exists()):
            vectors = read_vectors(Path(file or hub.glove_zip()), self.word_vectors_member, self.word_vectors_encoding)
        every_text = sorted({text for each in texts.values() for text in each})
        return WordFeatures(vectors, vocabulary, every_text, in_order=encoder == "bigru")

    def _negatives(self, keys: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each description one of `pool` that it describes in no split, or -1 if it describes about all."""
        terms, rows = np.full(len(keys), -1), np.arange(len(keys))
        for _ in range(50):
            drawn = rng.choice(pool, len(rows))
            true = are_among(np.c_[keys[rows], drawn], self.true_pairs)
            terms[rows[~true]], rows = drawn[~true], rows[true]
            if not len(rows):
                break
        return terms


def _in_another_script(texts: list[str]) -> bool:
    letters = [letter for text in texts[:: len(texts) // 200 + 1] for letter in text[:200] if letter.isalpha()]
    return 2 * sum(not letter.isascii() for letter in letters) > len(letters)


def _sample(pairs: list[Pair]) -> list[Pair]:
    return pairs[:: -(-len(pairs) // MOST_HELD_OUT)]
