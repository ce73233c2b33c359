"""What a glossary or a thesaurus says of its terms besides their descriptions: codes, and broader concepts."""

from collections import Counter
from typing import Any

import numpy as np

from lab.core.vectors import unit
from lab.formats.glossaries import Glossary

BROADER = 0.2  # their pull on a concept; at 0.35 siblings start to be mistaken for each other
MOST_GROUPS = 49  # with "Other", as many as TensorBoard has colours


def add_columns(vocabulary: dict[str, Any], glossary: Glossary) -> None:
    """Each term's code and top concept, as `codes` and `groups`. An ancestor's stay unless the glossary has others."""
    groups = glossary.groups
    largest = dict(Counter(groups.values()).most_common(MOST_GROUPS))
    groups = {term: group for term, group in groups.items() if group in largest}
    for name, values, missing in (("codes", glossary.codes, ""), ("groups", groups, "Other")):
        if values := dict(zip(vocabulary["terms"], vocabulary.get(name, ()), strict=False)) | values:
            vocabulary[name] = [values.get(term, missing) for term in vocabulary["terms"]]


def draw_to_broader(vectors: np.ndarray, rows: dict[str, int], broader: dict[str, list[str]]) -> None:
    """Move unit vectors (terms, width), in place, towards the mean of their broader concepts."""
    from scipy.sparse import csr_array

    links = [(1 / len(above), rows[term], rows[each]) for term, above in broader.items() for each in above]
    if links:
        weights, *places = zip(*links, strict=True)
        vectors += csr_array((BROADER * np.float32(weights), places), shape=(len(rows), len(rows))) @ vectors
        vectors[:] = unit(vectors)
