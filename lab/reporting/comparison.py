"""The runs of one model side by side: what differed, which runs are comparable, and the mean over seeds."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, TypeVar

import numpy as np
from rich.cells import cell_len

from lab.core.labels import visible
from lab.reporting.entries import Entry, settings, typed_keys

T = TypeVar("T")
WIDTH = "model.encoding_dim"
METRICS_IN_A_TABLE = 8  # more would not fit a printed page
_IN_A_NOTE = {"pairs/pairs", "pairs/coverage", "analogies/questions", "analogies/coverage"}  # the same in each row
_NO_SETTING = re.compile(  # keys that do not change what a run learns
    r"(data_dir|code_dir|checkpoint_seconds|tags|logger|callbacks\.(projector|samples)|model\.monitor_mode"
    r"|trainer\.(enable_progress_bar|log_every_n_steps))(\.|$)"
)


@dataclass(eq=False)
class Setting:
    """Runs that differ in their seed alone."""

    entries: list[Entry]
    shown: dict[str, str]  # the value of each key that differs between the model's runs

    def label(self, keys: Iterable[str] | None = None) -> str:
        return ", ".join(f"{short(key)}={self.shown[key]}" for key in (self.shown if keys is None else keys))

    def value(self, key: str) -> Any:
        return self.entries[0].settings.get(key)

    @property
    def width(self) -> int:
        return self.entries[0].width

    @property
    def finished(self) -> bool:
        return self.entries[0].folder.finished

    def scores(self, metric: str) -> list[float]:
        return [entry.metrics[metric] for entry in self.entries if entry.has(metric)]

    def mean(self, metric: str) -> float:
        return statistics.fmean(self.scores(metric))

    def summary(self, metric: str) -> str:
        """The mean and, with several seeds, the sample standard deviation."""
        if not (scores := self.scores(metric)):
            return "-"
        mean = self.mean(metric)
        if mean > 1 and mean == round(mean) == scores[0]:  # a count
            return f"{mean:,.0f}"
        digits = decimals(mean, 3) if abs(mean) < 0.001 else 4 if abs(mean) < 10 else 2
        return f"{mean:.{digits}f}" + (f" ± {statistics.stdev(scores):.{digits}f}" if len(scores) > 1 else "")

    def curves(self, metric: str) -> list[np.ndarray]:
        """For each seed, the steps and values of its validations, as (validations, 2)."""
        curves = (
            [(point["step"], point[metric]) for point in entry.progress["history"] if metric in point]
            for entry in self.entries
        )
        return [np.array(curve) for curve in curves if curve]

    def cost(self, kind: str) -> float:
        return statistics.fmean(entry.progress[kind] for entry in self.entries)


class Group:
    """Settings whose metrics measure the same thing, so that they can be ranked."""

    def __init__(self, settings: list[Setting]) -> None:
        self.entries = [entry for setting in settings for entry in setting.entries]
        first = self.entries[0]
        self.settings, self.model, self.metric, self.sign = settings, first.model, first.monitor, first.sign
        self.keys = [key for key in settings[0].shown if len({setting.shown[key] for setting in settings}) > 1]
        self.fixed = [key for key in settings[0].shown if key not in self.keys]  # what sets it apart from other groups
        self.name = settings[0].label(self.fixed)
        scored = [setting for setting in settings if setting.scores(self.metric)]
        self.ranked = [setting for setting in scored if setting.finished] or scored
        self.best = self.best_of(self.ranked) if scored else None
        self.by_width = len({setting.width for setting in self.ranked}) > 1
        # Each width at its best other settings. Where the width is fixed, another key takes its place.
        self.candidates = [self.best_of(each) for each in grouped(self.ranked, self.position)]
        if self.by_width:
            self.candidates.sort(key=lambda setting: setting.width)

    @property
    def axis(self) -> str | None:
        """The key that the candidates differ in. An outside model may have any name for its width."""
        widths = [key for key in self.keys if all(each.value(key) == each.width for each in self.settings)]
        return next(reversed(widths if self.by_width else self.keys), None)

    def position(self, setting: Setting) -> int | str:
        return setting.width if self.by_width or not self.keys else setting.shown[self.keys[-1]]

    def best_of(self, settings: list[Setting]) -> Setting:
        return min(settings, key=lambda setting: self.sign * setting.mean(self.metric))

    def label(self, setting: Setting) -> str:
        return setting.label(self.keys) + ("" if setting.finished else " (unfinished)")


class Comparison:
    def __init__(self, entries: list[Entry]) -> None:
        self.model, self.keys = entries[0].model, keys_that_differ(entries)
        shown = {key: _shown([entry.settings.get(key) for entry in entries]) for key in self.keys}
        entries = sorted(entries, key=lambda entry: [_order(entry.settings.get(key)) for key in [*self.keys, "seed"]])
        self.groups = [
            Group([
                Setting(seeds, {key: shown[key][str(seeds[0].settings.get(key))] for key in self.keys})
                for seeds in grouped(comparable, lambda entry: (_values(entry, self.keys), entry.folder.finished))
            ])
            for comparable in grouped(entries, lambda entry: (entry.task, entry.monitor, entry.sign))
        ]  # fmt: skip
        self.settings = [setting for group in self.groups for setting in group.settings]
        self.entries = [entry for group in self.groups for entry in group.entries]
        self.notes: list[str] = []  # on how to read the table
        if self.groups[1:]:
            self.notes.append(
                "These runs were measured on different data, with different vocabularies or on different tasks, so "
                f"their metrics are not comparable. Each of the {len(self.groups)} groups is ranked on its own."
            )
        self.notes += [
            visible(f"{entry.folder.path} has no finite {entry.monitor}, so its row and the answer leave it out.")
            for entry in self.entries
            if entry.folder.finished and not entry.has(entry.monitor)
        ]
        if len({group.name for group in self.groups}) < len(self.groups):
            for number, group in enumerate(self.groups, 1):
                group.name = f"{group.name} (group {number})".lstrip()

    def tables(self, settings: list[Setting], keys: list[str]) -> list[list[list[str]]]:
        """Each a header and a row for each setting. Where there are many metrics, each kind has its own."""
        entries = [entry for setting in settings for entry in setting.entries]
        measured = (name for entry in entries for name in entry.metrics if name not in _IN_A_NOTE)
        names = dict.fromkeys([entries[0].monitor, *measured])
        parts = [
            split[start : start + METRICS_IN_A_TABLE]
            for split in grouped(names, lambda name: len(names) > 5 and name.rpartition("/")[0].replace("train", "val"))
            for start in range(0, len(split), METRICS_IN_A_TABLE)
        ]
        tables = [[[*map(short, keys), *map(visible, part)]] for part in parts]
        tables[0][0].insert(len(keys), "runs")
        tables[-1][0] += ["parameters", "time"]
        for setting in settings:
            for table, part in zip(tables, parts, strict=True):
                table.append([*map(setting.shown.__getitem__, keys), *map(setting.summary, part)])
            tables[0][-1].insert(len(keys), f"{len(setting.entries)}{'' if setting.finished else ' unfinished'}")
            tables[-1][-1] += [f"{setting.cost('parameters'):,.0f}", f"{setting.cost('seconds'):,.1f} s"]
        return tables

    @property
    def title(self) -> str:
        paths = (entry.settings.get("data.path") or entry.settings.get("dataset") for entry in self.entries)
        names = [PurePath(str(path)).name for path in dict.fromkeys(map(str, filter(None, paths)))]
        data = ", ".join(names) if len(names) <= 3 else f"{len(names)} datasets"
        return visible(f"{self.model} on {data}" if data else self.model)


def comparisons(entries: list[Entry]) -> tuple[list[Comparison], list[str]]:
    """A comparison for each model, and a sentence on each run that is left out of them."""
    left_out = [entry.problem for entry in entries if entry.problem]
    usable = [entry for entry in entries if not entry.problem]
    if real := [entry for entry in usable if not entry.is_dry]:
        left_out += [f"{entry.folder.path} is a dry run, and is left out." for entry in usable if entry.is_dry]
    kept = []
    for repeats in grouped(real or usable, _identity):
        *others, newest = sorted(repeats, key=lambda entry: (entry.folder.finished, entry.folder.touched))
        kept.append(newest)
        reason = f"has the settings and seed of {newest.folder.path}, and is left out."
        left_out += [f"{other.folder.path} {reason}" for other in others]
    kept.sort(key=lambda entry: entry.model)
    return list(map(Comparison, grouped(kept, lambda entry: entry.model))), left_out


def keys_that_differ(entries: list[Entry]) -> list[str]:
    """The typed keys that vary, then any others that tell runs apart. What merely follows from these is left out."""
    typed = dict.fromkeys([*(key for entry in entries for key in typed_keys(entry.config)), WIDTH])
    others = dict.fromkeys(key for entry in entries for key in entry.settings)
    keys: list[str] = []
    for key in typed | dict.fromkeys(sorted(others, key=lambda key: "_target_" in key)):
        known = [] if key in typed else keys
        kinds, kinds_with_key = ({_values(entry, each) for entry in entries} for each in (known, [*known, key]))
        is_seed = "seed" in key and all(entry.settings.get(key) == entry.seed for entry in entries)
        if len(kinds_with_key) > len(kinds) and not is_seed and not _NO_SETTING.match(key):
            keys.append(key)
    return sorted(keys, key=lambda key: key == WIDTH)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def decimals(value: float, significant: int) -> int:
    """Four, or as many as it takes to show so many digits of a small value."""
    return int(np.clip(significant - 1 - math.floor(math.log10(abs(value) or 1)), 4, 10))


def short(key: str) -> str:
    return visible(key.removeprefix("model.").removesuffix("._target_"))


def as_text(rows: list[list[str]], left: int, width: float) -> str:
    """Aligned columns, of which the first are flush `left`. Those past `width` go on below, after the first again."""
    columns = []
    for number, cells in enumerate(zip(*rows, strict=True)):
        size = max(map(cell_len, cells))
        pads = [" " * (size - cell_len(cell)) for cell in cells]
        columns.append([cell + pad if number < left else pad + cell for cell, pad in zip(cells, pads, strict=True)])
    parts = [columns[: left + 1]]
    for column in columns[left + 1 :]:
        if cell_len("  ".join(each[0] for each in [*parts[-1], column])) > width:
            parts.append(columns[:left])
        parts[-1].append(column)
    return "\n\n".join("\n".join("  ".join(row).rstrip() for row in zip(*part, strict=True)) for part in parts)


def _identity(entry: Entry) -> Hashable:
    """Equal for two runs of the same experiment, however it was typed."""
    values = settings(entry.config | {"overrides": []})
    return entry.task, entry.seed, frozenset((key, str(values[key])) for key in values if not _NO_SETTING.match(key))


def _values(entry: Entry, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(str(entry.settings.get(key)) for key in keys)


def _shown(values: list[Any]) -> dict[str, str]:
    """Each value as text. A path goes by its last part, and a float by four digits, where that tells them apart."""
    full = {str(value): "-" if value is None else visible(str(value)) for value in values}
    brief = full | {str(value): f"{value:.4g}" for value in values if isinstance(value, float)}
    brief = {value: PurePath(text).name if PurePath(text).is_absolute() else text for value, text in brief.items()}
    return brief if len(set(brief.values())) == len(full) else full


def _order(value: Any) -> tuple[int, Any]:
    return (0, 0) if value is None else (1, value) if isinstance(value, int | float) else (2, str(value))
