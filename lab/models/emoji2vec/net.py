"""An encoder makes a vector of a description, a table holds one for each term, and a scorer compares the two.

A description arrives as (pieces, width), padded with zeros: its word vectors, or one sentence vector.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence


class Net(nn.Module):
    threshold: Tensor  # the score from which a pair counts as true

    def __init__(
        self, terms: int, width: int, dim: int, encoder: str, scorer: str, dense_layers: int = 1, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.encoder = (BiGRU if encoder == "bigru" else Sum)(width, dim, dropout)
        self.vectors = nn.Parameter(torch.empty(terms, dim).uniform_(-0.05, 0.05))
        self.scorer: Softmax | Dot | Dense
        match scorer:
            case "softmax":
                self.scorer = Softmax(dim)
            case "dot":
                self.scorer = Dot()
            case "dense":
                self.scorer = Dense(dim, dense_layers, dropout)
        self.register_buffer("threshold", torch.zeros(()))

    def table(self, rows: Tensor | None = None) -> Tensor:
        """The vectors of these terms, or of all, where the scorer wants them: on the sphere for a softmax."""
        vectors = self.vectors if rows is None else F.embedding(rows, self.vectors)
        return self.scorer.points(vectors) if isinstance(self.scorer, Softmax) else vectors

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        """Put the terms at these places (terms, width) of the descriptions' space, except those that are zero."""
        assert isinstance(self.encoder, Sum)
        if isinstance(projection := self.encoder.projection, nn.Linear):
            _fit_projection(projection, vectors)
        known = vectors.any(dim=1)
        self.vectors[known] = projection(vectors[known])


class TiedNet(nn.Module):
    """A term is the mean of its descriptions, and one projection is learned for terms and descriptions alike.

    A glossary has too few descriptions of each term to move its vector by, but enough in all to learn which
    directions tell the terms of its field apart. What is learned does not grow with their number.
    """

    means: Tensor
    points: Tensor
    projected_by: Tensor
    threshold: Tensor

    def __init__(self, terms: int, width: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.encoder, self.scorer = Sum(width, dim, dropout), Softmax(dim)
        self.encoder.projection = nn.Linear(width, dim, bias=False)
        self.register_buffer("means", torch.zeros(terms, width, dtype=torch.float16))
        self.register_buffer("threshold", torch.zeros(()))
        # The whole table is kept for as long as the projection stays the same.
        self.register_buffer("points", torch.empty(terms, dim), persistent=False)
        self.register_buffer("projected_by", torch.full((dim, width), torch.nan), persistent=False)

    def table(self, rows: Tensor | None = None) -> Tensor:
        projection = self.encoder.projection
        assert isinstance(projection, nn.Linear)
        weight = projection.weight
        if rows is not None or torch.is_grad_enabled():
            return self.scorer.points(projection(self.means[slice(None) if rows is None else rows].to(weight.dtype)))
        if not torch.equal(self.projected_by, weight):
            with torch.autocast(weight.device.type, enabled=False):
                for means, points in zip(self.means.split(4096), self.points.split(4096), strict=True):
                    points.copy_(self.scorer.points(projection(means.to(weight.dtype))))
            self.projected_by.copy_(weight)
        return self.points

    def forget_table(self) -> None:
        """Frees its memory, since new pages take none until they are written."""
        self.points = torch.empty_like(self.points)
        self.projected_by.fill_(torch.nan)

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        projection = self.encoder.projection
        assert isinstance(projection, nn.Linear)
        self.means = vectors.half()
        if projection.in_features == projection.out_features:
            nn.init.eye_(projection.weight)
        else:
            _fit_projection(projection, vectors[:: len(vectors) // 20_000 + 1].float())


def _fit_projection(projection: nn.Linear, vectors: Tensor) -> None:
    nn.init.orthogonal_(projection.weight)
    if projection.out_features < projection.in_features:  # the directions in which the terms differ most
        projection.weight.copy_(torch.linalg.eigh(vectors.T @ vectors)[1].T.flip(0)[: projection.out_features])
    projection.weight /= projection(vectors).norm(dim=1).mean().clamp(min=1e-6)


# Encoders: (batch, pieces, width) -> (batch, dim)


class Sum(nn.Module):
    def __init__(self, width: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.projection = nn.Identity() if dim == width else nn.Linear(width, dim, bias=False)

    def forward(self, pieces: Tensor) -> Tensor:
        return self.projection(self.dropout(pieces.sum(dim=1)))


class BiGRU(nn.Module):
    def __init__(self, width: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.gru = nn.GRU(width, dim, bidirectional=True)

    def forward(self, pieces: Tensor) -> Tensor:
        # Most descriptions have one or two words, so padding would be most of the work.
        lengths = pieces.any(dim=2).sum(dim=1).clamp(min=1).cpu()
        words = pack_padded_sequence(pieces, lengths, batch_first=True, enforce_sorted=False)
        _, last = self.gru(words._replace(data=self.dropout(words.data)))  # (2, batch, dim)
        return last.sum(dim=0)


# Scorers. In Dot and Dense, `forward` gives the log-odds that a pair is true, for row against row.


class Softmax(nn.Module):
    """The log-probability of a term among all, by cosine or, in one or two dimensions, by distance as on the map."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.on_sphere = dim > 2

    def points(self, vectors: Tensor) -> Tensor:
        return F.normalize(vectors, dim=-1) if self.on_sphere else vectors

    def lean(self, descriptions: Tensor, terms: Tensor, learned: Tensor) -> Tensor:
        """Halfway to the terms that training gave for the same text: "dessert" is 🍰, so it may well be 🍩 too.

        `terms` are points. `learned` has their rows, (batch, most), padded with -1.
        """
        own, present = self.points(descriptions), learned >= 0
        shares = present / present.sum(dim=1, keepdim=True).clamp(min=1)
        theirs = (terms[learned] * shares[..., None]).sum(dim=1)
        return torch.where(present.any(dim=1, keepdim=True), (own + self.points(theirs)) / 2, own)

    def logits(self, descriptions: Tensor, terms: Tensor) -> Tensor:
        """(batch, terms), for terms that are points already."""
        descriptions = self.points(descriptions)
        if self.on_sphere:
            return 10 * descriptions @ terms.T
        return 10 * (descriptions @ terms.T - terms.square().sum(dim=1) / 2)

    def log_probability(self, descriptions: Tensor, terms: Tensor, rows: Tensor) -> Tensor:
        """Of each description's term in `rows`. Equal descriptions in a row share the sum over all terms."""
        is_new = F.pad((descriptions[1:] != descriptions[:-1]).any(dim=1), (1, 0), value=True)
        # In blocks, since whole rows of logits for 100,000 terms leave hundreds of megabytes of the heap in pieces.
        sums = [self.logits(descriptions[is_new], block).logsumexp(dim=1) for block in terms.split(4096)]
        own = self.logits(descriptions, terms[rows]).diagonal()
        return own - torch.stack(sums).logsumexp(dim=0)[is_new.cumsum(dim=0) - 1]


class Dot(nn.Module):
    def forward(self, descriptions: Tensor, terms: Tensor) -> Tensor:
        return (descriptions * terms).sum(dim=1)


class Dense(nn.Module):
    def __init__(self, dim: int, layers: int, dropout: float) -> None:
        super().__init__()
        width = 2 * dim
        self.dropout = nn.Dropout(dropout)
        self.first = nn.Linear(width, width)
        self.rest = nn.Sequential()
        for outputs in [width] * (layers - 1) + [2]:
            self.rest.extend([nn.ReLU(inplace=True), nn.Dropout(dropout), nn.Linear(width, outputs)])

    def forward(self, descriptions: Tensor, terms: Tensor) -> Tensor:
        return self._log_odds(self.first(self.dropout(torch.cat([terms, descriptions], dim=1))))

    def every(self, descriptions: Tensor, terms: Tensor) -> Tensor:
        """Each description against each term, (batch, terms)."""
        # The first layer is linear in each half of its input, so each half goes through it once.
        of_terms, of_descriptions = self.first.weight.chunk(2, dim=1)
        terms, descriptions = terms @ of_terms.T, F.linear(descriptions, of_descriptions, self.first.bias)
        scores = terms.new_empty(len(descriptions), len(terms))
        for row, description in zip(scores, descriptions, strict=True):
            row.copy_(self._log_odds(terms + description))
        return scores

    def _log_odds(self, hidden: Tensor) -> Tensor:
        # Cross-entropy of a 2-way softmax is the logistic loss of the difference of its two logits.
        false, true = self.rest(hidden).unbind(dim=1)
        return true - false
