"""Tables of dialogue: a column of speakers and a column of what they say."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from lab.core.errors import LabError
from lab.formats.scripts.speeches import Reading, Speech, is_bracketed
from lab.formats.speakers import MARK, is_name, name_key
from lab.formats.tables import Row, Table, heading, read_table, suffix_of
from lab.formats.tables.table import ITEM
from lab.formats.text import read_chunks, read_text

# Headings, the surest first.
SURELY_SPEAKER = ("speaker", "speaker name", "character", "character name", "raw character text")
SPEAKER = (
    *SURELY_SPEAKER,
    *("char", "player", "who", "person", "role", "name", "actor", "from", "sender", "author", "speaker id"),
)
TEXT = (
    *("dialogue", "dialog", "spoken word", "speech", "utterance", "line text", "player line", "text", "line"),
    *("sentence", "quote", "transcript", "message", "content", "said", "word", "value"),
)
_R_HEADER = re.compile(r'"\w+"(?: "\w+")+\n')
# "Nan" may be somebody, and "???" is.
_NOBODY = re.compile(
    r"[^\w?]*(?:(?i:(?:scene|stage)s?|(?:scene|stage)?\W?(?:direction|description)s?|action|n/a|null|none)|NA|NaN|nan)?"
    r"[^\w?]*"
)


def looks_like(start: str) -> bool:
    """For a file without a table's suffix: it has a header, or nearly all its lines have a cell with a speaker."""
    lines = [line.rstrip() for line in start[:100_000].split("\n") if line.strip()]
    for line in lines[:5]:
        headings = {heading(cell.strip('" ')) for cell in re.split(r'[\t,;]|" "', line)}
        if headings.intersection(SPEAKER) and headings.intersection(TEXT):
            return True
    if re.match(r'\s*\[?\s*\{\s*"[\w ]+"\s*:', start):
        return True
    lines = [line for line in lines if line[0] != "\t" and not is_bracketed(line)]  # without directions
    for separator, share in [("\t+", 0.7), (";(?! )", 0.95), (",(?! )", 0.95)]:
        rows = [cells for line in lines if len(cells := re.split(separator, line)) > 1]
        if len(rows) > share * len(lines) and _speaker_and_text(list(zip(*rows, strict=False))):
            return True
    return False


def read(path: Path, columns: Sequence[str | int] | None, encoding: str, reading: Reading) -> list[Speech]:
    table = _open(path, encoding, columns or ())
    if columns:
        header, places = table.find_columns(columns, usual={*SPEAKER, *TEXT})
        header = header or _unknown_header(table, places)
    elif header := table.find_header(lambda headings: len({*headings} & {*SPEAKER, *TEXT}) > 1) or _lone_header(table):
        places = _by_headings(table, header)
    else:
        header, places = _by_contents(table)
    names = [header.cell(place) if header else str(place + 1) for place in places]
    reading.formats[f"a table ({table.format}, column{'s' * (len(names) - 1)} {' and '.join(names)})"] += 1

    speeches = []
    for row in table.body(header):
        *speaker, text = (reading.without_markup(reading.tidy(row.raw(place))) for place in places)
        if not text.strip():
            reading.left_out["rows without text"] += 1
        elif not speaker:
            speeches.append(Speech("", text.replace(ITEM, "\n").replace(MARK, "")))
        elif 0 < speaker[0].count(ITEM) == text.count(ITEM):  # JSON with a list of speakers and a list of speeches
            speeches += map(_speech, speaker[0].split(ITEM), text.split(ITEM))
        else:
            speeches.append(_speech(speaker[0], text))
    return speeches


def _speech(speaker: str, text: str) -> Speech:
    speaker = " ".join(speaker.split())
    return Speech.direction(text.strip()) if _NOBODY.fullmatch(speaker) else Speech.of(speaker, text)


def _open(path: Path, encoding: str, columns: Sequence[str | int]) -> Table:
    named = [{heading(column)} for column in columns if isinstance(column, str)]

    def is_record(record: dict[str, Any]) -> bool:
        """Speeches may lie deep in a JSON file, as in the scenes of an episode or the messages of a chat."""
        headings = {heading(key) for key, value in record.items() if isinstance(value, str)}
        return all(headings.intersection(wanted) for wanted in named or [{*SPEAKER}, {*TEXT}])

    if suffix_of(path) != ".txt" or not _R_HEADER.match(next(read_chunks([path], encoding), "")):
        return read_table(path, encoding, is_record=is_record)
    lines = enumerate(read_text([path], encoding).split("\n"), 1)
    cells = [(number, re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', line)) for number, line in lines if line.strip()]
    rows = [Row(number, ["".join(cell).replace('\\"', '"') for cell in found]) for number, found in cells]
    width = len(rows[0].cells)
    return Table(path, "R's write.table", [Row(row.line, row.cells[-width:]) for row in rows])  # without row names


def _lone_header(table: Table) -> Row | None:
    first = table.first_wide_row()
    headings = {*map(heading, first.cells)} - {"value"}  # which holds speech only beside a speaker
    return first if headings.intersection(TEXT) else None


def _by_headings(table: Table, header: Row) -> list[int]:
    columns = _columns(table, header)
    headings = [heading(cell) for cell in header.cells]

    def under(known: Sequence[str]) -> list[int]:
        """Columns of words come before those of numbers: "line" often counts the lines."""
        places = [place for name in known for place, found in enumerate(headings) if found == name]
        return sorted(places, key=lambda place: not _has_words(columns[place]))

    texts = [place for place in under(TEXT) if _has_words(columns[place])]
    turns = [place for place, column in enumerate(columns) if _takes_turns(column) and place not in texts[:1]]
    # "name" may be the episode's, and "author" the writer's.
    sure = under([*SURELY_SPEAKER, "speaker id"])
    speakers = [place for place in under(SPEAKER) if place in turns or place in sure or not turns]
    if not any(columns):
        raise table.error("it has no rows under its header. Check that it was saved whole.")
    if not texts or (turns and not speakers):
        raise _unclear(table, header, columns)
    return [*speakers[:1], texts[0]]


def _by_contents(table: Table) -> tuple[Row | None, list[int]]:
    if table.format == "text":
        return None, [0]
    is_narrow = sum(sum(map(bool, row.cells)) > 2 for row in table.rows) < 0.1 * len(table.rows)
    if (
        table.format == "TSV"
        and is_narrow
        and _takes_turns([row.cell(0) for row in table.rows if row.cell(0) and row.cells[1:]])
    ):
        table.rows = _tabbed(table.rows)
    columns = _columns(table, None)
    if not (places := _speaker_and_text(columns)):
        raise _unclear(table, table.first_wide_row(), columns)
    return _unknown_header(table, places), places


def _speaker_and_text(columns: Sequence[Sequence[str]]) -> list[int]:
    """Their places, if speakers take turns in just one column, and another has much more text than any."""
    sizes = {place: _size(cells) for place, cells in enumerate(columns) if _has_words(cells)}
    *others, text = sorted(sizes, key=sizes.__getitem__) or [0]
    speakers = [place for place in others if _takes_turns(columns[place])]
    return [*speakers, text] if len(speakers) == 1 and sizes[text] > 1.25 * sizes[others[-1]] else []


def _unknown_header(table: Table, places: list[int]) -> Row | None:
    """The first row is a header, in whichever language, if its text is one bare word and its speaker never recurs."""
    first = table.first_wide_row()
    is_alone = [row.cell(places[0]) for row in table.rows].count(first.cell(places[0])) == 1
    return first if is_alone and first.cell(places[-1]).replace("_", "").isalpha() else None


def _tabbed(rows: list[Row]) -> list[Row]:
    """Speeches typed as a name, tabs and text. They may go on in indented lines, and directions need no tab."""
    whole: list[Row] = []
    for before, row in zip([rows[0], *rows], rows, strict=False):
        name, text = row.cell(0), " ".join(row.cells[1:]).strip()
        if not text and (is_bracketed(name) or (whole and not (is_name(name) and name[-1].isalnum()))):
            name, text = "", name
        elif whole and not name and row.line == before.line + 1 and not is_bracketed(text):
            name, *said = whole.pop().cells
            text = " ".join([*said, text])
        if text or whole:  # what comes first is a title
            whole.append(Row(row.line, [name, text]))
    return whole


def _columns(table: Table, header: Row | None) -> list[list[str]]:
    """The cells of the first rows, without the empty ones."""
    rows = list(islice(table.body(header), 5_000))
    width = max((len(row.cells) for row in [*rows, header] if row), default=0)
    return [[cell for row in rows if (cell := row.cell(place))] for place in range(width)]


def _has_words(cells: Sequence[str]) -> bool:
    return sum(bool(re.search(r"[^\W\d]", cell)) for cell in cells) > len(cells) / 2


def _size(cells: Sequence[str]) -> int:
    return sum(map(len, cells))


def _takes_turns(cells: Sequence[str]) -> bool:
    """Whether these are names that recur, and that change from row to row as an episode's title does not."""
    names = [name_key(cell.partition("(")[0].strip('"')) for cell in cells]
    counts = Counter(names)
    recurring = sum(count for name, count in counts.items() if count > 1 and is_name(name))
    changes = sum(before != name for before, name in pairwise(names))
    flags = counts.keys() <= {"true", "false", "yes", "no"}
    return _has_words(names) and recurring > len(names) / 2 and changes > 0.15 * len(names) and not flags


def _unclear(table: Table, first: Row, columns: list[list[str]]) -> LabError:
    places = range(len(columns))
    text = max(places, key=lambda place: _size(columns[place]), default=0)
    speakers = [place for place in places if place != text and _takes_turns(columns[place])]
    guess = ",".join(str(place + 1) for place in [*speakers[:1], text])
    return table.error(
        f"it is unclear which columns hold the speakers and their words. Its first row is {first}. "
        f"Name them by heading or by number, as in data.columns=[{guess}], or use data.format=text."
    )
