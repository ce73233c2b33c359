"""What the framework costs: a plain model against a bare Trainer, and training beside a busy program."""

import os
from pathlib import Path
from unittest.mock import patch

import lab as api
from benchmarks.measuring import Bench, one_core_busy, python, show, train

EXAMPLE = Path(__file__).parent.parent / "examples" / "speakers"
CLOCK = """
import sys, time, lab
from lightning import Trainer
fit = Trainer.fit
def clocked(*args, **kwargs):
    started = time.perf_counter()
    fit(*args, **kwargs)
    print(time.perf_counter() - started)
Trainer.fit = clocked
folder, path = sys.argv[1:]
"""
UNDER_THE_LAB = "lab.train(['--config-dir', folder, 'model=speakers', f'data.path={path}', 'trainer.max_epochs=5'])"
BARE = """
sys.path.insert(0, folder)
from speakers import Speakers, SpokenWords
Trainer(max_epochs=5, enable_model_summary=False).fit(Speakers(), SpokenWords(path))
"""


def run(bench: Bench) -> None:
    script = bench.file("scripts/moes-tavern.txt")
    ours, bare = (
        min(
            float(python("-c", CLOCK + code, EXAMPLE, script).output.split()[-1])
            for _ in range(1 if bench.quick else 2)
        )
        for code in (UNDER_THE_LAB, BARE)
    )
    show("fitting examples/speakers", f"{ours:.2f} s", f"bare Trainer {bare:.2f} s", f"{ours / bare:.2f} times as long")

    bench.file("seinfeld.txt")

    def steps(**environment: str) -> float:
        overrides = ("model=script_lstm", "dataset=seinfeld", f"data_dir={bench.data}", "trainer.max_steps=100")
        with patch.dict(os.environ, environment):
            _, folder = train(*overrides, "trainer.limit_val_batches=0", "callbacks=none", warm=True)
        return api.load(folder).progress["seconds"]

    ours, usual = steps(), steps(GOMP_SPINCOUNT="300000")
    show(
        "100 LSTM steps, idle", f"{ours:.2f} s", f"OpenMP's own spin {usual:.2f} s", f"{ours / usual:.2f} times as long"
    )
    with one_core_busy():
        ours, one = steps(), steps(OMP_NUM_THREADS="1")
    show("100 LSTM steps, one core busy", f"{ours:.2f} s", f"one thread {one:.2f} s", f"{ours / one:.2f} times as long")
