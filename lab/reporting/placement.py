"""Finding room for labels, the most important first."""

import math
from collections.abc import Iterable

import numpy as np

MAX_LABELS = 4_000  # that are tried
_CELLS_PER_LINE = 4


def place_labels(
    points: np.ndarray, widths: Iterable[float], height: float, canvas: tuple[float, float]
) -> dict[int, tuple[float, float]]:
    """The centres, by row, of the labels that fit at or near their points without touching another."""
    cell = height / _CELLS_PER_LINE
    columns, lines = int(canvas[0] / cell), int(canvas[1] / cell)
    taken = [0] * lines  # a bit for each cell
    points = points[:MAX_LABELS]
    on_a_line = np.ptp(points[:, 1]) < 1  # then up and down mean nothing, and labels had better go there
    # A few labels all find a place. Those of a crowd stay close or are left out, or they would blur the map's shape.
    reach = canvas[0] * (0.3 if len(points) <= 100 else 0.03)
    shifts = _shifts(round(reach / (2 * cell)), sideways_cost=30 if on_a_line else 1.1)
    centres = {}
    crowded: dict[tuple[int, int], int] = {}  # for a patch of the canvas, the narrowest label that found no room
    for row, ((x, y), width) in enumerate(zip(points.tolist(), widths, strict=False)):
        span = math.ceil(width / cell)
        left, top = round(x / cell - span / 2), round(y / cell - _CELLS_PER_LINE / 2)
        patch = int(x / height), int(y / height)
        if span >= crowded.get(patch, math.inf):
            continue
        for dx, dy in shifts:
            if 0 <= left + dx <= columns - span and 0 <= top + dy <= lines - _CELLS_PER_LINE:
                bits, band = (2**span - 1) << left + dx, slice(top + dy, top + dy + _CELLS_PER_LINE)
                if not any(map(bits.__and__, taken[band])):
                    taken[band] = [line | bits for line in taken[band]]
                    centres[row] = (left + dx + span / 2) * cell, (top + dy + _CELLS_PER_LINE / 2) * cell
                    break
        else:
            crowded[patch] = span
    return centres


def _shifts(steps: int, sideways_cost: float) -> list[list[int]]:
    """Moves of up to so many steps of two cells, the cheapest first."""
    moves = np.indices((2 * steps + 1, 2 * steps + 1)).reshape(2, -1).T - steps
    moves = moves[np.hypot(*moves.T) <= steps + 0.5]
    return (2 * moves[np.argsort(np.square(moves) @ [sideways_cost, 1], kind="stable")]).tolist()
