"""Cross-entropy against counts, a block of letters at a time: all logits of 4,000 letters would take 128 MB."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

LOGITS_AT_ONCE = 2**18  # they stay in the CPU's cache


@dataclass
class Block:
    rows: slice
    totals: Tensor  # (letters, positions, 1): the share of all pairs that each softmax answers for
    cells: Tensor  # (pairs seen,): places in the flattened logits
    shares: Tensor  # (pairs seen,)


def blocks(shares: sparse.csr_array, positions: int, device: torch.device) -> list[Block]:
    letters, width = shares.shape
    made = []
    for start in range(0, letters, size := _block_size(width)):
        part = shares[start : start + size].tocoo()
        totals = part.reshape(part.shape[0] * positions, -1).sum(axis=1).reshape(-1, positions, 1)
        arrays = totals.astype(np.float32), part.row.astype(np.int64) * width + part.col, part.data.astype(np.float32)
        made.append(Block(slice(start, start + size), *(torch.from_numpy(array).to(device) for array in arrays)))
    return made


def _block_size(width: int) -> int:
    return max(16, LOGITS_AT_ONCE // width)


@torch.no_grad()
def of_cells(inputs: Tensor, outputs: Tensor, cells: np.ndarray) -> np.ndarray:
    """The loss of one pair in each of `cells`, which are sorted places in the flattened logits of all letters."""
    width = outputs.shape[0] * outputs.shape[1]
    size, losses = _block_size(width), []
    for start in range(0, len(inputs), size):
        logits = (inputs[start : start + size] @ outputs.flatten(0, 1).T).unflatten(1, outputs.shape[:2])
        first, end = cells.searchsorted([start * width, (start + size) * width])
        losses.append(-logits.log_softmax(dim=-1).view(-1)[cells[first:end] - start * width])
    return torch.cat(losses).double().cpu().numpy()


class CrossEntropy(torch.autograd.Function):
    """Takes each block's gradient while its logits are at hand, so that none are kept for the backward pass."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, outputs: Tensor, blocks: list[Block]) -> Tensor:
        weights = outputs.flatten(0, 1).T.contiguous()  # (dim + 1, positions * classes)
        d_inputs, d_weights, losses = torch.empty_like(inputs), torch.zeros_like(weights), []
        for block in blocks:
            logits = (inputs[block.rows] @ weights).unflatten(1, outputs.shape[:2])
            log_probabilities = logits.log_softmax(dim=-1)
            losses.append(-(log_probabilities.view(-1)[block.cells] * block.shares).sum())
            d_logits = log_probabilities.exp_().mul_(block.totals).flatten(1)
            d_logits.view(-1).index_add_(0, block.cells, block.shares, alpha=-1)
            d_inputs[block.rows] = d_logits @ weights.T
            d_weights.addmm_(inputs[block.rows].T, d_logits)
        ctx.save_for_backward(d_inputs, d_weights.T.reshape(outputs.shape))
        return torch.stack(losses).sum()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        d_inputs, d_outputs = ctx.saved_tensors
        return d_inputs * gradients[0], d_outputs * gradients[0], None
