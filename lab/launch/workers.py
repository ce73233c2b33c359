"""Fitting one run on several processes, started here or by torchrun.

Lightning's own launcher would rerun the command, and with it a whole sweep. These workers are handed one job.
"""

import _thread
import gc
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from lab.core import signals
from lab.core.config import Config
from lab.core.errors import LabError, Stopped
from lab.core.threads import cores
from lab.launch import provenance
from lab.runs.folders import RunFolder

# So that a worker hears of a Ctrl-C once, from its parent, and not also from the terminal. The flag is for Windows.
APART: dict[str, Any] = {"start_new_session": True, "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)}


def under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def is_follower() -> bool:
    """Whether torchrun started this process as a rank other than 0. Followers only fit, and write nothing."""
    return under_torchrun() and os.environ["RANK"] != "0"


def local_count(trainer: Config) -> int:
    """The number of processes that fit the run on this machine."""
    from lab.training import hardware

    if under_torchrun():
        return int(os.environ["LOCAL_WORLD_SIZE"])
    if (nodes := trainer.get("num_nodes", 1)) != 1:
        raise LabError(f"trainer.num_nodes={nodes} needs torchrun on each node. Without it, use trainer.num_nodes=1.")
    return hardware.choose(trainer["accelerator"], trainer["devices"], trainer["strategy"]).count


def run(folder: RunFolder, config: Config, start: Path | None, count: int) -> None:
    """Start `count` workers and wait for them. However this ends, none is left running."""
    with tempfile.TemporaryDirectory() as scratch, signals.handled_by(request := signals.StopRequest()):
        job, failures = Path(scratch, "job"), Path(scratch, "failures")
        job.write_bytes(pickle.dumps((provenance.command.get(), folder, config, start, count)))
        failures.touch()
        command = [sys.executable, "-P", "-m", "lab.launch.workers", str(job), str(failures)]
        shared = _environment(count)
        workers: list[subprocess.Popen[bytes]] = []
        try:
            for rank in map(str, range(count)):
                environment = shared | {"RANK": rank, "LOCAL_RANK": rank}
                workers.append(subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, bufsize=0, **APART))
            told = False
            while None in (codes := [worker.poll() for worker in workers]) and not any(codes):
                if request.signum and not told and workers[0].stdin:
                    with suppress(OSError):  # not by a signal, which on Windows ends a process at once
                        workers[0].stdin.write(b"!")  # the others learn of it at the next safe point
                    told = True
                time.sleep(0.02)
        finally:
            for worker in workers:
                worker.kill()
                worker.communicate()
        if request.signum or 128 + signal.SIGTERM in codes:
            raise Stopped(request.signum or signal.SIGTERM)
        if any(codes):
            raise _failure(codes, failures.read_text().splitlines())


def _environment(count: int) -> dict[str, str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    defaults = {"OMP_NUM_THREADS": str(max(1, cores() // count)), "TORCH_CPP_LOG_LEVEL": "ERROR"}
    world = {"WORLD_SIZE": str(count), "LOCAL_WORLD_SIZE": str(count), "NODE_RANK": "0"}
    return defaults | dict(os.environ) | world | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}


def _failure(codes: list[int | None], reports: list[str]) -> Exception:
    """The first cause. Once one worker is gone, the others fail too, for want of a peer."""
    for rank, code in enumerate(codes):
        if code and (code < 0 or not reports):
            return LabError(
                f"Training process {rank} died with exit code {code}. `lab resume` goes on from the last save."
            )
    is_ours, message = json.loads(reports[0])
    return LabError(message) if is_ours else RuntimeError(f"A training process failed.\n{message}")


def _work(job: str, failures: str) -> int:
    def obey_parent() -> None:
        while os.read(0, 1):  # until the pipe closes, as it does even if the parent is killed outright
            _thread.interrupt_main(signal.SIGTERM)
        os._exit(1)

    signal.signal(signal.SIGTERM, lambda *_: os._exit(128 + signal.SIGTERM))  # there is nothing to save yet
    threading.Thread(target=obey_parent, daemon=True).start()
    os.dup2(2, 1)  # gloo greets on standard output, which is for results
    gc.set_threshold(200_000)  # as the command does, for Lightning's import
    command, folder, config, start, count = pickle.loads(Path(job).read_bytes())
    provenance.command.set(command)
    leads = os.environ["RANK"] == "0"
    try:
        from lab.launch.fit import fit

        with signals.handled_by(signals.stop_now), provenance.logged(folder) if leads else nullcontext():
            fit(folder, config, start, count, leads)
    except Stopped:
        return 128 + signal.SIGTERM
    except Exception as error:
        is_ours = isinstance(error, LabError)
        with open(failures, "a") as file:
            print(json.dumps([is_ours, str(error) if is_ours else traceback.format_exc()]), file=file)
        return 1
    return 0


if __name__ == "__main__":
    code = _work(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(code)  # at once: a process group whose peer has gone can hang in its clean-up
