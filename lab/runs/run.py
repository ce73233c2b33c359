"""A stored run, opened for queries. It needs neither torch nor the code of its model."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.config import Config
from lab.formats.word_vectors import WordVectors
from lab.runs import checkpoints
from lab.runs.folders import RunFolder, find_checkpoint, folder_of
from lab.runs.snapshot import Snapshot

PathLike = str | os.PathLike[str]
LABS_MODEL_KEYS = ("name", "monitor", "monitor_mode")  # they never reach a model's constructor


def read(run: PathLike) -> tuple[Path, dict[str, Any]]:
    checkpoint = find_checkpoint(run).absolute()
    # All at once: training may replace the file, and vectors and weights must stay of one step.
    keys = "config", "snapshot", "progress", "fingerprint", "task", "examples", "vocabulary", "state_dict"
    return checkpoint, checkpoints.read(checkpoint, *keys)


def load(run: PathLike) -> "Run":
    return Run(*read(run))


class Run(WordVectors):
    """The vectors, metrics and settings of one checkpoint."""

    def __init__(self, checkpoint: Path, stored: dict[str, Any]) -> None:
        self.checkpoint, self.folder = checkpoint, folder_of(checkpoint).path
        self.config: Config = stored["config"]
        self.model: str = self.config["model"]["name"]
        self.snapshot = Snapshot(**stored["snapshot"])
        self.progress: dict[str, Any] = stored["progress"]  # the fields of lab.callbacks.progress.Record
        self.fingerprint: str = stored["fingerprint"]  # of the data
        self.task: str = stored["task"]  # what the metrics measure
        self.examples: dict[str, np.ndarray] = stored["examples"]  # by metric, each validation example's result
        self.vocabulary: dict[str, Any] = stored["vocabulary"] or {}
        self.weights: dict[str, np.ndarray] = {k.removeprefix("net."): v for k, v in stored["state_dict"].items()}
        folder = RunFolder(self.folder)
        self.was_tested = folder.finished and checkpoint == folder.best
        self.metrics: dict[str, float] = folder.metrics() if self.was_tested else self.progress["metrics"]
        vectors = self.snapshot.vectors
        super().__init__(self.snapshot.tokens, vectors, euclidean=self.snapshot.euclidean or vectors.shape[1] <= 2)

    def __repr__(self) -> str:
        return f"<{self.model} run, {len(self):,} x {self.matrix.shape[1]}, from {self.checkpoint}>"

    @cached_property
    def codes(self) -> dict[str, str]:
        """The code or URI of each token that has one, as a thesaurus's concepts do."""
        pairs = zip(self.tokens, self.snapshot.metadata.get("code", ()), strict=False)
        return {token: code for token, code in pairs if code}

    @property
    def notes(self) -> dict[str, str]:
        """Samples of what the model has learned, by title."""
        return self.progress["notes"]
