"""The stages of a job: read its data, fit its model, and finish its folder."""

import json
import pkgutil
from pathlib import Path

import torch
from lightning import Callback

from lab import models
from lab.core import storage
from lab.core.config import Config
from lab.core.errors import LabError
from lab.formats import datasets
from lab.reporting.maps import save_map
from lab.runs import checkpoints
from lab.runs import run as runs
from lab.runs.folders import RunFolder
from lab.training import board, evaluation, memory, trainers
from lab.training.checkpointing import Checkpointing
from lab.training.data import LabData, load_data
from lab.training.divergence import StopOnNaN
from lab.training.pace import Pace
from lab.training.progress_bar import ProgressBar


def prepare(config: Config, start: Path | None) -> LabData:
    """Read the data for a run that goes on from the checkpoint `start`, or begins, and settle `config` on it."""
    source = datasets.locate(config["data"]["path"], config["dataset"], config["data_dir"])
    origin = start or config["init_from"]
    stored = checkpoints.read(Path(origin), "vocabulary", "fingerprint") if origin else {}
    data = load_data(config, source, stored.get("vocabulary"))
    if start and data.fingerprint != stored["fingerprint"]:
        raise LabError(
            f"The corpus {config['data']['path'] or config['dataset']} is not the one that this run was trained on. "
            "Point data.path= at the original, or fine-tune with: lab train init_from=RUN data.path=FILE"
        )
    pkgutil.resolve_name(models.spec(config["model"]["name"]).module).settle(config, data)
    return data


def fit(folder: RunFolder, data: LabData, start: Path | None, processes: int = 1) -> None:
    config = data.config
    torch.manual_seed(config["seed"])
    module = evaluation.build_module(data)
    if config["init_from"] and not start:
        module.load_weights(runs.load(config["init_from"]).weights)
    callbacks: list[Callback] = [StopOnNaN(), Pace(), board.Board(folder), Checkpointing(folder)]
    if config["trainer"]["enable_progress_bar"]:
        callbacks.append(ProgressBar())
    trainer = trainers.for_fitting(config, callbacks, processes)
    with memory.recycled(), trainers.refusals_explained():
        trainer.fit(module, datamodule=data, ckpt_path=start, weights_only=True)


def finish(folder: RunFolder, data: LabData) -> runs.Run:
    if not folder.best.exists():  # it never validated, or the best one was damaged
        storage.write(folder.best, folder.last.read_bytes())
    run = runs.load(folder.best)
    run.config = data.config  # newer than the checkpoint's if the run has been trained further
    run.metrics = evaluation.measure(run, data)
    save_map(run)
    board.publish(run)
    storage.write(folder.metrics_file, json.dumps(run.metrics, indent=2) + "\n")  # last: it marks the run finished
    return run
