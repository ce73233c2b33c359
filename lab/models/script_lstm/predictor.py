"""The trained network a token at a time, in NumPy, which starts sooner than torch and steps five times as fast.

This is the one twin of net.py, and a test holds the two to the same perplexity.
"""

import copy
from itertools import pairwise
from typing import Self

import numpy as np

from lab.models.script_lstm.neural_cache import NeuralCache, share

THREADED_FROM = 400_000  # elements of a matrix; OpenBLAS takes one thread for fewer


class Predictor:
    """Reads one text, and gives the distribution of its next token, mixed with the neural cache."""

    def __init__(self, weights: dict[str, np.ndarray], cache_size: int) -> None:
        self.weights = weights
        self.table = weights.get("output_table", weights["table"])
        edges = weights["softmax.edges"].tolist()
        self.shortlist, *self.clusters = (slice(*ends) for ends in pairwise([0, *edges, len(self.table)]))
        self.head_table = np.concatenate([self.table[self.shortlist], weights["softmax.bands"]])
        self.head_bias = np.concatenate([weights["softmax.bias"][self.shortlist], weights["softmax.band_bias"]])
        layers = sum(name.startswith("rnn.weight_hh") for name in weights)
        empty = np.zeros_like(weights["rnn.weight_hh_l0"][0])
        self.hidden_state = [(empty, empty)] * layers  # h and c
        self.context = np.zeros_like(weights["input_gain"])
        if "context.weight" in weights:
            matrix = weights["context.weight"]
            diagonal = weights["context.gain"] * np.eye(len(matrix), len(self.context), dtype=np.float32)
            self.context_matrix = 0.3 * matrix + 0.09 * diagonal
        self.cache = NeuralCache(cache_size, like=self.table[None, :1])

    def __copy__(self) -> Self:
        """A point to go back to. It shares the cache's ring, where the tokens read since then count as the oldest."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), cache=copy.copy(self.cache), hidden_state=list(self.hidden_state))
        return other

    def read(self, id: int) -> None:
        weights = self.weights
        vector = weights["table"][id] * weights["input_gain"]
        features = self._recur(vector)
        if "projection.weight" in weights:
            features = weights["projection.weight"] @ features
        if "context.weight" in weights:
            self.context = weights["context.decay"] * self.context + vector * _sigmoid(weights["context.salience"][id])
            size = np.sqrt(self.context @ self.context / len(vector) + 1e-6)
            features = features + self.context_matrix @ self.context / size
        self.features = features * weights.get("output_gain", 1)
        self.cache.remember(id)
        votes = self.cache.vote(self.features[None, None])[0, 0]
        votes *= share(votes.sum(), *weights["cache_settings"])
        self.cached = np.zeros(len(self.table), np.float32)  # the probability that the cache gives each word
        np.add.at(self.cached, self.cache.words[0, 0].astype(np.intp), votes)
        self.head = (1 - votes.sum()) * _softmax(_times(self.head_table, self.features) + self.head_bias)

    def probabilities(self) -> np.ndarray:
        return np.concatenate([self.outline()[self.shortlist], *map(self.cluster, range(len(self.clusters)))])

    def outline(self) -> np.ndarray:
        """The probabilities of the shortlist's words, and then of each cluster as a whole."""
        clusters = np.add.reduceat(self.cached, self.weights["softmax.edges"])
        return self.head + np.concatenate([self.cached[self.shortlist], clusters])

    def cluster(self, number: int) -> np.ndarray:
        """The probabilities of one cluster's words."""
        words = self.clusters[number]
        within = _softmax(_times(self.table[words], self.features) + self.weights["softmax.bias"][words])
        return self.head[self.shortlist.stop + number] * within + self.cached[words]

    def _recur(self, x: np.ndarray) -> np.ndarray:
        for layer, (h, c) in enumerate(self.hidden_state):
            new, old = self._linear(x, f"ih_l{layer}"), self._linear(h, f"hh_l{layer}")
            both = (new + old).reshape(-1, len(h))  # (gates, hidden)
            gates = _sigmoid(both)
            if len(gates) == 4:  # an LSTM
                c = gates[1] * c + gates[0] * np.tanh(both[2])
                x = gates[3] * np.tanh(c)
            else:  # a GRU
                x = gates[1] * h + (1 - gates[1]) * np.tanh(new[-len(h) :] + gates[0] * old[-len(h) :])
            self.hidden_state[layer] = x, c
        return x

    def _linear(self, x: np.ndarray, name: str) -> np.ndarray:
        return _times(self.weights[f"rnn.weight_{name}"], x) + self.weights[f"rnn.bias_{name}"]


def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """For a large matrix, @ would wake BLAS's threads, which gain little and stall it on a busy machine."""
    return matrix @ vector if matrix.size < THREADED_FROM else np.vecdot(matrix, vector)


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # which cannot overflow


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max())
    return powers / powers.sum()
