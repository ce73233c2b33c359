"""Overrides as users type them, made fit for Hydra's grammar and read back."""

import re
from collections.abc import Iterable
from functools import cache
from os.path import abspath, exists, expanduser, join
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from lab import models
from lab.core.config import Config, assign, flatten, key_of, map_leaves
from lab.core.errors import LabError

OUTPUT_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
CORPUS_KEYS = ("data.path", "data_dir")
# Under these stand the arguments of classes, which need no "+" whether conf/ lists them or not.
OPEN_KEYS = ("trainer.", "callbacks.", "logger.", "model.optimizer", "model.scheduler")


@cache
def input_keys() -> list[str]:
    """The keys that may name something to read."""
    return [
        *CORPUS_KEYS,
        "ckpt_path",
        "init_from",
        *(key for name in models.names() for key in models.spec(name).paths),
    ]


def for_hydra(argument: str, any_key: bool = False) -> str:
    """Quote the paths in an override. A value that names no path is left to Hydra, unless Hydra would reject it.

    `any_key` is for overrides that are meant for a stored config, whose keys Hydra does not know.
    """
    typed_key, equals, value = argument.partition("=")
    key = key_of(argument)
    is_open = key.startswith(OPEN_KEYS) or (any_key and "." in key and not key.startswith("hydra"))
    if argument.startswith("~") and any_key and is_open:
        return f"++{key}=null"
    if not equals or argument.startswith(("-", "~")):
        return argument
    if key in ("callbacks", "logger") and value in ("null", "false"):
        value = "none"
    if is_open:
        typed_key = f"++{key}"
    if key in OUTPUT_KEYS and not value.startswith(("'", '"')):
        return f"{typed_key}={QuotedString(expanduser(value), Quote.single).with_quotes()}"  # ${...} still works
    if key in input_keys():
        swept = value.split(",")
        if exists(expanduser(value)):
            value = literal(value)
        elif not _parses(value) or any(exists(expanduser(part)) for part in swept):
            value = ",".join(map(literal, swept))
    elif not _parses(value) and not re.match(r"[\[{'\"]|\w+\(", value):
        value = ",".join(map(literal, value.split(",")))
    elif not _parses(value) and value.startswith("["):  # a list with letters that Hydra's grammar lacks
        value = re.sub(
            r"[^\[\],\s][^\[\],]*", lambda item: item[0] if _parses(item[0]) else literal(item[0].strip()), value
        )
    return f"{typed_key}={value}"


def parse(argument: str) -> tuple[str, Any]:
    """The key and plain value of one override as typed. A deleted key has the value None."""
    key, values = parse_sweep(argument)
    if len(values) != 1:
        raise LabError(f"{argument!r} must give one value to one key.")
    return key, values[0][1]


def parse_sweep(argument: str) -> tuple[str, list[tuple[str, Any]]]:
    """The key of an override as typed, and each of its values as text and as a plain value."""
    parser = OverridesParser.create()
    try:
        each = parser.parse_overrides(choices(parser.parse_override(for_hydra(argument))))
    except HydraException as error:
        raise LabError(f"{argument!r} is not an override. Write key=value.") from error
    values = [None if one.is_delete() else map_leaves(one.value(), str, _unescaped) for one in each]
    return each[0].key_or_group, list(zip(map(_text, each), values, strict=True))


def choices(override: Override) -> list[str]:
    """An override for each value that this one sweeps over."""
    if not override.is_sweep_override():
        return [str(override.input_line)]
    return [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]


def as_typed(overrides: Iterable[str]) -> list[str]:
    """A job's overrides without the quotes and prefixes that only Hydra needs, the last for each key."""
    latest = {each.key_or_group: each for each in OverridesParser.create().parse_overrides(list(overrides))}
    ours = {key: each for key, each in latest.items() if not key.startswith("hydra")}
    return [f"~{key}" if each.is_delete() else f"{key}={_text(each)}" for key, each in ours.items()]


def _text(override: Override) -> str:
    value = override.value()
    return _unescaped(value if isinstance(value, str) else override.get_value_element_as_str())


def _unescaped(text: str) -> str:
    return text.replace("\\${", "${")


def anchor_paths(config: Config, folder: str) -> None:
    """Make paths absolute, so that they mean the same wherever the run is resumed."""
    for key, value in flatten(config).items():
        if key in input_keys() and isinstance(value, str | int | float) and value != "" and "://" not in str(value):
            path = abspath(join(folder, expanduser(str(value))))
            if key in CORPUS_KEYS or exists(path):  # the others may also name a model
                assign(config, key, path)


def literal(text: str) -> str:
    return QuotedString(text.replace("${", "\\${"), Quote.single).with_quotes()


def _parses(value: str) -> bool:
    try:
        OverridesParser.create().parse_override(f"key={value}")
    except HydraException:
        return False
    return True
