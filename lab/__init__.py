"""Train, compare and use letter, emoji and word vectors: `lab.train`, `lab.resume`, `lab.load` and `lab.report`."""

import importlib
from typing import TYPE_CHECKING, Any

from lab.core.threads import limit_spinning

if TYPE_CHECKING:
    from lab.core.errors import LabError
    from lab.launch.hydra_app import train
    from lab.launch.resuming import resume
    from lab.models.run import load
    from lab.reporting.listing import list_runs
    from lab.reporting.report import report

__all__ = ["LabError", "list_runs", "load", "report", "resume", "train"]

limit_spinning()

_HOMES = {
    "LabError": "core.errors",
    "list_runs": "reporting.listing",
    "load": "models.run",
    "report": "reporting.report",
    "resume": "launch.resuming",
    "train": "launch.hydra_app",
}


def __getattr__(name: str) -> Any:
    # On first use, so that a query never pays for the imports of training.
    if name not in _HOMES:
        raise AttributeError(f"module 'lab' has no attribute {name!r}")
    from lab.core.storage import os_errors_explained

    found = getattr(importlib.import_module(f"lab.{_HOMES[name]}"), name)
    return found if isinstance(found, type) else os_errors_explained()(found)
