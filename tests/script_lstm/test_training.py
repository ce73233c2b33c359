import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.models.script_lstm import corpus, neural_cache
from lab.models.script_lstm.predictor import Predictor

SMALL = ["model=script_lstm", "model.hidden_dim=32", "trainer.max_epochs=1", "~callbacks.projector"]


def ids_of(run, path):
    return corpus.read({"test": [path]}, run.vocabulary, tokens=run.config["data"]["tokens"])["test"]


def plain_perplexity(run, ids, cached):
    """Token by token over the full distribution, by the NumPy twin of the network."""
    weights = run.weights if cached else run.weights | {"cache_settings": np.float32([0, 1])}
    predictor, total = Predictor(weights, run.config["model"]["cache_size"]), 0.0
    for before, target in zip([run.tokens.index("\n"), *ids], ids, strict=False):
        predictor.read(before)
        p = predictor.probabilities()
        assert p.sum() == pytest.approx(1, abs=1e-4)
        total -= math.log(p[target])
    return math.exp(total / len(ids))


@pytest.mark.parametrize(
    "overrides",
    [
        ["model.encoding_dim=24", "model.cache_size=50", "data.min_count=1", "model.context_span=20"],
        ["model.cell=gru", "model.layers=3", "model.encoding_dim=1", "data.tokens=subwords", "data.sequence_length=9"],
        ["experiment=script_classic", "model.encoding_dim=8", "data.tokens=whitespace", "data.batch_size=64"],
        ["model.cell=gru", "model.layers=2", "model.encoding_dim=8", "model.tied=false", "model.context_span=300"],
    ],
)
def test_perplexity_is_a_plain_sum_over_the_full_distribution(overrides, short_text):
    run = lab.train([*SMALL, *overrides])
    Path("held.txt").write_text(short_text.read_text(encoding="utf-8")[:2500] + " Zyzzyva.", encoding="utf-8")
    metrics, ids = run.evaluate("held.txt"), ids_of(run, Path("held.txt"))
    assert metrics["test/perplexity"] == pytest.approx(plain_perplexity(run, ids, cached=False), rel=1e-4)
    assert metrics["test/perplexity_cached"] == pytest.approx(plain_perplexity(run, ids, cached=True), rel=1e-4)
    assert metrics["test/unknown_share"] == pytest.approx(np.mean(ids == run.tokens.index("<unk>")))
    assert metrics["test/vocabulary_size"] == len(run)
    assert run.matrix.shape[1] == run.config["model"]["encoding_dim"]


def test_it_learns_more_than_frequencies(trained):
    run = trained("script_lstm")
    shares = np.array([count for count in run.snapshot.metadata["frequency"] if count], float)
    shares /= shares.sum()
    assert run.metrics["val/loss"] < -(shares * np.log(shares)).sum() - 0.3
    assert run.metrics["val/perplexity_cached"] <= run.metrics["val/perplexity"]


def test_subwords_learn_to_write_new_characters():
    Path("old.txt").write_text("so it goes, it does.\n" * 200)
    Path("new.txt").write_text("Él goes, SO.\n" * 400, encoding="utf-8")
    first = lab.train([*SMALL, "data.path=old.txt", "data.tokens=subwords", "model.encoding_dim=16"])
    run = lab.train(["model=script_lstm", f"init_from={first.folder}", "data.path=new.txt"])
    assert run.generate(length=3, temperature=0) == "Él goes, SO."


def test_the_cache_is_switched_off_where_it_does_not_help():
    assert neural_cache.tune(np.full(99, 0.3), np.zeros(99), np.ones(99))[0] == 0


def test_the_peer_learns(tmp_path):
    for name in ("train", "valid", "test"):
        Path(f"{name}.txt").write_text("a b c d e f g\n" * 1000)
    peer = Path(__file__).parents[2] / "benchmarks/baselines/word_language_model.py"
    printed = subprocess.check_output([sys.executable, peer, tmp_path, "--epochs=3", "--words=9"], text=True)
    assert json.loads(printed.splitlines()[-1])["test/perplexity"] < 4
