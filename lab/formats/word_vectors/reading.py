"""Opening a word-vector file. Its content tells its kind; its name does not matter."""

import codecs
import io
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import webencodings

from lab.core.errors import LabError, suggest
from lab.formats.text import encoding_rule, lookup_encoding
from lab.formats.word_vectors import parsing
from lab.formats.word_vectors.compression import DAMAGE, decompressed
from lab.formats.word_vectors.escaping import unescape
from lab.formats.word_vectors.parsing import MAX_BYTES

CACHED_FROM_BYTES = 2**20  # a smaller file is parsed as quickly as it is looked up
_UNDECODED = re.compile("[\udc80-\udcff]")


def read(path: Path, member: str | None, encoding: str) -> dict[str, Any]:
    """`tokens` and their `matrix`."""
    if not (codec := lookup_encoding(encoding)):
        raise LabError(f"There is no encoding {encoding!r}. {encoding_rule(encoding)}")
    try:
        status = path.stat()
        # Hashing a gigabyte would take most of the time that the cache saves, and no edit keeps a file's change time.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
        if status.st_size < CACHED_FROM_BYTES or _is_plain_binary(path):
            return _read(path, member, codec)
        from lab.core import cache  # its import takes as long as reading a small file

        return cache.cached([str(path.resolve()), member, codec.name, stamp], lambda: _read(path, member, codec))
    except parsing.Malformed as error:
        raise LabError(f"{path} {error}") from error
    except (*DAMAGE, UnicodeError, RuntimeError) as error:  # the last is for an encrypted zip
        raise LabError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _is_plain_binary(path: Path) -> bool:
    """Such a file is read in less time than a copy of it in the cache would take to write."""
    with path.open("rb") as file:
        return parsing.Header.of(file.read(2**14)).binary


def _read(path: Path, member: str | None, encoding: webencodings.Encoding) -> dict[str, Any]:
    with ExitStack() as stack:
        file = stack.enter_context(decompressed(stack.enter_context(path.open("rb"))))
        if file.peek(4).startswith(b"PK\x03\x04"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            if {"tokens.npy", "vectors.npy"} <= set(archive.namelist()):
                return _first_of_each(*_read_npz(archive))
            file = stack.enter_context(archive.open(_choose_member(archive, member)))
        elif member:
            raise parsing.Malformed(f"is not a zip, so it has no member {member!r}.")
        tokens, matrix = parsing.parse(_blocks(file), encoding)
    return _first_of_each(_as_meant(tokens, encoding.name), matrix)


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


def _as_meant(tokens: list[str], encoding: str) -> list[str]:
    """Tokens in NFC like all our text, unless the file has both spellings, and with our escapes undone."""
    everything = "\n".join(tokens)
    if not everything.isascii() and _UNDECODED.search(everything):
        # Without one whole character of several bytes in the file, b"caf\xe9" is Latin-1 and not a cut token.
        is_utf8 = encoding == "utf-8" and re.search(
            "[^\0-\x7f\udc80-\udcff]|[\udce0-\udcf4][\udc80-\udcbf]", everything
        )
        tokens = [_mend_cut(token, encoding, bool(is_utf8)) if _UNDECODED.search(token) else token for token in tokens]
    if not unicodedata.is_normalized("NFC", everything):
        present = set(tokens)
        composed = (unicodedata.normalize("NFC", token) for token in tokens)
        tokens = [old if new in present else new for old, new in zip(tokens, composed, strict=True)]
    return list(map(unescape, tokens)) if "<U+" in everything else tokens


def _mend_cut(token: str, encoding: str, is_utf8: bool) -> str:
    """word2vec cuts long tokens after a number of bytes. Bad bytes anywhere but at the end mean another encoding."""
    raw = token.encode(errors="surrogateescape")
    if is_utf8:
        with suppress(UnicodeDecodeError):
            return codecs.getincrementaldecoder("utf-8")().decode(raw) + "\ufffd"
    raise parsing.Malformed(
        f"is not valid {encoding.upper()}, in the token {raw!r}. Name its encoding, as in --encoding latin-1 "
        "(to train, data.word_vectors_encoding=latin-1)."
    )


def _first_of_each(tokens: list[str], matrix: np.ndarray) -> dict[str, Any]:
    if not matrix.size:
        raise parsing.Malformed("has no vectors. Is it complete?")
    if not np.isfinite([matrix.min(), matrix.max()]).all():
        raise parsing.Malformed(f"has NaN or infinity for {tokens[np.isfinite(matrix).all(axis=1).argmin()]!r}.")
    if len(set(tokens)) < len(tokens):
        first_rows = dict(zip(reversed(tokens), itertools.count(len(tokens) - 1, -1)))
        tokens, matrix = list(dict.fromkeys(tokens)), matrix[sorted(first_rows.values())]
    return {"tokens": tokens, "matrix": matrix}
