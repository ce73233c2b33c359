import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.core.errors import LabError
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.priming import read_prime
from lab.models.script_lstm.sampling import Sampler
from lab.models.script_lstm.tokens import is_word, split_words
from lab.models.script_lstm.vocabulary import Vocabulary


@pytest.fixture
def run(trained):
    return trained("script_lstm")


def count_words(text):
    return sum(map(is_word, split_words(text)))


@pytest.mark.parametrize("prime", ["", "The", "tHe  END ", "so (", "Qwzx!", "a\n", "我"])
def test_the_prime_starts_the_text_as_typed_and_length_counts_new_words(run, prime):
    text = run.generate(prime, 30, seed=1)
    assert text.startswith(prime)
    assert count_words(text) == count_words(prime) + 30
    assert "  " not in text[len(prime) - 1 :]


@pytest.mark.parametrize("options", [{"temperature": 0}, {"top_k": 1}, {"top_p": 0.01}, {"temperature": 1e9}])
def test_any_settings_reach_the_length_without_a_placeholder(run, options):
    text = run.generate(length=60, seed=0, **options)
    assert count_words(text) == 60
    assert not re.search("<unk>|⁀", text)


def test_even_the_likeliest_text_does_not_loop(run):
    tokens = split_words(run.generate(length=300, temperature=0))
    passages = [tuple(tokens[start : start + 12]) for start in range(len(tokens) - 12)]
    assert len(set(passages)) == len(passages)


def test_spacing_is_natural(run):
    text = run.generate(length=1500, seed=0)
    assert not re.search(r" [,.:?!)\]]|[(\[] |\w[(\[]|^[ ,:)]| $|[,;][a-z]", text.replace("...", "…"), re.MULTILINE)


def test_speakers_take_turns(run):
    names = {token for token, speaks in zip(run.tokens, run.snapshot.metadata["speaker"], strict=True) if speaks}
    openers = [line.partition(":")[0] for line in run.generate(length=1000, seed=0).splitlines()]
    turns = [(first, second) for first, second in pairwise(openers) if {first, second} <= names]
    assert len(turns) > 20
    assert all(first != second for first, second in turns)


def test_the_seed_decides_the_text(run):
    assert run.generate("I", 40, seed=0) == "".join(run.stream("I", 40, seed=0)) != run.generate("I", 40, seed=1)
    samples = run.generate("I", 40, seed=0, samples=3)
    assert samples == run.generate("I", 40, seed=0, samples=3)
    assert len(set(samples)) == 3
    assert [count_words(sample) for sample in samples] == [41] * 3


def test_the_prime_steers(run):
    speaker = run.example()[1]
    assert run.generate(speaker.lower(), 5, temperature=0).startswith(f"{speaker.lower()}:")
    assert not run.generate("I have", 5, temperature=0).startswith("I have:")


def test_a_prime_opens_a_speech_where_blank_lines_part_them():
    Path("verse.txt").write_text("ANN:\nso it goes\nANN, it does\n\n" * 300)
    run = lab.train(["model=script_lstm", "data.path=verse.txt", "model.encoding_dim=16", "model.hidden_dim=32"])
    assert run.generate("ANN", 3, temperature=0) == "ANN:\nso it goes"


@pytest.mark.parametrize(
    ("kind", "prime", "read"),
    [
        ("words", "ann: ask Ann", ["ANN", ":", "ask", "Ann"]),
        ("words", "Ann:", ["ANN", ":"]),
        ("words", "DON’T (", ["don't", " (⁀"]),
        ("words", "ask (", ["ask", " (⁀"]),
        ("words", "ask ( ask", ["ask", " (", "ask"]),
        ("whitespace", "ask citizen:", ["ask", "Citizen:"]),
        ("whitespace", "ASK: don't", ["ask", ":", "don't"]),
    ],
)
def test_a_prime_finds_the_tokens_of_the_corpus(kind, prime, read, capsys):
    tokens = ["\n", ":", "Ann", "ask", "ANN", "don't", " (⁀", " (", "Citizen:", "<unk>"]
    ids, _ = read_prime(prime, Vocabulary(tokens, kind), np.array(tokens) == "ANN")
    assert [tokens[id] for id in ids] == read
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "expected"),
    [
        (1, None, None, [0.1, 0.6, 0, 0.3]),
        (0.5, None, None, [1 / 46, 36 / 46, 0, 9 / 46]),
        (1, 2, None, [0, 2 / 3, 0, 1 / 3]),
        (1, 99, 0.7, [0, 2 / 3, 0, 1 / 3]),
        (1, None, 0.5, [0, 1, 0, 0]),
    ],
)
def test_draws_follow_the_distribution(temperature, top_k, top_p, expected):
    p = np.tile(np.float32([1, 6, 0, 3]), (20_000, 1))
    drawn = Sampler(temperature, top_k, top_p, np.random.default_rng(0)).draw(p)
    assert np.bincount(drawn, minlength=4) / len(p) == pytest.approx(expected, abs=0.01)


def test_drawing_by_bands_keeps_the_distribution(run):
    predictor = Predictor(run.config["model"], run.weights | {"cache_settings": np.float32([0.3, 0.001])}, 1)
    for id in [300, 400, 5] * 5 + [run.index("the")]:
        predictor.read(np.array([id]))
    allowed = np.arange(len(run))[None] % 3 > 0
    expected = (predictor.probabilities() ** (1 / 0.9) * allowed)[0]
    sampler = Sampler(0.9, None, None, np.random.default_rng(0))
    drawn = np.bincount([sampler.choose(predictor, allowed)[0] for _ in range(10_000)], minlength=len(run))
    assert predictor.bands
    assert not drawn[~allowed[0]].any()
    assert drawn.cumsum() / drawn.sum() == pytest.approx(expected.cumsum() / expected.sum(), abs=0.025)


@pytest.mark.parametrize("options", [{"length": 10**7}, {"temperature": -1}, {"top_p": 2}, {"top_k": 0}, {"seed": -1}])
def test_bad_options_are_refused_before_anything_is_written(run, options):
    with pytest.raises(LabError, match=next(iter(options))):
        run.stream(**options)


def test_the_command_notes_an_unknown_prime_and_needs_no_torch(run):
    words = [sys.executable, "-X", "importtime", "-m", "lab", "generate", run.folder, "Qwzx", "--length=9", "--seed=3"]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout == run.generate("Qwzx", 9, seed=3) + "\n"
    assert "'Qwzx'" in done.stderr
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)
