"""The one reader of text files. Whatever way a text was saved, it comes out in NFC with "\\n" for line breaks."""

import codecs
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import webencodings

from lab.core.errors import LabError

MAX_BYTES = 4 * 2**30  # of one file, decompressed
CHUNK = 2**20  # characters
_UP_TO_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


def read_text(files: Iterable[Path], encoding: str = "utf-8") -> str:
    return "".join(read_chunks(files, encoding))


def read_chunks(files: Iterable[Path], encoding: str = "utf-8") -> Iterator[str]:
    """The files as one text."""
    return in_chunks(piece for file in files for piece in decode(file, encoding))


def in_chunks(pieces: Iterable[str]) -> Iterator[str]:
    """Chunks of about CHUNK characters. They are cut between words, and at the same places whatever the pieces were."""
    pending = ""
    for piece in pieces:
        # An accent may arrive a piece later than its letter, so the join is normalised again and never cut.
        pending = pending[:-32] + unicodedata.normalize("NFC", pending[-32:] + piece)
        while len(pending) > CHUNK + 64:
            words = _UP_TO_LAST_SPACE.match(pending, CHUNK // 2, CHUNK)
            cut = words.end() if words else CHUNK
            yield pending[:cut]
            pending = pending[cut:]
    if pending:
        yield pending


def encoding_rule(name: object) -> str | None:
    return (
        None if lookup_encoding(str(name)) else "Name an encoding such as utf-8, utf-16, latin-1, cp1251 or shift_jis."
    )


def lookup_encoding(name: str) -> webencodings.Encoding | None:
    try:  # Users type the web's names ("latin1") and Python's ("latin-1").
        codec = codecs.lookup(name)
    except LookupError:
        return webencodings.lookup(name)
    return webencodings.lookup(name) or webencodings.lookup(codec.name.replace("_", "-").removesuffix("-sig"))


def decode(path: Path, encoding: str) -> Iterator[str]:
    """One file in pieces, to be passed through `in_chunks`."""
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    last = "\n"
    try:
        for piece in webencodings.iter_decode(_read_blocks(path), lookup_encoding(encoding), errors="strict")[0]:
            if "\0" in piece:
                raise _not_text(path)
            last = piece[-1:] or last
            yield newlines.decode(piece)
    except UnicodeDecodeError as error:
        if b"\0\0" in error.object:
            raise _not_text(path) from error
        raise LabError(
            f"{path} is not valid {encoding} (byte 0x{error.object[error.start]:02x}). "
            "Name its encoding, as in data.encoding=latin-1 (to evaluate, --encoding), or save it as UTF-8."
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise LabError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    # A last line is a line with or without its break, and must not run into the next file.
    yield newlines.decode("" if last in "\r\n" else "\n", final=True)


def _read_blocks(path: Path) -> Iterator[bytes]:
    too_large = LabError(f"{path} holds more than {MAX_BYTES // 2**30} GB of text, which is the limit for one file.")
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        while block := file.read(CHUNK):
            if file.tell() > MAX_BYTES:
                raise too_large
            if file.tell() == len(block) and block.startswith((b"%PDF-", b"{\\rtf")):
                raise _not_text(path)
            yield block


def _not_text(path: Path) -> LabError:
    return LabError(f"{path} is a binary file or a formatted document. Unpack it, or save it as plain text in UTF-8.")
