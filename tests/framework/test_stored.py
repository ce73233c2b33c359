"""Runs as each released format version wrote them. They are never written again: a new version adds a folder."""

import shutil
from pathlib import Path

import pytest

import lab

STORED = sorted((Path(__file__).parent.parent / "stored").glob("format-*/*"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_a_stored_run_answers_and_goes_on(folder, short_text, descriptions):
    shutil.copytree(folder, "run")
    run = lab.load("run")
    assert len(run.most_similar(run.tokens[1], topn=3)) == 3
    if run.model == "script_lstm":
        assert len(run.generate("TEO:", length=20, seed=0).split()) >= 15
    if run.model == "emoji2vec":
        assert run.search("puppy")[0][0] == "🐶"
    finished = lab.resume("run", [f"data.path={descriptions if run.model == 'emoji2vec' else short_text}"])
    assert finished.progress["step"] > run.progress["step"]
    assert finished.metrics["val/loss"] < run.metrics["val/loss"]
