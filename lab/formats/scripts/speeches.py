"""What every kind of script is read into."""

import html
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lab.formats.speakers import EXTENSION, MARK, marked

SAMPLE = 200_000  # characters at a file's start, which show its format

_TAG = re.compile(r"<rt>[^<]*|</?(?:[biuscvp]|em|strong|font|span|br|ruby|rt|lang|pre)\b[^<>]*>|<[\d:.]+>", re.I)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_ENTITY = re.compile(r"&#?\w+;")
_DIRECTION_MARK = re.compile("[\u200e\u200f\u202a-\u202e]")  # left to right, and right to left
_BRACKETED = re.compile(r"\[[^\]]*\]|\([^)]*\)|（[^）]*）")
_NAME_AND_ASIDE = re.compile(r"(.+?)\s*([(\[].*[)\]])")


class Speech(NamedTuple):
    """A stage direction is a speech by nobody, in brackets."""

    speaker: str
    text: str

    @classmethod
    def of(cls, cue: str, text: str) -> "Speech":
        """From a name as a script gives it: "MARGIT (V.O.):" is MARGIT, and "(to Teo)" belongs to what she says."""
        name, aside = _name_and_aside(cue)
        return cls(name, f"{aside} {text}" if aside else text)

    @classmethod
    def direction(cls, text: str) -> "Speech":
        return cls("", text if is_bracketed(text) else f"[{text}]")

    @classmethod
    def under(cls, cue: str, lines: list[str]) -> "Speech":
        """A screenplay's lines under a cue, or under none."""
        return cls.of(cue, " ".join(lines)) if cue else cls.direction(" ".join(lines))

    def line(self) -> str:
        text = " ".join(self.text.replace(MARK, "").split())
        return f"{marked(self.speaker)}: {text}\n" if self.speaker else f"{text}\n"


@dataclass
class Reading:
    """How the files were read, for the user."""

    formats: Counter[str] = field(default_factory=Counter)  # files of each
    left_out: Counter[str] = field(default_factory=Counter)  # how many of what, such as "timestamps"
    unmarked: Counter[str] = field(default_factory=Counter)  # the speeches of each speaker in a raw text

    def drop(self, what: str, pattern: re.Pattern[str], text: str, instead: str = "") -> str:
        text, count = pattern.subn(instead, text)
        self.left_out[what] += count
        return text

    def tidy(self, text: str) -> str:
        """Without what would hide a name or a timestamp, such as the byte order mark of a file that was appended."""
        text = self.drop("colour codes", _COLOUR_CODE, text) if "\x1b" in text else text
        return text.replace("\xa0", " ").replace("\ufeff", "")

    def without_markup(self, text: str) -> str:
        if "<" in text:
            text = self.drop("markup tags", _TAG, re.sub(r"(?i)<br ?/?>", " ", text))
        if "&" in text:
            text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        return text if text.isascii() else _DIRECTION_MARK.sub("", text)


def is_bracketed(text: str) -> bool:
    return bool(_BRACKETED.fullmatch(text))


@lru_cache(maxsize=4096)
def _name_and_aside(cue: str) -> tuple[str, str]:
    name, aside = EXTENSION.sub("", cue.replace(MARK, "").strip().rstrip(":：")).strip(), ""
    if is_bracketed(name):
        name = name[1:-1].strip()
    elif parts := _NAME_AND_ASIDE.fullmatch(name):
        name, aside = parts.groups()
    return re.sub(r"^[\W_]+|[*_]+$", "", name), aside
