"""script_lstm for Lightning: its optimiser, its schedule and its metrics."""

import math

import numpy as np
import torch
from torch import Tensor

from lab.core.errors import LabError
from lab.models.script_lstm import metrics, neural_cache
from lab.models.script_lstm.batches import PADDING
from lab.models.script_lstm.config import ScriptLSTMSettings, by_size, learning_rate
from lab.models.script_lstm.data import ScriptLSTMData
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
        return LanguageModel.of(torch.tensor(self.vocabulary["counts"], dtype=torch.float32), self)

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
        if self.hidden_state is None:
            self.score = metrics.Scorer(self.cache_size)
        return self.score(batch[1], *self._read(batch))

    def summarise(self, split: str, rows: Rows) -> Metrics:
        if split == "val":
            self.net.cache_settings.copy_(torch.tensor(neural_cache.tune(*metrics.evidence(rows))))
            windows = rows["log_p"][(rows["target"] != PADDING).all(1)]  # neighbouring tokens are not independent
            self.examples = {"val/loss": -windows.mean(1).numpy()}
        return metrics.summarise(rows, self.net, self.vocabulary["tokens"])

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
        log_p, states, self.hidden_state = self.net.read(batch[0], batch[1], self.counted, self.hidden_state)
        return log_p, states
