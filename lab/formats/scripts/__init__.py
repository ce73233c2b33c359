"""Scripts as they come: plain texts, tables of dialogue, subtitles and screenplays.

A plain text keeps its look. The others become a line for each speech, "NAME: words", or direction, "[words]".
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from lab.core.errors import LabError
from lab.formats import gutenberg, tables
from lab.formats.scripts import dialogue, final_draft, plain, screenplay, subtitles
from lab.formats.scripts.speeches import Reading, Speech
from lab.formats.text import read_chunks

SPEECHES_AT_ONCE = 10_000

_MARKUP = re.compile(r"\s*(?:<\?xml |<!doctype html|<html)", re.IGNORECASE)


def read_script(
    files: Iterable[Path],
    reading: Reading,
    format: str = "auto",
    columns: Sequence[str | int] | None = None,
    encoding: str = "utf-8",
) -> Iterator[str]:
    """The files as one text, in chunks of whole lines. Unless it is raw, MARK stands around each speaker's name."""
    if format == "raw":
        reading.formats["raw text"] += 1
        return plain.read_raw(read_chunks(files, encoding), reading)
    chunks = (chunk for file in files for chunk in _read(file, reading, format, columns, encoding))
    return plain.in_whole_lines(filter(None, chunks))


def _read(
    path: Path, reading: Reading, format: str, columns: Sequence[str | int] | None, encoding: str
) -> Iterator[str]:
    suffix = tables.suffix_of(path)
    if format == "auto":
        format = "table" if columns else _by_suffix(suffix)
    if format != "table":
        chunks = gutenberg.without_boilerplate(map(reading.tidy, read_chunks([path], encoding)), reading.left_out)
        start, chunks = plain.peek(chunks)
        if format == "auto":
            format = _by_contents(path, start)

    if format == "table":
        speeches = dialogue.read(path, columns, encoding, reading)
    elif format == "subtitles":
        speeches = subtitles.read(path, "".join(chunks), reading)
        reading.formats["subtitles"] += 1
    elif format == "screenplay":
        text = "".join(chunks)
        speeches = final_draft.read(path, text) if final_draft.looks_like(start) else screenplay.read(text, reading)
        reading.formats["a screenplay"] += 1
    else:
        reading.formats["text"] += 1
        yield from plain.read(chunks, reading)
        return
    if not speeches:
        raise LabError(f"{path} holds no speeches. To read it as it is, use data.format=text.")
    batches = (speeches[first : first + SPEECHES_AT_ONCE] for first in range(0, len(speeches), SPEECHES_AT_ONCE))
    if format == "table" and not any(speech.speaker for speech in speeches):  # a cell may hold a whole script
        yield from plain.read(("".join(f"{speech.text}\n" for speech in batch) for batch in batches), reading)
    else:
        yield from ("".join(map(Speech.line, batch)) for batch in batches)


def _by_suffix(suffix: str) -> str:
    known = {"table": tables.SUFFIXES, "subtitles": subtitles.SUFFIXES, "screenplay": screenplay.SUFFIXES}
    return next((format for format, suffixes in known.items() if suffix in suffixes), "auto")


def _by_contents(path: Path, start: str) -> str:
    if final_draft.looks_like(start):
        return "screenplay"
    signs = {"subtitles": subtitles.looks_like, "table": dialogue.looks_like, "screenplay": screenplay.looks_like}
    format = next((format for format, looks_like in signs.items() if looks_like(start)), "text")
    if format == "text" and _MARKUP.match(start):
        raise LabError(
            f"{path} is HTML or XML, and the model would learn its markup. "
            "Save it as plain text or, to read it as it is, use data.format=text."
        )
    return format
