"""Tables of any format as rows of text, for every reader of terms, dialogue or counts."""

from lab.formats.tables.reading import SPREADSHEETS, SUFFIXES, read_start, read_table, read_whole, suffix_of
from lab.formats.tables.table import ITEM, TOP, Row, Table, heading

__all__ = [
    "ITEM",
    "SPREADSHEETS",
    "SUFFIXES",
    "TOP",
    "Row",
    "Table",
    "heading",
    "read_start",
    "read_table",
    "read_whole",
    "suffix_of",
]
