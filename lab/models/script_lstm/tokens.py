"""Text to tokens and back.

A word is the same token wherever it stands, and is written after a space. Every other token says how it is spaced:
it starts with a space if it has one before it, and ends with TIE if a word follows it without one.

    He said (twice): "no"   ->   He | said | ␣(⁀ | twice | ) | : | ␣"⁀ | no | "
"""

import codecs

import regex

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
_SPACES = regex.compile(r"[^\S\n]{2,}|[^\S\n ]")
_INVISIBLE = regex.compile(r"(?V1)[\u00ad\u200b\u2060\ufeff[\p{Cc}--\s]]")  # soft hyphens and the like, and controls

starts_with_letter = regex.compile(rf"(?V1){_LETTER}").match
_begins_word = regex.compile(rf" ?(?:[\p{{L}}\p{{N}}]|[^{TIE}\s]+?[\p{{L}}\p{{N}}])").match


def split_words(text: str) -> list[str]:
    found = _TOKEN.findall(_SPACES.sub(" ", _INVISIBLE.sub("", text)).replace(" \n", "\n"))
    return [token + TIE if letter_follows else token or newlines for newlines, token, letter_follows in found]


def split_at_whitespace(text: str) -> list[str]:
    *lines, unfinished = text.split("\n")
    return [word for line in lines if (words := line.split()) for word in (*words, NEWLINE)] + unfinished.split()


def is_word(token: str) -> bool:
    """Whether `--length` counts it: not punctuation, and not the later piece of a word."""
    return token != UNKNOWN and token not in BYTES and bool(_begins_word(token))


def spelling(token: str) -> str:
    """Tokens with one spelling are one entry of the vocabulary."""
    return token.replace("’", "'") if starts_with_letter(token) else token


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
