"""Vectors in a CSV or TSV file, as the lab, pandas or a spreadsheet saves them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lab.core.labels import from_cell

_TOKEN_HEADING = re.compile(r"(token|word|term)s?", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)


@dataclass
class Columns:
    separator: str
    count: int
    token: int
    vector: range
    headed: bool
    decimal_comma: bool

    @classmethod
    def of(cls, text: str, needs_headings: bool) -> "Columns | None":
        """From the start of a file, or None if it is no such table."""
        line = re.split("[\r\n]", text.lstrip("\r\n"), maxsplit=1)[0]
        for separator in "\t;, ":
            cells = [cell.strip('" ') for cell in line.split(separator)]
            vector, token = _numbered(cells), 0
            others = [place for place in range(len(cells)) if place not in vector]
            named = [place for place in others if _TOKEN_HEADING.fullmatch(cells[place])]
            # A short row such as "a 1 2" or "w1 0.5 -1" is a vector, and no row of headings.
            has_token_heading = separator != " " and (named or not cells[0])
            is_sure = vector[8:] or has_token_heading or not cells[vector.start].isdecimal()
            headed = bool(vector and others and is_sure) and not any(_NUMBER.match(cells[place]) for place in others)
            if headed:
                # pandas gives its index no heading. It holds the tokens if nothing else comes before the vector.
                token = [*named, *(place for place in range(vector.start) if cells[place]), *others][0]
            elif not needs_headings and cells[2:] and all(map(_NUMBER.fullmatch, cells[1:])):
                vector = range(1, len(cells))
            else:
                continue
            commas = separator != "," and bool(re.search(r"\d,\d", text))
            return cls(separator, len(cells), token, vector, headed, commas)
        return None

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[list[str], bytes]]:
        """Tokens and their float32 vectors, in blocks. A ValueError is about the line that was read last."""
        source, vector = self._cleaned(lines), self.vector
        sizes = vector.start, len(vector), self.count - vector.stop
        cells = [("before", object, sizes[:1]), ("vector", "<f4", sizes[1:2]), ("after", object, sizes[2:])]
        options: dict[str, Any] = {"delimiter": self.separator, "quotechar": '"', "comments": None, "ndmin": 1}
        if self.decimal_comma:
            options["converters"] = dict.fromkeys(vector, lambda cell: float(cell.replace(",", ".")))
        side, place = ("before", self.token) if self.token < vector.start else ("after", self.token - vector.stop)
        if self.headed:
            next(source)
        while True:
            with warnings.catch_warnings(action="ignore"):  # about the end of the file
                rows = np.loadtxt(source, cells, max_rows=1000, **options)
            if not len(rows):
                return
            yield list(map(from_cell, rows[side][:, place])), rows["vector"].tobytes()

    def _cleaned(self, lines: Iterable[str]) -> Iterator[str]:
        """Without empty rows, though a token in quotation marks may have empty lines."""
        quoted = False
        for line in lines:
            if quoted or line.startswith('"'):
                quoted ^= line.count('"') % 2 == 1
            if quoted and line.count(self.separator) >= self.count - 1 and line[-1].isdigit():
                raise ValueError("A lone quotation mark would swallow the next rows.")
            if quoted or line.strip(self.separator + " "):
                yield line + "\n"


def _numbered(cells: list[str]) -> range:
    """The places of headings such as `dim_1, dim_2` or `0, 1`, provided that they all stand in order."""
    stems = [re.sub(r"\d+$", "#", cell) for cell in cells]
    [(stem, count)] = Counter(stem for stem in stems if stem.endswith("#")).most_common(1) or [("", 0)]
    if not re.match(r"#|[^\W\d]", stem):
        return range(0)
    places = range(stems.index(stem), stems.index(stem) + count)
    counted = ([f"{stem[:-1]}{first + step}" for step in range(len(places))] for first in (0, 1))
    return places if cells[places.start : places.stop] in counted else range(0)
