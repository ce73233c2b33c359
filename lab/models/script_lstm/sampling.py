"""Choosing the next token from a predictor's probabilities."""

from dataclasses import dataclass

import numpy as np

from lab.models.script_lstm.predictor import Predictor

TRIES = 3  # of the short way


@dataclass
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float | None
    rng: np.random.Generator

    def choose(self, predictor: Predictor, allowed: np.ndarray) -> np.ndarray:
        """A token for each row, among those that are `allowed` (rows, words)."""
        if len(allowed) == 1 and 0.5 <= self.temperature <= 1 and not self.top_k and not self.top_p:
            for _ in range(TRIES):
                if (token := self._try_by_bands(predictor, allowed[0])) is not None:
                    return np.array([token])
        return self.draw((predictor.probabilities() + 1e-30) * allowed)

    def draw(self, p: np.ndarray) -> np.ndarray:
        """One column for each row of `p`, which need not sum to 1."""
        if self.temperature < 1e-3:
            return p.argmax(1)
        p = (p / p.max(1, keepdims=True)) ** (1 / min(self.temperature, 1e6))
        if self.top_k or self.top_p:
            ranked = np.sort(p, axis=1)[:, ::-1][:, : self.top_k]
            mass = ranked.cumsum(1)
            last = (mass < (self.top_p or 1) * mass[:, -1:]).sum(1, keepdims=True)
            p *= p >= np.take_along_axis(ranked, last, 1)
        mass = p.cumsum(1, dtype=np.float64)  # in float32, the rarest words would add nothing
        return (mass <= self.rng.random((len(p), 1)) * mass[:, -1:]).sum(1)

    def _try_by_bands(self, predictor: Predictor, allowed: np.ndarray) -> int | None:
        """The same distribution by rejection, which computes a band only when it is drawn.

        At a temperature up to 1 a band as a whole weighs at least as much as its words; the excess is a miss.
        """
        weights = predictor.outline()[0] ** (1 / self.temperature)
        weights[predictor.common] *= allowed[predictor.common]
        drawn = self._land(weights, weights.sum())
        if drawn is None or drawn < predictor.common.stop:
            return drawn
        number = drawn - predictor.common.stop
        band = predictor.bands[number]
        within = self._land(predictor.band(number)[0] ** (1 / self.temperature) * allowed[band], weights[drawn])
        return None if within is None else band.start + within

    def _land(self, weights: np.ndarray, total: float) -> int | None:
        place = int(weights.cumsum(dtype=np.float64).searchsorted(self.rng.random() * float(total), side="right"))
        return place if place < len(weights) else None
