"""Orthogonalised updates for matrices, as in Muon, and AdamW for tables and vectors, in one optimiser."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
REFRESH = 10  # steps for which an inverse root is kept


class MuonWithAdamW(torch.optim.AdamW):
    """In a group with `whiten`, each matrix's update is orthogonalised: it goes equally far in every direction.

    Muon orthogonalises every step anew. Here the inverse root of the gradients' covariance is kept for several steps,
    as in a one-sided Shampoo, which learns as fast for a third of the arithmetic.
    """

    def __init__(self, groups: list[dict[str, Any]], lr: float, dtype: torch.dtype) -> None:
        groups = [{"whiten": False, "fused": not group.get("whiten")} | group for group in groups]
        # A high beta2 and a large epsilon keep a rare word from leaping each time that it occurs.
        super().__init__(groups, lr, betas=(0.7, 0.999), eps=1e-5)
        self.dtype = dtype  # of the matrix products
        self._step_supports_amp_scaling = False  # fused AdamW's claim, for which Lightning would refuse to clip

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for matrix in group["params"] if group["whiten"] else ():
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    matrix.sub_(self._direction(matrix.grad, self.state[matrix]), alpha=group["lr"])
                    matrix.grad = None  # so that AdamW passes it over
        super().step()
        return loss

    def _direction(self, gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
        """Each row has a root mean square near 1, as in Adam."""
        outputs, inputs = gradient.shape
        if not state:
            state["step"] = torch.tensor(0.0)
            state["momentum"] = torch.zeros_like(gradient)
            state["covariance"] = gradient.new_zeros(inputs, inputs)
            state["row_squares"] = gradient.new_zeros(outputs, 1)
        step = int(state["step"])
        state["step"] += 1
        if step % 2 == 0 or step < REFRESH:
            rough = gradient.to(self.dtype)
            state["covariance"].lerp_((rough.T @ rough).float(), 1 - MOMENTUM)
        if step % REFRESH == 0 or step in (1, 2, 4):
            state["whitener"] = _inverse_root(state["covariance"])

        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)  # Nesterov's
        direction = (ahead.to(self.dtype) @ state["whitener"].to(self.dtype)).float()
        state["row_squares"].lerp_(direction.square().mean(1, keepdim=True), 1 - MOMENTUM)
        direction *= (state["row_squares"] + 1e-30).rsqrt()
        return direction.mul_(direction.numel() ** 0.5 / (direction.norm() + 1e-30))


def _inverse_root(covariance: Tensor) -> Tensor:
    # MPS has no eigh. A run that has diverged must reach the check of its loss, so eigh must not raise.
    values, vectors = torch.linalg.eigh(covariance.cpu().nan_to_num(0, 0, 0))
    relative = values.clamp(min=0) / (values.mean() + 1e-30)
    return (vectors * (relative + 1e-3).rsqrt() @ vectors.T).to(covariance.device)
