"""The tokens that a model knows, commonest first, and the way from text to their ids."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from lab.core.errors import LabError
from lab.formats.speakers import MARK, mark_known, name_key
from lab.models.script_lstm import subwords
from lab.models.script_lstm.config import MAX_VOCABULARY
from lab.models.script_lstm.tokens import (
    NEWLINE,
    UNKNOWN,
    segments,
    spelling,
    split_at_whitespace,
    split_segment,
    split_words,
    starts_with_letter,
)


class Vocabulary:
    """`speakers` says of each token whether it is a speaker's name."""

    def __init__(self, tokens: list[str], kind: str, speakers: Iterable[bool] = ()) -> None:
        self.tokens, self.kind = tokens, kind
        self.ids = {self._key(token): id for id, token in enumerate(tokens)}
        self.unknown, self.newline = self.ids[UNKNOWN], self.ids[NEWLINE]
        self._speakers = {name_key(tokens[id]): id for id, speaks in reversed([*enumerate(speakers)]) if speaks}

    @classmethod
    def learn(
        cls,
        counts: Mapping[str, int],
        kind: str,
        min_count: int,
        most: int | None,
        names: Collection[str] = (),
        inherited: Sequence[str] = (),
    ) -> "Vocabulary":
        """From the counts of the training split's tokens, of which `names` are speakers. All of `inherited` stay."""
        if kind == "subwords":
            words = {token: count for token, count in counts.items() if token not in names or token.isalpha()}
            tokens = subwords.learn(words, most or min(1_000 + sum(counts.values()) // 30, 8_000), min_count)
            tokens += [name for name in names if counts.get(name, 0) >= min_count]
        elif kind == "words":
            tokens = [token for token, n in _by_spelling(counts).most_common((most or 50_000) - 2) if n >= min_count]
        else:
            tokens = list(counts)
        if inherited:
            known = cls(list(inherited), kind)
            tokens = [*inherited, *(token for token in tokens if known._key(token) not in known.ids)]
        if len(tokens) > MAX_VOCABULARY:
            raise LabError(f"{len(tokens):,} tokens are past the limit of {MAX_VOCABULARY:,}. Use data.tokens=words.")
        unsorted = cls(list(dict.fromkeys([*tokens, NEWLINE, UNKNOWN])), kind)
        uses = [0] * len(unsorted.tokens)
        for token, count in counts.items():
            for id in unsorted.encode(token):
                uses[id] += count
        return cls([unsorted.tokens[id] for id in sorted(range(len(uses)), key=lambda id: -uses[id])], kind)

    def speaker(self, typed: str) -> int | None:
        """The id of the speaker with this name, in whichever case and with whichever punctuation it is typed."""
        return self._speakers.get(name_key(typed))

    def split(self, text: str) -> list[str]:
        """The tokens of a typed text. A speaker's name that opens a line becomes that speaker's token."""
        if self.kind == "whitespace":
            return split_at_whitespace(text)
        tokens = (token for segment in segments(mark_known(text, self._speakers)) for token in split_segment(segment))
        return [self.tokens[self._speakers[name_key(t[1:])]] if t.startswith(MARK) else t for t in tokens]

    def encode(self, token: str) -> list[int]:
        if self.kind == "subwords" and token not in self.ids:
            words = split_words(token) if " " in token and starts_with_letter(token) else [token]  # a rare name
            return [self.ids[piece] for word in words for piece in subwords.cut(word, self.ids)]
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
