"""Carrying an ancestor's weights over to a vocabulary that has grown and been sorted anew."""

from typing import Any

import numpy as np
import torch

from lab.models.script_lstm.softmax import AdaptiveSoftmax
from lab.models.script_lstm.tokens import TIE

Weights = dict[str, np.ndarray]
BY_TOKEN = ("table", "output_table", "context.salience")  # weights with a row for each token


def carry_over(old: Weights, ancestor: dict[str, Any], fresh: Weights, tokens: list[str]) -> Weights:
    """From the weights for the vocabulary `ancestor`, and those of an untrained network for `tokens`.

    A new "Soup" starts as the old "soup", if there is one.
    """
    if tokens == ancestor["tokens"]:
        return old
    rows = {token: row for row, token in enumerate(ancestor["tokens"])}
    alike = {_loosely(token): row for token, row in reversed(rows.items())}  # the commonest of each
    sources = np.array([rows.get(token, alike.get(_loosely(token), -1)) for token in tokens])
    known, clusters = sources >= 0, len(old["softmax.edges"])

    weights = old | {name: weight.copy() for name, weight in fresh.items() if name.startswith(("softmax.", *BY_TOKEN))}
    for name in old.keys() & BY_TOKEN:
        weights[name][known] = old[name][sources[known]]
    weights["softmax.bands"][:clusters] = old["softmax.bands"]
    # Biases start from the frequencies, which have changed. What training added to them still holds.
    start = AdaptiveSoftmax(torch.tensor(ancestor["counts"]).float(), 1, adaptive=clusters > 0).requires_grad_(False)
    weights["softmax.bias"][known] += (old["softmax.bias"] - start.bias.numpy())[sources[known]]
    weights["softmax.band_bias"][:clusters] += old["softmax.band_bias"] - start.band_bias.numpy()
    return weights


def _loosely(token: str) -> str:
    """Without case, spacing and apostrophes."""
    return token.lstrip(" ").removesuffix(TIE).replace("'", "").replace("’", "").casefold()
