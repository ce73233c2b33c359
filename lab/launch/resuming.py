"""`lab resume`: go on with a run or a sweep in its own folder."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

import hydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from lab.core import bundled
from lab.core.config import Config, key_of
from lab.core.errors import LabError, note
from lab.launch import hydra_app, inheritance, jobs, provenance, sweeps
from lab.launch.overrides import for_hydra, literal
from lab.models.run import ModelRun
from lab.runs import trust as trusting
from lab.runs.folders import (
    OUTPUTS,
    RunFolder,
    find_checkpoint,
    folder_of,
    is_run_of,
    is_sweep,
    newest_first,
    runs_under,
    sweep_of,
    typed,
)
from lab.runs.run import PathLike
from lab.runs.sweeps import Plan, not_started


def resume(
    run: PathLike | None = None, overrides: Sequence[str] = (), trust: bool = False, config_dir: PathLike | None = None
) -> ModelRun | sweeps.Sweep | None:
    """Go on with a run or a sweep, by default the latest unfinished run, with the rest of its sweep."""
    if isinstance(overrides, str):
        raise LabError(f"lab.resume takes a list of overrides, such as [{overrides!r}].")
    if fresh_start := {"ckpt_path", "init_from"} & set(map(key_of, overrides)):
        raise LabError(f"{fresh_start.pop()}= starts a new run, so it belongs to `lab train`.")
    run = _latest_unfinished() if run is None else _latest_work(str(run)) or run
    provenance.command.set(shlex.join(["lab", "resume", str(run), *overrides]))
    path, composed = Path(run).expanduser().absolute(), _compose_groups(overrides, config_dir)
    if is_sweep(path):
        return _resume_sweep(path, overrides, composed, trust)
    if not (folder := RunFolder(path)).config_file.is_file():
        checkpoint = find_checkpoint(run).absolute()
        if not (folder := folder_of(checkpoint)).holds_run or checkpoint not in (folder.best, folder.last):
            raise LabError(f"{run} is not where a run stands. Go on in a new folder with: lab train ckpt_path={run}")
    return jobs.resume(folder, jobs.resumed_config(folder, overrides, composed, trust))


def _latest_unfinished() -> Path:
    for folder in newest_first():
        if not folder.finished:
            return sweep_of(folder) or folder.path
    raise LabError(f"There is no unfinished run under {OUTPUTS}/. To train one further, name it.")


def _latest_work(model: str) -> Path | None:
    """What a model's name means here: its latest run, finished or not, or that run's whole sweep.

    If one job alone were trained further, the sweep would no longer compare like with like.
    """
    if Path(model).expanduser().exists() or len(Path(model).parts) != 1:
        return None
    for folder in newest_first():
        with suppress(LabError, OSError):  # one damaged folder must not hide the others
            if is_run_of(model, folder.config()):
                chosen = sweep_of(folder) or folder.path
                if is_sweep(chosen) and not all(is_run_of(model, job) for job in Plan.read(chosen).jobs):
                    chosen = folder.path  # the other models' jobs were not asked for
                note(f"Using {typed(chosen)}")
                return chosen
    return None


def _compose_groups(overrides: Sequence[str], config_dir: PathLike | None) -> Config:
    """The config groups that were typed, such as logger=csv, and the folder of the user's code."""
    folder = None if config_dir is None else Path(config_dir).expanduser().absolute()
    if folder and not folder.is_dir():
        raise LabError(f"--config-dir {config_dir} is no folder.")
    groups = [
        for_hydra(each.lstrip("+"))
        for each in overrides
        if key_of(each) in ("trainer", *inheritance.GROUPS) and "=" in each
    ]
    composed: Config = {}
    if groups:
        search = [f"hydra.searchpath=[{literal(f'file://{folder}')}]"] if folder else []
        try:
            with hydra.initialize_config_dir(str(bundled.CONF), version_base="1.3"):
                composed = cast(Config, OmegaConf.to_container(hydra.compose("config", groups + search)))
        except HydraException as error:
            raise hydra_app.explained(error) from error
    return {group: {} for group in inheritance.GROUPS} | composed | {"code_dir": folder and str(folder)}


def _resume_sweep(sweep: Path, given: Sequence[str], composed: Config, trusted: bool) -> sweeps.Sweep:
    plan = Plan.read(sweep)
    for_launcher = [for_hydra(each) for each in given if key_of(each).startswith(("hydra/", "hydra."))]
    new_values = [each for each in given if key_of(each) in ("seed", *plan.swept)]
    overrides = [each for each in given if each not in new_values and not key_of(each).startswith("hydra")]
    # Every override is tried on every job first, so that a refusal comes before any work.
    started = [job for job in runs_under(sweep) if jobs.resumed_config(job, overrides, composed, trusted)]
    stored, plan.jobs = plan.jobs, [inheritance.apply_overrides(job, overrides, composed) for job in plan.jobs]
    if new_values or not_started(sweep) or started:
        for before, after in zip(stored, plan.jobs, strict=True):
            trusting.require(before, after, trusted)
            if after["ckpt_path"]:  # its overrides will be applied to another config, and nobody has typed them now
                trusting.require(
                    inherited := inheritance.inherit(after, trusted), inherited, trusted, written_as=before
                )
        for override in new_values:
            sweeps.extend(plan, override)
        for config in plan.jobs:
            trusting.remember(config)
        plan.write(sweep)
    work: list[tuple[RunFolder, Config | None]] = [*((job, None) for job in started), *not_started(sweep)]
    command = provenance.command.get()

    def task(chosen: DictConfig) -> None:
        provenance.command.set(command)
        job, config = work[chosen.job]
        with sweeps.announced(job):
            if config and not job.holds_run:
                jobs.start(job, inheritance.inherit(config, trusted))
            else:  # as it stands now, in case the launcher has requeued it
                jobs.resume(job, jobs.resumed_config(job, [] if config else overrides, composed, trusted))

    # Hydra only launches the jobs, by their numbers. It never sees their configs.
    words = [
        f"+job=range({len(work)})",
        f"hydra.sweep.dir={literal(str(sweep / '.launcher'))}",
        "~hydra.callbacks.plan",
    ]
    with sweeps.resumable([sweep]):
        failed = hydra_app.launch(task, [*words, *for_launcher, "--multirun"]) if work else None
    return sweeps.Sweep(sweep, failed)
