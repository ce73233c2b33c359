"""A trained model, opened for use. Models that can search or generate add that in a subclass."""

import copy
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab import models
from lab.core.config import Config
from lab.core.errors import LabError
from lab.core.storage import os_errors_explained
from lab.core.vectors import Matches
from lab.formats import datasets
from lab.formats.word_vectors import WordVectors, holds_vectors, read_vectors
from lab.runs.checkpoints import is_checkpoint
from lab.runs.run import PathLike, Run, read


def load(run: PathLike, encoding: str = "utf-8") -> "ModelRun | WordVectors":
    """Open a run folder, a checkpoint, the latest finished run of the model with this name, or a word-vector file."""
    path = Path(run).expanduser()
    return read_vectors(path, encoding=encoding) if path.is_file() and not is_checkpoint(path) else load_model(run)


@os_errors_explained()
def load_model(run: PathLike) -> "ModelRun":
    if (path := Path(run).expanduser()).is_file() and holds_vectors(path):
        raise LabError(f"{run} holds vectors but no model. Use it with similar, export, or evaluate --pairs FILE.")
    checkpoint, stored = read(run)
    name = models.name_of(stored["config"]["model"])
    return (_run_class(name) if name else ModelRun)(checkpoint, stored)


def _run_class(name: str) -> type["ModelRun"]:
    return pkgutil.resolve_name(models.spec(name).run)


class ModelRun(Run):
    @os_errors_explained()
    def evaluate(
        self,
        file: PathLike | None = None,
        encoding: str = "utf-8",
        trust: bool = False,
        config_dir: PathLike | None = None,
    ) -> dict[str, float]:
        """The metrics on the test split, or on the whole of `file`. A run without a test split gives those it has."""
        if file is None and self.was_tested:
            return {name: value for name, value in self.metrics.items() if name.startswith("test")} or self.metrics
        config: Config = copy.deepcopy(self.config) | {"trainer": {}, "callbacks": {}, "logger": {}}
        source = None if file is None else {"test": datasets.files_at(Path(file).expanduser())}
        if file and source and models.name_of(config["data"]):
            from lab.formats.word_vectors.judgements import refuse_as_text

            refuse_as_text(Path(file).expanduser(), encoding)
            config["data"]["encoding"] = encoding  # the corpus's own would misread a UTF-8 file without a word
            if measured := self._measure(source, config):
                return measured
        from lab.runs.trust import outside_code, require

        if not outside_code(config | {"code_dir": None}):  # only a callback or a logger needed it
            config["code_dir"] = None
        elif config_dir:
            config["code_dir"] = str(Path(config_dir).expanduser().absolute())
        require(self.config, config, trust)
        from lab.training.evaluation import evaluate

        return evaluate(self, config, source)

    def _measure(self, source: datasets.Source, config: Config) -> dict[str, float]:
        """The metrics on a file, if the model can measure them without a Trainer, whose import takes seconds."""
        return {}

    def example(self) -> list[str]:
        """A command worth trying on this run: its verb, and the arguments that follow RUN."""
        return ["similar", next((token for token in self.tokens if token.isalpha()), self.tokens[0])]

    def search(self, text: str, topn: int = 10) -> Matches:
        raise self._unable("search")

    def similar_words(self, *args: Any, **kwargs: Any) -> Matches:
        raise self._unable("similar_words")

    def generate(self, *args: Any, **kwargs: Any) -> Any:
        raise self._unable("generate")

    def stream(self, *args: Any, **kwargs: Any) -> Iterator[str]:
        raise self._unable("generate")

    def _unable(self, ability: str) -> LabError:
        able = [name for name in models.names() if getattr(_run_class(name), ability) is not getattr(ModelRun, ability)]
        return LabError(f"A {self.model} run has no `{ability}`. Use a run of {' or '.join(able)}.")
