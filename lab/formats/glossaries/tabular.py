"""The rows of a table as entries of a glossary."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress

from lab.formats.emoji import bare, from_code_points, is_emoji
from lab.formats.glossaries.columns import LISTS, PROSE, TRUTH, Columns, may_be_emoji
from lab.formats.glossaries.entries import Entry
from lab.formats.tables import ITEM, Table

_UNDERSCORE = re.compile(r"(?<=[^\W_])_(?=[^\W_])")


def read_entries(table: Table, told: Sequence[str | int] | None) -> tuple[list[Entry], str]:
    """The entries, and a sentence on what was read."""
    columns = Columns(table, told)
    separators = {column: _separator(columns, column) for column in columns.descriptions}
    # Lists in JSON and chat logs have entries without an emoji. Elsewhere an empty cell may mean "as above".
    may_lack_term = table.unit == "entry" or "message" in map(columns.heading, separators)
    is_wide = max(columns.header.width, columns.rows[0].width) > 1
    entries, blank, termless = [], 0, 0
    for row in columns.rows:
        term = from_code_points(row.cell(columns.term)) if columns.of_emoji else row.cell(columns.term)
        texts = [text for column, separator in separators.items() for text in _items(row.raw(column), separator)]
        verdict = "true" if columns.verdict is None else row.cell(columns.verdict)
        if not term:
            if texts and not may_lack_term:
                raise table.error("lacks its term. Fill it in, or delete the row.", row)
            termless += 1
            continue
        if columns.of_emoji and not told and not may_be_emoji(term):
            raise table.error(f"has no emoji in its place. For other terms too, use {columns.option()}.", row)
        if is_wide and row.width == 1 and not is_emoji(term):
            raise table.error("has no separator. Delete the line, or add one after its term.", row)
        if verdict.lower() not in TRUTH and texts:
            raise table.error(f"has {verdict!r} in place of True or False. Mend it, or use {columns.option()}.", row)
        blank += bool(separators) and not texts
        if columns.of_emoji:
            texts = [text for text in texts if bare(text) != bare(term)]
        code = "" if columns.code is None else row.cell(columns.code)
        above = "" if columns.broader is None else row.raw(columns.broader)
        broader = [above, *_items(above, f"[|;,{ITEM}]")] if above else ()
        entries.append(Entry(term, texts, TRUTH.get(verdict.lower(), True), code=code, broader=broader))
    skipped = {"blank descriptions": blank, "rows without a term": termless}
    counts = "".join(f" Skipped {what}: {count:,}." for what, count in skipped.items() if count)
    return entries, f"({table.format}): {columns}{counts}"


def _separator(columns: Columns, column: int) -> str | None:
    """The pattern between a cell's descriptions. A column has one throughout, so that ";)" can be a keyword."""
    kind, cells = columns.kind(column), [row.raw(column) for row in columns.sample]
    if columns.table.unit == "entry" and (kind not in LISTS or any(ITEM in cell for cell in cells)):
        return ITEM
    if kind not in LISTS:
        return None if kind in PROSE else r"\s\|\s"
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
