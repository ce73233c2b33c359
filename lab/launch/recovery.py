"""Finding the checkpoint that a run goes on from, whatever state a crash or a bad disk has left its folder in."""

import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.core import storage
from lab.core.config import Config
from lab.core.errors import LabError, note
from lab.launch import inheritance
from lab.runs import checkpoints
from lab.runs.checkpoints import is_whole
from lab.runs.folders import RunFolder, folder_of

LIMITS = ("max_epochs", "max_steps", "max_time")


def starting_point(folder: RunFolder, config: Config) -> Path | None:
    present = [path for path in (folder.last, folder.best) if path.exists()]
    for path in present:
        if is_whole(path):
            if path == folder.best and _cannot_go_on(path):
                return named_start(config)
            if path != present[0]:
                note(f"{present[0]} is truncated or corrupted. Going on from {path.name}.")
            return path
    if present:
        raise LabError(
            f"Every checkpoint in {folder.last.parent} is truncated or corrupted. Delete them to start over."
        )
    return named_start(config)


def _cannot_go_on(checkpoint: Path) -> bool:
    """An outside model goes on only from an epoch's end, or it would meet some samples twice and others never."""
    stored = checkpoints.read(checkpoint, "epoch_state", "loops")
    epochs = stored["loops"]["fit_loop"]["epoch_progress"]["total"]
    return stored["epoch_state"] is not None and epochs["processed"] < epochs["started"]


def named_start(config: Config) -> Path | None:
    if config["ckpt_path"] is None:
        return None
    checkpoints.verify(path := Path(config["ckpt_path"]))
    if checkpoints.read(path, "callbacks")["callbacks"] is None:
        raise LabError(f"{path} holds only weights, and no optimiser. Start afresh from them with init_from=")
    if _cannot_go_on(path):
        note(f"{path} is from within an epoch. The rest of that epoch is drawn anew, so some samples may come twice.")
    return path


def check_continuation(start: Path, config: Config, fingerprint: str) -> None:
    stored = checkpoints.read(start, "config", "epoch", "fingerprint")
    inheritance.refuse_changes(stored["config"], config)  # config.yaml may have been edited
    if fingerprint != stored["fingerprint"]:
        raise LabError(
            f"The corpus {config['data'].get('path') or config['dataset']} is not the one that this run was trained "
            "on, or this release reads it differently. Point data.path= at the original, or fine-tune with: "
            "lab train init_from=RUN data.path=FILE"
        )
    if 0 < config["trainer"]["max_epochs"] <= stored["epoch"]:
        epoch = stored["epoch"] + 1
        raise LabError(f"This run has reached epoch {epoch}, so trainer.max_epochs must be at least {epoch}.")


def has_ended(start: Path, config: Config) -> bool:
    """Whether training stopped at this checkpoint, and nothing that could have stopped it has changed since."""
    stored = checkpoints.read(start, "config", "progress")
    before, after = ([each["callbacks"], *map(each["trainer"].get, LIMITS)] for each in (stored["config"], config))
    return stored["progress"]["stopped"] and before == after


def goes_further(folder: RunFolder, stored: Config, config: Config) -> bool:
    """Whether `config` asks more of a finished run. If another limit would stop it at once, that is an error."""
    before, after = stored["trainer"], config["trainer"]

    def limit(trainer: Config, key: str) -> float:
        return value if isinstance(value := trainer.get(key), int) and value > 0 else math.inf

    more_time = before.get("max_time") != after.get("max_time")
    latest = checkpoints.read(folder.last if is_whole(folder.last) else folder.best, "progress", "loops", "global_step")
    cut_short = latest["progress"]["step"] < latest["progress"]["total"]
    if not more_time and all(limit(after, key) <= limit(before, key) for key in ("max_epochs", "max_steps")):
        return cut_short and stored["callbacks"] != config["callbacks"]  # one of them may have stopped it
    reached = {
        "max_steps": latest["global_step"] >= limit(after, "max_steps"),
        "max_time": "max_time" in before and not more_time and cut_short,
        "max_epochs": _epochs_done(latest) >= limit(after, "max_epochs") and is_whole(folder.last),
    }
    for key in filter(reached.get, reached):
        raise LabError(f"This run has reached its trainer.{key}={after[key]}. Raise that too.")
    return True


def _epochs_done(checkpoint: Config) -> int:
    return checkpoint["loops"]["fit_loop"]["epoch_progress"]["total"]["processed"]


def own_files(folder: RunFolder) -> list[Path]:
    named = (folder.path / name for name in ("train.log", "provenance.json"))
    return [folder.config_file, folder.metrics_file, folder.last.parent, folder.tensorboard, *named]


@contextmanager
def undone_on_failure(folder: RunFolder, start: Path | None) -> Iterator[None]:
    """A job that fails before it has saved any progress leaves its folder as it found it: finished, or not there."""
    found = {file: file.read_bytes() for file in (folder.config_file, folder.metrics_file) if file.exists()}
    loggers, step = [name for name in ("csv", "lightning_logs") if not (folder.path / name).exists()], _step(start)
    try:
        yield
    except Exception:
        if not any(is_whole(saved) and _step(saved) > step for saved in (folder.last, folder.best)):
            for file, content in found.items():
                if not file.exists() or file.read_bytes() != content:
                    storage.write(file, content)
            for made in [] if found else own_files(folder) + [folder.path / name for name in loggers]:
                shutil.rmtree(made, ignore_errors=True) if made.is_dir() else made.unlink(missing_ok=True)
        raise


def _step(checkpoint: Path | None) -> int:
    return checkpoints.read(checkpoint, "progress")["progress"]["step"] if checkpoint else 0


def put_in_order(folder: RunFolder, config: Config, start: Path | None) -> None:
    """Leave `start` as last.ckpt, a best.ckpt that is whole or none, and no remains of an interrupted write."""
    if folder.finished:
        folder.metrics_file.replace(folder.earlier_metrics_file)
    folder.write_config(config)
    for partial in folder.path.rglob(".*.partial"):
        partial.unlink()
    if folder.best.exists() and not is_whole(folder.best):
        note(f"{folder.best} is truncated or corrupted. The best is chosen again, from last.ckpt onward.")
        folder.best.unlink()
    if start is None:
        return
    if not folder.best.exists() and (earlier := _best_so_far(start)):
        storage.write(folder.best, earlier.read_bytes())
    if start != folder.last:
        storage.write(folder.last, start.read_bytes())


def _best_so_far(start: Path) -> Path | None:
    """The best.ckpt beside a checkpoint if it is of the same history, else the checkpoint itself if it has a score."""
    ours = checkpoints.read(start, "progress")["progress"]
    sibling = folder_of(start).best
    if sibling.exists() and is_whole(sibling):
        history = checkpoints.read(sibling, "progress")["progress"]["history"]
        if history == ours["history"][: len(history)]:
            return sibling
    return start if ours["metrics"] else None
