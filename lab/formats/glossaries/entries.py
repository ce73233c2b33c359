"""From the entries of any file to pairs of term and description."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lab.formats.emoji import is_emoji, qualified

_CODE = re.compile(r"[^\s\d]*\d\S*")
_ACRONYM = re.compile(r"(.+) \(([^\W\d]\S*[A-Z]s?)\)|([A-Z]\S*[A-Z]s?) \((.+)\)")


class Pair(NamedTuple):
    term: str
    description: str
    holds: bool = True
    is_name: bool = False


class Entry(NamedTuple):
    """A row of a table, or a concept of a thesaurus."""

    label: str
    descriptions: Sequence[str] = ()
    holds: bool = True
    name: str = ""  # an emoji's official name
    code: str = ""  # tells two entries with one label apart
    broader: Sequence[str] = ()  # codes or labels


@dataclass
class Glossary:
    pairs: list[Pair] = field(default_factory=list)  # in the order of the files, repeats included
    codes: dict[str, str] = field(default_factory=dict)
    broader: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: list[Entry], own_names: bool) -> "Glossary":
        glossary, terms = cls(), _terms(entries)
        for term, entry in zip(terms, entries, strict=True):
            if entry.name:
                glossary.pairs.append(Pair(term, entry.name, is_name=True))
            glossary.pairs += [Pair(term, description, entry.holds) for description in entry.descriptions]
            if entry.code:
                glossary.codes[term] = entry.code
        # A term describes itself, unless the terms are codes such as A01, which would only blur their descriptions.
        labels = {term: entry.label for term, entry in zip(terms, entries, strict=True) if own_names and not entry.name}
        coded = {term for term, label in labels.items() if _CODE.fullmatch(label)}
        are_codes = len(coded) >= 0.8 * len(labels)
        described = coded.intersection(pair.term for pair in glossary.pairs if pair.holds) if are_codes else ()
        for term, label in labels.items():
            if term not in described and any(map(str.isalnum, label)) and not is_emoji(label):
                glossary.pairs += [Pair(term, name, is_name=True) for name in _names(label)]
        if narrower := [(term, entry) for term, entry in zip(terms, entries, strict=True) if entry.broader]:
            known = {term: term for term in terms} | {code: term for term, code in glossary.codes.items()}
            for term, entry in narrower:
                found = {known[name] for name in entry.broader if name in known} - {term}
                glossary.broader[term] = sorted(found.union(glossary.broader.get(term, ())))
        return glossary

    @property
    def groups(self) -> dict[str, str]:
        """The top concept above each term in a hierarchy. A single root would put all in one group, so it is passed."""
        parent = {term: above[0] for term, above in self.broader.items() if above}
        if len(roots := {*parent.values()} - {*parent}) == 1:
            parent = {term: term if above in roots else above for term, above in parent.items()}
        groups: dict[str, str] = {}
        for term in sorted(parent):
            path = {term: None}
            # Up to a root, or round a cycle.
            while term not in groups and (above := parent.get(term, term)) not in path:
                term = above
                path[term] = None
            groups |= dict.fromkeys(path, groups.get(term, term))
        return groups


def _terms(entries: list[Entry]) -> list[str]:
    """Each entry's token: its label, with its code where another concept has that label too."""
    codes = defaultdict(set)
    for entry in entries:
        if entry.code:
            codes[entry.label].add(entry.code)
    tokens: dict[tuple[str, str], str] = {}
    for label, several in codes.items():
        if len(several) > 1:
            ends = {code: re.split("[/#]", code.rstrip("/"))[-1] if "://" in code else code for code in several}
            uses = Counter(ends.values())
            tokens |= {(label, code): f"{label} ({end if uses[end] == 1 else code})" for code, end in ends.items()}
    return [tokens.get((entry.label, entry.code)) or qualified(entry.label) for entry in entries]


def _names(label: str) -> list[str]:
    """The label "Domain Name System (DNS)" has two more names, and ":party_parrot:" is "party parrot"."""
    if both := label.endswith(")") and _ACRONYM.fullmatch(label):
        return [label, *filter(None, both.groups())]
    return [re.sub(r"^:(\S+):$", r"\1", label).replace("_", " ").strip()]
