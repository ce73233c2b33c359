"""Building a run's module and data from its config, and measuring a checkpoint on held-out data."""

from pathlib import Path
from typing import Any

from lightning import LightningDataModule, LightningModule, Trainer, seed_everything
from lightning.pytorch.callbacks import LambdaCallback
from lightning.pytorch.utilities.model_helpers import is_overridden
from lightning.pytorch.utilities.seed import isolate_rng

from lab.core import cache
from lab.core.config import Config
from lab.core.errors import LabError
from lab.formats import datasets
from lab.runs.run import LABS_MODEL_KEYS, Run
from lab.training import nodes, trainers
from lab.training.data import LabData
from lab.training.module import LabModule, Metrics


def build(config: Config) -> tuple[Any, Any]:
    """The module, and the DataModule unless the module brings its own loaders."""
    seed_everything(config["seed"], workers=True, verbose=False)
    named = {key: config[key] for key in ("dataset", "data_dir") if config[key] is not None}
    data = None
    if config["data"]:
        is_ours = isinstance(kind := nodes.target(config["data"], "data"), type) and issubclass(kind, LabData)
        data = nodes.instantiate(config["data"] | (named if is_ours else {}), "data")
    node = {key: value for key, value in config["model"].items() if key not in LABS_MODEL_KEYS}
    if isinstance(kind := nodes.target(node, "model"), type) and issubclass(kind, LabModule):
        node["_recursive_"] = False  # it builds its optimiser and scheduler once it has parameters
    module = nodes.instantiate(node, "model")
    for key, built, base in (("model", module, LightningModule), ("data", data, LightningDataModule)):
        if built is not None and not isinstance(built, base):
            raise LabError(f"{key}._target_={config[key]['_target_']} is no lightning.{base.__name__}.")
    if not hasattr(module, "embedding"):
        raise LabError(f"{node['_target_']} needs a method embedding(), which returns its tokens and their vectors.")
    if isinstance(module, LabModule):
        module.monitor, module.monitor_mode = config["model"]["monitor"], config["model"]["monitor_mode"]
    return module, data


def fingerprint(config: Config, data: Any) -> str:
    if isinstance(data, LabData):
        return data.fingerprint
    path = config["data"].get("path")
    return cache.digest(datasets.files_at(Path(path))) if isinstance(path, str) and Path(path).exists() else ""


def measure(trainer: Trainer, module: Any, data: Any, checkpoint: Path | None, validate: bool) -> Metrics:
    """Validation also tunes, so it runs first and the test keeps its weights."""
    metrics: Metrics = {}
    for stage, step, loader in ((trainer.validate, "validation_step", "val"), (trainer.test, "test_step", "test")):
        has_loader = any(is_overridden(f"{loader}_dataloader", owner) for owner in (module, data) if owner is not None)
        if (validate or loader == "test") and has_loader and is_overridden(step, module):
            with isolate_rng(include_cuda=False):  # so that each stage's `setup` splits the data alike
                for results in stage(module, datamodule=data, ckpt_path=checkpoint, verbose=False) or ():
                    metrics |= results
            if isinstance(module, LabModule):  # another module's `setup` may build a new network for each stage
                checkpoint = None
    return metrics


def evaluate(run: Run, config: Config, source: datasets.Source | None) -> Metrics:
    """The test metrics of a run's checkpoint, on its own split or on the whole of `source`."""
    with trainers.unobtrusive(), nodes.importable(config["code_dir"]):
        module, data = build(config)
        if exact := isinstance(module, LabModule):
            data.source = source or {}
            module.vocabulary = run.vocabulary
            module.prepare(data, run.weights)
        elif source:
            raise LabError("Only the built-in models can be evaluated on another file. Leave FILE out.")
        if not source and fingerprint(config, data) != run.fingerprint:
            raise LabError("The corpus has changed since this run, so its test split is gone. Name a file.")
        if not exact:  # its `setup` may act only for fitting, so start to fit, and stop before the first step
            halt = LambdaCallback(on_fit_start=lambda trainer, _: setattr(trainer, "should_stop", True))
            with isolate_rng(include_cuda=False):
                trainers.for_evaluation({"callbacks": [halt]}, exact).fit(module, datamodule=data)
        trainer = trainers.for_evaluation({}, exact)
        metrics = measure(trainer, module, data, None if exact else run.checkpoint, not source and not run.metrics)
    return {name: value for name, value in metrics.items() if name.startswith("test")} or metrics or run.metrics
