"""Files of rated word pairs and of analogy questions: tables, or lines of words with spaces between them."""

import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from lab.core.errors import LabError
from lab.formats.tables import Row, Table, heading, read_table

MAX_SNIFFED_BYTES = 2**21
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_RATING = re.compile(r"sim(lex|ilarit|$|\b)|score|rating|mean|average|human|gold|relatedness")
_WORD = re.compile(r"word|w|term|(word ?)?[a-d]['*]?|question|answer|expected|target|solution")
_MISSING = re.compile(r"nan?|n/a|null|none|-?inf(inity)?|#.*|\W*", re.IGNORECASE)


def read_pairs(path: Path, encoding: str = "utf-8") -> tuple[list[list[str]], np.ndarray]:
    """The two words of each pair, and the pairs' ratings."""
    table = _read(path, encoding)
    rows = [row for row in table.rows if not row.commented]
    columns = [[row.cell(place) for row in rows] for place in range(_usual_width(rows))]
    numeric = [place for place, cells in enumerate(columns) if 2 * sum(map(_is_number, cells)) > len(cells)]
    # Beside the words there may be a part of speech or a relation, which has few different values.
    texts = sorted((p for p in range(len(columns)) if p not in numeric), key=lambda p: -len(set(columns[p])))
    if len(texts) < 2 or not numeric:
        raise table.error("its rows are not two words and a rating each. For four words a row, use --analogies.")
    words, rating = sorted(texts[:2]), _rating_column(table, numeric, columns)
    start = next(number for number, cell in enumerate(columns[rating]) if _is_number(cell))
    # The header is the first full row above the ratings. A missing rating does not make a row a header.
    full = [number for number in range(start) if len(rows[number].cells) >= len(columns)]
    header = rows[full[0]].cells if full and not _MISSING.fullmatch(rows[full[0]].cell(rating)) else None
    start = full[0] if full else start
    rows = [row for row in rows[start:] if row.cells != header]
    for row in rows:
        too_wide = len(row.cells) > max(len(columns), len(header or ()))
        if too_wide or not (all(map(row.cell, words)) and _is_number(row.cell(rating))):
            raise table.error("is not two words and a rating. Mend or delete it.", row)
    ratings = np.array([row.cell(rating).replace(",", ".") for row in rows], float)
    return [[row.cell(place) for place in words] for row in rows], ratings


def read_analogies(path: Path, encoding: str = "utf-8") -> list[list[str]]:
    """The four words of each question: a is to b as c is to d."""
    table = _read(path, encoding)
    rows = [row for row in table.rows if not row.commented and not _opens_section(row)]
    width = _usual_width(rows)
    rows = rows[next((number for number, row in enumerate(rows) if len(row.cells) == width), 0) :]  # below any title
    places = list(range(width))
    if rows and not _opens_section(table.rows[0]):
        headings = [heading(cell) for cell in rows[0].cells]
        named = [place for place in places if _WORD.fullmatch(headings[place]) or headings.count(headings[place]) == 4]
        if len(named) == 4:
            lettered = len(words := {headings[place] for place in named}) == 1 or words == set("abcd")
            places = sorted(named, key=rows[0].cell) if lettered else named
            rows = [row for row in rows if row.cells != rows[0].cells]
    if (
        len(places) != 4
        or not rows
        or any(all(_is_number(row.cell(place)) for row in rows[1:9] or rows) for place in places)
    ):
        raise table.error("its rows are not four words each. Keep only those columns, or for ratings use --pairs.")
    for row in rows:
        if len(row.cells) > width or not all(map(row.cell, places)):
            raise table.error("is not four words. Mend or delete it.", row)
    return [[row.cell(place) for place in places] for row in rows]


def refuse_as_text(path: Path, encoding: str = "utf-8") -> None:
    """A model would read ratings or analogies as prose, and give a figure that means nothing."""
    if not path.is_file() or path.stat().st_size > MAX_SNIFFED_BYTES:
        return
    option = None
    with suppress(LabError):
        pairs, ratings = read_pairs(path, encoding)
        if _are_words(pairs) and len(set(ratings)) > 2 and ratings.max() <= 100:  # not labels, not counts
            option = "pairs"
    with suppress(LabError):
        if _are_words(read_analogies(path, encoding)):
            table = read_table(path, encoding)
            option = "analogies" if table.format != "text" or table.rows[0].cells[0].startswith(":") else option
    if option:
        raise LabError(
            f"{path} holds word {option}, not data for this model. "
            f"Use: lab evaluate RUN --{option} FILE (in Python, evaluate_word_{option})."
        )


def _read(path: Path, encoding: str) -> Table:
    table = read_table(path, encoding)
    if _usual_width(table.rows) == 1:
        table.rows = [row._replace(cells=",".join(row.cells).split()) for row in table.rows]
    return table


def _rating_column(table: Table, numeric: list[int], columns: list[list[str]]) -> int:
    def counts_rows(cells: list[str]) -> bool:
        numbers = [int(cell) for cell in cells if cell.isdecimal()]
        return 2 * len(numbers) > len(cells) and bool((np.diff(numbers) == 1).all())

    places = [place for place in numeric if not counts_rows(columns[place])] or numeric[-1:]
    if len(places) > 1:
        places = [place for row in table.rows[:20] for place in places if _RATING.search(heading(row.cell(place)))][:1]
    if not places:
        raise table.error("several columns hold numbers. Head the ratings with 'score', or delete the others.")
    return places[0]


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if not _opens_section(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _opens_section(row: Row) -> bool:
    return row.cells[0].startswith(":") and len(row.cells) != 4 and not _is_number(row.cells[-1])


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _are_words(items: list[list[str]]) -> bool:
    return sum(all(re.fullmatch(r"[^\W\d][\w'-]*", word) for word in item) for item in items) > 0.8 * len(items)
