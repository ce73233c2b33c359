"""Screenplays in Fountain or in plain text, indented or not. A cue is the line that names who speaks next."""

import re
import statistics
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from lab.formats.scripts.speeches import Reading, Speech, is_bracketed
from lab.formats.speakers import SCENE_HEADING, is_name

SUFFIXES = {".fountain", ".spmd", ".fdx"}
TITLE_PAGE = 60  # lines, at most

_SCENE = re.compile(rf"(?:[A-Z]?\d+[A-Z]?\.?\s+)?((?i:{SCENE_HEADING}).*?)(?:\s*#[\w.-]+#|\s\s+[A-Z]?\d+[A-Z]?\.?)?")
_TRANSITION = re.compile(r"[A-Z ]+ TO:|(?:FADE|CUT) (?:IN|OUT|UP|TO)\b[A-Z ]*[.:]?|THE END\.?")
_CUE = re.compile(r"([^(:!?\[]*[^\s(:!?\[,^-])((?:\s*\([^()]*\))*):?\s*\^?")
_MAC = re.compile(r"\bMa?c")  # as in "McCOY"
_FOUNTAIN_MARK = re.compile(r"^[!~]|^> *| *<$")  # of action, lyrics and centred text
_INLINE = re.compile(r"([^(:!?\[]+(?:\([^()]*\))?):\s+(\S.*)")
_FOUNTAIN_TITLE = re.compile(r"\A\s*(?i:Title|Credit|Authors?|Source|Draft date|Contact|Copyright):.*\n(?:.+\n)*")
_CREDIT = re.compile(r"\bby$|^by\b|\b(?:written|screenplay|teleplay|story|script)\b.* by\b|\bdraft\b|copyright|©", re.I)
_NOTES = re.compile(r"/\*(?:(?!/\*).)*?\*/|\[\[(?:(?!\[\[).)*?\]\]|^(?:#+(?![#\d])|=(?!=))[^\n]*", re.S | re.M)
_EMPHASIS = re.compile(r"(?<![\\\w])(\*{1,3}|_)(?=\S)([^\n]{1,300}?)(?<=[^\s\\])\1(?!\w)")
_FURNITURE = re.compile(
    r"^(?:(?:(?<=\n\n) *+| {40,}+)(?:Page )?\d{1,3}[A-Z]?\.?"  # page numbers
    r"|(?<=\n\n)(?=.*    \d)(?!.*(?:INT|EXT)) *+\S.{0,70} {4}\d{1,3}\."  # running heads
    r"| *+(?:[-=_*]{3,}|(?:\d+[A-Z]?\.? +)?\(?(?:CONTINUED|OMITTED)\b[^a-z\n]*))$"  # breaks
    r"|\*(?<=  \*)$",  # the star on a revised line
    re.MULTILINE,
)


class _Line(NamedTuple):
    indent: int
    text: str


def looks_like(start: str) -> bool:
    """Cues open many of its paragraphs, or it has scene headings and is laid out for the page."""
    lines = _lines(re.sub(r"</?b>", "", start))
    written = [line for line in lines if line.text]
    cues = Counter(name for line in written if (name := _cue(line.text)) and line.text[-1] not in ".:")
    recurring = [count for count in cues.values() if count > 1]
    scenes = sum(bool(_SCENE.fullmatch(line.text)) and line.text.isupper() for line in written)
    if scenes >= 3 and sum(line.indent > 1 for line in written) > 0.2 * len(written):
        return True
    paragraphs = len(lines) - len(written)
    many = sum(recurring) > max(0.2 * min(paragraphs, len(written) / 2), 0.05 * len(written))
    return (len(recurring) > 1 and many) or (bool(cues) and bool(_FOUNTAIN_TITLE.match(start)) and scenes > 0)


def read(text: str, reading: Reading) -> list[Speech]:
    text = reading.drop("title pages", _FOUNTAIN_TITLE, reading.without_markup(text))
    if text.count("\n  \n") < text.count("\n\n") / 2:  # Fountain's blank line inside a speech
        text = text.replace("\n  \n", "\n")
    text = "\n".join(line.rstrip() for line in text.replace("\f", "\n").expandtabs().split("\n"))
    text = reading.drop("notes", _NOTES, text)
    for _ in range(2):  # bold inside underlined
        text = reading.drop("markup tags", _EMPHASIS, text, r"\2")
    text = reading.drop("page numbers and marks", _FURNITURE, text.replace("\\*", "*"))
    lines = _without_title_page(_lines(text), reading)
    layout = _Layout(lines)

    blocks: list[tuple[str, list[str]]] = []  # a cue, or "" for a direction, and the lines under it
    is_open, broken, indent = False, False, None  # `indent` is that of the spoken lines
    for place, line in enumerate(lines):
        cue, parts = blocks[-1] if blocks else ("", [])
        awaited = is_open and bool(cue) and all(map(is_bracketed, parts[:3]))  # nothing has been said yet
        if not line.text:
            is_open = awaited and layout.spaced
        elif line.text.upper() == "(MORE)":  # the speech goes on overleaf
            broken = True
        elif not awaited and (heading := _heading(line.text)):
            blocks.append(("", [heading]))
            is_open = False
        elif not awaited and (opening := layout.opening(place)):
            if not (broken and Speech.of(opening[0], "").speaker == Speech.of(cue, "").speaker):
                blocks.append(opening)
            is_open, broken, indent = True, False, None
        else:
            if cue and indent is not None:
                is_open = (is_open and line.indent > indent - 4) or line.indent == indent > layout.margin + 3
            if not is_open:
                blocks.append(("", parts := []))
            elif indent is None and not layout.inline and not line.text.startswith("("):
                indent = min(line.indent, lines[place - 1].indent) if parts else line.indent
            parts.append(_FOUNTAIN_MARK.sub("", line.text) if line.text[0] in "!~>" else line.text)
            is_open = True
    return [Speech.under(cue, parts) for cue, parts in blocks if parts]


class _Layout:
    """How this screenplay sets its cues apart from other lines in capitals."""

    def __init__(self, lines: list[_Line]) -> None:
        self.lines = [*lines, _Line(0, "")]  # which is also the line before the first
        self.names = [_cue(line.text) for line in lines]
        self.cast = {name for name, count in Counter(self.names).items() if name and count > 1}
        sure = [place for place, name in enumerate(self.names) if name in self.cast]
        sure = sure or [place for place, name in enumerate(self.names) if name]
        self.inline = sum(bool(_inline(line.text)) for line in lines) > 2 * len(sure)  # "HAN: You all right?"
        self.spaced = sum(not self.lines[place + 1].text for place in sure) > 0.7 * len(sure)  # a blank line follows
        self.indent = statistics.median([lines[place].indent for place in sure] or [0])
        indents = sorted(line.indent for line in lines if line.text) or [0]
        self.margin = indents[len(indents) // 20]

    def opening(self, place: int) -> tuple[str, list[str]] | None:
        """The cue, and what is said on the same line, if a speech starts here."""
        before, line, after = (self.lines[place + step] for step in (-1, 0, 1))
        if self.inline:
            return _inline(line.text)
        name = self.names[place]
        if not name or not (after.text or self.spaced):
            return None
        if bool(after.text) and line.indent > max(after.indent, before.indent) + 3:
            return line.text.strip("@^ "), []
        in_place = line.indent > self.indent - 10 and (not before.text or name in self.cast)
        return (line.text.strip("@^ "), []) if in_place else None


def _lines(text: str) -> list[_Line]:
    return [_Line(len(line) - len(line.lstrip()), line.strip()) for line in text.expandtabs().split("\n")]


@lru_cache(maxsize=4096)
def _cue(text: str) -> str:
    """The name, if the line may be a cue."""
    if len(text) >= 100 or not (match := _CUE.fullmatch(text)):
        return ""
    if (name := match[1]).startswith("@"):
        return name[1:]
    return name if _MAC.sub("", name).isupper() and is_name(name) and not _heading(text) else ""


def _inline(text: str) -> tuple[str, list[str]] | None:
    match = _INLINE.fullmatch(text) if ":" in text else None
    return (match[1], [match[2]]) if match and _cue(match[1].strip()) else None


@lru_cache(maxsize=4096)
def _heading(text: str) -> str:
    """A scene heading without its numbers, or a transition."""
    if text.startswith(".") and text[1:2].isalnum():  # Fountain's way to force one
        return re.sub(r"\s*#[\w.-]+#$", "", text[1:])
    if len(text) < 200 and (scene := _SCENE.fullmatch(text)) and (scene[1][:3].isupper() or scene[1][3:4] == "."):
        return scene[1]
    return text if _TRANSITION.fullmatch(text) else ""


def _without_title_page(lines: list[_Line], reading: Reading) -> list[_Line]:
    """It has a credit or is centred. The first scene, speech, or sentence after a credit ends it."""
    cues, credited = Counter(_cue(line.text) for line in lines[:10_000]), False
    for place, (line, after) in enumerate(pairwise(lines[:TITLE_PAGE])):
        credit, name = bool(_CREDIT.search(line.text)), _cue(line.text)
        speech = _inline(line.text) or (name and re.search(r"^\(|[a-z].*[.?!]$", after.text))
        sentence = len(line.text.split()) > 6 and not line.text.isupper()
        if heading := _heading(line.text):
            credited |= min((each.indent for each in lines[:place] if each.text), default=0) > line.indent + 8
        if heading or (not credit and (speech or (credited and (sentence or (name and cues[name] > 1))))):
            reading.left_out["title pages"] += credited
            return lines[place:] if credited else lines
        if name and after.text and cues[name] > 1 and not _CREDIT.match(after.text):
            break  # a wrapped speech, in which "by" or "draft" is no credit
        credited |= credit and len(line.text) < 70
    return lines
