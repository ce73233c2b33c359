"""Where a run's tokens lie on its map, and how far the vectors of two runs differ."""

import statistics
from collections import Counter
from functools import cached_property

import numpy as np
from rich.cells import cell_len

from lab.core.labels import visible
from lab.core.vectors import unit
from lab.reporting import layout
from lab.reporting.style import FAINT, PALETTE, shortened
from lab.runs.run import Run

MAX_POINTS = 20_000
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
        return 1.45 if statistics.median(map(cell_len, self.labels[:500])) <= 2 else 1

    @property
    def aspect(self) -> float:
        spans = np.ptp(self.places, axis=0)
        return float(np.clip(spans[1] / max(spans[0], 1e-9), 0.4, 1))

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


def _standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred / (np.linalg.norm(centred) or 1)


def _kind(column: str, value: object) -> str:
    if isinstance(value, bool):
        value = column if value else f"not {column}"
    return shortened(visible(value if isinstance(value, str) else f"{column} {value}"))
