"""Decoding constraints: which tokens may come next, and which are favoured, by the statistics of the corpus."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lab.core.errors import LabError, suggest
from lab.formats.speakers import name_key
from lab.models.script_lstm.corpus_statistics import name_words, ngram_key
from lab.models.script_lstm.punctuation import Punctuation
from lab.models.script_lstm.tokens import NEWLINE, is_word
from lab.models.script_lstm.vocabulary import Vocabulary

LONGEST_ECHO = 8  # tokens that may repeat an earlier passage; so no loop goes on
REPEATED_PAIR, RECENT = 0.2, 150  # the factor on a word that has followed the last token within so many tokens
NEWCOMER = 0.2  # the factor on a speaker who joins a scene, for each one in it beyond the first
# For a token that the corpus has after the last one, and after the last two: a factor, and the power of its rarity.
NGRAMS = ((30.0, 0.25), (4.0, 0.7))


class Constraints:
    """The tables that follow from `corpus_statistics.observe`. A run of an earlier release lacks some statistics."""

    def __init__(self, statistics: dict[str, Any]) -> None:
        tokens, counts = statistics["tokens"], statistics["counts"]
        self.statistics, self.speakers = statistics, statistics["speakers"]
        self.vocabulary = Vocabulary(tokens, statistics["kind"], self.speakers)
        self.words = np.fromiter(map(is_word, tokens), bool, len(tokens))
        writable = self.words | (counts > 0)  # a fine-tuned model may still use the words that it knew
        writable[self.vocabulary.unknown] = False
        # A mark may stand only beside what it stood beside in the corpus, which keeps spacing natural.
        # [kind of a token, next token]
        self.follows = statistics["follows"].take(statistics["kinds"], axis=1) & writable
        self.ngrams = statistics.get("ngrams", np.zeros(0, np.int64))
        self.rarity = np.where(self.words & ~self.speakers, (counts.sum() / 50 / (counts + 1)).clip(1, 100), 1)

        newline = self.vocabulary.newline
        blank = self.vocabulary.ids.get(2 * NEWLINE, newline)
        # What comes before a speech or a paragraph: a blank line, in a corpus that has many.
        self.opening = blank if statistics["wrap"] or counts[blank] > 0.1 * counts[newline] else newline
        self.breaks = {blank} if statistics["wrap"] else {newline, blank}
        self.before_speech = {self.opening} if statistics.get("blank_before_speech") else self.breaks
        self.punctuation = Punctuation(tokens, counts, counts[self.opening])

    def cast(self, names: Iterable[str]) -> np.ndarray:
        """Which tokens are the speakers with these names."""
        known = [self.vocabulary.tokens[id] for id in np.flatnonzero(self.speakers)]
        if not known:
            raise LabError("This run's corpus names no speakers, so none can be chosen. Leave out --speakers.")
        cast = np.zeros_like(self.speakers)
        are_joined = any(" " in name_key(name) for name in known)  # in a raw text, each word of a name is a token
        for name in names:
            ids, words = [self.vocabulary.speaker(name)], set(name_key(name).split())
            if None in ids and not are_joined:
                ids = [self.vocabulary.speaker(word) for word in words]
            if None in ids or not ids:
                alike = [other for other in known if name_key(other) in words]
                alike = alike or [other for other in known if words.intersection(name_key(other).split())]
                raise LabError(f"Nobody called {name!r} speaks in this run's corpus. {suggest(name, alike or known)}")
            cast[np.array(ids)] = True
        return cast

    def own_names(self, speaker: int) -> set[str]:
        """The words by which a speaker would address themselves, unless they often do in the corpus."""
        name = self.vocabulary.tokens[speaker]
        words = name_words(name) - set(self.statistics.get("self_named", ()))
        # Will may say "will".
        return words if name.islower() else {form for word in words for form in (word.title(), word.upper())}

    def next_token(self, history: str) -> np.ndarray:
        """A factor on each token's odds of coming next, which is 0 where it may not.

        `history` has a character for each id, since a string is quick to search and needs no copying.
        """
        last, size = ord(history[-1]), len(self.words)
        bias = self.follows[self.statistics["kinds"][last]].astype(np.float32)
        bias[last] *= self.statistics["doubled"][last]
        for order, (factor, power) in enumerate(NGRAMS[: len(history)] if len(self.ngrams) else (), 1):
            first = ngram_key([*map(ord, history[-order:]), 0], size)
            start, end = self.ngrams.searchsorted([first, first + size])
            seen = self.ngrams[start:end] - first
            bias[seen] *= factor * self.rarity[seen] ** power
        if repeats := [id for id in _sequels(history[-RECENT:], 1) if self.words[id] and not self.speakers[id]]:
            bias[repeats] *= REPEATED_PAIR
        if echoes := _sequels(history, LONGEST_ECHO):
            bias[echoes] = 0
        return bias

    def next_speaker(self, turns: tuple[int, ...], cast: np.ndarray | None, interrupted: bool) -> np.ndarray:
        """A factor on each token's odds of opening the speech after `turns` and, if `interrupted`, a direction."""
        bias = (self.speakers if cast is None else cast).astype(np.float32)
        if present := list(set(turns)):
            bias[present] /= NEWCOMER ** (len(present) - 1)
            take_turns = self.statistics["take_turns"] or (
                self.statistics.get("take_turns_directly") and not interrupted
            )
            if take_turns and np.count_nonzero(bias) > 1:
                bias[turns[-1]] = 0
        return bias


def _sequels(history: str, size: int) -> list[int]:
    """The ids that followed the last `size` tokens where they stood before."""
    passage, place, sequels = history[-size:], -1, []
    while (place := history.find(passage, place + 1, -1)) >= 0:
        sequels.append(ord(history[place + size]))
    return sequels
