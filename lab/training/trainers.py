"""Lightning's Trainer as the lab sets it up."""

import io
import logging
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

import numpy as np
import torch
from lightning import Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins import CheckpointIO, TorchCheckpointIO
from lightning.pytorch.plugins.environments import ClusterEnvironment, LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.seed import isolate_rng

from lab.core import storage
from lab.core.config import Config, Range, check, refuse_unknown
from lab.core.errors import LabError
from lab.runs.migration import migrate_checkpoint
from lab.training import hardware
from lab.training.nodes import instantiate


def _duration(value: Any) -> str | None:
    return None if re.fullmatch(r"(?=.*[1-9])\d+(:\d\d){3}", str(value)) else "Use a time above 0, as DD:HH:MM:SS."


# Where the lab needs less than Lightning's own annotation allows.
Count = Annotated[int, Range(1)]
NARROWER: Config = {
    "max_epochs": Count | Literal[-1] | None,
    "max_steps": Count | Literal[-1],
    "limit_train_batches": Annotated[float, Range(1e-9)] | None,
    "max_time": Annotated[str, _duration] | dict | None,
    "accumulate_grad_batches": Count,
    "check_val_every_n_epoch": Count | None,
    "log_every_n_steps": Annotated[int, Range(0)],
    "gradient_clip_val": Annotated[float, Range(0)] | None,
    # The lab starts the processes itself, and each holds the whole model.
    "strategy": Literal["auto", "ddp", "ddp_find_unused_parameters_true", "ddp_find_unused_parameters_false"]
    | DDPStrategy,
}
REFUSED = {
    "callbacks": "Use callbacks=NAME or +callbacks.NAME._target_=CLASS.",
    "logger": "Use logger=NAME, logger=none or +logger.NAME._target_=CLASS.",
    "default_root_dir": "It is the run folder, which hydra.run.dir names.",
    "enable_checkpointing": "Metrics, queries and resume all read a checkpoint.",
    "barebones": "It turns off the checkpoints that metrics, queries and resume read.",
}


class AtomicIO(TorchCheckpointIO):
    """Writes whole files of plain data. Each gets the lab's keys from `describe`, whichever callback saves it."""

    def __init__(self, describe: Callable[[Config], Config] = dict) -> None:
        self.describe = describe

    def save_checkpoint(self, checkpoint: Config, path: Any, storage_options: Any = None) -> None:
        """`storage_options` may list files that get the same bytes first."""
        checkpoint = {key: value for key, value in checkpoint.items() if not key.endswith("hparams_type")}
        for key in checkpoint.keys() & {"hyper_parameters", "datamodule_hyper_parameters"}:
            given, checkpoint[key] = checkpoint[key], {}
            for name, value in given.items():
                with suppress(LabError):  # an object among them is built again from the config
                    checkpoint[key][name] = _plain(value)
        content = io.BytesIO()  # torch hides a full disk behind an error of its own
        torch.save(_plain(checkpoint | self.describe(checkpoint)), content)
        for target in (*(storage_options or ()), Path(path)):
            storage.write(target, content.getbuffer())

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> Config:
        return migrate_checkpoint(torch.load(path, map_location="cpu", weights_only=True))


def _plain(value: Any) -> Any:
    """Paths, NumPy values and the like would be saved, and then fail to load."""
    if type(value) in (str, int, float, bool, bytes, set, Counter, type(None)):
        return value
    if isinstance(value, torch.Tensor | torch.dtype | torch.device):
        return value
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        return torch.from_numpy(np.require(value, None, ["C", "W"])) if isinstance(value, np.ndarray) else value.item()
    if isinstance(value, str | os.PathLike):
        return str(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(each) for key, each in value.items()}
    if type(value) is list and set(map(type, value)) <= {str, int, float, bool}:  # the quick way for a long column
        return value
    if isinstance(value, Sequence):
        return (tuple if isinstance(value, tuple) else list)(map(_plain, value))
    raise LabError(
        f"A checkpoint holds only plain values and tensors, but this one would hold a {type(value).__name__}."
    )


def arguments_from(config: Config) -> Config:
    """The `trainer` section, checked, with its nodes built."""
    hints = get_type_hints(Trainer.__init__) | NARROWER
    for key in config.keys() & REFUSED:
        raise LabError(f"trainer.{key} cannot be set. {REFUSED[key]}")
    refuse_unknown(config, sorted(hints.keys() - REFUSED.keys() - {"return"}), "trainer.")
    arguments = instantiate(config, "trainer")
    for key, value in arguments.items():
        if (key, value) != ("precision", "auto"):
            check(f"trainer.{key}", value, hints[key])
    return arguments


def for_fitting(arguments: Config, processes: int, describe: Callable[[Config], Config], exact: bool) -> Trainer:
    """`processes` on this machine fit the run, and each calls this. `exact` is for the lab's base classes."""
    chosen = hardware.choose(arguments["accelerator"], arguments["devices"], arguments["strategy"])
    nodes = int(os.environ["WORLD_SIZE"]) // processes if TorchElasticEnvironment.detect() else 1
    strategy = arguments["strategy"] if processes * nodes > 1 else "auto"
    if processes * nodes > 1 and strategy in ("auto", "ddp"):
        # Only with the search for unused parameters do three ranks resume to the bit.
        strategy = DDPStrategy(find_unused_parameters=True, broadcast_buffers=not exact)
    ours = {
        "accelerator": chosen.accelerator,
        "devices": chosen.devices if chosen.count == processes else processes,
        "num_nodes": nodes,
        "strategy": strategy,
        "precision": chosen.fast_precision if arguments["precision"] == "auto" else arguments["precision"],
    }
    return _trainer(arguments | ours, describe)


def for_evaluation(arguments: Config, exact: bool) -> Trainer:
    """One process, and float32 for the lab's models, so that metrics do not depend on how a checkpoint was trained."""
    chosen = hardware.choose(arguments.get("accelerator", "auto"), arguments.get("devices", 1))
    keys = ("callbacks", "logger", "default_root_dir", "limit_test_batches", "limit_val_batches", "inference_mode")
    kept = {key: arguments[key] for key in keys if key in arguments}
    if not exact and str(arguments.get("precision")).endswith("true"):
        kept["precision"] = arguments["precision"]
    if not exact and (batches := int(arguments.get("fast_dev_run", 0))):
        kept["limit_test_batches"] = batches
    ours = {"accelerator": chosen.accelerator, "devices": chosen.first, "enable_checkpointing": False}
    return _trainer({"logger": False, "enable_progress_bar": False} | kept | ours)


def _trainer(arguments: Config, describe: Callable[[Config], Config] = dict) -> Trainer:
    plugins = arguments.get("plugins") or []
    plugins = plugins if isinstance(plugins, list) else [plugins]
    if any(isinstance(plugin, CheckpointIO | ClusterEnvironment) for plugin in plugins):
        raise LabError("trainer.plugins cannot replace how the lab writes checkpoints or starts processes.")
    # Named outright, or under SLURM Lightning would take each job of a sweep for a rank.
    environment = TorchElasticEnvironment() if TorchElasticEnvironment.detect() else LightningEnvironment()
    quiet: Config = {"enable_model_summary": False, "num_sanity_val_steps": 0, "enable_autolog_hparams": False}
    arguments = {**quiet, **arguments, "plugins": [*plugins, AtomicIO(describe), environment]}
    try:
        return Trainer(**arguments)
    except (ValueError, TypeError, ImportError) as error:
        raise MisconfigurationException(error) from error


def at_epoch_end(trainer: Trainer) -> bool:
    """Whether a checkpoint that is saved now counts the epoch as finished."""
    epochs: Any = trainer.fit_loop.epoch_progress.total
    return epochs.processed > epochs.completed


def set_logger_step(trainer: Trainer, step: int) -> None:
    """Lightning keeps the loggers' step to itself. A new Trainer starts it at 0, and some resumes lose one."""
    trainer.fit_loop.epoch_loop._batches_that_stepped = step


@contextmanager
def unobtrusive() -> Iterator[None]:
    """Silence Lightning's tips, explain its refusals, and leave the caller's logging, seeds and torch as they were."""
    logs = map(logging.getLogger, ("lightning.pytorch", "lightning.fabric", "hydra.utils"))
    levels = {log: log.level for log in logs}
    threads, deterministic = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    seeds = {name: os.environ.pop(name, None) for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS")}
    with warnings.catch_warnings(), isolate_rng(include_cuda=False):
        warnings.filterwarnings("ignore", module="lightning")
        warnings.filterwarnings("ignore", "Grad strides|Sparse invariant|IProgress|Detected call of `lr_scheduler")
        try:
            for log in levels:
                log.setLevel(logging.CRITICAL)
            yield
        except ModuleNotFoundError as error:  # as a stock callback raises it for an optional package
            raise LabError(error) from error
        except (ValueError, MisconfigurationException) as error:  # some are found only once the batches are counted
            if isinstance(error, ValueError) and "`val_check_interval`" not in str(error):
                raise
            raise LabError(f"Lightning refuses these settings: {' '.join(str(error).split())}") from error
        finally:
            torch.set_num_threads(threads)
            if torch.are_deterministic_algorithms_enabled() != deterministic:  # setting it takes a slow import
                torch.use_deterministic_algorithms(deterministic)
            for log, level in levels.items():
                log.setLevel(level)
            for name, value in seeds.items():
                os.environ.pop(name, None) if value is None else os.environ.update({name: value})
