"""Rows of a token and its numbers, as text (GloVe, word2vec, fastText), as a table or in word2vec's binary format."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import webencodings

from lab.formats.word_vectors.tabular import Columns

MAX_BYTES = 16 * 2**30  # decompressed
BLOCK = 2**20  # bytes, and the longest row
UNKNOWN = (
    "is not a word-vector file. The lab reads GloVe, word2vec (text or binary), fastText's .vec, its own npz, "
    "and CSV or TSV with a token and its numbers in each row. Each may be plain, .gz, .bz2 or in a zip."
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE | re.ASCII)
_ENDS_LIKE_TEXT = re.compile(r" ([-+\d.,e]+|-?nan|-?inf) *$", re.IGNORECASE | re.ASCII)
_COUNT_AND_WIDTH = re.compile(r" *(\d{1,12}) +(\d{1,5}) *", re.ASCII)
_EXPORTED = re.compile(r"\S* -?\d\.\d{8}e[-+]\d\d")

Rows = tuple[list[str], bytes | memoryview]  # tokens, and their vectors as float32


class Malformed(Exception):
    """The rest of a sentence that starts with the file's name."""


@dataclass
class Header:
    width: int  # 0 if this is no word-vector file
    count: int | None = None  # GloVe does not say
    binary: bool = False
    encoding: webencodings.Encoding = webencodings.UTF8
    columns: Columns | None = None  # of a table

    @classmethod
    def of(cls, start: bytes, encoding: webencodings.Encoding = webencodings.UTF8) -> "Header":
        text = webencodings.decode(start, encoding)[0]
        first, *rows = [*itertools.islice(filter(str.strip, _split_lines(text.replace("\t", " "))), 3)] or [""]
        if declared := _COUNT_AND_WIDTH.fullmatch(first):
            return cls(int(declared[2]), int(declared[1]), not all(map(_ENDS_LIKE_TEXT.search, rows)), encoding)
        width = _trailing_numbers(first)
        if columns := Columns.of(text, needs_headings=width > 1):
            return cls(len(columns.vector), encoding=encoding, columns=columns)
        # One number for each token is a list of counts or of ratings, unless the lab wrote it.
        is_other = "\0" in first or (width == 1 and not _EXPORTED.fullmatch(first))
        return cls(0 if is_other else width, encoding=encoding)


def parse(blocks: Iterator[bytes], encoding: webencodings.Encoding) -> tuple[list[str], np.ndarray]:
    start = next(blocks, b"")
    header = Header.of(start, encoding)
    if not header.width:
        raise Malformed(UNKNOWN)
    tokens: list[str] = []
    # Room for all that the header announces, or else a bytearray, which grows in place: the matrix is never held twice.
    size, end = 4 * header.width * (header.count or 0), 0
    numbers: Any = np.empty(size, np.uint8).data if 0 < size <= MAX_BYTES else bytearray()
    rows = _binary if header.binary else _table if header.columns else _text
    for more_tokens, more_numbers in rows(itertools.chain([start], blocks), header):
        tokens += more_tokens
        if header.count is None or len(tokens) <= header.count:
            numbers[end : (end := end + len(more_numbers))] = more_numbers
    is_bare = header.count is None and not (header.columns and header.columns.headed)
    # Whole numbers may be tokens, such as the nodes of a graph.
    if is_bare and all(map(_NUMBER.fullmatch, tokens)) and any("." in token for token in tokens):
        raise Malformed("has numbers but no tokens. Put each vector's token at the start of its row.")
    if header.count not in (None, len(tokens)):
        raise Malformed(f"has {len(tokens):,} vectors, and its first line says {header.count:,}. Is it complete?")
    return tokens, np.frombuffer(numbers, "<f4").reshape(len(tokens), header.width)


def _binary(blocks: Iterator[bytes], header: Header) -> Iterator[Rows]:
    size, rest = 4 * header.width, b""
    row = re.compile(rb"([^ ]*+ ).{%d}|.+" % size, re.DOTALL)  # or the start of a row, which gives an empty token
    for block in itertools.chain([next(blocks).partition(b"\n")[2]], blocks):
        rest += block
        if tokens := [*filter(None, row.findall(rest))]:
            ends = np.cumsum(np.fromiter(map(len, tokens), np.intp) + size)
            at_every_byte: np.ndarray = np.ndarray(len(rest) - size + 1, f"V{size}", rest, strides=1)
            joined = b"".join(tokens).replace(b" \n", b" ").lstrip(b"\n")  # a line break after a vector is optional
            if b"\n" in joined:
                break
            words = header.encoding.codec_info.decode(joined, "surrogateescape")[0].split(" ")[:-1]
            yield words, at_every_byte[ends - size].view(np.uint8).data
            rest = rest[ends[-1] :]
        if len(rest) > BLOCK:
            break
    if rest.strip():
        raise Malformed(f"is cut short or damaged: its rows are not a token and {header.width} numbers each.")


def _table(blocks: Iterable[bytes], header: Header) -> Iterator[Rows]:
    assert header.columns
    numbers = itertools.count(1)
    lines = (line for line, _ in zip(itertools.chain.from_iterable(_lines(blocks, header)), numbers, strict=False))
    try:
        yield from header.columns.rows(lines)
    except ValueError as error:
        raise Malformed(f"line {next(numbers) - 1:,} is not a token and {header.width} numbers.") from error


def _text(blocks: Iterable[bytes], header: Header) -> Iterator[Rows]:
    done, header_due = 0, header.count is not None
    for block in _lines(blocks, header):
        lines = [line.replace("\t", " ") for line in block]
        if header_due and lines:
            lines[next(number for number, line in enumerate(lines) if line.strip())], header_due = "", False
        if any(line.strip() for line in lines):
            yield _regular_rows(lines, header.width) or _irregular_rows(lines, header.width, done)
        done += len(lines)


def _lines(blocks: Iterable[bytes], header: Header) -> Iterator[list[str]]:
    rest = ""
    for piece in itertools.chain(webencodings.iter_decode(blocks, header.encoding, "surrogateescape")[0], "\n"):
        *lines, rest = _split_lines(rest + piece)
        if len(rest) > BLOCK:
            raise Malformed(f"has a line of over {BLOCK:,} characters.")
        yield lines


def _split_lines(text: str) -> list[str]:
    if "\r" in text:  # old Macs end lines with nothing else
        text = text.replace("\r", "" if "\r\n" in text else "\n")
    return text.split("\n")  # splitlines() would also split at the token U+0085


def _regular_rows(lines: list[str], width: int) -> Rows | None:
    tokens, _, numbers = zip(*[line.partition(" ") for line in lines if line], strict=True)
    if all(map(str.strip, numbers)):
        with suppress(ValueError):
            matrix = np.loadtxt(numbers, "<f4", comments=None, ndmin=2)
            if matrix.shape == (len(tokens), width):
                return list(tokens), matrix.tobytes()
    return None


def _irregular_rows(lines: list[str], width: int, lines_before: int) -> Rows:
    """Slowly, for lines among which is a token with spaces inside, or a mistake."""
    tokens, vectors = [], []
    for number, line in enumerate(lines, lines_before + 1):
        if not line.strip():
            continue
        fields = re.split(" +", line.rstrip(" "))
        words, numbers = fields[:-width], fields[-width:]
        # "route 66" may be a token, but "route 0.66" is a token and one number too many.
        too_many = len(words) > 1 and "." in words[-1] and _NUMBER.fullmatch(words[-1])
        if not words or too_many or not all(map(_NUMBER.fullmatch, numbers)):
            raise Malformed(f"line {number:,} is not a token and {width} numbers: {line[:40]!r}")
        tokens.append(" ".join(words))
        vectors.append(numbers)
    return tokens, np.array(vectors, "<f4").tobytes()


def _trailing_numbers(line: str) -> int:
    return len(list(itertools.takewhile(_NUMBER.fullmatch, filter(None, reversed(line.split(" ")[1:])))))
