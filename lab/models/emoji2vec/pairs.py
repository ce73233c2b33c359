"""The pairs of term and description that a run learns from, and how they are split."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from lab.core.errors import note
from lab.formats import emoji
from lab.formats.glossaries import Glossary, Pair, read_glossary
from lab.models.emoji2vec import logs
from lab.models.emoji2vec.vocabulary import description_key

USAGE = Path(__file__).parent / "usage"
MOST_HELD_OUT = 500  # true pairs, for validation and again for test
USAGE_VALIDATION = 1500  # enough to tell widths apart by a hundredth
MOST_DESCRIPTIONS = 40  # where an emoji has more rows than this, they record how often it is used


@dataclass
class Corpus:
    """Pairs by their split, and what else their sources say."""

    splits: dict[str, list[Pair]] = field(default_factory=lambda: {"train": [], "val": [], "test": []})
    glossaries: list[Glossary] = field(default_factory=list)
    usage: set[Pair] = field(default_factory=set)  # the pairs that show a term in use, and do not define it
    uses: Counter[Pair] = field(default_factory=Counter)  # how often a record of use has each pair
    popularity: dict[str, float] = field(default_factory=dict)  # the dataset's estimate, as uses in a short log
    before_extra: dict[str, list[Pair]] = field(default_factory=dict)  # the splits without `data.extra`, if it is given
    key: Callable[[str], int] = field(default_factory=lambda: cache(description_key))  # each is needed three times

    def add(
        self, pairs: list[Pair], split: str, is_inherited: Callable[[Pair], bool], most_val: int = MOST_HELD_OUT
    ) -> None:
        """Put pairs into a split or, for "all", share them out among the three."""
        if split in ("all", "train"):
            if false := sum(not pair.holds for pair in pairs):
                note(f"Leaving out the {false:,} rows marked False: training draws false pairs of its own.")
            pairs = self._distinct([pair for pair in pairs if pair.holds])
        for name, part in (_hold_out(pairs, is_inherited, most_val) if split == "all" else {split: pairs}).items():
            self.splits[name] += part

    def add_dataset(self, name: str, is_inherited: Callable[[Pair], bool]) -> None:
        pairs, most_val, kinds = unicode_pairs(), MOST_HELD_OUT, "names and keywords"
        if name == "usage":
            usage, self.popularity = usage_pairs()
            self.usage.update(set(usage).difference(pairs))
            pairs, most_val, kinds = pairs + usage, USAGE_VALIDATION, "names, keywords and model-written phrases"
        self.add(pairs, "all", is_inherited, most_val)
        terms, descriptions = len({pair.term for pair in pairs}), sum(map(len, self.splits.values()))
        example = f"For example, {pairs[-1].term} is {pairs[-1].description!r}."
        note(f"Read dataset={name}: {kinds}.\nFound {terms:,} emoji and {descriptions:,} descriptions. {example}")

    def read(
        self,
        paths: Sequence[Path],
        columns: Sequence[str | int] | None,
        encoding: str,
        language: str | None,
        own_names: bool,
    ) -> list[Pair]:
        """The pairs of a user's files: chat logs, and whatever `read_glossary` reads."""
        pairs, tables = ([], paths) if columns else logs.read_logs(paths, encoding)
        if tables:
            self.glossaries.append(read_glossary(tables, columns, encoding, language, own_names))
            pairs += self.glossaries[-1].pairs
        return pairs

    def note_use(self, pairs: list[Pair]) -> None:
        """A table in which some emoji has very many rows is a log as well."""
        rows = Counter(pair.term for pair in pairs if pair.holds)
        if any(count > MOST_DESCRIPTIONS and emoji.is_emoji(term) for term, count in rows.items()):
            self.uses.update(pair for pair in pairs if pair.holds and not pair.is_name)
            self.usage.update(self.uses)

    def in_fixed_order(self, pairs: list[Pair]) -> list[Pair]:
        """By term, with names last, so that a term's first description is never just its own label."""
        return sorted(pairs, key=lambda pair: (pair.term, pair.is_name, self.key(pair.description), pair))

    def _distinct(self, pairs: list[Pair]) -> list[Pair]:
        first: dict[tuple[str, int], Pair] = {}
        for pair in pairs:
            key = pair.term, self.key(pair.description)
            if first.setdefault(key, pair).is_name < pair.is_name:
                first[key] = first[key]._replace(is_name=True)
        return list(first.values())


def unicode_pairs() -> list[Pair]:
    names = {term: each for term, each in emoji.names().items() if term not in emoji.TONES + "🦰🦱🦳🦲"}
    pairs = [Pair(term, name, is_name=True) for term, each in names.items() for name in each]
    for term, keywords in json.loads((files("em") / "emojis.json").read_bytes()).items():
        if (term := emoji.qualified(term)) in names:
            pairs += [Pair(term, word.replace("_", " "), is_name=word == keywords[0]) for word in keywords]
    return [pair for pair in pairs if pair.description.strip()]


def usage_pairs() -> tuple[list[Pair], dict[str, float]]:
    """The model-written phrases, and how often the commonest emoji are used, by Zipf's law from their order."""
    pairs, popularity = [], dict[str, float]()
    for path in sorted(USAGE.glob("*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            term, phrases = line.split("\t")
            if (term := emoji.qualified(term)) in emoji.names():
                pairs += [Pair(term, phrase.strip()) for phrase in phrases.split("|")]
                if path.name.startswith("common"):
                    popularity[term] = 500 / (len(popularity) + 10)
    return pairs, popularity


def _hold_out(pairs: list[Pair], is_inherited: Callable[[Pair], bool], most_val: int) -> dict[str, list[Pair]]:
    """Set a twentieth aside twice, but never a name or a term's first description. Every seed gets the same split."""
    firsts = {pair.term: pair for pair in reversed(pairs)}
    spare = [pair for pair in pairs if not pair.is_name and pair is not firsts[pair.term]]
    drawn = [spare[index] for index in np.random.default_rng(0).permutation(len(spare))]
    unseen = [pair for pair in drawn if not is_inherited(pair)]
    tests = min(len(spare) // 20, MOST_HELD_OUT, len(unseen) // 2)
    vals = min(len(spare) // 20, most_val, len(unseen) - tests) if tests else 0
    held_out = set(unseen[: vals + tests])
    return {
        "train": [pair for pair in pairs if pair not in held_out],
        "val": unseen[:vals],
        "test": unseen[vals : vals + tests],
    }
