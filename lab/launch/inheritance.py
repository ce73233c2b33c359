"""The config of a run that starts from an earlier one, and what may differ between the two."""

import copy
from collections.abc import Iterable
from pathlib import Path

import yaml

from lab import models
from lab.core import bundled
from lab.core.config import Config, assign, flatten, key_of
from lab.core.errors import LabError, suggest
from lab.launch import overrides
from lab.launch.checks import TRAINER_RULES
from lab.runs import checkpoints
from lab.runs.folders import find_checkpoint

HARDWARE = ("accelerator", "devices", "strategy")
# Changes that take effect in a run that goes on. A corpus may move: its fingerprint shows whether it is the same.
CHANGEABLE = (
    "model.lr",
    "checkpoint_seconds",
    *(f"trainer.{key}" for key in (*HARDWARE, "num_nodes", "precision", "max_epochs", "max_steps", "max_time")),
    *(f"trainer.{key}" for key in ("log_every_n_steps", "enable_progress_bar", "profiler", "detect_anomaly")),
)


def amend(stored: Config, typed: Iterable[str]) -> Config:
    """A stored config with overrides applied. Hydra takes no part, so nothing that it holds is resolved."""
    config = copy.deepcopy(stored)
    known = [*flatten(stored), *(f"trainer.{key}" for key in TRAINER_RULES)]
    for override in typed:
        key, value = overrides.parse(override)
        if key == "trainer":
            config["trainer"] |= _hardware(str(value))
        elif key in known:
            assign(config, key, value)
        elif key not in ("model", "data", "experiment"):
            raise LabError(f"This run has no setting {key}. {suggest(key, known)}")
        elif override not in stored["overrides"] and value != stored.get(key, {}).get("name"):
            raise _refusal(key)
        config["overrides"] = [*(old for old in config["overrides"] if key_of(old) != key), override]
    overrides.anchor_paths(config, ".")
    refuse_changes(stored, config)
    return config


def refuse_changes(stored: Config, config: Config) -> None:
    before, after = flatten(stored), flatten(config)
    for key in before | after:
        if before.get(key) != after.get(key) and key not in (*CHANGEABLE, *overrides.input_keys(), "overrides"):
            raise _refusal(f"{key} ({before.get(key)} to {after.get(key)})")


def inherit(config: Config) -> Config:
    """The config of a new run, completed from the checkpoint that `ckpt_path` or `init_from` names."""
    if config["ckpt_path"] and config["init_from"]:
        raise LabError("Give ckpt_path= to go on with a run, or init_from= to start afresh from it, but not both.")
    if not (origin := config["ckpt_path"] or config["init_from"]):
        return config
    checkpoint = find_checkpoint(str(origin)).absolute()
    stored = checkpoints.read(checkpoint, "config")["config"]
    if config["ckpt_path"]:
        return amend(stored, config["overrides"]) | {"ckpt_path": str(checkpoint)}
    theirs, ours = flatten(stored), flatten(config)
    typed = {"model.name", *map(key_of, config["overrides"])}
    for key in ("model.name", *models.spec(theirs["model.name"]).inherited):
        chosen = key in typed or ("experiment" in typed and ours[key] is not None)
        if chosen and ours[key] != theirs[key]:
            raise LabError(f"The weights of init_from={origin} need {key}={theirs[key]}, not {ours[key]}.")
        assign(config, key, theirs[key])
    return config | {"init_from": str(checkpoint)}


def _hardware(option: str) -> Config:
    files = {file.stem: file for file in Path(bundled.CONF, "trainer").glob("*.yaml")}
    if option not in files:
        raise LabError(f"There is no trainer={option}. {suggest(option, sorted(files))}")
    settings = yaml.safe_load(files["default"].read_bytes()) | yaml.safe_load(files[option].read_bytes())
    return {key: settings[key] for key in HARDWARE}


def _refusal(change: str) -> LabError:
    return LabError(
        f"A run that goes on cannot change {change}. It can change trainer.max_epochs, model.lr, its devices and "
        "where its corpus lies. For anything else, start a new run, from these weights with init_from=RUN."
    )
