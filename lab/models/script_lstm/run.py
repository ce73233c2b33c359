"""A trained script_lstm, opened for use."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from lab.core.config import Range, check, refuse_unknown
from lab.formats.speakers import name_key
from lab.models.run import ModelRun

if TYPE_CHECKING:
    from lab.models.script_lstm.author import Author

OPTIONS = {
    "length": Annotated[int, Range(0, 1_000_000)],
    "temperature": Annotated[float, Range(0)] | None,
    "top_k": Annotated[int, Range(1, 10**9)] | None,
    "top_p": Annotated[float, Range(1e-9, 1)] | None,
    "seed": Annotated[int, Range(0, 2**64 - 1)] | None,
    "samples": Annotated[int, Range(1, 1000)],
}


class ScriptRun(ModelRun):
    def generate(self, prime: str = "", length: int = 200, *, samples: int = 1, **options: Any) -> str | list[str]:
        """The prime and `length` more words; a list of such texts if `samples` is not 1.

        The options are `temperature`, `top_k`, `top_p` and `seed`.
        """
        steps = self._write(prime, length=length, samples=samples, **options)
        texts = ["".join(pieces) for pieces in zip(*steps, strict=True)]
        return texts[0] if samples == 1 else texts

    def stream(self, prime: str = "", length: int = 200, **options: Any) -> Iterator[str]:
        """The text of `generate`, piece by piece as it is made."""
        return (piece for (piece,) in self._write(prime, length=length, samples=1, **options) if piece)

    def spellings(self, token: str) -> Iterator[str]:
        yield from super().spellings(token)
        yield self._speakers.get(name_key(token), token)

    @cached_property
    def _speakers(self) -> dict[str, str]:
        names = itertools.compress(self.tokens, self.snapshot.metadata["speaker"])
        return {name_key(name): name for name in reversed([*names])}

    def example(self) -> list[str]:
        speakers = zip(self.tokens, self.snapshot.metadata["speaker"], strict=True)
        return ["generate", next((token for token, speaks in speakers if speaks), super().example()[1])]

    def _write(self, prime: str, **options: Any) -> Iterator[list[str]]:
        refuse_unknown(options, OPTIONS)
        for name, value in options.items():
            check(name, value, OPTIONS[name])
        return self._author.write(prime, **options)

    @cached_property
    def _author(self) -> "Author":
        from lab.models.script_lstm.author import Author  # `similar` and `export` need no tokeniser

        return Author(self.config, self.vocabulary, self.weights)
