"""How well scores tell true pairs from false ones, and how high the true term ranks."""

import numpy as np


def best_threshold(scores: np.ndarray, holds: np.ndarray) -> float:
    """Midway between the two scores where F1 peaks."""
    values, trues, totals = _tally(scores, holds)
    f1 = 2 * trues.cumsum() / (totals.cumsum() + holds.sum())
    best = int(f1.argmax())
    return float(values[best : best + 2].mean())


def classification(scores: np.ndarray, holds: np.ndarray, threshold: float) -> dict[str, float]:
    said = scores >= threshold
    metrics = {"accuracy": (said == holds).mean(), "f1": 2 * (said & holds).sum() / (said.sum() + holds.sum())}
    if not holds.all():
        _, trues, totals = _tally(scores, holds)
        trues_above = trues.cumsum() - trues / 2  # a tie counts half
        metrics["auc"] = trues_above @ (totals - trues) / (holds.sum() * (~holds).sum())
    return metrics


def retrieval(ranks: np.ndarray) -> dict[str, float]:
    return {"recall@1": (ranks <= 1).mean(), "recall@10": (ranks <= 10).mean(), "mrr": (1 / ranks).mean()}


def _tally(scores: np.ndarray, holds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct scores from the highest down, with how many true pairs and how many pairs have each."""
    values, places = np.unique(-scores, return_inverse=True)
    return -values, np.bincount(places, holds), np.bincount(places)
