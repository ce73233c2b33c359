"""The training script: build what a config names, fit it, and finish its folder."""

import copy
import io
import json
import os
from contextlib import ExitStack, nullcontext, redirect_stderr
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import (
    Checkpoint,
    EarlyStopping,
    ModelCheckpoint,
    ProgressBar,
    StochasticWeightAveraging,
    WeightAveraging,
)
from lightning.pytorch.loggers import Logger, TensorBoardLogger, WandbLogger
from lightning.pytorch.utilities.seed import isolate_rng

from lab.callbacks import Projector, projector
from lab.callbacks.checkpointing import Checkpointing
from lab.callbacks.progress import Progress
from lab.callbacks.resuming import EpochState, StepLimit, discard_events
from lab.core import storage
from lab.core.config import Config
from lab.core.errors import LabError
from lab.core.metrics import direction
from lab.launch import provenance, recovery
from lab.reporting.entries import settings, typed_keys
from lab.reporting.map_figure import save_map
from lab.runs import checkpoints, trust
from lab.runs.folders import RunFolder
from lab.runs.migration import FORMAT_VERSION
from lab.runs.run import Run, load
from lab.runs.snapshot import Snapshot
from lab.training import evaluation, hardware, nodes, trainers
from lab.training.module import LabModule

ONLY_FOR_FITTING = Checkpoint | Progress | ProgressBar | WeightAveraging


def fit(folder: RunFolder, config: Config, start: Path | None, processes: int = 1, leads: bool = True) -> None:
    """Take one process's part in a run that goes on from `start`, or begins. Only the leader writes to the folder."""
    with trainers.unobtrusive(), nodes.importable(config["code_dir"]), ExitStack() as cleanup:
        with nullcontext() if leads else redirect_stderr(io.StringIO()):
            module, data = _prepared(config, start)
        exact, fingerprint = isinstance(module, LabModule), evaluation.fingerprint(config, data)
        if start:
            recovery.check_continuation(start, config, fingerprint)
        progress = Progress(config["model"]["monitor"])
        arguments = _trainer_arguments(folder, config, start, progress, exact)

        def describe(checkpoint: Config) -> Config:
            snapshot = vars(_snapshot(module, checkpoint))
            measured = {"task": module.task(), "examples": module.examples} if exact else {"task": "", "examples": {}}
            stored = {"config": config, "fingerprint": fingerprint, "progress": vars(progress.record)}
            return {"format_version": FORMAT_VERSION, "snapshot": snapshot, **measured, **stored}

        trainer = trainers.for_fitting(arguments, processes, describe, exact)
        if leads:
            trust.remember(config)
            recovery.put_in_order(folder, config, start)
            provenance.record(folder, config, str(trainer.strategy.root_device), trainer.world_size, trainer.precision)
            _start_logging(trainer, config, start, cleanup)
        # A `setup` that splits its data at random must split it the same way for the test.
        with hardware.tuned(), isolate_rng(include_cuda=False):
            trainer.fit(module, datamodule=data, ckpt_path=start, weights_only=True)
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            trainer.strategy.barrier()
            torch.distributed.destroy_process_group()
        if leads:
            kept = [each for each in arguments["callbacks"] if not isinstance(each, ONLY_FOR_FITTING)]
            tester = trainers.for_evaluation(arguments | {"callbacks": kept}, exact)
            # Validation saw one process's share of an outside model's data, or tuned weights that were not saved.
            again = (trainer.world_size > 1 and not exact) or any(
                isinstance(c, WeightAveraging) for c in arguments["callbacks"]
            )
            _finish(folder, config, tester, module, data, validate=again)


def _snapshot(module: Any, checkpoint: Config) -> Snapshot:
    """Of the weights that are being saved. Under weight averaging those are not the module's own."""
    if "current_model_state" not in checkpoint:
        return projector.take_snapshot(module)
    own = copy.deepcopy(module.state_dict())
    module.load_state_dict(checkpoint["state_dict"])
    snapshot = copy.deepcopy(projector.take_snapshot(module))
    module.load_state_dict(own)
    return snapshot


def _prepared(config: Config, start: Path | None) -> tuple[Any, Any]:
    """The module and its data. The values that were null until the data was known are filled into `config`."""
    module, data = evaluation.build(config)
    trainer, epochs = config["trainer"], 10
    if isinstance(module, LabModule):
        origin = start or config["init_from"]
        earlier, fine_tuning = load(origin) if origin else None, origin is not None and start is None
        module.vocabulary = earlier.vocabulary if earlier else {}
        module.prepare(data, earlier.weights if earlier and fine_tuning else None, fine_tuning)
        config["model"]["monitor"], epochs = module.monitor, module.default_epochs()
        for node, owner in ((config["model"], module), (config["data"], data)):
            node |= {key: value for key, value in owner.settings().items() if key in node and node[key] is None}
    elif trainer.get("max_steps", -1) != -1 or trainer.get("max_time"):
        epochs = -1
    if trainer.get("max_epochs") is None:
        trainer["max_epochs"] = epochs
    return module, data


def _trainer_arguments(
    folder: RunFolder, config: Config, start: Path | None, progress: Progress, exact: bool
) -> Config:
    arguments, model = trainers.arguments_from(config["trainer"]), config["model"]
    callbacks = [_callback(key, node, folder, model) for key, node in config["callbacks"].items()]
    if config["init_from"] and not start and not exact:
        callbacks.append(_InheritWeights(load(config["init_from"])))
    has_bar = any(isinstance(callback, ProgressBar) for callback in callbacks)
    progress.title = model["name"] if arguments.get("enable_progress_bar", True) and not has_bar else None
    saving = Checkpointing(
        folder.path, progress, model["monitor_mode"], config["checkpoint_seconds"] if exact else None
    )
    return arguments | {
        "callbacks": [
            StepLimit(bool(start and recovery.has_ended(start, config))),
            *callbacks,
            progress,
            *([] if exact else [EpochState()]),
            saving,
        ],
        "logger": [_logger(key, node, folder) for key, node in config["logger"].items()] or False,
        "enable_progress_bar": has_bar,
        "default_root_dir": folder.path,
    }


def _callback(name: str, node: Config, folder: RunFolder, model: Config) -> Callback:
    key, defaults = f"callbacks.{name}", {}
    if (kind := nodes.target(node, key)) is StochasticWeightAveraging:
        raise LabError(
            f"{key} would average the weights only after the last checkpoint. Use Lightning's WeightAveraging."
        )
    if isinstance(kind, type) and issubclass(kind, EarlyStopping | ModelCheckpoint):
        monitor = node.get("monitor") or (model["monitor"] if issubclass(kind, EarlyStopping) else None)
        mode = model["monitor_mode"] if monitor == model["monitor"] else direction(monitor or "") or "min"
        defaults = {"monitor": monitor, "mode": mode}
        if issubclass(kind, ModelCheckpoint):  # a folder of its own, since it may write a last.ckpt too
            dirpath = folder.path / (node.get("dirpath") or "checkpoints")
            node = node | {
                "dirpath": str(dirpath / name if dirpath.resolve() == folder.last.parent.resolve() else dirpath)
            }
    return _expected(nodes.instantiate(node, key, **defaults), Callback, key)


def _logger(name: str, node: Config, folder: RunFolder) -> Logger:
    key, save_dir = f"logger.{name}", os.path.normpath(folder.path / (node.get("save_dir") or "."))
    node = node | ({"save_dir": save_dir} if "save_dir" in node else {})
    return _expected(nodes.instantiate(node, key, save_dir=save_dir), Logger, key)


def _start_logging(trainer: Trainer, config: Config, start: Path | None, cleanup: ExitStack) -> None:
    step = checkpoints.read(start, "global_step")["global_step"] if start else 0
    for logger in trainer.loggers:
        if isinstance(logger, TensorBoardLogger):  # its hyperparameters are written at the end, with the best metrics
            discard_events(Path(logger.log_dir), step)
        else:
            logger.log_hyperparams(settings(config))
        if isinstance(logger, WandbLogger):  # or the next job of a sweep would log into the same run
            cleanup.callback(logger.experiment.finish)


def _expected(built: Any, base: type, key: str) -> Any:
    if not isinstance(built, base):
        raise LabError(f"{key} is a {type(built).__name__}, and no Lightning {base.__name__}.")
    return built


class _InheritWeights(Callback):
    """`init_from` for an outside model, which may have no network before its `setup`."""

    def __init__(self, ancestor: Run) -> None:
        self.ancestor = ancestor

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        try:
            module.load_state_dict(torch.load(self.ancestor.checkpoint, "cpu", weights_only=True)["state_dict"])
        except RuntimeError as error:
            raise LabError(f"The weights of init_from do not fit this model: {' '.join(str(error).split())}") from error
        if projector.take_snapshot(module).tokens != self.ancestor.tokens:
            raise LabError("The rows of init_from are those of other tokens than this model's. Train it afresh.")


def _finish(folder: RunFolder, config: Config, tester: Trainer, module: Any, data: Any, validate: bool) -> None:
    if not folder.best.exists():  # it never validated, or the best one was damaged
        storage.write(folder.best, folder.last.read_bytes())
    step, progress = checkpoints.read(folder.best, "global_step", "progress").values()
    trainers.set_logger_step(tester, step)
    validate = (validate or not progress["metrics"]) and config["trainer"].get("limit_val_batches") != 0
    measured = evaluation.measure(tester, module, data, folder.best, validate)
    run = load(folder.best)  # only now, or a large table would be in memory once more while testing
    run.config = config  # newer than the checkpoint's if the run has been trained further
    run.metrics = run.metrics | measured
    save_map(run)
    for callback in tester.callbacks:  # type: ignore[attr-defined]
        if isinstance(callback, Projector) and not callback.final:
            # The tab opens with five columns, which the whole config would fill with defaults.
            chosen = {"model.name", "model.encoding_dim", "seed", *typed_keys(config)}
            hparams = {key: value for key, value in settings(config).items() if key in chosen}
            projector.publish(callback.folder or folder.tensorboard, run.snapshot, step, hparams, run.metrics)
    storage.write(folder.metrics_file, json.dumps(run.metrics, indent=2) + "\n")  # last: it marks the run finished
    folder.earlier_metrics_file.unlink(missing_ok=True)
