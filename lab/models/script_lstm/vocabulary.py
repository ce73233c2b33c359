"""The tokens that a model knows, commonest first, and the way from text to their ids."""

from collections import Counter
from collections.abc import Mapping

from lab.core.errors import LabError
from lab.models.script_lstm import MAX_VOCABULARY, subwords
from lab.models.script_lstm.tokens import NEWLINE, UNKNOWN, spelling, split_at_whitespace, split_words


def split(text: str, kind: str) -> list[str]:
    return split_at_whitespace(text) if kind == "whitespace" else split_words(text)


class Vocabulary:
    def __init__(self, tokens: list[str], kind: str) -> None:
        self.tokens, self.kind = tokens, kind
        self.ids = {self._key(token): id for id, token in enumerate(tokens)}
        self.unknown, self.newline = self.ids[UNKNOWN], self.ids[NEWLINE]

    @classmethod
    def learn(cls, counts: Mapping[str, int], kind: str, min_count: int, most: int | None) -> "Vocabulary":
        """From the training split's counts of what `split` gives."""
        if kind == "subwords":
            tokens = subwords.learn(counts, most or min(1_000 + sum(counts.values()) // 30, 8_000), min_count)
        elif kind == "words":
            tokens = [token for token, n in _by_spelling(counts).most_common((most or 50_000) - 2) if n >= min_count]
        else:
            tokens = list(counts)
        if len(tokens) > MAX_VOCABULARY:
            raise LabError(f"{len(tokens):,} tokens are past the limit of {MAX_VOCABULARY:,}. Use data.tokens=words.")
        unsorted = cls(list(dict.fromkeys([*tokens, NEWLINE, UNKNOWN])), kind)
        uses = [0] * len(unsorted.tokens)
        for token, count in counts.items():
            for id in unsorted.encode(token):
                uses[id] += count
        return cls([unsorted.tokens[id] for id in sorted(range(len(uses)), key=lambda id: -uses[id])], kind)

    def encode(self, token: str) -> list[int]:
        if self.kind == "subwords":
            return [self.ids[piece] for piece in subwords.cut(token, self.ids)]
        return [self.ids.get(self._key(token), self.unknown)]

    def _key(self, token: str) -> str:
        return spelling(token) if self.kind == "words" else token


def _by_spelling(counts: Mapping[str, int]) -> Counter[str]:
    """Each spelling under its commonest form."""
    forms: dict[str, str] = {}
    merged = Counter[str]()
    for token, count in Counter(counts).most_common():
        merged[forms.setdefault(spelling(token), token)] += count
    return merged
