"""How well each term fits a query's vector. Search and its validation both rank by this, in NumPy alone."""

from typing import Any

import numpy as np

from lab.core.vectors import unit

NEAREST = 0.3  # the weight of a term's nearest descriptions, beside that of its own vector
SOFTNESS = 0.09  # of the maximum over them, so that several near ones count for more than one
UNSEEN = 0.5  # the count of a term that nobody is known to use
RAREST = 1 / 400  # beside the commonest; or a long log would bury every emoji that it lacks
# The weight of the log prior by the query's length in words. A word names a thing; a message leaves more open.
PRIOR = {1: 0.005, 2: 0.015, 3: 0.025, 6: 0.045}


class Ranker:
    def __init__(self, vectors: np.ndarray, vocabulary: dict[str, Any], projection: np.ndarray | None = None) -> None:
        self.euclidean = vectors.shape[1] <= 2
        self.vectors = vectors  # not scaled here, since a copy of 100,000 takes 150 MB
        self.norms = 1 if self.euclidean else np.sqrt(np.einsum("ij,ij->i", vectors, vectors)).clip(min=1e-12)
        self.log_prior = log_prior(vocabulary)
        self.encodings = vocabulary.get("encodings")
        if self.encodings:
            points = self.encodings["vectors"].astype(np.float32)
            if projection is not None:  # a narrow run searches in its own space alone, or widths could not be compared
                points = _scaled_to_one(points) @ projection.T
            self.descriptions = points if self.euclidean else _scaled_to_one(points)
            self.described, self.starts = np.unique(self.encodings["terms"], return_index=True)

    def __call__(self, queries: np.ndarray, texts: list[str]) -> np.ndarray:
        """Scores (queries, terms), on the scale of a cosine similarity or, in one or two dimensions, a distance."""
        scores = self._similarities(queries, self.vectors)
        scores /= self.norms
        if self.encodings:
            near = self._similarities(queries, self.descriptions)
            top = near.max(axis=1, keepdims=True)
            shares = np.exp(((near - top) / SOFTNESS).clip(min=-80)).take(self.encodings["places"], axis=1)
            nearest = top + SOFTNESS * np.log(np.add.reduceat(shares, self.starts, axis=1))  # a log-sum-exp
            scores[:, self.described] += NEAREST * (nearest - scores[:, self.described])
        if self.log_prior.any():
            weights = np.interp([len(text.split()) for text in texts], [*PRIOR], [*PRIOR.values()]).astype(np.float32)
            scores += weights[:, None] * self.log_prior
        return scores

    def _similarities(self, queries: np.ndarray, points: np.ndarray) -> np.ndarray:
        if self.euclidean:
            return -np.sqrt(sum(np.subtract.outer(q, p) ** 2 for q, p in zip(queries.T, points.T, strict=True)))
        return unit(queries) @ points.T


def log_prior(vocabulary: dict[str, Any]) -> np.ndarray:
    """Zero for the commonest term, and for all if their use is unknown."""
    counts = vocabulary.get("counts", np.zeros(len(vocabulary["terms"]), np.float32)) + UNSEEN
    return np.log(np.maximum(counts / counts.max(), RAREST))


def _scaled_to_one(points: np.ndarray) -> np.ndarray:
    """In place: a second copy of all descriptions would slow the command down."""
    points /= np.sqrt(np.einsum("ij,ij->i", points, points)).clip(min=1e-12)[:, None]
    return points
