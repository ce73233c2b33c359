"""The network, and the weights that it starts from."""

import torch
from torch import Tensor, nn

ACTIVATIONS = {"tanh": torch.tanh, "linear": lambda x: x, "softmax": lambda x: x.softmax(dim=-1)}


class SkipGram(nn.Module):
    """A letter's one-hot, through one hidden layer, to a softmax over the neighbours at each context position.

    Each weight is a parameter times a fixed scale that is larger for rarer letters. That evens out the curvature of
    the loss, and L-BFGS needs a quarter of the steps.
    """

    hidden_scale: Tensor
    output_scale: Tensor

    def __init__(self, letters: int, positions: int, dim: int, activation: str) -> None:
        super().__init__()
        self.activation = ACTIVATIONS[activation]
        classes = (positions, letters + 1)  # the last class is the word boundary
        self.hidden = nn.Parameter(torch.zeros(letters, dim))  # a one-hot times a matrix is one of its rows
        self.output = nn.Parameter(torch.zeros(*classes, dim + 1))  # the last column is the bias
        self.register_buffer("hidden_scale", torch.ones(letters, 1))
        self.register_buffer("output_scale", torch.ones(*classes, 1))

    def vectors(self) -> Tensor:
        return self.activation(self.hidden * self.hidden_scale)

    def forward(self) -> tuple[Tensor, Tensor]:
        """The two factors of the logits, (letters, dim + 1) and (positions, letters + 1, dim + 1)."""
        return nn.functional.pad(self.vectors(), (0, 1), value=1.0), self.output * self.output_scale

    def squared_weights(self) -> Tensor:
        hidden, output = self.hidden * self.hidden_scale, self.output * self.output_scale
        return hidden.square().sum() + output[..., :-1].square().sum()

    @torch.no_grad()
    def start_from(self, shares: Tensor) -> None:
        """Start from a correspondence analysis of the sparse (letters, positions * classes) shares of all pairs.

        It lies near the best fit. From a random start, seeds end in different local minima and give different maps.
        """
        letters, dim = self.hidden.shape
        by_letter, by_class = shares.sum(1).to_dense(), shares.sum(0).to_dense()
        self.hidden_scale.copy_(((by_letter + 1e-4) * letters).rsqrt()[:, None])
        self.output_scale.copy_(((by_class + 1e-4) * letters).rsqrt().view_as(self.output_scale))

        letter_weights, class_weights = (by_letter + 1e-3).rsqrt()[:, None], (by_class + 1e-3).rsqrt()[None]
        axes, _, _ = torch.svd_lowrank(shares * letter_weights * class_weights, q=min(letters, dim + 16), niter=4)
        axes = axes[:, 1 : dim + 1]  # the first axis only repeats the frequencies
        axes *= axes[0].sign()
        hidden, output = 0.001 * torch.randn_like(self.hidden), 0.001 * torch.randn_like(self.output)
        hidden[:, : axes.shape[1]] += 0.4 * axes * letter_weights
        output[..., -1] = (by_class + 1e-7).log().view_as(output[..., -1])
        self.hidden.copy_(hidden / self.hidden_scale)
        self.output.copy_(output / self.output_scale)
