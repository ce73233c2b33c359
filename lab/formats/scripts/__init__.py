"""Scripts as they come: plain texts, tables of dialogue, subtitles and screenplays.

A plain text keeps its look. The others become a line for each speech, "NAME: words", or direction, "[words]".
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lab.core.errors import LabError
from lab.formats import gutenberg, tables
from lab.formats.scripts import dialogue, screenplay, subtitles
from lab.formats.scripts.speeches import Reading, Speech
from lab.formats.speakers import MARK, Headings
from lab.formats.text import read_chunks

SAMPLE = 200_000  # characters at a file's start, which show its format
SPEECHES_AT_ONCE = 10_000

_TIMESTAMP = re.compile(
    r"^[ \t]*(?:[\[(]\d\d?(?::\d\d){1,2}(?:[.,]\d+)?[\])]|\d\d?:\d\d:\d\d(?:[.,]\d+)?)[ \t-]*", re.M
)


def read_script(
    files: Iterable[Path],
    reading: Reading,
    format: str = "auto",
    columns: Sequence[str | int] | None = None,
    encoding: str = "utf-8",
) -> Iterator[str]:
    """The files as one text, in chunks of whole lines. Unless it is raw, MARK stands around each speaker's name."""
    if format == "raw":
        return _raw(read_chunks(files, encoding), reading)
    chunks = (chunk for file in files for chunk in _read(file, reading, format, columns, encoding))
    return _in_whole_lines(filter(None, chunks))


def _read(
    path: Path, reading: Reading, format: str, columns: Sequence[str | int] | None, encoding: str
) -> Iterator[str]:
    suffix = tables.suffix_of(path)
    if format == "auto":
        format = "table" if columns else _by_suffix(suffix)
    if format != "table":
        chunks = gutenberg.without_boilerplate(map(reading.tidy, read_chunks([path], encoding)), reading.left_out)
        start = next(chunks, "")
        chunks = itertools.chain([start], chunks)
        if format == "auto":
            format = _by_contents(start[:SAMPLE])

    if format == "table":
        speeches = dialogue.read(path, columns, encoding, reading)
    elif format == "subtitles":
        speeches = subtitles.read(path, "".join(chunks), reading)
        reading.formats["subtitles"] += 1
    elif format == "screenplay":
        speeches = screenplay.read("".join(chunks), reading)
        reading.formats["a screenplay"] += 1
    else:
        reading.formats["text"] += 1
        yield from _plain(chunks, start[:SAMPLE], reading)
        return
    if not speeches:
        raise LabError(f"{path} holds no speeches. To read it as it is, use data.format=text.")
    for first in range(0, len(speeches), SPEECHES_AT_ONCE):
        yield "".join(map(Speech.line, speeches[first : first + SPEECHES_AT_ONCE]))


def _by_suffix(suffix: str) -> str:
    known = {"table": tables.SUFFIXES, "subtitles": subtitles.SUFFIXES, "screenplay": screenplay.SUFFIXES}
    return next((format for format, suffixes in known.items() if suffix in suffixes), "auto")


def _by_contents(start: str) -> str:
    signs = {"subtitles": subtitles.looks_like, "table": dialogue.looks_like, "screenplay": screenplay.looks_like}
    return next((format for format, looks_like in signs.items() if looks_like(start)), "text")


def _raw(chunks: Iterator[str], reading: Reading) -> Iterator[str]:
    reading.formats["raw text"] += 1
    start = next(chunks, "")
    headings = Headings.of(start[:SAMPLE])
    for lines in _in_whole_lines(itertools.chain([start], chunks)):
        reading.unmarked.update(headings.speeches(lines) if headings else ())
        yield lines


def _plain(chunks: Iterable[str], start: str, reading: Reading) -> Iterator[str]:
    bare, stamps = _TIMESTAMP.subn("", start)
    timed = stamps > 0.3 * len(re.findall(r"\S\s*?\n", start))  # a transcript
    headings, before = Headings.of(bare if timed else start), ""
    for lines in _in_whole_lines(chunks):
        lines = reading.drop("timestamps", _TIMESTAMP, lines) if timed else lines
        yield headings.mark(lines, before) if headings else lines
        before = lines


def _in_whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Tokens depend on the spaces around them, so a chunk's last line, or else its last word, is held over."""
    rest = ""
    for chunk in chunks:
        body = chunk.rstrip()
        cut = body.rfind("\n") + 1 or max(body.rfind(" ", body.rfind(MARK) + 1), 0) or len(chunk)
        yield rest + chunk[:cut]
        rest = chunk[cut:]
    yield rest
