"""Runs as each released format version wrote them. They are never written again: a new version adds a folder."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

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
    assert (
        "test/loss"
        in lab.resume("run", [f"data.path={descriptions if run.model == 'emoji2vec' else short_text}"]).metrics
    )
    finished = lab.load("run/checkpoints/last.ckpt")
    assert finished.progress["step"] > run.progress["step"]
    assert finished.metrics["val/loss"] < run.metrics["val/loss"]


def test_a_sweep_of_format_1_is_finished_extended_and_reported(short_text):
    started = shutil.copytree(STORED[0].parent.parent / "format-1/char2vec", "sweep/seed=0")
    config = yaml.safe_load(Path(started, "config.yaml").read_text())
    jobs = [config | {"seed": seed, "overrides": [*config["overrides"], f"seed={seed}"]} for seed in (0, 1)]
    Path("sweep/sweep.json").write_text(json.dumps({"swept": ["seed"], "jobs": jobs}))
    sweep = lab.resume("sweep", [f"data.path={short_text}", "seed=2"])
    assert ([run.config["seed"] for run in sweep], sweep.failed) == ([0, 1, 2], [])
    assert len({(run.fingerprint, run.task) for run in sweep}) == 1
    assert len(lab.report("sweep").rows) == 3
