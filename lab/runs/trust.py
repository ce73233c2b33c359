"""Whose code runs. A stored config may name only what the lab ships, unless this user's lab wrote it."""

import hashlib
import os
import pprint
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from lab.core import bundled, storage
from lab.core.config import Config
from lab.core.errors import LabError

SECTIONS = ("model", "data", "trainer", "callbacks", "logger")


def outside_code(config: Config) -> dict[str, str]:
    """By key, the targets that the lab does not ship with these arguments, and the folder of code."""
    found = {
        key: str(node["_target_"])
        for section in SECTIONS
        for key, node in _nodes(config.get(section), section)
        # The built-in models check their own arguments.
        if ({"_target_": node["_target_"]} if key in ("model", "data") else node) not in _shipped(section)
    }
    return found | ({"code_dir": config["code_dir"]} if config.get("code_dir") else {})


def remember(config: Config) -> None:
    if outside_code(config):
        storage.write(_record(config), "")


def require(stored: Config, config: Config, trusted: bool, written_as: Config | None = None) -> None:
    """Refuse the outside code that `config` takes over from `stored`. What the user has just typed is their own."""
    theirs = outside_code(stored)
    kept = {key: name for key, name in outside_code(config).items() if key in theirs}
    if kept.get("code_dir") != theirs.get("code_dir"):
        kept.pop("code_dir", None)
    if kept and not trusted and not _record(written_as or stored).exists():
        listed = ", ".join(f"{name} ({key})" for key, name in kept.items())
        raise LabError(
            f"This run names code that the lab does not ship, in a config that your lab did not write: {listed}. "
            "If you trust it and its arguments, add --trust (in Python, trust=True)."
        )


def _record(config: Config) -> Path:
    """Not in the run, which anybody can edit, nor in the cache, which is shared and deleted."""
    digest = hashlib.sha256(pprint.pformat(config, width=10**9).encode()).hexdigest()
    return Path(os.environ.get("LAB_STATE") or platformdirs.user_state_dir("embedding-lab"), "configs", digest)


def _nodes(tree: Any, key: str) -> Iterator[tuple[str, Config]]:
    if isinstance(tree, dict) and "_target_" in tree:
        yield key, tree
    for name, value in tree.items() if isinstance(tree, dict) else enumerate(tree) if isinstance(tree, list) else ():
        yield from _nodes(value, f"{key}[{name!r}]" if "." in str(name) else f"{key}.{name}")


@cache
def _shipped(section: str) -> list[Config]:
    files = (yaml.load(file.read_bytes(), yaml.CSafeLoader) for file in (bundled.CONF / section).glob("*.yaml"))
    nodes = [node for file in files for _, node in _nodes(file, section)]
    return [{"_target_": node["_target_"]} for node in nodes] if section in ("model", "data") else nodes
