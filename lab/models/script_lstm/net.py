"""The network: a table of word vectors, recurrent layers, and a softmax that scores words with the same table."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lab.models.script_lstm.softmax import AdaptiveSoftmax


class LanguageModel(nn.Module):
    cache_settings: Tensor

    def __init__(
        self, counts: Tensor, dim: int, hidden: int, layers: int, cell: str, dropout: float, tied: bool, adaptive: bool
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
        self.softmax = AdaptiveSoftmax(counts, dim if self.tied else hidden, adaptive)
        self.register_buffer("cache_settings", torch.tensor([0.0, 1.0]))  # the neural cache's weight and smoothing

    def forward(
        self, inputs: Tensor, targets: Tensor, counted: list[int], state: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Inputs and targets are (steps, rows).

        Returns the targets' log-probabilities, what the softmax saw (steps, rows, width), and the hidden state to go
        on from (rows, parts, layers, hidden), whose parts are h and, in an LSTM, c.
        """
        vectors = self._drop(F.embedding(inputs, self.table), self.dropout) * self.input_gain
        outputs, state = self._recur(vectors, state)
        features = self._drop(outputs, self.dropout / 2)
        if self.tied:  # scaling the matrix costs less than scaling its outputs
            features = F.linear(features, self.output_gain[:, None] * self.projection.weight)
        table = self.table if self.tied else self.output_table
        log_p = self.softmax(features.flatten(0, 1), table, targets.flatten(), counted)
        return log_p.view_as(targets), features, state

    def _recur(self, vectors: Tensor, state: Tensor | None) -> tuple[Tensor, Tensor]:
        parts = None if state is None else state.movedim(0, 2).contiguous()
        if isinstance(self.rnn, nn.LSTM):
            outputs, after = self.rnn(vectors, None if parts is None else tuple(parts))
        else:
            outputs, *after = self.rnn(vectors, None if parts is None else parts[0])
        return outputs, torch.stack(after).detach().float().movedim(2, 0)

    def _drop(self, values: Tensor, share: float) -> Tensor:
        """Dropout from one random byte a value. On the CPU, torch's own would take a tenth of the step."""
        dropped = round(256 * share)
        if not self.training or not dropped:
            return values
        noise = torch.empty(values.numel() // 8 + 1, dtype=torch.int64, device=values.device).random_(-(2**63), None)
        kept = noise.view(torch.uint8)[: values.numel()].view_as(values).ge_(dropped)
        return values * kept.to(values.dtype).mul_(256 / (256 - dropped))
