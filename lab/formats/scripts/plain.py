"""Plain texts, which keep their look. Only transcripts and chat logs are rewritten, to open with names."""

import itertools
import re
from collections.abc import Iterable, Iterator

from lab.formats.scripts.speeches import SAMPLE, Reading
from lab.formats.speakers import MARK, Headings

_CLOCK = r"\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?:[ \u202f]?[AaPp]\.?[Mm]\.?)?"
_DATE = r"\d{1,4}[./-]\d\d?[./-]\d{1,4},?[ T]"
_NAME = r"[^\W\d_][^\n:()\[\]<>]{0,39}?"
_TIMESTAMP = re.compile(
    rf"^[ \t\u200e]*(?:[\[(](?:{_DATE})?{_CLOCK}(?: *-+>? *{_CLOCK})?[\])]"
    rf"|{_DATE}{_CLOCK}|\d\d?:\d\d:\d\d(?:[.,]\d+)?)[ \t-]*",
    re.MULTILINE,
)
# What is left out, and the headings that have it. The group is the name.
_ODD_HEADINGS = [
    ("timestamps", rf"^({_NAME})(?::? *[\[(]{_CLOCK}[\])]:?|(?:  +|\t){_CLOCK} *$)"),  # Ann (01:30):
    ("brackets around names", rf"^[\[<]({_NAME})[\]>]:?(?= +\S)"),  # [Ann] and <Ann>
    ("bullets and line numbers", rf"^(?:[-*•]|\d+[.)]?) +[_*]*({_NAME})[_*]*:[_*]*(?=\s)"),  # - **Ann**:
    ("dashes after names", r"^([A-Z][A-Z0-9.' ]{1,30}?) [-–—](?= \S)"),  # ANN - Yes.
]


def read(chunks: Iterable[str], reading: Reading) -> Iterator[str]:
    """Whole lines, with MARK around each speaker's name."""
    start, chunks = peek(chunks)
    rewrites = []
    enough = 0.3 * len(re.findall(r"\S\s*?\n", start))
    if len(_TIMESTAMP.findall(start)) > enough:
        rewrites.append(("timestamps", _TIMESTAMP, ""))
        start = _TIMESTAMP.sub("", start)
    for what, heading in _ODD_HEADINGS:
        pattern = re.compile(heading, re.MULTILINE)
        names = pattern.findall(start)
        if len(names) > enough and 2 * len(set(names)) < len(names):  # speakers recur, unlike a glossary's terms
            rewrites.append((what, pattern, r"\1:"))
            start = pattern.sub(r"\1:", start)

    headings, before = Headings.of(start), ""
    for lines in in_whole_lines(chunks):
        for what, pattern, instead in rewrites:
            lines = reading.drop(what, pattern, lines, instead)
        yield headings.mark(lines, before) if headings else lines
        before = lines


def read_raw(chunks: Iterable[str], reading: Reading) -> Iterator[str]:
    """Whole lines as they are. Their speakers are only counted."""
    start, chunks = peek(chunks)
    headings = Headings.of(start)
    for lines in in_whole_lines(chunks):
        reading.unmarked.update(headings.speeches(lines) if headings else ())
        yield lines


def peek(chunks: Iterable[str]) -> tuple[str, Iterator[str]]:
    """The start of a text, and all of its chunks."""
    chunks = iter(chunks)
    first = next(chunks, "")
    return first[:SAMPLE], itertools.chain([first], chunks)


def in_whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """Tokens depend on the spaces around them, so a chunk's last line, or else its last word, is held over."""
    rest = ""
    for chunk in chunks:
        body = chunk.rstrip()
        cut = body.rfind("\n") + 1 or max(body.rfind(" ", body.rfind(MARK) + 1), 0) or len(chunk)
        yield rest + chunk[:cut]
        rest = chunk[cut:]
    yield rest
