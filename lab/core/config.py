"""A resolved config as plain values, and the rules that its values must obey.

Past Hydra's front door a config is only a dict, so nothing in a stored one is ever interpolated or instantiated.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

from lab.core.errors import LabError, suggest

Config = dict[str, Any]
Rule = Callable[[Any], str | None]  # what is wrong with a value, if anything


def flatten(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def assign(config: Config, dotted_key: str, value: Any) -> None:
    *parents, key = dotted_key.split(".")
    for parent in parents:
        config = config.setdefault(parent, {})
    config[key] = value


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+")


def enforce(config: Config, rules: Mapping[str, Rule]) -> None:
    for key, rule in rules.items():
        value: Any = config
        for part in key.split("."):
            value = value.get(part) if isinstance(value, Mapping) else None
        if complaint := rule(value):
            raise LabError(f"{key}={value} is not valid. {complaint}")


def whole(low: int, high: int) -> Rule:
    return lambda value: (
        None if type(value) is int and low <= value <= high else f"Use a whole number from {low:,} to {high:,}."
    )


def number(low: float, high: float = math.inf) -> Rule:
    span = f"from {low:g} to {high:g}" if high < math.inf else f"of {low:g} or more"
    return lambda value: None if type(value) in (int, float) and low <= value <= high else f"Use a number {span}."


def one_of(*choices: str) -> Rule:
    return lambda value: None if value in choices else suggest(value, choices)


def optional(rule: Rule) -> Rule:
    return lambda value: None if value is None else rule(value)


def flag(value: Any) -> str | None:
    return None if isinstance(value, bool) else "Use true or false."
