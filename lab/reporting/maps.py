"""A run's tokens as a picture. The SVG leaves the glyphs to its viewer, so every script and colour emoji show."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass
from html import escape

import numpy as np
from rich.cells import cell_len

from lab.core import storage
from lab.core.labels import visible
from lab.reporting import layout
from lab.reporting.placement import place_labels
from lab.runs.run import Run

# The text font comes first for the digits, which emoji fonts have too; DejaVu last for its black-and-white emoji.
FONTS = (
    "'Noto Sans', 'Helvetica Neue', Arial, 'Liberation Sans', 'Apple Color Emoji', 'Segoe UI Emoji', "
    "'Noto Color Emoji', sans-serif"
)
PALETTE = ("#1f5fa8", "#d1495b", "#1b8a5a", "#d98200", "#7b4fb3", "#0c95a8", "#8c5a3c", "#c9479f", "#75801a", "#5c677d")
INK, FAINT = "#1f2933", "#7b8794"
LONGEST_LABEL = 28


@dataclass
class Map:
    """Tokens by importance."""

    labels: list[str]
    places: np.ndarray  # (tokens, 2)
    colours: list[str]
    legend: dict[str, str]  # the colour of each kind of token

    @classmethod
    def of(cls, run: Run, keep_layout: bool = False) -> "Map":
        rows = layout.drawn_rows(run)
        labels, places = [visible(run.tokens[row]) for row in rows], layout.layout(run, keep_layout)
        column = run.snapshot.metadata.get(run.snapshot.colour_by or "")
        if column is None:
            return cls(labels, places, [PALETTE[0]] * len(rows), {})
        values = [column[row] for row in rows]
        commonest = sorted(dict(Counter(values).most_common(len(PALETTE))), key=str)
        colours = dict(zip(commonest, PALETTE, strict=False))
        legend = {_kind(str(run.snapshot.colour_by), value): colour for value, colour in colours.items()}
        return cls(labels, places, [colours.get(value, FAINT) for value in values], legend)

    @property
    def font(self) -> int:
        """A size for the labels: large for a few, and larger for single glyphs than for words."""
        if len(self.labels) <= 100:
            return 24
        return 19 if statistics.median(map(cell_len, self.labels[:500])) <= 2 else 13

    def drawing(self, width: float, height: float, font: float, most: int = layout.MAX_POINTS) -> str:
        """SVG elements for the first tokens: each label at or near its point, or a dot where it has no room."""
        points = self._fitted(width, height, margin=min(3 * font, 0.06 * width))[:most]
        labels = [_shortened(label) for label in self.labels[:most]]
        centres = place_labels(points, (_width(label) * font for label in labels), 1.15 * font, (width, height))
        dots: dict[str, list[str]] = {}
        texts = []
        for row, (point, label, colour) in enumerate(zip(points.tolist(), labels, self.colours, strict=False)):
            x, y = centres.get(row, point)
            if row in centres:
                texts.append(f'<text x="{x:.0f}" y="{y + 0.33 * font:.0f}" fill="{colour}">{escape(label)}</text>')
            else:
                dots.setdefault(colour, []).append(f"M{x:.0f} {y:.0f}h0")
        return "\n".join([
            '<g stroke-linecap="round" stroke-width="3" opacity="0.18">',
            *(f'<path d="{"".join(path)}" stroke="{colour}"/>' for colour, path in dots.items()),
            f'</g><g font-size="{font}" text-anchor="middle">',
            *texts,
            "</g>",
        ])  # fmt: skip

    def thumbnail(self, size: int) -> str:
        return self.drawing(size, size, font=max(10, round(0.6 * self.font)), most=size**2 // 80)

    def _fitted(self, width: float, height: float, margin: float) -> np.ndarray:
        """The places in pixels, at one scale for both axes."""
        low, high = self.places.min(axis=0), self.places.max(axis=0)
        scale = ((np.array([width, height]) - 2 * margin) / np.maximum(high - low, 1e-9)).min()
        return (self.places - (low + high) / 2) * [scale, -scale] + [width / 2, height / 2]


def save_map(run: Run) -> None:
    picture = Map.of(run, keep_layout=True)
    count = len(picture.labels)
    width = round(min(120 * picture.font, 600 + 32 * math.sqrt(count)))
    spans = np.ptp(picture.places, axis=0)
    height = round(width * np.clip(spans[1] / max(spans[0], 1e-9), 0.4, 1))
    title = escape(f"{run.model}: {layout.caption(run, count)}")
    legend = "".join(f'<tspan dx="14" fill="{c}">● {escape(kind)}</tspan>' for kind, c in picture.legend.items())
    svg = f"""<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height + 60}" font-family="{FONTS}">
<title>{title}</title>
<rect width="100%" height="100%" fill="white"/>
{picture.drawing(width, height, picture.font)}
<text x="16" y="{height + 22}" font-size="14" fill="{INK}">{title}</text>
<text x="2" y="{height + 44}" font-size="12">{legend}</text>
</svg>
"""
    storage.write(run.folder / "embedding.svg", svg)


def _kind(column: str, value: object) -> str:
    if isinstance(value, bool):
        return column if value else f"not {column}"
    return visible(value) if isinstance(value, str) else f"{column} {value}"


def _shortened(label: str) -> str:
    return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"


def _width(label: str) -> float:
    """Roughly, in units of the font's size, with a gap between words."""
    if not label.isascii():
        return 0.1 + 0.62 * max(cell_len(label), 2 if max(label) >= "\U0001f000" else 1)  # new emoji are wide too
    letters = (0.32 if c in "iljtfr.,:;!'|I " else 0.9 if c in "mwMW" else 0.7 if c.isupper() else 0.6 for c in label)
    return sum(letters) + (0.2 if len(label) == 1 else 0.5)
