"""What a checkpoint keeps of the descriptions. A vocabulary only grows, so a run begun from another keeps its rows.

terms, names          one string for each term
learned               (pairs, 2): the key of a training description, and its term
held_out, inherited   the same for the pairs that were set aside, and for those that the run's ancestors learned
centre                the mean sentence vector, or else
words, word_vectors   the lexicon
counts                how often each term is used, if that is known
encodings             the single descriptions that search compares a query with
keywords              the short descriptions that it completes and corrects a query to
word_index            the words and initials of a glossary's descriptions
codes, groups         each concept's code, and the top concept above it
encoder               the sentence encoder's revision and digests
anchor                the weights with which a fine-tuned run began
"""

import hashlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lab.core.errors import LabError
from lab.formats import emoji
from lab.models.emoji2vec.keywords import normalised

if TYPE_CHECKING:  # a search does without the file readers
    from lab.formats.glossaries import Pair

MOST_TERMS = 1_000_000
LONGEST_NAME = 80
NO_PAIRS = np.empty((0, 2), np.int64)


def description_key(text: str) -> int:
    """One number for "Thumbs up: dark skin tone" and "thumbs_up_dark_skin_tone"."""
    digest = hashlib.blake2b(normalised(text).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def numbered(pairs: list["Pair"], rows: Mapping[str, int], key: Callable[[str], int]) -> np.ndarray:
    """(pairs, 2): the description's key, and the term's row."""
    keys, terms = [key(pair.description) for pair in pairs], [rows[pair.term] for pair in pairs]
    return np.stack([np.array(keys, np.int64), np.array(terms, np.int64)], axis=1)


def codes_of(keys: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """One number for each pair. Keys are spread over 64 bits, so two pairs all but never meet."""
    return keys ^ terms


def are_among(pairs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.isin`, which takes far longer when there are many others."""
    codes, known = codes_of(*pairs.T), np.sort(codes_of(*others.T))
    return np.searchsorted(known, codes) < np.searchsorted(known, codes, side="right")


def distinct(*pairs: np.ndarray) -> np.ndarray:
    """Sorted. NumPy's `unique` is ten times slower on rows."""
    joined = np.concatenate(pairs)
    joined = joined[np.lexsort(joined.T[::-1])]
    return joined[np.r_[True, (joined[1:] != joined[:-1]).any(axis=1)][: len(joined)]]


def inherited(vocabulary: dict[str, Any]) -> np.ndarray:
    return vocabulary.get("inherited", NO_PAIRS)


def empty() -> dict[str, Any]:
    return {"terms": [], "names": [], "learned": NO_PAIRS, "held_out": NO_PAIRS}


def add_terms(vocabulary: dict[str, Any], pairs: list["Pair"]) -> None:
    new = sorted({pair.term for pair in pairs}.difference(vocabulary["terms"]))
    if not 2 <= (count := len(vocabulary["terms"]) + len(new)) <= MOST_TERMS:
        raise LabError(f"A run takes from 2 to {MOST_TERMS:,} terms, and these descriptions are of {count:,}.")
    names = {pair.term: pair.description for pair in reversed(pairs) if pair.holds}
    names |= {term: name for term, (name, *_) in emoji.names().items()}
    names |= {pair.term: pair.description for pair in reversed(pairs) if pair.is_name}
    vocabulary["terms"] = vocabulary["terms"] + new
    vocabulary["names"] = vocabulary["names"] + [_shortened(names.get(term, "")) for term in new]


def add_counts(vocabulary: dict[str, Any], counts: Mapping[str, float]) -> None:
    earlier = vocabulary.get("counts", [])
    vocabulary["counts"] = np.array([counts.get(term, 0) for term in vocabulary["terms"]], np.float32)
    vocabulary["counts"][: len(earlier)] += earlier


def add_encodings(vocabulary: dict[str, Any], vectors: np.ndarray, places: np.ndarray, terms: np.ndarray) -> None:
    """Descriptions, each given by its place among the distinct `vectors` and by its term. Eight bits search as well."""
    vectors = np.rint(vectors * (127 / np.abs(vectors).max(axis=1, keepdims=True).clip(min=1e-12))).astype(np.int8)
    if earlier := vocabulary.get("encodings"):
        vectors = np.concatenate([earlier["vectors"], vectors])
        places, terms = np.r_[earlier["places"], places + len(earlier["vectors"])], np.r_[earlier["terms"], terms]
    order = np.argsort(terms, kind="stable")
    vocabulary["encodings"] = {"vectors": vectors, "places": places[order], "terms": terms[order]}


def terms_of(pairs: np.ndarray, key: int) -> np.ndarray:
    """The terms that have this description among `pairs`, which are sorted."""
    return pairs[np.searchsorted(pairs[:, 0], key) : np.searchsorted(pairs[:, 0], key, side="right"), 1]


def feature_width(vocabulary: dict[str, Any]) -> int:
    return vocabulary["centre" if "centre" in vocabulary else "word_vectors"].shape[-1]


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
