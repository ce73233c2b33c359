"""A map as a figure, with as many labels as have room."""

import math
import statistics
from functools import partial

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from lab.core import storage
from lab.reporting import figures, layout
from lab.reporting.maps import FEW, Map
from lab.reporting.style import COLUMN, shortened
from lab.runs.run import Run

MAX_LABELS = 4_000


def save_map(run: Run) -> None:
    """Write embedding.svg, which opens at a size where its labels can be read, and layout.npz."""
    picture = Map(run)
    inches = min(16 * picture.scale, 6 + math.sqrt(len(picture.labels)) / 3)
    files = figures.render(partial(_draw, picture), (inches, inches * picture.aspect + 1), ["svg"], font=12)
    storage.write(run.folder / "embedding.svg", files["svg"])


def for_paper(picture: Map) -> dict[str, bytes]:
    return figures.render(partial(_draw, picture), (COLUMN, COLUMN * picture.aspect + 0.6))


def _draw(picture: Map, axes: Axes, spell: figures.Spell) -> None:
    """Each label at or near its point, or a dot where it has no room."""
    is_line, is_few, figure = picture.width == 1, len(picture.labels) <= FEW, axes.figure.figure
    figures.set_title(axes, spell(picture.title), picture.caption)
    plane = f"{picture.method} plane" if picture.width > 2 else "embedding"
    axes.set(xticks=[], yticks=[], xlabel="the one dimension" if is_line else f"{plane}, x")
    axes.set_ylabel("" if is_line else f"{plane}, y")
    axes.spines[["left", "top", "right"]].set_visible(not is_line)
    if picture.legend:
        names = list(map(spell, picture.legend))
        keys = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in picture.legend.values()]
        room = figure.bbox.width / rcParams["font.size"] / (max(map(figures.text_width, names)) * 0.85 + 2)
        figure.legend(keys, names, loc="outside lower center", ncols=max(1, int(room)), handlelength=1)
    figures.lay_out(figure)  # the labels need the size of the axes
    canvas, font = np.array(axes.bbox.size), 0.85 * rcParams["font.size"]
    axes.set(xlim=(0, canvas[0]), ylim=(0, canvas[1]))

    # The scale is for glyphs, and would leave little room for the names that stand in for them.
    labels = [shortened(text, ending=0) for text in map(spell, picture.labels[:MAX_LABELS], picture.names)]
    widths = [figures.text_width(label) + (0.1 if len(label) == 1 else 0.3) for label in labels]
    font *= picture.scale if statistics.median(widths) < 2 else 1
    low, high = picture.places.min(axis=0), picture.places.max(axis=0)
    points = (picture.places - (low + high) / 2) * ((canvas - 3 * font) / np.maximum(high - low, 1e-9)).min()
    points += canvas * [0.5, 0 if is_line else 0.5]  # one dimension lies on the axis, below its labels
    # The labels of a crowd stay close or are left out, or they would blur the map's shape.
    near = canvas[0] * 0.3 if is_few else 2 * font
    reach = (font * is_few, canvas[1]) if is_line else (near, near)
    centres = layout.place_labels(points, np.multiply(widths, font), 1.15 * font, canvas, reach)
    moved = [row for row in centres if is_line or (is_few and math.dist(centres[row], points[row]) > 1.5 * font)]
    axes.add_collection(LineCollection([(points[row], centres[row]) for row in moved], color="#d9dee3", lw=0.5))
    dotted = [*moved, *(row for row in range(len(points)) if row not in centres)][: int(canvas.prod() / 20)]
    for colour in dict.fromkeys(picture.colours[row] for row in dotted):
        dots = points[[row for row in dotted if picture.colours[row] == colour]]
        axes.plot(*dots.T, "o", color=colour, mew=0, ms=font / 4, alpha=0.6 if is_few else 0.18, clip_on=False)
    for row, (x, y) in centres.items():
        axes.text(
            x, y - 0.33 * font, labels[row], size=font, color=picture.colours[row], ha="center", gid=f"label{row}"
        )
