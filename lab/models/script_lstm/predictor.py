"""The trained network and its cache, a token at a time, in NumPy, which starts ten times sooner than torch."""

from itertools import pairwise

import numpy as np

from lab.core.config import Config
from lab.core.vectors import unit
from lab.models.script_lstm.recency import SHARPNESS, fading


class Predictor:
    """Reads `rows` texts side by side. Tests hold it to the results of net.py and recall.py."""

    def __init__(self, settings: Config, weights: dict[str, np.ndarray], rows: int) -> None:
        self.settings, self.weights = settings, weights
        self.table = weights["table" if settings["tied"] else "output_table"]
        edges = weights["softmax.edges"].tolist()
        self.common, *self.bands = (slice(*ends) for ends in pairwise([0, *edges, len(self.table)]))
        self.head_table = np.concatenate([self.table[self.common], weights["softmax.bands"]])
        self.head_bias = np.concatenate([weights["softmax.bias"][self.common], weights["softmax.band_bias"]])
        self.h, self.c = np.zeros((2, settings["layers"], rows, settings["hidden_dim"]), np.float32)

        # The cache is a ring: `words[:, i]` followed the state `keys[:, i]`.
        self.size, self.cached = settings["cache_size"], -1  # the first token follows no state
        self.keys = np.zeros((rows, self.size, self.table.shape[1]), np.float32)
        self.words = np.zeros((rows, self.size), np.int64)
        self.key = self.keys[:, 0]
        self.faded = np.tile(fading(np.arange(self.size, 0, -1), self.size), 2)  # oldest first, twice round the ring

    def read(self, ids: np.ndarray) -> None:
        self.keys[:, self.cached % self.size], self.words[:, self.cached % self.size] = self.key, ids
        self.cached += 1
        self.features = self._recur(self.weights["table"][ids] * self.weights["input_gain"])
        if self.settings["tied"]:
            self.features = self.features @ self.weights["projection.weight"].T * self.weights["output_gain"]
        self.key = unit(self.features)
        self.recalled, left = self._recall()
        self.head = left * _softmax(self.features @ self.head_table.T + self.head_bias)

    def probabilities(self) -> np.ndarray:
        """Of each row's next token: (rows, words)."""
        return np.hstack([self.outline()[:, self.common], *map(self.band, range(len(self.bands)))])

    def outline(self) -> np.ndarray:
        """The probabilities of the common words, and then of each band as a whole."""
        recalled = [self.recalled[:, band].sum(1, keepdims=True) for band in self.bands]
        return self.head + np.hstack([self.recalled[:, self.common], *recalled])

    def band(self, number: int) -> np.ndarray:
        band = self.bands[number]
        x, table = self.features, self.table[band]
        # For one row, BLAS would wake threads that gain nothing, and that stall it on a busy machine.
        scores = np.vecdot(table, x)[None] if len(x) == 1 else x @ table.T
        within = _softmax(scores + self.weights["softmax.bias"][band])
        return self.head[:, self.common.stop + number, None] * within + self.recalled[:, band]

    def _recur(self, x: np.ndarray) -> np.ndarray:
        for layer, (h, c) in enumerate(zip(self.h, self.c, strict=True)):
            new, old = self._linear(x, f"ih_l{layer}"), self._linear(h, f"hh_l{layer}")  # (gates, rows, hidden)
            gates = 0.5 + 0.5 * np.tanh(0.5 * (new + old))  # a sigmoid that cannot overflow
            if self.settings["cell"] == "lstm":
                enter, keep, _, leave = gates
                c[:] = keep * c + enter * np.tanh(new[2] + old[2])
                h[:] = leave * np.tanh(c)
            else:
                reset, keep, _ = gates
                h[:] = keep * h + (1 - keep) * np.tanh(new[2] + reset * old[2])
            x = h
        return x

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        y = x @ self.weights[f"rnn.weight_{name}"].T + self.weights[f"rnn.bias_{name}"]
        return y.reshape(len(x), -1, self.h.shape[2]).swapaxes(0, 1)

    def _recall(self) -> tuple[np.ndarray, np.ndarray]:
        """The probability that the cache gives each word, and the share that it leaves to the network."""
        weight, doubt = self.weights["cache_settings"]
        cosines = (self.keys[:, : self.cached] @ self.key[:, :, None])[:, :, 0]
        votes = np.exp(SHARPNESS * (cosines - 1)) * self.faded[-self.cached % self.size :][: cosines.shape[1]]
        votes *= weight / (votes.sum(1, keepdims=True) + doubt)
        recalled = np.zeros((len(votes), len(self.table)), np.float32)
        for row, words, shares in zip(recalled, self.words[:, : self.cached], votes, strict=True):
            np.add.at(row, words, shares)
        return recalled, 1 - votes.sum(1, keepdims=True)


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)
