"""Skin tones and genders: which emoji are variants of one another, and which variant a query asks for."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lab.formats.emoji import TONES

MAN, WOMAN = "♂", "♀"
ZWJ = "\u200d"

_WITHOUT_TONES = dict.fromkeys(map(ord, TONES + "\ufe0f\ufe0e"))
# Two people with two tones are spelled with other code points than the same two without a tone.
_COUPLES = {
    ZWJ.join(parts): ZWJ.join(plain)
    for parts, plain in {
        **{"🫱🫲": "🤝", "👩🤝👨": "👫", "👨🤝👨": "👬", "👩🤝👩": "👭", "🧑❤💋🧑": "💏", "🧑❤🧑": "💑"},
        **{"🧑🐰🧑": "👯", "👨🐰👨": "👯♂", "👩🐰👩": "👯♀"},
        **{"🧑\U0001faef🧑": "🤼", "👨\U0001faef👨": "🤼♂", "👩\U0001faef👩": "🤼♀"},
    }.items()
}
_MEN, _WOMEN = set("♂👨👦👴🤴🎅🕺🫃👬🕴"), set("♀👩👧👵👸🤶💃🤰👭🧕🤱")

_SHADES = {
    **{"light": 0, "pale": 0, "fair": 0, "white": 0, "medium light": 1, "medium": 2, "tan": 2, "olive": 2},
    **{"medium dark": 3, "brown": 3, "dark": 4, "black": 4},
}
_SHADE = "|".join(sorted(_SHADES, key=len, reverse=True))
_TONE_WORDS = re.compile(
    rf"\b(?:(?:with|in) (?:an? )?)?({_SHADE})(?:er)? (?:skin(?:ned)?(?: ?(?:tone|colou?r))?|tone)\b"
    r"|\b(white|brown|black)(?= (?:man|woman|men|women|person|people|boy|girl|guy|lady)\b)"
    r"|\bskin ?(?:tone|colou?r)(?: ([2-6]))?\b"  # Slack numbers its tones from 2
)
_GENDERS = {
    **dict.fromkeys(["man", "men", "male", "guy", "boy"], MAN),
    **dict.fromkeys(["woman", "women", "female", "lady", "girl"], WOMAN),
}
_NEUTRAL = {"man": "person", "woman": "person", "men": "people", "women": "people", "male": "", "female": ""}


class Wish(NamedTuple):
    tone: str = ""
    gender: str = ""


def split_query(text: str) -> tuple[str, Wish]:
    """A normalised query without its words for skin tone and gender, and the variant that those words ask for."""
    tone = ""
    if found := _TONE_WORDS.search(text):
        shade = found[1] or found[2]
        tone = TONES[_SHADES[shade]] if shade else TONES[int(found[3]) - 2] if found[3] else ""
        text = _TONE_WORDS.sub("", text).strip(" ,:") or "person"
    words = text.split()
    genders = {_GENDERS[word] for word in words if word in _GENDERS}
    if len(genders) != 1 or len(words) == 1:  # "man and woman", or "woman" alone, is what is being looked for
        return " ".join(words), Wish(tone)
    return " ".join(filter(None, (_NEUTRAL.get(word, word) for word in words))) or text, Wish(tone, genders.pop())


def without_tone(term: str) -> str:
    """Also without U+FE0F."""
    term = term.translate(_WITHOUT_TONES)
    return _COUPLES.get(term, term)


def tone_of(term: str) -> str:
    return "".join(tone for tone in TONES if tone in term)


def gender_of(term: str) -> str:
    men, women = not _MEN.isdisjoint(term), not _WOMEN.isdisjoint(term)
    return "" if men == women else MAN if men else WOMAN


def base_of(term: str) -> str:
    """What the variants of an emoji have in common: 🧑‍🍳 for 👩🏽‍🍳, and 👪 for every family."""
    parts = without_tone(term).split(ZWJ)
    if len(parts) == 1:
        return parts[0]
    if sum(part in "🧑👨👩🧒👦👧" for part in parts) > 1 and "🤝" not in parts:
        return "💏" if "💋" in parts else "💑" if "❤" in parts else "👪"
    return ZWJ.join("🧑" if part in "👨👩" else part for part in parts if part not in "♂♀➡")


class Variants:
    """A run's terms, grouped by their base. Any other term than an emoji with variants is alone in its group."""

    def __init__(self, terms: Sequence[str]) -> None:
        self.terms = terms
        self.plain = np.arange(len(terms))  # the row of the same emoji without a tone, or else of its first tone
        self.base = np.arange(len(terms))  # the row that stands for the group
        plain: dict[str, int] = {}
        base: dict[str, int] = {}
        # Shortest first, so that a group is headed by its plainest member.
        forms = {row: term.replace("\ufe0f", "") for row, term in enumerate(terms) if not term[:1].isalnum()}
        for row in sorted(forms, key=lambda row: (len(forms[row]), forms[row][:1] != "🧑")):
            first = self.plain[row] = plain.setdefault(without_tone(forms[row]), row)
            self.base[row] = base.setdefault(base_of(forms[row]), row) if first == row else self.base[first]
        self.is_toned = self.plain != np.arange(len(terms))
        self._others = np.flatnonzero(~self.is_toned & (self.base != self.plain))

    def __bool__(self) -> bool:
        return bool(self.is_toned.any() or len(self._others))

    @cached_property
    def genders(self) -> np.ndarray:
        return np.array([gender_of(self.terms[row]) for row in self.plain.tolist()])

    def meeting(self, wish: Wish) -> np.ndarray:
        """For each group's base: 1 if a member meets the wish, -1 if it is of the other gender only, and else 0."""
        met = np.zeros(len(self.terms))
        if wish.gender:
            met[self.base[self.genders != ""]] = -1
            met[self.base[self.genders == wish.gender]] = 1
        if wish.tone:
            met[self.base[self.is_toned]] += 1
        return met

    def merged(self, scores: np.ndarray) -> np.ndarray:
        """Scores (terms,) in which each group counts once, as its best member without a tone."""
        merged = np.where(self.base == np.arange(len(scores)), scores, -np.inf)
        np.maximum.at(merged, self.base[self._others], scores[self._others])
        return merged

    def choose(self, base: int, wish: Wish, scores: np.ndarray) -> int:
        """The member of a group that meets the wish, and else fits the query best. The plainest wins a near tie."""

        def fit(row: int) -> tuple[bool, bool, float]:
            term, plain = self.terms[row], self.plain[row]
            has_gender = not wish.gender or gender_of(self.terms[plain]) == wish.gender
            return (
                tone_of(term) == wish.tone,
                has_gender,
                scores[plain] - 0.1 * self.terms[plain].count(ZWJ) + 0.1 * (plain == base),
            )

        return max(np.flatnonzero(self.base == base).tolist(), key=fit)
