"""`lab resume`: go on with a run or a sweep in its own folder."""

from collections.abc import Sequence
from pathlib import Path

from lab.core import signals
from lab.core.config import key_of
from lab.core.errors import LabError
from lab.launch import inheritance, jobs, sweeps
from lab.runs.folders import OUTPUTS, RunFolder, find_checkpoint, is_sweep, newest_first, runs_under
from lab.runs.run import PathLike, Run


def resume(run: PathLike | None = None, overrides: Sequence[str] = ()) -> Run | sweeps.Sweep | None:
    """Go on with a run or a sweep, by default the latest unfinished run, with the rest of its sweep."""
    if fresh_start := {"ckpt_path", "init_from"} & set(map(key_of, overrides)):
        raise LabError(f"{fresh_start.pop()}= starts a new run, so it belongs to `lab train`.")
    run = _latest_unfinished() if run is None else run
    path = Path(run).expanduser().absolute()
    if is_sweep(path):
        return _resume_sweep(path, overrides)
    if not (folder := RunFolder(path)).config_file.is_file():
        checkpoint = find_checkpoint(run).absolute()
        if not (folder := RunFolder(checkpoint.parent.parent)).holds_run:
            raise LabError(f"{run} is in no run folder. Go on in a new one with: lab train ckpt_path={run}")
    return jobs.go_on(folder, overrides)


def _latest_unfinished() -> Path:
    for folder in newest_first():
        if not folder.finished:
            return folder.path.parent if is_sweep(folder.path.parent) else folder.path
    raise LabError(f"There is no unfinished run under {OUTPUTS}/. To train one further, name it.")


def _resume_sweep(sweep: Path, overrides: Sequence[str]) -> sweeps.Sweep:
    if swept := set(sweeps.swept_keys(sweep)) & set(map(key_of, overrides)):
        raise LabError(f"{swept.pop()} differs between this sweep's jobs. To change it, resume them one by one.")
    # Every override is tried on every job first, so that a refusal comes before any work.
    waiting = [(job, inheritance.amend(config, overrides)) for job, config in sweeps.not_started(sweep)]
    started = list(runs_under(sweep))
    for job in started:
        inheritance.amend(job.config(), overrides)
    errors = []
    with sweeps.resumable([sweep]), signals.handled_by(signals.stop_now):
        for job, config in [*((job, None) for job in started), *waiting]:
            try:
                with sweeps.announced(job):
                    jobs.start(job, config) if config else jobs.go_on(job, overrides)
            except sweeps.JobFailed:
                errors.append(job.path.name)
    result = sweeps.Sweep(sweep)
    result.failed = sorted({*result.failed, *errors})  # a finished job can fail to go further
    return result
