"""What a checkpoint keeps of the descriptions. A vocabulary only grows, so a run begun from another keeps its rows.

terms, names          one string for each term
learned               (pairs, 2): the key of a training description, and its term
held_out              the same for the pairs that we set aside, which a search must still find
centre                the mean sentence vector, or else
words, word_vectors   the lexicon
"""

from typing import Any

import numpy as np

from lab.core.errors import LabError
from lab.formats.tables import Pair
from lab.models.emoji2vec import spelling

MOST_TERMS = 1_000_000
LONGEST_NAME = 80


def empty() -> dict[str, Any]:
    no_pairs = np.empty((0, 2), np.int64)
    return {"terms": [], "names": [], "learned": no_pairs, "held_out": no_pairs}


def add_terms(vocabulary: dict[str, Any], pairs: list[Pair]) -> None:
    new = sorted({pair.term for pair in pairs}.difference(vocabulary["terms"]))
    if not 2 <= (count := len(vocabulary["terms"]) + len(new)) <= MOST_TERMS:
        raise LabError(f"A run takes from 2 to {MOST_TERMS:,} terms, and these descriptions are of {count:,}.")
    names = {pair.term: pair.description for pair in reversed(pairs) if pair.holds}
    names |= {term: name for term, (name, *_) in spelling.names().items()}
    names |= {pair.term: pair.description for pair in reversed(pairs) if pair.is_name}
    vocabulary["terms"] = vocabulary["terms"] + new
    vocabulary["names"] = vocabulary["names"] + [_shortened(names.get(term, "")) for term in new]


def add_pairs(vocabulary: dict[str, Any], name: str, pairs: np.ndarray) -> None:
    vocabulary[name] = np.unique(np.concatenate([vocabulary[name], pairs]), axis=0)


def terms_of(pairs: np.ndarray, key: int) -> np.ndarray:
    """The terms that have this description among `pairs`, which are sorted."""
    return pairs[np.searchsorted(pairs[:, 0], key) : np.searchsorted(pairs[:, 0], key, side="right"), 1]


def rows_to_show(vocabulary: dict[str, Any]) -> list[int]:
    """One row for each emoji with all its skin tones, the best-described first."""
    terms = vocabulary["terms"]
    counts = np.bincount(vocabulary["learned"][:, 1], minlength=len(terms))
    shown: dict[str, int] = {}
    for row, term in enumerate(terms):
        if (plain := spelling.without_tone(term)) == term or plain not in shown:
            shown[plain] = row
    return sorted(shown.values(), key=lambda row: (-counts[row], row))


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
