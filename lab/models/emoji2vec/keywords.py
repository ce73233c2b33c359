"""Matching a query by its letters: half-typed words, typing mistakes, and single words of a name."""

import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any

import numpy as np

NAME, KEYWORD = 1.0, 0.4  # an entry's weight; a word of a name has its share of the name's
ALIAS = 0.4  # added for a whole name or alias that is typed exactly
LONGEST = 5  # words in a keyword
# What an entry's weight counts for, beside a cosine similarity.
EQUAL = 0.3  # it is the query
COMPLETED = 0.6  # it begins with the query
MENDED = 1.0  # it completes or corrects a query that is no word, and so has no meaning to go by
CONTAINED = 0.2  # it stands inside the query; for each of its words
POPULAR = 0.05  # the weight of the log prior: of the terms with one keyword, the common one is meant

_COLUMNS = "texts", "terms", "weights", "is_name"
_BETWEEN_WORDS = re.compile(r"_|^:(?=\S+:$)|(?<=\w):$|(?<=\w)(?:-(?=\w)|[:,](?= ))")
_DRAWN_OUT = re.compile(r"(.)\1{2,}")
_WORD = re.compile(r"[^\W\d_]{2,}(?:'\w+)?")


def normalised(text: str) -> str:
    """In lower case, and with a space for each mark that joins words."""
    text = unicodedata.normalize("NFC", text).casefold().replace("’", "'")
    if "_" in text or ":" in text or "-" in text or "," in text:  # far quicker than the pattern
        text = _BETWEEN_WORDS.sub(" ", text)
    return " ".join(text.split())


def other_numbers(text: str) -> list[str]:
    """The regular plural of a singular, or the reverse. Short words are left alone: "bus", "new"."""
    if len(text) < 5 or not text[-1].isalpha() or text.endswith("ss"):
        return []
    if text.endswith("s"):
        stem = re.sub("ie$", "y", re.sub("(ss|x|ch|sh|o)e$", r"\1", text[:-1]))  # "puppies", "tomatoes"
        return sorted({text[:-1], stem})
    return [re.sub("(?<=[^aeiou])y$", "ie", text) + "s"]


def build(
    described: Iterable[tuple[int, str, bool]], names: list[str], earlier: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The sorted tables of `Keywords`, from each term's row with a description and whether that is a name.

    `names` has each term's main name. Its other names are aliases.
    """
    entries: dict[tuple[str, int], tuple[float, bool]] = {}
    words: Counter[str] = Counter()
    if earlier:
        texts, terms, weights, is_names = (np.asarray(earlier[key], object) for key in _COLUMNS)
        entries.update(zip(zip(texts, terms, strict=True), zip(weights, is_names, strict=True), strict=True))
        words.update(dict(zip(earlier["words"], earlier["word_counts"].tolist(), strict=True)))
    for row, description, is_name in described:
        text = normalised(description)
        parts = text.split()
        words.update(dict.fromkeys(_WORD.findall(text), 3 if is_name else 1))
        found = {text: KEYWORD} if len(parts) <= LONGEST else {}
        if is_name:
            whole = NAME if text == normalised(names[row]) else KEYWORD
            found = {part: whole / len(parts) for part in parts} | {text: whole}
        for entry, weight in found.items():
            before, was_name = entries.get((entry, row), (0, False))
            entries[entry, row] = max(weight, before), was_name or (is_name and entry == text)
    ordered = sorted(entries)
    return {
        "texts": [text for text, _ in ordered],
        "terms": np.array([row for _, row in ordered], np.int32),
        "weights": np.array([entries[entry][0] for entry in ordered], np.float32),
        "is_name": np.array([entries[entry][1] for entry in ordered], bool),
        "words": sorted(words),
        "word_counts": np.array([words[word] for word in sorted(words)], np.int32),
    }


class Keywords:
    def __init__(self, tables: dict[str, Any], log_prior: np.ndarray, is_word: Callable[[str], bool]) -> None:
        """`is_word` knows the language's words beyond those of the descriptions."""
        self.texts, self.terms, self.weights, self.is_name = (tables[key] for key in _COLUMNS)
        self.words, self.word_counts, self.is_word = tables["words"], tables["word_counts"], is_word
        self.popularity = POPULAR * (log_prior - log_prior.min())
        self._nearest = lru_cache(256)(partial(_nearest, entries=self.words))

    def named(self, text: str) -> np.ndarray:
        """The terms that have this name or alias."""
        at = _starting(self.texts, text, whole=True)
        return self.terms[at][self.is_name[at]]

    def scores(self, text: str) -> np.ndarray:
        """For each term, how well its best entry matches the text."""
        scores, words = np.zeros_like(self.popularity), text.split()

        def match(at: Any, fit: Any) -> None:
            np.maximum.at(scores, self.terms[at], fit * self.weights[at])

        begun = _starting(self.texts, text)
        typed = np.sqrt(len(text) / np.fromiter(map(len, self.texts[begun]), np.float32))  # the share of each entry
        if non_words := self._non_words(text):
            match(begun, MENDED * typed)
            for found in non_words[-1:]:
                word = found[0]
                parted = [(f"{word[:cut]} {word[cut:]}", 1) for cut in range(1, min(len(word), 30))]  # "thankyou"
                for correction, edits in parted + [(self.words[place], n) for place, n in self._nearest(word)]:
                    mended = text[: found.start()] + correction + text[found.end() :]
                    match(_starting(self.texts, mended, whole=True), MENDED * (1 - edits / len(text)) ** 2)
            scores += self.popularity * (scores > 0)
        else:
            match(begun, COMPLETED * typed)
        for length in range(2, min(len(words), LONGEST + 1)):  # an idiom or a name inside a longer text
            for start in range(min(len(words) - length + 1, 50)):
                inner = _starting(self.texts, " ".join(words[start : start + length]), whole=True)
                match(inner, CONTAINED * length * length / len(words))
        for form in (*other_numbers(text), text):
            at = _starting(self.texts, form, whole=True)
            weights = self.weights[at] + ALIAS * self.is_name[at] * (form == text)
            scores[self.terms[at]] = EQUAL * weights + self.popularity[self.terms[at]]
        return scores

    def readings(self, text: str) -> list[str]:
        """What a text with non-words may mean: all of them corrected, and the same with its last word completed."""
        corrected = completed = text
        for found in reversed(self._non_words(text)[:8]):
            word, (start, end) = found[0], found.span()
            near = [(-edits, self.word_counts[place], self.words[place]) for place, edits in self._nearest(word)]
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
    if _DRAWN_OUT.search(text):  # "sooo", "cooool"
        forms = [_starting(entries, _DRAWN_OUT.sub(letters, text), whole=True) for letters in (r"\1", r"\1\1")]
        if places := [(at.start, 1) for at in forms if entries[at]]:
            return places
    from rapidfuzz import distance, process

    found = process.extract(text, entries, scorer=distance.OSA.distance, score_cutoff=1 + (len(text) > 7), limit=None)
    return [(place, int(edits)) for _, edits, place in found]
