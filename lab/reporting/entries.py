"""What a report knows of one run, however far it got."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from lab.core.config import Config, flatten
from lab.core.errors import LabError
from lab.runs import checkpoints
from lab.runs.folders import RunFolder
from lab.runs.run import Run, load


@dataclass(eq=False)
class Entry:
    folder: RunFolder
    config: Config = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    run: Run | None = None  # of the best checkpoint so far
    progress: dict[str, Any] = field(default_factory=dict)  # of the last checkpoint
    problem: str | None = None

    @classmethod
    def read(cls, folder: RunFolder) -> "Entry":
        entry = cls(folder)
        try:
            entry.config = folder.config()
            entry.metrics = folder.metrics()
            entry.run = load(folder.path)
            entry.metrics, entry.progress = entry.metrics or entry.run.metrics, entry.run.progress
            if folder.last.exists():
                entry.progress = checkpoints.read(folder.last, "progress")["progress"]
        except (LabError, OSError) as error:
            entry.problem = str(error)
        return entry

    @cached_property
    def settings(self) -> dict[str, Any]:
        # config.yaml is the newer of the two, and the checkpoint fills in if it has lost its end.
        return settings(self.run.config if self.run else {}) | settings(self.config)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self.run or ())


def typed_keys(config: Config) -> dict[str, str]:
    """The user's overrides, less those that only say where results go."""
    pairs = (override.lstrip("+~").partition("=") for override in config.get("overrides", ()))
    return {key: value for key, _, value in pairs if not key.startswith("hydra")}


def settings(config: Config) -> dict[str, Any]:
    """The config groups that the user chose, such as `experiment`, and every value of the config by its dotted key."""
    values = flatten({key: value for key, value in config.items() if key != "overrides"})
    return {key: value for key, value in typed_keys(config).items() if key != "model"} | values
