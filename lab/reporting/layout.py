"""Where each token lies on a run's map, and where its label finds room."""

import hashlib
import math
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from lab.core import storage
from lab.core.errors import LabError
from lab.core.vectors import unit

LANDMARKS = 2_000  # the most important tokens decide the layout, and the rest find their place among them
_CELLS_PER_LINE = 4


def cached_places(file: Path, vectors: np.ndarray, euclidean: bool, method: str) -> np.ndarray:
    """Places (tokens, 2), from `file` if those kept there belong to these very vectors."""
    key = hashlib.sha256(vectors.tobytes()).hexdigest()
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(file) as kept:
        return kept[key]
    places = oriented(_flatten(vectors if euclidean else unit(vectors), method)).astype(np.float32)
    with suppress(LabError), storage.replacing(file) as out:  # someone else's run still gets its map
        np.savez(out, allow_pickle=False, **{key: places})
    return places


def oriented(places: np.ndarray) -> np.ndarray:
    """Centred, with the most important token due left and the longer tail at the top, however they were turned."""
    plane = (places - places.mean(axis=0)) @ [1, 1j]
    plane *= -np.exp(-1j * np.angle(plane[0]))
    flip = -1 if (plane.imag**3).sum() < 0 else 1
    return np.column_stack([plane.real, flip * plane.imag])


def _flatten(vectors: np.ndarray, method: str) -> np.ndarray:
    if vectors.shape[1] <= 2:
        return np.pad(vectors, [(0, 0), (0, 2 - vectors.shape[1])])
    if not np.ptp(vectors[:LANDMARKS], axis=0).any():  # a single point has no axes
        return np.zeros((len(vectors), 2))
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from sklearn.neighbors import NearestNeighbors

    pca = PCA(min(64 if method == "t-SNE" else 2, *vectors.shape), random_state=0)
    vectors = pca.fit(vectors[:LANDMARKS]).transform(vectors)
    if method == "PCA":
        return vectors
    landmarks, others = vectors[:LANDMARKS], vectors[LANDMARKS:]
    start = oriented(landmarks[:, :2])
    tsne = TSNE(perplexity=min(15, len(start) / 4), init=start / start.std() * 1e-4, max_iter=400, angle=0.8)
    places = tsne.fit_transform(landmarks)
    if not len(others):
        return places
    # Rare tokens share a direction that says only "rare", and would all gather at the few landmarks that lie that way.
    shared = others.sum(axis=0) / (len(others) + LANDMARKS / 10)  # the mean of a few is no such direction
    rows = NearestNeighbors(n_neighbors=5).fit(unit(landmarks)).kneighbors(unit(others - shared), return_distance=False)
    # Towards those of its nearest landmarks that lie by the very nearest: a plain mean would fall between clusters.
    around, size = places[rows], places.std()  # (others, 5, 2)
    weights = 1 / (1 + np.square((around - around[:, :1]) / (size / 6)).sum(axis=2, keepdims=True))
    scatter = np.random.default_rng(0).normal(0, size / 60, (len(others), 2))  # or some tokens would coincide
    return np.vstack([places, (around * weights).sum(axis=1) / weights.sum(axis=1) + scatter])


def place_labels(
    points: np.ndarray, widths: Iterable[float], height: float, canvas: np.ndarray, reach: tuple[float, float]
) -> dict[int, tuple[float, float]]:
    """The centres, by row, of the labels that fit within `reach` of their points. The first rows come first."""
    cell = height / _CELLS_PER_LINE
    columns, lines = int(canvas[0] / cell), int(canvas[1] / cell)
    taken = [0] * lines  # a bit for each cell
    steps = np.rint(np.divide(reach, 2 * cell)).astype(int)  # of two cells, sideways and up or down
    moves = np.indices(2 * steps + 1).reshape(2, -1).T - steps
    shifts = (2 * moves[np.argsort(np.square(moves) @ [1.1, 1], kind="stable")]).tolist()  # the shortest first
    centres = {}
    crowded: dict[tuple[int, int], int] = {}  # for a patch of the canvas, the narrowest label that found no room
    for row, ((x, y), width) in enumerate(zip(points.tolist(), widths, strict=False)):
        span = math.ceil(width / cell)
        left, top = min(max(0, round(x / cell - span / 2)), columns - span), round(y / cell - _CELLS_PER_LINE / 2)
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
