"""Where training starts: each term at its descriptions, drawn towards the emoji with related code points."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lab.formats.emoji import bare, is_emoji
from lab.formats.glossaries import Pair
from lab.models.emoji2vec import concepts
from lab.models.emoji2vec.examples import Examples
from lab.models.emoji2vec.features import Pieces, SentenceFeatures, WordFeatures
from lab.models.emoji2vec.pairs import Corpus

SAME, NEARBY = 0.7, 1.2  # the pull of a shared code point, and of those around it
REACH = 2.0  # in code points; Unicode encoded emoji in runs of one theme


def from_descriptions(
    rows: dict[str, int], corpus: Corpus, train: Examples, features: SentenceFeatures | WordFeatures
) -> Tensor:
    """Where the training descriptions put each term, (terms, width)."""
    shape, pairs = (len(rows), features.width), corpus.splits["train"]
    is_usage = np.array([pair in corpus.usage for pair in pairs])
    defining = np.flatnonzero(~is_usage)
    meanings = _directions(shape, train.pieces, train.terms, defining)
    if is_usage.any():  # a mean of their own, so that many messages do not drown what an emoji shows
        uses = torch.from_numpy(np.bincount(train.terms[is_usage], minlength=len(rows))).float()
        trust = (uses / 16).sqrt().clamp(max=2.5)[:, None]
        meanings += trust * _directions(shape, train.pieces, train.terms, np.flatnonzero(is_usage))
    if isinstance(features, SentenceFeatures) and (joined := _joined(pairs, corpus)):
        pieces = features([*joined.values()], _joined(corpus.before_extra.get("train", ()), corpus).values())
        meanings += _directions(shape, pieces, np.array([rows[term] for term in joined]), np.arange(len(joined)))
    counts = np.bincount(train.terms[defining if len(defining) else slice(None)], minlength=len(rows))
    return starting_vectors([*rows], meanings, torch.from_numpy(counts).float())


def tied_means(rows: dict[str, int], corpus: Corpus, train: Examples, width: int) -> Tensor:
    """For a tied net, (terms, width) in half precision."""
    weights = np.array([concepts.weight_of(text) for text in train.texts], np.float32)
    means = _directions((len(rows), width), train.pieces, train.terms, np.arange(len(weights)), weights)
    for glossary in corpus.glossaries:
        concepts.draw_to_broader(means.numpy(), rows, glossary.broader)
    return means.half()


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


def _joined(pairs: Iterable[Pair], corpus: Corpus) -> dict[str, str]:
    """Read as one text, descriptions settle each other's sense: "mouse" beside "click" or beside "rodent"."""
    lists = defaultdict(list)
    for pair in pairs:
        if pair not in corpus.usage:
            lists[pair.term].append(pair.description)
    return {term: ", ".join(texts) for term, texts in lists.items() if len(texts) > 1}


def _directions(
    shape: tuple[int, int], pieces: Pieces, terms: np.ndarray, places: np.ndarray, weights: np.ndarray | None = None
) -> Tensor:
    """For each term, the mean direction of its texts among those at `places`."""
    sums = torch.zeros(shape)
    for at in np.array_split(places, len(places) // 512 + 1) if len(places) else ():  # blocks that stay in the cache
        directions = normalize(torch.from_numpy(pieces(at)).sum(dim=1))
        directions *= 1 if weights is None else torch.from_numpy(weights[at, None])
        sums.index_add_(0, torch.from_numpy(terms[at]), directions)
    return normalize(sums, out=sums)


def _means(vectors: Tensor, groups: Tensor, count: int, weights: Tensor) -> Tensor:
    sums = vectors.new_zeros(count, vectors.shape[1]).index_add_(0, groups, vectors * weights[:, None])
    return sums / groups.bincount(weights, minlength=count).clamp(min=1e-9)[:, None]
