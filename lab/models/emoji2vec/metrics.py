"""How well scores tell true pairs from false ones, and how high the true term ranks."""

import numpy as np
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """Midway between the two scores where F1 peaks."""
    precision, recall, cuts = precision_recall_curve(labels, scores)  # from the lowest cut up
    f1 = (2 * precision * recall / (precision + recall).clip(min=1e-12))[:-1]
    best = np.flatnonzero(np.isclose(f1, f1.max(), rtol=1e-9))[-1]
    return float(cuts[max(best - 1, 0) : best + 1].mean())


def classification(scores: np.ndarray, labels: np.ndarray, threshold: float) -> dict[str, float]:
    predicted = scores >= threshold
    metrics = {"accuracy": (predicted == labels).mean(), "f1": f1_score(labels, predicted)}
    return metrics if labels.all() else metrics | {"auc": roc_auc_score(labels, scores)}


def filtered_rank(scores: np.ndarray, term: int, true_terms: np.ndarray) -> float:
    """The rank of `term` among those that are not true as well. Ties count half."""
    others = np.delete(scores, np.r_[true_terms, term])
    return 1 + (np.count_nonzero(others > scores[term]) + np.count_nonzero(others >= scores[term])) / 2


def retrieval(ranks: np.ndarray) -> dict[str, np.ndarray]:
    """Each example's result. The metrics are their means."""
    return {**{f"recall@{k}": (ranks <= k).astype(float) for k in (1, 5, 10)}, "mrr": 1 / ranks}
