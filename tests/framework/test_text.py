import gzip
import tempfile
import unicodedata
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.core.errors import LabError
from lab.formats import datasets, stretches, text

CLEAN = "Über café, naïve Ёжик.\n\n한글 😀 second line\n"
FORMS = {
    "bom.txt": lambda clean: clean.encode("utf-8-sig"),
    "utf16.txt": lambda clean: clean.replace("\n", "\r\n").encode("utf-16"),
    "utf16be.txt": lambda clean: ("\ufeff" + clean).encode("utf-16-be"),
    "crlf.txt": lambda clean: clean.replace("\n", "\r\n").encode(),
    "cr.txt": lambda clean: clean.replace("\n", "\r").encode(),
    "decomposed.txt": lambda clean: unicodedata.normalize("NFD", clean).encode(),
    "unended.txt": lambda clean: clean[:-1].encode(),
    "packed.txt.gz": lambda clean: gzip.compress(clean.encode()),
}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.text("ab éЁ한😀\n", min_size=1, max_size=60), st.integers(1, 30))
def test_every_saved_form_gives_the_same_chunks(words, repeats):
    clean = words * repeats + "end\n"
    with tempfile.TemporaryDirectory() as folder, patch.object(text, "CHUNK", 37):  # so that every join is met
        chunks = []
        for name, save in FORMS.items():
            Path(folder, name).write_bytes(save(clean))
            chunks.append(list(text.read_chunks([Path(folder, name)])))
    assert "".join(chunks[0]) == clean
    assert all(each == chunks[0] for each in chunks)


def test_a_folder_reads_as_its_visible_files_in_order():
    Path("book/part 2").mkdir(parents=True)
    Path("book/part 1.txt").write_text("one")
    Path("book/part 2/chapter.txt").write_bytes("two\r\n".encode("utf-16"))
    Path("book/part 10.txt").write_text("ten\n")
    for junk in (".DS_Store", "Thumbs.db"):
        Path("book", junk).write_bytes(b"\0\1")
    assert text.read_text(datasets.files_at(Path("book"))) == "one\ntwo\nten\n"


@pytest.mark.parametrize("name", ["latin-1", "latin1", "ISO-8859-1", "cp1252"])
def test_another_encoding_is_read_only_when_named(name):
    Path("old.txt").write_bytes("Größe\n".encode("latin-1"))
    with pytest.raises(LabError, match=r"old\.txt is not valid utf-8.*data\.encoding"):
        text.read_text([Path("old.txt")])
    assert text.read_text([Path("old.txt")], name) == "Größe\n"


@pytest.mark.parametrize(
    "content",
    [b"%PDF-1.4\n%\xe2\xe3", b"%PDF-1.4 plain", rb"{\rtf1\ansi Hi}", b"\x89PNG\r\n\x1a\n\0\0\0\r", b"PK\3\4\0\0"],
)
def test_a_binary_file_is_refused(content):
    Path("file").write_bytes(content)
    with pytest.raises(LabError, match="binary file"):
        text.read_text([Path("file")])


def test_a_cut_off_or_oversized_archive_is_refused(monkeypatch):
    packed = gzip.compress(CLEAN.encode() * 1000)
    Path("cut.gz").write_bytes(packed[:-20])
    with pytest.raises(LabError, match=r"Cannot read cut\.gz"):
        text.read_text([Path("cut.gz")])
    Path("large.gz").write_bytes(packed)
    monkeypatch.setattr(text, "MAX_BYTES", 10_000)
    with pytest.raises(LabError, match="limit"):
        text.read_text([Path("large.gz")])


@settings(derandomize=True, deadline=None)
@given(st.integers(100, 100_000), st.integers(2, 1000))
def test_stretches_hold_each_token_once(length, line):
    ids = np.arange(length)
    splits = stretches.deal(ids, (ids % line == 1) & (ids < length - 1))
    assert np.array_equal(np.sort(np.concatenate(list(splits.values()))), ids)
    assert all(0.02 < len(splits[name]) / length < 0.08 for name in ("val", "test"))
