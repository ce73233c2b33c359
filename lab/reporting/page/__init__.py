"""report.html: one file with its scripts, styles and data inside."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from lab.reporting import charts, gallery
from lab.reporting.comparison import Comparison, grouped
from lab.reporting.maps import FONTS


def render(root: Path, comparisons: list[Comparison], problems: list[str]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return templates.get_template("report.html").render(
        name=root.resolve().name,
        root=root,
        sections=list(map(_section, comparisons)),
        problems=problems,
        fonts=FONTS,
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
    )


def _section(comparison: Comparison) -> dict[str, Any]:
    panels = gallery.panels(comparison)
    seeds = max(len(setting.entries) for setting in comparison.settings)
    return {
        "comparison": comparison,
        "panels": panels,
        "columns": seeds if 3 <= seeds <= 5 else 2 if len(panels) in (2, 4) else 4 if seeds == 2 else 3,
        "opening": max(panels, key=lambda panel: panel.setting.best, default=None),
        "samples": [
            (panel.title if panels[1:] else "", title, text)
            for panel, *_ in grouped(panels, lambda panel: panel.setting)
            for title, text in panel.run.notes.items()
        ],
        "disparities": gallery.disparities(panels),
        "against_setting": charts.against_setting(comparison),
        "curves": charts.training_curves(comparison),
        "maps": [panel.for_explorer(gallery.MAX_POINTS // len(panels)) for panel in panels],
    }
