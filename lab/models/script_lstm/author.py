"""Writing new text: choosing each next token, and knowing when the text is long enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from lab.config import Config
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.priming import read_prime
from lab.models.script_lstm.sampling import Sampler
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
        self.allowed = (
            habits["follows"].take(habits["kinds"], axis=1) & writable
        )  # [kind of the last token, next token]
        self.words = self.is_word & writable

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
        sampler = Sampler(temperature, top_k or self.settings["top_k"], top_p, np.random.default_rng(seed))
        ids, last = read_prime(prime, self.vocabulary, self.habits["speakers"])
        tokens, spaced = self.vocabulary.tokens, self.vocabulary.kind == "whitespace"
        drafts = [_Draft(Writer(spaced, self.habits["wrap"], prime, last), length) for _ in range(samples)]
        yield [prime] * samples

        predictor = Predictor(self.settings, self.weights, samples)
        for id in ids:
            predictor.read(chosen := np.full(samples, id))
        while any(draft.words_left >= 0 for draft in drafts):
            allowed = self.allowed[self.habits["kinds"][chosen]]
            allowed[np.arange(samples), chosen] &= self.habits["doubled"][chosen]
            stuck = ~allowed.any(axis=1) | [draft.since_word >= MOST_BETWEEN_WORDS for draft in drafts]
            allowed[stuck] = self.words
            chosen = sampler.choose(predictor, allowed)
            yield [draft.add(tokens[id], self.is_word[id]) for draft, id in zip(drafts, chosen, strict=True)]
            predictor.read(chosen)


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
