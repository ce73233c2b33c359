import os
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lab.runs import checkpoints
from lab.runs.folders import RunFolder


@pytest.fixture
def watch(monkeypatch, tmp_path):
    """`watch(step, action)` sets the watcher on the runs that follow, here and in new processes, and clears its log."""
    folder, log = str(Path(__file__).parent / "watcher"), tmp_path / "steps.log"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", folder)
    monkeypatch.setenv("WATCH_LOG", str(log))

    def logged(column, rank=None):
        rows = [list(map(int, line.split())) for line in log.read_text().splitlines()]
        return [row[column] for row in rows if rank in (None, row[1])]

    def all_gone():
        deadline = time.monotonic() + 20
        while alive := [pid for pid in set(logged(3)) - {os.getpid()} if _is_running(pid)]:
            assert time.monotonic() < deadline, f"still running: {alive}"
            time.sleep(0.1)
        return True

    def start(step=0, action=""):
        monkeypatch.setenv("WATCH_STEP", str(step))
        monkeypatch.setenv("WATCH_ACTION", action)
        log.write_text("")
        return SimpleNamespace(steps=lambda: logged(0, 0), rows=lambda rank: logged(2, rank), all_gone=all_gone)

    start()
    return start


def _is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.fixture(scope="session")
def assert_identical():
    def check(first, second):
        first, second = RunFolder(Path(first)), RunFolder(Path(second))
        assert first.metrics() == second.metrics() != {}
        for name in ("last", "best"):
            a, b = (
                checkpoints.read(getattr(run, name), "state_dict", "snapshot", "progress") for run in (first, second)
            )
            a["progress"]["seconds"] = b["progress"]["seconds"]
            np.testing.assert_equal(a, b)

    return check
