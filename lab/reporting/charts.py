"""The report's charts, as the traces and layouts that plotly.js takes."""

import itertools
import math
import statistics
from html import escape
from typing import Any

from lab.reporting.comparison import DIM, Comparison, Setting, grouped, short
from lab.reporting.maps import PALETTE

Figure = dict[str, Any]


def against_setting(comparison: Comparison) -> Figure | None:
    """The monitored metric against the encoding dim or, if that is fixed, against another key that varies."""
    if not comparison.keys:
        return None
    *others, key = comparison.keys
    monitor = comparison.monitor
    scored = [setting for setting in comparison.settings if setting.scores(monitor)]
    lines = grouped(scored, lambda setting: (setting.finished, *(setting.values[other] for other in others)))

    def x(setting: Setting) -> int | str:
        return setting.entries[0].settings[DIM] if key == DIM else _text(setting.values[key])

    traces = []
    for line, colour in zip(lines, itertools.cycle(PALETTE)):
        scores = [setting.scores(monitor) for setting in line]
        name = ", ".join(f"{short(other)}={line[0].values[other]}" for other in others)
        spreads = [statistics.stdev(each) if len(each) > 1 else 0 for each in scores]
        seeds = {
            "x": [x(setting) for setting, each in zip(line, scores, strict=True) for _ in each],
            "y": [score for each in scores for score in each],
            "mode": "markers",
            "marker": {"color": colour, "size": 5, "opacity": 0.4},
            "showlegend": False,
            "hoverinfo": "y",
        }
        means = {
            "x": list(map(x, line)),
            "y": list(map(statistics.mean, scores)),
            "name": _text(name + ("" if line[0].finished else " (unfinished)")),
            "mode": "lines+markers" if key == DIM else "markers",
            "marker": {
                "color": colour,
                "size": [16 if setting.best else 8 for setting in line],
                "symbol": ["star" if setting.best else "circle" for setting in line],
                "opacity": 1,
            },
            "error_y": {"array": spreads, "thickness": 1.2, "width": 6, "color": colour, "visible": any(spreads)},
            "hovertext": [_text(f"{setting.label}: {setting.summary(monitor)}") for setting in line],
            "hoverinfo": "text",
        }
        traces += [seeds, means]
    axis = {"type": "log", "tickvals": sorted(set(map(x, scored)))} if key == DIM else {"type": "category"}
    return _figure(traces, axis | {"title": {"text": _text(short(key))}}, comparison, legend=len(lines) > 1)


def training_curves(comparison: Comparison) -> Figure:
    traces = []
    for number, (setting, colour) in enumerate(zip(comparison.settings, itertools.cycle(PALETTE))):
        for entry in setting.entries:
            history = [point for point in entry.progress["history"] if math.isfinite(point[comparison.monitor])]
            traces.append({
                "x": [point["step"] for point in history],
                "y": [point[comparison.monitor] for point in history],
                "name": _text(setting.label),
                "legendgroup": str(number),
                "showlegend": entry is setting.entries[0],
                "mode": "lines" if len(history) > 12 else "lines+markers",
                "line": {"color": colour, "width": 1.5},
                "marker": {"size": 4},
                "hoverinfo": "x+y+name",
            })  # fmt: skip
    axis = {"title": {"text": "training step"}, "rangemode": "tozero"}
    return _figure(traces, axis, comparison, legend=1 < len(comparison.settings) <= len(PALETTE))


def _figure(traces: list[dict[str, Any]], x_axis: dict[str, Any], comparison: Comparison, legend: bool) -> Figure:
    title = f"{comparison.monitor} ({'lower' if comparison.lower_is_better else 'higher'} is better)"
    return {
        "data": traces,
        "layout": {"xaxis": x_axis, "yaxis": {"title": {"text": _text(title)}}, "showlegend": legend},
    }


def _text(text: str) -> str:
    return escape(text, quote=False)  # Plotly reads a few HTML tags in every label
