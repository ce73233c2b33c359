"""Embeddings for TensorBoard's projector: snapshots while a model trains, and the whole table at the end."""

import codecs
import math
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from google.protobuf import text_format
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.utilities.seed import isolate_rng
from tensorboard.plugins.projector.projector_config_pb2 import EmbeddingInfo, ProjectorConfig
from torch.utils.tensorboard import FileWriter, summary

from lab.core import storage
from lab.core.labels import visible
from lab.runs.snapshot import Snapshot

CONFIG = "projector_config.pbtxt"
SNAPSHOTS_AT = (1 / 64, 1 / 16, 1 / 4, 1 / 2)  # of the schedule, after one at the start: most change comes early
MAX_SNAPSHOTS = 10
SNAPSHOT_NUMBERS = 2_048 * 384  # 3 MB, which holds every emoji without a skin tone at the default width
SNAPSHOT_POINTS = 4_000
WHOLE_NUMBERS = 2**24  # 64 MB
WHOLE_POINTS = 100_000  # the page shows no more
# What JavaScript reads as a number and prints another way: "007" and "1e3", but not "7".
_REWRITTEN = re.compile(r"(?![1-9]\d{0,14}$)([-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|Infinity)|0[xob][\da-f]+)", re.I)


class Projector(Callback):
    """Shows the `embedding()` of any module in TensorBoard.

    With `final=False` the last embedding is not written, and the caller ends the run with `publish`.
    """

    def __init__(self, final: bool = True) -> None:
        self.final = final
        self.folder: Path | None = None  # stays None where nothing is written
        self.due: list[int] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit" and trainer.is_global_zero and not getattr(trainer, "fast_dev_run", False):
            logged = (logger.log_dir for logger in trainer.loggers if isinstance(logger, TensorBoardLogger))
            self.folder = Path(next(logged, Path(trainer.default_root_dir, "tensorboard")))
            _announce(self.folder, "live-start")

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        total, step = trainer.estimated_stepping_batches, trainer.global_step
        if self.folder is None:
            return
        known = 0 < total < math.inf
        steps = [math.ceil(share * total) for share in SNAPSHOTS_AT] if known else [4**n for n in range(2, 11)]
        self.due = [each for each in steps if each > step]
        if step == 0:  # what an earlier fit left in this folder is of another model
            (self.folder / CONFIG).unlink(missing_ok=True)
        if not (self.folder / CONFIG).exists():
            add_snapshot(self.folder, take_snapshot(pl_module), step)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any) -> None:
        if self.folder and self.due and trainer.global_step >= self.due[0]:
            self.due = [each for each in self.due if each > trainer.global_step]
            add_snapshot(self.folder, take_snapshot(pl_module), trainer.global_step)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.folder and self.final:
            _add_whole(self.folder, take_snapshot(pl_module), "final", trainer.global_step)


def publish(
    folder: Path, snapshot: Snapshot, step: int, hparams: Mapping[str, Any], metrics: Mapping[str, float]
) -> None:
    """Show a finished run's best checkpoint: its embedding in the projector, and its row in the HParams tab."""
    plain = {k: v if type(v) in (int, float) else visible(str(v)) for k, v in hparams.items() if v is not None}
    writer = FileWriter(folder)
    # Only the session's start. With the experiment's summary too, one run would decide the columns of all.
    writer.add_summary(summary.hparams(plain, {})[1])
    for name, value in metrics.items():  # under tags of their own, because the tab shows a tag's last value
        writer.add_summary(summary.scalar(f"best/{name}", value), step)
    writer.close()
    _add_whole(folder, snapshot, "best", step)


def add_snapshot(folder: Path, snapshot: Snapshot, step: int) -> None:
    # A running TensorBoard fails on a file that has gone, so a full list stays as it is.
    listed = [each for each in _listed(folder) if each.tensor_name != f"step {step}"]
    if len(listed) < MAX_SNAPSHOTS and np.isfinite(snapshot.vectors).all():
        points = min(SNAPSHOT_POINTS, SNAPSHOT_NUMBERS // snapshot.vectors.shape[1])
        _list(folder, [*listed, _write(folder, snapshot, f"step {step}", f"step-{step}", points)])
        _announce(folder, f"live-step-{step}")


def _add_whole(folder: Path, snapshot: Snapshot, kind: str, step: int) -> None:
    listed = _listed(folder)
    snapshots = [each for each in listed if each.tensor_name.startswith("step ")]
    if np.isfinite(snapshot.vectors).all():  # one NaN would break the page
        points = min(WHOLE_POINTS, WHOLE_NUMBERS // snapshot.vectors.shape[1])
        # The same name in every run: the page's menu goes blank when a change of run changes the name.
        _list(folder, [_write(folder, snapshot, kind, kind, points), *snapshots])
    # A TensorBoard that last looked when this run had ended before would see no change in the set of runs.
    _announce(folder, f"{kind}-step-{step}" if snapshots != listed else None)


def _announce(folder: Path, name: str | None) -> None:
    """Replace the run's empty sub-run: TensorBoard reads the projector's files only when the set of runs changes."""
    earlier = [path for path in folder.glob("*-st*") if re.fullmatch(r"(live|best|final)-(start|step-\d+)", path.name)]
    if name:
        FileWriter(folder / name).close()
    if not any(folder.glob("events.out.tfevents.*")):  # without a logger, nothing else makes the folder a run
        FileWriter(folder).close()
    for path in earlier:
        if path.name != name:
            shutil.rmtree(path, ignore_errors=True)


@torch.no_grad()
def take_snapshot(module: LightningModule) -> Snapshot:
    """In evaluation mode, since `embedding()` may run layers with dropout, and without drawing on training's chance."""
    modes = {part: part.training for part in module.modules()}
    try:
        with isolate_rng(include_cuda=False):
            return Snapshot.of(module.eval())
    finally:
        for part, training in modes.items():
            part.training = training


def _listed(folder: Path) -> list[EmbeddingInfo]:
    if not (folder / CONFIG).exists():
        return []
    return list(text_format.Parse((folder / CONFIG).read_bytes(), ProjectorConfig()).embeddings)


def _list(folder: Path, embeddings: list[EmbeddingInfo]) -> None:
    storage.write(folder / CONFIG, text_format.MessageToString(ProjectorConfig(embeddings=embeddings)))


def _write(folder: Path, snapshot: Snapshot, name: str, stem: str, points: int) -> EmbeddingInfo:
    rows = range(len(snapshot.tokens)) if len(snapshot.tokens) <= points else snapshot.rows_to_draw()[:points]
    vectors = snapshot.vectors[rows].astype("<f4", order="C", copy=False)
    if vectors.shape[1] < 3:  # fewer columns draw a blank plot
        vectors = np.pad(vectors, [(0, 0), (0, 3 - vectors.shape[1])])
    columns = {"label": snapshot.tokens} | snapshot.metadata
    if "name" in columns:  # the page searches the first column, and nobody can type an emoji there
        named = zip(snapshot.tokens, columns["name"], strict=True)
        labels = [token if name in ("", token) else f"{token} {name}" for token, name in named]
        columns |= {"label": labels, "token": snapshot.tokens}
    lines = ["\t".join(_cell(column[row]) for column in columns.values()) for row in rows]
    header = ["\t".join(columns)] if len(columns) > 1 else []  # a single column must have none
    info = EmbeddingInfo(
        tensor_name=name,
        tensor_shape=vectors.shape,
        tensor_path=f"projector/{stem}.tensor",
        metadata_path=f"projector/{stem}.tsv",
    )
    storage.write(folder / info.tensor_path, _tensor_file(vectors))
    storage.write(folder / info.metadata_path, "\n".join([*header, *lines, ""]))
    return info


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return str(value)
    return f"{value}\N{WORD JOINER}" if _REWRITTEN.fullmatch(value) else visible(value)


def _tensor_file(vectors: np.ndarray) -> str | memoryview:
    """Raw floats, unless they happen to be valid UTF-8: TensorBoard would then take them for a table."""
    raw = vectors.data.cast("B")
    try:
        for part in (raw[:4096], raw):  # the start nearly always settles it, without several copies of the whole
            codecs.getincrementaldecoder("utf-8")().decode(part)
    except UnicodeDecodeError:
        return raw
    return "".join("\t".join(map(str, row)) + "\n" for row in vectors.tolist())
