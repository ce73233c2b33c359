"""A sweep's folder: the plan of its jobs, their names, and what became of them."""

import hashlib
import json
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lab.core import storage
from lab.core.config import Config, key_of
from lab.core.errors import LabError, Stopped, note
from lab.runs import run as runs
from lab.runs.folders import SWEEP_PLAN, RunFolder, is_sweep, runs_under, typed

LONGEST_NAME = 120  # bytes


class JobFailed(Exception):
    pass


class Sweep(list[runs.Run]):
    """The finished runs of a sweep, with the names of the jobs that `failed`."""

    def __init__(self, folder: Path) -> None:
        jobs = list(runs_under(folder))
        super().__init__(runs.load(job.path) for job in jobs if job.finished)
        self.folder = folder
        unfinished = [job for job in jobs if not job.finished] + [job for job, _ in not_started(folder)]
        self.failed = [job.path.name for job in unfinished]


def write_plan(folder: Path, swept: list[str], configs: list[Config]) -> None:
    """Record every job before the first starts, so that `lab resume` can run those that never did."""
    if is_sweep(folder) or RunFolder(folder).holds_run:
        raise LabError(f"{folder} already holds runs. Choose another folder, or go on with: lab resume {typed(folder)}")
    storage.write(folder / SWEEP_PLAN, json.dumps({"swept": swept, "jobs": configs}, indent=1))


def job_folder(sweep: Path, config: Config, number: int) -> RunFolder:
    return RunFolder(sweep / _job_name(_read_plan(sweep), config, number))


def _job_name(plan: Config, config: Config, number: int) -> str:
    name = ",".join(_swept(plan, config))
    # Neither Windows nor the addresses of TensorBoard's projector can take these.
    safe = re.sub(r'[\\/:*?"<>|+&#%\x00-\x1f]+', "_", name).lstrip(".")
    if len(safe.encode()) > LONGEST_NAME:
        safe = (
            f"{safe.encode()[-LONGEST_NAME:].decode(errors='ignore')}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        )
    # A sweeper that has no plan may try the same values twice, and only the number then tells its jobs apart.
    planned = [job["overrides"] for job in plan["jobs"]].count(config["overrides"]) == 1
    return safe if safe and planned else f"{number}_{safe}".rstrip("_")


def _swept(plan: Config, config: Config) -> list[str]:
    return [override for override in config["overrides"] if key_of(override) in plan["swept"]]


def swept_keys(sweep: Path) -> list[str]:
    return _read_plan(sweep)["swept"]


def not_started(sweep: Path) -> list[tuple[RunFolder, Config]]:
    plan = _read_plan(sweep)
    # By their values as well as their names, since hydra.sweep.subdir may have named the folders.
    started = []
    for job in runs_under(sweep):
        with suppress(LabError):  # a damaged config is named by whoever opens the run
            started.append(set(_swept(plan, job.config())))
    jobs = [(RunFolder(sweep / _job_name(plan, config, number)), config) for number, config in enumerate(plan["jobs"])]
    return [(job, config) for job, config in jobs if not job.holds_run and set(_swept(plan, config)) not in started]


@contextmanager
def announced(job: RunFolder) -> Iterator[None]:
    """Name a job as it starts, and as it fails: the sweep goes on, so its error would otherwise be lost."""
    note(f"Job {job.path.name}")
    try:
        yield
    except Exception as error:
        note(f"Job {job.path.name} failed: {error if isinstance(error, LabError) else traceback.format_exc()}")
        raise JobFailed(job.path.name) from error


@contextmanager
def resumable(sweep: list[Path]) -> Iterator[None]:
    """Have a stop name the sweep, once `sweep` holds its folder, and not only the job that was running."""
    try:
        yield
    except Stopped as stop:
        raise Stopped(stop.signum, f"Go on with: lab resume {typed(sweep[0])}" if sweep else stop.remedy) from None


def _read_plan(sweep: Path) -> Config:
    try:
        return json.loads((sweep / SWEEP_PLAN).read_bytes())
    except ValueError as error:
        raise LabError(f"{sweep / SWEEP_PLAN} is damaged. Its jobs can still be resumed one by one.") from error
