"""Where a table's data starts, and which of its columns are the term, its descriptions and the label."""

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from lab.core.errors import note, suggest
from lab.formats.tables.rows import Row, Unreadable

LABELS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
ROLES = {"term", "emoji", "description", "label", "skip"}
DESCRIPTION_HEADINGS = {"description", "definition", "name", "keyword", "text", "phrase", "meaning", "tag", "alias"}
LABEL_HEADINGS = {"label", "true", "truth", "match", "correct", "valid"}
USUAL_HEADINGS = {*ROLES, *DESCRIPTION_HEADINGS, "id", "code", "word", "concept"}
TOP = 20  # a title and a header lie within this many rows


@dataclass
class Layout:
    start: int  # the first row of data
    term: int
    descriptions: list[int]
    label: int | None = None
    width: int = 0
    of_emoji: bool = False


def find_layout(rows: list[Row], is_emoji: Callable[[str], bool], columns: Sequence[str | int] | None) -> Layout:
    emoji_columns = [] if columns else _columns_of(rows, is_emoji)
    layout = _around_emoji(rows, emoji_columns[0], is_emoji) if emoji_columns else _as_told(rows, columns)
    header, data = rows[layout.start - 1].cells if layout.start else [], rows[layout.start :]
    if data:
        verdicts = _label_like(data, ("true", "false"))
        told_label = [column for column in layout.descriptions[1:] if column in verdicts]
        layout.descriptions = [column for column in layout.descriptions if column not in told_label]
        layout.label = told_label[0] if told_label else _label_column(data, header, layout)
        usual = _widths(data).most_common(1)[0][0]
        layout.width = max(len(header), usual, layout.term + 1, max(layout.descriptions) + 1)
    return layout


def _around_emoji(rows: list[Row], term: int, is_emoji: Callable[[str], bool]) -> Layout:
    start = next(index for index, row in enumerate(rows) if is_emoji(row.cell(term)))
    while start and (above := rows[start - 1]).cell(term) and not has_letters(above.cell(term)) and above.cells[1:]:
        start -= 1  # a term such as ":)" is no heading
    start = start if start < TOP else 1  # so many rows are no title, and the second will say what is wrong
    header, data = rows[start - 1].cells if start else [], rows[start:]
    no_texts = {term, *_columns_of(data, lambda cell: not cell or cell.lower() in LABELS)}
    texts = [column for column in range(max(_widths(data))) if column not in no_texts]
    named = [column for column, heading in enumerate(header) if _last_word(heading) in DESCRIPTION_HEADINGS]
    texts = texts or named
    if len(texts) > 1:
        numbers = _columns_of(data, str.isdecimal)
        worded = [column for column in texts if column not in numbers]
        texts = [column for column in named if column in worded] or worded
        if unread := [header[column] for column in worded if column not in texts and column < len(header)]:
            note(f"These columns are not read: {', '.join(map(repr, unread))}. data.columns can name them.")
        if len(texts) != 1 and not set(texts) & set(named):
            raise Unreadable(f"which column describes the emoji? Say so, as in data.columns=[{term + 1},NUMBER].")
    if not texts:
        raise Unreadable(f"line {data[0].line} has no description. Set it apart by a tab, a comma or a semicolon.")
    return Layout(start, term, texts, of_emoji=True)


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
    for index, row in enumerate(rows[: start + 3]):  # a title can have a comma too
        if all(_last_word(cell) in USUAL_HEADINGS and cell.count(" ") < 2 for cell in map(row.cell, places[:2])):
            return Layout(index + 1, places[0], places[1:])
    if " " not in rows[start].cell(places[1]):
        note(f"Taking line {rows[start].line} as data. If it is a header, give data.columns its headings.")
    return Layout(start, places[0], places[1:])


def _label_column(data: list[Row], header: list[str], layout: Layout) -> int | None:
    """The column that says which pairs hold. One such as "obsolete" must not pass for it."""
    found = _label_like(data, LABELS)
    if len(header) > 1:
        named = [column for column, heading in enumerate(header) if _last_word(heading) in LABEL_HEADINGS]
        # With two other values, such as WAHR and FALSCH, it is a label too, and its first row will be reported.
        named = [c for c in named if c in found or len({row.cell(c) for row in data}) == 2 < len(data)]
        unnamed = _label_like(data, ("true", "false"))
        found = named or (unnamed if layout.of_emoji else [])
        if unnamed and not found:
            note(f"Column {unnamed[0] + 1} is not read. If it says which pairs are true, give it the heading label.")
    return next((column for column in found if column not in (layout.term, *layout.descriptions)), None)


def _label_like(rows: list[Row], values: Container[str]) -> list[int]:
    """The columns in which most of the filled cells are among `values`. Blank ones must not hide a False."""
    filled = ([cell for row in rows if (cell := row.cell(column))] for column in range(max(_widths(rows))))
    return [c for c, cells in enumerate(filled) if cells and 2 * sum(x.lower() in values for x in cells) >= len(cells)]


def _columns_of(rows: list[Row], test: Callable[[str], bool]) -> list[int]:
    """The columns in which most cells pass the test. Rows that may be a title have no vote."""
    rows = [row for row in rows[:1000] if len(row.cells) > 1] or rows[:1000]
    columns = range(max(_widths(rows), default=0))
    return [column for column in columns if 2 * sum(test(row.cell(column)) for row in rows) >= len(rows)]


def _widths(rows: list[Row]) -> Counter[int]:
    return Counter(len(row.cells) for row in rows)


def has_letters(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _heading(cell: str) -> str:
    """In lower case and in the singular."""
    return re.sub("(?<=alias)es$|(?<!alia)s$", "", cell.casefold())


def _last_word(cell: str) -> str:
    return _heading(re.split("[ _]", cell)[-1])
