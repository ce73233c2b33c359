"""Timing whole processes, and printing each figure beside its peer."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Bench:
    data: Path
    quick: bool

    def file(self, name: str) -> Path:
        if not (path := self.data / name).exists():
            raise MissingData(path)
        return path


class MissingData(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # peak
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"

    @property
    def result(self) -> Any:
        """The last line of output, as JSON."""
        return json.loads(self.output.splitlines()[-1])


# A child's peak memory starts at its parent's size, so the parent is a bare interpreter.
STOPWATCH = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), end="")
sys.exit(bool(status))
"""


def python(*arguments: object, repeats: int = 1, warm: bool = True) -> Timing:
    """The quickest of some runs of a new Python process. Unless `warm`, each has an empty cache of prepared data."""
    timings = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-S", "-c", STOPWATCH, sys.executable, *map(str, arguments)]
            environment = os.environ | ({} if warm else {"LAB_CACHE": cache})
            done = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, check=False)
        if done.returncode:
            sys.exit(f"{arguments} failed:\n{done.stderr}")
        output, _, figures = done.stdout.rpartition("\n")
        timings.append(Timing(*map(float, figures.split()), output))
    return min(timings, key=lambda timing: timing.seconds)


@contextmanager
def one_core_busy() -> Iterator[None]:
    # In a session of its own, as a separate program would be: the scheduler shares the cores between sessions.
    with subprocess.Popen([sys.executable, "-c", "while True: pass"], start_new_session=True) as busy:
        try:
            yield
        finally:
            busy.kill()


def lab(*arguments: object, **options: Any) -> Timing:
    return python("-m", "lab", *arguments, **options)


def train(*overrides: str, warm: bool = False) -> tuple[Timing, Path]:
    folder = Path(tempfile.mkdtemp(dir="."), "run").absolute()
    return lab("train", *overrides, f"hydra.run.dir={folder}", f"hydra.sweep.dir={folder}", warm=warm), folder


def metrics(run: Path) -> dict[str, float]:
    return json.loads((run / "metrics.json").read_text())


def inside(setup: str, statement: str, **options: Any) -> Timing:
    """Like `python`, but only `statement` is on the clock."""
    code = f"{setup}\nimport time\nstarted = time.perf_counter()\n{statement}\nprint(time.perf_counter() - started)"
    timing = python("-c", code, **options)
    return Timing(timing.result, timing.megabytes, timing.output)


def show(what: str, ours: object, peer: object = "", verdict: str = "") -> None:
    print(f"  {what:<56} {ours!s:<24} {peer!s:<34} {verdict}".rstrip(), flush=True)


def compare(what: str, ours: Timing, name: str, peer: Timing) -> None:
    ratio = peer.seconds / ours.seconds
    show(what, ours, f"{name} {peer}", f"{ratio:.1f} times sooner" if ratio >= 1 else f"{1 / ratio:.2f} times as long")
