"""The files of TensorBoard's projector, written round its blind spots."""

import codecs
import re
from pathlib import Path

import numpy as np
from google.protobuf import text_format
from tensorboard.plugins.projector.projector_config_pb2 import EmbeddingInfo, ProjectorConfig

from lab.core import storage
from lab.core.labels import visible
from lab.runs.snapshot import Snapshot

MAX_SNAPSHOTS = 10
SNAPSHOT_NUMBERS = 2**19  # 2 MB
SNAPSHOT_POINTS = 4_000
BEST_NUMBERS = 2**24  # 64 MB
BEST_POINTS = 100_000  # the page shows no more
# What JavaScript reads as a number and prints another way: "007" and "1e3", but not "7".
_REWRITTEN = re.compile(r"(?![1-9]\d{0,14}$)([-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|Infinity)|0[xob][\da-f]+)", re.I)


class Projector:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_file = folder / "projector_config.pbtxt"

    def add_snapshot(self, snapshot: Snapshot, step: int) -> None:
        # A running TensorBoard fails on a file that has gone, so a full list stays as it is.
        listed = [each for each in self._listed() if each.tensor_name != f"step {step}"]
        if len(listed) < MAX_SNAPSHOTS and np.isfinite(snapshot.vectors).all():
            points = min(SNAPSHOT_POINTS, SNAPSHOT_NUMBERS // snapshot.vectors.shape[1])
            self._list([*listed, self._write(snapshot, f"step {step}", f"step-{step}", points)])

    def set_best(self, snapshot: Snapshot, step: int) -> None:
        points = min(BEST_POINTS, BEST_NUMBERS // snapshot.vectors.shape[1])
        # TensorBoard caches a tensor by its name, so a new best needs a new one.
        best = self._write(snapshot, f"best (step {step})", "best", points)
        self._list([best, *(each for each in self._listed() if each.tensor_path != best.tensor_path)])

    def _listed(self) -> list[EmbeddingInfo]:
        if not self.config_file.exists():
            return []
        return list(text_format.Parse(self.config_file.read_bytes(), ProjectorConfig()).embeddings)

    def _list(self, embeddings: list[EmbeddingInfo]) -> None:
        storage.write(self.config_file, text_format.MessageToString(ProjectorConfig(embeddings=embeddings)))

    def _write(self, snapshot: Snapshot, name: str, stem: str, points: int) -> EmbeddingInfo:
        rows = range(len(snapshot.tokens)) if len(snapshot.tokens) <= points else snapshot.rows_to_draw()[:points]
        vectors = snapshot.vectors[rows].astype("<f4")
        vectors = np.pad(vectors, [(0, 0), (0, max(0, 3 - vectors.shape[1]))])  # fewer columns draw a blank plot
        columns = {"label": snapshot.tokens} | snapshot.metadata
        lines = ["\t".join(_cell(column[row]) for column in columns.values()) for row in rows]
        header = ["\t".join(columns)] if len(columns) > 1 else []  # a single column must have none
        info = EmbeddingInfo(
            tensor_name=name,
            tensor_shape=vectors.shape,
            tensor_path=f"projector/{stem}.tensor",
            metadata_path=f"projector/{stem}.tsv",
        )
        storage.write(self.folder / info.tensor_path, _tensor_file(vectors))
        storage.write(self.folder / info.metadata_path, "\n".join([*header, *lines, ""]))
        return info


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return str(value)
    return f"{value}\N{WORD JOINER}" if _REWRITTEN.fullmatch(value) else visible(value)


def _tensor_file(vectors: np.ndarray) -> str | bytes:
    """Raw floats, unless they happen to be valid UTF-8: TensorBoard would then take them for a table."""
    raw = vectors.tobytes()
    try:
        codecs.getincrementaldecoder("utf-8")().decode(raw)
    except UnicodeDecodeError:
        return raw
    return "".join("\t".join(map(str, row)) + "\n" for row in vectors.tolist())
