"""The charts of a group of comparable runs. Each is drawn once, for the page and for figures/."""

import itertools
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from lab.core.labels import visible
from lab.reporting.comparison import Group, Setting, grouped, short
from lab.reporting.figures import FORMATS, Drawing, Spell, render, set_title
from lab.reporting.recommendation import Answer
from lab.reporting.style import COLUMN, FAINT, PALETTE, shortened


def charts(answer: Answer, for_paper: bool) -> dict[str, dict[str, bytes]]:
    """Each chart's files, by name and format."""
    group = answer.group
    drawings: dict[str, Drawing] = {}
    if len(group.candidates) > 1:
        drawings["metric"] = partial(_metric, answer, group.metric)
        for name in ("pairs/spearman", "analogies/accuracy"):
            if any(setting.scores(name) for setting in group.candidates):
                drawings[name.partition("/")[0]] = partial(_metric, answer, name)
        drawings["cost"] = partial(_cost, group)
    if any(setting.curves(group.metric) for setting in group.settings):
        drawings["curves"] = partial(_curves, group)
    return {name: render(drawing, (COLUMN, 3), FORMATS if for_paper else ["svg"]) for name, drawing in drawings.items()}


def _metric(answer: Answer, metric: str, axes: Axes, spell: Spell) -> None:
    group, is_monitored = answer.group, metric == answer.group.metric
    x = _frame(group, axes, spell, visible(metric))
    axes.set_ylabel(spell(_metric_label(metric, group.sign if is_monitored else -1)))
    xs, ys = zip(*((x[each], each.mean(metric)) for each in group.candidates if each.scores(metric)), strict=True)
    axes.plot(xs, ys, "o-" if group.by_width else "o", color=PALETTE[0])
    others = [each for each in group.ranked if each not in group.candidates]
    repeated = [each for each in group.candidates if each.entries[1:]]
    for settings, label, marker in [(repeated, "each seed", "_"), (others, "other settings", ".")]:
        if points := [(x[each], score) for each in settings for score in each.scores(metric)]:
            axes.plot(*zip(*points, strict=True), marker, color=FAINT, zorder=1, label=label)
    if is_monitored and group.best and answer.recommended:
        best, chosen = group.best.mean(metric), answer.recommended
        bars = [(x[each], each.mean(metric), gap.margin()) for each, gap in answer.differences.items() if gap.interval]
        xs, ys, margins = zip(*bars, strict=True)
        axes.errorbar(xs, ys, margins, fmt="none", color=PALETTE[0], capsize=3, label="95% interval against the best")
        axes.axhspan(best, best + group.sign * answer.tolerance, color=PALETTE[2], alpha=0.2, lw=0, label="tolerance")
        axes.plot(x[chosen], chosen.mean(metric), "*", color=PALETTE[3], ms=9, label="recommended")
    if axes.get_legend_handles_labels()[0]:
        axes.figure.legend(loc="outside lower center", ncols=2)


def _cost(group: Group, axes: Axes, spell: Spell) -> None:
    x = _frame(group, axes, spell, "cost")
    sides = [(axes, "parameters", "trainable parameters", "o-"), (axes.twinx(), "seconds", "training time (s)", "s--")]
    for (side, kind, label, look), colour in zip(sides, PALETTE, strict=False):
        costs = [each.cost(kind) for each in group.candidates]
        side.plot([x[each] for each in group.candidates], costs, look if group.by_width else look[0], color=colour)
        side.set_ylabel(f"{label} {'●' if side is axes else '■'}", color=colour)
        side.set_ylim(0, 1.08 * max(costs) or 1)
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))


def _curves(group: Group, axes: Axes, spell: Spell) -> None:
    settings = group.settings if len(group.settings) <= len(PALETTE) else group.candidates
    keys = {}
    for setting, colour in zip(settings, itertools.cycle(PALETTE)):
        for curve in setting.curves(group.metric):
            [keys[setting]] = axes.plot(*curve.T, "-" if len(curve) > 12 else ".-", color=colour, lw=0.8)
    set_title(axes, spell(f"{visible(group.model)}: training curves"), spell(group.name))
    axes.set(xlabel="training step", ylabel=spell(_metric_label(group.metric, group.sign)), xlim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.grid(color="#edf0f3")
    if 1 < len(keys) <= len(PALETTE):
        labels: list[Any] = [shortened(spell(", ".join(each.shown[key] for key in group.keys)), 44) for each in keys]
        title = shortened(spell(", ".join(map(short, group.keys))), 44)
        columns = max(1, 50 // (max(map(len, labels)) + 7))
        order = sorted(range(len(keys)), key=lambda place: place % columns)  # matplotlib fills a column at a time
        lines, labels = ([each[place] for place in order] for each in (list(keys.values()), labels))
        axes.figure.legend(lines, labels, loc="outside lower center", ncols=columns, title=title)


def _frame(group: Group, axes: Axes, spell: Spell, what: str) -> dict[Setting, float]:
    """Set up the title and the axis of widths, or of the key that varied, and return each setting's place on it."""
    name = short(group.axis or "width")
    set_title(axes, spell(f"{visible(group.model)}: {what} against {name}"), spell(group.name))
    axes.set_xlabel(spell(name))
    axes.set_axisbelow(True)
    axes.grid(color="#edf0f3")
    x: dict[Setting, float] = {
        each: each.width if group.by_width else each.value(group.keys[-1]) for each in group.ranked
    }
    if not (is_numeric := all(type(value) in (int, float) for value in x.values())):
        x = {each: place for place, alike in enumerate(grouped(group.ranked, group.position)) for each in alike}
        axes.margins(x=0.15)
    elif 0 < 4 * min(x.values()) <= max(x.values()):
        axes.set_xscale("log", base=2 if group.by_width else 10)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    if not is_numeric or len(group.candidates) <= 8:
        labels = [shortened(spell(str(group.position(each))), 16) for each in group.candidates]
        rotation, align = (30, "right") if max(map(len, labels)) * len(labels) > 36 else (0, "center")
        axes.set_xticks([x[each] for each in group.candidates], labels, rotation=rotation, ha=align)
    return x


def _metric_label(metric: str, sign: int) -> str:
    return f"{visible(metric)} ({'lower' if sign > 0 else 'higher'} is better)"
