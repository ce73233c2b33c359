"""Tokens as they are shown in a plot or a table, where white space and control characters would vanish or do harm."""

import re
import unicodedata

_STAND_INS = {" ": "␣", "\n": "↵", "\t": "⇥"}
_UNSEEN = re.compile(r"^ | $|(?<= ) |[^\S ]|[\x00-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\ufeff\ufffe\uffff\ud800-\udfff]")


def visible(token: str) -> str:
    shown = _UNSEEN.sub(lambda match: _STAND_INS.get(match[0]) or _code(match[0]), token)
    if not shown:
        return "∅"
    category = unicodedata.category(shown[0])
    if category == "Cf" and len(shown) == 1:
        return _code(shown)
    return f"◌{shown}" if category.startswith("M") else shown  # a combining mark needs something to sit on


def _code(character: str) -> str:
    return f"<U+{ord(character):04X}>"
