"""White space ends a token in a word-vector file, so inside a token it is written as <U+0020>."""

import re
import unicodedata

_ESCAPE = re.compile(r"<U\+([0-9A-F]{4}|0[0-9A-F]{5}|10[0-9A-F]{4})>")
_UNSAFE = re.compile(rf"[\s\x00-\x1f\x7f-\x9f\ufeff\ud800-\udfff]|(?={_ESCAPE.pattern})<")
_UNSAFE_OR_ACCENTED = re.compile(rf"{_UNSAFE.pattern}|[^\x00-\x7f]")


def escape(token: str, kept: str = "") -> str:
    """`kept` is the white space that the format can hold as it is."""
    escaped = _UNSAFE.sub(lambda match: match[0] if match[0] in kept else _code(match), token)
    # The reader composes accents, so a token that is decomposed on purpose is spelt out.
    return escaped if unicodedata.is_normalized("NFC", escaped) else _UNSAFE_OR_ACCENTED.sub(_code, token)


def unescape(token: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), token) if "<U+" in token else token


def _code(match: re.Match[str]) -> str:
    point = ord(match[0])
    return f"<U+{point:0{4 if point <= 0xFFFF else 6}X}>"
