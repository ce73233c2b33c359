"""What counts as an emoji, and how it is spelled."""

import html
import re
import sys
import unicodedata
from functools import cache

TONES = "🏻🏼🏽🏾🏿"
_CODE_POINT = re.compile(r"(?:U\+|0x|\\U)?([0-9A-F]{4,8}|(?<=[+x])[0-9A-F]{2,3});?[\s_-]*", re.IGNORECASE)
_SHORTCODE = r":[\w+-]+:"
_BETWEEN = r"\s,;|\u200b-\u200f\ufeff"  # copying from a web page leaves invisible marks
_PART = rf"[^{_BETWEEN}][\ufe0e\ufe0f\u20e3🏻-🏿\U000e0020-\U000e007f]*"
_SEQUENCE = re.compile(rf"{_SHORTCODE}|[🇦-🇿]{{2}}|{_PART}(?:\u200d{_PART})*")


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
    spelled = html.unescape(text)
    if len(text) <= 200 and not _CODE_POINT.sub("", text):
        points = (min(int(digits, 16), sys.maxunicode) for digits in _CODE_POINT.findall(text))
        # JavaScript spells an emoji as two surrogates, which UTF-16 joins.
        spelled = "".join(map(chr, points)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return spelled if is_emoji(spelled) else text


def listed_in(cell: str) -> list[str]:
    """The distinct emoji of a cell that holds nothing else. A shortcode that is no standard one stays as it is."""
    if is_emoji(cell := from_code_points(cell)):
        return [cell]
    if ":" in cell:
        import emoji

        cell = emoji.emojize(re.sub(":skin-tone-([2-6]):", lambda n: TONES[int(n[1]) - 2], cell), language="alias")
    found = _SEQUENCE.findall(cell)
    # By its first part, so that a sequence newer than our list counts too.
    fit = (re.fullmatch(_SHORTCODE, each) or bare(each.partition("\u200d")[0]) in _qualified_forms() for each in found)
    return [*dict.fromkeys(found)] if all(fit) else []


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
    return (
        unicodedata.category(character) == "So" and character != "\ufffd"
    ) or "\U0001f000" <= character <= "\U0001faff"


@cache
def _qualified_forms() -> dict[str, str]:
    return {bare(term): term for term in names()}
