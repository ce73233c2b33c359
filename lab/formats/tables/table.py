"""Rows of text cells, and what every reader of a table asks of them: where is the header, and which column is which?"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lab.core.errors import LabError, suggest

TOP = 20  # a title and a header lie within this many rows, comments aside
ITEM = "\x1f"  # joins the items of a JSON array in a cell; Python counts it as white space


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, and without the empty ones at the end
    width: int = 0  # with them
    commented: bool = False  # the line starts with "# ", yet has several cells

    def raw(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def cell(self, column: int) -> str:
        """The cell's text on one line."""
        return " ".join(self.raw(column).split())

    def __str__(self) -> str:
        return repr(" | ".join(self.cells)[:80])


@dataclass
class Table:
    path: Path
    format: str  # for the user: "CSV", "JSON Lines", "sheet 'Terms'"
    rows: list[Row]  # without empty rows and comments
    unit: str = "line"  # what `Row.line` counts

    def find_header(self, fits: Callable[[list[str]], bool], first: bool = False) -> Row | None:
        """The first row near the top whose cells, each as its `heading`, pass the test.

        Data may pass a weak test, as the entry "word, meaning" of a dictionary does. `first` looks at fewer rows.
        """
        start = self.rows.index(self.first_wide_row())
        top = (row for row in (self.rows[start : start + 3] if first else self.rows[:TOP]) if not row.commented)
        return next((row for row in top if fits([heading(cell) for cell in row.cells])), None)

    def find_columns(self, columns: Sequence[str | int], usual: Container[str] = ()) -> tuple[Row | None, list[int]]:
        """The header and the places, from 0, of `data.columns`: headings, or numbers from 1.

        Numbers do not say whether there is a header, so a row counts as one only if it has `usual` headings there.
        """
        names = [str(column).strip() for column in columns]
        if words := [name for name in names if not name.isdecimal()]:
            header = self.find_header(lambda headings: {*map(heading, words)} <= {*headings})
            if header is None:
                likeliest = self.find_header(lambda headings: any(heading(word) in headings for word in words))
                cells = (likeliest or self.first_wide_row()).cells
                missing = next((word for word in words if heading(word) not in map(heading, cells)), words[0])
                raise self.error(f"data.columns names {missing!r}, which is no heading. {suggest(missing, cells)}")
            places = [int(name) - 1 if name.isdecimal() else _place(name, header.cells) for name in names]
        else:
            places = [int(name) - 1 for name in names]
            header = self.find_header(
                lambda row: all(0 <= at < len(row) and row[at] in usual for at in places[:2]), True
            )
            header = self.rows[0] if self.rows[0].line == 0 else header  # JSON's keys
        width = max(len(row.cells) for row in self.rows)
        if beyond := [place + 1 for place in places if not 0 <= place < width]:
            raise self.error(f"data.columns names column {beyond[0]}, but the columns go from 1 to {width}.")
        return header, places

    def first_wide_row(self) -> Row:
        """The header, or else the first row of data: a title is narrower than its table."""
        return next((row for row in self.rows[:TOP] if len(row.cells) > 1 and not row.commented), self.rows[0])

    def body(self, header: Row | None, width: int = 0) -> Iterator[Row]:
        """The rows below the header, or from `first_wide_row` on. The header may recur, where files were joined."""
        rows = self.rows[self.rows.index(header) + 1 if header else self.rows.index(self.first_wide_row()) :]
        headings = [cell.casefold() for cell in header.cells] if header else []
        width = max(width, len(headings) or Counter(len(row.cells) for row in rows).most_common(1)[0][0])
        for row in rows:
            if row.commented:
                raise self.error("may be a comment or a row. Delete it, or put its first cell in quotation marks.", row)
            if len(row.cells) > width and self.unit == "line":  # only text can be cut in the wrong place
                remedy = "Put a cell that holds the separator in quotation marks, or give every column a heading."
                raise self.error(f"has {len(row.cells)} cells, not {width}. {remedy}", row)
            if len(row.cells) != len(headings) or [cell.lstrip("\ufeff").casefold() for cell in row.cells] != headings:
                yield row

    def error(self, problem: str, row: Row | None = None) -> LabError:
        where = f"{self.unit} {row.line}, {row}, " if row else ""
        return LabError(f"{self.path} ({self.format}): {where}{problem}")


def rows_of(numbered: Iterable[tuple[int, Iterable[str]]]) -> Iterator[Row]:
    for line, raw in numbered:
        cells = [unicodedata.normalize("NFC", cell).strip() for cell in raw]
        width = len(cells)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells, width)


def heading(cell: str) -> str:
    """One spelling for "Alt Labels", "alt_label" and "altLabel 2": in lower case, singular and without a number."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_\s-]+", " ", cell.removesuffix("(s)")).casefold()
    return re.sub(r"(?<=alias)es$|(?<!alia)(?<=\w[^s])s$", "", re.sub(r"(?<=\w) ?#?\d+$|[:*]$", "", words).strip())


def _place(name: str, cells: list[str]) -> int:
    """The heading as it was typed comes before another spelling, so that "keyword 2" is not "keyword 1"."""
    for spelling in (str, str.casefold):
        if spelling(name) in (spelled := [*map(spelling, cells)]):
            return spelled.index(spelling(name))
    return [*map(heading, cells)].index(heading(name))
