"""Kill runs with SIGKILL at random moments, resume them, and compare each with a run that was never stopped."""

import argparse
import contextlib
import itertools
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import inputs
from lab.runs import checkpoints
from lab.runs.folders import RunFolder


def launch(folder: RunFolder, overrides: list[str]) -> subprocess.Popen[bytes]:
    """Start or resume a run, and return once its folder exists."""
    words = ["resume", folder.path] if folder.holds_run else ["train", *overrides, f"hydra.run.dir={folder.path}"]
    process = subprocess.Popen([sys.executable, "-m", "lab", *words], stdout=subprocess.DEVNULL)
    while not folder.holds_run and process.poll() is None:
        time.sleep(0.005)
    return process


def wait_for_training(folder: RunFolder, process: subprocess.Popen[bytes]) -> None:
    """The config is written again once the imports are over and the data is read."""
    written = folder.config_file.stat().st_mtime_ns
    while folder.config_file.stat().st_mtime_ns == written and process.poll() is None:
        time.sleep(0.005)


def result(folder: RunFolder) -> list[object]:
    return [folder.metrics(), *(checkpoints.read(path, "state_dict") for path in (folder.best, folder.last))]


def torment(name: str, overrides: list[str], kills: int, rng: random.Random) -> None:
    unbroken = RunFolder(Path(f"{name}-unbroken"))
    wait_for_training(unbroken, process := launch(unbroken, overrides))
    started = time.monotonic()
    while not unbroken.finished and process.poll() is None:
        time.sleep(0.005)
    duration = time.monotonic() - started
    process.wait()

    for number in itertools.count():
        folder, steps = RunFolder(Path(f"{name}-{number}")), []
        while not folder.finished:
            process = launch(folder, overrides)
            if kills and rng.random() > 0.1:  # one kill in ten falls into the start-up
                wait_for_training(folder, process)
            try:
                if process.wait(rng.uniform(0, duration) if kills else None):
                    sys.exit(f"{folder.path} did not resume.")
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
                if not folder.finished:
                    kills -= 1
                    steps.append(
                        checkpoints.read(folder.last, "progress")["progress"]["step"] if folder.last.exists() else 0
                    )
        np.testing.assert_equal(result(folder), result(unbroken))
        print(f"{folder.path}: identical, after kills that left checkpoints at steps {steps}", flush=True)
        if not kills:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        models = {
            "script_lstm": ["model.encoding_dim=32", "trainer.max_epochs=3"],
            "emoji2vec": [f"data.path={inputs.term_table(300)}", "data.columns=[1,2]", "data.batch_size=32"],
            "char2vec": [],
        }
        # Saving after every step makes it likely that a kill falls into a save.
        common = ["trainer=cpu", "checkpoint_seconds=0", "trainer.enable_progress_bar=false"]
        for index, (name, overrides) in enumerate(models.items()):
            kills = len(range(index, arguments.kills, len(models)))
            torment(name, [f"model={name}", *overrides, *common], kills, random.Random(arguments.seed + index))
    print(f"All identical after {arguments.kills} kills.")


if __name__ == "__main__":
    main()
