"""What every kind of script is read into."""

import html
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from lab.formats.speakers import EXTENSION, MARK, marked

_TAG = re.compile(r"<rt>[^<]*|</?(?:[biuscvp]|em|strong|font|span|br|ruby|rt|lang|pre)\b[^<>]*>|<[\d:.]+>", re.I)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_ENTITY = re.compile(r"&#?\w+;")
_NAME_AND_ASIDE = re.compile(r"(.+?)\s*([(\[].*[)\]])")


class Speech(NamedTuple):
    """A stage direction is a speech by nobody, in brackets."""

    speaker: str
    text: str

    @classmethod
    def of(cls, cue: str, text: str) -> "Speech":
        """From a name as a script gives it: "MARGIT (V.O.):" is MARGIT, and "(to Teo)" belongs to what she says."""
        name = EXTENSION.sub("", cue.strip().rstrip(":：")).strip()
        if parts := _NAME_AND_ASIDE.fullmatch(name):
            name, text = parts[1], f"{parts[2]} {text}"
        return cls(re.sub(r"^[\W_]+", "", name), text)

    @classmethod
    def direction(cls, text: str) -> "Speech":
        return cls("", text if is_bracketed(text) else f"[{text}]")

    def line(self) -> str:
        speaker, text = (part.replace(MARK, "") for part in self)
        return (f"{marked(speaker)}: " if speaker else "") + " ".join(text.split()) + "\n"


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
        return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def is_bracketed(text: str) -> bool:
    return bool(re.fullmatch(r"\[[^\]]*\]|\([^)]*\)", text))
