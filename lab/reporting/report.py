"""The report on a run, a sweep or any folder of runs: its table, and the files that it writes."""

import csv
import io
import json
import math
import re
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.core import storage
from lab.core.errors import LabError, note
from lab.core.labels import as_cell, visible
from lab.reporting.comparison import Comparison, Setting, as_text, comparisons, grouped, keys_that_differ
from lab.reporting.entries import Entry
from lab.reporting.page import Section, render
from lab.reporting.recommendation import Answer
from lab.runs.folders import OUTPUTS, RunFolder, is_sweep, newest_first, runs_under
from lab.runs.run import PathLike, Run, load
from lab.runs.sweeps import not_started


@dataclass(frozen=True)
class Report:
    rows: list[dict[str, Any]]  # "run", "overrides" and "metrics" of each run
    summary: list[dict[str, Any]]  # as in summary.json
    table: str
    page: Path | None  # None if it could not be written


def report(
    path: PathLike | None = None,
    *,
    tolerance: float | None = None,
    pairs: PathLike | None = None,
    analogies: PathLike | None = None,
    encoding: str = "utf-8",
    figures: bool | None = None,
) -> Report:
    """Compare the runs in `path`, and write the report's files there. Without one, take the latest run or its sweep.

    By default there are `figures` for several runs and not for one. Those that exist are always brought up to date.
    """
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise LabError(f"The tolerance must be a number of 0 or more, not {tolerance}.")
    root = _latest() if path is None else _folder(path)
    entries = [Entry.read(folder) for folder in runs_under(root)]
    if not entries:
        raise LabError(f"There is no run in {root}. Make one with: lab train")
    compared, problems = comparisons(entries)
    try:
        if is_sweep(root) and (waiting := not_started(root)):
            problems.append(f"These jobs failed or never started: {'; '.join(job.path.name for job, _ in waiting)}")
    except LabError as error:
        problems.append(str(error))
    for kind, file in [("pairs", pairs), ("analogies", analogies)]:
        if file is not None:
            problems += _judge_vectors(compared, kind, Path(file).expanduser(), encoding)
    problems = list(map(visible, problems))
    for_paper = (len(entries) > 1 if figures is None else figures) or bool(_earlier_figures(root))
    sections = [
        Section(each, [Answer(group, tolerance) for group in each.groups], bool(compared[1:]), for_paper)
        for each in compared
    ]
    summary = [_summary(answer, section) for section in sections for answer in section.answers]
    try:
        page = _write(root, sections, problems, summary, _results(root, entries))
    except LabError as error:  # someone else's runs still have a table
        note(str(error))
        page = None
    width = shutil.get_terminal_size().columns if sys.stdout and sys.stdout.isatty() else math.inf
    return Report(
        rows=[
            {"run": str(entry.folder.path), "overrides": entry.config.get("overrides", []), "metrics": entry.metrics}
            for entry in entries
        ],
        summary=summary,
        table="\n\n".join([*(table(each.comparison, each.answers, width) for each in sections), *problems]),
        page=page,
    )


class _Opened(Sequence[Run]):
    """Runs that are opened one at a time, since all together may not fit in memory."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, number: Any) -> Any:
        return self.entries[number].open()


def _judge_vectors(compared: list[Comparison], kind: str, file: Path, encoding: str) -> list[str]:
    """Add the results on the items that all of a model's runs cover, and name the models that cover too few."""
    from lab.formats.word_vectors.evaluation import evaluate_word_analogies, evaluate_word_pairs

    evaluate, items = (evaluate_word_pairs, "pairs") if kind == "pairs" else (evaluate_word_analogies, "questions")
    problems = []
    for comparison in compared:
        try:
            results = evaluate(_Opened(comparison.entries), file, encoding)
        except LabError as error:
            problems.append(f"{comparison.model}: {error}")
            continue
        for entry, result in zip(comparison.entries, results, strict=True):
            entry.metrics |= {f"{kind}/{name}": value for name, value in result.items() if math.isfinite(value)}
        used = f"the {results[0][items]:,} {items} that all runs cover, {results[0]['coverage']:.1%} of {file.name}"
        comparison.notes.append(visible(f"The columns {kind}/ are measured on {used}."))
    if len(problems) == len(compared) > 0:
        raise LabError(problems[0])
    return problems


def table(comparison: Comparison, answers: list[Answer], width: float) -> str:
    starred = {answer.recommended for answer in answers}
    marks = ["", *("*" if setting in starred else "" for setting in comparison.settings)]
    tables = [
        as_text([[mark, *row] for mark, row in zip(marks, rows, strict=True)], 1 + len(comparison.keys), width)
        for rows in comparison.tables(comparison.settings, comparison.keys)
    ]
    lines = [comparison.title, "\n\n".join(tables), *comparison.notes]
    for answer in answers:
        if answer.lines:
            lines.append(f"\n{answer.group.name}:" if answers[1:] else "")
            lines.append(("* " if answer.recommended else "  ") + "\n  ".join(answer.lines))
    return "\n".join(lines)


def _write(
    root: Path, sections: list[Section], problems: list[str], summary: list[dict[str, Any]], results: str
) -> Path | None:
    """Any folder can be reported on, so a file of the same name may be the user's own."""

    def is_free(file: Path, is_ours: bool) -> bool:
        if taken := file.is_file() and not is_ours:
            note(f"{file} was not written by a report, and is left as it is. Move it to get the report's.")
        return not taken

    def write(name: str, text: str, signature: bytes, encoding: str = "utf-8") -> Path | None:
        file = root / name
        if not is_free(file, file.is_file() and bool(re.search(signature, file.read_bytes()))):
            return None
        storage.write(file, text.encode(encoding, errors="replace"))
        return file

    page = write("report.html", render(root, sections, problems), rb": embedding report</title>")
    folder, earlier = root / "figures", _earlier_figures(root)
    figures = {f"{name}.{format}": content for section in sections for name, format, content in section.figures()}
    figures = {name: content for name, content in figures.items() if is_free(folder / name, name in earlier)}
    for stale in earlier - set(figures):  # they would pass for this report's
        (folder / stale).unlink(missing_ok=True)
    for group in summary:
        group["figures"] = [name for name in group["figures"] if name in figures]
    write("summary.json", json.dumps(summary, indent=2), rb'"recommended":|^\[]$')  # first, since it lists them
    for name, content in figures.items():
        storage.write(folder / name, content)
    # Spreadsheets need the byte-order mark to read more than ASCII.
    write("results.csv", results, b"finished,parameters,seconds", "ascii" if results.isascii() else "utf-8-sig")
    return page


def _earlier_figures(root: Path) -> set[str]:
    with suppress(OSError, ValueError, TypeError, KeyError):
        names = {name for group in json.loads((root / "summary.json").read_bytes()) for name in group["figures"]}
        return names & {file.name for file in (root / "figures").iterdir()}
    return set()


def _summary(answer: Answer, section: Section) -> dict[str, Any]:
    def values(setting: Setting | None) -> dict[str, Any] | None:
        return {key: setting.value(key) for key in group.keys} if setting else None

    group = answer.group
    return {
        "model": group.model,
        "metric": group.metric,
        "best": values(group.best),
        "recommended": values(answer.recommended),
        "answer": " ".join(answer.lines),
        "mode": "min" if group.sign > 0 else "max",
        "tolerance": answer.tolerance,
        "group": {key: group.settings[0].value(key) for key in group.fixed},
        "differences": [
            {"setting": values(setting), "worse_by": gap.mean, "interval": gap.interval and list(gap.interval)}
            for setting, gap in answer.differences.items()
        ],
        "commands": answer.commands,
        "figures": [f"{name}.{format}" for name, format, _ in section.figures(answer)],
    }


def _results(root: Path, entries: list[Entry]) -> str:
    usable = [entry for entry in entries if not entry.problem]
    models = grouped(usable, lambda entry: entry.model)
    keys = list(dict.fromkeys(["model.name", *(key for alike in models for key in keys_that_differ(alike)), "seed"]))
    keys = [key for key in keys if len({str(entry.settings.get(key)) for entry in usable}) > 1]
    metrics = list(dict.fromkeys(name for entry in entries for name in entry.metrics))
    rows: list[list[Any]] = [["run", *keys, *metrics, "finished", "parameters", "seconds"]]
    for entry in entries:
        name = root.resolve().name if entry.folder.path == root else str(entry.folder.path.relative_to(root))
        costs = entry.folder.finished, entry.progress.get("parameters"), entry.progress.get("seconds")
        rows.append([name, *map(entry.settings.get, keys), *map(entry.metrics.get, metrics), *costs])
    csv.writer(text := io.StringIO()).writerows(
        [as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def _latest() -> Path:
    newest = next(iter(newest_first()), RunFolder(OUTPUTS)).path
    return newest.parent if is_sweep(newest.parent) else newest


def _folder(path: PathLike) -> Path:
    """A folder as it is, and the run's folder for a checkpoint or a model's name."""
    folder = Path(path).expanduser()
    return folder if folder.is_dir() else load(path).folder
