"""Where each token lies on a run's map."""

import hashlib
import zipfile
from contextlib import suppress

import numpy as np

from lab.core import storage
from lab.core.vectors import unit
from lab.reporting.geometry import nearest, principal_components
from lab.reporting.tsne import tsne
from lab.runs.run import Run

MAX_POINTS = 20_000
LANDMARKS = 2_000  # the most important tokens decide the layout, and the rest find their place among them
FEWEST_FOR_TSNE = 30


def drawn_rows(run: Run) -> list[int]:
    return run.snapshot.rows_to_draw()[:MAX_POINTS]


def drawn_vectors(run: Run) -> np.ndarray:
    """The vectors of the drawn rows, scaled so that the distance between them ranks neighbours as queries do."""
    vectors = run.matrix[drawn_rows(run)]
    return vectors if run.euclidean else unit(vectors)


def caption(run: Run, shown: int) -> str:
    tokens = f"{shown:,} tokens" if shown == len(run) else f"{shown:,} of {len(run):,} tokens"
    if (width := run.matrix.shape[1]) <= 2:
        return f"{tokens}, {width}-D, drawn directly"
    return f"{tokens}, {'t-SNE' if _by_tsne(run) else 'PCA'} of {width} dimensions"


def layout(run: Run, keep: bool = False) -> np.ndarray:
    """Places (drawn rows, 2), from the run's folder if those kept there belong to these very vectors."""
    file = run.folder / "layout.npz"
    key = hashlib.sha256(run.matrix[drawn_rows(run)].tobytes()).hexdigest()
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(file) as kept:
        return kept[key]
    places = oriented(_flatten(drawn_vectors(run), _by_tsne(run))).astype(np.float32)
    if keep:
        with storage.replacing(file) as out:
            np.savez(out, allow_pickle=False, **{key: places})
    return places


def oriented(places: np.ndarray) -> np.ndarray:
    """Centred, with the most important token due left and the longer tail at the top, however they were turned."""
    plane = (places - places.mean(axis=0)) @ [1, 1j]
    plane *= -np.exp(-1j * np.angle(plane[0]))
    flip = -1 if (plane.imag**3).sum() < 0 else 1
    return np.column_stack([plane.real, flip * plane.imag])


def _by_tsne(run: Run) -> bool:
    return run.snapshot.layout == "tsne" and run.matrix.shape[1] > 2 and len(drawn_rows(run)) >= FEWEST_FOR_TSNE


def _flatten(vectors: np.ndarray, by_tsne: bool) -> np.ndarray:
    if vectors.shape[1] > 2:
        vectors = principal_components(vectors, 64 if by_tsne else 2, fitted_to=LANDMARKS)
    if not by_tsne:
        return np.pad(vectors, [(0, 0), (0, 2 - vectors.shape[1])])
    landmarks, others = vectors[:LANDMARKS], vectors[LANDMARKS:]
    places = tsne(landmarks, start=oriented(landmarks[:, :2]))
    # Rare tokens share a direction that says only "rare", and would all gather at the few landmarks that lie that way.
    shared = others.sum(axis=0) / (len(others) + LANDMARKS / 10)  # the mean of a few is no such direction
    rows, _ = nearest(unit(others - shared), unit(landmarks), 5)
    # Towards those of its nearest landmarks that lie by the very nearest: a plain mean would fall between clusters.
    around = places[rows]  # (others, 5, 2)
    weights = 1 / (1 + np.square(around - around[:, :1]).sum(axis=2, keepdims=True) / 25)
    scatter = np.random.default_rng(0).normal(0, 0.5, (len(others), 2))  # or tokens with the same landmarks coincide
    return np.vstack([places, (around * weights).sum(axis=1) / weights.sum(axis=1) + scatter])
