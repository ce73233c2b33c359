"""Refusing a bad config before any long work. The Trainer's arguments are checked when it is built."""

import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from lab import models
from lab.core.config import Config, Range, check, refuse_unknown
from lab.core.errors import LabError, suggest
from lab.core.metrics import direction
from lab.formats import datasets
from lab.runs.run import LABS_MODEL_KEYS


class TopLevel(TypedDict):
    seed: Annotated[int, Range(0, 2**32 - 1)]
    tags: list[str | float]
    dataset: str | None
    data_dir: str | None
    ckpt_path: str | None
    init_from: str | None
    checkpoint_seconds: Annotated[float, Range(0)]
    model: dict
    data: dict
    trainer: dict
    callbacks: dict
    logger: dict
    code_dir: str | None
    overrides: list[str]


def refuse_unread(config: Config, interpolations: Iterable[str]) -> None:
    """Hydra accepts any key behind a "+". One that neither the lab nor an interpolation reads is a mistake."""
    used = {name for text in interpolations for name in re.findall(r"(?:\$\{|[:,])\s*\.*([\w-]+)", text)}
    refuse_unknown(config.keys() - used, TopLevel.__annotations__)
    if config["dataset"] and "dataset" not in used and not str(config["data"].get("_target_")).startswith("lab."):
        raise LabError(
            f"model={config['model']['name']} reads no named dataset. Give its data's own keys, such as data.path="
        )


def complete(config: Config) -> None:
    """Add the direction of the monitored metric, and the defaults of keys that are newer than a stored config."""
    model = config["model"]
    if name := models.name_of(model):
        for section in ("model", "data"):
            defaults = models.spec(name).defaults()[section]
            config[section] |= {key: value for key, value in defaults.items() if key not in config[section]}
    model["monitor_mode"] = model["monitor_mode"] or direction(str(model["monitor"]))


def check_new(config: Config) -> None:
    """What a stored run may have, but a new one may not."""
    monitor, mode = str(config["model"]["monitor"]), config["model"]["monitor_mode"]
    if monitor.startswith("test"):
        raise LabError(f"model.monitor={monitor} would choose the checkpoint on test data. Use a val/ metric.")
    if mode in ("min", "max") and direction(monitor) not in (mode, None):
        raise LabError(f"model.monitor_mode={mode} would keep the checkpoint with the worst {monitor}. Leave it out.")


def check_config(config: Config) -> None:
    model, data, trainer = config["model"], config["data"], config["trainer"]
    for key, hint in TopLevel.__annotations__.items():
        check(key, config.get(key), hint)
    for override in config["overrides"]:
        if override.endswith("=") and not override.startswith(("logger.", "callbacks.")):
            raise LabError(f"{override} is empty. Give it a value.")  # as an unset shell variable leaves it
    nodes = {f"{group}.{key}": node for group in ("callbacks", "logger") for key, node in config[group].items()}
    for key, node in ({"model": model} | ({"data": data} if data else {}) | nodes).items():
        if not (isinstance(node, dict) and "_target_" in node):
            raise LabError(
                f"{key} has no _target_, which names its class. {suggest(key, nodes.keys() - {key} or [key])}"
            )
    check("model.name", model["name"], str)
    check("model.monitor", model["monitor"], str)
    if name := models.name_of(model):
        _check_built_in(name, config)
    if model["monitor_mode"] is None:
        raise LabError(
            f"Is a higher {model['monitor']} better? Add model.monitor_mode=max or min. "
            "The lab knows that only of its own metrics, such as val/loss."
        )
    check("model.monitor_mode", model["monitor_mode"], Literal["min", "max"])
    if name and trainer.get("max_epochs") == -1 and trainer.get("max_steps", -1) == -1:
        raise LabError(
            "trainer.max_epochs=-1 needs trainer.max_steps: the learning rate follows a schedule to its end."
        )


def _check_built_in(name: str, config: Config) -> None:
    spec = models.spec(name)
    if (other := models.name_of(config["data"])) != name and (other or not config["data"]):
        raise LabError(f"model={name} cannot learn from data={other}. Use data={name}, which follows by default.")
    for section, settings in (("model", spec.model), ("data", spec.data))[: 2 if other else 1]:
        given = {key: value for key, value in config[section].items() if key != "_target_"}
        refuse_unknown(
            given, [*spec.defaults()[section], *(LABS_MODEL_KEYS if section == "model" else ())], f"{section}."
        )
        for field in fields(settings):
            key = f"{section}.{field.name}" if field.name in given else field.name
            check(key, given[field.name] if field.name in given else config[field.name], field.type)
    if str(precision := config["trainer"].get("precision")) in ("bf16-true", "16-true", "64-true", "64"):
        raise LabError(
            f"trainer.precision={precision} cannot work: {name} keeps its weights in float32. Use bf16-mixed."
        )
    if other and config["data"]["path"] is not None:
        datasets.files_at(Path(config["data"]["path"]))
