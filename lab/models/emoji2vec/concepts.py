"""What a glossary or a thesaurus says of its terms besides their descriptions: codes, and broader concepts."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lab.core.vectors import unit
from lab.formats.glossaries import Glossary
from lab.models.emoji2vec.word_index import LONGEST_LABEL

DEFINITION = 0.6
BROADER = 0.2  # their pull on a concept; at 0.35 siblings start to be mistaken for each other
MOST_GROUPS = 49  # with "Other", as many as TensorBoard has colours


def weight_of(description: str) -> float:
    """In its term's mean. A definition also speaks of other things than the term, so it counts less than a label."""
    return 1.0 if description.count(" ") < LONGEST_LABEL else DEFINITION


def add_columns(vocabulary: dict[str, Any], glossaries: list[Glossary]) -> None:
    """Each term's code and top concept, as `codes` and `groups`. An ancestor's stay unless there are others."""
    codes = {term: code for glossary in glossaries for term, code in glossary.codes.items()}
    groups = {term: group for glossary in glossaries for term, group in glossary.groups.items()}
    largest = dict(Counter(groups.values()).most_common(MOST_GROUPS))
    groups = {term: group for term, group in groups.items() if group in largest}
    for name, values, missing in (("codes", codes, ""), ("groups", groups, "Other")):
        if values := dict(zip(vocabulary["terms"], vocabulary.get(name, ()), strict=False)) | values:
            vocabulary[name] = [values.get(term, missing) for term in vocabulary["terms"]]


def draw_to_broader(vectors: np.ndarray, rows: dict[str, int], broader: dict[str, list[str]]) -> None:
    """Move unit vectors (terms, width), in place, towards the mean of their broader concepts."""
    if links := [(1 / len(above), rows[term], rows[each]) for term, above in broader.items() for each in above]:
        shares, *places = zip(*links, strict=True)
        vectors += csr_array((BROADER * np.array(shares, np.float32), places), (len(rows), len(rows))) @ vectors
        vectors[:] = unit(vectors)
