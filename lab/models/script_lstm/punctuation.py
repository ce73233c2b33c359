"""Where a sentence ends, and which brackets and quotation marks are open."""

import re
from collections import Counter

import numpy as np

from lab.models.script_lstm.tokens import TIE

STOPS = ".?!。？！؟۔।։።"
BRACKETS = {"(": ")", "[": "]", "{": "}", "（": "）", "【": "】"}
QUOTES = {"“": "”", "‘": "’", "«": "»", "「": "」", "『": "』", "《": "》", '"': '"'}
APOSTROPHES = "'’"  # may stand alone, as in "goin'"

_MARKS = re.escape("".join([*BRACKETS, *BRACKETS.values(), *QUOTES, *QUOTES.values(), "„‚'"]))
_MARK = re.compile(rf"(?<!\w)[{APOSTROPHES}]|[{APOSTROPHES}](?!\w)|(?![{APOSTROPHES}])[{_MARKS}]")
_ENDING = re.compile(rf"[{STOPS}…][{_MARKS} _*]*$")
_SHORT_FORM = re.compile(r"(?<![\w'’])(?:(?i:mrs?|ms|dr|st|prof|rev|capt|mme|mlle|vs|\w\.\w)|[A-HJ-Z]) ?\.$")


class Punctuation:
    """The marks of one corpus. The open marks of a text are kept as the string that would close them."""

    def __init__(self, tokens: list[str], counts: np.ndarray, paragraphs: int) -> None:
        leading, trailing = Counter[str](), Counter[str]()  # marks that are spaced as opening ones, and all others
        self.marked: set[str] = set()  # tokens that may open or close something
        known = set(tokens)
        for token, count in zip(tokens, counts.tolist(), strict=True):
            for match in () if token.isalnum() else _MARK.finditer(token):
                self.marked.add(token)
                (leading if _leads(token, match.start()) else trailing)[match[0]] += count
            if token[-1] in STOPS and (not token[0].isalnum() or token[:-1] in known):  # not a ready-tokenised "inc."
                trailing[token[-1]] += count

        self.pairs = BRACKETS | QUOTES
        # German closes with the marks that English opens with, and Swedish has the same mark on both sides.
        for opener, closer in ("„“", "‚‘", "»«", "””"):
            if leading[opener] > trailing[opener] / 2 and leading[closer] < 2 * trailing[closer]:
                self.pairs.pop(closer, None)
                self.pairs[opener] = closer
        if trailing["'"] * 0.8 < leading["'"] < trailing["'"] * 1.25:  # otherwise they are mostly as in "'tis"
            self.pairs["'"] = "'"
        self.closers = set(self.pairs.values())
        self.undirected = {mark for mark in self.pairs if not leading[mark]}  # their spacing does not show their side

        stop = max(STOPS, key=trailing.__getitem__)
        has_stops = sum(trailing[mark] for mark in STOPS) > max(paragraphs / 10, counts.sum() / 200)
        self.stop = stop if has_stops else ""
        self.has_lines = paragraphs > counts.sum() / 200

    def after(self, token: str, closing: str) -> str | None:
        """What closes a text once `token` is added, or None if the token has a mark that is out of place."""
        for match in _MARK.finditer(token):
            mark, leads = match[0], _leads(token, match.start())
            closer = self.pairs.get(mark)
            if closing.startswith(mark) and not (leads and (closer == mark or mark in APOSTROPHES)):
                closing = closing[1:]
            elif closer and closer not in closing and (closer != mark or leads or mark in self.undirected):
                closing = closer + closing
            elif (closer or mark in self.closers) and mark not in APOSTROPHES:
                return None
        return closing

    def ends_sentence(self, text: str, gap: str) -> bool:
        """Whether `text` is a whole sentence, if the next one starts after this white space.

        In a corpus without full stops a line is a sentence, and in one without lines a word is.
        """
        if not self.stop:
            return "\n" in gap if self.has_lines else True
        tail = text[-20:]
        if not _ENDING.search(tail) or _SHORT_FORM.search(tail):
            return False
        if tail.endswith(("..", ". .", "…")):  # which ends only a line
            return "\n" in gap
        return bool(gap) or self.stop in "。？！"  # Chinese and Japanese have no spaces


def _leads(token: str, place: int) -> bool:
    """Whether the mark at this place is spaced as an opening one."""
    following = token[place + 1 : place + 2]
    return token[:place].endswith(" ") or following == TIE or following.isalnum()
