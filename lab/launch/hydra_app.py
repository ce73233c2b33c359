"""`lab train`: Hydra composes the configs and launches the jobs."""

import argparse
import itertools
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import hydra
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from lab import models
from lab.core import bundled, signals, storage
from lab.core.config import Config, flatten, key_of
from lab.core.errors import LabError, suggest
from lab.launch import jobs, overrides, sweeps, workers
from lab.runs import checkpoints
from lab.runs.folders import RunFolder, find_checkpoint
from lab.runs.run import Run

SWITCHES = ("-m", "--multirun", "-r", "--run", "--resolve", "-h", "--help")  # Hydra's options that take no value


@dataclass
class Outcome:
    """What a call of `train` made. Hydra hands nothing back, so the job and the callback leave it here."""

    run: Run | None = None
    sweep: list[Path] = field(default_factory=list)


_outcome: ContextVar[Outcome] = ContextVar("outcome")


class Refused(BaseException):
    """Carries an error past Hydra, which adds noise to a job's Exception and makes a callback's a mere warning."""


def train(arguments: Sequence[str] = ()) -> Run | sweeps.Sweep | None:
    """Train with the arguments of `lab train`. Returns the run, the runs of a sweep, or None if nothing was trained."""
    if isinstance(arguments, str):
        raise LabError(f"lab.train takes a list of overrides, such as [{arguments!r}].")
    _outcome.set(outcome := Outcome())
    with (
        patch.object(sys, "argv", ["lab train", *_for_hydra(list(arguments))]),
        patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # raise, and do not print and exit
        patch.object(argparse.ArgumentParser, "_check_help", create=True),  # Python 3.14 rejects one of Hydra's texts
        patch.object(BasicSweeper, "validate_batch_is_legal"),  # PlanSweep has just composed every job
        sweeps.resumable(outcome.sweep),
        signals.handled_by(signals.stop_now),
    ):
        try:
            hydra.main(str(bundled.CONF), "config", version_base="1.3")(job)()
        except Refused as refusal:
            raise refusal.args[0] from None
        except (HydraException, OmegaConfBaseException) as error:
            raise _explained(error) from error
        except OSError as error:  # Hydra makes the folder
            raise storage.unwritable(Path(error.filename or "."), error, verb="use") from error
        except sweeps.JobFailed:
            pass  # reported when it happened, and the others have finished
    return sweeps.Sweep(outcome.sweep[0]) if outcome.sweep else outcome.run


def job(composed: DictConfig) -> float | None:
    """Returns the monitored metric, for sweepers that optimise."""
    launch = HydraConfig.get()
    folder = RunFolder(Path(launch.runtime.output_dir))
    config = _plain(composed, launch.overrides.task, launch.runtime.cwd)
    if launch.mode == RunMode.MULTIRUN:
        if not launch.sweep.subdir:
            folder = sweeps.job_folder(folder.path, config, launch.job.num)
        with sweeps.announced(folder):
            run = jobs.start(folder, config)
    else:
        try:
            run = _outcome.get().run = jobs.start(folder, config)
        except LabError as error:
            raise Refused(error) from error
    return None if run is None else run.metrics[run.config["model"]["monitor"]]


class PlanSweep(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        try:
            self._plan(config.hydra)
        except (HydraException, OmegaConfBaseException) as error:
            raise Refused(_explained(error)) from error
        except LabError as error:
            raise Refused(error) from error

    def _plan(self, launch: DictConfig) -> None:
        if workers.under_torchrun():
            raise LabError("A sweep cannot run under torchrun. Start its jobs one by one, or use the SLURM launcher.")
        ready = [f"{key}={values}" for key, values in (launch.sweeper.get("params") or {}).items()]
        parsed = OverridesParser.create().parse_overrides([*ready, *launch.overrides.task])
        swept = [key for key, last in {each.key_or_group: each for each in parsed}.items() if last.is_sweep_override()]
        # Other sweepers choose their jobs as they go.
        is_grid = launch.sweeper._target_.endswith(BasicSweeper.__name__)
        grid = BasicSweeper.split_arguments(parsed, None)[0] if is_grid else []
        configs = [_plain(hydra.compose("config", each), each, launch.runtime.cwd) for each in grid]
        folder = Path(launch.sweep.dir).absolute()
        sweeps.write_plan(folder, swept, configs)
        _outcome.get().sweep.append(folder)


def _plain(composed: DictConfig, typed: Sequence[str], cwd: str) -> Config:
    config = cast(Config, OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
    overrides.anchor_paths(config, cwd)
    return config | {"overrides": overrides.as_typed(typed)}


def _for_hydra(arguments: list[str]) -> list[str]:
    keys = list(map(key_of, arguments))
    for index, key in enumerate(keys):
        if key in ("ckpt_path", "init_from"):
            with suppress(LabError):  # it may be swept; if it is wrong, the job says so
                # Settled here, or the "latest run" of a sweep's second job would be its first.
                checkpoint = find_checkpoint(arguments[index].partition("=")[2])
                arguments[index] = f"{key}={checkpoint}"
                name = checkpoints.read(checkpoint, "config")["config"]["model"]["name"]
                if name in models.names() and not {"model", "experiment"} & set(keys):
                    arguments.append(f"model={name}")
    if workers.is_follower():
        arguments.append("hydra.run.dir=.")
    # Hydra's parser wants the overrides in one block, but users put options anywhere.
    options, values = [], []
    for previous, argument in itertools.pairwise(["", *arguments]):
        if argument.startswith("-") or (previous.startswith("-") and "=" not in previous and previous not in SWITCHES):
            options.append(argument)
        else:
            values.append(overrides.for_hydra(argument))
    return values + options


def _explained(error: Exception) -> LabError:
    """Hydra's complaint in a line or two, with the nearest valid choice."""
    cause = error.__cause__
    if isinstance(error, MissingConfigException) and error.options:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        return LabError(f"There is no {group}={option}. {suggest(option, error.options)}")
    if isinstance(error, OverrideParseException):
        return LabError(f"{error.override!r} is not an override. Write key=value, with no space round the '='.")
    if isinstance(cause, OmegaConfBaseException) and str(error).startswith("Could not override"):
        keys = flatten(cast(Config, OmegaConf.to_container(cause.parent_node._get_root())))
        known = [
            "model",
            "experiment",
            "trainer",
            *overrides.OUTPUT_KEYS,
            *(key for key in keys if not key.startswith("hydra")),
        ]
        key = str(error).split("'")[1]
        return LabError(f"There is no setting {key} for model={keys['model.name']}. {suggest(key, known)}")
    if str(error).startswith("Ambiguous value"):
        return LabError(f"{str(error).splitlines()[0]}. To sweep over its values, add -m. A path must exist as typed.")
    return LabError(" ".join(str(error).splitlines()[:2]))
