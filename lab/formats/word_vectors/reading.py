"""Opening a word-vector file. Its content tells its kind; its name does not matter."""

import codecs
import gzip
import io
import itertools
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np

from lab.core import cache
from lab.core.errors import LabError, suggest
from lab.core.vectors import Vectors
from lab.formats.word_vectors import parsing
from lab.formats.word_vectors.escaping import unescape

MAX_BYTES = 16 * 2**30  # decompressed
CACHED_FROM_BYTES = 2**20  # a smaller file is parsed as quickly as it is looked up
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_vectors(path: Path, member: str | None = None) -> Vectors:
    """The vectors in a file, or in one member of a zip: by default the widest."""
    try:
        status = path.stat()
        # Hashing a gigabyte would take most of the time that the cache saves, and no edit keeps a file's change time.
        key = [str(path.resolve()), member, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        small = status.st_size < CACHED_FROM_BYTES
        entry = _read(path, member) if small else cache.cached(key, lambda: _read(path, member))
    except parsing.Malformed as error:
        raise LabError(f"{path} {error}") from error
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:  # the last: an encrypted zip
        raise LabError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    return Vectors(entry["tokens"], entry["matrix"])


def _read(path: Path, member: str | None) -> cache.Entry:
    with ExitStack() as stack:
        file: Any = stack.enter_context(path.open("rb"))
        if file.peek(2).startswith(b"\x1f\x8b"):
            file = stack.enter_context(gzip.open(file))
        if file.peek(4).startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            if {"tokens.npy", "vectors.npy"} <= set(archive.namelist()):
                return _first_of_each(*_read_npz(archive))
            file = stack.enter_context(archive.open(_choose_member(archive, member)))
        elif member:
            raise parsing.Malformed(f"is not a zip, so it has no member {member!r}.")
        tokens, matrix = parsing.parse(_blocks(file))
    return _first_of_each(_as_meant(tokens), matrix)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    while block := file.read(parsing.BLOCK):
        if file.tell() > MAX_BYTES:
            raise parsing.Malformed(f"holds more than {MAX_BYTES // 2**30} GB, which is the limit for word vectors.")
        yield block


def _choose_member(archive: zipfile.ZipFile, member: str | None) -> str:
    def width(name: str) -> int:
        with archive.open(name) as file:
            return parsing.Header.of(file.read(parsing.BLOCK)).width

    if member is None:
        return max(archive.namelist(), key=width)
    if member not in archive.namelist():
        raise parsing.Malformed(f"has no member {member!r}. {suggest(member, archive.namelist())}")
    return member


def _read_npz(archive: zipfile.ZipFile) -> tuple[list[str], np.ndarray]:
    try:
        tokens, matrix = (np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in ("tokens", "vectors"))
    except ValueError as error:  # pickled objects
        raise parsing.Malformed(parsing.UNKNOWN) from error
    if tokens.dtype.kind != "U" or matrix.dtype.kind != "f" or matrix.ndim != 2 or tokens.shape != matrix.shape[:1]:
        raise parsing.Malformed("must hold `tokens` as strings and `vectors` as one row of floats for each.")
    return tokens.tolist(), matrix.astype(np.float32, copy=False)


def _as_meant(tokens: list[str]) -> list[str]:
    """Tokens in NFC like all our text, unless the file has both spellings, and with our escapes undone."""
    everything = "\n".join(tokens)
    if _UNDECODED.search(everything):
        tokens = [_mend_cut(token) if _UNDECODED.search(token) else token for token in tokens]
    if not unicodedata.is_normalized("NFC", everything):
        present = set(tokens)
        composed = (unicodedata.normalize("NFC", token) for token in tokens)
        tokens = [old if new in present else new for old, new in zip(tokens, composed, strict=True)]
    return list(map(unescape, tokens)) if "<U+" in everything else tokens


def _mend_cut(token: str) -> str:
    """word2vec cuts long tokens after a number of bytes. Bad bytes anywhere but at the end mean another encoding."""
    raw = token.encode(errors="surrogateescape")
    try:
        return codecs.getincrementaldecoder("utf-8")().decode(raw) + "\ufffd"
    except UnicodeDecodeError as error:
        raise parsing.Malformed(f"is not valid UTF-8, in the token {raw!r}. Save it as UTF-8.") from error


def _first_of_each(tokens: list[str], matrix: np.ndarray) -> cache.Entry:
    if not np.isfinite(matrix.sum(dtype=np.float64)):
        raise parsing.Malformed(f"has NaN or infinity for {tokens[np.isfinite(matrix).all(axis=1).argmin()]!r}.")
    if len(set(tokens)) < len(tokens):
        first_rows = dict(zip(reversed(tokens), itertools.count(len(tokens) - 1, -1)))
        tokens, matrix = list(dict.fromkeys(tokens)), matrix[sorted(first_rows.values())]
    return {"tokens": tokens, "matrix": matrix}
