"""Reading a script, and a model of Seinfeld fine-tuned on another show against a model of that show alone."""

import math
from pathlib import Path

import numpy as np

import lab
from benchmarks.measuring import Bench, inside, show, train
from lab.models.script_lstm import corpus
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.tokens import NEWLINE, UNKNOWN
from lab.models.script_lstm.vocabulary import Vocabulary


def run(bench: Bench) -> None:
    seinfeld, tavern = bench.file("seinfeld.txt"), bench.file("scripts/moes-tavern.txt")
    setup = "from pathlib import Path\nfrom lab.models.script_lstm import corpus"
    show("reading, splitting and recording Seinfeld", inside(setup, f"corpus.read({{'all': [Path('{seinfeld}')]}})"))

    _, ancestor = train("model=script_lstm", f"data.path={seinfeld}")
    _, alone = train("model=script_lstm", f"data.path={tavern}")
    _, tuned = train("model=script_lstm", f"data.path={tavern}", f"init_from={ancestor}")
    tokens = lab.load(alone).tokens
    for split in ("val", "test"):
        ours, peer = (perplexity(folder, tavern, split, tokens) for folder in (tuned, alone))
        show(f"fine-tuned {split}/perplexity", f"{ours:.1f}", f"alone {peer:.1f}", f"{1 - ours / peer:.0%} lower")


def perplexity(folder: Path, text: Path, split: str, tokens: list[str]) -> float:
    """Without the cache, and over `tokens`: the model's other words all count as the unknown word."""
    run = lab.load(folder)
    ids = corpus.read({"all": [text]}, run.vocabulary)[split]
    smaller = Vocabulary(tokens, "words")
    unknown = np.array([smaller.encode(token) == smaller.encode(UNKNOWN) for token in run.tokens])
    predictor, loss = Predictor(run.weights | {"cache_settings": np.float32([0, 1])}, 1), 0.0
    for before, target in zip([run.tokens.index(NEWLINE), *ids], ids, strict=False):
        predictor.read(before)
        probabilities = predictor.probabilities()
        loss -= math.log(probabilities[unknown].sum() if unknown[target] else probabilities[target])
    return math.exp(loss / len(ids))
