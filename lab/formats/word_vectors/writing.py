"""Writing vectors so that other tools read back the very same numbers."""

import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from lab.core import storage
from lab.core.errors import LabError, suggest
from lab.core.labels import as_cell
from lab.core.vectors import Vectors
from lab.formats.word_vectors.compression import DAMAGE, MODULES, compressed, decompressed
from lab.formats.word_vectors.escaping import escape

FORMATS = ("word2vec", "word2vec-binary", "glove", "npz", "csv", "tsv")
_BY_SUFFIX = {".bin": "word2vec-binary", ".glove": "glove", ".npz": "npz", ".csv": "csv", ".tsv": "tsv"}
_SEPARATORS = {"csv": b",", "tsv": b"\t"}
_NOT_WRITTEN = re.compile(  # suffixes that promise another format
    r"\.(xlsx?|ods|jsonl?|npy|pth?|ckpt|safetensors|onnx|h5|hdf5|mat|parquet|pkl|pickle|kv|model|zip|tar|tgz|7z|xz|zst)"
)
_NUMBERS_AT_ONCE = 2**14
_TABLE = re.compile(rb'"?token"?[,;\t]"?dim_1\b')
_ROW = re.compile(rb"[^ \t]*+((?:[ \t]-?[\d.]++(?:e[-+]?\d+)?)++)\s*")

# A number as text is four pieces of four bytes, such as " -1.", "2345", "6789" and "e-01". A plus sign is a zero byte.
_LEADS = np.array([f" {sign}{digit}." for sign in "\0-" for digit in range(10)], "S4")
_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8).view("S4").ravel()
_EXPONENTS = np.array([f"e{exponent:+03}" for exponent in range(-50, 50)], "S4")
_SCALES = 10.0 ** (8 - np.arange(-50, 50))


def write_vectors(vectors: Vectors, path: Path, format: str | None = None, force: bool = False) -> None:
    name = Path(path.name.lower())
    suffix = Path(name.stem).suffix if name.suffix in MODULES else name.suffix
    if path.is_file() and path.stat().st_size and not force and not holds_vectors(path):
        raise LabError(f"{path} exists and is no vector file. Export to another name, or replace it with --force.")
    if _NOT_WRITTEN.fullmatch(suffix) and not (format or force):
        raise LabError(f"The lab writes no {suffix} files. End the name in .csv, .tsv, .txt, .bin or .npz.")
    format = format or _BY_SUFFIX.get(suffix, "word2vec")
    if format not in FORMATS:
        raise LabError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    if path.exists() and not path.is_file():
        raise LabError(f"{path} is a folder, a pipe or a device. Name a file, such as vectors.txt")
    path = path.resolve() if path.is_symlink() else path  # replace the file, not the link to it
    matrix = np.ascontiguousarray(vectors.matrix, "<f4")
    if not np.isfinite(matrix).all():
        raise LabError("The vectors hold NaN or infinity. Train again with a lower learning rate.")

    with storage.replacing(path) as raw, compressed(raw, name.suffix) as file:
        if format == "npz":  # a zip is written out of order, which a compressed stream does not allow
            np.savez(archive := io.BytesIO(), tokens=np.array(vectors.tokens, str), vectors=matrix)
            file.write(archive.getbuffer())
            return
        if separator := _SEPARATORS.get(format):  # Excel takes a file for UTF-8 only if it has the byte-order mark
            headings = ["\ufefftoken".encode(), *(b"dim_%d" % (place + 1) for place in range(matrix.shape[1]))]
            file.write(separator.join(headings) + b"\n")
        elif format != "glove":
            file.write(b"%d %d\n" % matrix.shape)
        size = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])
        for start in range(0, len(matrix), size):
            tokens, block = vectors.tokens[start : start + size], matrix[start : start + size]
            rows = [b" " + row.tobytes() for row in block] if format == "word2vec-binary" else _as_text(block)
            rows = [row.replace(b" ", separator) for row in rows] if separator else rows
            labels = map(_cell if separator else escape, tokens)
            file.write(b"".join(label.encode() + row + b"\n" for label, row in zip(labels, rows, strict=True)))


def holds_vectors(path: Path) -> bool:
    """Whether a file starts as only word vectors do. A list of words with a count or a score for each does not."""
    with suppress(*DAMAGE), path.open("rb") as raw, decompressed(raw) as file:
        start = file.read(2**18).removeprefix(b"\xef\xbb\xbf")
        if start.startswith(b"PK\x03\x04"):
            return sorted(zipfile.ZipFile(file).namelist()) == ["tokens.npy", "vectors.npy"]
        if _TABLE.match(start):
            return True
        if declared := re.match(rb"([1-9]\d{0,11}) (\d{1,5}) *\r?\n", start):
            start = start[declared.end() :]
            rows_of_floats = rb"(?s:[^ \n]* .{%d}\n){%d}" % (4 * int(declared[2]), min(int(declared[1]), 8))
            if re.match(rows_of_floats, start) or re.search(rb"[\x00-\x08]", start):  # gensim's have no line breaks
                return True
        lines = start.split(b"\n", 20)
        rows = [_ROW.fullmatch(line) for line in lines[:-1] or lines if line.strip()]
        widths = {len(row[1].split()) if row and b"." in row[1] else 0 for row in rows}
        if declared:
            return widths == {int(declared[2])}
        return len(widths) == 1 and min(widths) > (0 if re.search(rb"\.\d{8}e[-+]\d\d$", lines[0]) else 1)
    return False


def _cell(token: str) -> str:
    cell = as_cell(escape(token, kept=" \t\n"))
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\n]|^ | $', cell) else cell


def _as_text(block: np.ndarray) -> list[bytes]:
    """Rows as " %.8e" would print them, several times sooner. Nine digits identify a float32."""
    size = np.abs(block).astype(np.float64)
    exponent = np.floor(np.log10(np.where(size > 0, size, 1)) + 3e-10).astype(np.intp) + 50  # 9.999999999 rounds up
    upper, last = np.divmod(np.rint(size * _SCALES[exponent]).astype(np.uint32), 10_000)
    lead, middle = np.divmod(upper, 10_000)
    pieces = [_LEADS.take(lead + 10 * np.signbit(block)), _DIGITS.take(middle), _DIGITS.take(last)]
    return [row.tobytes().replace(b"\0", b"") for row in np.stack([*pieces, _EXPONENTS.take(exponent)], axis=-1)]
