"""Tokens and their vectors: neighbours and analogies under gensim's names, in NumPy alone."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from lab.core.errors import LabError, suggest

Matches = list[tuple[str, float]]
Query = str | np.ndarray
SCORES_AT_ONCE = 2**22


class UnknownToken(LabError, KeyError):
    __str__ = LabError.__str__  # KeyError would put the message in quotes


class Vectors:
    """A score is the cosine similarity or, if `euclidean`, minus the distance."""

    def __init__(self, tokens: Sequence[str], matrix: np.ndarray, euclidean: bool = False) -> None:
        self.tokens = list(tokens)
        self.matrix = matrix  # (tokens, dim), float32
        self.euclidean = euclidean

    def __len__(self) -> int:
        return len(self.tokens)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tokens)

    def __contains__(self, token: str) -> bool:
        return isinstance(token, str) and any(spelling in self.rows for spelling in self.spellings(token))

    def __getitem__(self, token: str | Sequence[str]) -> np.ndarray:
        rows = self.index(token) if isinstance(token, str) else [self.index(each) for each in token]
        return self.matrix[rows].copy()

    @cached_property
    def rows(self) -> dict[str, int]:
        return {token: row for row, token in enumerate(self.tokens)}

    def spellings(self, token: str) -> Iterable[str]:
        """The forms under which a typed token is looked up, in order."""
        composed = unicodedata.normalize("NFC", token)
        return token, composed, composed.lower(), composed.capitalize(), composed.upper()

    def index(self, token: str) -> int:
        for spelling in self.spellings(token):
            if spelling in self.rows:
                return self.rows[spelling]
        from rapidfuzz import fuzz, process

        # `suggest` would take seconds over a large vocabulary, so it chooses among the first and the nearest tokens.
        near = process.extract(token, self.tokens, scorer=fuzz.ratio, processor=str.lower, score_cutoff=60)
        choices = dict.fromkeys([*self.tokens[:20], *(each for each, *_ in near)])
        raise UnknownToken(f"{token!r} has no vector. {suggest(token, choices)}")

    def left_out(self, asked: list[int]) -> Sequence[int] | np.ndarray:
        """The rows that are no answer to a query about the rows `asked`."""
        return asked

    def similarity(self, first: str, second: str) -> float:
        a, b = self._points([self.index(first), self.index(second)])
        return -float(np.linalg.norm(a - b)) if self.euclidean else float(a @ b)

    def most_similar(
        self, positive: Query | Sequence[Query] = (), negative: Query | Sequence[Query] = (), topn: int = 10
    ) -> Matches:
        plus, minus = ([side] if isinstance(side, str | np.ndarray) else list(side) for side in (positive, negative))
        if not plus and not minus:
            raise LabError("Name at least one token.")
        target = np.asarray(sum(map(self._point, plus)) - sum(map(self._point, minus)))
        target = target / max(1, len(plus) - len(minus))  # several tokens mean their midpoint
        if self.euclidean:
            [scores] = self._minus_distances(target[None])
        elif np.abs(target).max() <= (1e-6 if plus and minus else 0):
            raise LabError("The query adds up to a vector of zeros, which has no direction and so no neighbours.")
        else:  # without a normalised copy of the matrix, which would double the memory
            scores = self.matrix @ unit(target).astype(self.matrix.dtype) / self._norms
        scores[self.left_out([self.index(token) for token in plus + minus if isinstance(token, str)])] = -np.inf
        return self.best(scores, topn)

    def neighbours(self, tokens: Iterable[str], topn: int = 10) -> list[Matches]:
        """`most_similar` for each of many tokens, in a few matrix products."""
        rows, points = [self.index(token) for token in tokens], self._points(slice(None))
        size, found = max(64, SCORES_AT_ONCE // len(self)), []
        for block in (rows[start : start + size] for start in range(0, len(rows), size)):
            scores = self._minus_distances(points[block]) if self.euclidean else points[block] @ points.T
            for row, each in zip(block, scores, strict=True):
                each[self.left_out([row])] = -np.inf
                found.append(self.best(each, topn))
            del scores, each  # or two blocks of scores would be in memory at once
        return found

    def best(self, scores: np.ndarray, topn: int) -> Matches:
        """The tokens with the highest of `scores`, where minus infinity means never."""
        if topn < 1:
            raise LabError(f"Ask for at least one answer, not {topn}.")
        # The worst of the best in each of `topn` slices is a floor, which leaves few scores to sort.
        width = len(scores) // topn
        floor = scores[: width * topn].reshape(topn, width).max(axis=1).min() if width else -np.inf
        rows = np.flatnonzero(scores >= floor)
        rows = rows[np.argsort(-scores[rows], kind="stable")[:topn]]
        return [(self.tokens[r], s) for r, s in zip(rows.tolist(), scores[rows].tolist(), strict=True) if s > -np.inf]

    @cached_property
    def _norms(self) -> np.ndarray:
        return norms(self.matrix)

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return np.square(self._precise).sum(axis=1)

    @cached_property
    def _precise(self) -> np.ndarray:
        """Distances come from a difference of squares, which float32 would blur between close points."""
        return self.matrix.astype(np.float64)

    def _points(self, rows: int | slice | list[int]) -> np.ndarray:
        return self._precise[rows] if self.euclidean else unit(self.matrix[rows])

    def _point(self, query: Query) -> np.ndarray:
        if isinstance(query, str):
            return self._points(self.index(query))
        if not isinstance(query, np.ndarray) or query.size != self.matrix.shape[1] or not np.isfinite(query).all():
            raise LabError(f"A query is a token, or a NumPy array of {self.matrix.shape[1]} finite numbers.")
        return query.ravel()

    def _minus_distances(self, targets: np.ndarray) -> np.ndarray:
        squares = np.square(targets).sum(axis=1, keepdims=True) - 2 * targets @ self._precise.T + self._squared_norms
        return -np.sqrt(squares.clip(min=0))  # (targets, tokens)


def norms(vectors: np.ndarray) -> np.ndarray:
    """The length of each, but never quite zero, so that it can divide."""
    return np.maximum(np.sqrt(np.einsum("...i,...i->...", vectors, vectors)), 1e-12)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / norms(vectors)[..., None]
