"""How subtitles name a speaker, as in "ANN: Yes." and "[Ann] Yes.". Brackets hold sounds too, as in "[sighs] Yes."."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from lab.formats.speakers import is_name

_ASIDE = r"[(\[][^:]{0,80}[)\]]"
_BY_COLON = re.compile(rf"({_ASIDE})?\s*([^:：()\[\]!?。，]{{1,40}}?)\s*({_ASIDE})?(?::\s+|:$|：)")
_BY_BRACKETS = re.compile(r"([\[(（【])\s*([^\])）】\n]{1,60}?)\s*[\])）】]([:：]?)\s*")
_ROLE = re.compile(
    r"(?:(?:young|old|little|male|female) )?"
    r"(?:(?:wo)?man|boy|girl|child|kid|narrator|announcer|reporter|host|interviewer|speaker|voice|operator|officer"
    r"|guard|soldier|doctor|nurse|driver|waiter|waitress|student|teacher|both|all)(?: #?\d+)?(?![\w'’-])",
    re.IGNORECASE,
)


class Labels:
    """Those of one file. Each of its `lines` comes with whether it opens a cue or a speech after a dash."""

    def __init__(self, lines: Sequence[tuple[str, bool]], voices: int) -> None:
        """`voices` counts the lines whose speaker the file's markup names."""
        self.openings = sum(opens for _, opens in lines)
        self.in_brackets = self._names_in_brackets(lines)
        self.counts = Counter(match[2] for text, _ in lines if (match := _by_colon(text)))
        labels = self.counts.total() + sum(self.in_brackets.values())
        self.are_usual = labels + voices > 0.5 * self.openings  # as in a meeting's transcript
        self.are_common = labels > 0.1 * self.openings
        self.all_capitals = sum(text.isupper() for text, _ in lines) > 0.7 * len(lines)

    def split(self, text: str, opens: bool) -> tuple[str, str]:
        """The speaker's name, or "", and the rest of the line."""
        if (match := _BY_BRACKETS.match(text)) and match[2] in self.in_brackets:
            name, aside = _name_and_aside(match[2])
            return name, f"({aside}) " * bool(aside) + text[match.end() :]
        if (match := _by_colon(text)) and self._is_speaker(match[2], opens):
            return match[2] + (match[3] or ""), f"{match[1] or ''} {text[match.end() :]}".strip()
        return "", text

    def _is_speaker(self, name: str, opens: bool) -> bool:
        """Subtitles for the deaf name a speaker in capitals. Other names must recur, or stand in most cues."""
        recurs = self.counts[name] > 1
        if not is_name(name) or name[0].islower():
            return False
        if "," in name:  # "Lee, Ann", but not "Well, listen"
            return recurs and self.are_common and not any(word.islower() for word in name.split())
        if name.isupper() and (recurs or not self.all_capitals):
            return True
        return (recurs and self.are_common) or (self.are_usual and opens)

    def _names_in_brackets(self, lines: Sequence[tuple[str, bool]]) -> dict[str, int]:
        """The labels that name a speaker, with their counts. Words follow a name, while a sound often stands alone."""
        heads, alone, sure = Counter[str](), Counter[str](), set[str]()
        for (text, _), (below, opens) in zip(lines, [*lines[1:], ("", True)], strict=False):
            if match := _BY_BRACKETS.match(text):
                words = _BY_BRACKETS.sub("", text if opens else text + below)
                (heads if words and not _by_colon(text) else alone)[match[2]] += 1
                sure.update([match[2]] if match[3] or match[1] == "（" else ())  # the way of Japanese subtitles
        if not heads:
            return {}
        # Netflix's style has sounds in lower case, so that a capital shows a name. In others, somebody must say it.
        small = sum(count for label, count in (heads + alone).items() if label[0].islower())
        by_case = small > sum(count for label, count in alone.items() if label[0].isupper())
        spoken = _BY_BRACKETS.sub("\n", "\n".join(text for text, _ in lines))
        proper = {word.casefold() for word in set(re.findall(r"(?<=[\w,] )\w+", spoken)) if word.istitle()}

        def names(label: str) -> bool:
            name, aside = _name_and_aside(label)
            if not is_name(name) or heads[label] < 3 * alone[label]:
                return False
            if label in sure or _ROLE.fullmatch(name):
                return True
            if name[0].islower() or (aside and "," not in label and name not in heads):  # "[French accent]"
                return False
            is_said = proper.issuperset(re.findall(r"\w+", name.casefold()))
            return (by_case and not name.isupper()) or is_said or heads.total() > 0.5 * self.openings

        return {label: count for label, count in heads.items() if names(label)}


def _by_colon(text: str) -> re.Match[str] | None:
    return _BY_COLON.match(text) if ":" in text or "：" in text else None


def _name_and_aside(label: str) -> tuple[str, str]:
    """As in "Dr. Lee on phone", "man 2 laughing" and "ANN, SOFTLY"."""
    head = re.split("[,;]", label)[0]
    capitalised = " ".join(takewhile(lambda word: not word.islower() or word in ("and", "of", "the"), head.split()))
    role = _ROLE.match(head)
    name = role[0] if role and (head.isupper() or len(role[0]) > len(capitalised)) else capitalised or head
    return name, label.removeprefix(name).strip(",; ")
