"""Drawing the next token from a predictor's probabilities."""

from dataclasses import dataclass

import numpy as np

from lab.models.script_lstm.predictor import Predictor

TINY = 1e-30  # keeps every token possible


@dataclass
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float | None
    rng: np.random.Generator

    def choose(self, predictor: Predictor, bias: np.ndarray) -> int:
        """A token, with odds of `probability ** (1 / temperature) * bias`."""
        quick = 0.5 <= self.temperature <= 1 and not self.top_k and not self.top_p
        if quick and (id := self._draw_by_clusters(predictor, bias)) is not None:
            return id
        return self.draw(predictor.probabilities(), bias)

    def draw(self, p: np.ndarray, bias: np.ndarray) -> int:
        p = (p + TINY) * (bias > 0)
        if self.temperature < 1e-3:
            return int(p.argmax())
        odds = (p / p.max()) ** (1 / min(self.temperature, 1e6)) * bias
        if self.top_k or self.top_p:
            ranked = np.sort(odds)[::-1][: self.top_k]
            mass = ranked.cumsum()
            odds *= odds >= ranked[np.sum(mass < (self.top_p or 1) * mass[-1])]
        return self._land(odds)

    def _draw_by_clusters(self, predictor: Predictor, bias: np.ndarray) -> int | None:
        """The same distribution by rejection, which computes a cluster of the adaptive softmax only when it is drawn.

        At a temperature up to 1 a cluster as a whole weighs at least as much as its words. The excess is a miss,
        after which the cluster has its true weight.
        """
        power, listed = 1 / self.temperature, predictor.shortlist.stop
        ceilings = np.maximum.reduceat(bias, predictor.weights["softmax.edges"])
        odds = predictor.outline() ** power * np.concatenate([bias[:listed], ceilings])
        computed: dict[int, np.ndarray] = {}
        while (drawn := self._land(odds)) < len(odds):  # else all odds are too small for a float
            if drawn < listed:
                return drawn
            words, ceiling = predictor.clusters[drawn - listed], odds[drawn]
            if drawn not in computed:
                computed[drawn] = predictor.cluster(drawn - listed) ** power * bias[words]
                odds[drawn] = computed[drawn].sum()
            if self.rng.random() * ceiling < odds[drawn]:
                return words.start + self._land(computed[drawn])
        return None

    def _land(self, odds: np.ndarray) -> int:
        mass = odds.cumsum(dtype=np.float64)  # in float32, the rarest words would add nothing
        return int(mass.searchsorted(self.rng.random() * mass[-1], side="right"))
