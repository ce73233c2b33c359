"""Writing new text: what may come next, and when the text is long enough."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from lab.core.config import Config
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.priming import read_prime
from lab.models.script_lstm.sampling import Sampler
from lab.models.script_lstm.tokens import BYTES, NEWLINE, TIE, Writer, is_word
from lab.models.script_lstm.vocabulary import Vocabulary

MOST_BETWEEN_WORDS = 40  # tokens. A word is forced after them, so that any settings reach the length.
LONGEST_ECHO = 8  # tokens that may repeat an earlier passage; so no loop goes on
PASSAGES_KEPT = 5_000
CACHE_SHARE = 0.5  # of the tuned weight: a cache that is fed its own choices makes a text ever more repetitive


class Author:
    def __init__(self, config: Config, habits: dict[str, Any], weights: dict[str, np.ndarray]) -> None:
        self.settings, self.habits = config["model"], habits
        self.weights = weights | {"cache_settings": weights["cache_settings"] * np.array([CACHE_SHARE, 1], np.float32)}
        self.vocabulary = Vocabulary(habits["tokens"], config["data"]["tokens"])
        self.words = np.fromiter(map(is_word, self.vocabulary.tokens), bool)
        writable = self.words | (habits["counts"] > 0)  # a fine-tuned model may still use the words that it knew
        writable[self.vocabulary.unknown] = False
        # A mark may stand only beside what it stood beside in the corpus, which keeps spacing natural.
        self.follows = habits["follows"].take(habits["kinds"], axis=1) & writable  # [kind of a token, next token]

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
        ids.insert(0, self._opening())
        spaced, wrap = self.vocabulary.kind == "whitespace", self.habits["wrap"]
        drafts = [_Draft(self, Writer(spaced, wrap, prime, last), ids, length) for _ in range(samples)]
        yield [prime] * samples

        predictor = Predictor(self.settings, self.weights, samples)
        for id in ids:
            predictor.read(np.full(samples, id))
        while any(draft.words_left >= 0 for draft in drafts):
            chosen = sampler.choose(predictor, np.array([draft.allowed() for draft in drafts]))
            yield [draft.add(id) for draft, id in zip(drafts, chosen.tolist(), strict=True)]
            predictor.read(chosen)

    def _opening(self) -> int:
        """What comes before a speech or a paragraph: a blank line, in a corpus that has many."""
        counts, newline = self.habits["counts"], self.vocabulary.newline
        blank = self.vocabulary.ids.get(2 * NEWLINE, newline)
        return blank if counts[blank] > 0.1 * counts[newline] else newline


class _Draft:
    """One sample. It ends where a word too many would start, so its last word keeps its pieces and punctuation."""

    def __init__(self, author: Author, writer: Writer, prime: list[int], length: int) -> None:
        self.author, self.writer = author, writer
        self.words_left, self.since_word = length, 0
        self.passage = deque(prime, LONGEST_ECHO)
        self.sequels: dict[tuple[int, ...], list[int]] = {}  # the tokens that have followed each passage
        self.held = ""  # line breaks and opening marks, which are written only if a word follows
        self.speaker: list[int] = []  # who has the floor, if anybody
        for last, id in pairwise(prime):
            self._follow_turns(last, id)

    def allowed(self) -> np.ndarray:
        habits, last = self.author.habits, self.passage[-1]
        allowed = self.author.follows[habits["kinds"][last]].copy()
        allowed[last] &= habits["doubled"][last]
        allowed[self.sequels.get(tuple(self.passage), [])] = False
        if habits["take_turns"] and self.author.vocabulary.tokens[last].isspace():
            allowed[self.speaker] = False
        return allowed if self.since_word < MOST_BETWEEN_WORDS and allowed.any() else self.author.words

    def add(self, id: int) -> str:
        if len(self.sequels) > PASSAGES_KEPT:
            self.sequels.clear()
        self.sequels.setdefault(tuple(self.passage), []).append(id)
        self._follow_turns(self.passage[-1], id)
        self.passage.append(id)
        token, tied = self.author.vocabulary.tokens[id], self.writer.last == TIE
        text = self.writer.write(token)
        word = is_word(text.strip()) and not tied if token in BYTES else bool(self.author.words[id])
        self.words_left -= word
        self.since_word = 0 if word else self.since_word + 1
        if self.words_left < 0:
            return ""
        text = self.held + text
        self.held = text if not word and (self.held or token.isspace() or token[1:].endswith(TIE)) else ""
        return "" if self.held else text

    def _follow_turns(self, last: int, id: int) -> None:
        tokens = self.author.vocabulary.tokens
        if tokens[last].isspace() and self.author.habits["speakers"][id]:
            self.speaker = [id]
        elif tokens[last].isspace() and tokens[id][0] in "([":  # after a direction, the same person may go on
            self.speaker = []
