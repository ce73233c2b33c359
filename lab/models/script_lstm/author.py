"""Writing new text: choosing each next token, and knowing when the text is long enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lab.config import Config
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.priming import read_prime
from lab.models.script_lstm.tokens import TIE, Writer, is_word
from lab.models.script_lstm.vocabulary import Vocabulary

MOST_BETWEEN_WORDS = 12  # tokens. A word is forced after them, so that any settings reach the length.


class Author:
    def __init__(self, config: Config, habits: dict[str, Any], weights: dict[str, np.ndarray]) -> None:
        self.settings, self.habits, self.weights = config["model"], habits, weights
        self.vocabulary = Vocabulary(habits["tokens"], config["data"]["tokens"])
        self.is_word = np.fromiter(map(is_word, self.vocabulary.tokens), bool)
        writable = habits["counts"] > 0
        writable[self.vocabulary.unknown] = False
        # A mark may stand only beside what it stood beside in the corpus, which keeps spacing natural.
        self.allowed = habits["follows"][:, habits["kinds"]] & writable  # [kind of the last token, next token]
        self.words = self.is_word & writable
        self.allowed[~self.allowed.any(axis=1)] = self.words

    def write(
        self,
        prime: str,
        length: int,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        samples: int = 1,
    ) -> Iterator[list[str]]:
        """The next piece of each sample, from the prime to the last of `length` new words."""
        temperature = self.settings["temperature"] if temperature is None else temperature
        rng, tokens = np.random.default_rng(seed), self.vocabulary.tokens
        ids, last = read_prime(prime, self.vocabulary, self.habits["speakers"])
        spaced = self.vocabulary.kind == "whitespace"
        drafts = [_Draft(Writer(spaced, self.habits["wrap"], prime, last), length) for _ in range(samples)]
        yield [prime] * samples

        predictor = Predictor(self.settings, self.weights, samples)
        for id in ids:
            predictor.read(chosen := np.full(samples, id))
        while any(draft.words_left >= 0 for draft in drafts):
            allowed = self.allowed[self.habits["kinds"][chosen]]
            allowed[[draft.since_word >= MOST_BETWEEN_WORDS for draft in drafts]] = self.words
            p = (predictor.probabilities() + 1e-30) * allowed
            chosen = draw(p, temperature, top_k or self.settings["top_k"], top_p, rng)
            yield [draft.add(tokens[id], self.is_word[id]) for draft, id in zip(drafts, chosen, strict=True)]
            predictor.read(chosen)


def draw(p: np.ndarray, temperature: float, top_k: int | None, top_p: float | None, rng: Any) -> np.ndarray:
    """One column for each row of `p`, which need not sum to 1."""
    if temperature < 1e-3:
        return p.argmax(1)
    with np.errstate(divide="ignore"):
        p = np.exp(np.log(p / p.max(1, keepdims=True)) / min(temperature, 1e3))
    if top_k or top_p:
        ranked = np.sort(p, axis=1)[:, ::-1][:, :top_k]
        mass = ranked.cumsum(1)
        last = (mass < (top_p or 1) * mass[:, -1:]).sum(1, keepdims=True)
        p *= p >= np.take_along_axis(ranked, last, 1)
    mass = p.cumsum(1, dtype=np.float64)  # in float32, the rarest words would add nothing
    return (mass <= rng.random((len(p), 1)) * mass[:, -1:]).sum(1)


@dataclass
class _Draft:
    """One sample. It ends where a word too many would start, so its last word keeps its pieces and punctuation."""

    writer: Writer
    words_left: int
    since_word: int = 0
    held: str = ""  # line breaks and opening marks, which are written only if a word follows

    def add(self, token: str, word: bool) -> str:
        self.words_left -= word
        self.since_word = 0 if word else self.since_word + 1
        if self.words_left < 0:
            return ""
        text = self.held + self.writer.write(token)
        self.held = text if not word and (self.held or token.isspace() or token.endswith(TIE)) else ""
        return "" if self.held else text
