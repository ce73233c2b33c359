"""The runs of one model side by side: what differed, the mean over seeds, and which did best."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, TypeVar

from lab.core.labels import visible
from lab.reporting.entries import Entry, typed_keys

T = TypeVar("T")
DIM = "model.encoding_dim"
KIND = ("model.name", "model.monitor", "model.monitor_mode")  # runs of another kind get another comparison
NO_SETTING = {"seed", "data_dir", "checkpoint_seconds", "trainer.enable_progress_bar", "trainer.log_every_n_steps"}


@dataclass(eq=False)
class Setting:
    """Runs that differ in their seed alone."""

    entries: list[Entry]
    values: dict[str, str]  # of the keys that differ between settings
    best: bool = False

    @property
    def label(self) -> str:
        return ", ".join(f"{short(key)}={value}" for key, value in self.values.items())

    @property
    def finished(self) -> bool:
        return self.entries[0].folder.finished

    def scores(self, metric: str) -> list[float]:
        return [entry.metrics[metric] for entry in self.entries if math.isfinite(entry.metrics.get(metric, math.nan))]

    def summary(self, metric: str) -> str:
        """The mean and, with several seeds, the sample standard deviation."""
        if not (scores := self.scores(metric)):
            return "-"
        mean = statistics.mean(scores)
        if mean > 1 and mean == round(mean) == scores[0]:  # a count
            return f"{mean:,.0f}"
        digits = 4 if abs(mean) < 10 else 2
        return f"{mean:.{digits}f}" + (f" ± {statistics.stdev(scores):.{digits}f}" if len(scores) > 1 else "")

    def mean_of(self, field: str) -> float:
        return statistics.mean(entry.progress[field] for entry in self.entries)


class Comparison:
    def __init__(self, entries: list[Entry]) -> None:
        self.model, self.monitor, mode = _values(entries[0], KIND)
        self.lower_is_better = mode == "min"
        self.keys = _keys_that_differ(entries)
        names = dict.fromkeys([self.monitor, *(name for entry in entries for name in entry.metrics)])
        self.metrics = sorted(names, key=lambda name: name.startswith("test/"))
        shown = {key: _shown([entry.settings.get(key) for entry in entries]) for key in self.keys}
        entries = sorted(entries, key=lambda entry: [_order(entry.settings.get(key)) for key in [*self.keys, "seed"]])
        self.contests = [
            [
                Setting(seeds, {key: shown[key][str(seeds[0].settings.get(key))] for key in self.keys})
                for seeds in grouped(rivals, lambda entry: (_values(entry, self.keys), entry.folder.finished))
            ]
            for rivals in grouped(entries, _task)
        ]
        self.settings = [setting for contest in self.contests for setting in contest]
        self.entries = [entry for setting in self.settings for entry in setting.entries]
        for contest in self.contests:
            if len(scored := [setting for setting in contest if setting.scores(self.monitor)]) > 1:
                choose = min if self.lower_is_better else max
                choose(scored, key=lambda setting: statistics.mean(setting.scores(self.monitor))).best = True

    def tables(self) -> list[list[list[str]]]:
        """Each a header and a row for each setting. Where there are many metrics, the test split has its own."""
        apart = [name for name in self.metrics if name.startswith("test/") and len(self.metrics) > 4]
        main = [name for name in self.metrics if name not in apart]
        keys = list(map(short, self.keys))
        first, second = [[*keys, "runs", *main, "parameters", "time"]], [[*keys, *apart]]
        for setting in self.settings:
            runs = f"{len(setting.entries)}{'' if setting.finished else ' unfinished'}"
            costs = f"{setting.mean_of('parameters'):,.0f}", f"{setting.mean_of('seconds'):,.1f} s"
            first.append([*setting.values.values(), runs, *map(setting.summary, main), *costs])
            second.append([*setting.values.values(), *map(setting.summary, apart)])
        return [first, second] if apart else [first]

    def answers(self) -> list[str]:
        winners = [setting for setting in self.settings if setting.best]
        return [
            f"Best by {self.monitor}: {best.label or 'the same settings'}{'' if best.finished else ' (unfinished)'}, "
            f"at {best.summary(self.monitor)}."
            for best in winners
        ]

    def warnings(self) -> list[str]:
        if len(self.contests) == 1:
            return []
        sizes = sorted(map(len, {entry.vocabulary for entry in self.entries}))
        cause = "These runs were measured on different data or tasks"
        if len(sizes) > 1:
            cause = f"These runs have different vocabularies ({', '.join(map(str, sizes))} tokens)"
        return [
            f"{cause}, so their metrics are not comparable. Only runs on the same data, vocabulary and task are ranked."
        ]

    def data(self) -> str:
        paths = (entry.settings.get("data.path") or entry.settings["dataset"] for entry in self.entries)
        names = [visible(PurePath(path).name) for path in dict.fromkeys(paths)]
        return ", ".join(names) if len(names) <= 3 else f"{len(names)} datasets"


def comparisons(entries: Iterable[Entry]) -> list[Comparison]:
    usable = sorted((entry for entry in entries if entry.run), key=lambda entry: _values(entry, KIND))
    return list(map(Comparison, grouped(usable, lambda entry: _values(entry, KIND))))


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def short(key: str) -> str:
    return visible(key.removeprefix("model."))


def _task(entry: Entry) -> Hashable:
    """Metrics are comparable only between runs for which this is equal."""
    assert entry.run
    return entry.run.fingerprint, entry.vocabulary, entry.run.task


def _values(entry: Entry, keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(str(entry.settings.get(key)) for key in keys)


def _keys_that_differ(entries: list[Entry]) -> list[str]:
    """The typed keys that vary, then any others that tell runs apart. What merely follows from these is left out."""
    typed = dict.fromkeys(key for entry in entries for key in typed_keys(entry.config))
    keys: list[str] = []
    for key in typed | dict.fromkeys([DIM, *(key for entry in entries for key in entry.settings)]):
        known = keys if key not in typed and key != DIM else []
        kinds, kinds_with_key = ({_values(entry, each) for entry in entries} for each in (known, [*known, key]))
        if key not in NO_SETTING and len(kinds_with_key) > len(kinds):
            keys.append(key)
    return sorted(keys, key=lambda key: key == DIM)


def _shown(values: list[Any]) -> dict[str, str]:
    """Each value as text. Paths go by their last part where that tells them apart."""
    full = {str(value): "-" if value is None else visible(str(value)) for value in values}
    names = {value: PurePath(text).name for value, text in full.items()}
    absolute = all(text == "-" or PurePath(text).is_absolute() for text in full.values())
    return names if absolute and len(set(names.values())) == len(full) else full


def _order(value: Any) -> tuple[int, Any]:
    return (0, 0) if value is None else (1, value) if isinstance(value, int | float) else (2, str(value))
