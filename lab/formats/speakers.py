"""Speakers' names: how they are compared, and where they stand in a plain text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

MARK = "\0"  # stands on both sides of a speaker's name; no text file may hold it
SCENE_HEADING = r"(?:INT\.?/EXT|EXT\.?/INT|INT|EXT|EST(?=\.)|I/E|INTERIOR|EXTERIOR)(?:[.:\s]|$)"

# How a screenplay says where a voice comes from, or that it goes on: (V.O.), (O.S.), (CONT'D).
EXTENSION = re.compile(
    r"[\s_]{0,80}\(\s*(?:(?:V\W?O|O\W?[SC]|CONT(?:\W?D|INUED|INUING)?|(?:VOICE\W?OVER|OFF\W?(?:SCREEN|CAMERA|STAGE)?))"
    r"[.,;/ ]*)+(?:\)|$)",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    rf"{SCENE_HEADING}|(?:act|scene|chapter|episode|setting|fade (?:in|out)|https?)(?:\s|$)|(?:\w+ ){{1,2}}to$",
    re.IGNORECASE,
)
_PADDING = " \t_"
_TITLE = r"(?i:Mrs?|Ms|Dr|St|Rev|Prof|Capt|Col|Gen|Sgt|Lt|Hon|Mme|Mlle|Sra?|Fr)\.|[^\W\d]\."
_ASIDE = r"(?:[ _]?[(\[][^\n:]{0,80}?)?"
_HEADING = r"\n(?P<blank>[ \t]*\n)?[ \t]*+(?P<bold>[_*]{1,2})?(?P<name>%s)(?(bold)[_*]*)(?P<end>%s)(?(bold)[_*]*)%s"
_BY_COLON = re.compile(_HEADING % (r"[^\W_][^\n:：()\[\]!?;\"“”<>*]{0,39}+", _ASIDE + "[:：]", r"(?![\d/])"))
_BY_STOP = re.compile(
    _HEADING
    % (
        rf"(?:(?:{_TITLE}) ?)*+[^\W_][\w'’-]*?(?: [\w'’-]+?){{0,3}}?",
        r"(?: ?[(\[][^\n]{0,80}?[)\]])?\.",
        r"(?=[ \t]+\S|[—–-]|(?(blank)|(?<=[^a-z]\.))[ \t]*\n[ \t]*\S)",  # alone, it opens a paragraph or is in capitals
    )
)


def name_key(name: str) -> str:
    """The same for all ways to write or type one name, such as "MR. PLUMB", "Mr_Plumb:" and "mr plumb (V.O.)"."""
    name = EXTENSION.sub("", unicodedata.normalize("NFC", name)).replace("’", "'")
    return " ".join(re.sub(r"[_.:：]", " ", name).casefold().split())


@lru_cache(maxsize=4096)
def is_name(text: str) -> bool:
    return text[:1].isalnum() and len(text) <= 40 and len(text.split()) <= 5 and not _NO_NAME.match(text)


@lru_cache(maxsize=4096)
def marked(name: str) -> str:
    return MARK + " ".join(name.split()) + MARK


class Headings(NamedTuple):
    """The way in which a plain text opens its speeches, as "JERRY:" or as "Lady Bracknell." do."""

    pattern: re.Pattern[str]
    cast: Container[str]  # names that recur, and so count wherever they open a line
    after_blank: bool  # other names count only after a blank line
    capitalised: bool  # and only if they do not start in lower case

    @classmethod
    def of(cls, sample: str) -> "Headings | None":
        """None for prose, which has a few lines that look like headings."""
        sample = "\n\n" + sample
        best, most = None, 0
        for pattern, needed in [(_BY_COLON, 0.1), (_BY_STOP, 0.2)]:
            found = [(written.rstrip(_PADDING), blank) for blank, _, written, _ in pattern.findall(sample)]
            found = [
                (name, blank) for name, blank in found if is_name(name) and (pattern is _BY_COLON or _is_title(name))
            ]
            counts = Counter(name for name, _ in found)
            if len(found) > 10 or pattern is _BY_STOP:  # in a short scene, each may speak only once
                found = [(name, blank) for name, blank in found if counts[name] > 1]
            after_blank = sum(bool(blank) for _, blank in found) > 0.7 * len(found)
            places = len(re.findall(r"\n[ \t]*\n[ \t]*\S" if after_blank else r"\n[ \t]*\S", sample))
            if len(found) > max(1, most, needed * places):
                cast = {name for name, blank in found if blank or not after_blank}
                capitalised = sum(name[0].islower() for name, _ in found) < 0.1 * len(found)
                best, most = cls(pattern, cast, after_blank, capitalised), len(found)
        return best

    def mark(self, lines: str, before: str = "") -> str:
        """Whole lines, with MARK around each speaker's name. They follow the text `before`."""
        opening = "\n" if before and before[len(before.rstrip()) :].count("\n") < 2 else "\n\n"
        return self.pattern.sub(self._mark, opening + lines)[len(opening) :]

    def speeches(self, lines: str) -> Counter[str]:
        """How often each speaker opens a line."""
        counts = Counter[str]()
        for (blank, _, written, _), times in Counter(self.pattern.findall("\n\n" + lines)).items():
            if self._speaks(name := written.rstrip(_PADDING), blank):
                counts[name] += times
        return counts

    def _mark(self, match: re.Match[str]) -> str:
        blank, _, written, end = match.groups("")
        if not self._speaks(name := written.rstrip(_PADDING), blank):
            return match[0]
        return f"\n{blank}{marked(name)}{written[len(name) :].replace('_', '')}{end}"

    def _speaks(self, name: str, blank: str) -> bool:
        if name in self.cast:
            return True
        in_place = bool(blank) or not self.after_blank
        return in_place and is_name(name) and (_is_title(name) or not (self.capitalised or self.pattern is _BY_STOP))


def mark_known(text: str, keys: Container[str]) -> str:
    """Mark the names with these keys where they open a line of a prime, which may end with one."""

    def mark(line: str) -> str:
        ends = [end.start() for end in re.finditer(r"(?<=[^\s.:_])(?:\.? ?[:：(\[]|\.|\s*$)", line[:60])]
        end = max((end for end in ends if name_key(line[:end]) in keys and ":" not in line[:end]), default=0)
        return marked(line[:end]) + line[end:] if end else line

    return "\n".join(map(mark, text.replace(MARK, "").split("\n")))


def _is_title(name: str) -> bool:
    """Whether it starts with a capital, and has no other long word in lower case than its last: "Second murderer"."""
    first, *others = name.split()
    return not first[0].islower() and not any(word.islower() and len(word) > 3 for word in others[:-1])
