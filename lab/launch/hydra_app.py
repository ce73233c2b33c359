"""`lab train`: Hydra composes the configs and launches the jobs."""

import argparse
import itertools
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, cast

import hydra
from filelock import FileLock
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, read_write
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from lab import models
from lab.core import bundled, signals
from lab.core.config import Config, assign, flatten, key_of
from lab.core.errors import LabError, UsageError, suggest
from lab.core.metrics import sign
from lab.launch import checks, inheritance, jobs, overrides, provenance, sweeps, workers
from lab.models.run import ModelRun
from lab.runs import checkpoints, trust
from lab.runs.folders import RunFolder, find_checkpoint, is_sweep, typed
from lab.runs.run import LABS_MODEL_KEYS
from lab.runs.sweeps import Plan

SWITCHES = ("-m", "--multirun", "-r", "--run", "--resolve", "-h", "--help")  # Hydra's options that take no value
_planned: ContextVar[list[Path]] = ContextVar("planned")  # Hydra builds PlanSweep, which leaves the sweep's folder here

for _name in models.names():
    ConfigStore.instance().store(f"{_name}_settings", models.spec(_name).defaults())


class Refused(BaseException):
    """Carries an error past Hydra, which adds noise to a job's Exception and makes a callback's a mere warning."""


def train(arguments: Sequence[str] = ()) -> ModelRun | sweeps.Sweep | None:
    """Train with the arguments of `lab train`. Returns the run, the runs of a sweep, or None if nothing was trained."""
    if isinstance(arguments, str):
        raise LabError(f"lab.train takes a list of overrides, such as [{arguments!r}].")
    words = list(map(str, arguments))
    command, runs = shlex.join(["lab", "train", *words]), []

    def task(composed: DictConfig) -> float | None:
        """Returns the monitored metric, for sweepers that optimise."""
        provenance.command.set(command)
        if HydraConfig.get().mode == RunMode.MULTIRUN:
            run = _sweep_job(composed, "--trust" in words)
        else:
            folder = RunFolder(Path(HydraConfig.get().runtime.output_dir))
            with suppress(OSError):
                folder.path.rmdir()  # only if empty. Hydra has made it, but a refused job leaves nothing behind.
            with _past_hydra():
                config, _ = _plain(composed, HydraConfig.get())
                runs.append(run := jobs.start(folder, inheritance.inherit(config, "--trust" in words)))
        return None if run is None else run.metrics.get(run.config["model"]["monitor"])

    sweep: list[Path] = []
    _planned.set(sweep)
    with sweeps.resumable(sweep):
        failed = launch(task, _for_hydra([word for word in words if word != "--trust"]))
    return sweeps.Sweep(sweep[0], failed) if sweep else next(iter(runs), None)


def launch(task: Callable[[DictConfig], Any], arguments: list[str]) -> str | None:
    """Run Hydra on a command line. Returns the name of a sweep's first failed job, if any."""
    with _as_hydras_program(arguments), signals.handled_by(signals.stop_now):
        try:
            hydra.main(str(bundled.CONF), "config", version_base="1.3")(task)()
        except Refused as refusal:
            raise refusal.args[0] from None
        except (HydraException, OmegaConfBaseException) as error:
            raise explained(error) from error
        except sweeps.JobFailed as failure:  # reported when it happened, and the others have finished
            return str(failure)
        except SystemExit as end:
            if end.code:
                raise UsageError("The options could not be read. See: lab train --help") from end
    return None


@contextmanager
def _as_hydras_program(arguments: list[str]) -> Iterator[None]:
    """`hydra.main` is Hydra's only public way to its launchers, and it acts as if the process were its own."""
    parser: Any = argparse.ArgumentParser
    before, was_set = (sys.argv, getattr(parser, "_check_help", None)), os.environ.get("HYDRA_FULL_ERROR")
    # Raise errors, and do not print them and exit. From Python 3.14, argparse rejects one of Hydra's help texts.
    sys.argv, parser._check_help, os.environ["HYDRA_FULL_ERROR"] = ["lab train", *arguments], lambda *_: None, "1"
    try:
        yield
    finally:
        sys.argv, parser._check_help = before
        os.environ.update(HYDRA_FULL_ERROR=was_set) if was_set else os.environ.pop("HYDRA_FULL_ERROR", None)


@contextmanager
def _past_hydra() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise Refused(explained(error)) from error
    except Exception as error:
        raise Refused(error) from error


def _sweep_job(composed: DictConfig, trusted: bool) -> ModelRun | None:
    launch = HydraConfig.get()
    sweep, typed = Path(launch.sweep.dir).absolute(), overrides.as_typed(_typed(launch))
    plan = Plan.read(sweep)
    if _is_grid(launch):
        name = next(name for name, job in zip(plan.names, plan.jobs, strict=True) if {*job["overrides"]} == {*typed})
    else:  # it may try the same values twice, and only the number then tells its jobs apart
        name = f"{launch.job.num}_{plan.name_for({'overrides': typed})}".rstrip("_")
    folder = RunFolder(Path(launch.runtime.output_dir) if launch.sweep.subdir else sweep / name)
    with sweeps.announced(folder):
        with read_write(cast(DictConfig, launch)):
            launch.runtime.output_dir = str(folder.path)
        config, links = _plain(composed, launch)
        with FileLock(sweep / ".lock"):
            if name not in (plan := Plan.read(sweep)).names:
                trust.remember(config)
                plan.add(config, links, name)
                plan.write(sweep)
        if folder.holds_run and {*typed} <= {*folder.config()["overrides"]}:  # the launcher has requeued it
            return jobs.resume(folder, jobs.resumed_config(folder, [], {}, trusted))
        return jobs.start(folder, inheritance.inherit(config, trusted))


class PlanSweep(Callback):
    """Records every job before the first starts, so that `lab resume` can run those that never did."""

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        with _past_hydra():
            self._plan(config)

    def _plan(self, config: DictConfig) -> None:
        launch = config.hydra
        HydraConfig.instance().set_config(config)
        folder = Path(launch.sweep.dir).absolute()
        if workers.under_torchrun():
            raise LabError("A sweep cannot run under torchrun. Start its jobs one by one, or use the SLURM launcher.")
        if is_sweep(folder) or RunFolder(folder).holds_run:
            raise LabError(
                f"{folder} already holds runs. Choose another folder, or go on with: lab resume {typed(folder)}"
            )
        ready = [f"{key}={values}" for key, values in (launch.sweeper.get("params") or {}).items()]
        parsed = OverridesParser.create().parse_overrides([*ready, *_typed(launch)])
        latest = {each.key_or_group: each for each in parsed}
        plan = Plan([key for key, each in latest.items() if each.is_sweep_override()])
        grid = itertools.product(*map(overrides.choices, latest.values())) if _is_grid(launch) else ()
        for number, chosen in enumerate(grid):
            composed = hydra.compose("config", list(chosen), return_hydra_config=True)
            composed.hydra.runtime.output_dir, composed.hydra.job.num, composed.hydra.job.id = ".", number, str(number)
            HydraConfig.instance().set_config(composed)
            job, links = _plain(composed, composed.hydra)
            if sweeps.settings_of(job) in map(sweeps.settings_of, plan.jobs):
                raise LabError(f"This sweep would run {plan.name_for(job)} twice. List each value once.")
            trust.remember(job)
            plan.add(job, links)
        if not _is_grid(launch):
            _aim(launch.sweeper, config.model.monitor, config.model.monitor_mode)
        plan.write(folder)
        _planned.get().append(folder)


def _typed(launch: Any) -> list[str]:
    return cast(list[str], OmegaConf.to_container(launch.overrides.task))  # with their interpolations unresolved


def _is_grid(launch: Any) -> bool:
    """Other sweepers choose their jobs as they go."""
    return launch.sweeper._target_.endswith(".BasicSweeper")


def _aim(sweeper: DictConfig, monitor: str, mode: str | None) -> None:
    """Tell an optimising sweeper which way is better. These are Optuna's, Nevergrad's and Ax's keys."""
    higher = sign(monitor, mode) < 0
    aims = {
        "direction": "maximize" if higher else "minimize",
        "optim.maximize": higher,
        "ax_config.experiment.minimize": not higher,
    }
    with read_write(sweeper):
        for key, aim in aims.items():
            if OmegaConf.select(sweeper, key) is not None:
                OmegaConf.update(sweeper, key, aim)


def _plain(composed: DictConfig, launch: Any) -> tuple[Config, Config]:
    """A job's config with every value resolved, and its interpolations as they were written."""
    own = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
    written = flatten(cast(Config, OmegaConf.to_container(own)))
    links = {key: value for key, value in written.items() if "${" in str(value).replace("\\${", "")}
    config = cast(Config, OmegaConf.to_container(own, resolve=True, throw_on_missing=not own.ckpt_path))
    if name := models.name_of(config["model"]):
        for section, key in re.findall(r"\$\{(model|data)\.(\w+)\}", str(links)):
            if key not in (*models.spec(name).defaults()[section], *LABS_MODEL_KEYS):
                config[section].pop(key, None)  # it was added for an interpolation, and is no setting
    for group in inheritance.GROUPS:
        config[group] = {key: node for key, node in (config.get(group) or {}).items() if node is not None}
    for key, value in flatten(config).items():  # relative, so that the run can be moved
        if key.endswith((".save_dir", ".dirpath")) and Path(str(value)).is_relative_to(launch.runtime.output_dir):
            assign(config, key, str(Path(value).relative_to(launch.runtime.output_dir)))
    overrides.anchor_paths(config, launch.runtime.cwd)
    folder = next((source.path for source in launch.runtime.config_sources if source.provider == "command-line"), None)
    needs_code = own.ckpt_path or trust.outside_code(config)
    config |= {"code_dir": folder if needs_code else None, "overrides": overrides.as_typed(_typed(launch))}
    if not own.ckpt_path:  # then the stored config says which keys there are
        checks.refuse_unread(config, [str(OmegaConf.to_container(launch)), *map(str, links.values())])
    return config, links


def _for_hydra(arguments: list[str]) -> list[str]:
    keys = list(map(key_of, arguments))
    for index, key in enumerate(keys):
        if key in ("ckpt_path", "init_from"):
            with suppress(LabError):  # it may be swept; if it is wrong, the job says so
                # Settled here, or the "latest run" of a sweep's second job would be its first.
                checkpoint = find_checkpoint(arguments[index].partition("=")[2])
                arguments[index] = f"{key}={checkpoint}"
                model = checkpoints.read(checkpoint, "config")["config"]["model"]
                if not {"model", "experiment"} & set(keys) and re.fullmatch(r"\w[\w-]*", str(model["name"])):
                    chosen = (
                        f"model.name={model['name']}"
                        if key == "ckpt_path"
                        else f"model={models.name_of(model) or model['name']}"
                    )
                    arguments.append(chosen)
    if workers.is_follower():
        arguments.append("hydra.run.dir=.")
    # Hydra's parser wants the overrides in one block, but users put options anywhere.
    options, values = [], []
    for previous, argument in itertools.pairwise(["", *arguments]):
        if argument.startswith("-") or (previous.startswith("-") and "=" not in previous and previous not in SWITCHES):
            options.append(argument)
        else:
            values.append(overrides.for_hydra(argument, any_key="ckpt_path" in keys))
    return values + options


def explained(error: Exception) -> LabError:
    """Hydra's complaint in a line or two, with the nearest valid choice."""
    cause = error.__cause__
    if isinstance(error, MissingMandatoryValue):
        return LabError(f"{error.full_key} has no value. Give it one, as in {error.full_key}=...")
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return LabError(f"There is no {group}={option}. {suggest(option, error.options)} Your own need --config-dir.")
    if isinstance(error, OverrideParseException):
        return LabError(f"{error.override!r} is not an override. Write key=value, with no space round the '='.")
    if isinstance(cause, OmegaConfBaseException) and str(error).startswith("Could not override"):
        keys = flatten(cast(Config, OmegaConf.to_container(cause.parent_node._get_root())))
        known = ["model", "experiment", "trainer", *inheritance.GROUPS, *overrides.OUTPUT_KEYS]
        key = str(error).split("'")[1]
        return LabError(
            f"There is no setting {key}. {suggest(key, known + [k for k in keys if not k.startswith('hydra')])}"
        )
    if str(error).startswith("Ambiguous value"):
        return LabError(f"{str(error).splitlines()[0]}. To sweep over its values, add -m. A path must exist as typed.")
    return LabError(" ".join(str(error).splitlines()[:2]))
