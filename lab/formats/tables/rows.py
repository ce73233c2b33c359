"""Cutting the text of a table into rows and cells, whichever separator it has."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple


class Unreadable(Exception):
    pass


class Row(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at its end

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(text: str, is_emoji: Callable[[str], bool]) -> list[Row]:
    def fit(delimiter: str) -> tuple[int, int]:
        """How many of the first rows set an emoji apart, and how many agree on their width."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(csv.reader(io.StringIO(text[:200_000]), delimiter=delimiter, skipinitialspace=True))
        rows = [cells for cells in rows if len(cells) > 1]
        with_emoji = sum(any(is_emoji(cell.strip()) for cell in cells) for cells in rows)
        alike = max(Counter(map(len, rows)).values(), default=0)
        return with_emoji, alike * 2 if delimiter == "\t" else alike  # tabs are rare inside descriptions

    delimiter = max("\t;,", key=fit)
    if delimiter != "\t":
        return _split(text, delimiter, quoted=True)
    # Spreadsheets quote the cells of a TSV, while scripts write quotation marks as they come.
    with suppress(Unreadable):
        return _split(text, delimiter, quoted=True)
    return _split(text, delimiter, quoted=False)


def _split(text: str, delimiter: str, quoted: bool) -> list[Row]:
    # Strict reading allows no space after a closing quotation mark.
    text = re.sub(rf'(?<!")((?:"")*+") +(?=[{delimiter}\n])', r"\1", text)
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, quotechar='"' if quoted else None, skipinitialspace=True, strict=True
    )
    rows, line = [], 1
    try:
        for raw in reader:
            if any("\n" in cell and "\t" in cell for cell in raw) and delimiter == "\t":
                raise csv.Error("a quotation mark swallows the next row")
            cells = [" ".join(cell.split()) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Close its quotation marks, and keep cells under 131,072 characters"
        raise Unreadable(f"line {line} cannot be read ({error}). {remedy}.") from error
    return rows
