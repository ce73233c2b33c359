"""Bringing what an earlier release stored up to today's format. It happens in memory: the files stay as they are."""

import copy
from typing import Any

from lab.core.config import Config

FORMAT_VERSION = 2

# For each model of format 1: its classes, and the keys that make today's code read and train as it did then.
_MODEL_KEYS: dict[str, Config] = {
    "char2vec": {"_target_": "lab.models.char2vec.module.Char2Vec"},
    "emoji2vec": {
        "_target_": "lab.models.emoji2vec.module.Emoji2Vec",
        "balanced": False,
        "train_projection": True,
        "tied": False,
    },
    "script_lstm": {"_target_": "lab.models.script_lstm.module.ScriptLSTM", "context_span": 0},
}
_DATA_KEYS: dict[str, Config] = {
    "char2vec": {
        "_target_": "lab.models.char2vec.data.Char2VecData",
        "format": "raw",
        "columns": None,
        "multigraphs": None,
        "alphabet": "all",
    },
    "emoji2vec": {
        "_target_": "lab.models.emoji2vec.data.Emoji2VecData",
        "own_names": False,
        "sort_rows": False,
    },
    "script_lstm": {
        "_target_": "lab.models.script_lstm.data.ScriptLSTMData",
        "format": "raw",
    },
}
_SNAPSHOT_KEYS: dict[str, Config] = {
    "char2vec": {"euclidean": True, "layout": "pca", "colour_by": "class"},
    "script_lstm": {"colour_by": "speaker"},
}
_TENSORBOARD = {"save_dir": ".", "name": "tensorboard", "version": "", "default_hp_metric": False}
_SECTIONS: Config = {
    "callbacks": {
        "projector": {"_target_": "lab.callbacks.Projector", "final": False},
        "samples": {"_target_": "lab.callbacks.Samples"},
    },
    "logger": {"tensorboard": {"_target_": "lightning.pytorch.loggers.TensorBoardLogger", **_TENSORBOARD}},
    "tags": [],
    "code_dir": None,
}


def migrate_config(config: Config) -> Config:
    if "_target_" in config["model"]:
        return config
    name = config["model"]["name"]
    data = {key: value for key, value in config["data"].items() if key != "name"}
    changed = {"model": _MODEL_KEYS.get(name, {}) | config["model"], "data": _DATA_KEYS.get(name, {}) | data}
    return copy.deepcopy(config | changed | _SECTIONS)


def migrate_checkpoint(checkpoint: dict[str, Any]) -> dict[str, Any]:
    """Changes it in place, as Lightning's hooks must."""
    if checkpoint.get("format_version") == 1:
        config = checkpoint["config"] = migrate_config(checkpoint["config"])
        model, name = config["model"], config["model"]["name"]
        checkpoint["snapshot"] |= _SNAPSHOT_KEYS.get(name, {})
        if name == "char2vec":
            checkpoint["vocabulary"] |= {"window": config["data"]["window"], "are_sounds": False}
        if name == "emoji2vec" and model["encoder"] == "sentence":
            digest = checkpoint["fingerprint"].partition(":reader=")[2].partition(":")[0]
            checkpoint["vocabulary"]["encoder"] = {"digest": digest}
        if name == "script_lstm":
            checkpoint["vocabulary"]["kind"] = config["data"]["tokens"]
        checkpoint["progress"]["stopped"] = False
        checkpoint |= {
            "format_version": FORMAT_VERSION,
            "task": {"char2vec": f"window {config['data'].get('window')}", "emoji2vec": model.get("scorer")}.get(
                name, ""
            ),
            "hyper_parameters": model,
            "examples": {},
            "batches_done": checkpoint["progress"]["step"],
        }
    return checkpoint
