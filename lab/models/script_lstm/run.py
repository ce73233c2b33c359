"""A trained script_lstm, opened for use."""

import itertools
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from lab.core.config import Config, Range, check, refuse_unknown
from lab.core.errors import LabError
from lab.formats import datasets
from lab.formats.speakers import name_key
from lab.models.run import ModelRun

if TYPE_CHECKING:
    from lab.models.script_lstm.generator import Generator

MOST_WORDS = 1_000_000  # in all samples together
OPTIONS = {
    "length": Annotated[int, Range(0, MOST_WORDS)],
    "temperature": Annotated[float, Range(0)] | None,
    "top_k": Annotated[int, Range(1, 10**9)] | None,
    "top_p": Annotated[float, Range(1e-9, 1)] | None,
    "seed": Annotated[int, Range(0, 2**64 - 1)] | None,
    "samples": Annotated[int, Range(1, 1000)],
    "speakers": list[str] | str | None,
}


class ScriptRun(ModelRun):
    def generate(self, prime: str = "", length: int = 200, *, samples: int = 1, **options: Any) -> str | list[str]:
        """The prime and whole sentences of at most `length` words; a list of such texts if `samples` is not 1.

        The options are `speakers`, `temperature`, `top_k`, `top_p` and `seed`.
        """
        texts = ["".join(sentences) for sentences in self._write(prime, length=length, samples=samples, **options)]
        return texts[0] if samples == 1 else texts

    def stream(self, prime: str = "", length: int = 200, **options: Any) -> Iterator[str]:
        """The text of `generate`, a sentence at a time as it is made."""
        (sentences,) = self._write(prime, length=length, samples=1, **options)
        return filter(None, sentences)

    def spellings(self, token: str) -> Iterator[str]:
        yield from super().spellings(token)
        yield self._speakers.get(name_key(token), token)

    @cached_property
    def _speakers(self) -> dict[str, str]:
        names = itertools.compress(self.tokens, self.snapshot.metadata["speaker"])
        return {name_key(name): name for name in reversed([*names])}

    def example(self) -> list[str]:
        speakers = zip(self.tokens, self.snapshot.metadata["speaker"], strict=True)
        names = (token for token, speaks in speakers if speaks and token.isprintable())
        return ["generate", next(names, super().example()[1])]

    def _measure(self, source: datasets.Source, config: Config) -> dict[str, float]:
        import torch

        from lab.core import cache
        from lab.models.script_lstm import corpus, metrics
        from lab.models.script_lstm.config import ScriptLSTMDataSettings, ScriptLSTMSettings
        from lab.models.script_lstm.net import LanguageModel
        from lab.training import hardware

        model, data = ScriptLSTMSettings.of(config["model"]), ScriptLSTMDataSettings.of(config["data"])
        ids = corpus.load(source, cache.fingerprint(source), data.settings(), self.vocabulary)["test"]
        with torch.random.fork_rng([]), hardware.tuned():  # the caller's random state stays as it is
            net = LanguageModel.of(torch.tensor(self.vocabulary["counts"], dtype=torch.float32), model)
            net.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
            net.to(hardware.choose().accelerator).eval()
            found = metrics.of_text(ids, net, self.tokens, model.cache_size)
        return {f"test/{name}": value for name, value in found.items()}

    def _write(self, prime: str, **options: Any) -> Iterator[Iterator[str]]:
        from lab.models.script_lstm.sampling import Sampler

        check("prime", prime, str)
        prime = re.sub(r"\r\n?", "\n", prime)  # as Windows and a browser's form end their lines
        refuse_unknown(options, OPTIONS)
        for name, value in options.items():
            check(name, value, OPTIONS[name])
        length, samples, speakers = options["length"], options["samples"], options.get("speakers") or ()
        if length * samples > MOST_WORDS:
            raise LabError(
                f"{samples:,} samples of {length:,} words are past the limit of {MOST_WORDS:,} words. "
                "Lower --samples or --length."
            )
        chosen = self.config["model"] | {name: value for name, value in options.items() if value is not None}
        rng = np.random.default_rng(options.get("seed"))
        sampler = Sampler(chosen["temperature"], chosen["top_k"], options.get("top_p"), rng)
        return self._generator.write(
            prime, length, sampler, [speakers] if isinstance(speakers, str) else speakers, samples
        )

    @cached_property
    def _generator(self) -> "Generator":
        from lab.models.script_lstm.generator import Generator  # `similar` and `export` need no tokeniser

        return Generator(self.vocabulary, self.weights, self.config["model"]["cache_size"])
