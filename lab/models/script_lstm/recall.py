"""The votes of the cache (see recency.py) for every token of a held-out text, a batch at a time."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lab.models.script_lstm.recency import SHARPNESS, fading


class Recall:
    """Each row's latest `size` states, and the words that followed them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.past: tuple[Tensor, Tensor] | None = None

    def __call__(self, states: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The votes for each target, and all votes: (rows, steps, width), (rows, steps) -> (rows, steps) each."""
        keys = queries = F.normalize(states, dim=2)
        words = targets
        if self.past:
            keys, words = torch.cat([self.past[0], keys], 1), torch.cat([self.past[1], words], 1)
        self.past = keys[:, -self.size :], words[:, -self.size :]

        places = np.arange(keys.shape[1])
        ages = (places[-targets.shape[1] :, None] - places).clip(0)  # (steps, keys)
        faded = torch.from_numpy(fading(places, self.size)[ages]).to(keys.device)
        votes = (SHARPNESS * queries @ keys.mT).sub_(SHARPNESS).exp_().mul_(faded)
        hits = torch.eq(targets[:, :, None].float(), words[:, None].float(), out=torch.empty_like(votes))
        return hits.mul_(votes).sum(2), votes.sum(2)
