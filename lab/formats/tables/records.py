"""JSON and JSON Lines as a table: the records in them, under a header of their keys."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lab.core.errors import LabError
from lab.formats.tables.table import ITEM, Table, heading, rows_of

Record = dict[str, Any]
MOST_COLUMNS = 1000
MOST_FIELDS = 100  # an object with more keys is a mapping, and no record
# Two of these as keys show that equally long lists are the columns of a table, and not the values of a mapping.
COLUMN_NAMES = {"emoji", "term", "word", "concept", "label", "name", "speaker", "text", "description", "definition"}


def parse_json(path: Path, text: str, is_record: Callable[[Record], bool] | None) -> Table:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False, object_pairs_hook=_object)
    values, end, next_value = [], 0, re.compile(r"\S").search
    try:
        while start := next_value(text, end):  # JSON Lines is one value after another
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
        root = values[0] if len(values) == 1 else values
        records = [*_nested(root, is_record)] if is_record else []
        records = records or _records(root)
        if all(isinstance(record, list) for record in records):
            cells = [[ITEM.join(text for _, text in _fields(value)) for value in record] for record in records]
            rows = [*rows_of(enumerate(cells, 1))]
        else:
            rows = [*rows_of(enumerate(_under_header(records)))]
    except json.JSONDecodeError as error:
        raise LabError(f"{path}: line {error.lineno} is not valid JSON ({error.msg}). Mend it there.") from error
    except RecursionError as error:
        raise LabError(f"{path} is nested too deeply to be a table. Save it as a list of objects.") from error
    return Table(path, "JSON" if len(values) == 1 else "JSON Lines", rows, "entry")


def _object(items: list[tuple[str, Any]]) -> Record:
    """A key that comes twice keeps both values."""
    merged: Record = {}
    for key, value in items:
        merged[key] = [merged[key], value] if key in merged else value
    return merged


def _nested(value: Any, is_record: Callable[[Record], bool]) -> Iterator[Any]:
    """The items of the outermost lists that hold a record."""
    if isinstance(value, list) and any(isinstance(each, dict) and is_record(each) for each in value):
        yield from value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _nested(inner, is_record)


def _records(root: Any) -> list[Any]:
    if not isinstance(root, dict):
        return root if isinstance(root, list) else [root]
    if (rows := _by_columns(root)) is not None:
        return rows
    # The table may lie under a name, as in {"version": 2, "emojis": [{...}]}, or in groups that each have a name.
    lists = {key: each for key, each in root.items() if isinstance(each, list) and dict in map(type, each)}
    mappings = [value for value in root.values() if isinstance(value, dict)]
    largest = max([*mappings, *(each[0] for each in lists.values() if len(each) == 1)], key=len, default={})
    if lists and len(largest) <= max(MOST_FIELDS, sum(map(len, lists.values()))):
        return [{"group": key, **_record(item)} for key, items in lists.items() for item in items]
    if lists or (len(mappings) == 1 and len(largest) >= len(root)):
        return _records(largest)
    keys = Counter(key for mapping in mappings for key in mapping)
    if len(mappings) == len(root) and 2 * max(keys.values(), default=0) <= len(root):  # records would share their keys
        return [{"group": name, "key": key, **_record(value)} for name in root for key, value in root[name].items()]
    return [{"key": key, **_record(value)} for key, value in root.items()]


def _by_columns(root: Record) -> list[Record] | None:
    """The rows of a data frame that was saved column by column, or with its header apart, as pandas does."""
    names, rows, columns = root.get("columns"), root.get("data"), [*root.values()]
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    are_numbered = all(isinstance(column, dict) and "".join(column).isdecimal() for column in columns)
    if are_numbered and len({*map(tuple, columns)}) == 1:
        return [{name: root[name][index] for name in root} for index in columns[0]]
    are_named = len(root) <= 30 and len(COLUMN_NAMES.intersection(map(heading, root))) > 1
    if are_named and all(isinstance(column, list) for column in columns) and len({*map(len, columns)}) == 1:
        return [dict(zip(root, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _record(value: Any) -> Record:
    return value if isinstance(value, dict) else {"value": value}


def _under_header(records: list[Any]) -> Iterator[list[str]]:
    header = list(dict.fromkeys(name for record in records for name, _ in _fields(_record(record))))
    if len(header) > MOST_COLUMNS:  # keys that are data, and would each be a column
        raise RecursionError
    yield header
    for record in records:
        cells = defaultdict(list)
        for name, text in _fields(_record(record)):
            cells[name].append(text)
        yield [ITEM.join(cells.get(name, ())) for name in header]


def _fields(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with its path of keys, as in "user.name"."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _fields(inner, name)
    else:  # half of a surrogate pair, which JSON can spell, is no text
        yield name, "" if value is None else str(value).encode(errors="replace").decode()
