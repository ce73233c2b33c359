import gzip
import json
import zipfile
from pathlib import Path

import pytest

from lab.core.errors import LabError
from lab.formats.tables import heading, read_table, reading


def workbook(sheets, merged=""):
    """The least that makes an XLSX file. A sheet is {"A1": value, ...}."""
    relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}" t="{"b" if isinstance(value, bool) else "n"}"><v>{value + 0}</v></c>'

    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        listed = "".join(f'<sheet name="{name}" sheetId="1" r:id="{name}"/>' for name in sheets)
        links = "".join(
            f'<Relationship Id="{n}" Type="{relation}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets
        )
        main = f'<Relationship Id="main" Type="{relation}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{relation}"><sheets>{listed}</sheets></workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for name, cells in sheets.items():
            rows = "".join(f"<row>{cell(*item)}</row>" for item in cells.items())
            ranges = f'<mergeCells><mergeCell ref="{merged}"/></mergeCells>' if merged else ""
            book.writestr(f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{rows}</sheetData>{ranges}</worksheet>")
    return Path("book.xlsx")


def cells(path):
    return [row.cells for row in read_table(Path(path)).rows]


def test_a_spreadsheets_values_are_text_as_typed():
    sheet = {"B2": 404, "C2": "cafe\u0301", "D2": True, "C3": 0.1}
    assert cells(workbook({"One": sheet}, merged="B2:B3")) == [["", "404", "café", "True"], ["", "404", "0.1"]]


def test_sheets_with_the_same_header_are_one_table(capsys):
    header = {"A1": "term", "B1": "text"}
    sheets = {"Notes": {"A1": "By Al"}, "A": header | {"A2": "a", "B2": "x"}, "B": header | {"A2": "b", "B2": "y"}}
    assert cells(workbook(sheets)) == [["term", "text"], ["a", "x"], ["b", "y"]]
    assert "leaving out the sheets 'Notes'" in capsys.readouterr().err


def test_json_loses_no_value():
    Path("terms.json").write_text('{"a": 1.50, "b": {"c": {"d": null, "e": "\\ud83d"}}, "a": "x", "f": {}}')
    assert cells("terms.json") == [["key", "value", "c.d", "c.e"], ["a", "1.50\x1fx"], ["b", "", "", "?"], ["f"]]


def test_a_file_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(reading, "MAX_MEGABYTES", 1)
    Path("big.json.gz").write_bytes(gzip.compress(b'["' + b"a " * 2**20))
    for path in (Path("big.json.gz"), workbook({"One": {"A1": "a" * 2**21}})):
        with pytest.raises(LabError, match="more than 1 MB"):
            read_table(path)


@pytest.mark.parametrize(
    "name, content", [("a.xlsx", "term,text"), ("a.json", "[" * 10**5), ("a.jsonl", '{"a": 1}\n{')]
)
def test_a_damaged_file_is_named(name, content):
    Path(name).write_text(content)
    with pytest.raises(LabError, match=name):
        read_table(Path(name))


def test_headings():
    spellings = ["Alt Labels", "altLabel 2", "alt_label", "ALT-LABEL(s)", "Alt label:"]
    assert {*map(heading, spellings)} == {"alt label"}
    assert [*map(heading, ["Aliases", "alias", "class"])] == ["alias", "alias", "class"]


@pytest.mark.parametrize(
    "name, content",
    [
        ("columns.json", '{"term": ["a", "b"], "text": ["x, z", "y"]}'),
        ("pandas.json", '{"term": {"0": "a", "1": "b"}, "text": {"0": "x, z", "1": "y"}}'),
        ("split.json", '{"columns": ["term", "text"], "index": [0, 1], "data": [["a", "x, z"], ["b", "y"]]}'),
        ("bars.csv", "term|text\na|x, z\nb|y\n"),
        ("table.md", "# Terms\n\n| term | text |\n|:--|---|\n| a | x, z |\n| b | y |\n"),
    ],
)
def test_other_layouts_of_one_table(name, content):
    Path(name).write_text(content)
    assert cells(name) == [["term", "text"], ["a", "x, z"], ["b", "y"]]


def test_mappings_in_groups_are_one_mapping():
    Path("terms.json").write_text('{"A": {"a": "x", "b": "y"}, "B": {"c": "z"}}')
    assert cells("terms.json") == [["group", "key", "value"], ["A", "a", "x"], ["A", "b", "y"], ["B", "c", "z"]]


def test_a_list_may_hold_one_large_mapping():
    Path("words.json").write_text(json.dumps({"en": [{f"w{number}": "x" for number in range(200)}]}))
    assert cells("words.json")[:2] == [["key", "value"], ["w0", "x"]]


def test_records_are_found_at_any_depth():
    Path("chats.jsonl").write_text(
        '{"id": 1, "chat": {"lines": [{"text": "a"}, {"text": "b"}]}}\n{"x": [{"text": "c"}]}'
    )
    table = read_table(Path("chats.jsonl"), is_record=lambda record: "text" in record)
    assert [row.cells for row in table.rows] == [["text"], ["a"], ["b"], ["c"]]
