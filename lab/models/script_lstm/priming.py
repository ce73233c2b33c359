"""From a prime as somebody types it to the tokens that the corpus would have used."""

import unicodedata

import numpy as np

from lab.errors import note
from lab.models.script_lstm.tokens import NEWLINE, TIE, spelling, split_at_whitespace, split_words
from lab.models.script_lstm.vocabulary import Vocabulary


def read_prime(prime: str, vocabulary: Vocabulary, speakers: np.ndarray) -> tuple[list[int], str]:
    """The prime's ids, and its last token, which decides the spacing of what follows."""
    typed = _split(unicodedata.normalize("NFC", prime), vocabulary)
    alike: dict[str, list[str]] = {}  # commonest first
    for token in vocabulary.tokens if typed else ():
        alike.setdefault(_loosely(token), []).append(token)

    ids, unknown, token = [], [], NEWLINE
    for place, token in enumerate(typed):
        forms = alike.get(_loosely(token), [])
        forms = [token] * (token in forms) + forms
        if len(typed) == 1 or any(_loosely(later) == ":" for later in typed[place + 1 : place + 4]):
            forms.sort(key=lambda form: not speakers[vocabulary.encode(form)[0]])
        token = forms[0] if forms else token
        ids += vocabulary.encode(token)
        if ids[-1] == vocabulary.unknown:
            unknown.append(repr(token.strip(" " + TIE)))
    if unknown:
        note(f"Not in the model's vocabulary, and read as an unknown word: {', '.join(dict.fromkeys(unknown))}")
    return ids, token


def _split(prime: str, vocabulary: Vocabulary) -> list[str]:
    if vocabulary.kind != "whitespace":
        return split_words(prime)
    # A ready-tokenised corpus has "jerry :", which nobody types.
    words = split_at_whitespace(prime)
    parts = ([word] if {word, word.lower()} & vocabulary.ids.keys() else split_words(word) for word in words)
    return [part.removesuffix(TIE) for each in parts for part in each]


def _loosely(token: str) -> str:
    """Without case and spacing. A piece that continues a word stays apart from the word."""
    return spelling(token).lstrip(" ").removesuffix(TIE).casefold()
