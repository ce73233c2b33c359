import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import lab
from lab.core.errors import LabError
from lab.formats import text
from lab.models.script_lstm import corpus, recency
from lab.models.script_lstm.predictor import Predictor

SETTINGS = {"encoding": "utf-8", "tokens": "words", "min_count": 2, "max_vocabulary": None}
SMALL = ["model=script_lstm", "model.hidden_dim=32", "trainer.max_epochs=1"]


def ids_of(run, path):
    return corpus.read({"test": [path]}, run.config["data"], run.tokens)["test"]


def plain_perplexity(run, ids, cached):
    """Token by token over the full distribution, in code that shares nothing with evaluation."""
    weights = run.weights if cached else run.weights | {"cache_settings": np.float32([0, 1])}
    predictor, total = Predictor(run.config["model"], weights, 1), 0.0
    for before, target in zip([run.tokens.index("\n"), *ids], ids, strict=False):
        predictor.read(np.array([before]))
        (p,) = predictor.probabilities()
        assert p.sum() == pytest.approx(1, abs=1e-4)
        total -= math.log(p[target])
    return math.exp(total / len(ids))


@pytest.mark.parametrize(
    "overrides",
    [
        ["model.encoding_dim=24", "model.cache_size=50", "data.min_count=1"],
        ["model.cell=gru", "model.layers=3", "model.encoding_dim=1", "data.tokens=subwords", "data.sequence_length=9"],
        ["experiment=script_classic", "model.encoding_dim=8", "data.tokens=whitespace", "data.batch_size=64"],
    ],
)
def test_perplexity_is_a_plain_sum_over_the_full_distribution(overrides, short_text):
    run = lab.train([*SMALL, *overrides])
    Path("held.txt").write_text(short_text.read_text(encoding="utf-8")[:2500] + " Zyzzyva.", encoding="utf-8")
    metrics, ids = run.evaluate("held.txt"), ids_of(run, Path("held.txt"))
    assert metrics["test/perplexity"] == pytest.approx(plain_perplexity(run, ids, cached=False), rel=1e-4)
    assert metrics["test/perplexity_cached"] == pytest.approx(plain_perplexity(run, ids, cached=True), rel=1e-4)
    assert metrics["test/unknown_share"] == np.mean(ids == run.tokens.index("<unk>"))
    assert metrics["test/vocabulary_size"] == len(run)
    assert run.matrix.shape[1] == run.config["model"]["encoding_dim"]


def test_it_learns_more_than_frequencies(trained):
    run = trained("script_lstm")
    shares = np.array([count for count in run.snapshot.metadata["frequency"] if count], float)
    shares /= shares.sum()
    assert run.metrics["val/loss"] < -(shares * np.log(shares)).sum() - 0.3
    assert run.metrics["val/perplexity_cached"] <= run.metrics["val/perplexity"]


def test_every_held_out_token_is_scored_once_and_none_is_trained_on():
    from lab.models.script_lstm.data import PADDING, ScriptData

    Path("numbers.txt").write_text("".join(f"w{n}\n" for n in range(50_000)))
    config = {"data": SETTINGS | {"tokens": "whitespace"}}
    data = ScriptData(config, {"all": [Path("numbers.txt")]})
    assert sum(map(len, data.ids.values())) == 100_000 - 1  # the last line break is left out
    for split in ("val", "test"):
        targets = torch.cat([batch[1] for batch in data.batches(split, None)], 1)
        assert len(targets) > 1
        assert targets[targets != PADDING].tolist() == data.ids[split].tolist()
        assert set(data.ids[split]) == {data.unknown, data.newline}


@pytest.mark.parametrize("kind", ["words", "whitespace"])
@pytest.mark.parametrize("end", [" \n", " "])
def test_tokens_do_not_depend_on_where_chunks_end(kind, end, monkeypatch):
    Path("text.txt").write_text(f'one (two) "three", four{end}' * 300)
    source = {"train": [Path("text.txt")]}
    whole = corpus.read(source, SETTINGS | {"tokens": kind}, None)
    monkeypatch.setattr(text, "CHUNK", 101)
    chunked = corpus.read(source, SETTINGS | {"tokens": kind}, None)
    assert chunked["tokens"] == whole["tokens"]
    assert chunked["train"].tolist() == whole["train"].tolist()


def test_spacing_changes_neither_tokens_nor_split(short_text):
    clean = short_text.read_text(encoding="utf-8")
    Path("loose.txt").write_text("\n" + clean.replace(" ", "\u00a0 ").replace("\n", " \t\n") + "\n\n", encoding="utf-8")
    first, second = (corpus.read({"all": [path]}, SETTINGS, None) for path in (short_text, Path("loose.txt")))
    assert first["tokens"] == second["tokens"]
    assert all(np.array_equal(first[split], second[split]) for split in ("train", "val", "test"))


@pytest.mark.parametrize("heading", ["{}: ", "{}:\n", "{}.  ", "{} : "])
def test_speakers_are_found(heading):
    lines = [heading.format(name) + "Yes. Well, it is so.\nYes.\n" for name in ["Ann", "Lady Bee"] * 20]
    Path("play.txt").write_text("\n".join(lines))
    entry = corpus.read({"train": [Path("play.txt")]}, SETTINGS, None)
    assert set(np.array(entry["tokens"])[entry["speakers"]]) == {"Ann", "Lady", "Bee"}


@pytest.mark.parametrize(("content", "cause"), [("", "no words"), ("?! ...\n" * 99, "no words"), ("Hi you", "short")])
def test_too_little_text_is_refused(content, cause):
    Path("little.txt").write_text(content)
    with pytest.raises(LabError, match=cause):
        lab.train([*SMALL, "data.path=little.txt"])


def test_a_text_smaller_than_one_batch_trains():
    Path("little.txt").write_text("A: so it goes.\nB: it does.\n" * 20)
    run = lab.train([*SMALL, "data.path=little.txt", "data.batch_size=512", "data.sequence_length=100"])
    assert math.isfinite(run.metrics["test/loss"])


def test_fine_tuning_keeps_the_vocabulary_and_starts_ahead(trained, short_text):
    first = trained("script_lstm")
    run = lab.train(["model=script_lstm", f"init_from={first.folder}", f"data.path={short_text}", *SMALL[2:]])
    assert run.tokens == first.tokens
    assert run.metrics["val/loss"] < first.progress["history"][0]["val/loss"]


def test_fine_tuning_takes_on_the_habits_of_the_new_corpus_and_names_its_unknown_share(trained, capsys):
    first = trained("script_lstm")
    Path("new.txt").write_text("the: you and Zyzzyva.\n" * 200)
    run = lab.train(["model=script_lstm", f"init_from={first.folder}", "data.path=new.txt", *SMALL[2:]])
    assert run.example() == ["generate", "the"]
    assert "14% of this corpus" in capsys.readouterr().err
    assert not set(run.generate(length=200, seed=0)) & set(",?!")


def test_subwords_learn_to_write_new_characters():
    Path("old.txt").write_text("so it goes, it does.\n" * 200)
    Path("new.txt").write_text("Él goes, SO.\n" * 400, encoding="utf-8")
    first = lab.train([*SMALL, "data.path=old.txt", "data.tokens=subwords", "model.encoding_dim=16"])
    run = lab.train(["model=script_lstm", f"init_from={first.folder}", "data.path=new.txt"])
    assert run.generate(length=3, temperature=0) == "Él goes, SO."


def test_the_cache_is_switched_off_where_it_does_not_help():
    assert recency.tune(np.full(99, 0.3), np.zeros(99), np.ones(99))[0] == 0


def test_the_peer_learns(tmp_path):
    for name in ("train", "valid", "test"):
        Path(f"{name}.txt").write_text("a b c d e f g\n" * 1000)
    peer = Path(__file__).parents[2] / "benchmarks/baselines/word_language_model.py"
    printed = subprocess.check_output([sys.executable, peer, tmp_path, "--epochs=3", "--words=9"], text=True)
    assert json.loads(printed.splitlines()[-1])["test/perplexity"] < 4
