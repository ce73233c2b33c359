"""The maps of a comparison, turned to match, and how much the vectors behind them differ."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.labels import visible
from lab.reporting import geometry, layout
from lab.reporting.comparison import Comparison, Setting
from lab.reporting.maps import Map
from lab.runs.run import Run

MAX_MAPS = 30  # of one comparison
MAX_POINTS = 60_000  # that can be explored, shared by all of them
NEIGHBOURS = 6
FEWEST_SHARED, MOST_SHARED = 8, 1_000


@dataclass(eq=False)
class Panel:
    title: str
    setting: Setting
    run: Run
    map: Map
    reference: "Panel | None" = None  # to which it is turned

    @cached_property
    def vectors(self) -> np.ndarray:
        return layout.drawn_vectors(self.run)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {label: row for row, label in enumerate(self.map.labels)}

    @property
    def is_line(self) -> bool:
        return self.vectors.shape[1] == 1

    def shared(self, other: "Panel") -> tuple[list[int], list[int]] | None:
        """Where the most important tokens that both have lie in each, if there are enough to compare shapes."""
        labels = [label for label in self.map.labels[: 2 * MOST_SHARED] if label in other.rows][:MOST_SHARED]
        if len(labels) < min(FEWEST_SHARED, len(self.rows)):
            return None
        return [self.rows[label] for label in labels], [other.rows[label] for label in labels]

    def disparity(self, other: "Panel") -> float | None:
        rows = self.shared(other)
        return geometry.disparity(self.vectors[rows[0]], other.vectors[rows[1]]) if rows else None

    def turn_to(self, candidates: list["Panel"]) -> None:
        for other in candidates:
            if other.is_line == self.is_line and (rows := self.shared(other)):
                axes = slice(1 if self.is_line else 2)
                places = self.map.places[:, axes]
                places[:] = places @ geometry.turn(places[rows[0]], other.map.places[rows[1], axes])
                self.reference = other
                return

    def for_explorer(self, most: int) -> dict[str, Any]:
        vectors, places, rows = self.vectors[:most], self.map.places[:most], layout.drawn_rows(self.run)[:most]
        near, _ = geometry.nearest(vectors, vectors, min(NEIGHBOURS + 1, len(vectors)))
        names = self.run.snapshot.metadata.get("name")
        x, y = np.rint(places / (np.abs(places).max() or 1) * 9999).astype(int).T.tolist()
        palette = list(dict.fromkeys(self.map.colours))
        return {
            "labels": self.map.labels[:most],
            "names": names and [visible(str(names[row])) for row in rows],
            "x": x,
            "y": y,
            "font": self.map.font - 1,
            "line": self.is_line,
            "near": [
                [other for other in others if other != row][:NEIGHBOURS] for row, others in enumerate(near.tolist())
            ],
            "palette": palette,
            "colours": list(map(palette.index, self.map.colours[:most])),
            "legend": list(self.map.legend.items()),
            "about": layout.caption(self.run, len(rows)),
        }


def panels(comparison: Comparison) -> list[Panel]:
    """A map for each run. Where there are too many, later seeds are left out first, then settings that did not win."""
    ranks = {
        entry: (seed, not setting.best) for setting in comparison.settings for seed, entry in enumerate(setting.entries)
    }
    chosen = set(sorted(ranks, key=ranks.__getitem__)[:MAX_MAPS])
    made: list[Panel] = []
    for setting in comparison.settings:
        for entry in setting.entries:
            if entry in chosen and entry.run and np.isfinite(entry.run.matrix).all():
                seed = f"seed={entry.settings['seed']}" if len(setting.entries) > 1 else ""
                title = ", ".join(filter(None, [setting.label, seed])) or comparison.model
                panel = Panel(title, setting, entry.run, Map.of(entry.run))
                panel.turn_to(sorted(made, key=lambda other: other.setting is not setting))
                made.append(panel)
    return made


def disparities(panels: list[Panel]) -> list[list[float | None]]:
    """The lower triangle, row by row."""
    return [[panel.disparity(other) for other in panels[:number]] for number, panel in enumerate(panels)]
