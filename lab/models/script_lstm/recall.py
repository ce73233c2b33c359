"""The votes of the cache (see recency.py) for every token of a held-out text, a batch at a time."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lab.models.script_lstm.recency import SHARPNESS, fading


class Recall:
    """A ring of each row's latest states, and the words that followed them.

    Its large tables are made once: made anew between results that are kept, they would fragment the heap by gigabytes.
    """

    def __init__(self, size: int, like: Tensor) -> None:
        rows, steps, width = like.shape
        slots = (-(-size // steps) + 1) * steps
        self.keys, self.words = like.new_zeros(rows, slots, width), like.new_zeros(rows, 1, slots)
        self.votes, self.hits = like.new_empty(2, rows, steps, slots)
        ages = (np.arange(steps)[:, None] - np.arange(slots)) % slots  # when the batch lies in the first slots
        self.faded = torch.from_numpy(fading(ages, size)).to(like.device)
        self.seen = 0

    def __call__(self, states: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """The votes for each target, and all votes: (rows, steps, width), (rows, steps) -> (rows, steps) each."""
        steps, slots = self.faded.shape
        start, self.seen = self.seen % slots, self.seen + steps
        self.keys[:, start : start + steps] = queries = F.normalize(states, dim=2)
        self.words[:, 0, start : start + steps] = targets
        faded = self.faded.roll(start, 1)
        faded[:, self.seen :] = 0  # slots not yet filled

        votes = torch.bmm(SHARPNESS * queries, self.keys.mT, out=self.votes).sub_(SHARPNESS).exp_().mul_(faded)
        hits = torch.eq(targets[:, :, None].float(), self.words, out=self.hits)
        return hits.mul_(votes).sum(2), votes.sum(2)
