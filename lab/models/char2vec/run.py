"""A trained char2vec, opened for use."""

from collections.abc import Iterator

from lab.core.config import Config
from lab.formats import datasets
from lab.models.run import ModelRun


class LetterRun(ModelRun):
    def spellings(self, token: str) -> Iterator[str]:
        """A sound may be typed as a dictionary or a keyboard has it: /ˈɑ:/, g for ɡ, t͡ʃ for tʃ, AH0 for AH."""
        yield from super().spellings(token)
        if self.vocabulary["are_sounds"]:
            sound = token.strip("/[]ˈˌ")
            ipa = sound.replace(":", "ː").replace("g", "ɡ")
            untied = ipa.translate(dict.fromkeys(map(ord, "\u0361\u035c\u200d")))
            for each in (sound, ipa, ipa.replace("ɡ", "g"), untied, "\u0361".join([untied[:1], untied[1:]])):
                yield from super().spellings(each)
            if sound[:-1].isascii() and sound[:-1].isalpha() and sound[-1] in "012":
                yield sound[:-1].upper()

    def _measure(self, source: datasets.Source, config: Config) -> dict[str, float]:
        import torch

        from lab.core import cache
        from lab.models.char2vec import loss, tables
        from lab.models.char2vec.config import Char2VecDataSettings
        from lab.models.char2vec.net import SkipGram

        data = Char2VecDataSettings.of(config["data"])
        entry = tables.read(source, cache.fingerprint(source), data.settings(), self.vocabulary)
        net = SkipGram(len(self), 2 * data.window, self.matrix.shape[1], config["model"]["activation"])
        net.load_state_dict({name: torch.from_numpy(array) for name, array in self.weights.items()})
        blocks = loss.blocks(tables.shares(entry, "test", data.window), 2 * data.window, torch.device("cpu"))
        return {"test/loss": loss.CrossEntropy.apply(*net(), blocks).item()}
