"""The callback that keeps a module's `progress`, and derives each step's randomness and learning rate from it."""

import time
from typing import Any

import torch
from lightning import Callback, Trainer


class Pace(Callback):
    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        # Read before a checkpoint overwrites them, so that a new model.lr takes effect on resume.
        self.rates = [group["lr"] for group in _groups(trainer)]

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        progress = module.progress
        progress.parameters = sum(weight.numel() for weight in module.parameters() if weight.requires_grad)
        # Given both limits, Lightning loses an epoch on resume. It gets max_epochs, and max_steps is kept here.
        limits = (
            (trainer.max_epochs or 0) * trainer.num_training_batches,
            module.config["trainer"].get("max_steps", -1) * trainer.accumulate_grad_batches,
        )
        progress.total = int(min(limit for limit in limits if limit > 0))
        trainer.should_stop = progress.step >= progress.total
        self.started = time.perf_counter() - progress.seconds

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, batch_idx: int) -> None:
        progress = module.progress
        seed = hash((module.config["seed"], progress.step, trainer.global_rank))  # the same in every process and run
        torch.default_generator.manual_seed(seed)  # a hundred times cheaper than torch.manual_seed
        if module.device.type != "cpu":
            torch.get_device_module(module.device).manual_seed(seed)
        factor = module.schedule(progress.step / progress.total)
        for group, rate in zip(_groups(trainer), self.rates, strict=True):
            group["lr"] = rate * factor

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        progress = module.progress
        progress.step += 1
        progress.metrics = {}
        progress.seconds = time.perf_counter() - self.started
        trainer.should_stop |= progress.step >= progress.total

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        progress = module.progress
        earlier = [point for point in progress.history if point["step"] < progress.step]
        progress.history = [*earlier, {"step": progress.step, "epoch": trainer.current_epoch + 1, **progress.metrics}]
        if trainer.is_global_zero:
            with torch.autocast(module.device.type, enabled=False):
                progress.notes = module.notes()
        progress.seconds = time.perf_counter() - self.started


def _groups(trainer: Trainer) -> list[dict[str, Any]]:
    return [group for optimizer in trainer.optimizers for group in optimizer.param_groups]
