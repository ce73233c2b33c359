"""script_lstm for Lightning: its optimiser, its schedule and its metrics."""

import math

import numpy as np
import torch
from torch import Tensor

from lab.core.errors import LabError
from lab.models.script_lstm import neural_cache
from lab.models.script_lstm.config import ScriptLSTMSettings, by_size, learning_rate
from lab.models.script_lstm.data import PADDING, ScriptLSTMData
from lab.models.script_lstm.generator import Generator
from lab.models.script_lstm.net import LanguageModel
from lab.models.script_lstm.optimizer import MuonWithAdamW
from lab.models.script_lstm.sampling import Sampler
from lab.models.script_lstm.transfer import carry_over
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch, Vocabulary
from lab.training.module import LabModule, Metrics, Rows, Weights

WARM_UP, COOL_DOWN = 0.03, 0.6  # shares of the schedule
MATRIX_RATE, MATRIX_DECAY = 0.032, 6  # factors on model.lr and model.weight_decay, for orthogonalised updates
SAMPLE_WORDS = 60


class ScriptLSTM(ScriptLSTMSettings, LabModule):
    net: LanguageModel
    data: ScriptLSTMData

    def build(self) -> LanguageModel:
        assert self.hidden_dim is not None and self.dropout is not None and self.context_span is not None
        return LanguageModel(
            torch.tensor(self.vocabulary["counts"], dtype=torch.float32),
            self.encoding_dim,
            self.hidden_dim,
            self.layers,
            self.cell,
            self.dropout,
            self.tied,
            adaptive=self.softmax == "banded",
            context_span=self.context_span,
        )

    def default_epochs(self) -> int:
        return int(by_size("max_epochs", len(self.data.ids["train"])))

    def resolve_defaults(self) -> None:
        data, own_optimizer = self.data, isinstance(self.optimizer, str)
        if not own_optimizer and self.weight_decay is not None:
            raise LabError("model.weight_decay is for the model's own optimisers. Use model.optimizer.weight_decay.")
        for key in ("hidden_dim", "context_span", "dropout", *(["weight_decay"] if own_optimizer else [])):
            if getattr(self, key) is None:
                setattr(self, key, by_size(key, len(data.ids["train"])))
        if self.lr is None:
            self.lr = learning_rate(len(data.ids["train"]), self.vocabulary.get("inherited_size", 0))

    def load_weights(self, weights: Weights, vocabulary: Vocabulary) -> None:
        fresh = {name: weight.numpy() for name, weight in self.net.state_dict().items()}
        super().load_weights(carry_over(weights, vocabulary, fresh, self.vocabulary["tokens"]), vocabulary)

    def own_optimizer(self) -> torch.optim.Optimizer:
        lr, decay = self.hparams["lr"], self.weight_decay or 0.0
        weights = dict(self.net.named_parameters())
        vectors = [weights.pop(name) for name in list(weights) if weights[name].ndim == 1]
        matrices = [weights.pop(name) for name in list(weights) if name.startswith(("rnn.", "projection.", "context."))]
        groups = [
            {"params": list(weights.values()), "weight_decay": decay},  # the tables
            {"params": vectors, "weight_decay": 0.0},
            {"params": matrices, "weight_decay": decay},
        ]
        if self.optimizer == "whitened":
            groups[-1] |= {"whiten": True, "lr": lr * MATRIX_RATE, "weight_decay": decay * MATRIX_DECAY}
        return MuonWithAdamW(groups, lr, torch.bfloat16 if self.trainer.precision == "bf16-mixed" else torch.float32)

    def schedule(self, done: float) -> float:
        return min(0.1 + done / WARM_UP, 1, (1 - done) / COOL_DOWN)

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        batch = super().on_before_batch_transfer(batch, dataloader_idx)
        self.counted = self.net.softmax.count(batch[1])
        return batch

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        if batch_idx == 0:
            self.hidden_state = None
        return -self._read(batch)[0].mean()

    def measure(self, batch: Batch) -> Rows:
        starting = self.hidden_state is None
        log_p, states = self._read(batch)
        if starting:
            self.cache = neural_cache.NeuralCache(self.cache_size, like=states, xp=torch)
            self.hits = torch.empty_like(self.cache.votes)
        votes, targets = self.cache.vote(states), batch[1]
        self.cache.remember(targets)
        hits = torch.eq(targets[:, :, None].float(), self.cache.words, out=self.hits)
        return {"target": targets, "log_p": log_p, "for_word": hits.mul_(votes).sum(2), "votes": votes.sum(2)}

    def summarise(self, split: str, rows: Rows) -> Metrics:
        real = rows["target"] != PADDING
        log_p, for_word, votes = (rows[name][real].double() for name in ("log_p", "for_word", "votes"))
        evidence = log_p.exp().clamp(min=1e-300).numpy(), for_word.numpy(), votes.numpy()
        if split == "val":
            self.net.cache_settings.copy_(torch.tensor(neural_cache.tune(*evidence)))
            windows = rows["log_p"][real.all(1)]  # neighbouring tokens are no independent examples
            self.examples = {"val/loss": -windows.mean(1).numpy()}
        return {
            "loss": -log_p.mean().item(),
            "perplexity": (-log_p.mean()).exp().item(),
            "perplexity_cached": math.exp(neural_cache.mixed_loss(*evidence, *self.net.cache_settings.tolist())),
            "unknown_share": (rows["target"][real] == self.data.unknown).double().mean().item(),
            "vocabulary_size": len(self.net.table),
        }

    def snapshot(self) -> Snapshot:
        vocabulary = self.vocabulary
        metadata = {"frequency": vocabulary["counts"].tolist(), "speaker": vocabulary["speakers"].tolist()}
        drawn = np.flatnonzero(vocabulary["counts"]).tolist()
        return Snapshot(
            vocabulary["tokens"], self.net.table.detach().cpu().numpy(), metadata, drawn, colour_by="speaker"
        )

    def samples(self) -> dict[str, str]:
        if not all(map(math.isfinite, self.trainer.callback_metrics.values())):
            return {}
        weights = {name: weight.cpu().numpy() for name, weight in self.net.state_dict().items()}
        sampler = Sampler(self.temperature, self.top_k, None, np.random.default_rng(0))
        (sentences,) = Generator(self.vocabulary, weights, self.cache_size).write("", SAMPLE_WORDS, sampler)
        return {"Generated script": "".join(sentences)}

    def _read(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The targets' log-probabilities and the states that predict them, rows first."""
        inputs, targets = (ids.T.clamp(min=0).contiguous() for ids in batch)
        log_p, states, self.hidden_state = self.net(inputs, targets, self.counted, self.hidden_state)
        return log_p.T, states.transpose(0, 1)
