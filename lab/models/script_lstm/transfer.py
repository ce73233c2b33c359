"""Carrying an ancestor's weights over to a vocabulary that has grown and been sorted anew."""

import numpy as np

from lab.models.script_lstm.tokens import TIE

Weights = dict[str, np.ndarray]
BY_TOKEN = ("table", "output_table")
BY_CLUSTER = "softmax.bands"
BY_FREQUENCY = ("softmax.edges", "softmax.bias", "softmax.band_bias")  # these start from the new corpus's counts


def carry_over(old: Weights, old_tokens: list[str], new: Weights, tokens: list[str]) -> Weights:
    """`new` holds a fresh network's weights for `tokens`. A new "Soup" starts as the old "soup", if there is one."""
    if tokens == old_tokens:
        return old
    rows = {token: row for row, token in enumerate(old_tokens)}
    alike = {_loosely(token): row for token, row in reversed(rows.items())}  # the commonest of each
    sources = np.array([rows.get(token, alike.get(_loosely(token), -1)) for token in tokens])
    weights = old | {name: new[name] for name in BY_FREQUENCY}
    for name in old.keys() & BY_TOKEN:
        weights[name] = np.where(sources[:, None] >= 0, old[name][sources], new[name])
    weights[BY_CLUSTER] = np.concatenate([old[BY_CLUSTER], new[BY_CLUSTER][len(old[BY_CLUSTER]) :]])
    return weights


def _loosely(token: str) -> str:
    """Without case, spacing and apostrophes."""
    return token.lstrip(" ").removesuffix(TIE).replace("'", "").replace("’", "").casefold()
