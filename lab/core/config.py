"""Configs as plain values, and settings as typed dataclasses that check themselves.

Once Hydra has composed a config it is only a dict, so nothing in a stored one is ever interpolated.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, Union, get_args, get_origin

from lab.core.errors import LabError, suggest

Config = dict[str, Any]
_WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text", list: "a list, as in [a,b]"}


@dataclass(frozen=True)
class Range:
    """The limits of a number, as in `Annotated[int, Range(1, 8)]`.

    In its place may stand any function that says what is wrong with a value, or returns None.
    """

    low: float
    high: float = math.inf


@dataclass(eq=False, repr=False, kw_only=True)
class Settings:
    """Fields are config keys. A Lightning class that lists its settings as its first base gets their constructor."""

    def __post_init__(self) -> None:
        for field in fields(self):
            check(field.name, getattr(self, field.name), field.type)
        super().__init__()

    @classmethod
    def of(cls, node: Config) -> Self:
        """From a stored config's node, which also has keys that are no settings, and may lack newer ones."""
        return cls(**{field.name: node[field.name] for field in fields(cls) if field.name in node})

    def settings(self) -> Config:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def check(key: str, value: Any, hint: Any) -> None:
    if complaint := _complaint(value, hint):
        raise LabError(f"{key}={value} is not valid. {complaint}")


def refuse_unknown(keys: Iterable[str], known: Iterable[str], prefix: str = "") -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            raise LabError(f"There is no setting {prefix}{key}. {suggest(key, known) if known else ''}".strip())


def _complaint(value: Any, hint: Any) -> str | None:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        kind, rule = arguments
        if not isinstance(rule, Range):
            return rule(value)
        if not _complaint(value, kind) and rule.low <= value <= rule.high:
            return None
        span = f"from {rule.low:,} to {rule.high:,}" if rule.high < math.inf else f"of {rule.low:,} or more"
        return f"Use {_WANTED[kind]} {span}."
    if origin in (Union, UnionType):
        complaints = [_complaint(value, option) for option in arguments if option is not NoneType]
        fits = None in complaints or (value is None and NoneType in arguments)
        return None if fits else complaints[-1 if isinstance(value, dict | list) else 0]
    if origin is Literal:
        return None if value in arguments else suggest(value, map(str, arguments))
    if origin is list and isinstance(value, list | tuple):
        return next(filter(None, (_complaint(item, arguments[0]) for item in value)), None)
    kind = {int: Integral, float: Real, Any: object}.get(origin, origin)
    fits = isinstance(value, kind) and not (isinstance(value, bool) and origin in (int, float))
    return None if fits else f"Use {_WANTED.get(origin) or f'a {origin.__name__}'}."


def flatten(config: Mapping[str, Any], prefix: str = "") -> Config:
    flat: Config = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def assign(config: Config, dotted_key: str, value: Any) -> None:
    *parents, key = dotted_key.split(".")
    for parent in parents:
        if not isinstance(config.get(parent), dict):
            config[parent] = {}
        config = config[parent]
    config[key] = value


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def map_leaves(tree: Any, kind: Any, convert: Any) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(value, kind, convert) for key, value in tree.items()}
    if isinstance(tree, list) and not (len(tree) > 99 and isinstance(tree[0], str | int | float)):  # a long column
        return [map_leaves(value, kind, convert) for value in tree]
    return convert(tree) if isinstance(tree, kind) else tree
