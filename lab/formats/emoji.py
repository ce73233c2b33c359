"""What counts as an emoji, and how it is spelled."""

import re
import unicodedata
from functools import cache

_CODE_POINT = re.compile(r"(?:U\+|0x|\\U|&#x)?([0-9A-F]{4,8}|(?<=[+x])[0-9A-F]{2,3});?[\s_-]*", re.IGNORECASE)


def bare(term: str) -> str:
    """Without the selectors that choose between a picture and a letter form."""
    return term.replace("\ufe0f", "").replace("\ufe0e", "")


def qualified(term: str) -> str:
    return term if term.isascii() else _qualified_forms().get(bare(term), term)


def is_emoji(term: str) -> bool:
    """Lone symbols count too, such as the letters of flags and emoji newer than our list."""
    if term.isascii():
        return False
    term = bare(term)
    return term in _qualified_forms() or (len(term) == 1 and _is_symbol(term))


def from_code_points(text: str) -> str:
    """The emoji that "U+1F44D U+1F3FD" or "1f44d-1f3fd" stands for. Any other text comes back as it is."""
    if len(text) > 200 or _CODE_POINT.sub("", text):
        return text
    points = [int(digits, 16) for digits in _CODE_POINT.findall(text)]
    spelled = "".join(chr(point) for point in points if point < 0x110000)
    return spelled if len(spelled) == len(points) and is_emoji(spelled) else text


@cache
def names() -> dict[str, list[str]]:
    """The English name and the aliases of every fully-qualified emoji, and of the skin tones and hair styles."""
    import emoji

    return {
        term: [name.strip(":").replace("_", " ") for name in (entry["en"], *entry.get("alias", []))]
        for term, entry in emoji.EMOJI_DATA.items()
        if entry["status"] <= emoji.STATUS["fully_qualified"]
    }


def _is_symbol(character: str) -> bool:
    return unicodedata.category(character) == "So" or "\U0001f000" <= character <= "\U0001faff"


@cache
def _qualified_forms() -> dict[str, str]:
    return {bare(term): term for term in names()}
