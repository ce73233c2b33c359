"""The network: a table of word vectors, recurrent layers, and a softmax that scores words with the same table."""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lab.models.script_lstm.config import ScriptLSTMSettings
from lab.models.script_lstm.softmax import AdaptiveSoftmax


class LanguageModel(nn.Module):
    cache_settings: Tensor

    def __init__(
        self,
        counts: Tensor,
        dim: int,
        hidden: int,
        layers: int,
        cell: str,
        dropout: float,
        tied: bool,
        adaptive: bool,
        context_span: int,
    ) -> None:
        """`counts` says how often each word occurs, commonest first."""
        super().__init__()
        words, self.tied, self.dropout = len(counts), tied, dropout
        self.table = nn.Parameter(0.05 * torch.randn(words, dim))
        self.input_gain = nn.Parameter(torch.full((dim,), 8.0))  # the cell wants longer vectors than the softmax
        self.rnn = {"lstm": nn.LSTM, "gru": nn.GRU}[cell](dim, hidden, layers, dropout=dropout if layers > 1 else 0)
        if self.tied:
            self.projection = nn.Linear(hidden, dim, bias=False)
            self.output_gain = nn.Parameter(torch.full((dim,), 2.0))
        else:
            self.output_table = nn.Parameter(0.05 * torch.randn(words, hidden))
        width = dim if tied else hidden
        self.softmax = AdaptiveSoftmax(counts, width, adaptive)
        self.context = ContextFeatures(counts, dim, width, context_span) if context_span else None
        self.register_buffer("cache_settings", torch.tensor([0.0, 1.0]))  # the neural cache's weight and smoothing

    @classmethod
    def of(cls, counts: Tensor, model: ScriptLSTMSettings) -> Self:
        assert model.hidden_dim is not None and model.dropout is not None and model.context_span is not None
        shape = model.encoding_dim, model.hidden_dim, model.layers
        return cls(counts, *shape, model.cell, model.dropout, model.tied, model.softmax == "banded", model.context_span)

    def read(
        self, inputs: Tensor, targets: Tensor, counted: list[int], state: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`forward` for a batch, which has its rows first and may be padded."""
        inputs, targets = (ids.T.clamp(min=0).contiguous() for ids in (inputs, targets))
        log_p, states, state = self(inputs, targets, counted, state)
        return log_p.T, states.transpose(0, 1), state

    def forward(
        self, inputs: Tensor, targets: Tensor, counted: list[int], state: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs and targets are (steps, rows).

        Returns the targets' log-probabilities, what the softmax saw (steps, rows, width), and the hidden state to go
        on from, with a row for each row.
        """
        rnn_state = context_state = None
        if state is not None:
            size = (1 + isinstance(self.rnn, nn.LSTM)) * self.rnn.num_layers * self.rnn.hidden_size
            rnn_state, context_state = state.flatten(1).tensor_split([size], dim=1)
        vectors = self._drop(F.embedding(inputs, self.table), self.dropout) * self.input_gain
        outputs, state = self._recur(vectors, rnn_state)
        features = self._drop(outputs, self.dropout / 2)
        gain = self.output_gain[:, None] if self.tied else 1  # scaling a matrix costs less than scaling its outputs
        if self.tied:
            features = F.linear(features, gain * self.projection.weight)
        if self.context:
            topics, context_state = self.context(inputs, vectors, context_state)
            features = features + F.linear(self._drop(topics, self.dropout), gain * self.context.matrix())
            state = torch.cat([state, context_state], dim=1)
        table = self.table if self.tied else self.output_table
        log_p = self.softmax(features.flatten(0, 1), table, targets.flatten(), counted)
        return log_p.view_as(targets), features, state.detach().float()

    def _recur(self, vectors: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        """A row of `state` holds h and, in an LSTM, c, for each layer."""
        if state is not None:
            state = state.unflatten(1, (-1, self.rnn.num_layers, self.rnn.hidden_size)).movedim(0, 2).contiguous()
        if isinstance(self.rnn, nn.LSTM):
            outputs, after = self.rnn(vectors, None if state is None else tuple(state))
        else:
            outputs, *after = self.rnn(vectors, None if state is None else state[0])
        return outputs, torch.stack(after).movedim(2, 0).flatten(1)

    def _drop(self, values: Tensor, share: float) -> Tensor:
        """Dropout from one random byte a value. On the CPU, torch's own would take a tenth of the step."""
        dropped = round(256 * share)
        if not self.training or not dropped:
            return values
        noise = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = noise.view(torch.uint8)[: values.numel()].view_as(values).ge_(dropped)
        return values * kept.to(values.dtype).mul_(256 / (256 - dropped))


class ContextFeatures(nn.Module):
    """A fading sum of the latest word vectors (Mikolov et al. 2015), which tells the softmax what the text is about.

    An LSTM that is trained on short windows learns only slowly to remember who is in a scene, and what they speak of.
    """

    decay: Tensor

    def __init__(self, counts: Tensor, dim: int, width: int, span: int) -> None:
        super().__init__()
        self.register_buffer("decay", torch.tensor(1 - 1 / span))
        self.salience = nn.Parameter((3000 * counts / counts.sum() + 1).rsqrt().logit(0.1))  # rare words say more
        self.weight = nn.Parameter(0.05 * dim**-0.5 * torch.randn(width, dim))
        self.gain = nn.Parameter(torch.ones(dim))

    def forward(self, inputs: Tensor, vectors: Tensor, before: Tensor | None) -> tuple[Tensor, Tensor]:
        """The normalised sum at each step (steps, rows, dim), and the last sum (rows, dim), which is next `before`."""
        steps = torch.arange(len(inputs), device=inputs.device)
        fading = (self.decay ** (steps[:, None] - steps).abs()).tril()  # [step, earlier step]
        terms = vectors * F.embedding(inputs, self.salience[:, None]).sigmoid()
        if before is not None:
            terms[0] += self.decay * before
        sums = (fading @ terms.flatten(1)).view_as(terms)
        return F.rms_norm(sums, sums.shape[-1:], eps=1e-6), sums[-1]

    def matrix(self) -> Tensor:
        """From the sum to the softmax's features. With a tied table, its diagonal favours the very words of the sum."""
        return 0.3 * self.weight + 0.09 * self.gain * torch.eye(*self.weight.shape, device=self.gain.device)
