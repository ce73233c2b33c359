"""Terms with their descriptions, from a TSV or CSV table or from CLDR's annotations."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lab.errors import LabError, note, suggest
from lab.formats.text import read_text

LABELS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
ROLES = {"term", "emoji", "description", "label", "skip"}
DESCRIPTION_HEADINGS = {"description", "definition", "name", "keyword", "text", "phrase", "meaning"}
OTHER_HEADINGS = {"id", "code", "word", "concept"}
TOP = 20  # a title and a header lie within this many rows


class Pair(NamedTuple):
    term: str
    description: str
    holds: bool = True
    is_name: bool = False


class Row(NamedTuple):
    line: int
    cells: list[str]  # without the empty ones at its end

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Layout:
    start: int  # the first row of data
    term: int
    descriptions: list[int]


class Unreadable(Exception):
    pass


def read_pairs(
    path: Path, is_emoji: Callable[[str], bool], columns: Sequence[str | int] | None = None, encoding: str = "utf-8"
) -> list[Pair]:
    text = read_text([path], encoding)
    try:
        is_json = ".json" in path.name.lower() or re.match(r'\s*\{\s*"\w+"\s*:', text)
        pairs = _annotations(text) if is_json else list(_table(path, _rows(text, is_emoji), is_emoji, columns))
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


def _rows(text: str, is_emoji: Callable[[str], bool]) -> list[Row]:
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


def _table(
    path: Path, rows: list[Row], is_emoji: Callable[[str], bool], columns: Sequence[str | int] | None
) -> Iterator[Pair]:
    if not rows:
        return
    emoji_columns = [] if columns else _columns_of(rows, is_emoji)
    layout = _around_emoji(rows, emoji_columns[0], is_emoji) if emoji_columns else _as_told(rows, columns)
    header, rows = rows[layout.start - 1].cells if layout.start else [], rows[layout.start :]
    if layout.start:
        note(f"{path}: reading from line {rows[0].line if rows else 1}; what is above it is taken as title or header.")
    label = _label_column(rows, header, layout, told=bool(columns))
    usual_width = _widths(rows).most_common(1)[0][0] if rows else 0
    width = max(len(header), usual_width, layout.term + 1, max(layout.descriptions) + 1)
    for row in rows:
        if row.cells == header:  # where two files were joined
            continue
        term, descriptions = row.cell(layout.term), [*filter(None, map(row.cell, layout.descriptions))]
        verdict = "true" if label is None else row.cell(label)
        if len(row.cells) > width:
            raise Unreadable(f"line {row.line} has {len(row.cells)} cells, not {width}. Quote a cell with a separator.")
        if not term or not descriptions:
            raise Unreadable(f"line {row.line} lacks its {'description' if term else 'term'}: {_shown(row)}")
        if emoji_columns and not is_emoji(term) and _has_letters(term):
            raise Unreadable(
                f"line {row.line} has no emoji in its place: {_shown(row)}. Other terms need data.columns."
            )
        if verdict.lower() not in LABELS:
            raise Unreadable(f"line {row.line} has {verdict!r} in place of True or False.")
        yield from (Pair(term, description, LABELS[verdict.lower()]) for description in descriptions)


def _around_emoji(rows: list[Row], term: int, is_emoji: Callable[[str], bool]) -> Layout:
    start = next(index for index, row in enumerate(rows) if is_emoji(row.cell(term)))
    while start and (above := rows[start - 1]).cell(term) and not _has_letters(above.cell(term)) and above.cells[1:]:
        start -= 1  # a term such as ":)" is no heading
    start = start if start < TOP else 1  # so many rows are no title, and the second will say what is wrong
    header, data = rows[start - 1].cells if start else [], rows[start:]
    no_texts = {term, *_columns_of(data, lambda cell: not cell or cell.lower() in LABELS)}
    texts = [column for column in range(max(_widths(data))) if column not in no_texts]
    texts = texts or [column for column, heading in enumerate(header) if _heading(heading) in DESCRIPTION_HEADINGS]
    if len(texts) > 1:
        numbers = _columns_of(data, str.isdecimal)
        named = [column for column, heading in enumerate(header) if _heading(heading) in DESCRIPTION_HEADINGS]
        texts = named or [column for column in texts if column not in numbers]
        if len(texts) != 1 and not named:
            raise Unreadable(f"which column describes the emoji? Say so, as in data.columns=[{term + 1},NUMBER].")
    if not texts:
        raise Unreadable(f"line {data[0].line} has no description. Set it apart by a tab, a comma or a semicolon.")
    return Layout(start, term, texts)


def _as_told(rows: list[Row], columns: Sequence[str | int] | None) -> Layout:
    """`columns` are the headings or numbers of the term and its descriptions, or else the role of each column."""
    wanted = [_heading(str(column)) for column in columns or ("term", "description")]
    terms = [column for column, role in enumerate(wanted) if role in ("term", "emoji")]
    by_role = ROLES.issuperset(wanted) and len(terms) == 1 and "description" in wanted
    for index, row in enumerate(rows[:TOP]):
        headings = [_heading(cell) for cell in row.cells]
        if set(wanted) <= set(headings) and not all(map(str.isdecimal, wanted)):
            order = [wanted[terms[0]], "description"] if by_role else wanted
            return Layout(index + 1, headings.index(order[0]), [headings.index(name) for name in order[1:]])
    if not columns:
        raise Unreadable(
            "no column holds emoji. For other terms, name the term's and the description's column by heading or "
            "number, as in data.columns=[1,2]."
        )
    # A title is narrower than the table.
    start = next((index for index, row in enumerate(rows[:TOP]) if len(row.cells) > 1), 0)
    if all(name.isdecimal() and int(name) for name in wanted):
        places = [int(name) - 1 for name in wanted]
    elif by_role:
        places = terms + [column for column, role in enumerate(wanted) if role == "description"]
    else:
        missing = next((name for name in wanted if name not in map(_heading, rows[start].cells)), wanted[0])
        raise Unreadable(f"data.columns names {missing!r}, which is no heading. {suggest(missing, rows[start].cells)}")
    for index, row in enumerate(rows[:TOP]):
        if all(_is_heading(row.cell(place)) for place in places):
            return Layout(index + 1, places[0], places[1:])
    return Layout(start, places[0], places[1:])


def _label_column(rows: list[Row], header: list[str], layout: Layout, told: bool) -> int | None:
    """The column that says which pairs hold. One such as "obsolete" or "animated" must not pass for it."""
    found = _columns_of(rows, lambda cell: cell.lower() in LABELS)
    if len(header) > 1:
        named = [column for column, heading in enumerate(header) if _heading(heading) == "label"]
        two_valued = [column for column in named if len({row.cell(column) for row in rows}) <= 2 < len(rows)]
        unnamed = [] if told else _columns_of(rows, lambda cell: cell.lower() in ("true", "false"))
        found = [column for column in found if column in named] + two_valued + unnamed
    return next((column for column in found if column not in (layout.term, *layout.descriptions)), None)


def _columns_of(rows: list[Row], test: Callable[[str], bool]) -> list[int]:
    """The columns in which most cells pass the test. Rows that may be a title have no vote."""
    rows = [row for row in rows[:1000] if len(row.cells) > 1] or rows[:1000]
    columns = range(max(_widths(rows), default=0))
    return [column for column in columns if 2 * sum(test(row.cell(column)) for row in rows) >= len(rows)]


def _widths(rows: list[Row]) -> Counter[int]:
    return Counter(len(row.cells) for row in rows)


def _has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _heading(cell: str) -> str:
    return cell.casefold().removesuffix("s")


def _is_heading(cell: str) -> bool:
    return bool((ROLES | DESCRIPTION_HEADINGS | OTHER_HEADINGS) & set(map(_heading, re.split("[ _]", cell)[-1:])))


def _shown(row: Row) -> str:
    return repr(" | ".join(row.cells)[:80])
