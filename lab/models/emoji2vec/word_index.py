"""An inverted index of the descriptions of terms that are not emoji.

A sentence encoder blurs a field's own words and knows few of its acronyms, so search adds a score for matching them.
The index is one sorted array, in which a feature's hash takes the upper bits and a term's row the lower ones.
"""

import re
import zlib
from array import array
from collections.abc import Iterable

import numpy as np

# Beside a cosine similarity. Chosen on the alternative labels of half of the astronomy thesaurus's concepts.
WORDS, ACRONYM = 0.2, 0.6
ROW_BITS = 24
LONGEST_LABEL = 7  # words; a longer description is a sentence, and has no acronym
_WORD = re.compile(r"[^\W_]+")
_ACRONYM = re.compile(r"\b([A-Z]{2,}[a-rt-z]?)s?\b")


def build(described: Iterable[tuple[int, str]], earlier: np.ndarray | None = None) -> np.ndarray:
    """From each term's row with one of its descriptions."""
    postings = array("q", b"" if earlier is None else earlier.tobytes())
    for row, text in described:
        words = _WORD.findall(text.casefold())
        features = {*map(_stem, words)}
        if len(words) <= LONGEST_LABEL:
            features |= {*_acronyms(words), *map(str.upper, _ACRONYM.findall(text))}
        postings.extend([_key(feature) | row for feature in features])
    return np.unique(np.frombuffer(postings, np.int64))


def scores(index: np.ndarray, query: str, terms: int) -> np.ndarray:
    """For each term, the share of the query's words that it has, by their rarity, plus a bonus for its initials."""

    def having(feature: str) -> tuple[np.ndarray, float]:
        """The terms with the feature, and its inverse document frequency, from 0 to 1."""
        start, end = np.searchsorted(index, [_key(feature), _key(feature) + (1 << ROW_BITS)])
        return index[start:end] % (1 << ROW_BITS), np.log((terms + 1) / max(end - start, 1)) / np.log(terms + 1)

    found = np.zeros(terms, np.float32)
    matches = [having(stem) for stem in sorted({*map(_stem, _WORD.findall(query.casefold()))})]
    total = sum(rarity for _, rarity in matches)
    for rows, rarity in matches:
        found[rows] += rarity / total
    bonus = np.zeros_like(found)
    joined = re.sub(r"\b(?:[^\W\d](?:\. ?| ))+[^\W\d]\b", lambda letters: re.sub("[. ]", "", letters[0]).upper(), query)
    for acronym in _ACRONYM.findall(joined):
        rows, rarity = having(acronym.upper())
        if len(rows):  # terms that have it as a word must not fall behind those whose initials match by chance
            bonus[having(_stem(acronym.casefold()))[0]] = ACRONYM * rarity / 2
            bonus[rows] = ACRONYM * rarity
    return WORDS * found**2 + bonus  # squared, so that a few words of a long sentence count for little


def _stem(word: str) -> str:
    return (word.removesuffix("s") if len(word) > 3 else word)[:5]


def _acronyms(words: list[str]) -> set[str]:
    """The initials of every run of words, with and without small words: "AGN" in "X-ray active galactic nuclei"."""
    main = [word for word in words if word not in ("of", "the", "and", "in")]
    spellings = {"".join(word[0] for word in each).upper() for each in (words, main)}
    return {each[start:end] for each in spellings for end in range(2, len(each) + 1) for start in range(end - 1)}


def _key(feature: str) -> int:
    return zlib.crc32(feature.encode(errors="replace")) << ROW_BITS
