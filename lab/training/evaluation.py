"""Measuring a checkpoint on held-out data."""

import copy
import pkgutil
from pathlib import Path

from lab import models
from lab.core.config import enforce
from lab.core.errors import LabError
from lab.formats import datasets
from lab.formats.text import encoding_rule
from lab.runs.run import Run
from lab.training import trainers
from lab.training.data import LabData, load_data
from lab.training.module import LabModule, Metrics


def build_module(data: LabData) -> LabModule:
    return pkgutil.resolve_name(models.spec(data.config["model"]["name"]).module)(data.config, data)


def measure(run: Run, data: LabData) -> Metrics:
    """Validation and test metrics. Validation also tunes, so it runs first if this checkpoint has not had it."""
    module = build_module(data)
    module.load_weights(run.weights)
    module.progress.metrics = dict(run.progress["metrics"])
    trainer = trainers.for_evaluation(data.config)
    if not module.progress.metrics and list(data.source) != ["test"]:
        trainer.validate(module, datamodule=data, verbose=False)
    trainer.test(module, datamodule=data, verbose=False)
    return module.progress.metrics


def evaluate(run: Run, file: Path | None, encoding: str) -> Metrics:
    config = copy.deepcopy(run.config)
    config["trainer"] |= {"accelerator": "auto", "devices": 1}  # it may have been trained on other hardware
    with trainers.unobtrusive():
        if file:
            config["data"]["encoding"] = encoding  # the corpus's own would misread a UTF-8 file without a word
            enforce(config, {"data.encoding": encoding_rule})
            data = load_data(config, {"test": datasets.files_at(file)}, run.vocabulary)
        else:
            data = load_data(
                config, datasets.locate(config["data"]["path"], config["dataset"], config["data_dir"]), run.vocabulary
            )
            if data.fingerprint != run.fingerprint:
                raise LabError("The corpus has changed since this run, so its test split is gone. Name a file.")
        return {name: value for name, value in measure(run, data).items() if name.startswith("test/")}
