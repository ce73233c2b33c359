"""Files of rated word pairs and of analogy questions: tables, or lines of words with spaces between them."""

import itertools
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from lab.core.errors import LabError
from lab.formats.tables import SUFFIXES, Row, Table, heading, read_start, read_table, suffix_of

MAX_SNIFFED_BYTES = 2**21
MAX_COLUMNS = 1_000  # each rater may have one
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
_MEANS = {"mean", "average", "avg", "gold"}
_RATINGS = {*_MEANS, "sim", "simlex", "lex", "similarity", "relatedness", "score", "rating", "human", "label"}
_WORD = re.compile(r"word|w|term|(word ?)?[a-d]['*]?|question|answer|expected|target|solution")
_PAIRED = re.compile(r"(word|w|term|token|concept|lemma) ?[ab]?|(first|second) word|cue|target")
_MISSING = re.compile(r"nan?|n/a|null|none|-?inf(inity)?|#.*|\W*", re.IGNORECASE)


def read_pairs(path: Path, encoding: str = "utf-8") -> tuple[list[list[str]], np.ndarray]:
    """The two words of each pair, and the pairs' ratings."""
    table = _read(path, encoding)
    rows = [row for row in table.rows if not row.commented]
    width = _usual_width(rows)
    columns = [[row.cell(place) for row in rows] for place in range(width)]
    numeric = [place for place, cells in enumerate(columns) if 2 * sum(map(_is_number, cells[:99])) > len(cells[:99])]
    texts = [place for place in range(width) if place not in numeric]
    if len(texts) < 2 or not numeric:
        raise table.error("its rows are not two words and a rating each. For four words a row, use --analogies.")
    # The header may be a comment, or lie below a title. Raters' columns may be headed by numbers.
    above = itertools.takewhile(
        lambda row: row.commented or not all(_is_number(row.cell(p)) for p in numeric), table.rows
    )
    top = next((row for row in above if len(row.cells) >= width), Row(0, []))
    headings = [heading(top.cell(place).removeprefix("# ")) for place in range(width)]
    first, second = (columns[place] for place in _word_columns(texts, headings, columns))
    rating = _rating_column(table, numeric, headings, columns)
    start = next(number for number, cell in enumerate(columns[rating]) if _is_number(cell))
    # The header is the first full row above the ratings. A missing rating does not make a row a header.
    full = [number for number in range(start) if len(rows[number].cells) >= width]
    header = rows[full[0]].cells if full and not _MISSING.fullmatch(rows[full[0]].cell(rating)) else None
    pairs, ratings, widest = [], [], max(width, len(header or ()))
    for row, *pair, cell in [*zip(rows, first, second, columns[rating], strict=True)][full[0] if full else start :]:
        if row.cells != header:
            if len(row.cells) > widest or not (all(pair) and _is_number(cell)):
                raise table.error("is not two words and a rating. Mend or delete it.", row)
            pairs.append(pair)
            ratings.append(_number(cell))
    return pairs, np.array(ratings)


def read_analogies(path: Path, encoding: str = "utf-8") -> list[list[str]]:
    """The four words of each question: a is to b as c is to d."""
    table = _read(path, encoding)
    rows = [row for row in table.rows if not row.commented and not _opens_section(row)]
    width = _usual_width(rows)
    rows = rows[next((number for number, row in enumerate(rows) if len(row.cells) == width), 0) :]  # below any title
    places = list(range(width))
    if rows and not _opens_section(table.rows[0]):
        headings = [heading(cell) for cell in rows[0].cells]
        counts = Counter(headings)
        named = [place for place in places if _WORD.fullmatch(headings[place]) or counts[headings[place]] == 4]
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
    if not path.is_file() or path.stat().st_size > MAX_SNIFFED_BYTES or _is_prose(path, encoding):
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


def _is_prose(path: Path, encoding: str) -> bool:
    """A glance at the first lines, which spares most texts from being parsed as a table."""
    if suffix_of(path) in SUFFIXES:
        return False
    with suppress(LabError):
        lines = [line for line in read_start(path, encoding).split("\n", 200)[:200] if line.strip()]
        rows = sum(bool(re.search(r"\d|([,;\t][^,;\t]*+){3}", line)) for line in lines)  # a rating, or four cells
        return 2 * rows <= len(lines) and not any(line.startswith(":") for line in lines)
    return False


def _read(path: Path, encoding: str) -> Table:
    table = read_table(path, encoding)
    if _usual_width(table.rows) == 1:
        table.rows = [row._replace(cells=",".join(row.cells).split()) for row in table.rows]
    if _usual_width(table.rows) > MAX_COLUMNS:
        raise table.error(f"its rows have over {MAX_COLUMNS:,} cells. Put each pair or question on a line of its own.")
    return table


def _word_columns(texts: list[int], headings: list[str], columns: list[list[str]]) -> list[int]:
    """Beside the words there may be an identifier, a sentence, or a part of speech, which has few different values."""
    named = texts if len(texts) == 2 else [place for place in texts if _PAIRED.fullmatch(headings[place])]
    if len(named) == 2:
        return named
    variety = {place: sum(map(_is_term, set(columns[place]))) for place in texts}
    return sorted(sorted(texts, key=lambda place: -variety[place])[:2])


def _rating_column(table: Table, numeric: list[int], headings: list[str], columns: list[list[str]]) -> int:
    def counts_rows(cells: list[str]) -> bool:
        numbers = [int(cell) for cell in cells if cell.isdecimal()]
        return 2 * len(numbers) > len(cells) and bool((np.diff(numbers) == 1).all())

    places = [place for place in numeric if not counts_rows(columns[place])] or numeric[-1:]
    if len(places) > 1:
        # Every word of the heading counts, since "score SD" and "number of ratings" are no ratings.
        words = {place: set(re.findall("[a-z]+", headings[place])) for place in places}
        named = [place for place in places if set() < words[place] <= _RATINGS]
        places = [place for place in named if words[place] & _MEANS] or named or _mean_of_raters(places, columns)
    if len(places) != 1:
        raise table.error("several columns hold numbers. Head only the ratings with 'mean', or delete the others.")
    return places[0]


def _mean_of_raters(places: list[int], columns: list[list[str]]) -> list[int]:
    """The first column, if it has fractions and lies within the whole numbers of all the others."""
    mean, *raters = np.array([[_number(cell) if _is_number(cell) else np.nan for cell in columns[p]] for p in places])
    beyond = (mean < np.fmin.reduce(raters)) | (mean > np.fmax.reduce(raters))
    return places[:1] if (mean % 1 > 0).any() and not (np.mod(raters, 1) > 0).any() and not beyond.any() else []


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows if not _opens_section(row))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _opens_section(row: Row) -> bool:
    return row.cells[0].startswith(":") and len(row.cells) != 4 and not _is_number(row.cells[-1])


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _is_term(cell: str) -> bool:
    return cell.count(" ") < 3 and not any(map(str.isdigit, cell))


def _are_words(items: list[list[str]]) -> bool:
    return sum(all(re.fullmatch(r"[^\W\d][\w'-]*", word) for word in item) for item in items) > 0.8 * len(items)
