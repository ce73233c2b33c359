"""How a run came about: its log, and what it ran with."""

import json
import logging
import platform
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from importlib.metadata import version

from lab.core import storage
from lab.core.config import Config
from lab.core.errors import LabError, Stopped
from lab.runs.folders import RunFolder

PACKAGES = ("embedding-lab", "torch", "lightning", "hydra-core", "numpy")
command: ContextVar[str] = ContextVar("command", default="")


@contextmanager
def logged(folder: RunFolder) -> Iterator[None]:
    """Append the lab's notes, each validation, any error, and what the user's code logs, to the run's train.log."""
    file = logging.FileHandler(folder.path / "train.log", encoding="utf-8", errors="replace")
    file.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
    root, ours = logging.getLogger(), logging.getLogger("lab")
    before = root.level, root.handlers, ours.level, ours.handlers, ours.propagate
    if not root.handlers:  # nobody has set logging up, so warnings would have gone to standard error
        root.handlers = [logging.lastResort or logging.NullHandler()]
        root.setLevel(logging.INFO)
    root.handlers, ours.handlers, ours.propagate = [*root.handlers, file], [file], False
    ours.setLevel(logging.INFO)
    try:
        yield
    except (Exception, Stopped) as error:
        ours.error("%s", error, exc_info=not isinstance(error, LabError | Stopped))
        raise
    finally:
        root.level, root.handlers, ours.level, ours.handlers, ours.propagate = before
        root.setLevel(root.level)  # clears every logger's memory of its level
        with suppress(OSError):
            file.close()


def record(folder: RunFolder, config: Config, device: str, processes: int, precision: str) -> None:
    """Add this start, or resume, to provenance.json."""
    import torch

    file, starts = folder.path / "provenance.json", []
    with suppress(FileNotFoundError, ValueError):
        starts = json.loads(file.read_bytes())
    start = {
        "time": datetime.now().astimezone().isoformat(timespec="seconds"),
        "command": command.get() or shlex.join(["lab", "train", *config["overrides"]]),
        "versions": {"python": platform.python_version(), **{name: version(name) for name in PACKAGES}},
        "git_commit": _git_commit(config["code_dir"]),
        "platform": f"{platform.system()} {platform.machine()}",
        "device": f"{device} ({torch.cuda.get_device_name(device)})" if device.startswith("cuda") else device,
        "processes": processes,
        "threads": torch.get_num_threads(),
        "precision": precision,
    }
    storage.write(file, json.dumps([*starts, start], indent=2) + "\n")


def _git_commit(folder: str | None) -> str | None:
    """Of the user's code, or else of the working folder. It ends in "-dirty" if there are changes on top."""
    words = ["git", "-c", "core.fsmonitor=false", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True, timeout=10).stdout.strip()
    return None
