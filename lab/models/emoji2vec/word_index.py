"""An inverted index of the descriptions of terms that are not emoji.

A sentence encoder blurs a field's own words and knows few of its acronyms, so search adds a score for matching them.
The index is one sorted array, in which a feature's hash takes the upper bits and a term's row the lower ones.
"""

import re
import zlib
from array import array
from collections.abc import Iterable
from functools import cache
from itertools import combinations

import numpy as np

# Beside a cosine similarity. Chosen on the alternative labels of half of the astronomy thesaurus's concepts.
WORDS, ACRONYM, SPELLING = 0.2, 0.6, 0.1
LETTERS = 0.2  # of the keywords' scores. A label inside the query, as in "Milky Way mass", is seldom the one meant.
ROW_BITS = 24
LONGEST_LABEL = 7  # words; a longer description is a sentence, and has no acronym
SMALL_WORDS = {"of", "the", "and", "in"}  # which an acronym may pass over
_WORD = re.compile(r"[^\W_]+")
_ACRONYM = re.compile(r"\b([A-Z]{2,}[a-rt-z]?)s?\b")


def build(described: Iterable[tuple[int, str]], earlier: np.ndarray | None = None) -> np.ndarray:
    """From each term's row with one of its descriptions."""
    postings, key_of_word = array("q"), cache(lambda word: _key(_stem(word)))
    initials, initials_rows = list[str](), list[int]()
    for row, text in described:
        words = _WORD.findall(text.casefold())
        postings.extend([key_of_word(word) | row for word in words])
        if len(words) <= LONGEST_LABEL:
            spellings = {"".join([word[0] for word in words])}
            if not SMALL_WORDS.isdisjoint(words):
                spellings.add("".join([word[0] for word in words if word not in SMALL_WORDS]))
            if not text.islower():
                spellings.update(map(str.lower, _ACRONYM.findall(text)))
            initials += spellings
            initials_rows += [row] * len(spellings)
    # Every run of initials counts: "X-ray active galactic nuclei" has "agn".
    letters = np.array(initials, f"<U{LONGEST_LABEL}").view(np.uint32).reshape(-1, LONGEST_LABEL)
    parts, rows = [np.array(postings, np.int64), *([] if earlier is None else [earlier])], np.array(initials_rows, int)
    for start, last in combinations(range(LONGEST_LABEL), 2):
        reaches = letters[:, last] > 0
        parts.append(_acronym_keys(letters[reaches, start : last + 1]) | rows[reaches])
    index = np.sort(np.concatenate(parts))
    return index[np.diff(index, prepend=-1) > 0]


def scores(index: np.ndarray, query: str, terms: int) -> np.ndarray:
    """For each term, the share of the query's words that it has, by their rarity, plus a bonus for its initials."""

    def having(key: int) -> tuple[np.ndarray, float]:
        """The terms with the feature, and its inverse document frequency, from 0 to 1."""
        start, end = np.searchsorted(index, [key, key + (1 << ROW_BITS)])
        return index[start:end] % (1 << ROW_BITS), np.log((terms + 1) / max(end - start, 1)) / np.log(terms + 1)

    found = np.zeros(terms, np.float32)
    matches = [having(_key(stem)) for stem in sorted({*map(_stem, _WORD.findall(query.casefold()))})]
    total = sum(rarity for _, rarity in matches)
    for rows, rarity in matches:
        found[rows] += rarity / total
    bonus = np.zeros_like(found)
    joined = re.sub(r"\b(?:[^\W\d](?:\. ?| ))+[^\W\d]\b", lambda letters: re.sub("[. ]", "", letters[0]).upper(), query)
    for acronym in _ACRONYM.findall(joined):
        rows, rarity = having(int(_acronym_keys(np.array([*map(ord, acronym.lower()[:LONGEST_LABEL])]))))
        if len(rows):  # terms that have it as a word must not fall behind those whose initials match by chance
            bonus[having(_key(_stem(acronym.lower())))[0]] = ACRONYM * rarity / 2
            bonus[rows] = ACRONYM * rarity
    return WORDS * found**2 + bonus  # squared, so that a few words of a long sentence count for little


def reranked(scores: np.ndarray, query: str, labels: list[str]) -> np.ndarray:
    """Of the best terms, those that are spelled like the query gain a little, in place."""
    from rapidfuzz.fuzz import ratio

    for row in np.argpartition(-scores, min(20, len(scores) - 1))[:20]:
        alike = ratio(query, labels[row], processor=lambda text: "".join(_WORD.findall(text.casefold()))) / 100
        scores[row] += SPELLING * alike**2
    return scores


def _stem(word: str) -> str:
    return (word.removesuffix("s") if len(word) > 3 else word)[:5]


def _acronym_keys(letters: np.ndarray) -> np.ndarray:
    """A polynomial hash of code points (..., letters)."""
    return (letters @ 31 ** np.arange(letters.shape[-1]) % 2**32 + 2**32) << ROW_BITS


def _key(stem: str) -> int:
    return zlib.crc32(stem.encode(errors="replace")) << ROW_BITS
