"""Run folders: what they hold, and how to find one."""

import json
import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import models
from lab.core import storage
from lab.core.config import Config
from lab.core.errors import LabError

OUTPUTS = Path("outputs")
SWEEP_PLAN = "sweep.json"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def metrics_file(self) -> Path:
        return self.path / "metrics.json"

    @property
    def last(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def best(self) -> Path:
        return self.path / "checkpoints" / "best.ckpt"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def finished(self) -> bool:
        return self.metrics_file.exists()

    @property
    def holds_run(self) -> bool:
        return self.config_file.is_file() and self.last.parent.is_dir()

    @property
    def touched(self) -> float:
        """When training last wrote here. A report or a query does not count."""
        return max(file.stat().st_mtime for file in (self.config_file, self.last, self.metrics_file) if file.exists())

    def config(self) -> Config:
        import yaml

        try:
            config = yaml.load(self.config_file.read_bytes(), yaml.CSafeLoader)
            config["model"]["name"], config["data"]["path"], config["trainer"], config["overrides"]
        except (yaml.YAMLError, TypeError, KeyError) as error:
            raise LabError(f"{self.config_file} is damaged, or is not the config of a run.") from error
        return config

    def write_config(self, config: Config) -> None:
        import yaml

        self.last.parent.mkdir(parents=True, exist_ok=True)
        storage.write(self.config_file, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def metrics(self) -> dict[str, float]:
        try:
            return json.loads(self.metrics_file.read_bytes()) if self.finished else {}
        except ValueError as error:
            raise LabError(f"{self.metrics_file} is damaged. Delete it, and `lab resume` writes it again.") from error


def runs_under(root: Path) -> Iterator[RunFolder]:
    """The runs in a folder at any depth, the folder itself included."""
    for path, subfolders, _ in os.walk(root):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        if (folder := RunFolder(Path(path))).holds_run:
            subfolders[:] = [name for name in subfolders if name not in ("checkpoints", "tensorboard")]
            yield folder


def newest_first(root: Path = OUTPUTS) -> list[RunFolder]:
    return sorted(runs_under(root), key=lambda folder: folder.touched, reverse=True)


def is_sweep(path: Path) -> bool:
    return (path / SWEEP_PLAN).is_file()


def find_checkpoint(run: str | os.PathLike[str]) -> Path:
    """The checkpoint meant by a run folder, a checkpoint's path, or a model's name."""
    path = Path(run).expanduser()
    folder = RunFolder(path)
    if path.is_file():
        return path
    for checkpoint in (folder.best, folder.last):
        if checkpoint.is_file():
            return checkpoint
    if run in models.names():
        for folder in newest_first():
            if folder.finished and folder.config()["model"]["name"] == run:
                return folder.best
        raise LabError(f"There is no finished {run} run under {OUTPUTS}/. Make one with: lab train model={run}")
    if folder.holds_run:
        raise LabError(f"{path} has no checkpoint yet. Go on with: lab resume {typed(path)}")
    if job := next(runs_under(path), None):
        raise LabError(f"{path} is a folder of runs. Name one of them, such as {typed(job.path)}")
    raise LabError(f"{run} is not a run folder, a checkpoint or a model's name ({', '.join(models.names())}).")


def typed(path: Path) -> str:
    """A path as the user would type it into a shell from here."""
    path = path.absolute()
    shown = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return shlex.quote(f"./{shown}" if shown.startswith("-") else shown)
