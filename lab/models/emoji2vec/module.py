"""The one LightningModule of all three recipes."""

import torch
import torch.nn.functional as F
from torch import Tensor

from lab.core.labels import visible
from lab.models.emoji2vec import metrics
from lab.models.emoji2vec.config import Emoji2VecSettings
from lab.models.emoji2vec.data import Emoji2VecData
from lab.models.emoji2vec.net import Dense, Net, Softmax
from lab.models.emoji2vec.vocabulary import rows_to_show
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch, Vocabulary
from lab.training.module import LabModule, Metrics, Rows, Weights

MOST_RIVALS = 8192  # past this many terms, each step's softmax takes a sample of them


class Emoji2Vec(Emoji2VecSettings, LabModule):
    data: Emoji2VecData
    net: Net

    def build(self) -> Net:
        self.terms: list[str] = self.vocabulary["terms"]
        self.shown = rows_to_show(self.vocabulary)
        width = self.vocabulary["centre" if "centre" in self.vocabulary else "word_vectors"].shape[-1]
        return Net(len(self.terms), width, self.settings())

    def resolve_defaults(self) -> None:
        self.encoding_dim = self.encoding_dim or self.data.reader.width

    def initialise(self) -> None:
        if self.start == "descriptions":
            self.net.start_from(self.data.start)

    def load_weights(self, weights: Weights, vocabulary: Vocabulary) -> None:
        vectors = self.net.vectors.detach().numpy().copy()
        vectors[: len(weights["vectors"])] = weights["vectors"]  # terms that are new since then keep their start
        super().load_weights(weights | {"vectors": vectors}, vocabulary)

    def task(self) -> str:
        return self.scorer

    def own_optimizer(self) -> torch.optim.Optimizer:
        # Lightning refuses to clip the gradients of a fused optimiser under mixed precision.
        return torch.optim.Adam(self.parameters(), self.lr, fused=not self.trainer.gradient_clip_val)

    def schedule(self, done: float) -> float:
        return 1 - done if self.lr_decay else 1.0

    def training_step(self, batch: Batch) -> Tensor:
        pieces, true, false = batch
        descriptions, scorer, vectors = self.net.encoder(pieces), self.net.scorer, self.net.vectors
        if isinstance(scorer, Softmax):
            if len(vectors) <= MOST_RIVALS:
                return F.cross_entropy(scorer.logits(descriptions, vectors), true)
            rivals = torch.cat([true, torch.randint(len(vectors), (MOST_RIVALS // 4,), device=self.device)])
            rivals, places = rivals.unique(return_inverse=True)
            return F.cross_entropy(scorer.logits(descriptions, F.embedding(rivals, vectors)), places[: len(true)])
        # A description is encoded once for both of its pairs.
        log_odds = scorer(descriptions.repeat(2, 1), F.embedding(torch.cat([true, false.clamp(min=0)]), vectors))
        for_true, for_false = log_odds.chunk(2)
        return (F.softplus(-for_true) + F.softplus(for_false) * (false >= 0)).mean() / 2

    def measure(self, batch: Batch) -> Rows:
        pieces, terms, holds, learned = batch
        descriptions, scorer, vectors = self.net.encoder(pieces), self.net.scorer, self.net.vectors
        if isinstance(scorer, Dense) and not self.trainer.testing:  # ranking would take longer than the epoch
            return {"score": scorer(descriptions, vectors[terms]), "holds": holds}
        if isinstance(scorer, Softmax):
            descriptions = scorer.lean(descriptions, vectors, learned)
        scores = scorer.every(descriptions, vectors)
        score = scores.gather(1, terms[:, None])
        # The pair itself is among the ties, and the others count half.
        rank = ((scores > score).sum(dim=1) + (scores >= score).sum(dim=1) + 1) / 2
        return {"score": score[:, 0], "holds": holds, "rank": rank}

    def summarise(self, split: str, rows: Rows) -> Metrics:
        scores, holds = rows["score"], rows["holds"]
        if isinstance(self.net.scorer, Softmax):
            loss = -scores[holds].mean()
        else:
            loss = F.binary_cross_entropy_with_logits(scores, holds.float())
        if split == "val":
            self.net.threshold.fill_(metrics.best_threshold(scores.numpy(), holds.numpy()))
        found = metrics.classification(scores.numpy(), holds.numpy(), float(self.net.threshold))
        ranked = metrics.retrieval(rows["rank"][holds].numpy()) if "rank" in rows else {}
        return {"loss": float(loss), **found, **ranked}

    def snapshot(self) -> Snapshot:
        vectors = self.net.vectors.detach()
        if isinstance(self.net.scorer, Softmax):
            vectors = self.net.scorer.points(vectors)
        names = self.vocabulary["names"]
        return Snapshot(self.terms, vectors.float().cpu().numpy(), {"name": names}, self.shown)

    def samples(self) -> dict[str, str]:
        shown = self.shown
        descriptions = self.net.encoder(self.data.query_pieces.to(self.device))
        best = self.net.scorer.every(descriptions, self.net.vectors[shown]).topk(min(6, len(shown))).indices.tolist()
        answers = ("  ".join(visible(self.terms[shown[place]]) for place in places) for places in best)
        return {
            "Searches": "\n".join(f"{q[:60]}: {found}" for q, found in zip(self.data.queries, answers, strict=True))
        }
