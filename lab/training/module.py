"""The LightningModule that the built-in models extend. It resumes to the bit from any step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from lab.core.config import Config, map_leaves
from lab.core.errors import LabError, note
from lab.runs.migration import migrate_checkpoint
from lab.runs.snapshot import Snapshot
from lab.training.data import Batch, LabData, Vocabulary, global_seed
from lab.training.nodes import instantiate
from lab.training.ranks import Ranks, interleave

Rows = dict[str, Tensor]
Metrics = dict[str, float]
Weights = dict[str, np.ndarray]
RATES = ("lr", "initial_lr", "max_lr", "min_lr", "base_lrs", "_last_lr")  # where torch keeps multiples of the rate


class LabModule(LightningModule, ABC):
    """A model lists its settings as its first base class, and writes `training_step` and the abstract methods."""

    net: nn.Module
    data: Any  # a LabData, from `prepare` on
    optimizer: Any
    scheduler: Any
    scheduler_interval: Any
    settings: Callable[[], Config]

    def __init__(self) -> None:
        super().__init__()
        self.seed, self.ranks = global_seed(), Ranks()
        self.monitor, self.monitor_mode = "val/loss", "min"  # for a plateau scheduler
        self.vocabulary: Vocabulary = {}
        self.batches_done, self.total_batches = 0, math.inf
        self.hidden_state: Tensor | None = None  # (rows, ...), from one batch to the next; None as evaluation starts
        self.examples: dict[
            str, np.ndarray
        ] = {}  # for sweeps: `summarise` leaves each validation example's result here
        self._note_settings()

    @abstractmethod
    def build(self) -> nn.Module:
        """The network for `self.vocabulary`. There may be no data, as in `load_from_checkpoint`."""

    @abstractmethod
    def own_optimizer(self) -> Optimizer:
        """Used unless `optimizer` is a node or a function."""

    @abstractmethod
    def measure(self, batch: Batch) -> Rows:
        """Results for each row of a validation or test batch. Runs in float32."""

    @abstractmethod
    def summarise(self, split: str, rows: Rows) -> Metrics:
        """Metrics, "loss" among them, from the results of all rows on the CPU.

        What is tuned on "val" goes into a buffer of the net, and so into the checkpoint.
        """

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    def resolve_defaults(self) -> None:
        """Fill in the settings, of the module and of `self.data`, that are None until the data is known."""

    def default_epochs(self) -> int:
        """What the lab takes for trainer.max_epochs=null."""
        return 10

    def initialise(self) -> None:
        """Give a new network its starting weights from `self.data`."""

    def load_weights(self, weights: Weights, vocabulary: Vocabulary) -> None:
        """Take over weights that were trained on `vocabulary`, from which `self.vocabulary` may have grown."""
        self.net.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})

    def schedule(self, done: float) -> float:
        """The factor on the learning rate once this share of training is done, unless there is a `scheduler`."""
        return 1.0

    def task(self) -> str:
        """What the metrics measure, beyond data and vocabulary. Runs that differ in it are not ranked together."""
        return ""

    def embedding(self) -> tuple[list[str], Tensor]:
        snapshot = self.snapshot()
        return snapshot.tokens, torch.from_numpy(snapshot.vectors.copy())

    # Building

    def prepare(self, data: LabData, weights: Weights | None = None, fine_tuning: bool = False) -> None:
        """Read the data and build the network for it. Weights that the module has, or is given, are kept."""
        if getattr(self, "data", None) is data:
            return
        if weights is None and hasattr(self, "net"):
            weights = {name: weight.cpu().numpy() for name, weight in self.net.state_dict().items()}
        data.read(self, fine_tuning)
        earlier, self.vocabulary, self.data = self.vocabulary, data.vocabulary, data
        if trains := list(data.source) != ["test"]:
            self.resolve_defaults()
        if not data.held_out:
            self.monitor = self.monitor.replace("val/", "train/", 1)
        self._note_settings()
        self.net = self.build()
        if trains:
            self.initialise()
        if weights:
            self.load_weights(weights, earlier)

    def setup(self, stage: str) -> None:
        if not isinstance(self.trainer.datamodule, LabData):  # type: ignore[attr-defined]
            raise LabError(
                f"{type(self).__name__} takes its vocabulary from its own DataModule. Pass that to the Trainer."
            )
        self.ranks = Ranks(self.trainer.global_rank, self.trainer.world_size)

    def __getstate__(self) -> dict[str, Any]:
        """A copy, such as weight averaging makes, leaves out the data, which leads to the whole Trainer."""
        return super().__getstate__() | {"data": None, "ranks": Ranks()}

    def _note_settings(self) -> None:
        # Only plain values, so that loading a checkpoint never builds an object that it names.
        plain = {
            key: value for key, value in self.settings().items() if not isinstance(value, dict) and not callable(value)
        }
        self.hparams.update(plain)

    # Training

    def configure_optimizers(self) -> Any:
        if self.optimizer is None or isinstance(self.optimizer, str):
            optimizer = self.own_optimizer()
        else:
            optimizer = _built(self.optimizer, "model.optimizer", self.parameters(), lr=self.hparams["lr"])
        if self.scheduler is None:
            scheduler, interval = _OwnSchedule(optimizer, self._factor), "step"
        else:
            scheduler = _built(self.scheduler, "model.scheduler", optimizer, **self._scheduler_defaults(optimizer))
            interval = self.scheduler_interval
        schedule = {"scheduler": scheduler, "interval": interval}
        if isinstance(scheduler, ReduceLROnPlateau):
            schedule |= {"interval": "epoch", "monitor": self.monitor, "strict": False}
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def _scheduler_defaults(self, optimizer: Optimizer) -> Config:
        node = self.scheduler if isinstance(self.scheduler, dict) else {}
        if node.keys() & {"max_lr", "base_lr"}:
            note("model.scheduler has rates of its own, which take the place of model.lr.")
        if node.get("_target_", "").endswith("OneCycleLR"):
            steps = {} if "epochs" in node else {"total_steps": int(self.trainer.estimated_stepping_batches)}
            return {"max_lr": [group["lr"] for group in optimizer.param_groups], **steps}
        return {"mode": self.monitor_mode} if node.get("_target_", "").endswith("Plateau") else {}

    @property
    def share_done(self) -> float:
        """Of the whole schedule, by whichever of the Trainer's limits comes first."""
        by_steps = self.global_step / self.trainer.max_steps if self.trainer.max_steps > 0 else 0
        return min(1, max(by_steps, self.batches_done / self.total_batches))

    def _factor(self, step: int) -> float:
        has_end = self.total_batches < math.inf or self.trainer.max_steps > 0
        return self.schedule(self.share_done) if has_end else 1.0

    def lr_scheduler_step(self, scheduler: Any, metric: Any) -> None:
        if not isinstance(scheduler, ReduceLROnPlateau):  # Lightning would step that one after the checkpoint is saved
            scheduler.step()

    def on_train_start(self) -> None:
        epochs = self.trainer.max_epochs or -1
        self.total_batches = epochs * self.trainer.num_training_batches if epochs > 0 else math.inf
        if self.global_step == 0:  # a module may be fitted more than once
            self.batches_done = 0
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, _OwnSchedule):
                config.scheduler.update()

    def on_before_batch_transfer(self, batch: Batch, dataloader_idx: int) -> Batch:
        if self.trainer.training:
            self._batch_rows = len(batch[0])
        # Every process must take part in every training step, even if that repeats a row.
        return tuple(self.ranks.shard(rows, at_least_one=self.trainer.training) for rows in batch)

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        seed = hash((self.seed, self.batches_done, self.global_rank))  # the same in every process and run
        torch.default_generator.manual_seed(seed)  # a hundred times cheaper than torch.manual_seed
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(seed)
        self.batches_done += 1

    def on_before_backward(self, loss: Tensor) -> None:
        if self.data.held_out:  # or the name is that of the loss on the training sample
            loss = loss.detach() * self.trainer.accumulate_grad_batches
            self.log("train/loss", loss, on_step=True, on_epoch=False, batch_size=1)

    # Evaluation

    def validation_step(self, batch: Batch) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._measured.append(self.measure(batch) if len(batch[0]) else {})

    def on_validation_epoch_start(self) -> None:
        self._measured: list[Rows] = []
        self._training_state, self.hidden_state = self.hidden_state, None

    def on_validation_epoch_end(self) -> None:
        self.hidden_state = self._training_state
        mine = [{name: values.cpu() for name, values in rows.items()} for rows in self._measured]
        batches = list(zip(*self.ranks.gather(mine), strict=True))  # [batch][rank]
        rows = {
            name: torch.cat([interleave([shard[name] for shard in shards if shard]) for shards in batches])
            for name in batches[0][0]
        }
        split = "test" if self.trainer.testing else "val"
        prefix = split if self.data.held_out else "train"
        metrics = {f"{prefix}/{name}": float(value) for name, value in self.summarise(split, rows).items()}
        self.log_dict(metrics, batch_size=1)  # every process has the same figures
        for config in self.trainer.lr_scheduler_configs if not self.trainer.sanity_checking else ():
            if config.reduce_on_plateau and self.trainer.state.fn == "fit":
                config.scheduler.step(self.trainer.callback_metrics.get(self.monitor, math.nan))  # type: ignore[arg-type]

    test_step = validation_step
    on_test_epoch_start = on_validation_epoch_start
    on_test_epoch_end = on_validation_epoch_end

    # Checkpoints

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        state = self.hidden_state
        if state is not None:
            state = interleave(self.ranks.gather(state.detach().cpu()))[: self._batch_rows]
        vocabulary = map_leaves(self.vocabulary, np.ndarray, lambda array: torch.from_numpy(array.copy()))
        checkpoint |= {"vocabulary": vocabulary, "carried": state, "batches_done": self.batches_done}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if not hasattr(self, "net"):  # `load_from_checkpoint`
            if checkpoint.get("format_version") == 1:  # it kept its settings in the config alone
                stored = migrate_checkpoint(checkpoint)["hyper_parameters"]
                vars(self).update({key: stored[key] for key in self.settings() if key in stored})
                self._note_settings()
            if any(isinstance(value, dict) for value in checkpoint["hyper_parameters"].values()):
                raise LabError("This checkpoint's settings name code. The lab opens only checkpoints of plain data.")
            self.vocabulary = map_leaves(checkpoint["vocabulary"], Tensor, lambda tensor: tensor.cpu().numpy())
            self.net = self.build()
        elif self.trainer.state.fn == "fit":
            self._resume(migrate_checkpoint(checkpoint))

    def _resume(self, checkpoint: dict[str, Any]) -> None:
        self.batches_done = checkpoint["batches_done"]
        if (state := checkpoint["carried"]) is not None:
            self._batch_rows = len(state)
            self.hidden_state = self.ranks.shard(state, at_least_one=True).to(self.trainer.strategy.root_device)
        # Lightning would restore the old rate without a word.
        if (before := checkpoint["hyper_parameters"].get("lr")) and before != self.hparams["lr"]:
            for each in [*checkpoint["optimizer_states"][0]["param_groups"], *checkpoint["lr_schedulers"]]:
                for key in each.keys() & RATES:
                    each[key] = (np.array(each[key]) * self.hparams["lr"] / before).tolist()


class _OwnSchedule(LambdaLR):
    """It has no state, so a finished run that is given more epochs rejoins the longer schedule and learns again."""

    def update(self) -> None:
        for group, rate in zip(self.optimizer.param_groups, self.base_lrs, strict=True):
            group["lr"] = rate * self.lr_lambdas[0](self.last_epoch)

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        pass


def _built(setting: Any, key: str, first: Any, **defaults: Any) -> Any:
    if isinstance(setting, dict) and "schedulers" in setting:  # SequentialLR and ChainedScheduler
        inner = [_built(each, key, first) for each in setting["schedulers"]]
        return instantiate(setting | {"schedulers": inner, "optimizer": first, "_partial_": False}, key)
    return setting(first, **defaults) if callable(setting) else instantiate(setting, key, first, **defaults)
