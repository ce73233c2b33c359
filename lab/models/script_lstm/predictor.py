"""The trained network and its cache, a token at a time, in NumPy, which starts ten times sooner than torch."""

from itertools import pairwise

import numpy as np

from lab.config import Config
from lab.vectors import unit


class Predictor:
    """Reads `rows` texts side by side. net.py, softmax.py and recall.py define what it computes."""

    def __init__(self, settings: Config, weights: dict[str, np.ndarray], rows: int) -> None:
        self.settings, self.weights = settings, weights
        self.table = weights["table" if settings["tied"] else "output_table"]
        self.edges = [*weights["softmax.edges"].tolist(), len(self.table)]
        self.h, self.c = np.zeros((2, settings["layers"], rows, settings["hidden_dim"]), np.float32)
        # The cache is a ring: `words[:, i]` followed the state `keys[:, i]`.
        self.keys = np.zeros((rows, settings["cache_size"], settings["hidden_dim"]), np.float32)
        self.words = np.zeros((rows, settings["cache_size"]), np.int64)
        self.cached = -1  # the first token follows no state

    def read(self, ids: np.ndarray) -> None:
        slot = self.cached % self.words.shape[1]
        self.keys[:, slot], self.words[:, slot] = unit(self.h[-1]), ids
        self.cached += 1
        x = self.weights["table"][ids] * self.weights["input_gain"]
        for layer, (h, c) in enumerate(zip(self.h, self.c, strict=True)):
            new, old = self._linear(x, f"ih_l{layer}"), self._linear(h, f"hh_l{layer}")  # (gates, rows, hidden)
            if self.settings["cell"] == "lstm":
                enter, keep, candidate, leave = new + old
                c[:] = _sigmoid(keep) * c + _sigmoid(enter) * np.tanh(candidate)
                h[:] = _sigmoid(leave) * np.tanh(c)
            else:
                reset, keep = _sigmoid(new[:2] + old[:2])
                h[:] = keep * h + (1 - keep) * np.tanh(new[2] + reset * old[2])
            x = h

    def probabilities(self) -> np.ndarray:
        """Of each row's next token: (rows, words)."""
        p = self._from_network()
        if self.cached > 0:
            weight, sharpness = self.weights["cache_settings"]
            similarity = (self.keys[:, : self.cached] @ unit(self.h[-1])[:, :, None])[:, :, 0]
            attention = weight / (1 - weight) * _softmax(sharpness * similarity)
            for row, words, shares in zip(p, self.words[:, : self.cached], attention, strict=True):
                np.add.at(row, words, shares)
            p *= 1 - weight
        return p

    def _from_network(self) -> np.ndarray:
        weights, features = self.weights, self.h[-1]
        if self.settings["tied"]:
            features = features @ weights["projection.weight"].T * weights["output_gain"]
        scores, first = features @ self.table.T + weights["softmax.bias"], self.edges[0]
        bands = features @ weights["softmax.bands"].T + weights["softmax.band_bias"]
        head = _softmax(np.hstack([scores[:, :first], bands]))
        tails = (head[:, first + k, None] * _softmax(scores[:, a:b]) for k, (a, b) in enumerate(pairwise(self.edges)))
        return np.hstack([head[:, :first], *tails])

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        y = x @ self.weights[f"rnn.weight_{name}"].T + self.weights[f"rnn.bias_{name}"]
        return y.reshape(len(x), -1, self.h.shape[2]).swapaxes(0, 1)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # cannot overflow


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)
