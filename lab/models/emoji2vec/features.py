"""From descriptions to the frozen vectors that the net reads: one for the sentence, or one for each word."""

import hashlib
import re
import string
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.errors import LabError, note
from lab.core.vectors import Vectors, unit
from lab.models.emoji2vec.sentences import SentenceEncoder, centred

MOST_WORDS = 1000  # a batch is padded to its longest description
COMMON_WORDS = 20_000
_WORD = re.compile(rf"[^\s{re.escape(string.punctuation)}‘’“”„«»–—…]+")
Pieces = Callable[[np.ndarray], np.ndarray]  # the places of some texts in a list -> (texts, pieces, width)


class SentenceFeatures:
    def __init__(self, encoder: str, vocabulary: dict[str, Any]) -> None:
        self.encoder, self.vocabulary = SentenceEncoder(encoder, vocabulary.get("encoder")), vocabulary
        vocabulary["encoder"], self.fingerprint = self.encoder.identity, self.encoder.digest

    def __call__(self, texts: list[str], shared: Iterable[str] = ()) -> Pieces:
        """A new run's first texts, those of training, set its centre.

        `shared` texts are cached by themselves, since other runs have encoded just those.
        """
        distinct, first = sorted(set(texts)), sorted(set(shared))
        if first:
            known = {text: row for row, text in enumerate(first)}
            others = [text for text in distinct if text not in known]
            known |= {text: row for row, text in enumerate(others, len(first))}
            parts = [self._encoded(part) for part in (first, others) if part]
            vectors = np.concatenate(parts)[[known[text] for text in distinct]]
        else:
            vectors = self._encoded(distinct)
        if "centre" not in self.vocabulary:
            self.vocabulary["centre"] = vectors.mean(axis=0)
        place_of = {text: place for place, text in enumerate(distinct)}
        places, centre = np.array([place_of[text] for text in texts]), self.vocabulary["centre"]
        return lambda rows: centred(vectors[places[rows], None], centre)

    @property
    def width(self) -> int:
        return len(self.vocabulary["centre"])

    def _encoded(self, texts: list[str]) -> np.ndarray:
        from lab.core import cache

        key = [self.encoder.identity, texts]
        return cache.cached(key, lambda: {"vectors": self.encoder(texts, progress=True)})["vectors"]


class WordFeatures:
    def __init__(self, vectors: Vectors | None, vocabulary: dict[str, Any], texts: list[str], in_order: bool) -> None:
        """`vectors` add the words of `texts` to those that the vocabulary has."""
        if vectors is not None:
            chosen = Lexicon.select(vectors, texts, vocabulary.get("words", []))
            vocabulary |= {"words": chosen.tokens, "word_vectors": chosen.matrix}
        self.lexicon, self.in_order = Lexicon(vocabulary["words"], vocabulary["word_vectors"]), in_order
        self.fingerprint = hashlib.sha256(self.lexicon.matrix.tobytes()).hexdigest()
        self.width = self.lexicon.matrix.shape[1]
        words = {word for text in texts for word in words_of(text)}
        missing = sorted(word for word in words if word not in self.lexicon)
        if len(missing) == len(words):
            raise LabError("No word of the descriptions has a vector. Choose data.word_vectors in their language.")
        examples = f", such as {', '.join(map(repr, missing[:: len(missing) // 3 + 1]))}" if missing else ""
        note(f"{len(missing):,} of the {len(words):,} words in the descriptions have no vector{examples}.")

    def __call__(self, texts: list[str], shared: Iterable[str] = ()) -> Pieces:
        found = [self.lexicon.find(text) for text in texts]
        if not self.in_order:
            return self.lexicon.summed(found).__getitem__
        if len(longest := max(found, key=len)) > MOST_WORDS:
            raise LabError(
                f"The description {texts[found.index(longest)][:40]!r}... has {len(longest):,} words, and the BiGRU "
                f"reads at most {MOST_WORDS:,}. Split it, or use another recipe."
            )
        return lambda rows: self.lexicon.padded([found[row] for row in rows])


class Lexicon(Vectors):
    """The word vectors that a run keeps, so that it reads queries without the file that they came from."""

    @classmethod
    def select(cls, vectors: Vectors, texts: Iterable[str], kept: Iterable[str]) -> "Lexicon":
        """The words of the texts, the words `kept`, and the commonest others, which vector files list first."""
        whole = cls(vectors.tokens, vectors.matrix)
        wanted = {row for text in texts for row in whole.find(text)} | {whole.rows[w] for w in kept if w in whole.rows}
        rows = sorted(wanted.union(range(min(COMMON_WORDS, len(whole)))))
        return cls([whole.tokens[row] for row in rows], whole.matrix[rows].astype(np.float16))

    def spellings(self, token: str) -> Iterable[str]:
        return token, token.lower(), token.capitalize()

    def find(self, text: str) -> list[int]:
        return [self.index(word) for word in words_of(text) if word in self]

    def summed(self, found: Sequence[list[int]]) -> np.ndarray:
        """(texts, 1, width), without the direction that all words share, which would swamp their differences."""
        sums = np.stack([self.matrix[rows].sum(axis=0, dtype=np.float32) for rows in found])
        return (sums - np.outer(sums @ self._shared_direction, self._shared_direction))[:, None]

    def padded(self, found: Sequence[list[int]]) -> np.ndarray:
        """(texts, words, width), with zeros after each text's last word."""
        sequences = np.zeros((len(found), max([1, *map(len, found)]), self.matrix.shape[1]), np.float32)
        for sequence, rows in zip(sequences, found, strict=True):
            sequence[: len(rows)] = self.matrix[rows]
        return sequences

    @cached_property
    def _shared_direction(self) -> np.ndarray:
        return unit(self.matrix.mean(axis=0, dtype=np.float32))


def words_of(text: str) -> list[str]:
    return _WORD.findall(text)
