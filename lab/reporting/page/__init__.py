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
    by_setting = grouped(panels, lambda panel: panel.setting)
    # Where they fit, a column for each setting and a row for each seed.
    as_grid = 2 <= len(by_setting) <= 5 and len(set(map(len, by_setting))) == 1
    opening = max(panels, key=lambda panel: panel.setting.best, default=None)  # it keeps all its points
    return {
        "comparison": comparison,
        "panels": panels,
        "columns": len(by_setting) if as_grid else min(len(panels), 3 if len(panels) % 3 == 0 else 4),
        "rows": len(by_setting[0]) if as_grid else None,
        "opening": opening,
        "samples": [
            (panel.title if panels[1:] else "", title, text)
            for panel, *_ in by_setting
            for title, text in panel.run.notes.items()
        ],
        "disparities": gallery.disparities(panels),
        "against_setting": charts.against_setting(comparison),
        "curves": charts.training_curves(comparison),
        "maps": [
            panel.for_explorer(gallery.MAX_POINTS // (1 if panel is opening else len(panels))) for panel in panels
        ],
    }
