"""The word vectors that a run keeps, so that it reads queries without the file that they came from."""

import re
import string
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from lab.core.vectors import Vectors, unit

COMMON_WORDS = 20_000
_WORD = re.compile(rf"[^\s{re.escape(string.punctuation)}‘’“”„«»–—…]+")


class Lexicon(Vectors):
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
