import shutil
from pathlib import Path

import pytest

import lab
from lab.core.errors import LabError, Stopped
from lab.launch import hydra_app


def names(sweep):
    return [run.folder.name for run in sweep]


def test_a_failed_job_is_reported_and_the_others_finish(tiny, command):
    done = command("train", *tiny["char2vec"], "-m", "model.encoding_dim=1,0,4", "hydra.sweep.dir=sweep", expect=1)
    assert "Job model.encoding_dim=0 failed: model.encoding_dim=0 is not valid" in done.stderr
    assert "Traceback" not in done.stderr
    assert "val/loss" in done.stdout
    assert done.stdout.endswith("Report: sweep/report.html\n")
    assert sorted(path.parent.name for path in Path("sweep").glob("*/metrics.json")) == [
        "model.encoding_dim=1",
        "model.encoding_dim=4",
    ]


def test_resume_finishes_stopped_jobs_starts_waiting_ones_and_skips_finished_ones(tiny, watch):
    watch(3, "SIGINT")  # the first job has only two steps
    with pytest.raises(Stopped, match=r"lab resume sweep$"):
        lab.train(["-m", *tiny["char2vec"], "trainer.max_epochs=2,4,5", "hydra.sweep.dir=sweep"])
    assert "never started: trainer.max_epochs=5" in lab.report("sweep").table
    shutil.move("sweep", "outputs/moved")
    log = watch()
    sweep = lab.resume()
    assert log.steps() == [4, 1, 2, 3, 4, 5]
    assert names(sweep) == [f"trainer.max_epochs={epochs}" for epochs in (2, 4, 5)]
    assert sweep.failed == []


def test_models_and_paths_can_be_swept(short_text):
    Path("some folder").mkdir()
    for path in ("é's.txt", "some folder/b (1).txt"):
        shutil.copy(short_text, path)
    paths = "data.path=é's.txt,some folder/b (1).txt"
    sweep = lab.train(["-m", "model=char2vec,script_lstm", paths, "trainer.max_epochs=1"])
    assert names(sweep) == [
        f"model={model},data.path={path}"
        for model in ("char2vec", "script_lstm")
        for path in ("some folder_b (1).txt", "é's.txt")
    ]


def test_a_ready_sweep_takes_overrides(short_text):
    sweep = lab.train(["experiment=char_dims", f"data.path={short_text}", "seed=7", "trainer.max_epochs=1"])
    assert sorted(run.matrix.shape[1] for run in sweep) == [1, 2, 4, 8, 16]
    assert {run.config["seed"] for run in sweep} == {7}


def test_hydra_can_name_the_job_folders(tiny):
    sweep = lab.train(["-m", *tiny["char2vec"], "seed=0,1", "hydra.sweep.subdir=${hydra.job.num}"])
    assert (names(sweep), sweep.failed) == (["0", "1"], [])


def test_a_sweep_is_never_overwritten(tiny):
    lab.train(["-m", *tiny["char2vec"], "hydra.sweep.dir=sweep"])
    with pytest.raises(LabError, match="already holds runs"):
        lab.train(["-m", *tiny["char2vec"], "seed=1,2", "hydra.sweep.dir=sweep"])


@pytest.mark.parametrize(
    "launcher", [["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"], ["hydra/launcher=submitit_local"]]
)
def test_launchers(launcher, tiny, trained, command):
    command("train", "-m", *tiny["char2vec"], "model.encoding_dim=0,2,3", *launcher, "hydra.sweep.dir=sweep", expect=1)
    assert lab.load("sweep/model.encoding_dim=2").metrics == pytest.approx(trained("char2vec").metrics, abs=1e-3)
    assert lab.load("sweep/model.encoding_dim=3").matrix.shape[1] == 3


def test_a_job_returns_its_monitored_metric(tiny, monkeypatch):
    returned = []
    monkeypatch.setattr(hydra_app.PlanSweep, "on_job_end", lambda _, job_return, **__: returned.append(job_return))
    run = lab.train(tiny["char2vec"])
    assert returned[0].return_value == run.metrics["val/loss"]


def test_every_job_starts_from_the_same_latest_run(tiny):
    source = lab.train(tiny["char2vec"])
    sweep = lab.train(["-m", *tiny["char2vec"], "init_from=char2vec", "seed=0,1"])
    assert [run.config["init_from"] for run in sweep] == [str(source.checkpoint)] * 2
