"""The pairs of term and description that a run learns from, and how they are split."""

import json
from importlib.resources import files

import numpy as np

from lab.core.config import Config
from lab.core.errors import note
from lab.formats.datasets import Source
from lab.formats.glossaries import Pair, read_glossary
from lab.models.emoji2vec import spelling

MOST_HELD_OUT = 500  # true pairs, for validation and again for test


def read_splits(source: Source, options: Config) -> dict[str, list[Pair]]:
    if not source:
        return _hold_out(_distinct(unicode_pairs()))
    splits = {}
    for split, paths in source.items():
        pairs = read_glossary(paths, options["columns"], options["encoding"]).pairs
        if split in ("all", "train"):
            if false := sum(not pair.holds for pair in pairs):
                note(f"Leaving out the {false:,} rows marked False: training draws false pairs of its own.")
            pairs = _distinct([pair for pair in pairs if pair.holds])
        splits[split] = pairs
    return _hold_out(splits["all"]) if "all" in splits else splits


def unicode_pairs() -> list[Pair]:
    names = {term: each for term, each in spelling.names().items() if term not in "🏻🏼🏽🏾🏿🦰🦱🦳🦲"}
    pairs = [Pair(term, name, is_name=True) for term, each in names.items() for name in each]
    for term, keywords in json.loads((files("em") / "emojis.json").read_bytes()).items():
        if (term := spelling.qualified(term)) in names:
            pairs += [Pair(term, word.replace("_", " "), is_name=word == keywords[0]) for word in keywords]
    return [pair for pair in pairs if pair.description.strip()]


def _distinct(pairs: list[Pair]) -> list[Pair]:
    first: dict[tuple[str, int], Pair] = {}
    for pair in pairs:
        first.setdefault((pair.term, spelling.description_key(pair.description)), pair)
    return list(first.values())


def _hold_out(pairs: list[Pair]) -> dict[str, list[Pair]]:
    """Set a twentieth aside twice, but never a name or a term's first description. Every seed gets the same split."""
    firsts = {pair.term: pair for pair in reversed(pairs)}
    spare = [pair for pair in pairs if not pair.is_name and pair is not firsts[pair.term]]
    count = min(len(spare) // 20, MOST_HELD_OUT)
    if not count:
        note("Too few terms have a second description to hold any out, so the metrics are those of training pairs.")
        sample = pairs[:: -(-len(pairs) // MOST_HELD_OUT)]
        return {"train": pairs, "val": sample, "test": sample}
    held_out = [spare[index] for index in np.random.default_rng(0).permutation(len(spare))[: 2 * count]]
    unseen = set(held_out)
    return {"train": [pair for pair in pairs if pair not in unseen], "val": held_out[:count], "test": held_out[count:]}
