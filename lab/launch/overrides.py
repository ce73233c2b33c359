"""Overrides as users type them, made fit for Hydra's grammar and read back."""

import re
from collections.abc import Iterable
from functools import cache
from os.path import abspath, exists, expanduser, join
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from lab import models
from lab.core.config import Config, assign, flatten, key_of
from lab.core.errors import LabError

OUTPUT_KEYS = ("hydra.run.dir", "hydra.sweep.dir")
CORPUS_KEYS = ("data.path", "data_dir")


@cache
def input_keys() -> list[str]:
    """The keys that may name something to read."""
    return [
        *CORPUS_KEYS,
        "ckpt_path",
        "init_from",
        *(key for name in models.names() for key in models.spec(name).paths),
    ]


def for_hydra(argument: str) -> str:
    """Quote the paths in an override. A value that names no path is left to Hydra, unless Hydra would reject it."""
    typed_key, equals, value = argument.partition("=")
    key = key_of(argument)
    if not equals or key.startswith(("-", "~")):
        return argument
    if key.startswith("trainer."):  # Lightning's arguments need no "+", whether conf/ lists them or not
        typed_key = f"++{key}"
    if key in OUTPUT_KEYS and not value.startswith(("'", '"')):
        return f"{typed_key}={QuotedString(expanduser(value), Quote.single).with_quotes()}"  # ${...} still works
    if key in input_keys():
        swept = value.split(",")
        if exists(expanduser(value)):
            value = _literal(value)
        elif not _parses(value) or any(exists(expanduser(part)) for part in swept):
            value = ",".join(map(_literal, swept))
    elif not _parses(value) and not re.match(r"[\[{'\"]|\w+\(", value):
        value = ",".join(map(_literal, value.split(",")))
    return f"{typed_key}={value}"


def parse(argument: str) -> tuple[str, Any]:
    """The key and plain value of one override as typed."""
    try:
        override = OverridesParser.create().parse_override(for_hydra(argument))
    except HydraException as error:
        raise LabError(f"{argument!r} is not an override. Write key=value.") from error
    if override.is_sweep_override() or override.is_delete():
        raise LabError(f"{argument!r} must give one value to one key.")
    value = override.value()
    return override.key_or_group, value.replace("\\${", "${") if isinstance(value, str) else value


def as_typed(overrides: Iterable[str]) -> list[str]:
    """A job's overrides without the quotes and prefixes that only Hydra needs, the last for each key."""
    latest = {}
    for override in OverridesParser.create().parse_overrides(list(overrides)):
        value = override.value()
        text = value if isinstance(value, str) else override.get_value_element_as_str()
        latest[override.key_or_group] = text.replace("\\${", "${")
    return [f"{key}={value}" for key, value in latest.items() if not key.startswith("hydra")]


def anchor_paths(config: Config, folder: str) -> None:
    """Make paths absolute, so that they mean the same wherever the run is resumed."""
    for key, value in flatten(config).items():
        if key in input_keys() and value not in (None, ""):
            path = abspath(join(folder, expanduser(str(value))))
            if key in CORPUS_KEYS or exists(path):  # the others may also name a model
                assign(config, key, path)


def _literal(text: str) -> str:
    return QuotedString(text.replace("${", "\\${"), Quote.single).with_quotes()


def _parses(value: str) -> bool:
    try:
        OverridesParser.create().parse_override(f"key={value}")
    except HydraException:
        return False
    return True
