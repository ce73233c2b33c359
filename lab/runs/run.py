"""A trained model, opened for use."""

import os
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lab import models
from lab.core.config import Config, flatten
from lab.core.errors import LabError
from lab.core.vectors import Matches, Vectors
from lab.runs import checkpoints
from lab.runs.folders import RunFolder, find_checkpoint
from lab.runs.snapshot import Snapshot

PathLike = str | os.PathLike[str]


def load(run: PathLike) -> "Run":
    """Open a run folder, a checkpoint, or the latest finished run of the model with this name."""
    checkpoint = find_checkpoint(run).absolute()
    # All at once: training may replace the file, and vectors and weights must stay of one step.
    stored = checkpoints.read(checkpoint, "config", "snapshot", "progress", "fingerprint", "vocabulary", "state_dict")
    return pkgutil.resolve_name(models.spec(stored["config"]["model"]["name"]).run)(checkpoint, stored)


class Run(Vectors):
    """The vectors of one checkpoint. Models that can search or generate add that in a subclass."""

    def __init__(self, checkpoint: Path, stored: dict[str, Any]) -> None:
        self.checkpoint = checkpoint
        self.config: Config = stored["config"]
        self.model: str = self.config["model"]["name"]
        self.spec = models.spec(self.model)
        traits = {name: getattr(self.spec, name) for name in ("euclidean", "layout", "colour_by")}
        self.snapshot = Snapshot(**stored["snapshot"] | traits)
        self.task = str([flatten(self.config)[key] for key in self.spec.task])  # what the metrics measure
        self.examples: dict[str, np.ndarray] = {}  # validation results for each held-out example
        self.progress: dict[str, Any] = stored["progress"]  # the fields of lab.training.module.Progress
        self.fingerprint: str = stored["fingerprint"]  # of the data
        self.vocabulary: dict[str, Any] = stored["vocabulary"]
        self.weights: dict[str, np.ndarray] = {k.removeprefix("net."): v for k, v in stored["state_dict"].items()}
        folder = RunFolder(self.folder)
        was_tested = folder.finished and checkpoint == folder.best
        self.metrics: dict[str, float] = folder.metrics() if was_tested else self.progress["metrics"]
        vectors = self.snapshot.vectors
        super().__init__(self.snapshot.tokens, vectors, euclidean=self.spec.euclidean or vectors.shape[1] <= 2)

    def __repr__(self) -> str:
        return f"<{self.model} run, {len(self):,} x {self.matrix.shape[1]}, from {self.checkpoint}>"

    @property
    def folder(self) -> Path:
        parent = self.checkpoint.parent
        return parent.parent if parent.name == "checkpoints" else parent

    @property
    def notes(self) -> dict[str, str]:
        """Samples of what the model has learned, by title."""
        return self.progress["notes"]

    def evaluate(self, file: PathLike | None = None, encoding: str = "utf-8") -> dict[str, float]:
        """The metrics on the test split, or on the whole of `file`."""
        known = {name: value for name, value in self.metrics.items() if name.startswith("test/")}
        if file is None and known:
            return known
        from lab.training.evaluation import evaluate

        return evaluate(self, None if file is None else Path(file).expanduser(), encoding)

    def export(self, file: PathLike, format: str | None = None) -> None:
        from lab.formats.word_vectors import write_vectors

        path, folder = Path(file).expanduser(), RunFolder(self.folder)
        corpus = self.config["data"]["path"]
        own = [self.checkpoint, folder.last, folder.best, folder.config_file, folder.metrics_file, corpus]
        if path.exists() and any(path.resolve().is_relative_to(Path(kept).resolve()) for kept in own if kept):
            raise LabError(f"{file} is this run's corpus or one of its own files. Export to another name.")
        write_vectors(self, path, format)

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
        classes = {name: pkgutil.resolve_name(models.spec(name).run) for name in models.names()}
        able = [name for name, cls in classes.items() if getattr(cls, ability) is not getattr(Run, ability)]
        return LabError(f"A {self.model} run has no `{ability}`. Use a run of {' or '.join(able)}.")
