"""What a run stores for search besides its vectors: the prior, the tables that match letters, and single encodings."""

from collections import Counter
from typing import Any

import numpy as np

from lab.formats.glossaries import Pair
from lab.models.emoji2vec import concepts, keywords, word_index
from lab.models.emoji2vec.examples import Examples
from lab.models.emoji2vec.pairs import Corpus
from lab.models.emoji2vec.variants import Variants
from lab.models.emoji2vec.vocabulary import add_counts, add_encodings, are_among, inherited, numbered

MOST_DESCRIBED = 10_000  # past this many terms, search goes by their own vectors alone
MOST_ENCODINGS = 40_000  # that one run adds to its checkpoint


def add_search_tables(
    vocabulary: dict[str, Any], corpus: Corpus, train: Examples, findable: list[Pair], is_glossary: bool
) -> None:
    """`findable` pairs are found by their letters. They may include held-out ones, since no metric uses letters."""
    rows = {term: row for row, term in enumerate(vocabulary["terms"])}
    is_toned, is_small = Variants(vocabulary["terms"]).is_toned, len(rows) <= MOST_DESCRIBED
    is_new = ~are_among(train.true_pairs, inherited(vocabulary))

    counts: Counter[str] = Counter({} if np.any(vocabulary.get("counts", 0)) else corpus.popularity)
    is_counted = are_among(numbered([*corpus.uses], rows, corpus.key), train.true_pairs[is_new])
    for (pair, count), counted in zip(corpus.uses.items(), is_counted, strict=True):
        counts[pair.term] += count * counted
    add_counts(vocabulary, counts)

    concepts.add_columns(vocabulary, corpus.glossaries)
    if is_glossary:
        described = ((rows[pair.term], pair.description) for pair in findable)
        vocabulary["word_index"] = word_index.build(described, vocabulary.get("word_index"))
    listed = (pair for pair in findable if (is_small or pair.is_name) and pair not in corpus.uses)
    entries = ((rows[pair.term], pair.description, pair.is_name) for pair in listed if not is_toned[rows[pair.term]])
    vocabulary["keywords"] = keywords.build(entries, vocabulary["names"], vocabulary.get("keywords"))

    kept = np.flatnonzero(is_new & ~is_toned[train.terms])
    if "centre" in vocabulary and is_small and len(kept):
        kept = kept[_evenly(train.terms[kept], MOST_ENCODINGS)]
        _, firsts, places = np.unique(train.keys[kept], return_index=True, return_inverse=True)
        add_encodings(vocabulary, train.pieces(kept[firsts])[:, 0], places, train.terms[kept])


def _evenly(terms: np.ndarray, most: int) -> np.ndarray:
    """The places of at most so many entries: every term's first, then every term's second, and so on."""
    order = np.argsort(terms, kind="stable")
    turn = np.arange(len(terms)) - np.searchsorted(terms[order], terms[order])
    return order[np.argsort(turn, kind="stable")[:most]]
