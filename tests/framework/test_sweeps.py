import json
import shutil
from pathlib import Path

import pytest
import yaml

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


def test_jobs_whose_names_would_be_alike_get_a_folder_each(short_text):
    for path in ("a/b_c.txt", "a_b/c.txt"):
        Path(path).parent.mkdir()
        shutil.copy(short_text, path)
    sweep = lab.train(["-m", "data.path=a/b_c.txt,a_b/c.txt", "trainer.max_epochs=1"])
    assert ({Path(run.config["data"]["path"]).name for run in sweep}, sweep.failed) == ({"b_c.txt", "c.txt"}, [])


def test_a_sweep_takes_more_widths_and_seeds(tiny, watch):
    linked = [*tiny["char2vec"], "trainer.max_epochs=1", "model.classes=${model.encoding_dim}"]
    lab.train(["-m", *linked, "model.encoding_dim=1,2", "hydra.sweep.dir=sweep"])
    log = watch()
    sweep = lab.resume("sweep", ["model.encoding_dim=2,3", "seed=0,1"])
    assert len(log.steps()) == 4
    found = [(run.matrix.shape[1], run.config["model"]["classes"], run.config["seed"]) for run in sweep]
    assert sorted(found) == [(dim, dim, seed) for dim in (1, 2, 3) for seed in (0, 1)]
    launcher = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
    assert len(lab.resume("sweep", ["model.encoding_dim=4", *launcher])) == 8


def test_a_job_that_submitit_requeues_saves_and_goes_on(tiny, trained, watch, command, assert_identical):
    log = watch(2, "SIGUSR2")
    submitit = ["hydra/launcher=submitit_local", "hydra.launcher.timeout_min=60"]
    command("train", "-m", *tiny["char2vec"], "seed=0", *submitit, "hydra.sweep.dir=sweep")
    assert log.steps() == [1, 2, 3, 4]
    assert len(json.loads(Path("sweep/0/provenance.json").read_text())) == 2
    assert_identical(trained("char2vec").folder, "sweep/0")


def test_optuna_seeks_the_better_end_and_reports_a_failed_trial(tiny, command):
    optuna = ["-m", "hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "hydra.sweeper.n_jobs=1"]
    rates = "model.lr=choice(1e-9,0.05)"
    grid = ["hydra/sweeper/sampler=grid", "model.start=random", "model.monitor=val/auc", "hydra.sweep.dir=sweep"]
    lab.train([*optuna, *tiny["emoji2vec"], rates, *grid])
    assert yaml.safe_load(Path("sweep/optimization_results.yaml").read_text())["best_params"] == {"model.lr": 0.05}
    done = command("train", *optuna, *tiny["char2vec"], "model.encoding_dim=choice(0,-1)", expect=1)
    assert done.stderr.splitlines()[-1].startswith("lab: Failed jobs")
