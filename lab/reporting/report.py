"""The report on a run, a sweep or any folder of runs."""

import math
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.core import storage
from lab.core.errors import LabError, note
from lab.core.labels import visible
from lab.launch.sweeps import not_started
from lab.reporting.comparison import comparisons
from lab.reporting.entries import Entry
from lab.reporting.page import render
from lab.reporting.terminal import as_text
from lab.runs.folders import OUTPUTS, RunFolder, is_sweep, newest_first, runs_under
from lab.runs.run import PathLike, load


@dataclass(frozen=True)
class Report:
    rows: list[dict[str, Any]]  # "run", "overrides" and "metrics" of each run
    table: str
    page: Path | None  # None if the folder cannot be written to


def report(path: PathLike | None = None) -> Report:
    """Compare the runs in `path` and write report.html there. Without one, take the latest run or its sweep."""
    root = _latest() if path is None else _folder(path)
    entries = [Entry.read(folder) for folder in runs_under(root)]
    if not entries:
        raise LabError(f"There is no run in {root}. Make one with: lab train")
    compared, problems = comparisons(entries), [entry.problem for entry in entries if entry.problem]
    width = shutil.get_terminal_size().columns if sys.stdout and sys.stdout.isatty() else math.inf
    if is_sweep(root) and (waiting := not_started(root)):
        problems.append(
            f"These jobs failed or never started: {'; '.join(visible(job.path.name) for job, _ in waiting)}"
        )
    page: Path | None
    try:
        storage.write(page := root / "report.html", render(root, compared, problems).encode(errors="replace"))
    except LabError as error:  # someone else's runs still have a table
        note(str(error))
        page = None
    return Report(
        rows=[
            {"run": str(entry.folder.path), "overrides": entry.config.get("overrides", []), "metrics": entry.metrics}
            for entry in entries
        ],
        table="\n\n".join([*(as_text(comparison, width) for comparison in compared), *problems]),
        page=page,
    )


def _latest() -> Path:
    newest = next(iter(newest_first()), RunFolder(OUTPUTS)).path
    return newest.parent if is_sweep(newest.parent) else newest


def _folder(path: PathLike) -> Path:
    """A folder as it is, and the run's folder for a checkpoint or a model's name."""
    folder = Path(path).expanduser()
    return folder if folder.is_dir() else load(path).folder
