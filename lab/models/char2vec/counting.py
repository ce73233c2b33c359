"""Counts of (letter, position, neighbour), which is all that the loss depends on."""

import math

import numpy as np
from scipy import sparse

from lab.models.char2vec.alphabet import BOUNDARY, MAX_ALPHABET

IDS = MAX_ALPHABET + 1


class Counts:
    """How often b stands k places after a in one word, in each of some passages."""

    def __init__(self, window: int, passages: int = 1) -> None:
        # [k - 1][passage, a * IDS + b]
        self.pairs = [sparse.csr_array((passages, IDS * IDS), dtype=np.int64) for _ in range(window)]

    def add(self, ids: np.ndarray, weights: np.ndarray | None = None, passages: np.ndarray | None = None) -> None:
        """`weights` and `passages` have a value for each id."""
        first, size = ids, int(ids.max(initial=0)) + 1
        padded = np.concatenate([ids, np.full(len(self.pairs), BOUNDARY, ids.dtype)])
        for distance, pairs in enumerate(self.pairs, 1):
            if distance > 1:  # a letter whose word has ended counts no more
                first = first * (padded[distance - 1 :][: len(ids)] != BOUNDARY)
            codes = np.multiply(first, size, dtype=np.int16 if size**2 < 2**15 else np.int64)
            codes += padded[distance:][: len(ids)]
            codes, tallies = _tally(codes if passages is None else codes + passages * size**2, weights)
            rows, a, b = np.unravel_index(codes, (pairs.shape[0], size, size))
            self.pairs[distance - 1] = pairs + sparse.csr_array((tallies, (rows, a * IDS + b)), pairs.shape)

    def letters(self) -> np.ndarray:
        """How often each id occurs."""
        pairs = self.pairs[0]  # every letter is followed by another or by the boundary
        return np.bincount(pairs.indices // IDS, pairs.data, IDS).astype(np.int64)

    def contexts(self, kept: np.ndarray) -> sparse.csr_array:
        """(passages, letters * positions * (letters + 1)) for the ids `kept`.

        Positions run -1, +1, -2, +2, ..., and the boundary is the last neighbour. A neighbour that is a letter but is
        not kept is left out: it is no boundary.
        """
        place = np.full(IDS, -1)
        place[kept] = np.arange(len(kept))
        shape = (len(kept), 2 * len(self.pairs), len(kept) + 1)
        nearest = self.pairs[0].tocoo()
        table = sparse.csr_array((nearest.shape[0], math.prod(shape)), dtype=np.int64)
        for position in range(shape[1]):
            pairs = self.pairs[position // 2].tocoo()
            letters, neighbours = np.divmod(pairs.col, IDS)[:: 1 if position % 2 else -1]
            for tallies, passage, letter, neighbour in (
                (pairs.data, pairs.row, place[letters], place[neighbours]),
                # The boundary stands wherever no letter does.
                (nearest.data, nearest.row, place[nearest.col // IDS], len(kept)),
                (-pairs.data * (neighbours != BOUNDARY), pairs.row, place[letters], len(kept)),
            ):
                known = (letter >= 0) & (neighbour >= 0)
                cells = (letter * shape[1] + position) * shape[2] + neighbour
                table += sparse.csr_array((tallies[known], (passage[known], cells[known])), table.shape)
        return table


def _tally(codes: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The different codes, and how often each occurs."""
    if codes.max(initial=0) < 2 * len(codes):
        tallies = np.bincount(codes, weights)
        return np.flatnonzero(tallies), tallies[tallies > 0].astype(np.int64)
    if weights is None:  # a table of all pairs would be larger than the text
        return np.unique(codes, return_counts=True)
    codes, places = np.unique(codes, return_inverse=True)
    return codes, np.bincount(places, weights).astype(np.int64)
