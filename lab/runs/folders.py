"""Run folders: what they hold, and how to find one."""

import json
import math
import os
import shlex
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from lab.core import bundled, storage
from lab.core.config import Config
from lab.core.errors import LabError, note
from lab.core.metrics import sign
from lab.runs import checkpoints, tasks
from lab.runs.migration import migrate_config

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
    def earlier_metrics_file(self) -> Path:
        """Where metrics.json waits while a finished run is trained further."""
        return self.path / ".metrics.json"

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
            config["model"]["name"], config["model"]["monitor"], config["data"], config["trainer"], config["overrides"]
            return migrate_config(config)
        except (yaml.YAMLError, TypeError, KeyError) as error:
            raise LabError(f"{self.config_file} is damaged, or is not the config of a run.") from error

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
    """The runs in a folder at any depth, the folder itself included. One that links lead to counts once."""
    seen = set()
    for path, subfolders, _ in os.walk(root, followlinks=True):
        if (real := os.path.realpath(path)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if _may_hold_runs(Path(path, name), root))
        if (folder := RunFolder(Path(path))).holds_run:
            subfolders[:] = [name for name in subfolders if name not in ("checkpoints", "tensorboard")]
            yield folder


def _may_hold_runs(path: Path, root: Path) -> bool:
    """A link counts if it leads to a run or a sweep elsewhere. Others may lead to a whole disk of data."""
    if path.is_symlink():
        return (RunFolder(path).holds_run or is_sweep(path)) and not path.resolve().is_relative_to(root.resolve())
    return not path.name.startswith(".")


def newest_first(root: Path = OUTPUTS) -> list[RunFolder]:
    return sorted(runs_under(root), key=lambda folder: folder.touched, reverse=True)


def folder_of(checkpoint: Path) -> RunFolder:
    """A stock ModelCheckpoint's files lie one level deeper than the lab's."""
    return RunFolder(next((up for up in checkpoint.parents[:2] if up.name == "checkpoints"), checkpoint).parent)


def is_sweep(path: Path) -> bool:
    return (path / SWEEP_PLAN).is_file()


def sweep_of(folder: RunFolder) -> Path | None:
    return next(filter(is_sweep, folder.path.parents), None)


def is_run_of(model: str | None, config: Config) -> bool:
    """Whether a config is that of a real run, and no dry one, of the model with this name. None is any model."""
    return model in (None, config["model"]["name"]) and not config["trainer"].get("fast_dev_run")


def find_checkpoint(run: str | os.PathLike[str]) -> Path:
    """The checkpoint meant by a run folder, a checkpoint's path, or a model's name."""
    path = Path(run).expanduser()
    folder = RunFolder(path)
    if path.is_file():
        return path
    for checkpoint in (folder.best, folder.last):
        if checkpoint.is_file():
            return checkpoint
    if folder.holds_run:
        raise LabError(f"{path} has no checkpoint yet. Go on with: lab resume {typed(path)}")
    if len(path.parts) == 1 and (chosen := _latest_of(str(run))):
        note(f"Using {typed(chosen.path)}{', the best of its sweep' if sweep_of(chosen) else ''}")
        return chosen.best
    built_in = sorted(file.stem for file in (bundled.CONF / "model").glob("*.yaml"))
    if run in built_in:
        raise LabError(f"There is no finished {run} run under {OUTPUTS}/. Make one with: lab train model={run}")
    if job := _latest_of(None, path) or next(runs_under(path), None):
        raise LabError(f"{path} is a folder of runs. Name one of them, such as {typed(job.path)}")
    raise LabError(f"{run} is not a run folder, a checkpoint or a model's name ({', '.join(built_in)}).")


def _latest_of(model: str | None, root: Path = OUTPUTS) -> RunFolder | None:
    """The latest run of this model that has ever finished or, if it is a sweep's job, the best of its rivals there."""
    for latest, _ in _scored(newest_first(root), model):
        if task := _task(latest):
            sweep = sweep_of(latest)
            ranked = sorted(_scored(runs_under(sweep), model), key=lambda job: job[1]) if sweep else []
            return next((job for job, _ in ranked if _task(job) == task), latest)
    return None


def _scored(folders: Iterable[RunFolder], model: str | None) -> Iterator[tuple[RunFolder, float]]:
    """The model's real, finished runs, each with its monitored metric signed so that lower is better."""
    for folder in folders:
        with suppress(LabError, OSError, ValueError):  # one damaged folder must not hide the others
            metrics = json.loads((folder.metrics_file if folder.finished else folder.earlier_metrics_file).read_bytes())
            config = folder.config()
            monitor = config["model"]["monitor"]
            factor = sign(monitor, config["model"].get("monitor_mode"))
            if is_run_of(model, config):
                yield folder, factor * dict(metrics).get(monitor, factor * math.inf)


def _task(folder: RunFolder) -> Hashable:
    """None for a damaged checkpoint."""
    with suppress(LabError, OSError):
        return tasks.task_of(checkpoints.read(folder.best, *tasks.KEYS))
    return None


def typed(path: Path) -> str:
    """A path as the user would type it into a shell from here."""
    path = path.absolute()
    shown = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    shown = os.path.join(".", shown) if shown.startswith("-") else shown
    return f'"{shown}"' if os.name == "nt" else shlex.quote(shown)  # Windows allows no " in a name
