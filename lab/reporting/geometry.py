"""Neighbours, principal axes and Procrustes analysis, for points as rows."""

import numpy as np

_DISTANCES_AT_ONCE = 2**20


def nearest(queries: np.ndarray, points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the nearest points and their squared distances, both (queries, count)."""
    half_norms = np.square(points).sum(axis=1) / 2
    rows, closeness = np.empty((len(queries), count), np.intp), np.empty((len(queries), count), points.dtype)
    size = max(128, _DISTANCES_AT_ONCE // len(points))
    for start in range(0, len(queries), size):
        block = slice(start, start + size)
        scores = queries[block] @ points.T
        scores -= half_norms
        each = np.arange(len(scores))
        for rank in range(count):  # for a few neighbours, repeated argmax is many times quicker than a partition
            best = rows[block, rank] = scores.argmax(axis=1)
            closeness[block, rank] = scores[each, best]
            scores[each, best] = -np.inf
    return rows, (np.square(queries).sum(axis=1, keepdims=True) - 2 * closeness).clip(min=0)


def principal_components(points: np.ndarray, count: int, fitted_to: int) -> np.ndarray:
    """The points along the widest axes of the first `fitted_to` of them."""
    mean = points[:fitted_to].mean(axis=0)
    sample = points[:fitted_to] - mean
    if len(sample) < sample.shape[1]:
        axes = np.linalg.svd(sample, full_matrices=False).Vh[:count].T
    else:
        axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :count]
    return points @ axes - mean @ axes


def standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred / (np.linalg.norm(centred) or 1)


def turn(points: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """The rotation or reflection, as a matrix, that brings the points closest to their partners."""
    left, _, right = np.linalg.svd(standardised(points).T @ standardised(onto))
    return left @ right


def disparity(first: np.ndarray, second: np.ndarray) -> float:
    """What is left after the best shift, scaling and turn: 0 for one shape, 1 for unrelated ones. Widths may differ."""
    return max(0.0, 1 - float(np.linalg.norm(standardised(first).T @ standardised(second), "nuc")) ** 2)
