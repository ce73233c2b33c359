"""Lightning's Trainer as the lab sets it up."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.fabric.utilities.exceptions import MisconfigurationException
from lightning.pytorch.plugins.environments import LightningEnvironment, TorchElasticEnvironment
from lightning.pytorch.strategies import DDPStrategy

from lab.core.config import Config
from lab.core.errors import LabError
from lab.training import hardware
from lab.training.checkpointing import AtomicIO


def for_fitting(config: Config, callbacks: list[Callback], processes: int) -> Trainer:
    """`processes` is the number on this machine that fit the run, each of which calls this."""
    chosen = hardware.choose(config["trainer"])
    arguments = {key: value for key, value in config["trainer"].items() if key != "max_steps"}  # Pace keeps that one
    nodes = int(os.environ["WORLD_SIZE"]) // processes if TorchElasticEnvironment.detect() else 1
    # Only with the search for unused parameters do three ranks resume to the bit.
    ddp = DDPStrategy(find_unused_parameters=True, broadcast_buffers=False)
    arguments |= {
        "accelerator": chosen.accelerator,
        "devices": chosen.devices if chosen.count == processes else processes,
        "num_nodes": nodes,
        "strategy": ddp if processes * nodes > 1 else "auto",
        "precision": chosen.fast_precision if arguments["precision"] == "auto" else arguments["precision"],
        "callbacks": callbacks,
    }
    return _trainer(arguments)


def for_evaluation(config: Config) -> Trainer:
    """One process in float32, so that a checkpoint's metrics do not depend on how it was trained."""
    chosen = hardware.choose(config["trainer"])
    return _trainer({"accelerator": chosen.accelerator, "devices": chosen.first})


def _trainer(arguments: dict[str, Any]) -> Trainer:
    # Named outright, or under SLURM Lightning would take each job of a sweep for a rank.
    environment = TorchElasticEnvironment() if TorchElasticEnvironment.detect() else LightningEnvironment()
    ours: dict[str, Any] = {
        "plugins": [AtomicIO(), environment],
        "logger": False,
        "enable_model_summary": arguments.get("enable_model_summary", False),
        "enable_checkpointing": "callbacks" in arguments,
        "enable_progress_bar": False,
        "num_sanity_val_steps": 0,
        "use_distributed_sampler": False,
    }
    with refusals_explained():
        return Trainer(**arguments | ours)


@contextmanager
def refusals_explained() -> Iterator[None]:
    """Lightning checks some settings only once it knows the number of batches."""
    try:
        yield
    except (ValueError, MisconfigurationException) as error:
        if isinstance(error, ValueError) and "`val_check_interval`" not in str(error):
            raise
        raise LabError(f"Lightning refuses the trainer settings: {' '.join(str(error).split())}") from error


@contextmanager
def unobtrusive() -> Iterator[None]:
    """Silence Lightning's tips and warnings, and leave the caller's logging and torch as they were."""
    levels = {log: log.level for log in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric"))}
    threads, deterministic = torch.get_num_threads(), torch.are_deterministic_algorithms_enabled()
    with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
        warnings.filterwarnings("ignore", module="lightning")
        warnings.filterwarnings("ignore", "Grad strides|Sparse invariant|IProgress")
        try:
            for log in levels:
                log.setLevel(logging.ERROR)
            yield
        finally:
            torch.set_num_threads(threads)
            if torch.are_deterministic_algorithms_enabled() != deterministic:  # setting it takes a slow import
                torch.use_deterministic_algorithms(deterministic)
            for log, level in levels.items():
                log.setLevel(level)
