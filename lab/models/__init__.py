"""The models, one folder each, and all that the spine knows of them before it loads their code."""

import importlib
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from lab.core.config import Rule
from lab.core.errors import LabError, suggest


@dataclass(frozen=True)
class Spec:
    """A model's `SPEC`. Classes are named as "module:Class", so that reading it imports neither torch nor Lightning."""

    data: str  # a LabData
    module: str  # a LabModule
    datasets: tuple[str, ...]
    rules: Mapping[str, Rule]
    inherited: tuple[str, ...]  # the keys that weights and vocabulary depend on, which init_from takes over
    run: str = "lab.runs.run:Run"
    paths: tuple[str, ...] = ()  # further keys that may name a file or folder
    task: tuple[str, ...] = ()  # keys that change what the metrics measure: runs that differ in one are not ranked
    euclidean: bool = False  # neighbours by distance at every width, not only in 1-D and 2-D
    layout: Literal["pca", "tsne"] = "tsne"  # how more than two dimensions become a map
    colour_by: str | None = None  # the metadata column that colours the map


def names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if module.ispkg]


def spec(name: str) -> Spec:
    if name not in names():
        raise LabError(f"There is no model {name!r}. {suggest(name, names())}")
    return importlib.import_module(f"{__name__}.{name}").SPEC
