"""An adaptive softmax (Grave et al. 2017), which is exact and costs a tenth of a plain one.

The head chooses between a shortlist of the commonest words and the clusters of rarer ones. A cluster then chooses among
its own words, and is computed only for the few targets that lie in it. Unlike torch's AdaptiveLogSoftmaxWithLoss, it
scores words with a table that it is given, so that the table can be tied to the input.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EDGES = (256, 1024, 4096, 16_384, 65_536)
ROUNDED_ROWS = 32  # oneDNN compiles and keeps a kernel for each shape that it meets


class AdaptiveSoftmax(nn.Module):
    edges: Tensor

    def __init__(self, counts: Tensor, width: int, adaptive: bool) -> None:
        super().__init__()
        self.ends = [edge for edge in EDGES if adaptive and 1.5 * edge < len(counts)] + [len(counts)]
        self.sizes = [end - start for start, end in zip([0, *self.ends], self.ends, strict=False)]
        self.register_buffer("edges", torch.tensor(self.ends[:-1], dtype=torch.int64))
        self.bands = nn.Parameter(0.05 * torch.randn(len(self.edges), width))  # a vector for each cluster

        # Starting from the words' frequencies saves the steps that would learn them.
        shares = counts.clamp(min=0.5) / counts.sum()
        head, *tails = shares.split(self.sizes)
        self.bias = nn.Parameter(torch.cat([head, *(tail / tail.sum() for tail in tails)]).log())
        self.band_bias = nn.Parameter(torch.tensor([tail.sum() for tail in tails]).log())

    def count(self, targets: Tensor) -> list[int]:
        """The targets in the shortlist and in each cluster. It is called on the CPU, so that no GPU is awaited."""
        clusters = torch.bucketize(targets.contiguous().flatten(), torch.tensor(self.ends), right=True)
        return clusters.bincount(minlength=len(self.ends)).tolist()

    def forward(self, features: Tensor, table: Tensor, targets: Tensor, counted: list[int]) -> Tensor:
        """The log-probability of each target: (n, width), (words, width), (n,) -> (n,)."""
        vectors, biases = table.split(self.sizes), self.bias.split(self.sizes)
        cluster = torch.bucketize(targets, self.edges, right=True)
        in_head = torch.where(cluster == 0, targets, self.sizes[0] + cluster - 1)
        total = _pick(features, torch.cat([vectors[0], self.bands]), torch.cat([biases[0], self.band_bias]), in_head)

        order, end = cluster.argsort(stable=True), counted[0]
        for k, size in enumerate(counted[1:], 1):
            end += size
            if size:
                rows = order[max(0, end - size - -size % ROUNDED_ROWS) : end]  # those in front only round the shape
                in_cluster = (targets[rows] - self.ends[k - 1]).clamp(min=0)
                within = _pick(features.index_select(0, rows), vectors[k], biases[k], in_cluster)
                total = total.index_add(0, rows[-size:], within[-size:])
        return total


def _pick(features: Tensor, vectors: Tensor, bias: Tensor, chosen: Tensor) -> Tensor:
    return F.linear(features, vectors, bias).log_softmax(1).gather(1, chosen[:, None])[:, 0].float()
