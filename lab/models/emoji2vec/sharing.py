"""Where training starts: each term at the mean of its descriptions, drawn towards emoji with related code points."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lab.models.emoji2vec import spelling

SAME, NEARBY = 0.7, 1.0  # the pull of a shared code point, and of those around it
REACH = 2.0  # in code points; Unicode encoded emoji in runs of one theme


def starting_vectors(terms: list[str], sums: Tensor, counts: Tensor) -> Tensor:
    """Unit vectors from the sum (terms, width) and the number (terms,) of each term's descriptions."""
    own = normalize(sums)
    parts = [(row, ord(c)) for row, term in enumerate(terms) if spelling.is_emoji(term) for c in spelling.bare(term)]
    if not parts:
        return own
    rows, points = torch.tensor(parts).T
    points, places = points.unique(return_inverse=True)
    described = counts[rows] > 0
    # The mean is short for a code point that many unlike emoji have, such as a skin tone, so that one pulls little.
    meanings = _means(own[rows[described]], places[described], len(points))  # (points, width)
    distances = (points[:, None] - points).abs()
    kernel = torch.exp(-distances / REACH) * ((distances > 0) & (distances <= 4 * REACH)) / (2 * REACH)
    same = normalize(_means(meanings[places], rows, len(terms)))
    nearby = _means((kernel @ normalize(meanings))[places], rows, len(terms))
    need = counts.clamp(min=0.5)[:, None] ** -0.3  # a well-described emoji leans less on others
    return normalize(own + need * (SAME * same + NEARBY * nearby))


def _means(vectors: Tensor, groups: Tensor, count: int) -> Tensor:
    sums = vectors.new_zeros(count, vectors.shape[1]).index_add_(0, groups, vectors)
    return sums / groups.bincount(minlength=count).clamp(min=1)[:, None]
