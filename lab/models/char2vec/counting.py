"""One streaming pass from a text to counts of (letter, offset, neighbour), which is all that the loss depends on."""

import sys
import unicodedata
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from lab.core.errors import LabError

MAX_ALPHABET = 20_000
BOUNDARY, SKIPPED, UNSEEN = 0, -1, -2  # ids of characters that are not letters


@dataclass
class Counts:
    """Indexed by the ids of a Counter, where 0 is the word boundary."""

    letters: np.ndarray = field(default_factory=lambda: np.zeros(MAX_ALPHABET + 1, np.int64))
    pairs: dict[int, sparse.csr_array] = field(default_factory=dict)  # [k][a, b]: b stands k after a in one word


class Counter:
    def __init__(self, window: int, keep_case: bool, keep_digits: bool, keep_punctuation: bool) -> None:
        self.window, self.keep_case = window, keep_case
        self.categories = "LM" + "N" * keep_digits + "PS" * keep_punctuation
        self.alphabet = [" "]  # by id, in order of appearance
        self.ids = np.full(sys.maxunicode + 1, UNSEEN, np.int32)  # by code point

    def add(self, counts: Counts, ids: np.ndarray) -> None:
        size = len(self.alphabet)
        counts.letters[:size] += np.bincount(ids, minlength=size)
        first = ids  # with the boundary in place of each letter whose word ends before the offset
        for offset in range(1, self.window + 1):
            first = first[:-1] if offset == 1 else first[:-1] * (ids[offset - 1 : -1] != BOUNDARY)
            pairs = _tally(first * size + ids[offset:], size)
            counts.pairs[offset] = counts.pairs[offset] + pairs if offset in counts.pairs else pairs

    def encode(self, text: str) -> np.ndarray:
        """The ids of the letters, with one boundary between two words whatever stood there."""
        # Python lowers İ to an i and a stray combining dot.
        text = text if self.keep_case else text.replace("İ", "i").lower()
        points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        ids = self.ids.take(points)
        if ids.min(initial=0) == UNSEEN:
            for point in np.unique(points[ids == UNSEEN]).tolist():
                self.ids[point] = self._new_id(chr(point))
            ids = self.ids.take(points)
        if ids.min(initial=0) == SKIPPED:
            ids = ids[ids != SKIPPED]
        is_letter = ids != BOUNDARY
        return ids.compress(is_letter | np.roll(is_letter, 1))

    def _new_id(self, character: str) -> int:
        category = unicodedata.category(character)
        # Soft hyphens, joiners and variation selectors only say how to draw a word, and do not end it.
        if (category == "Cf" and character != "\u200b") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
            return SKIPPED
        if category[0] not in self.categories:
            return BOUNDARY
        if len(self.alphabet) > MAX_ALPHABET:
            raise LabError(f"The text has more than {MAX_ALPHABET:,} different letters, which is the limit.")
        self.alphabet.append(character)
        return len(self.alphabet) - 1


def _tally(codes: np.ndarray, size: int) -> sparse.csr_array:
    if size * size <= len(codes):
        tallies = np.bincount(codes)
        codes = np.flatnonzero(tallies)
        tallies = tallies[codes]
    else:  # a table of all pairs would be larger than the text
        codes, tallies = np.unique(codes, return_counts=True)
    return sparse.csr_array((tallies, np.divmod(codes, size)), shape=(MAX_ALPHABET + 1,) * 2)


def contexts(counts: Counts, kept: np.ndarray) -> sparse.csr_array:
    """(letters, positions * (letters + 1)) for the ids `kept`: positions run -1, +1, -2, +2, ..., the boundary is last.

    A neighbour that is a letter but is not kept is left out: it is no boundary.
    """
    columns = []
    for pairs in counts.pairs.values():
        for seen in (pairs.T.tocsr()[kept], pairs[kept]):
            boundary = counts.letters[kept] - seen[:, 1:].sum(axis=1)
            columns += [seen[:, kept], sparse.csr_array(boundary[:, None])]
    return sparse.hstack(columns, format="csr")
