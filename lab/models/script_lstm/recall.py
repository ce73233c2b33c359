"""The cache of recent words (Grave et al. 2017): what followed similar states lately is likely to follow again."""

import torch
import torch.nn.functional as F
from torch import Tensor

SHARPNESSES = (6.0, 9.0, 13.0, 18.0)  # the factors on cosine similarity that validation chooses from
WEIGHTS = torch.linspace(0, 0.5, 51)


class Recall:
    """Each row's latest `size` states, and the words that followed them."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.past: tuple[Tensor, Tensor] | None = None

    def __call__(self, states: Tensor, targets: Tensor, log_p: Tensor) -> Tensor:
        """Each target's probability, (rows, steps, sharpnesses). An empty cache agrees with the network's `log_p`."""
        keys = queries = F.normalize(states, dim=2)  # (rows, steps, hidden)
        words = targets
        if self.past:
            keys, words = torch.cat([self.past[0], keys], 1), torch.cat([self.past[1], words], 1)
        self.past = keys[:, -self.size :], words[:, -self.size :]

        places = torch.arange(keys.shape[1], device=keys.device)
        age = places[-queries.shape[1] :, None] - places  # (steps, keys)
        remembered = ((age > 0) & (age <= self.size)).float()
        similarity = queries @ keys.mT  # (rows, steps, keys)
        hits = (targets[:, :, None] == words[:, None]).float()
        found = []
        for sharpness in SHARPNESSES:
            attention = (similarity * sharpness).exp_().mul_(remembered)
            found.append(torch.linalg.vecdot(attention, hits) / attention.sum(2))
        return torch.stack(found, 2).where(remembered.any(1)[:, None], log_p.exp()[:, :, None])


def mixed_loss(log_p: Tensor, recalled: Tensor, weight: float, sharpness: float) -> float:
    """`log_p` is the network's, (n,), and `recalled` the cache's, (n, sharpnesses)."""
    mixture = log_p.exp().lerp(recalled[:, SHARPNESSES.index(sharpness)].to(log_p.dtype), weight)
    return -mixture.log().mean().item()


def tune(log_p: Tensor, recalled: Tensor) -> tuple[float, float]:
    """The weight and sharpness with the lowest loss."""
    every = len(log_p) // 50_000 + 1  # two numbers need no more tokens than that
    log_p, recalled = log_p[::every].float(), recalled[::every]
    choices = [(weight, sharpness) for weight in WEIGHTS.tolist() for sharpness in SHARPNESSES]
    return min(choices, key=lambda choice: mixed_loss(log_p, recalled, *choice))
