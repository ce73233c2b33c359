"""CSV, TSV, spreadsheets, JSON and JSON Lines as rows of text."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lab.core.errors import LabError, note
from lab.formats.tables.records import Record, parse_json
from lab.formats.tables.table import Row, Table, rows_of
from lab.formats.text import read_chunks, read_text

SPREADSHEETS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
SUFFIXES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", *SPREADSHEETS}
MAX_MEGABYTES = 200  # unpacked, of a file that is parsed whole; it then takes several times that in memory
_JSON = re.compile(r'\s*(\{\s*"|\[\s*(\{\s*"|\[\s*"|"))')
_PIPES = re.compile(r"(#+ .*\n|\s*\n)*+[^\t;,|\n]*\|[^\t;,\n]*\n")  # the first row has no other separator
_COMMENT = re.compile("#(?![\ufe0f\u20e3])")  # but not the emoji #️⃣


def suffix_of(path: Path) -> str:
    """In lower case, and ".csv" for "terms.csv.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(
    path: Path,
    encoding: str = "utf-8",
    is_cell: Callable[[str], bool] = lambda _: False,
    is_record: Callable[[Record], bool] | None = None,
) -> Table:
    """At least one row. JSON's keys become a header, and a mapping's columns are headed "key" and "value".

    `is_cell` knows a whole cell when it sees one, such as an emoji, and so helps to tell the separator.
    `is_record` knows a row among the objects of a JSON file, however deep they lie.
    """
    suffix = suffix_of(path)
    if suffix in SPREADSHEETS:
        table = _spreadsheet(path)
    elif suffix.endswith(("json", "jsonl")) or (suffix not in SUFFIXES and _JSON.match(read_start(path, encoding))):
        table = parse_json(path, read_whole(path, encoding), is_record)
    else:
        table = _separated(path, read_text([path], encoding), is_cell)
    if not table.rows:
        raise LabError(f"{path} holds no rows. Check that it was saved whole.")
    return table


def read_start(path: Path, encoding: str) -> str:
    return next(read_chunks([path], encoding), "")


def read_whole(path: Path, encoding: str) -> str:
    """The text of a file that is parsed in one piece."""
    _check_size(path, path.stat().st_size if path.exists() else 0)
    chunks, size = [], 0
    for chunk in read_chunks([path], encoding):
        _check_size(path, size := size + len(chunk))
        chunks.append(chunk)
    return "".join(chunks)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise LabError(f"{path} holds more than {MAX_MEGABYTES} MB, the limit for its format. Save it as CSV or TSV.")


def _separated(path: Path, text: str, is_cell: Callable[[str], bool]) -> Table:
    def fit(separator: str) -> tuple[int, int]:
        """How many of the first rows set a known cell apart, and how many agree on their width."""
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(csv.reader(io.StringIO(text[:200_000]), delimiter=separator, skipinitialspace=True))
        rows = [cells for cells in rows if cells and not cells[0].startswith("# ")]
        wide = [cells for cells in rows if len(cells) > 1]
        rows = wide if 5 * len(wide) >= len(rows) else []  # a list of terms has a comma here and there
        alike = max(Counter(map(len, rows)).values(), default=0)
        known = sum(any(is_cell(cell.strip()) for cell in cells) for cells in rows)
        return known, alike * 2 if separator == "\t" else alike  # tabs are rare inside a cell

    separator = "|" if _PIPES.match(text) else max("\t;,", key=fit)
    # Strict reading allows no space after a closing quotation mark.
    lines = (re.sub(rf'(?<!")((?:"")*+") +(?=[{separator}\n])', r"\1", text) if '" ' in text else text).split("\n")
    if separator == "|":  # Markdown has a rule under its header, and a frame round its rows
        lines = [re.sub(r"^[-|: ]+$|^\s*\|(.*)\|\s*$", r"\1", line) for line in lines]
    try:
        rows = [*rows_of(_split(path, lines, separator, '"'))]
    except LabError:
        if separator in ";,":
            raise
        # Spreadsheets quote the cells of a TSV, while programs write quotation marks as they come.
        rows = [*rows_of(_split(path, lines if separator == "|" else text.split("\n"), separator, None))]
    wide = any(len(row.cells) > 1 for row in rows)
    kept = []
    for row in rows:
        if _COMMENT.match(lines[row.line - 1]):
            spaced = bool(re.match("#+ ", row.cells[0]))
            if len(row.cells) == 1 and (wide or spaced):
                continue
            row = row._replace(commented=spaced)
        kept.append(row)
    return Table(path, {"\t": "TSV", "|": "cells between bars"}.get(separator, "CSV") if wide else "text", kept)


def _split(path: Path, lines: list[str], separator: str, quote: str | None) -> Iterator[tuple[int, list[str]]]:
    whole = (line + "\n" for line in lines)
    reader, line = csv.reader(whole, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            if separator == "\t" and reader.line_num > line and any("\n" in cell and "\t" in cell for cell in cells):
                raise csv.Error("a quotation mark swallows the next row")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        remedy = "Close its quotation marks, and keep cells under 131,072 characters."
        raise LabError(f"{path}: line {line} cannot be read ({error}). {remedy}") from error


def _spreadsheet(path: Path) -> Table:
    """The fullest sheet, joined by those that start with the same row."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        _check_size(path, path.stat().st_size)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _check_size(path, sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
            sheets = {name: Table(path, "", _sheet(book, name), "row") for name in names}
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise LabError(f"{path} cannot be read as a spreadsheet ({error}). Save it again, or as CSV.") from error
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.rows}
    if not sheets:
        return Table(path, "spreadsheet", [])
    fullest = max(sheets.values(), key=lambda sheet: sum(len(row.cells) ** 2 for row in sheet.rows))
    header = fullest.first_wide_row().cells
    first, *others = alike = [name for name, sheet in sheets.items() if sheet.first_wide_row().cells == header]
    if unread := [name for name in sheets if name not in alike]:
        note(f"{path}: leaving out the sheets {', '.join(map(repr, unread))}. To read one, save it by itself.")
    rows = sheets[first].rows + [row for name in others for row in sheets[name].body(sheets[name].first_wide_row())]
    return Table(path, f"sheet {', '.join(map(repr, alike))}", rows, "row")


def _sheet(book: Any, name: str) -> list[Row]:
    from python_calamine import CalamineError

    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    values = sheet.to_python(skip_empty_area=False)
    with suppress(CalamineError):  # ODS cannot tell which cells are merged
        for (top, column), (bottom, _) in sheet.merged_cell_ranges:
            for below in values[top + 1 : bottom + 1]:
                below[column : column + 1] = values[top][column : column + 1]
    # A spreadsheet stores the text 404 as 404.0.
    texts = ([f"{value:.15g}" if isinstance(value, float) else str(value) for value in row] for row in values)
    return [*rows_of(enumerate(texts, 1))]
