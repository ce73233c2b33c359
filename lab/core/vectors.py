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
        return any(spelling in self.rows for spelling in self.spellings(token))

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
        raise UnknownToken(f"{token!r} has no vector. {suggest(token, self.tokens)}")

    def left_out(self, asked: list[int]) -> Sequence[int] | np.ndarray:
        """The rows that are no answer to a query about the rows `asked`."""
        return asked

    def similarity(self, first: str, second: str) -> float:
        a, b = self._points[[self.index(first), self.index(second)]]
        return -float(np.linalg.norm(a - b)) if self.euclidean else float(a @ b)

    def most_similar(
        self, positive: Query | Sequence[Query] = (), negative: Query | Sequence[Query] = (), topn: int = 10
    ) -> Matches:
        plus, minus = ([side] if isinstance(side, str | np.ndarray) else list(side) for side in (positive, negative))
        if not plus and not minus:
            raise LabError("Name at least one token.")
        target = sum(map(self._point, plus)) - sum(map(self._point, minus))
        target = np.atleast_2d(target) / max(1, len(plus) - len(minus))  # several tokens mean their midpoint
        asked = [self.index(token) for token in plus + minus if isinstance(token, str)]
        return self._nearest(target, [asked], topn)[0]

    def neighbours(self, tokens: Iterable[str], topn: int = 10) -> list[Matches]:
        """`most_similar` for each of many tokens, in a few matrix products."""
        rows = [self.index(token) for token in tokens]
        size = max(64, SCORES_AT_ONCE // len(self))
        blocks = (rows[start : start + size] for start in range(0, len(rows), size))
        return [each for block in blocks for each in self._nearest(self._points[block], [[r] for r in block], topn)]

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
    def _points(self) -> np.ndarray:
        # Distances come from a difference of squares, which float32 would blur between close points.
        return self.matrix.astype(np.float64) if self.euclidean else unit(self.matrix)

    @cached_property
    def _squared_norms(self) -> np.ndarray:
        return np.square(self._points).sum(axis=1)

    def _point(self, query: Query) -> np.ndarray:
        return self._points[self.index(query)] if isinstance(query, str) else query

    def _nearest(self, targets: np.ndarray, asked: list[list[int]], topn: int) -> list[Matches]:
        if self.euclidean:
            squares = np.square(targets).sum(axis=1, keepdims=True) - 2 * targets @ self._points.T + self._squared_norms
            scores = -np.sqrt(squares.clip(min=0))
        else:
            scores = unit(targets) @ self._points.T  # (queries, tokens)
        for row, rows in zip(scores, asked, strict=True):
            row[self.left_out(rows)] = -np.inf
        return [self.best(row, topn) for row in scores]


def unit(vectors: np.ndarray) -> np.ndarray:
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(norms, 1e-12)[..., None]
