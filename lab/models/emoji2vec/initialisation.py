"""Where training starts: each term at its descriptions, drawn towards the emoji with related code points."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lab.formats.emoji import bare, is_emoji

SAME, NEARBY = 0.7, 1.2  # the pull of a shared code point, and of those around it
REACH = 2.0  # in code points; Unicode encoded emoji in runs of one theme


def starting_vectors(terms: list[str], meanings: Tensor, counts: Tensor) -> Tensor:
    """Unit vectors, from what each term's descriptions say (terms, width) and how many they are (terms,)."""
    own = normalize(meanings)
    parts = [(row, ord(c)) for row, term in enumerate(terms) if is_emoji(term) for c in bare(term)]
    if not parts:
        return own
    rows, points = torch.tensor(parts).T
    points, places = points.unique(return_inverse=True)
    # ❤️ says more about its code point than 👩‍❤️‍👨 does. The mean is short for a code point that many unlike emoji
    # have, such as a skin tone, so that one pulls little.
    weights = counts[rows] / rows.bincount()[rows]
    of_points = _means(own[rows], places, len(points), weights)  # (points, width)
    distances = (points[:, None] - points).abs()
    kernel = torch.exp(-distances / REACH) * ((distances > 0) & (distances <= 4 * REACH)) / (2 * REACH)
    evenly = torch.ones(len(rows))
    same = normalize(_means(of_points[places], rows, len(terms), evenly))
    nearby = _means((kernel @ normalize(of_points))[places], rows, len(terms), evenly)
    need = counts.clamp(min=1)[:, None] ** -0.5  # a well-described emoji leans less on others
    return normalize(own + need * (SAME * same + NEARBY * nearby))


def _means(vectors: Tensor, groups: Tensor, count: int, weights: Tensor) -> Tensor:
    sums = vectors.new_zeros(count, vectors.shape[1]).index_add_(0, groups, vectors * weights[:, None])
    return sums / groups.bincount(weights, minlength=count).clamp(min=1e-9)[:, None]
