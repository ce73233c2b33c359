import os
import subprocess
import sys

import pytest

import lab
from lab.core import bundled

WORDS = ["red", "green", "small", "round", "wild", "sweet", "night", "water", "happy", "cold", "old", "fast"]
THINGS = {"🐶": "dog", "🐱": "cat", "🍎": "apple", "🚗": "car", "🌙": "moon", "🔥": "fire", "👑": "crown", "🌊": "wave"}


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel workers must agree on every test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["LAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["LAB_STATE"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def short_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("texts") / "short.txt"
    path.write_text("".join(bundled.SAMPLE.read_text(encoding="utf-8").splitlines(True)[:400]), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def descriptions(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "descriptions.tsv"
    rows = [f"{word} {name}\t{emoji}\n" for emoji, name in THINGS.items() for word in WORDS]
    path.write_text("".join(rows), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def tiny(short_text, descriptions):
    """For each model, the overrides of a run that trains in about a second."""
    return {
        "char2vec": ["model=char2vec", f"data.path={short_text}", "trainer.max_epochs=4"],
        "emoji2vec": ["model=emoji2vec", f"data.path={descriptions}", "trainer.max_epochs=3"],
        "script_lstm": [
            "model=script_lstm",
            f"data.path={short_text}",
            "model.encoding_dim=16",
            "trainer.max_epochs=3",
        ],
    }


@pytest.fixture(scope="session")
def trained(tiny, tmp_path_factory):
    """`trained(model)` is a finished tiny run, shared by all tests: copy its folder before changing it."""
    runs = {}

    def run_of(model):
        if model not in runs:
            runs[model] = lab.train([*tiny[model], f"hydra.run.dir={tmp_path_factory.mktemp(model)}"])
        return runs[model]

    return run_of


@pytest.fixture(scope="session")
def command():
    """`command("similar", run, "a")` runs the real program, and insists on the exit code `expect`."""

    def run(*arguments, expect=0, **options):
        words = [sys.executable, "-m", "lab", *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, encoding="utf-8", timeout=600, check=False, **options)
        assert done.returncode == expect, done.stderr
        return done

    return run
