"""The one LightningModule of all three recipes."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lab.core.config import Config
from lab.core.labels import visible
from lab.models.emoji2vec import metrics
from lab.models.emoji2vec.data import DescriptionData
from lab.models.emoji2vec.net import Dense, Net, Softmax
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch
from lab.training.module import LabModule, Metrics, Rows

MOST_RIVALS = 8192  # past this many terms, each step's softmax takes a sample of them


class Emoji2Vec(LabModule):
    data: DescriptionData
    net: Net

    def __init__(self, config: Config, data: DescriptionData) -> None:
        super().__init__(config, data)
        self.terms: list[str] = data.vocabulary["terms"]
        self.net = Net(len(self.terms), data.reader.width, config["model"])
        if config["model"]["start"] == "descriptions" and "train" in data.examples:
            self.net.start_from(data.start)

    @classmethod
    def settle(cls, config: Config, data: DescriptionData) -> None:
        model = config["model"]
        model["encoding_dim"] = model["encoding_dim"] or data.reader.width

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        vectors = self.net.vectors.detach().numpy().copy()
        vectors[: len(weights["vectors"])] = weights["vectors"]  # terms that are new since then keep their start
        super().load_weights(weights | {"vectors": vectors})

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.config["model"]["lr"], fused=True)

    def schedule(self, done: float) -> float:
        return 1 - done if self.config["model"]["lr_decay"] else 1.0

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
        names = self.data.vocabulary["names"]
        return Snapshot(self.terms, vectors.float().cpu().numpy(), {"name": names}, self.data.shown)

    @torch.no_grad()
    def notes(self) -> dict[str, str]:
        shown = self.data.shown
        descriptions = self.net.encoder(self.data.query_pieces.to(self.device))
        best = self.net.scorer.every(descriptions, self.net.vectors[shown]).topk(min(6, len(shown))).indices.tolist()
        answers = ("  ".join(visible(self.terms[shown[place]]) for place in places) for places in best)
        return {
            "Searches": "\n".join(f"{q[:60]}: {found}" for q, found in zip(self.data.queries, answers, strict=True))
        }
