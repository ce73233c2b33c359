"""Writing vectors so that other tools read back the very same numbers."""

import gzip
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from lab.core import storage
from lab.core.errors import LabError, suggest
from lab.core.vectors import Vectors
from lab.formats.word_vectors.escaping import escape

FORMATS = ("word2vec", "word2vec-binary", "glove", "npz")
_BY_SUFFIX = {".bin": "word2vec-binary", ".glove": "glove", ".npz": "npz"}
_NUMBERS_AT_ONCE = 2**14

# A number as text is four pieces of four bytes, such as " -1.", "2345", "6789" and "e-01". A plus sign is a zero byte.
_LEADS = np.array([f" {sign}{digit}." for sign in "\0-" for digit in range(10)], "S4")
_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8).view("S4").ravel()
_EXPONENTS = np.array([f"e{exponent:+03}" for exponent in range(-50, 50)], "S4")
_SCALES = 10.0 ** (8 - np.arange(-50, 50))


def write_vectors(vectors: Vectors, path: Path, format: str | None = None) -> None:
    name = path.name.lower()
    format = format or _BY_SUFFIX.get(Path(name.removesuffix(".gz")).suffix, "word2vec")
    if format not in FORMATS:
        raise LabError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    if path.exists() and not path.is_file():
        raise LabError(f"{path} is a folder, a pipe or a device. Name a file, such as vectors.txt")
    path = path.resolve() if path.is_symlink() else path  # replace the file, not the link to it
    matrix = np.ascontiguousarray(vectors.matrix, "<f4")
    if not np.isfinite(matrix).all():
        raise LabError("The vectors hold NaN or infinity. Train again with a lower learning rate.")

    with storage.replacing(path) as raw, gzip.open(raw, "wb", 1) if name.endswith(".gz") else nullcontext(raw) as file:
        if format == "npz":
            np.savez(file, tokens=np.array(vectors.tokens, str), vectors=matrix)
            return
        if format != "glove":
            file.write(b"%d %d\n" % matrix.shape)
        size = max(1, _NUMBERS_AT_ONCE // matrix.shape[1])
        for start in range(0, len(matrix), size):
            tokens, block = vectors.tokens[start : start + size], matrix[start : start + size]
            rows = [b" " + row.tobytes() for row in block] if format == "word2vec-binary" else _as_text(block)
            file.write(b"".join(escape(token).encode() + row + b"\n" for token, row in zip(tokens, rows, strict=True)))


def _as_text(block: np.ndarray) -> list[bytes]:
    """Rows as " %.8e" would print them, several times sooner. Nine digits identify a float32."""
    size = np.abs(block).astype(np.float64)
    exponent = np.floor(np.log10(np.where(size > 0, size, 1)) + 3e-10).astype(np.intp) + 50  # 9.999999999 rounds up
    upper, last = np.divmod(np.rint(size * _SCALES[exponent]).astype(np.uint32), 10_000)
    lead, middle = np.divmod(upper, 10_000)
    pieces = [_LEADS.take(lead + 10 * np.signbit(block)), _DIGITS.take(middle), _DIGITS.take(last)]
    return [row.tobytes().replace(b"\0", b"") for row in np.stack([*pieces, _EXPONENTS.take(exponent)], axis=-1)]
