"""One job in one folder, from its config to a finished run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from lab.core import signals, storage
from lab.core.config import Config
from lab.core.errors import LabError, Stopped, note
from lab.launch import inheritance, recovery, workers
from lab.launch.checks import check
from lab.runs import run as runs
from lab.runs.folders import RunFolder, typed


def start(folder: RunFolder, config: Config) -> runs.Run | None:
    """Train a new run. Under torchrun, only rank 0 has one to return."""
    try:
        config = inheritance.inherit(config)
        check(config)
        if workers.is_follower():
            workers.follow(folder, config, recovery.named_start(config))
            return None
        with _claimed(folder):
            if any(
                path.exists()
                for path in (folder.config_file, folder.metrics_file, folder.last.parent, folder.tensorboard)
            ):
                raise LabError(
                    f"{folder.path} already holds a run, or a config.yaml. Choose another folder, "
                    f"or go on with: lab resume {typed(folder.path)}"
                )
            with recovery.undone_on_failure(folder, origin := recovery.named_start(config)):
                folder.write_config(config)  # before the slow imports, so that a run killed in them can be resumed
                return _carry_out(folder, config, origin)
    finally:
        with suppress(OSError):
            folder.path.rmdir()  # only if empty: a refused job leaves nothing behind


def go_on(folder: RunFolder, overrides: Sequence[str]) -> runs.Run | None:
    stored = folder.config()
    config = inheritance.amend(stored, overrides)
    if folder.finished and recovery.is_whole(folder.best) and not recovery.goes_further(folder, stored, config):
        note(f"{folder.path} has finished, and is left as it is. To train it further, raise trainer.max_epochs.")
        return runs.load(folder.path)
    if (corpus := config["data"]["path"]) and not Path(corpus).exists():
        raise LabError(f"The corpus {corpus} is gone. Say where it is: lab resume {typed(folder.path)} data.path=...")
    check(config)
    if workers.is_follower():
        workers.follow(folder, config, recovery.starting_point(folder, config))
        return None
    with _claimed(folder), recovery.undone_on_failure(folder, origin := recovery.starting_point(folder, config)):
        return _carry_out(folder, config, origin)


def _carry_out(folder: RunFolder, config: Config, start: Path | None) -> runs.Run:
    with signals.postponed():  # some libraries swallow whatever interrupts their import
        from lab.training import fit, hardware, trainers

    with trainers.unobtrusive():
        processes = workers.local_count(config, hardware.choose(config["trainer"]).count)
        if start:
            recovery.check_continuation(start, config)
        data = fit.prepare(config, start)
        folder.metrics_file.unlink(missing_ok=True)
        folder.write_config(config)
        recovery.put_in_order(folder, start)
        if processes > 1 and not workers.under_torchrun():
            workers.run(folder, folder.last if start else None, processes)
        else:
            fit.fit(folder, data, folder.last if start else None, processes)
        return fit.finish(folder, data)


@contextmanager
def _claimed(folder: RunFolder) -> Iterator[None]:
    """Hold the folder against other processes, and tell a user who stops the job how to go on."""
    lock = filelock.FileLock(folder.path / ".lock", timeout=0)
    try:
        with lock, signals.handled_by(signals.stop_now):
            try:
                yield
            finally:
                if not folder.holds_run:
                    Path(lock.lock_file).unlink(missing_ok=True)
    except filelock.Timeout as error:
        raise LabError(f"Another process is training {folder.path}. Wait for it, or stop it.") from error
    except Stopped as stop:
        raise Stopped(stop.signum, f"Go on with: lab resume {typed(folder.path)}") from None
    except OSError as error:
        raise storage.unwritable(Path(error.filename or folder.path), error, verb="use") from error
