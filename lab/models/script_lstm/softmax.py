"""An exact softmax in two steps, which costs a tenth of a plain one.

The head chooses between the commonest words and the bands of rarer ones. A band then chooses among its own words, and
is computed only for the few targets that lie in it.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EDGES = (256, 1024, 4096, 16_384, 65_536)
ROUNDED_ROWS = 32  # oneDNN compiles and keeps a kernel for each shape that it meets


class BandedSoftmax(nn.Module):
    edges: Tensor

    def __init__(self, counts: Tensor, width: int, banded: bool) -> None:
        super().__init__()
        self.ends = [edge for edge in EDGES if banded and 1.5 * edge < len(counts)] + [len(counts)]
        self.sizes = [end - start for start, end in zip([0, *self.ends], self.ends, strict=False)]
        self.register_buffer("edges", torch.tensor(self.ends[:-1], dtype=torch.int64))
        self.bands = nn.Parameter(0.05 * torch.randn(len(self.edges), width))

        # Starting from the words' frequencies saves the steps that would learn them.
        shares = counts.clamp(min=0.5) / counts.sum()
        head, *tails = shares.split(self.sizes)
        self.bias = nn.Parameter(torch.cat([head, *(tail / tail.sum() for tail in tails)]).log())
        self.band_bias = nn.Parameter(torch.tensor([tail.sum() for tail in tails]).log())

    def count(self, targets: Tensor) -> list[int]:
        """The targets in the head and in each band. Counted while a batch is on the CPU, so that no GPU is awaited."""
        bands = torch.bucketize(targets.contiguous().flatten(), torch.tensor(self.ends), right=True)
        return bands.bincount(minlength=len(self.ends)).tolist()

    def forward(self, features: Tensor, table: Tensor, targets: Tensor, counted: list[int]) -> Tensor:
        """The log-probability of each target: (n, width), (words, width), (n,) -> (n,)."""
        vectors, biases = table.split(self.sizes), self.bias.split(self.sizes)
        band = torch.bucketize(targets, self.edges, right=True)
        in_head = torch.where(band == 0, targets, self.sizes[0] + band - 1)
        total = _pick(features, torch.cat([vectors[0], self.bands]), torch.cat([biases[0], self.band_bias]), in_head)

        order, end = band.argsort(stable=True), counted[0]
        for k, size in enumerate(counted[1:], 1):
            end += size
            if size:
                rows = order[max(0, end - size - -size % ROUNDED_ROWS) : end]  # those in front only round the shape
                in_band = (targets[rows] - self.ends[k - 1]).clamp(min=0)
                within = _pick(features.index_select(0, rows), vectors[k], biases[k], in_band)
                total = total.index_add(0, rows[-size:], within[-size:])
        return total


def _pick(features: Tensor, vectors: Tensor, bias: Tensor, chosen: Tensor) -> Tensor:
    return F.linear(features, vectors, bias).log_softmax(1).gather(1, chosen[:, None])[:, 0].float()
