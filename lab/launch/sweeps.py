"""A sweep's jobs: running one, adding more, and what became of them."""

import copy
import re
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.core import signals
from lab.core.config import Config, assign, flatten, key_of
from lab.core.errors import LabError, Stopped, note
from lab.launch import inheritance, overrides
from lab.models.run import ModelRun, load_model
from lab.runs.folders import RunFolder, runs_under, typed
from lab.runs.sweeps import Plan, not_started


class JobFailed(Exception):
    pass


class Sweep(list[ModelRun]):
    """The finished runs of a sweep, with the names of the jobs that `failed`."""

    def __init__(self, folder: Path, failed: str | None = None) -> None:
        """`failed` is a job that is known to have failed. A finished one can fail to go further."""
        jobs = list(runs_under(folder))
        super().__init__(load_model(job.path) for job in jobs if job.finished)
        self.folder = folder
        unfinished = [job for job in jobs if not job.finished] + [job for job, _ in not_started(folder)]
        self.failed = sorted({job.path.name for job in unfinished} | ({failed} if failed else set()))


def settings_of(config: Config) -> Config:
    """Jobs for which this is equal are one run, however their values were typed."""
    return {key: value for key, value in config.items() if key != "overrides"}


def extend(plan: Plan, override: str) -> None:
    """Add a job for each new value of one key, with every combination of the other keys."""
    key, values = overrides.parse_sweep(override)
    if key not in plan.swept:
        plan.swept.append(key)
    for config, links in list(zip(plan.jobs, plan.links, strict=True)):
        if key not in flatten(config) or config["ckpt_path"]:
            raise LabError(f"This sweep cannot take new values of {key}. Start another, and report on both together.")
        # A stored interpolation may read another key, but never call a resolver.
        following = {name: link for name, link in links.items() if "${" not in re.sub(r"\$\{[\w.]+\}", "", str(link))}
        following.pop(key, None)
        for name in links.keys() - following.keys() - {key}:
            if key.rpartition(".")[2] in str(links[name]):
                raise LabError(f"{name} is computed from {key}, which a resume cannot do again. Start a new sweep.")
        for text, value in values:
            assign(job := copy.deepcopy(config), key, value)
            job = inheritance.interpolated(job, following)
            old, new = job["overrides"], f"{key}={text}"
            job["overrides"] = [new if key_of(each) == key else each for each in old] + [new] * (
                key not in map(key_of, old)
            )
            overrides.anchor_paths(job, ".")
            if settings_of(job) not in map(settings_of, plan.jobs):
                plan.add(job, links)


@contextmanager
def announced(job: RunFolder) -> Iterator[None]:
    """Name a job as it starts, and as it fails: the sweep goes on, so its error would otherwise be lost."""
    note(f"Job {job.path.name}")
    try:
        yield
    except Exception as error:
        note(f"Job {job.path.name} failed: {error if isinstance(error, LabError) else traceback.format_exc()}")
        raise JobFailed(job.path.name) from error
    except Stopped as stop:
        if stop.signum == signals.REQUEUE and callable(signal.getsignal(stop.signum)):
            signal.raise_signal(stop.signum)  # now that the job is saved, submitit's handler requeues it
        raise


@contextmanager
def resumable(sweep: list[Path]) -> Iterator[None]:
    """Have a stop name the sweep, once `sweep` holds its folder, and not only the job that was running."""
    try:
        yield
    except Stopped as stop:
        raise Stopped(stop.signum, f"Go on with: lab resume {typed(sweep[0])}" if sweep else stop.remedy) from None
