"""Terms with their descriptions, from a TSV or CSV table or from CLDR's annotations."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lab.core.errors import LabError, note
from lab.formats.tables.layout import LABELS, find_layout, has_letters
from lab.formats.tables.reading import SUFFIXES, read_table, suffix_of
from lab.formats.tables.rows import Row as OldRow
from lab.formats.tables.rows import Unreadable, split_rows
from lab.formats.tables.table import Row, Table, heading
from lab.formats.text import read_text

__all__ = ["SUFFIXES", "Row", "Table", "heading", "read_table", "suffix_of"]


class Pair(NamedTuple):
    term: str
    description: str
    holds: bool = True
    is_name: bool = False


def read_pairs(
    path: Path, is_emoji: Callable[[str], bool], columns: Sequence[str | int] | None = None, encoding: str = "utf-8"
) -> list[Pair]:
    text = read_text([path], encoding)
    try:
        is_json = ".json" in path.name.lower() or re.match(r'\s*\{\s*"\w+"\s*:', text)
        pairs = _annotations(text) if is_json else list(_table(path, split_rows(text, is_emoji), is_emoji, columns))
    except Unreadable as problem:
        raise LabError(f"{path}: {problem}") from problem
    if not any(pair.holds for pair in pairs):
        raise LabError(f"{path} holds no term with a true description.")
    return pairs


def _annotations(text: str) -> list[Pair]:
    try:
        root = json.loads(text)
        entries = (root.get("annotations") or root["annotationsDerived"])["annotations"]
        return [
            Pair(term, " ".join(description.split()), is_name=kind == "tts")
            for term, entry in entries.items()
            for kind in ("tts", "default")
            for description in entry.get(kind, [])
        ]
    except json.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno} is not valid JSON ({error.msg}).") from error
    except (AttributeError, KeyError, TypeError) as error:
        raise Unreadable("this JSON is not a file of CLDR annotations. Save other data as TSV or CSV.") from error


def _table(
    path: Path, rows: list[OldRow], is_emoji: Callable[[str], bool], columns: Sequence[str | int] | None
) -> Iterator[Pair]:
    if not rows:
        return
    layout = find_layout(rows, is_emoji, columns)
    above, data = rows[: layout.start], rows[layout.start :]
    if above and data:
        note(f"{path}: reading from line {data[0].line}, and taking what is above it as title or header.")
    for row in data:
        if above and row.cells == above[-1].cells:  # where two files were joined
            continue
        term, descriptions = row.cell(layout.term), [*filter(None, map(row.cell, layout.descriptions))]
        verdict = "true" if layout.label is None else row.cell(layout.label)
        if len(row.cells) > layout.width:
            raise Unreadable(f"line {row.line} has {len(row.cells)} cells, not {layout.width}. Check its quoting.")
        if not term or not descriptions:
            raise Unreadable(f"line {row.line} lacks its {'description' if term else 'term'}: {_shown(row)}")
        if layout.of_emoji and not is_emoji(term) and has_letters(term):
            raise Unreadable(
                f"line {row.line} has no emoji in its place: {_shown(row)}. Other terms need data.columns."
            )
        if verdict.lower() not in LABELS:
            raise Unreadable(f"line {row.line} has {verdict!r} in place of True or False.")
        yield from (Pair(term, description, LABELS[verdict.lower()]) for description in descriptions)


def _shown(row: OldRow) -> str:
    return repr(" | ".join(row.cells)[:80])
