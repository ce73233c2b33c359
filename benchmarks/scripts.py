"""script_lstm against the recipe of pytorch/examples' word_language_model."""

import json
from pathlib import Path

from benchmarks.measuring import Bench, Timing, compare, inside, lab, metrics, python, show, train

PEER = Path(__file__).parent / "baselines" / "word_language_model.py"
PEER_EPOCHS = 16  # by which it reaches a validation perplexity of 34.39
WORDS = 4000


def run(bench: Bench) -> None:
    tokens = bench.file("seinfeld-tokens")
    overrides = ("model=script_lstm", f"data.path={tokens}", "data.tokens=whitespace")
    ours, folder = train(*overrides)
    peer = python(PEER, tokens, "--epochs", 1, *(["--batches", 100] if bench.quick else []))
    epoch = json.loads(peer.output.splitlines()[0])["epoch_seconds"]
    whole = Timing(epoch * PEER_EPOCHS, peer.megabytes, "")
    compare(f"default run; the peer's epoch x {PEER_EPOCHS}", ours, "peer", whole)
    (folder / "layout.npz").unlink()
    setup = f"import lab\nrun = lab.load({str(folder)!r})"
    drawing = inside(setup, "from lab.reporting.map_figure import save_map\nsave_map(run)")
    compare("the same without its t-SNE map", Timing(ours.seconds - drawing.seconds, ours.megabytes, ""), "peer", whole)
    for name, value in metrics(folder).items():
        if "perplexity" in name:
            show(name, f"{value:.2f}")

    # In tokens, which is what the peer counts.
    writing = f"print(len(run.generate(length={WORDS}, seed=0).split()))"
    generation = inside(f"{setup}\nrun.generate(length=1)", writing)
    speed, peers = int(generation.output.split()[0]) / generation.seconds, peer.result["words_per_second"]
    show("generation", f"{speed:,.0f} tokens/s", f"peer {peers:,.0f} tokens/s", f"{speed / peers:.1f} times as fast")
    show("lab generate, 200 words", lab("generate", folder, "jerry:", repeats=5))
