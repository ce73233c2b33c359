"""Text to tokens and back.

A word is the same token wherever it stands, and is written after a space. Every other token says how it is spaced:
it starts with a space if it has one before it, and ends with TIE if a word follows it without one.

    He said (twice): "no"   ->   He | said | ␣(⁀ | twice | ) | : | ␣"⁀ | no | "
"""

import codecs
import itertools
import re

import numpy as np
import regex

from lab.formats.speakers import MARK

TIE = "⁀"
UNKNOWN = "<unk>"
NEWLINE = "\n"
BYTES = {f"<0x{byte:02X}>": byte for byte in range(256)}  # how subwords spell a character that training never met
LONGEST_WORD = 64  # a longer run of letters is cut into several words

# Scripts that put no spaces between words. Each of their characters is a token.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Tibetan}\p{Line_Break=SA}\p{Line_Break=ID}ー]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_WORD = rf"{_LETTER}(?:[{_LETTER}\p{{M}}\u200c\u200d]|['’](?={_LETTER})|(?<=\d)[.,:](?=\d)){{0,{LONGEST_WORD - 1}}}"
_TOKEN = regex.compile(rf"(?V1)(\n\n?)|({_WORD}| ?(?:\.\.\.|--|(?!\s|{_LETTER})\X))(?=({_LETTER})?)")

# These three run over the whole corpus, and `re` is several times quicker than `regex`.
_INVISIBLE = re.compile(r"[\x01-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")  # controls, soft hyphens
_ODD_SPACE = re.compile(r"[\t\x0b-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")
_JOINS_SPACE = "".join(
    regex.findall(r"\p{GCB=Prepend}", "".join(map(chr, [*range(0x600, 0xE00), *range(0x11000, 0x12000)])))
)
_SEGMENT = re.compile(rf"{MARK}[^{MARK}]*{MARK}| ?[^ \n]+(?:(?<=[{_JOINS_SPACE}]) [^ \n]*)*|\n\n?")

starts_with_letter = regex.compile(rf"(?V1){_LETTER}").match
_begins_word = regex.compile(rf" ?(?:[\p{{L}}\p{{N}}]|[^{TIE}\s]+?[\p{{L}}\p{{N}}])").match


def split_words(text: str) -> list[str]:
    return [token for segment in segments(text.replace(MARK, "")) for token in split_segment(segment)]


def segments(text: str) -> list[str]:
    """The text cut at its spaces. A segment's tokens do not depend on its neighbours, so they can be remembered."""
    text = _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text))
    while "  " in text:
        text = text.replace("  ", " ")
    return _SEGMENT.findall(text.replace(" \n", "\n"))


def split_segment(segment: str) -> list[str]:
    """A speaker's name is one token, and keeps the MARK in front of it."""
    if segment.startswith(MARK):
        return [segment[:-1]]
    if (word := segment.lstrip(" ")).isascii() and word.isalnum() and len(word) <= LONGEST_WORD:  # a short cut
        return [word]
    found = _TOKEN.findall(segment)
    return [token + TIE if letter_follows else token or newlines for newlines, token, letter_follows in found]


def split_at_whitespace(text: str) -> list[str]:
    *lines, unfinished = text.split("\n")
    tokens = []
    for words in filter(None, map(str.split, lines)):
        tokens += words
        tokens.append(NEWLINE)
    return tokens + unfinished.split()


def is_word(token: str) -> bool:
    """Whether `--length` counts it: not punctuation, and not the later piece of a word."""
    return token != UNKNOWN and token not in BYTES and bool(_begins_word(token))


def spelling(token: str) -> str:
    """Tokens with one spelling are one entry of the vocabulary."""
    return token.replace("’", "'") if starts_with_letter(token) else token


def expand(ids: np.ndarray, parts: list[list[int]], dtype: type = np.int32) -> np.ndarray:
    """Replace each id by the numbers `parts[id]`."""
    flat: np.ndarray = np.fromiter(itertools.chain.from_iterable(parts), dtype)
    sizes = np.fromiter(map(len, parts), np.int64)
    ends, blocks = sizes.cumsum(), []
    for block in np.array_split(ids, len(ids) // 2**20 + 1):
        lengths = sizes[block]
        blocks.append(flat[np.repeat(ends[block] - lengths.cumsum(), lengths) + np.arange(lengths.sum())])
    return np.concatenate(blocks)


class Writer:
    """Turns tokens into text, one at a time, going on from `text`, whose last token is `last`.

    `spaced` puts a space between any two, as ready-tokenised files do. A model cannot count columns, so with `wrap`
    its line breaks within a sentence become spaces, and lines are filled to that width.
    """

    def __init__(self, spaced: bool = False, wrap: int | None = None, text: str = "", last: str = NEWLINE) -> None:
        self.spaced, self.wrap = spaced, wrap
        self.last, self.column = last, len(text.rpartition("\n")[2])
        self.after_space = text[-1:].isspace() or not text
        self.decoder = codecs.getincrementaldecoder("utf-8")("ignore")

    def write(self, token: str) -> str:
        if token in BYTES and not self.spaced and not (token := self.decoder.decode(bytes([BYTES[token]]))):
            return ""
        last, self.last = self.last, token
        if self.wrap and token == NEWLINE and (last[-1].isalnum() or last in (",", ";", UNKNOWN)):
            return ""
        if self.after_space or token.startswith(NEWLINE):
            gap = ""
        elif self.spaced or token.startswith(" ") or last == NEWLINE:
            gap = " "
        else:
            gap = " " if (starts_with_letter(token) or token == UNKNOWN) and not last.endswith(TIE) else ""
        text = token.lstrip(" ").replace(TIE, "")
        if gap and self.wrap and self.column + len(text) >= self.wrap:
            gap = NEWLINE
        text = gap + text
        self.column = len(text.rpartition("\n")[2]) + (0 if "\n" in text else self.column)
        self.after_space = text[-1].isspace() if text else self.after_space
        return text
