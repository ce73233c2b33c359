"""Building the objects that a config's `_target_` nodes name.

Hydra's `instantiate` would resolve the interpolations in a stored config, such as ${oc.env:TOKEN}. Here they stay text.
"""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from hydra.utils import get_object
from lightning.fabric.utilities.exceptions import MisconfigurationException

from lab.core.config import Config, refuse_unknown
from lab.core.errors import LabError

HYDRAS_KEYS = ("_target_", "_partial_", "_args_", "_recursive_", "_convert_")


def instantiate(node: Any, key: str, *first: Any, **defaults: Any) -> Any:
    """The object for a node at any depth of `node`, whose config key is `key`. Lists and dicts stay plain.

    `first` are leading arguments. `defaults` fill the arguments that the target takes and the node leaves out or null.
    """
    if isinstance(node, list):
        return [instantiate(item, key) for item in node]
    if not isinstance(node, dict):
        return node
    arguments = {name: value for name, value in node.items() if name not in HYDRAS_KEYS}
    if node.get("_recursive_", True):
        arguments = {name: instantiate(value, f"{key}.{name}") for name, value in arguments.items()}
    if "_target_" not in node:
        return arguments
    build, positional = target(node, key), [*first, *instantiate(node.get("_args_", []), key)]
    parameters = _parameters(build)
    if parameters and not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        refuse_unknown(arguments, parameters, f"{key}.")
    arguments |= {name: value for name, value in defaults.items() if name in parameters and arguments.get(name) is None}
    if node.get("_partial_") and not first:
        return partial(build, *positional, **arguments)
    try:
        return build(*positional, **arguments)
    except (TypeError, ValueError, ImportError, MisconfigurationException) as error:
        raise LabError(f"Cannot build {key} ({node['_target_']}): {error}") from error


def target(node: Config, key: str) -> Callable[..., Any]:
    try:
        return get_object(str(node["_target_"]))
    except (ImportError, ValueError) as error:
        raise LabError(
            f"Cannot import {key}._target_={node['_target_']} ({error.__cause__ or error}). "
            "Check the name. For code of your own, name its folder with --config-dir."
        ) from error


def _parameters(build: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(build).parameters)
    except (ValueError, TypeError):  # written in C
        return {}


@contextmanager
def importable(folder: str | None) -> Iterator[None]:
    """Let the Python files in `folder` be imported, and forget them afterwards: the next job may have its own."""
    if folder is None:
        yield
        return
    names = {path.stem for path in Path(folder).glob("*")} - set(sys.modules)
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] in names and Path(getattr(module, "__file__", "") or "").is_relative_to(folder):
                del sys.modules[name]
