"""Descriptions in batches, with their true terms and with negatives."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lab.core.errors import LabError, note
from lab.core.vectors import SCORES_AT_ONCE
from lab.formats import datasets
from lab.formats.emoji import is_emoji
from lab.formats.glossaries import Pair
from lab.formats.word_vectors import read_vectors
from lab.models.emoji2vec import concepts, hub, keywords, word_index
from lab.models.emoji2vec.config import Emoji2VecDataSettings, Emoji2VecSettings
from lab.models.emoji2vec.features import Pieces, SentenceFeatures, WordFeatures
from lab.models.emoji2vec.initialisation import starting_vectors
from lab.models.emoji2vec.pairs import (
    MOST_HELD_OUT,
    Corpus,
    in_fixed_order,
)
from lab.models.emoji2vec.variants import Variants
from lab.models.emoji2vec.vocabulary import (
    NO_PAIRS,
    add_counts,
    add_encodings,
    add_pairs,
    add_terms,
    description_key,
    empty,
    terms_of,
)
from lab.training.data import Batch, LabData, Vocabulary

SAMPLE_QUERIES = ["time to celebrate", "a day at the beach", "something for breakfast", "I am so tired"]
MOST_DESCRIBED = 10_000  # past this many terms, search goes by their own vectors alone
MOST_ENCODINGS = 40_000  # that one run adds to its checkpoint
MOST_LEANED_ON = 256
MOST_TIED_PAIRS = 20_000  # enough to learn a projection from; every pair still counts in its term's mean


@dataclass
class Examples:
    texts: list[str]
    pieces: Pieces
    keys: np.ndarray  # the `description_key` of each text
    terms: np.ndarray
    labels: np.ndarray

    @property
    def true_pairs(self) -> np.ndarray:
        return np.stack([self.keys, self.terms], axis=1)[self.labels]

    def thinned(self, most: int) -> "Examples":
        """An even sample, which does not keep the other texts' vectors in memory."""
        kept = np.unique(np.linspace(0, len(self.texts) - 1, most, dtype=int))
        texts, pieces = [self.texts[at] for at in kept], self.pieces(kept).__getitem__
        return Examples(texts, pieces, self.keys[kept], self.terms[kept], self.labels[kept])


class Batches(Sequence[Batch]):
    def __init__(self, rows: np.ndarray, size: int, build: Callable[[np.ndarray], tuple[np.ndarray, ...]]) -> None:
        self.groups, self.build = np.array_split(rows, -(-len(rows) // size)), build

    def __len__(self) -> int:
        return len(self.groups)

    def __getitem__(self, index: Any) -> Any:
        return tuple(map(torch.from_numpy, self.build(self.groups[index])))


class Emoji2VecData(Emoji2VecDataSettings, LabData):
    def load(self, vocabulary: Vocabulary | None, model: Any) -> Vocabulary:
        model = model if isinstance(model, Emoji2VecSettings) else Emoji2VecSettings()
        if model.encoder == "bigru" and model.start == "descriptions":
            raise LabError("model.encoder=bigru has a space of its own, so it needs model.start=random.")
        if model.encoder == "sentence" and self.word_vectors:
            raise LabError("The default recipe reads no data.word_vectors. Add experiment=emoji_sum or emoji_bigru.")
        can_tie = (model.encoder, model.scorer, model.start) == ("sentence", "softmax", "descriptions")
        if model.tied and not can_tie:
            raise LabError("model.tied=true needs the default model.encoder, model.scorer and model.start.")
        grows, vocabulary = vocabulary is None or self.fine_tuning, dict(vocabulary or empty())
        if self.fine_tuning:
            vocabulary["inherited"] = vocabulary["learned"]
        self.corpus = self._read(vocabulary)
        splits = {split: pairs for split, pairs in self.corpus.splits.items() if pairs}
        if grows:
            add_terms(vocabulary, [pair for pairs in splits.values() for pair in pairs])
        self.rows = {term: row for row, term in enumerate(vocabulary["terms"])}
        emoji = sum(is_emoji(term) or term.startswith(":") for term in self.rows)
        self.is_glossary = self.path is not None and 2 * emoji < len(self.rows)
        splits = {split: self._with_known_terms(pairs) for split, pairs in splits.items()}
        numbers = {split: self._numbered(pairs) for split, pairs in splits.items()}
        if grows:
            add_pairs(vocabulary, "learned", numbers["train"])
        # The pairs count too, because those of the named datasets come from packages, which get upgraded.
        digest = hashlib.sha256()
        for split in ("train", "val", "test") if "train" in splits else ("test",):
            pairs = splits.get(split) or _sample(splits["train"])
            digest.update(
                (numbers[split] if split in splits else self._numbered(pairs))[[p.holds for p in pairs]].tobytes()
            )

        splits = self._without_leaks(splits, numbers, vocabulary)
        texts = {split: [pair.description for pair in pairs] for split, pairs in splits.items()}
        self.features = self._features(model.encoder, vocabulary, texts)
        self.fingerprint += f":reader={self.features.fingerprint}:pairs={digest.hexdigest()}"
        self.examples = {}
        for split, pairs in splits.items():
            keys, terms = (numbers[split] if split == "train" else self._numbered(pairs)).T
            labels = np.array([pair.holds for pair in pairs])
            self.examples[split] = Examples(texts[split], self.features(texts[split]), keys, terms, labels)
        self.train_pairs = splits.get("train", [])
        if grows:
            self._prepare_search(vocabulary, splits)
        true_pairs = [vocabulary["learned"], vocabulary["held_out"], *(e.true_pairs for e in self.examples.values())]
        self.true_pairs = np.unique(np.concatenate(true_pairs), axis=0)
        self._true_codes = np.sort(_codes(*self.true_pairs.T))
        if "train" in splits:
            self.queries = SAMPLE_QUERIES if self.path is None else list(dict.fromkeys(texts["val"]))[:4]
            self.query_pieces = torch.from_numpy(self.features(self.queries)(np.arange(len(self.queries))))
        self.means = None
        if "train" in splits and (can_tie and self.is_glossary if model.tied is None else model.tied):
            self.means = self._means()
            self.examples["train"] = self.examples["train"].thinned(MOST_TIED_PAIRS)
            self.train_pairs = self.train_pairs[:MOST_TIED_PAIRS]  # from here on only their number matters
            self.corpus = replace(self.corpus, splits={}, glossaries=[])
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
        if labels.all():  # each description comes once more, with a negative
            # Where a few terms take most rows, rare negatives would be told apart by their rarity alone.
            pool = terms if self.corpus.uses and len(set(terms)) > 1 else np.arange(len(self.rows))
            terms, labels = np.r_[terms, self._negatives(examples.keys, pool, rng)], np.r_[labels, ~labels]

        def build(at: np.ndarray) -> tuple[np.ndarray, ...]:
            found = [terms_of(self.vocabulary["learned"], key)[:MOST_LEANED_ON] for key in examples.keys[at % count]]
            learned = np.full((len(at), max(1, *map(len, found))), -1)
            for row, each in zip(learned, found, strict=True):
                row[: len(each)] = each
            learned[learned == terms[at, None]] = -1  # a pair must not vouch for itself
            return examples.pieces(at % count), terms[at], labels[at], learned, at % count

        return Batches(np.flatnonzero(terms >= 0), int(np.clip(SCORES_AT_ONCE // len(self.rows), 32, 128)), build)

    def starting_vectors(self) -> Tensor:
        """Where the training descriptions put each term, (terms, width)."""
        train = self.examples["train"]
        is_usage = np.array([pair in self.corpus.usage for pair in self.train_pairs])
        defining = np.flatnonzero(~is_usage)
        meanings = self._directions(train.pieces, train.terms, defining)
        if is_usage.any():  # a mean of their own, so that many messages do not drown what an emoji shows
            uses = torch.from_numpy(np.bincount(train.terms[is_usage], minlength=len(self.rows))).float()
            trust = (uses / 16).sqrt().clamp(max=2.5)[:, None]
            meanings += trust * self._directions(train.pieces, train.terms, np.flatnonzero(is_usage))
        if isinstance(self.features, SentenceFeatures):
            # Read together, descriptions settle each other's sense: "mouse" beside "click" or beside "rodent".
            lists: dict[int, list[str]] = {}
            for place in defining.tolist():
                lists.setdefault(int(train.terms[place]), []).append(train.texts[place])
            if joined := {term: ", ".join(texts) for term, texts in lists.items() if len(texts) > 1}:
                meanings += self._directions(
                    self.features([*joined.values()]), np.array([*joined]), np.arange(len(joined))
                )
        counts = np.bincount(train.terms[defining if len(defining) else slice(None)], minlength=len(self.rows))
        return starting_vectors([*self.rows], meanings, torch.from_numpy(counts).float())

    def _means(self) -> Tensor:
        """For a tied net, (terms, width) in half precision."""
        train = self.examples["train"]
        weights = np.array([concepts.weight_of(text) for text in train.texts], np.float32)
        means = self._directions(train.pieces, train.terms, np.arange(len(weights)), weights)
        for glossary in self.corpus.glossaries:
            concepts.draw_to_broader(means.numpy(), self.rows, glossary.broader)
        return means.half()

    def _read(self, vocabulary: Vocabulary) -> Corpus:
        corpus, inherited = Corpus(), vocabulary.get("inherited", NO_PAIRS)
        codes = set(_codes(*inherited.T).tolist())
        rows = {term: row for row, term in enumerate(vocabulary["terms"])} if codes else {}

        def is_inherited(pair: Pair) -> bool:
            return pair.term in rows and description_key(pair.description) ^ rows[pair.term] in codes

        def add_files(paths: list[Path], split: str, is_own: bool) -> None:
            pairs = corpus.read(paths, self.columns, self.encoding, self.language, self.own_names)
            if split in ("all", "train"):
                corpus.note_use(pairs)
            corpus.add(in_fixed_order(pairs) if is_own and self.sort_rows else pairs, split, is_inherited)

        for split, paths in self.source.items():
            add_files(paths, split, self.path is not None)
        if not self.source:
            corpus.add_dataset(self.dataset, is_inherited)
        if self.extra and list(self.source) != ["test"]:  # a split that was given stays as it is
            add_files(
                datasets.files_at(Path(self.extra).expanduser()), "train" if "val" in self.source else "all", True
            )
        return corpus

    def _with_known_terms(self, pairs: list[Pair]) -> list[Pair]:
        kept = [pair for pair in pairs if pair.term in self.rows]
        if not any(pair.holds for pair in kept):
            raise LabError(f"This run has none of the terms that are described here, such as {pairs[0].term!r}.")
        if len(kept) < len(pairs):
            note(f"Leaving out {len(pairs) - len(kept):,} of {len(pairs):,} pairs, whose terms this run lacks.")
        return kept

    def _numbered(self, pairs: list[Pair]) -> np.ndarray:
        """(pairs, 2): the description's key, and the term's row."""
        return np.array([(description_key(pair.description), self.rows[pair.term]) for pair in pairs], np.int64)

    def _without_leaks(
        self, splits: dict[str, list[Pair]], numbers: dict[str, np.ndarray], vocabulary: Vocabulary
    ) -> dict[str, list[Pair]]:
        """Leave out of validation and test the true pairs that this run or an ancestor trains on."""
        splits, learned = dict(splits), _codes(*vocabulary["learned"].T)
        for split in [split for split in splits if split != "train"]:
            pairs, codes = splits[split], _codes(*numbers[split].T)
            seen = np.isin(codes, learned) & [pair.holds for pair in pairs]
            if seen.any():
                note(f"Leaving out {seen.sum():,} of the {len(pairs):,} {split} pairs, which were trained on.")
                splits[split] = [pair for pair, is_seen in zip(pairs, seen, strict=True) if not is_seen]
            if inherited := np.isin(codes[seen], _codes(*vocabulary.get("inherited", NO_PAIRS).T)).sum():
                self.fingerprint += f":{split}-inherited={inherited}"  # other runs on these files keep those pairs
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
            return SentenceFeatures(self.sentence_encoder, vocabulary, texts.get("train", []))
        file, vectors = self.word_vectors, None
        # A checkpoint has the words that it needs, so a run goes on without their file. New descriptions may need more.
        if "words" not in vocabulary or ("train" in texts and file and Path(file).exists()):
            vectors = read_vectors(Path(file or hub.glove_zip()), self.word_vectors_member, self.word_vectors_encoding)
        every_text = sorted({text for each in texts.values() for text in each})
        return WordFeatures(vectors, vocabulary, every_text, in_order=encoder == "bigru")

    def _prepare_search(self, vocabulary: Vocabulary, splits: dict[str, list[Pair]]) -> None:
        """Only the tables that match letters get the pairs that we set aside. The metrics do not use those tables."""
        train, corpus, is_toned = self.examples["train"], self.corpus, Variants(vocabulary["terms"]).is_toned
        findable = ["train", *({"val", "test"} - set(self.source) if self.held_out else ())]
        for split in findable[1:]:
            add_pairs(vocabulary, "held_out", self.examples[split].true_pairs)
        is_new = ~np.isin(_codes(train.keys, train.terms), _codes(*vocabulary.get("inherited", NO_PAIRS).T))
        counts: Counter[str] = Counter({} if np.any(vocabulary.get("counts", 0)) else corpus.popularity)
        if corpus.uses:
            fresh = set(_codes(train.keys, train.terms)[is_new].tolist())
            for pair, count in corpus.uses.items():
                counts[pair.term] += count * (description_key(pair.description) ^ self.rows[pair.term] in fresh)
        add_counts(vocabulary, counts)
        concepts.add_columns(vocabulary, corpus.glossaries)
        if self.is_glossary:
            described = ((self.rows[pair.term], pair.description) for split in findable for pair in splits[split])
            vocabulary["word_index"] = word_index.build(described, vocabulary.get("word_index"))

        is_small = len(self.rows) <= MOST_DESCRIBED
        listed = (pair for split in findable for pair in splits[split] if is_small or pair.is_name)
        entries = ((self.rows[pair.term], pair.description, pair.is_name) for pair in listed if pair not in corpus.uses)
        vocabulary["keywords"] = keywords.build(
            (entry for entry in entries if not is_toned[entry[0]]), vocabulary["names"], vocabulary.get("keywords")
        )
        kept = np.flatnonzero(is_new & ~is_toned[train.terms])
        if isinstance(self.features, SentenceFeatures) and is_small and len(kept):
            kept = kept[_evenly(train.terms[kept], MOST_ENCODINGS)]
            _, firsts, places = np.unique(train.keys[kept], return_index=True, return_inverse=True)
            add_encodings(vocabulary, train.pieces(kept[firsts])[:, 0], places, train.terms[kept])

    def _directions(
        self, pieces: Pieces, terms: np.ndarray, places: np.ndarray, weights: np.ndarray | None = None
    ) -> Tensor:
        """For each term, the mean direction of its texts among those at `places`."""
        sums = torch.zeros(len(self.rows), self.features.width)
        for at in np.array_split(places, len(places) // 4096 + 1) if len(places) else ():
            directions = normalize(torch.from_numpy(pieces(at)).sum(dim=1))
            directions *= 1 if weights is None else torch.from_numpy(weights[at, None])
            sums.index_add_(0, torch.from_numpy(terms[at]), directions)
        return normalize(sums, out=sums)

    def _negatives(self, keys: np.ndarray, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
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


def _sample(pairs: list[Pair]) -> list[Pair]:
    return pairs[:: -(-len(pairs) // MOST_HELD_OUT)]


def _evenly(terms: np.ndarray, most: int) -> np.ndarray:
    """The places of at most so many entries: every term's first, then every term's second, and so on."""
    order = np.argsort(terms, kind="stable")
    turn = np.arange(len(terms)) - np.searchsorted(terms[order], terms[order])
    return order[np.argsort(turn, kind="stable")[:most]]
