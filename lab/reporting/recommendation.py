"""The answer to "how many dimensions?": the smallest width that is as good as the best, and what to run next."""

import math
import re
import shlex
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lab.core.errors import LabError
from lab.core.labels import printable, visible
from lab.reporting.comparison import Group, Setting, decimals
from lab.runs.folders import is_sweep, typed
from lab.runs.sweeps import Plan

LOSS_TOLERANCE, SHARE_TOLERANCE = 0.005, 0.01
LARGEST_TOLERANCE = 0.05  # of the best value, since an outside model's metric may be of any size
MOST_NEW_SEEDS = 10  # that are worth suggesting


@dataclass(frozen=True)
class Source:
    """One source of uncertainty, as the variance that it adds to a difference and its degrees of freedom."""

    variance: float
    freedom: float


@dataclass(frozen=True)
class Difference:
    """How much worse a setting is than the best, on average."""

    mean: float
    examples: Source | None
    seeds: Source | None

    def margin(self, more_seeds: float = 1) -> float:
        """Half of the 95% interval, by Welch and Satterthwaite, as it would be with so many times the seeds."""
        from scipy.special import stdtrit

        seeds = self.seeds and Source(self.seeds.variance / more_seeds, (self.seeds.freedom + 1) * more_seeds - 1)
        sources = [source for source in (self.examples, seeds) if source]
        if not (variance := sum(source.variance for source in sources)):
            return 0.0
        freedom = 1 / sum((source.variance / variance) ** 2 / source.freedom for source in sources)
        return float(stdtrit(freedom, 0.975)) * math.sqrt(variance)

    @property
    def interval(self) -> tuple[float, float] | None:
        return (self.mean - self.margin(), self.mean + self.margin()) if self.examples or self.seeds else None

    def within(self, tolerance: float) -> bool:
        return self.interval is not None and max(map(abs, self.interval)) <= tolerance


def over_examples(gaps: np.ndarray, counts: np.ndarray) -> Source | None:
    """From the difference on each held-out example, where a row is worth `counts` independent ones."""
    if (total := counts.sum()) < 2 or not np.isfinite(gaps).all():
        return None
    spread = np.average(np.square(gaps - np.average(gaps, weights=counts)), weights=counts)
    return Source(float(spread / (total - 1)), float(total - 1))


def over_seeds(first: dict[int | None, float], second: dict[int | None, float]) -> Source | None:
    """From the scores by seed: in pairs if both have the same seeds, and otherwise from their pooled variance."""
    if first.keys() == second.keys():
        gaps = [first[seed] - second[seed] for seed in first]
        return Source(float(np.var(gaps, ddof=1)) / len(gaps), len(gaps) - 1) if gaps[1:] else None
    if not (freedom := len(first) + len(second) - 2):
        return None
    squares = sum(float(np.var(list(scores.values()))) * len(scores) for scores in (first, second))
    return Source(squares / freedom * (1 / len(first) + 1 / len(second)), freedom)


def _default_tolerance(group: Group) -> float:
    default = LOSS_TOLERANCE if group.sign > 0 else SHARE_TOLERANCE
    best = abs(group.best.mean(group.metric)) if group.best else 0
    if "perplexity" in group.metric:  # the same tolerance as on its logarithm, the loss
        return default * best or default
    return min(default, LARGEST_TOLERANCE * best or default)


class Answer:
    """The recommendation for one group of comparable runs."""

    def __init__(self, group: Group, tolerance: float | None = None) -> None:
        self.group, self.metric = group, visible(group.metric)
        self.tolerance = _default_tolerance(group) if tolerance is None else tolerance
        self.differences: dict[Setting, Difference] = {}  # from the best
        self.recommended: Setting | None = None
        self.lines: list[str] = []  # the answer, then its limits and what to run next
        self.commands: list[str] = []  # that extend the sweep
        if group.best and group.ranked[1:]:
            self.lines.append(
                f"Best by {self.metric}: {group.label(group.best)}, at {group.best.summary(group.metric)}."
            )
            if reason := self._judge(group.best):
                self.lines.insert(1, f"There is no recommendation: {reason}.")

    def _judge(self, best: Setting) -> str | None:
        """Recommend a setting, or return the reason why none can be."""
        group = self.group
        if re.match("train(ing)?[/_]", group.metric):
            return f"nothing was held out for {self.metric}, and wider models fit their training data better"
        if not best.finished or best.entries[0].is_dry:
            return "no run has been trained to its end"
        runner_up = group.best_of([each for each in group.ranked if each is not best])
        others = group.candidates if group.by_width else [*group.candidates, runner_up]
        reference = self._examples(best, best)
        self.differences = {each: self._compare(each, best, reference) for each in others if each is not best}
        if measured := {setting: gap for setting, gap in self.differences.items() if gap.interval}:
            narrower = [setting for setting in measured if setting.width < best.width]
            self.recommended = next((each for each in narrower if measured[each].within(self.tolerance)), best)
            nearest = min(narrower or measured, key=lambda setting: measured[setting].mean)
            self.lines.insert(0, self._sentence(best, nearest if self.recommended is best else self.recommended))
            if not all(gap.examples for gap in measured.values()):
                self.lines.append(f"Judged by seeds alone, since there are no results per example for {self.metric}.")
            elif not all(gap.seeds for gap in measured.values()):
                self.lines.append("Judged by held-out examples alone, since there is only one seed.")
        if group.by_width:
            self._advise(best, self.recommended or best)
        return None if measured else "a confidence interval needs at least two seeds for this metric"

    def _sentence(self, best: Setting, other: Setting) -> str:
        gap, label = self.differences[other], self.group.label
        low, high = gap.mean - gap.margin(), gap.mean + gap.margin()
        digits = decimals(self.tolerance, 2)
        interval = f"(95% interval {low:.{digits}f} to {high:.{digits}f}, tolerance {self.tolerance:.3g})"
        worse = f"is worse by {gap.mean:.{digits}f} in {self.metric}"
        if other is self.recommended:
            return f"{label(other)} is enough: it {worse} than the best, {label(best)} {interval}."
        if other.width == best.width and low <= 0:
            return (
                f"{label(best)} is not shown to be better than the next best, {label(other)}, which {worse} {interval}."
            )
        if other.width >= best.width:
            return f"Use {label(best)}: the next best, {label(other)}, {worse} {interval}."
        verdict = "is" if low > self.tolerance else "is shown to be"
        advice = f"{label(best)} is the best of these" if self._still_improves() else f"Use {label(best)}"
        return f"{advice}: no narrower width {verdict} as good, and {label(other)} {worse} {interval}."

    def _still_improves(self) -> bool:
        """Whether the widest is the best, and clearly better than the width before it."""
        *_, before, widest = self.group.candidates
        gap = self.differences.get(before)
        return widest is self.group.best and gap is not None and gap.mean > max(self.tolerance, gap.margin())

    def _advise(self, best: Setting, chosen: Setting) -> None:
        candidates, key = self.group.candidates, self.group.axis
        if chosen is best and self._still_improves():
            if (limit := best.entries[0].widest()) > best.width:
                wider = {min(times * best.width, limit) for times in (2, 4)}
                self._extend("The widest is best, and still improving.", key, wider)
            else:
                self.lines.append(f"The widest is best, and this model has no use for more than {limit} dimensions.")
        elif chosen is candidates[0] and chosen.width > 1:
            self._extend("Still narrower widths may do.", key, {max(1, chosen.width // part) for part in (2, 4)})
        undecided = [
            gap
            for setting, gap in self.differences.items()
            if not gap.interval or (setting.width < chosen.width and gap.interval[0] <= self.tolerance)
        ]
        if more := min(filter(None, (self._seeds_to_settle(gap, len(best.entries)) for gap in undecided)), default=0):
            start = max(entry.seed or 0 for entry in self.group.entries) + 1
            self._extend("More seeds may settle it.", "seed", range(start, start + more))
        elif undecided:
            self.lines.append("A narrower width may do, but it would take more held-out data, or many seeds, to tell.")

    def _extend(self, reason: str, key: str | None, values: Iterable[int]) -> None:
        sweeps = {next(filter(is_sweep, entry.folder.path.absolute().parents), None) for entry in self.group.entries}
        override = f"{key or 'width'}={','.join(map(str, sorted(values)))}"
        if key and len(sweeps) == 1 and (sweep := sweeps.pop()):
            with suppress(LabError):  # a damaged plan cannot be extended
                # The widths may differ without having been swept, as between two experiments.
                if key in (*Plan.read(sweep).swept, "seed"):
                    self.commands.append(printable(f"lab resume {typed(sweep)} {shlex.quote(override)}"))
                    self.lines.append(f"{reason} Extend the sweep with: {self.commands[-1]}")
                    return
        self.lines.append(f"{reason} Try {visible(override)}.")

    def _seeds_to_settle(self, gap: Difference, seeds: int) -> int | None:
        """How many more would take the interval to one side of the tolerance, if the difference stayed as it is."""
        if not gap.seeds:
            return 2
        room = abs(gap.mean - self.tolerance)
        return next((more for more in range(2, MOST_NEW_SEEDS + 1) if gap.margin(1 + more / seeds) < room), None)

    def _compare(self, setting: Setting, best: Setting, reference: tuple[np.ndarray, np.ndarray] | None) -> Difference:
        metric, examples = self.group.metric, None
        if reference and (own := self._examples(setting, best)) and own[0].shape == reference[0].shape:
            examples = over_examples(own[0] - reference[0], np.minimum(own[1], reference[1]))
        scores = ({e.seed: e.metrics[metric] for e in each.entries if e.has(metric)} for each in (setting, best))
        return Difference(self.group.sign * (setting.mean(metric) - best.mean(metric)), examples, over_seeds(*scores))

    def _examples(self, setting: Setting, best: Setting) -> tuple[np.ndarray, np.ndarray] | None:
        """The result for each held-out example as a mean over the seeds, and the examples' counts."""
        metric = self.group.metric
        found = [entry.examples for entry in setting.entries if entry.has(metric)]
        # A perplexity is no mean. A small change in it is that of the loss, times the perplexity.
        name, scale = ("val/loss", best.mean(metric)) if metric == "val/perplexity" else (metric, 1)
        if any(name not in each or each[name].shape != found[0][name].shape for each in found):
            return None
        values = sum((each[name] for each in found), np.zeros(len(found[0][name]))) / len(found)
        counts = found[0].get("count", np.ones_like(values)).astype(np.float64)
        return values * scale, counts
