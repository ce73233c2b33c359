"""The one LightningModule of all three recipes."""

from collections.abc import Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from lab.core.labels import visible
from lab.core.vectors import unit
from lab.formats.emoji import is_emoji
from lab.models.emoji2vec import metrics
from lab.models.emoji2vec.config import Emoji2VecSettings
from lab.models.emoji2vec.data import Emoji2VecData
from lab.models.emoji2vec.groups import group_of
from lab.models.emoji2vec.initialisation import from_descriptions
from lab.models.emoji2vec.net import Dense, Net, Softmax, TiedNet
from lab.models.emoji2vec.ranking import Ranker, log_prior
from lab.models.emoji2vec.variants import Variants
from lab.models.emoji2vec.vocabulary import feature_width, terms_of
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch, Vocabulary
from lab.training.module import LabModule, Metrics, Rows, Weights

QUERIES_AT_ONCE = 32
MOST_NEGATIVES = 8192  # past this many terms, each step's softmax takes a sample of them


class Emoji2Vec(Emoji2VecSettings, LabModule):
    data: Emoji2VecData
    net: Net | TiedNet

    def build(self) -> Net | TiedNet:
        self.terms: list[str] = self.vocabulary["terms"]
        self.variants = Variants(self.terms)
        width = feature_width(self.vocabulary)
        shape = len(self.terms), width, self.encoding_dim or width
        if self.tied:
            return TiedNet(*shape, self.dropout)
        net = Net(*shape, self.encoder, self.scorer, self.dense_layers, self.dropout)
        if self.is_default_recipe:
            # The full width has no projection, so a learned one would give the others an edge on validation.
            net.encoder.requires_grad_(self.train_projection)
        return net

    def resolve_defaults(self) -> None:
        self.encoding_dim = self.encoding_dim or self.data.features.width
        self.tied = self.data.means is not None

    def default_epochs(self) -> int:
        return 1 if len(self.data.examples["train"].terms) >= 20_000 else 2

    def initialise(self) -> None:
        data, train = self.data, self.data.examples["train"]
        self.log_counts = torch.from_numpy(train.terms).bincount(minlength=len(self.terms)).clamp(min=1).log()
        if data.means is not None:
            self.net.start_from(data.means)
        elif self.start == "descriptions":
            self.net.start_from(from_descriptions(data.rows, data.corpus, train, data.features))

    def load_weights(self, weights: Weights, vocabulary: Vocabulary) -> None:
        if self.data.fine_tuning and self.scorer == "softmax":
            self.vocabulary["anchor"] = {name: weights[name].copy() for name, _ in self.net.named_parameters()}
        name = "means" if self.tied else "vectors"
        table, earlier = self.net.state_dict()[name].numpy().copy(), weights[name]
        if self.tied and self.data.fine_tuning:  # a term's new descriptions count as much as its earlier ones
            earlier = unit(earlier.astype(np.float32) + table[: len(earlier)])
        table[: len(earlier)] = earlier  # terms that are new since then keep their start
        super().load_weights(weights | {name: table}, vocabulary)

    def teardown(self, stage: str) -> None:
        if isinstance(self.net, TiedNet) and stage == "test":
            self.net.forget_table()

    def task(self) -> str:
        return f"{self.scorer}, ranked as in search"

    def own_optimizer(self) -> torch.optim.Optimizer:
        # Lightning refuses to clip the gradients of a fused optimiser under mixed precision.
        return torch.optim.Adam(self.parameters(), self.lr, fused=not self.trainer.gradient_clip_val)

    def schedule(self, done: float) -> float:
        return 1 - done if self.lr_decay else 1.0

    def training_step(self, batch: Batch) -> Tensor:
        pieces, true, negative = batch
        descriptions, scorer = self.net.encoder(pieces), self.net.scorer
        if isinstance(scorer, Softmax):
            log_counts, sample = self.log_counts.to(self.device), None
            if len(self.terms) > MOST_NEGATIVES:
                sample = torch.cat([true, torch.randint(len(self.terms), (MOST_NEGATIVES // 4,), device=self.device)])
                sample, places = sample.unique(return_inverse=True)
                log_counts, true = log_counts[sample], places[: len(true)]
            logits = scorer.logits(descriptions, self.net.table(sample))
            if self.balanced:  # logit adjustment: a term's frequency need not be learned by its vector
                logits += log_counts
            return F.cross_entropy(logits, true) + self._drift()
        # A description is encoded once for both of its pairs.
        log_odds = scorer(descriptions.repeat(2, 1), self.net.table(torch.cat([true, negative.clamp(min=0)])))
        for_true, for_negative = log_odds.chunk(2)
        return (F.softplus(-for_true) + F.softplus(for_negative) * (negative >= 0)).mean() / 2

    def _drift(self) -> Tensor | float:
        """The L2-SP penalty, under which a fine-tuned term moves only as far as its new descriptions warrant."""
        squares = (
            (self.net.get_parameter(name)[: len(first)] - torch.as_tensor(first, device=self.device)).square().sum()
            for name, first in self.vocabulary.get("anchor", {}).items()
        )
        return self.anchor / len(self.data.examples["train"].terms) * sum(squares)

    def measure(self, batch: Batch) -> Rows:
        pieces, terms, labels, learned, places = batch
        descriptions, scorer, vectors = self.net.encoder(pieces), self.net.scorer, self.net.table()
        if isinstance(scorer, Softmax):
            scores = scorer.log_probability(scorer.lean(descriptions, vectors, learned), vectors, terms)
        else:
            scores = scorer(descriptions, vectors[terms])
        return {"score": scores, "label": labels, "description": descriptions, "place": places}

    def summarise(self, split: str, rows: Rows) -> Metrics:
        scores, labels = rows["score"], rows["label"]
        if isinstance(self.net.scorer, Softmax):
            losses = -scores[labels]
        else:
            losses = F.binary_cross_entropy_with_logits(scores, labels.float(), reduction="none")
        results = {"loss": losses.numpy()}
        if not scores.isfinite().all():  # scikit-learn would refuse them, before the run can say that it has diverged
            return {"loss": float("nan")}
        if split == "val":
            self.net.threshold.fill_(metrics.best_threshold(scores.numpy(), labels.numpy()))
        found = metrics.classification(scores.numpy(), labels.numpy(), float(self.net.threshold))
        # With the dense scorer, ranking takes longer than the epoch.
        if self.scorer != "dense" or split == "test" or "mrr" in self.monitor or "recall" in self.monitor:
            results |= metrics.retrieval(self._ranks(split, rows["description"][labels], rows["place"][labels].numpy()))
        if split == "val":
            self.examples = {f"val/{name}": values for name, values in results.items()} if self.data.held_out else {}
        means = {name: float(values.mean()) for name, values in results.items()}
        return {"loss": means["loss"], **found, **means}

    def _ranks(self, split: str, descriptions: Tensor, places: np.ndarray) -> np.ndarray:
        """Where search puts each example's term, by meaning alone. An emoji's variants count as one."""
        examples, base = self.data.examples[split], self.variants.base
        searches = self._search(descriptions, [examples.texts[place] for place in places])
        return np.array(
            [
                metrics.filtered_rank(
                    scores, base[examples.terms[place]], base[terms_of(self.data.true_pairs, examples.keys[place])]
                )
                for place, scores in zip(places, searches, strict=True)
            ]
        )

    def _search(self, descriptions: Tensor, texts: list[str]) -> Iterator[np.ndarray]:
        """Every term's score, for one encoded text after another."""
        with torch.no_grad():
            scorer, vectors = self.net.scorer, self.net.table().detach()
        projection = self.net.state_dict().get("encoder.projection.weight")
        ranker = Ranker(
            vectors.cpu().numpy(), self.vocabulary, None if projection is None else projection.cpu().numpy()
        )
        for start in range(0, len(texts), QUERIES_AT_ONCE):
            block = descriptions[start : start + QUERIES_AT_ONCE].detach().float()
            if isinstance(scorer, Dense):
                scores = scorer.every(block.to(self.device), vectors).detach().float().cpu().numpy()
            else:
                scores = ranker(block.cpu().numpy(), texts[start : start + QUERIES_AT_ONCE])
            yield from map(self.variants.merged, scores)

    @torch.no_grad()
    def snapshot(self) -> Snapshot:
        vectors = self.net.table().detach()
        metadata = {"name": self.vocabulary["names"]}
        if "codes" in self.vocabulary:
            metadata["code"] = self.vocabulary["codes"]
        groups = self.vocabulary.get("groups") or [group_of(term) if is_emoji(term) else "Other" for term in self.terms]
        if len(set(groups)) > 1:
            metadata["group"] = groups
        # One row for each emoji with all its skin tones: the commonest first, and then the best described.
        described = np.bincount(self.vocabulary["learned"][:, 1], minlength=len(self.terms))
        order = np.lexsort((-described, -log_prior(self.vocabulary)))
        drawn = order[~self.variants.is_toned[order]].tolist()
        colour_by = "group" if "group" in metadata else None
        return Snapshot(self.terms, vectors.float().cpu().numpy(), metadata, drawn, colour_by=colour_by)

    def samples(self) -> dict[str, str]:
        queries, lines = self.data.queries, []
        descriptions = self.net.encoder(self.data.query_pieces.to(self.device))
        for query, scores in zip(queries, self._search(descriptions, queries), strict=True):
            best = [row for row in np.argsort(-scores)[:6] if scores[row] > -np.inf]
            lines.append(f"{query[:60]}: {'  '.join(visible(self.terms[row]) for row in best)}")
        return {"Searches": "\n".join(lines)}
