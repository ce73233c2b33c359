"""Which way each built-in metric gets better."""

_LOWER = {"loss", "perplexity", "perplexity_cached", "unknown_share"}
_HIGHER = {"accuracy", "f1", "auc", "mrr", "recall", "spearman", "pearson"}


def direction(metric: str) -> str | None:
    """Lightning's `mode` for a name such as val/recall@10: "min", "max", or None if the lab does not know it."""
    name = metric.rpartition("/")[2].partition("@")[0]
    return "min" if name in _LOWER else "max" if name in _HIGHER else None


def sign(metric: str, mode: str | None = None) -> int:
    """1 if a lower value is better, and -1 if a higher one is. `mode` is for a metric that the lab does not know."""
    return -1 if (direction(metric) or mode) == "max" else 1
