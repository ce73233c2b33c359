"""Matching a query by its letters: half-typed words, typing mistakes, and single words of a name."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

NAME, KEYWORD = 1.0, 0.4  # an entry's weight; a word of a name has its share of the name's
LONGEST = 3  # words in a keyword
# Beside a cosine similarity, for an entry that equals the query, that completes a word, and that mends a non-word.
EQUAL, COMPLETED, MENDED = 0.3, 0.4, 1.0

_BETWEEN_WORDS = re.compile(r"_|^:(?=\S+:$)|(?<=\w):$|(?<=\w)(?:-(?=\w)|[:,](?= ))")
_WORD = re.compile(r"[^\W\d_]{2,}(?:'\w+)?")


def normalised(text: str) -> str:
    """In lower case, and with a space for each mark that joins words."""
    return " ".join(_BETWEEN_WORDS.sub(" ", unicodedata.normalize("NFC", text).casefold().replace("’", "'")).split())


def build(described: Iterable[tuple[int, str, bool]], earlier: dict[str, Any] | None = None) -> dict[str, Any]:
    """The sorted tables of `Keywords`, from each term's row with a description and whether that is its name."""
    weights: dict[tuple[str, int], float] = {}
    words: Counter[str] = Counter()
    if earlier:
        entries = zip(earlier["texts"], earlier["terms"].tolist(), strict=True)
        weights.update(zip(entries, earlier["weights"].tolist(), strict=True))
        words.update(dict(zip(earlier["words"], earlier["word_counts"].tolist(), strict=True)))
    for row, description, is_name in described:
        text = normalised(description)
        words.update(dict.fromkeys(_WORD.findall(text), 3 if is_name else 1))
        parts = text.split()
        found = {text: KEYWORD} if len(parts) <= LONGEST else {}
        if is_name:
            found = {part: 0.99 * NAME / len(parts) for part in parts} | {text: NAME}
        for entry, weight in found.items():
            weights[entry, row] = max(weight, weights.get((entry, row), 0))
    ordered = sorted(weights)
    return {
        "texts": [text for text, _ in ordered],
        "terms": np.array([row for _, row in ordered], np.int32),
        "weights": np.array([weights[entry] for entry in ordered], np.float32),
        "words": sorted(words),
        "word_counts": np.array([words[word] for word in sorted(words)], np.int32),
    }


class Keywords:
    def __init__(self, tables: dict[str, Any], is_word: Callable[[str], bool]) -> None:
        """`is_word` knows the language's words beyond those of the descriptions."""
        self.texts, self.terms, self.weights = tables["texts"], tables["terms"], tables["weights"]
        self.words, self.word_counts, self.is_word = tables["words"], tables["word_counts"], is_word

    def named(self, text: str) -> np.ndarray:
        """The terms that have this name."""
        at = _starting(self.texts, text, whole=True)
        return self.terms[at][self.weights[at] == NAME]

    def scores(self, text: str, terms: int) -> np.ndarray:
        """For each term, how well one of its entries equals, completes or corrects the text."""
        is_broken = bool(self._non_words(text))
        at = _starting(self.texts, text)
        typed = len(text) / np.fromiter(map(len, self.texts[at]), np.float32)  # the share of each entry
        fit = np.where(typed == 1, EQUAL, np.sqrt(typed) * (MENDED if is_broken else COMPLETED))
        scores = np.zeros(terms, np.float32)
        np.maximum.at(scores, self.terms[at], fit * self.weights[at])
        for place, edits in _nearest(text, self.texts) if is_broken else ():
            row = self.terms[place]
            scores[row] = max(scores[row], MENDED * (1 - edits / len(text)) ** 2 * self.weights[place])
        return scores

    def readings(self, text: str) -> list[str]:
        """What a text with non-words may mean: all of them corrected, and the same with its last word completed."""
        corrected = completed = text
        for found in reversed(self._non_words(text)[:8]):
            word, (start, end) = found[0], found.span()
            near = [(-edits, self.word_counts[place], self.words[place]) for place, edits in _nearest(word, self.words)]
            correction = completion = max(near)[2] if near else word
            if end == len(text) and len(counts := self.word_counts[at := _starting(self.words, word)]):
                completion = self.words[at.start + counts.argmax()]
            corrected = corrected[:start] + correction + corrected[end:]
            completed = completed[:start] + completion + completed[end:]
        return sorted({corrected, completed} - {text})

    def _non_words(self, text: str) -> list[re.Match[str]]:
        unlisted = (found for found in _WORD.finditer(text) if not self.words[_starting(self.words, found[0], True)])
        return [found for found in unlisted if "'" not in found[0] and not self.is_word(found[0])]


def _starting(ordered: list[str], text: str, whole: bool = False) -> slice:
    """The entries that start with the text or, if `whole`, that equal it."""
    return slice(bisect_left(ordered, text), bisect_left(ordered, text + ("\0" if whole else "\U0010ffff")))


def _nearest(text: str, entries: list[str]) -> list[tuple[int, int]]:
    """The places of the entries within a typing mistake of the text, or two for a long text, with their number."""
    if len(text) < 3:
        return []
    from rapidfuzz import distance, process

    found = process.extract(text, entries, scorer=distance.OSA.distance, score_cutoff=1 + (len(text) > 7), limit=None)
    return [(place, int(edits)) for _, edits, place in found]
