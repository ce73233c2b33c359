"""script_lstm against the recipe of pytorch/examples' word_language_model."""

import json
from pathlib import Path

from benchmarks.measuring import Bench, Timing, compare, inside, metrics, python, show, train

PEER = Path(__file__).parent / "baselines" / "word_language_model.py"
PEER_EPOCHS = 16  # by which it reaches a validation perplexity of 34.39
WORDS = 4000

# Trains in this process, and prints the share of the time, imports aside, that is not in training steps.
SURROUNDINGS = """
import json, sys, time
import lab, lab.launch.hydra_app, lab.training.fit
from lightning.pytorch.loops.optimization.automatic import _AutomaticOptimization as Step
from lab.training.board import Board
from lab.training.checkpointing import Checkpointing

spent = {}
def clock(owner, name, label):
    function = getattr(owner, name)
    def clocked(*args, **kwargs):
        started = time.perf_counter()
        result = function(*args, **kwargs)
        spent[label] = spent.get(label, 0) + time.perf_counter() - started
        return result
    setattr(owner, name, clocked)

clock(Step, "run", "steps")
clock(Checkpointing, "_save", "checkpoints")
clock(Board, "_snapshot", "projections")
clock(lab.launch.hydra_app, "train", "all")
lab.train(sys.argv[1:])
print(json.dumps(spent))
"""


def run(bench: Bench) -> None:
    tokens = bench.file("seinfeld-tokens")
    overrides = ("model=script_lstm", f"data.path={tokens}", "data.tokens=whitespace")
    ours, folder = train(*overrides)
    peer = python(PEER, tokens, "--epochs", 1, *(["--batches", 100] if bench.quick else []))
    epoch = json.loads(peer.output.splitlines()[0])["epoch_seconds"]
    compare(
        f"default run; the peer's epoch x {PEER_EPOCHS}", ours, "peer", Timing(epoch * PEER_EPOCHS, peer.megabytes, "")
    )
    for name, value in metrics(folder).items():
        if "perplexity" in name:
            show(name, f"{value:.2f}")

    # In tokens, which is what the peer counts.
    setup = f"import lab\nrun = lab.load({str(folder)!r})\nrun.generate(length=1)"
    generation = inside(setup, f"print(len(run.generate(length={WORDS}, seed=0).split()))")
    speed, peers = int(generation.output.split()[0]) / generation.seconds, peer.result["words_per_second"]
    show("generation", f"{speed:,.0f} tokens/s", f"peer {peers:,.0f} tokens/s", f"{speed / peers:.1f} times as fast")

    if not bench.quick:
        bench.file("seinfeld.txt")
        spent = python(
            "-c", SURROUNDINGS, "model=script_lstm", "dataset=seinfeld", f"data_dir={bench.data}", warm=False
        ).result
        show(
            "dataset=seinfeld: all but the training steps",
            f"{1 - spent['steps'] / spent['all']:.1%} of {spent['all']:.1f} s",
        )
        for part in ("checkpoints", "projections"):
            show(f"dataset=seinfeld: {part}", f"{spent[part] / spent['all']:.1%}")
