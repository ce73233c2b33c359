"""The config of a run that starts from an earlier one, and what may differ between the two."""

import copy
import re
from collections.abc import Iterable
from typing import cast

from omegaconf import OmegaConf

from lab import models
from lab.core.config import Config, assign, flatten, key_of, map_leaves
from lab.core.errors import LabError, suggest
from lab.launch import overrides
from lab.launch.checks import complete
from lab.runs import checkpoints, trust
from lab.runs.folders import find_checkpoint

HARDWARE = ("accelerator", "devices", "strategy")
GROUPS = ("callbacks", "logger")
# Changes that take effect in a run that goes on. A corpus may move: its fingerprint shows whether it is the same.
CHANGEABLE = (
    *("checkpoint_seconds", "tags", "code_dir", "overrides"),
    *(f"trainer.{key}" for key in (*HARDWARE, "num_nodes", "precision", "max_epochs", "max_steps", "max_time")),
    *(f"trainer.{key}" for key in ("log_every_n_steps", "enable_progress_bar", "profiler", "detect_anomaly")),
)


def apply_overrides(stored: Config, typed: Iterable[str], composed: Config) -> Config:
    """A stored config with overrides applied. `composed` is a new config with the groups that they choose."""
    config = copy.deepcopy(stored)
    complete(config)
    known = [*flatten(config), *CHANGEABLE]
    for override in sorted(typed, key=lambda override: "." in key_of(override)):  # groups first, as in Hydra
        key, value = overrides.parse(override)
        group, _, entry = key.partition(".")
        if key == "trainer":
            config["trainer"] |= {name: composed["trainer"][name] for name in HARDWARE}
        elif key in GROUPS:
            config[key] = {} if override.startswith("~") else interpolated(config, {key: composed[key]})[key]
        elif group in GROUPS and value is None and "." not in entry:
            if config[group].pop(entry, None) is None:
                raise LabError(f"This run has no {key}. {suggest(entry, config[group] or ['none'])}")
        elif key in known or group in GROUPS or key.startswith(("trainer.profiler.", "trainer.strategy.")):
            assign(config, key, value)
        elif key not in ("model", "data", "experiment"):
            raise LabError(f"This run has no setting {key}. {suggest(key, known)}")
        elif override not in stored["overrides"] and value != stored["model"]["name"]:
            raise _refusal(key)
        kept = [old for old in config["overrides"] if key_of(old) != key]
        config["overrides"] = [*kept, override.lstrip("+")]
    config["code_dir"] = (composed.get("code_dir") if trust.outside_code(config) else None) or config["code_dir"]
    overrides.anchor_paths(config, ".")
    refuse_changes(stored, config)
    return config


def interpolated(config: Config, links: Config) -> Config:
    """`config` with `links` (by dotted key) resolved against it. What it holds itself stays text."""
    escaped = map_leaves(config, str, lambda text: re.sub(r"(\\*)\$\{", r"\1\1\\${", text))
    for key, link in links.items():
        assign(escaped, key, link)
    return cast(Config, OmegaConf.to_container(OmegaConf.create(escaped), resolve=True))


def refuse_changes(stored: Config, config: Config) -> None:
    complete(stored := copy.deepcopy(stored))
    before, after = flatten(stored), flatten(config)
    if after["model.monitor"] == str(before["model.monitor"]).replace("val/", "train/", 1):
        del after["model.monitor"], before["model.monitor"]  # format 1 said val/ even where nothing was held out
    # An outside model's optimiser would get its old rate back from the checkpoint.
    allowed = (
        *CHANGEABLE,
        *GROUPS,
        *overrides.input_keys(),
        *(["model.lr"] if models.name_of(stored["model"]) else []),
    )
    for key in before | after:
        if before.get(key) != after.get(key) and not any(f"{key}.".startswith(f"{each}.") for each in allowed):
            raise _refusal(f"{key} ({before.get(key)} to {after.get(key)})")


def inherit(config: Config, trusted: bool) -> Config:
    """The config of a new run, completed from the checkpoint that `ckpt_path` or `init_from` names."""
    if config["ckpt_path"] and config["init_from"]:
        raise LabError("Give ckpt_path= to go on with a run, or init_from= to start afresh from it, but not both.")
    if not (origin := config["ckpt_path"] or config["init_from"]):
        return config
    checkpoint = find_checkpoint(str(origin)).absolute()
    stored = checkpoints.read(checkpoint, "config")["config"]
    if config["ckpt_path"]:
        config = apply_overrides(stored, config["overrides"], config) | {"ckpt_path": str(checkpoint)}
        trust.require(stored, config, trusted)
        return config
    if stored["model"].get("_target_") != config["model"].get("_target_"):
        raise LabError(f"The weights of init_from={origin} need model={stored['model']['name']}.")
    config, theirs, ours = copy.deepcopy(config), flatten(stored), flatten(config)
    typed = set(map(key_of, config["overrides"]))
    for key in models.spec(name).inherited if (name := models.name_of(stored["model"])) else ():
        chosen = key in typed or ("experiment" in typed and ours[key] is not None)
        if key in theirs and chosen and ours[key] != theirs[key]:
            raise LabError(f"The weights of init_from={origin} need {key}={theirs[key]}, not {ours[key]}.")
        assign(config, key, theirs.get(key, ours[key]))
    return config | {"init_from": str(checkpoint)}


def _refusal(change: str) -> LabError:
    return LabError(
        f"A run that goes on cannot change {change}. It can change trainer.max_epochs, its callbacks, loggers and "
        "devices, where its corpus lies, and a built-in model's model.lr. For anything else, start a new run, from "
        "these weights with init_from=RUN."
    )
