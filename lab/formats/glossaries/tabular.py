"""The rows of a table as entries of a glossary."""

import ast
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from lab.formats.emoji import bare, from_code_points, is_emoji, listed_in
from lab.formats.glossaries.columns import LISTS, PROSE, TRUTH, Columns, may_be_emoji
from lab.formats.glossaries.entries import Entry
from lab.formats.tables import ITEM, Table

FILLERS = {"-", "--", "–", "—", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "\\N", "NaN", "nan", "None", "TBD", "TODO"}
_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")


def read_entries(table: Table, told: Sequence[str | int] | None) -> tuple[list[Entry], str]:
    """The entries, and a sentence on what was read."""
    columns = Columns(table, told)
    separators = {column: _separator(columns, column) for column in columns.descriptions}
    fillers = _fillers(columns)
    # Lists in JSON and chat logs have entries without an emoji. Elsewhere an empty cell may mean "as above".
    may_lack_term = table.unit == "entry" or "message" in map(columns.heading, separators)
    is_wide = max(columns.header.width, columns.rows[0].width) > 1
    entries, counts = [], Counter[str]()
    for row in columns.rows:
        term = row.cell(columns.term)
        texts = [
            text for at, mark in separators.items() if row.raw(at) not in fillers for text in _items(row.raw(at), mark)
        ]
        verdict = "true" if columns.verdict is None else row.cell(columns.verdict)
        if not term:
            if texts and not may_lack_term:
                raise table.error("lacks its term. Fill it in, or delete the row.", row)
            counts["Skipped rows without a term"] += 1
            continue
        if columns.deprecated is not None and TRUTH.get(row.cell(columns.deprecated).lower()):
            counts["Skipped deprecated rows"] += 1
            continue
        terms = listed_in(term) if columns.of_emoji else []
        if not terms:
            if columns.of_emoji and not told and not may_be_emoji(term):
                raise table.error(f"has no emoji in its place. For other terms too, use {columns.option()}.", row)
            if ITEM in row.raw(columns.term):
                raise table.error("has a list in place of its term. Name the term's column with data.columns.", row)
        if is_wide and row.width == 1 and not is_emoji(from_code_points(term)):
            raise table.error("has no separator. Delete the line, or add one after its term.", row)
        if verdict.lower() not in TRUTH and texts:
            raise table.error(f"has {verdict!r} in place of True or False. Mend it, or use {columns.option()}.", row)
        if separators and not texts:
            counts["Skipped blank descriptions"] += 1
        if len(terms) > 1:
            counts["Rows that describe several emoji"] += 1
        code = "" if columns.code is None else row.cell(columns.code)
        above = "" if columns.broader is None else row.raw(columns.broader)
        broader = [above, *_items(above, f"[|;,{ITEM}]")] if above else ()
        for each in terms or [term]:
            own = [text for text in texts if bare(text) != bare(each)] if columns.of_emoji else texts
            entries.append(Entry(each, own, TRUTH.get(verdict.lower(), True), code=code, broader=broader))
    return entries, f"({table.format}): {columns}" + "".join(f" {what}: {n:,}." for what, n in sorted(counts.items()))


def _fillers(columns: Columns) -> set[str]:
    """What stands for "nothing" in this table. Where one term alone has "N/A", that may be its meaning."""
    cells = ((row.raw(at), row.raw(columns.term)) for at in columns.descriptions for row in columns.rows)
    uses = Counter(cell for cell, _ in {(cell, term) for cell, term in cells if cell in FILLERS})
    return {cell for cell, count in uses.items() if count > 1}


def _separator(columns: Columns, column: int) -> str | None:
    """The pattern between a cell's descriptions. A column has one throughout, so that ";)" can be a keyword."""
    kind, cells = columns.kind(column), [row.raw(column) for row in columns.sample]
    if columns.table.unit == "entry" and (kind not in LISTS or any(ITEM in cell for cell in cells)):
        return ITEM
    if kind not in LISTS:
        return None if kind in PROSE else r"\s\|\s"
    if all(re.fullmatch(r"(#\w+\s*)*", cell) for cell in cells):  # hashtags
        return "#"
    mark = max("|;,", key=lambda mark: sum(mark in cell for cell in cells))
    return rf"[\n{ITEM}]|[{mark}](?!\d\d\d\b)" if mark == "," else rf"[\n{ITEM}{mark}]"


def _items(cell: str, separator: str | None) -> list[str]:
    items = re.split(separator, cell) if separator else [cell]
    if separator and cell.startswith(("['", '["', "[]")):  # a list, as pandas saves it
        with suppress(ValueError, SyntaxError, TypeError):
            items = [*map(str, ast.literal_eval(cell))]
    if separator and "_" in cell:  # as in "thumbs_up"
        items = [item if " " in item.strip() else _UNDERSCORE.sub(" ", item) for item in items]
    return [text for item in items if (text := " ".join(item.split()))]
