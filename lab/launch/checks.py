"""Refusing a bad config before any long work."""

import re
from pathlib import Path
from typing import Any

import yaml

from lab import models
from lab.core import bundled
from lab.core.config import Config, Rule, enforce, flag, flatten, number, one_of, optional, whole
from lab.core.errors import LabError, suggest
from lab.formats import datasets
from lab.formats.text import encoding_rule

MANY = 10**9


def _devices(value: Any) -> str | None:
    if isinstance(value, list) and value and not any(map(whole(0, MANY), value)):
        return None
    if value in ("auto", -1) or not whole(1, MANY)(value):
        return None
    return "Use a count, a list such as [0,2], or auto."


def _limit(value: Any) -> str | None:
    return None if value == -1 else whole(1, MANY)(value)


def _batches(value: Any) -> str | None:
    return None if not number(0)(value) and value > 0 else "Use a number of batches, or a share above 0 and up to 1.0."


def _precision(value: Any) -> str | None:
    return None if str(value) in ("32", "16", "bf16") else one_of("auto", "32-true", "bf16-mixed", "16-mixed")(value)


def _duration(value: Any) -> str | None:
    return None if re.fullmatch(r"(?=.*[1-9])\d+(:\d\d){3}", str(value)) else "Use a time above 0, as DD:HH:MM:SS."


# The arguments of Lightning's Trainer that a config may set. The rest name code or files, or would break resuming.
TRAINER_RULES: dict[str, Rule] = {
    "accelerator": one_of("auto", "cpu", "gpu", "cuda", "mps"),
    "devices": _devices,
    "strategy": one_of("auto", "ddp"),
    "max_epochs": optional(_limit),
    "max_steps": _limit,
    **dict.fromkeys(("limit_train_batches", "limit_val_batches", "val_check_interval"), _batches),
    **dict.fromkeys(
        ("num_nodes", "log_every_n_steps", "check_val_every_n_epoch", "accumulate_grad_batches"), whole(1, MANY)
    ),
    **dict.fromkeys(("enable_progress_bar", "enable_model_summary", "benchmark", "detect_anomaly"), flag),
    "profiler": optional(one_of("simple", "advanced")),
    "gradient_clip_val": optional(number(0)),
    "gradient_clip_algorithm": optional(one_of("norm", "value")),
    "num_sanity_val_steps": whole(0, 0),
    "precision": _precision,
    "max_time": optional(_duration),
    "deterministic": lambda value: None if value == "warn" else flag(value),
    "fast_dev_run": lambda value: flag(value) and whole(0, MANY)(value),
}

RULES: dict[str, Rule] = {
    "seed": whole(0, 2**32 - 1),
    "checkpoint_seconds": number(0),
    "model.monitor_mode": one_of("min", "max"),
    "data.encoding": encoding_rule,
}


def check(config: Config) -> None:
    name, trainer = config["model"]["name"], config["trainer"]
    spec = models.spec(name)
    if config["data"]["name"] != name:
        raise LabError(f"model={name} cannot learn from data={config['data']['name']}. Leave data= out: it follows.")
    for key in trainer:
        if key not in TRAINER_RULES:
            raise LabError(f"trainer.{key} cannot be set. {suggest(key, TRAINER_RULES, listed=30)}")
    for group in ("model", "data"):  # Hydra accepts any key behind a "+"
        known = yaml.load((bundled.CONF / group / f"{name}.yaml").read_bytes(), yaml.CSafeLoader)[group]
        for key in config[group].keys() - known.keys():
            raise LabError(f"There is no setting {group}.{key} for model={name}. {suggest(key, known)}")
    for key, value in flatten(config).items():
        if value == "":  # as an unset shell variable leaves it. As a path it would mean the working folder.
            raise LabError(f"{key}= is empty. Give it a value.")
    trainer_rules = {f"trainer.{key}": TRAINER_RULES[key] for key in trainer}
    enforce(config, {**RULES, "dataset": one_of(*spec.datasets), **trainer_rules, **spec.rules})
    if trainer["max_epochs"] == -1 and trainer.get("max_steps", -1) == -1:
        raise LabError(
            "trainer.max_epochs=-1 needs trainer.max_steps: the learning rate follows a schedule to its end."
        )
    if config["data"]["path"] is not None:
        datasets.files_at(Path(config["data"]["path"]))
