"""Drawing the next token from a predictor's probabilities."""

from dataclasses import dataclass

import numpy as np

from lab.models.script_lstm.predictor import Predictor

TINY = 1e-30  # keeps every token possible
COLDEST = 0.25  # the temperature below which the odds of likely tokens may be too small for float32


@dataclass
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float | None
    rng: np.random.Generator

    def choose(self, predictor: Predictor, bias: np.ndarray) -> int:
        """A token, with odds of `probability ** (1 / temperature) * bias`."""
        id = None
        if self.temperature == 0:
            id = _Odds(predictor, bias > 0, 1).largest()
        elif COLDEST <= self.temperature <= 1:
            odds = _Odds(predictor, bias, 1 / self.temperature)
            id = odds.largest() if self.top_k == 1 else self._draw_by_clusters(odds)
        return self.draw(predictor.probabilities(), bias) if id is None else id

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

    def _draw_by_clusters(self, odds: "_Odds") -> int | None:
        """The distribution of `draw`, by rejection. None if all odds are too small for a float.

        A cluster is drawn by its upper bound. The excess is a miss, after which the cluster has its true weight.
        A token outside the top is a miss too, after which nothing so unlikely is drawn again.
        """
        outline, floor = odds.outline, 0.0
        while (drawn := self._land(outline * (outline > floor) if floor else outline)) < len(outline):
            id, value = drawn, float(outline[drawn])
            if drawn >= odds.listed:
                within = odds.cluster(drawn)
                if self.rng.random() * value >= outline[drawn]:
                    continue
                place = self._land(within)
                id, value = odds.words(drawn).start + place, float(within[place])
            if value > floor and self._is_top(value, odds):
                return id
            floor = max(floor, value)
        return None

    def _is_top(self, value: float, odds: "_Odds") -> bool:
        """Whether a token with these odds is kept. Clusters are computed only until their bounds decide that."""
        while self.top_k or self.top_p:
            higher, bounds = odds.known[odds.known > value], odds.outline[odds.waiting].tolist()
            hidden = sum(bound for bound in bounds if bound > value)  # the most that other higher odds can add up to
            if self.top_p:
                kept = np.sort(odds.known)[-self.top_k :] if self.top_k else odds.known
                above, total = float(higher.sum()), float(kept.sum())
                inside = above + hidden < self.top_p * (total + (0 if self.top_k else hidden))
                outside = above >= self.top_p * (total + sum(bounds))
            elif self.top_k:
                inside, outside = len(higher) + hidden // value < self.top_k, len(higher) >= self.top_k
            if inside or outside:
                return inside
            odds.cluster(odds.waiting[bounds.index(max(bounds))])
        return True

    def _land(self, odds: np.ndarray) -> int:
        mass = odds.cumsum(dtype=np.float64)  # in float32, the rarest words would add nothing
        return int(mass.searchsorted(self.rng.random() * mass[-1], side="right"))


class _Odds:
    """The odds of the next token. The clusters of the adaptive softmax, which take most of the time, wait until needed.

    `outline` has the odds of the shortlist's words, and then those of each cluster as a whole. Until a cluster is
    computed that is an upper bound: for a `power` of 1 or more, the power of a sum is at least the sum of the powers.
    """

    def __init__(self, predictor: Predictor, bias: np.ndarray, power: float) -> None:
        self.predictor, self.bias, self.power, self.listed = predictor, bias, power, predictor.shortlist.stop
        largest = np.maximum.reduceat(bias, predictor.weights["softmax.edges"])
        self.outline = predictor.outline() ** power * np.concatenate([bias[: self.listed], largest])
        self.known = self.outline[: self.listed]  # of the shortlist, and then of the words in `computed`
        self.computed: dict[int, np.ndarray] = {}  # by the place in `outline`
        self.waiting = [*range(self.listed, len(self.outline))]

    def words(self, place: int) -> slice:
        return self.predictor.clusters[place - self.listed]

    def cluster(self, place: int) -> np.ndarray:
        if place not in self.computed:
            within = self.predictor.cluster(place - self.listed) ** self.power * self.bias[self.words(place)]
            self.computed[place], self.outline[place] = within, within.sum()
            self.known = np.concatenate([self.known, within])
            self.waiting.remove(place)
        return self.computed[place]

    def largest(self) -> int | None:
        peaks = self.outline.copy()
        while (place := int(peaks.argmax())) in self.waiting:
            peaks[place] = self.cluster(place).max()
        if not peaks[place]:
            return None
        return place if place < self.listed else self.words(place).start + int(self.computed[place].argmax())
