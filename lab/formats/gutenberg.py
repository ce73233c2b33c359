"""Leaving out the header and the licence that Project Gutenberg puts around a book."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

REACH = 30_000  # characters; no header or licence is longer
LEFT_OUT = "lines of Project Gutenberg's header and licence"

_MENTION = re.compile("Gutenberg|GUTENBERG|SMALL PRINT|new eBooks")
_START = re.compile(
    r"^[^\w\n]*(?:START OF TH\w+ (?:COPYRIGHTED )?PROJECT GUTENBERG[^*]{0,300}\*|END\W+THE SMALL PRINT!).*\n"
    r"(?:\s*(?:Produced by|E-?text prepared by|This e\w+ was (?:produced|prepared)|Transcribed (?:from|by))(?:.+\n)+)?"
    r"(?:[ \t]*\n)*",
    re.MULTILINE,
)
_END = re.compile(
    r"^(?:[^\w\n]*END OF TH\w+ (?:COPYRIGHTED )?PROJECT GUTENBERG|End of (?:[Tt]h\w+ )?Project Gutenberg)", re.MULTILINE
)
_REST_OF_PARAGRAPH = re.compile(r".*(?:\n.+)*\n*")


def without_boilerplate(chunks: Iterable[str], left_out: Counter[str]) -> Iterator[str]:
    """The chunks of a text that holds any number of books. The lines that are dropped are counted in `left_out`."""
    held = ""
    for chunk in chunks:
        if not _MENTION.search(held[-REACH:] + chunk[:REACH]):
            yield from _strip(held, left_out)
            held = ""
        held += chunk
    yield from _strip(held, left_out)


def _strip(text: str, left_out: Counter[str]) -> Iterator[str]:
    while span := _first_boilerplate(text):
        left_out[LEFT_OUT] += text.count("\n", *span)
        text = text[: span[0]] + text[span[1] :]
    if text:
        yield text


def _first_boilerplate(text: str) -> tuple[int, int] | None:
    # The markers are slow to search for, so only the part of the text around the name is searched.
    if not (names := [name for name in ("GUTENBERG", "Gutenberg") if name in text]):
        return None
    around = max(0, min(map(text.find, names)) - REACH), max(map(text.rfind, names)) + REACH
    start, end = _START.search(text, *around), _END.search(text, *around)
    if start and not (end and end.start() < start.start()):
        first = _MENTION.search(text, max(0, start.start() - REACH))
        assert first  # the marker is a mention itself
        return text.rfind("\n", 0, first.start()) + 1, start.end()
    if not end:
        return None
    if start and start.start() < end.start() + REACH:  # the next book follows
        return end.start(), start.end()
    *_, last = _MENTION.finditer(text, end.start(), end.start() + REACH)
    rest = _REST_OF_PARAGRAPH.match(text, last.end(), last.end() + 1000)
    return end.start(), rest.end() if rest else last.end()
