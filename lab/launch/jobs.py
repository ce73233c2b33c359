"""One job in one folder, from its config to a finished run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from lab.core import signals, storage
from lab.core.config import Config
from lab.core.errors import LabError, Stopped, note
from lab.launch import checks, inheritance, provenance, recovery, workers
from lab.models.run import ModelRun, load_model
from lab.runs import checkpoints, trust
from lab.runs.folders import RunFolder, typed


def start(folder: RunFolder, config: Config) -> ModelRun | None:
    """Train a new run. Under torchrun, only rank 0 has one to return."""
    try:
        if not config["ckpt_path"]:
            checks.check_new(config)
        checks.complete(config)
        checks.check_config(config)
        origin = recovery.named_start(config)
        if workers.is_follower():
            return _carry_out(folder, config, origin)
        with _claimed(folder):
            if any(path.exists() for path in recovery.own_files(folder)):
                raise LabError(
                    f"{folder.path} already holds a run, or files with the names of a run's. Choose another folder, "
                    f"or go on with: lab resume {typed(folder.path)}"
                )
            with recovery.undone_on_failure(folder, origin), provenance.logged(folder):
                trust.remember(config)
                folder.write_config(config)  # before the slow imports, so that a run killed in them can be resumed
                return _carry_out(folder, config, origin)
    finally:
        with suppress(OSError):
            folder.path.rmdir()  # only if empty: a refused job leaves nothing behind


def resumed_config(folder: RunFolder, overrides: Sequence[str], composed: Config, trusted: bool) -> Config | None:
    """The config with which a run goes on, or None if it has finished and is asked for nothing more."""
    stored = folder.config()
    config = inheritance.apply_overrides(stored, overrides, composed)
    if folder.finished and checkpoints.is_whole(folder.best) and not recovery.goes_further(folder, stored, config):
        return None
    trust.require(stored, config, trusted)
    return config


def resume(folder: RunFolder, config: Config | None) -> ModelRun | None:
    if config is None:
        limit = f"trainer.max_epochs={folder.config()['trainer']['max_epochs']}"
        note(f"{folder.path} has finished with {limit}, and is left as it is. To train it further, raise that.")
        return load_model(folder.path)
    if (corpus := config["data"].get("path")) and "://" not in str(corpus) and not Path(str(corpus)).exists():
        raise LabError(f"The corpus {corpus} is gone. Say where it is: lab resume {typed(folder.path)} data.path=...")
    checks.check_config(config)
    if workers.is_follower():
        return _carry_out(folder, config, recovery.starting_point(folder, config))
    with _claimed(folder):
        origin = recovery.starting_point(folder, config)
        with recovery.undone_on_failure(folder, origin), provenance.logged(folder):
            return _carry_out(folder, config, origin)


def _carry_out(folder: RunFolder, config: Config, start: Path | None) -> ModelRun | None:
    with signals.postponed():  # some libraries swallow whatever interrupts their import
        processes = workers.local_count(config["trainer"])
        if here := processes == 1 or workers.under_torchrun():
            from lab.launch.fit import fit
    if here:
        fit(folder, config, start, processes, leads=not workers.is_follower())
    else:
        workers.run(folder, config, start, processes)
    if workers.is_follower():
        return None
    run = load_model(folder.path)
    run.config = folder.config()  # newer than best.ckpt's, if the run has been trained further and got no better
    return run


@contextmanager
def _claimed(folder: RunFolder) -> Iterator[None]:
    """Hold the folder against other processes, and tell a user who stops the job how to go on."""
    lock = filelock.FileLock(folder.path / ".lock", timeout=0)
    try:
        with lock, signals.handled_by(signals.stop_now):
            yield
    except filelock.Timeout as error:
        raise LabError(f"Another process is training {folder.path}. Wait for it, or stop it.") from error
    except Stopped as stop:
        raise Stopped(stop.signum, f"Go on with: lab resume {typed(folder.path)}") from None
    except OSError as error:
        raise storage.unwritable(Path(error.filename or folder.path), error, verb="use") from error
    finally:
        with suppress(OSError):
            if not folder.holds_run:
                Path(lock.lock_file).unlink()
