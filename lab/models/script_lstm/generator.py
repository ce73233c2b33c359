"""Writing new text, a sentence at a time."""

import copy
import unicodedata
from collections.abc import Container, Iterable, Iterator
from typing import Any, Self

import numpy as np

from lab.core.errors import note
from lab.core.labels import printable
from lab.models.script_lstm.constraints import Constraints
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.punctuation import BRACKETS
from lab.models.script_lstm.sampling import Sampler
from lab.models.script_lstm.tokens import BYTES, NEWLINE, TIE, Writer, is_word, split_words
from lab.models.script_lstm.vocabulary import Vocabulary

CACHE_SHARE = 0.6  # of the tuned weight: a cache that is fed its own choices makes a text ever more repetitive
FULL = 0.8  # until a text has this share of its length, a sentence that does not fit is drawn again,
TRIES = 20  # but no more often than this
MOST_BETWEEN_WORDS = 40  # tokens. A word is forced after them, so that any settings come to an end.
TURNS_IN_SCENE = 8  # who has been silent for so many speeches has left
AFTER_NAME = ":：.([（_" + TIE  # the marks of a heading, and of a name in several tokens
HISTORY = 1_000  # tokens in which repeats are noticed


class Generator:
    def __init__(self, vocabulary: dict[str, Any], weights: dict[str, np.ndarray], cache_size: int) -> None:
        self.constraints, self.cache_size = Constraints(vocabulary), cache_size
        self.weights = weights | {"cache_settings": weights["cache_settings"] * np.array([CACHE_SHARE, 1], np.float32)}

    def write(
        self, prime: str, length: int, sampler: Sampler, speakers: Iterable[str] = (), samples: int = 1
    ) -> Iterator[Iterator[str]]:
        """For each sample the prime, and then sentences of at most `length` words in all."""
        cast = self.constraints.cast(speakers) if speakers else None
        primed = Draft(self.constraints, Predictor(self.weights, self.cache_size), cast, prime)
        return (map(printable, _sentences(primed.branch(), prime, length, sampler)) for _ in range(samples))


def _sentences(draft: "Draft", prime: str, length: int, sampler: Sampler) -> Iterator[str]:
    yield prime
    written, closing, tries = 0, draft.closers(), TRIES
    start = copy.copy(draft)  # of the sentence
    while True:
        id = draft.draw(sampler)
        if whole := draft.words > written and draft.ends_before(id):
            yield draft.sentence
            written, closing, draft.sentence = draft.words, draft.closers(), ""
        unfinished = draft.unfinished
        draft.add(id)
        if draft.words <= length:
            start = copy.copy(draft) if whole else start
        elif tries and written < FULL * length and not whole:
            draft, tries = copy.copy(start), tries - 1
        else:
            yield closing if written else unfinished or closing
            return


class Draft:
    """A text in the making. A copy of it is a point to go back to."""

    def __init__(self, constraints: Constraints, predictor: Predictor, cast: np.ndarray | None, prime: str) -> None:
        self.constraints, self.predictor, self.cast = constraints, predictor, cast
        self.tokens, self.punctuation = constraints.vocabulary.tokens, constraints.punctuation
        self.history, self.last = "", constraints.vocabulary.unknown  # the latest ids, and the very last
        self.turns: tuple[int, ...] = ()  # the latest speakers
        self.interrupted = False  # a direction has followed the latest speech
        self.own_names: set[str] = set()  # of the one who is speaking
        self.in_name = False  # the last token names who speaks
        self.silent = False  # a speaker is named, and has said nothing yet
        self.word = ""  # the latest, with all its pieces so far
        self.closing = ""  # the marks that would close all that is open

        typed = read_prime(prime, constraints.vocabulary, constraints.speakers)
        self._follow(constraints.opening)
        for token in typed:
            for id in constraints.vocabulary.encode(token):
                self._follow(id)
        for token in split_words(prime):
            after = "" if token == 2 * NEWLINE else self.punctuation.after(token, self.closing)
            self.closing = self.closing if after is None else after
        spaced, wrap = constraints.vocabulary.kind == "whitespace", constraints.statistics["wrap"]
        self.writer = Writer(spaced, wrap, prime, typed[-1] if typed else NEWLINE)
        self.sentence = ""  # what is written of it
        self.unfinished = ""  # the same up to its latest word, and closed by force
        self.words = self.since_word = 0

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), predictor=copy.copy(self.predictor), writer=copy.copy(self.writer))
        return other

    def branch(self) -> Self:
        """A copy that shares no memory of the text."""
        other = copy.copy(self)
        other.predictor.cache = self.predictor.cache.clone()
        return other

    def draw(self, sampler: Sampler) -> int:
        constraints, last = self.constraints, self.last
        bias = constraints.next_token(self.history)
        if self.since_word >= MOST_BETWEEN_WORDS:
            bias *= constraints.words
        heads_speech = constraints.speakers if self.cast is None else constraints.words
        while bias.any():
            id = sampler.choose(self.predictor, bias)
            if last in constraints.before_speech and heads_speech[id]:
                # Who speaks is drawn apart, so that ruling some out does not make directions more common.
                return sampler.choose(self.predictor, constraints.next_speaker(self.turns, self.cast, self.interrupted))
            if self._fits(id):
                return id
            bias[id] = 0
        return sampler.choose(self.predictor, constraints.words.astype(np.float32))

    def ends_before(self, id: int) -> bool:
        """Whether this token starts a new sentence."""
        token = self.tokens[id]
        opens = token in self.punctuation.marked and len(self._closing_after(token) or "") > len(self.closing)
        if self.silent or not (self.constraints.words[id] or token.startswith(NEWLINE) or opens):
            return False
        return self.punctuation.ends_sentence(self.sentence, token if token.isspace() else self._gap(token))

    def add(self, id: int) -> None:
        token, tied = self.tokens[id], self.writer.last == TIE
        if id in self.constraints.breaks:
            self.sentence, self.closing = self.sentence + self.closers(), ""
        elif token in self.punctuation.marked and (after := self._closing_after(token)) is not None:
            self.closing = after
        text = self.writer.write(token)
        is_new_word = is_word(text.strip()) and not tied if token in BYTES else self.constraints.words[id]
        self.sentence += text
        self.words += len(text.split()) if is_new_word else 0
        self.since_word = 0 if is_new_word else self.since_word + 1
        self._follow(id)
        if text[-1:].isalnum() and not self.silent:
            self.unfinished = self.sentence + self.punctuation.stop + self.closers()

    def closers(self) -> str:
        """Spaced as in a ready-tokenised corpus, if that has them apart."""
        apart = self.constraints.vocabulary.ids if self.constraints.vocabulary.kind == "whitespace" else ()
        return "".join(f" {mark}" if mark in apart else mark for mark in self.closing)

    def _fits(self, id: int) -> bool:
        token, speakers = self.tokens[id], self.constraints.speakers
        if token in self.punctuation.marked and self._closing_after(token) is None:
            return False
        if self.in_name and self.constraints.words[id]:  # in a raw text, each word of a name is a token
            return bool((speakers if self.cast is None else self.cast)[id])
        if self.in_name:
            return token.lstrip(" ")[:1] in AFTER_NAME
        if speakers[self.last] and not self.silent and token.strip(" " + TIE) in (":", "："):  # a heading out of place
            return False
        in_direction = self.closing[-1:] in BRACKETS.values()
        return in_direction or self._word_after(token) not in self.own_names

    def _follow(self, id: int) -> None:
        """Take in one more token, of the prime or of the new text."""
        constraints = self.constraints
        opens_speech = False
        if self.last in constraints.before_speech:
            opens_speech = constraints.speakers[id]
            self.interrupted = not opens_speech and (self.interrupted or not constraints.words[id])
        self.in_name = opens_speech or (self.in_name and (constraints.speakers[id] or self.tokens[id][0] == "_"))
        if opens_speech:
            self.turns = (*self.turns, id)[-TURNS_IN_SCENE:]
            self.own_names, self.silent = constraints.own_names(id), True
        elif self.in_name:
            self.own_names = self.own_names | constraints.own_names(id)
        elif constraints.words[id] and not self.closing.endswith(tuple(BRACKETS.values())):
            self.silent &= constraints.speakers[id] and self.tokens[self.last] == "."  # as in a raw "MR. PLUMB"
        self.history, self.last = self.history[-HISTORY:] + chr(id), id
        self.word = self._word_after(self.tokens[id])
        self.predictor.read(id)

    def _closing_after(self, token: str) -> str | None:
        return self.punctuation.after(token, self.closing)

    def _gap(self, token: str) -> str:
        return " " * copy.copy(self.writer).write(token)[:1].isspace()

    def _word_after(self, token: str) -> str:
        return self.word + token[1:] if token.startswith(TIE) else token


def read_prime(prime: str, vocabulary: Vocabulary, speakers: np.ndarray) -> list[str]:
    """From a prime as somebody types it to the tokens that the corpus would have used."""
    alike: dict[str, list[str]] = {}  # commonest first
    for token in vocabulary.tokens if prime else ():
        alike.setdefault(_loosely(token), []).append(token)
    typed = vocabulary.split(unicodedata.normalize("NFC", prime))
    if vocabulary.kind == "whitespace":
        typed = _split_further(typed, alike)

    tokens = []
    for place, token in enumerate(typed, 1):
        forms = alike.get(_loosely(token), [])
        # Whether a word is tied to the last mark, as to "(", the prime cannot show: the commoner form decides.
        exact = (token, token + TIE) if place == len(typed) else (token,)
        heading = len(typed) == 1 or ":" in map(_loosely, typed[place : place + 3])
        ranks = {form: (not (heading and speakers[vocabulary.encode(form)[0]]), form not in exact) for form in forms}
        tokens.append(min(ranks, key=ranks.__getitem__, default=token))
    unknown = [*dict.fromkeys(t.strip(" " + TIE) for t in tokens if vocabulary.encode(t)[-1] == vocabulary.unknown)]
    if unknown:
        listed = ", ".join(map(repr, unknown[:10])) + ", ..." * (len(unknown) > 10)
        note(f"Not in the model's vocabulary, and read as an unknown word: {listed}")
    return tokens


def _split_further(words: list[str], known: Container[str]) -> list[str]:
    """A ready-tokenised corpus may have "jerry :", which nobody types."""
    parts = ([word] if _loosely(word) in known else split_words(word) for word in words)
    return [part.removesuffix(TIE) for each in parts for part in each]


def _loosely(token: str) -> str:
    """Without case and spacing. A piece that continues a word stays apart from the word."""
    return token.replace("’", "'").lstrip(" ").removesuffix(TIE).casefold()
