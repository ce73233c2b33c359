"""Terms with their descriptions, from tables, from Unicode's own files and from SKOS thesauri."""

import re
from collections.abc import Sequence
from pathlib import Path

from lab.core.errors import LabError, note
from lab.formats.emoji import is_emoji
from lab.formats.glossaries import skos, unicode
from lab.formats.glossaries.entries import Entry, Glossary, Pair
from lab.formats.glossaries.tabular import read_entries
from lab.formats.tables import SPREADSHEETS, read_start, read_table, read_whole, suffix_of

__all__ = ["Glossary", "Pair", "read_glossary"]


def read_glossary(
    paths: Sequence[Path],
    columns: Sequence[str | int] | None = None,
    encoding: str = "utf-8",
    language: str | None = None,
    own_names: bool = True,
) -> Glossary:
    """Read the files as one glossary, and say what was read."""
    entries, accounts = [], []
    for path in paths:
        found, account = _read(path, columns, encoding, language)
        entries += found
        accounts.append(f"Read {path} {account}")
    glossary = Glossary.of(entries, own_names)
    true = [pair for pair in glossary.pairs if pair.holds]
    if not true:
        raise LabError(f"{accounts[0]} That leaves no term with a true description. Add some.")
    if len(accounts) > 3:
        accounts[2:] = [f"Read {len(accounts) - 2:,} more files."]
    term, description, *_ = max(true[:1000], key=lambda pair: (pair.description != pair.term, is_emoji(pair.term)))
    given = sum(len(entry.descriptions) + bool(entry.name) for entry in entries if entry.holds)
    counts = f"{len({pair.term for pair in true}):,} terms and {given:,} descriptions"
    note("\n".join([*accounts, f"Found {counts}. For example, {term[:60]} is {description[:80]!r}."]))
    return glossary


def _read(
    path: Path, columns: Sequence[str | int] | None, encoding: str, language: str | None
) -> tuple[list[Entry], str]:
    suffix = suffix_of(path)
    start = "" if suffix in SPREADSHEETS else read_start(path, encoding)[:20_000]
    is_xml = re.match(r"\s*<([?!]|(\w+:)?RDF|ldml)", start)
    if is_xml and not re.search(r"<(ldml|(\w+:)?RDF)\b|22-rdf-syntax-ns", start):
        raise LabError(f"{path} is XML or HTML, but neither SKOS nor CLDR's annotations. Save its table as CSV.")
    if is_xml and "<ldml" in start:
        return unicode.annotations_xml(path, read_whole(path, encoding)), "(CLDR's annotations): names and keywords."
    if is_xml or suffix in (".ttl", ".nt") or re.search(r"^(@prefix|PREFIX) +\S*: *<", start, re.MULTILINE):
        return skos.read_concepts(path, read_whole(path, encoding), bool(is_xml), language)
    if re.match(r'\s*\{\s*"annotations(Derived)?"\s*:\s*\{', start):
        return unicode.annotations_json(path, read_whole(path, encoding)), "(CLDR's annotations): names and keywords."
    if unicode.TEST_LINE.search(start):
        return unicode.emoji_test(read_whole(path, encoding)), "(Unicode's emoji list): the fully-qualified emoji."
    return read_entries(read_table(path, encoding, is_emoji), columns)
