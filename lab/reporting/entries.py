"""What a report knows of one run, however far it got. It holds no vectors or weights, so hundreds fit in memory."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.config import Config, flatten
from lab.core.errors import LabError
from lab.core.metrics import sign
from lab.runs import checkpoints, tasks
from lab.runs.folders import RunFolder, find_checkpoint
from lab.runs.run import Run, load

MAX_WIDTH = 4096


@dataclass(eq=False)
class Entry:
    folder: RunFolder
    config: Config = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)  # of the best checkpoint so far
    progress: dict[str, Any] = field(default_factory=dict)  # of the last checkpoint
    examples: dict[str, np.ndarray] = field(default_factory=dict)  # by metric, each held-out example's result
    task: Hashable = None  # metrics are comparable only between runs for which this is equal
    width: int = 0
    problem: str | None = None

    @classmethod
    def read(cls, folder: RunFolder, briefly: bool = False) -> "Entry":
        """`briefly` reads only the config and the metrics of a finished run."""
        entry = cls(folder)
        try:
            entry.config = folder.config()
            entry.metrics = folder.metrics()
            if briefly and (folder.finished or not folder.last.exists()):
                return entry
            keys = "progress", "examples", *tasks.KEYS
            best = checkpoints.read(find_checkpoint(folder.path), *keys)  # not its weights, which take longer
            entry.config = best["config"] | entry.config  # config.yaml is the newer of the two
            entry.progress, entry.examples, snapshot = best["progress"], best["examples"], best["snapshot"]
            entry.metrics = entry.metrics or entry.progress["metrics"]
            entry.task = tasks.task_of(best | {"config": entry.config})
            entry.width = entry.settings.get("model.encoding_dim") or snapshot["vectors"].shape[1]
            if folder.last.exists():
                entry.progress = checkpoints.read(folder.last, "progress")["progress"]
        except (LabError, OSError) as error:
            entry.problem = str(error)
        return entry

    def open(self) -> Run:
        return load(self.folder.path)

    def widest(self) -> int:
        """The most dimensions that can be of use. A projection adds nothing to the width of a frozen encoder."""
        centre = self.open().vocabulary.get("centre")  # the mean of that encoder's vectors
        return len(centre) if isinstance(centre, np.ndarray) else MAX_WIDTH

    @cached_property
    def settings(self) -> dict[str, Any]:
        return settings(self.config)

    @property
    def model(self) -> str:
        return str(self.settings.get("model.name", ""))

    @property
    def seed(self) -> int | None:
        return self.settings.get("seed")

    @property
    def is_dry(self) -> bool:
        return bool(self.settings.get("trainer.fast_dev_run"))

    @property
    def monitor(self) -> str:
        """The metric that ranks this run. A run with nothing held out has only its train/ counterpart."""
        name = self.settings.get("model.monitor") or "val/loss"
        names = (name, name.replace("val/", "train/"), "train/loss")
        return next((each for each in names if each in self.metrics), name)

    @property
    def sign(self) -> int:
        """1 if a lower value of the monitored metric is better, and -1 if a higher one is."""
        return sign(self.monitor, self.settings.get("model.monitor_mode"))

    def has(self, metric: str) -> bool:
        return math.isfinite(self.metrics.get(metric, math.nan))


def typed_keys(config: Config) -> dict[str, str]:
    """The user's overrides, less those that only say where results go."""
    pairs = (override.lstrip("+~").partition("=") for override in config.get("overrides", ()))
    return {key: value for key, _, value in pairs if not key.startswith("hydra")}


def settings(config: Config) -> dict[str, Any]:
    """The config groups that the user chose, such as `experiment`, and every value of the config by its dotted key."""
    values = flatten({key: value for key, value in config.items() if key != "overrides"})
    return {key: value for key, value in typed_keys(config).items() if key != "model"} | values
