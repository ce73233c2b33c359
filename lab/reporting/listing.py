"""The runs and sweeps in a folder, a line for each."""

import math
from datetime import datetime
from pathlib import Path
from typing import Any

from lab.core.errors import LabError
from lab.core.labels import visible
from lab.reporting.comparison import WIDTH, as_text, grouped
from lab.reporting.entries import Entry
from lab.runs.folders import OUTPUTS, SWEEP_PLAN, runs_under
from lab.runs.run import PathLike
from lab.runs.sweeps import not_started


def list_runs(folder: PathLike | None = None) -> list[dict[str, Any]]:
    """The runs and sweeps in a folder, newest first. Given a sweep, it lists the sweep's jobs."""
    root = OUTPUTS if folder is None else Path(folder).expanduser()
    if folder is not None and not root.is_dir():
        raise LabError(f"{folder} is not a folder. Name one that holds runs, such as {OUTPUTS}")
    found: dict[Path, list[Entry]] = {plan.parent: [] for plan in root.rglob(SWEEP_PLAN) if plan.parent != root}
    sweeps = set(found)
    for run in runs_under(root):
        home = next(filter(sweeps.__contains__, run.path.parents), run.path)
        found.setdefault(home, []).append(Entry.read(run, briefly=True))
    rows = [_row(path, entries, path in sweeps) for path, entries in found.items()]
    return sorted(rows, key=lambda row: row["time"], reverse=True)


def as_table(rows: list[dict[str, Any]]) -> str:
    cells = [["folder", "state", "model", "metric", "typed"]]
    for row in rows:
        state = f"{row['state']} {row['finished']}/{row['runs']}" if row["kind"] == "sweep" else row["state"]
        metric = "" if row["value"] is None else f"{row['metric']} {row['value']:.4f}"
        texts = row["run"], state, row["model"], metric, " ".join(row["overrides"])
        cells.append([visible(text or "-") for text in texts])
    return as_text(cells, len(cells[0]), math.inf)


def _row(path: Path, entries: list[Entry], is_sweep: bool) -> dict[str, Any]:
    problem = next((entry.problem for entry in entries if entry.problem), None)
    try:
        jobs = [*entries, *(Entry(job, config) for job, config in (not_started(path) if is_sweep else ()))]
    except LabError as error:
        jobs, problem = entries, str(error)
    finished = sum(job.folder.finished for job in jobs)
    state = "finished" if finished == len(jobs) > 0 else "unfinished"
    jobs.sort(key=lambda job: job.folder.touched if job in entries else math.inf)
    typed = (override.partition("=") for job in jobs for override in job.config.get("overrides", ()))
    scored = [entry for entry in entries if entry.has(entry.monitor)]
    best = min(scored, key=lambda entry: entry.sign * entry.metrics[entry.monitor], default=None)
    best = best if _are_comparable(scored) else None
    touched = max((entry.folder.touched for entry in entries), default=path.stat().st_mtime)
    return {
        "run": str(path),
        "kind": "sweep" if is_sweep else "run",
        "state": "damaged" if problem else "dry run" if any(job.is_dry for job in jobs) else state,
        "runs": len(jobs),
        "finished": finished,
        "model": ",".join(sorted({job.model for job in jobs} - {""})),
        "overrides": [
            "".join(alike[0][:2]) + ",".join(dict.fromkeys(value for _, _, value in alike))
            for alike in grouped(typed, lambda parts: parts[0])
            if not alike[0][0].startswith("hydra.")
        ],
        "metric": best and best.monitor,
        "value": best and best.metrics[best.monitor],
        "time": datetime.fromtimestamp(touched).isoformat(timespec="microseconds"),
    }


def _are_comparable(jobs: list[Entry]) -> bool:
    """Seeds and widths never change what is measured, so few checkpoints need to be opened."""
    kinds = grouped(jobs, lambda job: str(job.settings | {"seed": None, WIDTH: None}))
    return len(kinds) < 2 or len({(alike[0].model, Entry.read(alike[0].folder).task) for alike in kinds}) == 1
