"""A run's tokens as a picture, and how far the vectors of two runs differ."""

import math
import statistics
from collections import Counter
from functools import cached_property

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from lab.core import storage
from lab.core.labels import visible
from lab.core.vectors import unit
from lab.reporting import figures, layout
from lab.reporting.figures import FAINT, PALETTE
from lab.runs.run import Run

MAX_POINTS, MAX_LABELS = 20_000, 4_000
FEW = 150  # so many tokens all get a label, however far from its point
FEWEST_FOR_TSNE = 30
MOST_COMPARED = 1_000


class Map:
    """The tokens that belong on a run's map, the most important first."""

    def __init__(self, run: Run, title: str = "") -> None:
        snapshot, rows = run.snapshot, run.snapshot.rows_to_draw()[:MAX_POINTS]
        columns = {name: [values[row] for row in rows] for name, values in snapshot.metadata.items()}
        self.title = visible(f"{run.model}: {title}" if title else run.model)
        self.label = title or self.title
        self.tokens = [run.tokens[row] for row in rows]
        self.labels = list(map(visible, self.tokens))
        self.names = [visible(str(name)) if name else "" for name in columns.get("name", [""] * len(rows))]
        self.frequencies = np.array(columns.get("frequency", [1] * len(rows)), float)
        self.vectors, self.euclidean, self.width = run.matrix[rows], run.euclidean, run.matrix.shape[1]
        self.method = "t-SNE" if snapshot.layout == "tsne" and len(rows) >= FEWEST_FOR_TSNE else "PCA"
        self.places = layout.cached_places(run.folder / "layout.npz", self.vectors, self.euclidean, self.method)
        count = f"{len(rows):,} tokens" if len(rows) == len(run) else f"{len(rows):,} of {len(run):,} tokens"
        how = f"{self.method} of {self.width} dimensions" if self.width > 2 else f"{self.width}-D, drawn directly"
        self.caption = f"{count}, {how}"
        kinds = columns.get(snapshot.colour_by or "", [])
        colours = dict(zip(sorted(dict(Counter(kinds).most_common(len(PALETTE))), key=str), PALETTE, strict=False))
        self.colours = [colours.get(kind, FAINT) for kind in kinds] or [PALETTE[0]] * len(rows)
        self.legend = {_kind(str(snapshot.colour_by), kind): colour for kind, colour in colours.items()}

    @property
    def scale(self) -> float:
        """The size of labels against that of words in a crowd: larger for a few, and for single glyphs."""
        if len(self.labels) <= FEW:
            return 1.5
        return 1.45 if statistics.median(map(figures.text_width, self.labels[:500])) < 1.3 else 1

    @property
    def aspect(self) -> float:
        spans = np.ptp(self.places, axis=0)
        return float(np.clip(spans[1] / max(spans[0], 1e-9), 0.4, 1))

    def draw(self, axes: Axes, spell: figures.Spell) -> None:
        """Each label at or near its point, or a dot where it has no room."""
        is_line, is_few, figure = self.width == 1, len(self.labels) <= FEW, axes.figure.figure
        figures.set_title(axes, spell(self.title), self.caption)
        plane = f"{self.method} plane" if self.width > 2 else "embedding"
        axes.set(xticks=[], yticks=[], xlabel="the one dimension" if is_line else f"{plane}, x")
        axes.set_ylabel("" if is_line else f"{plane}, y")
        axes.spines[["left", "top", "right"]].set_visible(not is_line)
        if self.legend:
            names = list(map(spell, self.legend))
            keys = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in self.legend.values()]
            room = figure.bbox.width / rcParams["font.size"] / (max(map(figures.text_width, names)) * 0.85 + 2)
            figure.legend(keys, names, loc="outside lower center", ncols=max(1, int(room)), handlelength=1)
        figures.lay_out(figure)  # the labels need the size of the axes
        canvas, font = np.array(axes.bbox.size), 0.85 * rcParams["font.size"]
        axes.set(xlim=(0, canvas[0]), ylim=(0, canvas[1]))

        # The scale is for glyphs, and would leave little room for the names that stand in for them.
        labels = [figures.shortened(text, ending=0) for text in map(spell, self.labels[:MAX_LABELS], self.names)]
        widths = [figures.text_width(label) + (0.1 if len(label) == 1 else 0.3) for label in labels]
        font *= self.scale if statistics.median(widths) < 2 else 1
        low, high = self.places.min(axis=0), self.places.max(axis=0)
        points = (self.places - (low + high) / 2) * ((canvas - 3 * font) / np.maximum(high - low, 1e-9)).min()
        points += canvas * [0.5, 0 if is_line else 0.5]  # one dimension lies on the axis, below its labels
        # The labels of a crowd stay close or are left out, or they would blur the map's shape.
        near = canvas[0] * 0.3 if is_few else 2 * font
        reach = (font * is_few, canvas[1]) if is_line else (near, near)
        centres = layout.place_labels(points, np.multiply(widths, font), 1.15 * font, canvas, reach)
        moved = [row for row in centres if is_line or (is_few and math.dist(centres[row], points[row]) > 1.5 * font)]
        axes.add_collection(LineCollection([(points[row], centres[row]) for row in moved], color="#d9dee3", lw=0.5))
        dotted = [*moved, *(row for row in range(len(points)) if row not in centres)][: int(canvas.prod() / 20)]
        for colour in dict.fromkeys(self.colours[row] for row in dotted):
            dots = points[[row for row in dotted if self.colours[row] == colour]]
            axes.plot(*dots.T, "o", color=colour, mew=0, ms=font / 4, alpha=0.6 if is_few else 0.18, clip_on=False)
        for row, (x, y) in centres.items():
            axes.text(
                x, y - 0.33 * font, labels[row], size=font, color=self.colours[row], ha="center", gid=f"label{row}"
            )

    @cached_property
    def _common(self) -> dict[str, int]:
        """The rows of the commonest tokens, which make up 99% of the text. The vectors of strays say little."""
        order = np.argsort(-self.frequencies, kind="stable")
        count = np.searchsorted(self.frequencies[order].cumsum(), 0.99 * self.frequencies.sum()) + 1
        return {self.tokens[row]: row for row in order[:count].tolist()}

    def shared(self, other: "Map") -> tuple[list[int], list[int]] | None:
        """The rows, in each map, of the common tokens that both have, provided that those carry most of both texts."""
        tokens = [token for token in self._common if token in other._common]
        mine, theirs = ([each._common[token] for token in tokens] for each in (self, other))
        shares = (
            each.frequencies[rows].sum() / each.frequencies.sum() for each, rows in [(self, mine), (other, theirs)]
        )
        return (mine[:MOST_COMPARED], theirs[:MOST_COMPARED]) if len(tokens) > 2 and min(shares) > 0.5 else None

    def disparity(self, other: "Map") -> float | None:
        """What is left after the best shift, scaling and turn (Procrustes): 0 for one shape, 1 for unrelated ones."""
        if not (rows := self.shared(other)):
            return None
        first, second = (
            _standardised(each.vectors[part] if each.euclidean else unit(each.vectors[part]))
            for each, part in zip((self, other), rows, strict=True)
        )
        return max(0.0, 1 - float(np.linalg.norm(first.T @ second, "nuc")) ** 2)

    def turn_to(self, other: "Map") -> bool:
        """Rotate or reflect the places to match those of a comparable map."""
        if (self.width == 1) != (other.width == 1) or not (rows := self.shared(other)):
            return False
        places, onto = self.places[:, : self.width], other.places[:, : other.width]
        left, _, right = np.linalg.svd(_standardised(places[rows[0]]).T @ _standardised(onto[rows[1]]))
        places[:] = places @ left @ right
        return True


def save_map(run: Run) -> None:
    """Write embedding.svg, which opens at a size where its labels can be read, and layout.npz."""
    picture = Map(run)
    inches = min(16 * picture.scale, 6 + math.sqrt(len(picture.labels)) / 3)
    files = figures.render(picture.draw, (inches, inches * picture.aspect + 1), ["svg"], font=12)
    storage.write(run.folder / "embedding.svg", files["svg"])


def _standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred / (np.linalg.norm(centred) or 1)


def _kind(column: str, value: object) -> str:
    if isinstance(value, bool):
        value = column if value else f"not {column}"
    return figures.shortened(visible(value if isinstance(value, str) else f"{column} {value}"))
