import bz2
import csv
import gzip
import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from gensim.models import FastText, KeyedVectors
from gensim.models.fasttext import save_facebook_model
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lab.core.errors import LabError
from lab.core.vectors import Vectors
from lab.formats.word_vectors import FORMATS, holds_vectors, parsing, read_vectors, reading, write_vectors
from lab.formats.word_vectors.escaping import escape, unescape

AWKWARD = [
    "7",
    " ",
    "\n",
    "\t",
    "\xa0",
    "\x85",
    "",
    "new york",
    "<U+0020>",
    "nan",
    '"',
    "#",
    "é",
    "e\u0301",
    "👩‍🚀",
    "\\n",
    "=1+1",
    "'=a",
    "\r",
    "a,b;c",
]
TOKENS = ["the", "nan", "null", '"', "#", "\x85", "naïve", "007"]
MATRIX = np.arange(24, dtype=np.float32).reshape(8, 3) / 8 - 1
GLOVE = "".join(f"{token} {' '.join(map(str, row))}\n" for token, row in zip(TOKENS, MATRIX.tolist(), strict=True))

texts = st.lists(st.text(max_size=4) | st.sampled_from([*AWKWARD, "<U+", "0041>", "\ufeff"]), max_size=3).map("".join)


@st.composite
def vectors(draw):
    tokens = draw(st.lists(texts.filter(lambda token: not token.endswith("\0")), min_size=2, max_size=5, unique=True))
    numbers = st.floats(width=32, allow_nan=False, allow_infinity=False)
    return Vectors(tokens, draw(arrays(np.float32, (len(tokens), draw(st.integers(1, 4))), elements=numbers)))


def binary(separator=b"\n", tokens=None):
    tokens = tokens or [token.encode() for token in TOKENS]
    rows = (token + b" " + row.tobytes() + separator for token, row in zip(tokens, MATRIX, strict=True))
    return b"8 3\n" + b"".join(rows)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, member=None):
        (tmp_path / "vectors").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_vectors(tmp_path / "vectors", member)

    return read


@given(texts)
@settings(derandomize=True, max_examples=300, database=None)
def test_escaping_is_reversible_and_leaves_no_white_space(token):
    assert unescape(escape(token)) == token
    assert not any(character.isspace() for character in escape(token))


@pytest.mark.parametrize("format", FORMATS)
@given(vectors())
@settings(derandomize=True, max_examples=60, deadline=None, database=None)
def test_any_vectors_come_back_to_the_bit(tmp_path_factory, format, written):
    path = tmp_path_factory.getbasetemp() / f"any.{format}"
    write_vectors(written, path, format)
    assert holds_vectors(path)
    back = read_vectors(path)
    assert back.tokens == written.tokens
    assert back.matrix.tobytes() == written.matrix.tobytes()


@pytest.mark.parametrize("name", ["v.txt", "v.bin", "v.glove", "v.txt.gz", "v.bin.gz", "v.txt.bz2"])
@pytest.mark.parametrize("width", [1, 50])
def test_gensim_opens_exports_with_the_same_rows_and_numbers(tmp_path, name, width):
    rng = np.random.default_rng(0)
    shape = len(AWKWARD), width
    matrix = (rng.normal(size=shape) * 10.0 ** rng.integers(-44, 37, shape)).astype(np.float32)
    write_vectors(Vectors(AWKWARD, matrix), tmp_path / name)
    opened = KeyedVectors.load_word2vec_format(tmp_path / name, binary=".bin" in name, no_header=".glove" in name)
    assert list(map(unescape, opened.index_to_key)) == AWKWARD
    assert opened.vectors.tobytes() == matrix.tobytes()


def test_npz_holds_plain_tokens_and_needs_no_pickle(tmp_path):
    write_vectors(Vectors(AWKWARD[:8], MATRIX), tmp_path / "v.npz")
    with np.load(tmp_path / "v.npz", allow_pickle=False) as stored:
        assert stored["tokens"].tolist() == AWKWARD[:8]
        assert stored["vectors"].tobytes() == MATRIX.tobytes()


@pytest.mark.parametrize("as_binary", [False, True])
def test_files_from_gensim_are_read_across_many_blocks(tmp_path, monkeypatch, as_binary):
    monkeypatch.setattr(parsing, "BLOCK", 301)
    theirs = KeyedVectors(5)
    theirs.add_vectors([f"wört{number}" for number in range(500)], np.random.default_rng(0).normal(size=(500, 5)))
    theirs.save_word2vec_format(tmp_path / "v", binary=as_binary)
    ours = read_vectors(tmp_path / "v")
    assert ours.tokens == theirs.index_to_key
    assert (ours.matrix == theirs.vectors).all()


def tabular(separator, *header, index=False):
    rows = [[number] * index + [token, *row] for number, (token, row) in enumerate(zip(TOKENS, MATRIX, strict=True))]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([header] * bool(header) + rows)
    return text.getvalue()


SAVED = {
    "pandas": tabular(",", "", 0, 1, 2),
    "pandas with tabs": tabular("\t", "", 0, 1, 2),
    "pandas with its index": tabular(",", "", "word", 0, 1, 2, index=True),
    "a heading that is a token too": tabular("\t", "token", 1, 2, 3),
    "named columns": tabular(";", "Wort", "V1", "V2", "V3").replace(".", ","),
    "more columns": tabular(",", "token", "x0", "x1", "x2").replace("\r\n", ",more,\r\n  \r\n"),
    "tokens last": "0,1,2,word\n"
    + "".join(f"{r[0]},{r[1]},{r[2]},{t}\n" for t, r in zip(TOKENS, MATRIX, strict=True)).replace('"', '""""'),
    "CSV without headings": tabular(","),
    "bz2": bz2.compress(GLOVE.encode()),
    "glove": GLOVE,
    "fastText": "8 3\n" + GLOVE.replace("\n", " \n"),
    "no last line break": GLOVE.rstrip(),
    "empty lines": "\n" + GLOVE.replace("\n", "\n  \n"),
    "Windows": "\ufeff8 3\r\n" + GLOVE.replace("\n", "\r\n"),
    "old Mac": GLOVE.replace("\n", "\r"),
    "UTF-16": GLOVE.encode("utf-16"),
    "tabs": GLOVE.replace(" ", "\t"),
    "decomposed": GLOVE.replace("ï", "i\u0308"),
    "repeated token": GLOVE + "the 9 9 9\n",
    "binary": binary(),
    "binary without line breaks": binary(b""),
    "gzip": gzip.compress(GLOVE.encode()),
    "binary gzip": gzip.compress(binary()),
    "zip": zipped({"README": "Vectors of 2014\n", "v.2d.txt": "a 1 2\n", "v.3d.txt": GLOVE, "v.1d.txt": "a 1\n"}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_vectors(read, form):
    found = read(SAVED[form])
    assert found.tokens == TOKENS
    assert found.matrix.dtype == np.float32
    assert (found.matrix == MATRIX).all()


def test_tokens_may_have_spaces_inside(read):
    found = read(". . . 1 2\nat name@domain.com 3 4\nroute 66 5 6\nplain 7 8\n")
    assert found.tokens == [". . .", "at name@domain.com", "route 66", "plain"]
    assert found.matrix.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8]]


def test_a_token_cut_inside_a_character_keeps_its_row(read):
    assert read("да 1 2\n".encode() + "нет".encode()[:-1] + b" 3 4\n").tokens == ["да", "не\ufffd"]
    assert read(binary(tokens=[b"%d\xe2\x82" % number for number in range(8)])).tokens[7] == "7\ufffd"


def test_a_member_of_a_zip_can_be_named(read):
    assert read(SAVED["zip"], "v.2d.txt").matrix.tolist() == [[1, 2]]
    with pytest.raises(LabError, match=r"Did you mean 'v\.2d\.txt'"):
        read(SAVED["zip"], "v.2d")


DAMAGED = {
    "line 9 is not a token and 3 numbers": [GLOVE + "short 1 2\n", GLOVE + "long 0.1 0.2 0.3 0.4\n", GLOVE + "word\n"],
    "line 2 is not a token": [
        'token\t0\t1\n"\t1\t2\n"\t3\t4\n',
        "token,0,1\n1,000,0.5,0.5\n",
        "2 2\na 0,5 0,5\nb 0,5 0,5\n",
        "2 2\nword 1\nb 1 2\n",
    ],
    "has 8 vectors, and its first line says 9": ["9 3\n" + GLOVE],
    "line 3 is not a token and 2": ["token,dim_1,dim_2\na,1,2\nb,1\n", "token,dim_1,dim_2\na,1,2\nb,1,x\n"],
    "numbers but no tokens": ["0.5\t1\t2\n-0.25\t3\t4\n", "0.5,1,2\n-0.25,3,4\n"],
    "cut short": [binary()[:-5]],
    "NaN or infinity for 'odd'": [GLOVE + "odd 1 nan 3\n", GLOVE + "odd 1 1e99 3\n"],
    "not valid UTF-8": [GLOVE.encode("latin-1"), "tea 1 2\ncafé 3 4\n".encode("latin-1")],
    "Cannot read": [SAVED["gzip"][:-20], SAVED["zip"][:-30]],
    r"GloVe, word2vec \(text or binary\), fastText": [
        "",
        "Just some prose.\n",
        "token,dim_1,dim_10,dim_2\na,1,2,3\n",
        "the 2300\nof 1200\n",
        "cup\tmug\t8.5\nold\tnew\t1.25\n",
        b"%PDF-1.7\n%\xe2\xe3\n",
        pickle.dumps({"a": MATRIX}),
        zipped({}),
        zipped({"notes.txt": "No vectors here"}),
    ],
}


@pytest.mark.parametrize(("message", "content"), [(key, each) for key, files in DAMAGED.items() for each in files])
def test_a_bad_file_is_refused_with_its_cause(read, message, content):
    with pytest.raises(LabError, match=message):
        read(content)


def test_a_native_fasttext_model_is_refused(tmp_path):
    save_facebook_model(FastText([["a", "b"]], vector_size=4, min_count=1, bucket=10), str(tmp_path / "model.bin"))
    with pytest.raises(LabError, match="not a word-vector file"):
        read_vectors(tmp_path / "model.bin")


def test_a_file_is_parsed_once_until_it_changes(read, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(reading, "CACHED_FROM_BYTES", 0)
    read(GLOVE)
    with monkeypatch.context() as patch:
        patch.delattr(parsing, "parse")
        assert (read_vectors(tmp_path / "vectors").matrix == MATRIX).all()
    assert read(GLOVE.replace("the", "one")).tokens[0] == "one"


def test_an_export_replaces_neither_a_link_nor_a_pipe(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_vectors(Vectors(TOKENS, MATRIX), tmp_path / "link")
    assert read_vectors(tmp_path / "target").tokens == TOKENS
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(LabError, match="Name a file"):
        write_vectors(Vectors(TOKENS, MATRIX), tmp_path / "pipe")


def test_a_refused_export_leaves_the_previous_file(tmp_path):
    (tmp_path / "v.txt").write_text("before")
    with pytest.raises(LabError, match="Did you mean 'glove'"):
        write_vectors(Vectors(TOKENS, MATRIX), tmp_path / "v.txt", "gloves", force=True)
    with pytest.raises(LabError, match="NaN"):
        write_vectors(Vectors(TOKENS, MATRIX * np.nan), tmp_path / "v.txt", force=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


@pytest.mark.parametrize("form", ["glove", "fastText", "Windows", "binary", "binary without line breaks", "gzip"])
def test_an_export_replaces_another_tools_vectors(tmp_path, form):
    content = SAVED[form]
    (tmp_path / "v").write_bytes(content.encode() if isinstance(content, str) else content)
    write_vectors(Vectors(TOKENS[:2], MATRIX[:2]), tmp_path / "v")
    assert read_vectors(tmp_path / "v").tokens == TOKENS[:2]


PRECIOUS = {
    "prose": b"Chapter 1\n\nIt was late.\n",
    "prose under two numbers": b"1984 2\nIt was a bright day, and the clocks were slow.\n" * 9,
    "counts": b"the 2300\nof 1200\n",
    "scores": b"good 0.9\nbad -0.7\n",
    "ratings": b"cup\tmug\t8.5\n",
    "notes below vectors": GLOVE.encode() + b"Ask Ana about these.\n",
    "results": b"run,loss\na,0.5\n",
    "checkpoint": zipped({"archive/data.pkl": "..."}),
    "a download": SAVED["zip"],
    "compressed prose": gzip.compress(b"It was late.\n"),
}


@pytest.mark.parametrize("kind", PRECIOUS)
def test_an_export_replaces_other_files_only_by_force(tmp_path, kind):
    (tmp_path / "v").write_bytes(PRECIOUS[kind])
    with pytest.raises(LabError, match="--force"):
        write_vectors(Vectors(TOKENS, MATRIX), tmp_path / "v")
    assert (tmp_path / "v").read_bytes() == PRECIOUS[kind]
    write_vectors(Vectors(TOKENS, MATRIX), tmp_path / "v", force=True)
    assert read_vectors(tmp_path / "v").tokens == TOKENS


@pytest.mark.parametrize(("name", "separator"), [("v.csv", ","), ("V.TSV", "\t")])
def test_a_table_is_a_table_and_holds_no_formula(tmp_path, name, separator):
    tokens = ["=1+1", "@SUM(A1)", " -2", "new york", '"', "a,b", "\n", "\x1b[2J"]
    write_vectors(Vectors(tokens, MATRIX), tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=separator)
    assert header == ["token", "dim_1", "dim_2", "dim_3"]
    assert [row[0] for row in rows] == ["'=1+1", "'@SUM(A1)", "' -2", *tokens[3:7], "<U+001B>[2J"]
    assert np.array([row[1:] for row in rows], np.float32).tolist() == MATRIX.tolist()


def test_a_table_that_a_spreadsheet_saved_again_is_read(read):
    found = read('token;dim_1;dim_2\r\n\'=a;0,5;-1,25E-01\r\n";";2;3\r\n;;\r\n')
    assert (found.tokens, found.matrix.tolist()) == (["=a", ";"], [[0.5, -0.125], [2, 3]])


@pytest.mark.parametrize("suffix", [".xlsx", ".kv", ".xz"])
def test_a_suffix_that_promises_another_format_is_refused(tmp_path, suffix):
    with pytest.raises(LabError, match=f"no {suffix} files"):
        write_vectors(Vectors(TOKENS, MATRIX), tmp_path / f"v.txt{suffix}")


@pytest.mark.parametrize("name", ["v.npz.gz", "v.csv.bz2"])
def test_any_format_can_be_compressed(tmp_path, name):
    write_vectors(Vectors(TOKENS, MATRIX), tmp_path / name)
    assert holds_vectors(tmp_path / name) and read_vectors(tmp_path / name).tokens == TOKENS


def test_numbers_that_count_up_may_be_a_vector(read):
    assert read("word 1 2\n7 3 4\n").tokens == ["word", "7"]
    assert read("w0\t0.5 -1.5\nw1\t3 4\n").tokens == read("w0,0.5,-1.5\nw1,3,4\n").tokens == ["w0", "w1"]
    assert read("1\t0\t1\n2\t0.5\t4\n").tokens == ["1", "2"]


@pytest.mark.parametrize(("encoding", "word"), [("latin-1", "café"), ("cp1251", "мир"), ("shift_jis", "表")])
def test_an_encoding_can_be_named(tmp_path, monkeypatch, encoding, word):
    monkeypatch.setattr(reading, "CACHED_FROM_BYTES", 0)
    tokens = [f"{number}{word}" for number in range(8)]
    as_text = "".join(f"{token} 1 2\n" for token in tokens).encode(encoding)
    for content in (as_text, binary(tokens=[token.encode(encoding) for token in tokens])):
        (tmp_path / "v").write_bytes(content)
        assert read_vectors(tmp_path / "v", encoding=encoding).tokens == tokens
        with pytest.raises(LabError, match="--encoding"):
            read_vectors(tmp_path / "v")
