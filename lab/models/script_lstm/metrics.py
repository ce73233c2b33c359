"""The perplexity of held-out text, with and without the neural cache."""

import math

import numpy as np
import torch
from torch import Tensor

from lab.models.script_lstm import batches, neural_cache
from lab.models.script_lstm.batches import PADDING
from lab.models.script_lstm.net import LanguageModel
from lab.models.script_lstm.tokens import NEWLINE, UNKNOWN

Rows = dict[str, Tensor]  # each (rows, steps)


class Scorer:
    """Keeps the neural cache of one pass over a text."""

    def __init__(self, cache_size: int) -> None:
        self.cache_size = cache_size

    def __call__(self, targets: Tensor, log_p: Tensor, states: Tensor) -> Rows:
        if not hasattr(self, "cache"):
            self.cache = neural_cache.NeuralCache(self.cache_size, like=states, xp=torch)
            self.hits = torch.empty_like(self.cache.votes)
        votes = self.cache.vote(states)
        self.cache.remember(targets)
        hits = torch.eq(targets[:, :, None].float(), self.cache.words, out=self.hits)
        return {"target": targets, "log_p": log_p, "for_word": hits.mul_(votes).sum(2), "votes": votes.sum(2)}


def evidence(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each real target: the network's probability, the cache's votes for it, and all of the cache's votes."""
    log_p, for_word, votes = (rows[name][rows["target"] != PADDING].double() for name in ("log_p", "for_word", "votes"))
    return log_p.exp().clamp(min=1e-300).numpy(), for_word.numpy(), votes.numpy()


def summarise(rows: Rows, net: LanguageModel, tokens: list[str]) -> dict[str, float]:
    real = rows["target"] != PADDING
    loss = -rows["log_p"][real].double().mean()
    return {
        "loss": loss.item(),
        "perplexity": loss.exp().item(),
        "perplexity_cached": math.exp(neural_cache.mixed_loss(*evidence(rows), *net.cache_settings.tolist())),
        "unknown_share": (rows["target"][real] == tokens.index(UNKNOWN)).double().mean().item(),
        "vocabulary_size": float(len(tokens)),
    }


@torch.inference_mode()
def of_text(ids: np.ndarray, net: LanguageModel, tokens: list[str], cache_size: int) -> dict[str, float]:
    """What a Trainer's test would log, without the seconds that importing Lightning takes."""
    score, state, scored = Scorer(cache_size), None, []
    for inputs, targets in batches.for_evaluation(ids, tokens.index(NEWLINE)):
        counted, targets = net.softmax.count(targets), targets.to(net.table.device)
        log_p, states, state = net.read(inputs.to(net.table.device), targets, counted, state)
        scored.append(score(targets, log_p, states))
    return summarise({name: torch.cat([rows[name] for rows in scored]).cpu() for name in scored[0]}, net, tokens)
