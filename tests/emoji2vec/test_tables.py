import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lab.core.errors import LabError
from lab.formats.tables import Pair, read_pairs
from lab.models.emoji2vec.spelling import description_key, is_emoji

CLEAN = [Pair("🍕", "cheese, tomato"), Pair("#️⃣", "hash key"), Pair("🐶", "dog")]
CODES = [Pair("A01", "typhoid fever, an infection"), Pair("B02", "shingles")]


def read(text, columns=None, name="table.txt"):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return read_pairs(Path(name), is_emoji, columns)


@pytest.mark.parametrize(
    "text",
    [
        "cheese, tomato\t🍕\nhash key\t#️⃣\ndog\t🐶",
        "🍕\tcheese, tomato\r\n#️⃣\thash key\r\n\r\n🐶\tdog\r\n",
        '\ufeffemoji,description\n🍕,"cheese, tomato"\n#️⃣,hash key\n,\n🐶, dog \n',
        "sep=;\nZeichen;Beschreibung;;\n🍕;cheese, tomato;;\n#️⃣;hash key;;\n🐶;dog;;\n",
        'My emoji, 2024\n\n"text","emoji"\n"cheese,\ntomato" ,"🍕"\n"hash key","#️⃣"\n"dog","🐶"\n',
        ',emoji,about\n0,🍕,"cheese, tomato"\n1,#️⃣,hash key\n2,🐶,dog\n',
        "group;description;emoji;animated\nfood;cheese, tomato;🍕;no\nkeys;hash key;#️⃣;no\npets;dog;🐶;yes\n",
        "emoji\ttext\n🍕\tcheese, tomato\nemoji\ttext\n#️⃣\thash key\n🐶\tdog\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert read(text) == CLEAN


@pytest.mark.parametrize("true, false", [("True", "False"), ("TRUE", "false"), ("1", "0")])
@pytest.mark.parametrize("header", ["", "text\temoji\tlabel\n"])
def test_labels(header, true, false):
    assert [pair.holds for pair in read(f"{header}dog\t🐶\t{true}\ncat\t🐶\t{false}\n")] == [True, False]


@pytest.mark.parametrize(
    "text, columns",
    [
        ("emoji,text,valid\n🐶,dog,1\n🐶,cat,0\n", None),
        ("drug,use,label\naspirin,dog,True\naspirin,cat,False\n", ["drug", "use", "label"]),
        ("aspirin,dog,True\naspirin,cat,False\n", [1, 2, 3]),
    ],
)
def test_a_label_is_never_a_description(text, columns):
    assert [(pair.description, pair.holds) for pair in read(text, columns)] == [("dog", True), ("cat", False)]


def test_a_row_that_ends_like_a_header_is_data():
    assert len(read("PIN,a secret number\nZIP code,short for the postal code\n", [1, 2])) == 2


def test_every_describing_column_is_read_or_named(capsys):
    pairs = read("Emoji,Short name,Tags,Aliases,Group\n🐶,dog face,pet,doggo,animals\n")
    assert [pair.description for pair in pairs] == ["dog face", "pet", "doggo"]
    assert "not read: 'Group'" in capsys.readouterr().err


def test_an_alias_is_the_same_between_colons():
    assert description_key(":thumbs_up:") == description_key("Thumbs up") != description_key(":)")


def test_a_bare_quotation_mark_in_a_tsv_swallows_no_row():
    assert [pair.description for pair in read('"inch\t📏\nquote"\t💬\n')] == ['"inch', 'quote"']


def test_a_first_term_that_is_no_emoji_is_no_header():
    assert [pair.term for pair in read("smile\t:)\ndog\t🐶\ncat\t🐱\n")] == [":)", "🐶", "🐱"]


@pytest.mark.parametrize(
    "text, columns",
    [
        ("A01\ttyphoid fever, an infection\nB02\tshingles\n", [1, 2]),
        ("Diseases\ntyphoid fever, an infection;A01\nshingles;B02\n", ["description", "term"]),
        ('Code,Definition\nA01,"typhoid fever, an infection"\nB02,shingles\n', [1, 2]),
        ('Description,Term\n"typhoid fever, an infection",A01\nshingles,B02\n', None),
        ("label;description\nA01;typhoid fever, an infection\nB02;shingles\n", ["label", "description"]),
        ("Text;old;ICD;label\ntyphoid fever, an infection;False;A01;a\nshingles;True;B02;b\n", ["icd", "text"]),
    ],
)
def test_other_terms(text, columns):
    assert read(text, columns) == CODES


@pytest.mark.parametrize(
    "text, columns, complaint",
    [
        ("dog\t🐶\n\ncat\nfox\t🦊\n", None, "line 3 lacks its term"),
        ("dog\t🐶\n🐱\tcat\nfox\t🦊\n", None, "line 2 has no emoji"),
        ("🐶,dog\n🐱,cat,kitten\n🦊,fox\n", None, "line 2 has 3 cells"),
        ('🐶,dog\n🐱,"cat\n🦊,fox\n', None, "line 2 cannot be read"),
        ("dog\t🐶\tTrue\ncat\t🐶\tmaybe\n", None, "line 2 has 'maybe'"),
        ("text;emoji;label\ndog;🐶;WAHR\ncat;🐶;FALSCH\nfox;🦊;WAHR\n", None, "line 2 has 'WAHR'"),
        ("emoji,text,label\n🐶,dog,\n🐶,pup,\n🐶,cat,False\n", None, "line 2 has '' in place"),
        ("pets\tdog\t🐶\nwild\tfox\t🦊\n", None, "which column"),
        ("A01\ttyphoid\n", None, "data.columns"),
        ("code,definition\nA01,typhoid\n", ["code", "definiton"], "Did you mean 'definition'"),
        ("", None, "holds no term"),
        ('{"a": 1}', None, "not a file of CLDR annotations"),
        ('{"annotations":\n{]}', None, "line 2 is not valid JSON"),
    ],
)
def test_what_cannot_be_read_is_named(text, columns, complaint):
    with pytest.raises(LabError, match=complaint):
        read(text, columns)


@pytest.mark.parametrize("root", ["annotations", "annotationsDerived"])
def test_cldr_annotations(root):
    text = json.dumps({root: {"annotations": {"🐶": {"default": ["Hund"], "tts": ["Hundegesicht"]}}}})
    assert read(text, name="de.json") == [Pair("🐶", "Hundegesicht", is_name=True), Pair("🐶", "Hund")]


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(st.sampled_from(["🐶", "❤️", "🇫🇷"]), st.text("aé,;\"' \n#")), min_size=1, max_size=6),
    st.sampled_from("\t,;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([1, -1]),
    st.booleans(),
)
def test_what_a_spreadsheet_writes_comes_back(rows, delimiter, quoting, order, with_header):
    rows = [(emoji, f"x{text}") for emoji, text in rows]
    file = io.StringIO()
    table = [("emoji", "description")] * with_header + rows
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(row[::order] for row in table)
    assert read(file.getvalue()) == [Pair(emoji, " ".join(text.split())) for emoji, text in rows]
