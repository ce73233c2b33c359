"""A trained char2vec, opened for use."""

from lab.core.config import Config
from lab.formats import datasets
from lab.models.run import ModelRun


class LetterRun(ModelRun):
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
