"""From a prime as somebody types it to the tokens that the corpus would have used."""

import unicodedata
from collections.abc import Container

import numpy as np

from lab.core.errors import note
from lab.models.script_lstm.tokens import NEWLINE, TIE, spelling, split_at_whitespace, split_words
from lab.models.script_lstm.vocabulary import Vocabulary


def read_prime(prime: str, vocabulary: Vocabulary, speakers: np.ndarray) -> tuple[list[int], str]:
    """The prime's ids, and its last token, which decides the spacing of what follows."""
    alike: dict[str, list[str]] = {}  # commonest first
    for token in vocabulary.tokens:
        alike.setdefault(_loosely(token), []).append(token)
    prime = unicodedata.normalize("NFC", prime)
    typed = _split_loosely(prime, alike) if vocabulary.kind == "whitespace" else split_words(prime)

    ids, unknown, token = [], [], NEWLINE
    for place, token in enumerate(typed, 1):
        forms = alike.get(_loosely(token), [])
        # Whether a word is tied to the last mark, as to "(", the prime cannot show: the commoner form decides.
        exact = (token, token + TIE) if place == len(typed) else (token,)
        heading = len(typed) == 1 or ":" in map(_loosely, typed[place : place + 3])
        ranks = {form: (not (heading and speakers[vocabulary.encode(form)[0]]), form not in exact) for form in forms}
        token = min(ranks, key=ranks.__getitem__, default=token)
        ids += vocabulary.encode(token)
        if ids[-1] == vocabulary.unknown:
            unknown.append(repr(token.strip(" " + TIE)))
    if unknown:
        note(f"Not in the model's vocabulary, and read as an unknown word: {', '.join(dict.fromkeys(unknown))}")
    return ids, token


def _split_loosely(prime: str, known: Container[str]) -> list[str]:
    """A ready-tokenised corpus may have "jerry :", which nobody types."""
    parts = ([word] if _loosely(word) in known else split_words(word) for word in split_at_whitespace(prime))
    return [part.removesuffix(TIE) for each in parts for part in each]


def _loosely(token: str) -> str:
    """Without case and spacing. A piece that continues a word stays apart from the word."""
    return spelling(token).lstrip(" ").removesuffix(TIE).casefold()
