"""The pictures of a report, and report.html: one file with its script, styles and data inside."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from lab.core.config import flatten
from lab.core.vectors import Vectors
from lab.reporting.comparison import Comparison
from lab.reporting.entries import Entry
from lab.reporting.maps import FEW, Map
from lab.reporting.recommendation import Answer
from lab.reporting.style import FONTS

# Limits for one model, which keep a report on hundreds of runs quick to make and to read.
MAX_CHARTED_GROUPS, MAX_MAPS = 12, 20
MAX_SMALL_FIGURES, MAX_LARGE_FIGURES = 6, 3  # of maps with few tokens, and with many
MAX_POINTS = 60_000  # that can be explored, shared by all maps but the first to be shown
NEIGHBOURS = 6


class Section:
    """One model's answers, charts and maps."""

    def __init__(self, comparison: Comparison, answers: list[Answer], name_model: bool, for_paper: bool) -> None:
        self.comparison, self.answers, self.for_paper = comparison, answers, for_paper
        self.prefixes = {  # of the figures' names
            answer: f"{comparison.model} " * name_model + f"group{number} " * bool(answers[1:])
            for number, answer in enumerate(answers, 1)
        }
        self.charts: dict[Answer, dict[str, dict[str, bytes]]] = {}  # the files of each, by name and format
        self.curve = np.empty((0, 2))  # of a lone run, which the page draws in less time than matplotlib takes to load
        if for_paper or comparison.entries[1:]:
            from lab.reporting.charts import charts

            largest = sorted(answers, key=lambda answer: -len(answer.group.settings))[:MAX_CHARTED_GROUPS]
            self.charts = {answer: charts(answer, for_paper) for answer in largest}
        else:
            for curve in comparison.settings[0].curves(answers[0].group.metric):
                self.curve = curve[np.isfinite(curve[:, 1])]
        self.maps: list[Map] = []
        self.map_figures: dict[Answer, dict[str, dict[str, bytes]]] = {answer: {} for answer in answers}
        self.samples: list[tuple[str, str, str]] = []  # the run, the title and the text
        self.opening = 0  # the map that the explorer shows first
        self._add_maps()

    def figures(self, only: Answer | None = None) -> Iterator[tuple[str, str, bytes]]:
        """The name, the format and the content of each file in figures/."""
        for answer in ([only] if only else self.answers) * self.for_paper:
            for name, files in (self.charts.get(answer, {}) | self.map_figures[answer]).items():
                stem = re.sub(r"[^\w]+", "-", self.prefixes[answer] + name, flags=re.ASCII).strip("-")[:120]
                yield from ((stem, format, content) for format, content in files.items())

    def _add_maps(self) -> None:
        """Where there are too many, later seeds are left out first, and then the settings that lost."""
        runs = [
            ((seed, setting is not winner, setting not in answer.group.candidates), answer, setting, entry)
            for answer in self.answers
            for winner in [answer.recommended or answer.group.best]
            for setting in answer.group.settings
            for seed, entry in enumerate(setting.entries)
        ]
        ranked = [entry for *_, entry in sorted(runs, key=lambda each: each[0])][:MAX_MAPS]
        for (seed, *_), answer, setting, entry in runs:
            if entry not in ranked or not np.isfinite((run := entry.open()).matrix).all():
                continue
            label = ", ".join(filter(None, [setting.label(), f"seed={entry.seed}" * bool(setting.entries[1:])]))
            picture = Map(run, label)
            # To the previous seed's map if there is one, and otherwise to the first that is comparable.
            any(map(picture.turn_to, [*self.maps[-1:] * bool(seed), *self.maps]))
            self.opening = len(self.maps) if entry is ranked[0] else self.opening
            self.maps.append(picture)
            if not seed:
                self.samples += [(label, *note) for note in run.notes.items()]
            most = MAX_SMALL_FIGURES if len(picture.labels) <= FEW else MAX_LARGE_FIGURES
            if self.for_paper and not seed and entry in ranked[:most]:
                from lab.reporting import map_figure

                name = f"map {setting.label(answer.group.keys)}"
                name += f" {len(self.maps)}" * (not name.isascii() or name in self.map_figures[answer])
                self.map_figures[answer][name] = map_figure.for_paper(picture)

    def explorer_data(self) -> list[dict[str, Any]]:
        return [
            _explorer_data(picture, MAX_POINTS // (1 if number == self.opening else len(self.maps)))
            for number, picture in enumerate(self.maps)
        ]


def render(root: Path, sections: list[Section], problems: list[str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    style, script = ((Path(__file__).parent / name).read_text("utf-8") for name in ("report.css", "explorer.js"))
    templates.globals |= {"style": style, "script": script, "fonts": FONTS, "few": FEW, "provenance": _provenance}
    return templates.get_template("report.html").render(root=root, sections=sections, problems=problems)


def _explorer_data(picture: Map, most: int) -> dict[str, Any]:
    places, palette = picture.places[:most], list(dict.fromkeys(picture.colours))
    rows = Vectors(list(map(str, range(len(places)))), picture.vectors[:most], picture.euclidean)
    x, y = np.rint(places / (np.abs(places).max() or 1) * 99_999).astype(int).T.tolist()
    return {
        "title": picture.title,
        "caption": picture.caption + (f"; the first {most:,} are shown" if most < len(picture.places) else ""),
        "labels": picture.labels[:most],
        "names": picture.names[:most] if any(picture.names) else [],
        "x": x,
        "y": y,
        "scale": picture.scale,
        "line": picture.width == 1,
        "near": [[int(row) for row, _ in matches] for matches in rows.neighbours(rows, NEIGHBOURS)],
        "palette": palette,
        "colours": list(map(palette.index, picture.colours[:most])),
        "legend": list(picture.legend.items()),
    }


def _provenance(entry: Entry) -> list[dict[str, Any]]:
    with suppress(OSError, ValueError, TypeError, AttributeError):
        return list(map(flatten, json.loads((entry.folder.path / "provenance.json").read_bytes())))
    return []
