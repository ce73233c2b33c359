"""Text as it is shown in a plot or a terminal, where white space and control characters would vanish or do harm."""

import re
import unicodedata

_STAND_INS = {" ": "␣", "\n": "↵", "\t": "⇥"}
_UNSEEN = re.compile(
    r"^ | $|(?<= ) |[^\S ]|[\x00-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff\ud800-\udfff]"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"['\s]*[-+=@]|'*[\t\r]")


def as_cell(text: str) -> str:
    """Text for a CSV or TSV file. What a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def printable(text: str) -> str:
    """Text for a terminal: line breaks and tabs stay, and other control characters are spelt out, as <U+001B>."""
    return _CONTROL.sub(lambda match: _code(match[0]), text)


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
