"""The built-in models, one folder each, and what the lab knows of them without importing torch."""

import importlib
import os
import pkgutil
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from lab.core.config import Config, Settings
from lab.formats.text import encoding_rule


def node_rule(value: Any) -> str | None:
    if isinstance(value, dict) and "lr" in value:
        return "Leave lr out: the rate is model.lr alone."
    return None if callable(value) or (isinstance(value, dict) and "_target_" in value) else "Give it a _target_."


Node = Annotated[Any, node_rule]  # a class by `_target_` with its arguments or, from Python, a function that builds it


@dataclass(eq=False, repr=False, kw_only=True)
class ModelSettings(Settings):
    scheduler: Node | None = None  # None is the model's own schedule
    scheduler_interval: Literal["step", "epoch"] = "step"


@dataclass(eq=False, repr=False, kw_only=True)
class DataSettings(Settings):
    path: str | os.PathLike | None = None  # a file or folder, in place of the dataset
    encoding: Annotated[str, encoding_rule] = "utf-8"
    data_dir: str | os.PathLike = "data"


@dataclass(frozen=True)
class Spec:
    """The `SPEC` in a model's config.py."""

    model: type[ModelSettings]
    data: type[DataSettings]  # with a field `dataset`, whose type lists the named datasets
    inherited: tuple[str, ...]  # the keys that weights and vocabulary depend on, which init_from takes over
    run: str = "lab.models.run:ModelRun"  # the class that `lab.load` returns
    paths: tuple[str, ...] = ()  # further keys that may name a file or folder

    def defaults(self) -> Config:
        """Its part of a config. The dataset and its folder stand at the top, where sweeps over models can set them."""
        model, data = ({field.name: field.default for field in fields(kind)} for kind in (self.model, self.data))
        return {"dataset": data.pop("dataset"), "data_dir": data.pop("data_dir"), "model": model, "data": data}


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]


def spec(name: str) -> Spec:
    return importlib.import_module(f"{__name__}.{name}.config").SPEC


def name_of(node: Config) -> str | None:
    """The built-in model to which a config's `model` or `data` belongs. `model.name` is only a label."""
    return next((name for name in names() if str(node.get("_target_")).startswith(f"{__name__}.{name}.")), None)
