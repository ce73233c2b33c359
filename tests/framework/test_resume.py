import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import lab
from lab.core.errors import LabError, Stopped
from lab.runs import checkpoints

SEVERAL_BATCHES = {"char2vec": [], "emoji2vec": ["data.batch_size=16"], "script_lstm": ["data.batch_size=8"]}


def stop(overrides, watch, step, folder="run"):
    watch(step, "SIGINT")
    with pytest.raises(Stopped):
        lab.train([*overrides, f"hydra.run.dir={folder}"])
    return watch()


@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("model", SEVERAL_BATCHES)
def test_a_stopped_run_ends_like_an_unbroken_one(model, devices, tiny, watch, command, assert_identical):
    overrides = [
        *tiny[model],
        *SEVERAL_BATCHES[model],
        "trainer=cpu",
        f"trainer.devices={devices}",
        "trainer.max_epochs=3",
    ]
    log = watch()
    lab.train([*overrides, "hydra.run.dir=unbroken"])
    total = len(log.steps())
    epoch_end, mid_epoch = total // 3, total // 3 + max(1, total // 6)
    assert mid_epoch < 2 * epoch_end or model == "char2vec"  # its epoch is one batch

    log = watch(epoch_end, "SIGTERM")
    done = command("train", *overrides, "hydra.run.dir=first place", expect=143)
    assert "lab resume 'first place'" in done.stderr
    assert log.steps() == list(range(1, epoch_end + 1))
    assert log.all_gone()

    shutil.move("first place", "moved")
    log = watch(mid_epoch, "SIGINT")
    with pytest.raises(Stopped) as stopped:
        lab.resume("moved")
    assert stopped.value.signum == signal.SIGINT
    assert log.steps() == list(range(epoch_end + 1, mid_epoch + 1))

    log = watch()
    lab.resume("moved")
    assert log.steps() == list(range(mid_epoch + 1, total + 1))
    assert_identical("unbroken", "moved")


@pytest.mark.parametrize(
    "setting",
    ["val_check_interval=3", "accumulate_grad_batches=2", "max_steps=9", "check_val_every_n_epoch=2"],
)
def test_resume_is_exact_after_every_step_under_other_trainer_settings(setting, tiny, watch, assert_identical):
    overrides = [*tiny["script_lstm"], "data.batch_size=4", "trainer.limit_train_batches=7", "trainer.max_epochs=2"]
    overrides.append(f"trainer.{setting}")
    log = watch()
    lab.train([*overrides, "hydra.run.dir=unbroken"])
    expected, steps = log.steps(), []
    assert len(expected) == (9 if "max_steps" in setting else 14)
    while len(steps) < len(expected):
        log = watch(len(steps) + 1, "SIGINT")
        with pytest.raises(Stopped):
            lab.resume("run") if steps else lab.train([*overrides, "hydra.run.dir=run"])
        steps += log.steps()
    log = watch()
    lab.resume("run")
    assert steps + log.steps() == expected
    assert_identical("unbroken", "run")


@pytest.mark.parametrize("step", [1, 3])
def test_after_sigkill_the_latest_unfinished_run_goes_on_with_one_curve(
    step, tiny, trained, watch, command, assert_identical
):
    watch(step, "die")
    command("train", *tiny["char2vec"], expect=-signal.SIGKILL)
    log = watch()
    run = lab.resume()
    assert log.steps() == list(range(step, 5))
    assert_identical(trained("char2vec").folder, run.folder)
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    assert [point.step for point in events.Scalars("val/loss")] == [0, 1, 2, 3]


def test_a_second_ctrl_c_ends_at_once(tiny, watch, command):
    watch(2, "SIGINT SIGINT hang")
    assert "lab resume run" in command("train", *tiny["char2vec"], "hydra.run.dir=run", expect=130).stderr
    assert lab.load("run/checkpoints/last.ckpt").progress["step"] == 1


def test_the_clock_saves_within_an_epoch(tiny, watch):
    watch(3, "SIGINT SIGINT")
    with pytest.raises(Stopped):
        lab.train([*tiny["script_lstm"], "data.batch_size=4", "checkpoint_seconds=0", "hydra.run.dir=run"])
    assert lab.load("run").progress["step"] == 2


def test_a_finished_run_is_left_alone(trained, capsys):
    shutil.copytree(trained("char2vec").folder, "run")
    before = {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")}
    lab.resume("run")
    assert "has finished" in capsys.readouterr().err
    assert before == {path: path.stat().st_mtime_ns for path in Path("run").rglob("*")}


def test_more_epochs_learn_and_the_best_only_improves(tiny, watch):
    first = lab.train([*tiny["script_lstm"], "trainer.max_epochs=1", "hydra.run.dir=run"])
    log = watch()
    second = lab.resume("run", ["trainer.max_epochs=3"])
    assert log.steps()[0] == first.progress["step"] + 1
    assert second.metrics["val/loss"] < first.metrics["val/loss"] - 0.05
    worse = lab.resume("run", ["trainer.max_epochs=4", "model.lr=0.9"])
    assert lab.load("run/checkpoints/last.ckpt").metrics["val/loss"] > second.metrics["val/loss"]
    assert (worse.metrics, worse.config["trainer"]["max_epochs"]) == (second.metrics, 4)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.encoding_dim=3", "cannot change model.encoding_dim"),
        ("init_from=char2vec", "belongs to `lab train`"),
        ("seed=1", "cannot change seed"),
        ("model=script_lstm", "cannot change model"),
        ("trainer.max_epoch=9", "Did you mean 'trainer.max_epochs'"),
        ("trainer.max_epochs=1", "must be at least 2"),
    ],
)
def test_overrides_that_cannot_take_effect_are_refused(override, message, tiny, watch):
    stop(tiny["char2vec"], watch, 2)
    before = Path("run/config.yaml").read_text()
    with pytest.raises(LabError, match=message):
        lab.resume("run", [override])
    assert Path("run/config.yaml").read_text() == before


def test_a_changed_corpus_is_refused_and_a_moved_one_found(short_text, trained, watch, assert_identical, monkeypatch):
    shutil.copy(short_text, "book.txt")
    stop(["data.path=book.txt", "trainer.max_epochs=4"], watch, 2)
    Path("elsewhere").mkdir()
    shutil.move("book.txt", "elsewhere/a, b.txt")
    Path("book.txt").write_text(short_text.read_text() + "One more line.")
    monkeypatch.chdir("elsewhere")
    with pytest.raises(LabError, match="not the one that this run was trained on"):
        lab.resume("../run")
    lab.resume("../run", ["data.path=a, b.txt"])
    assert_identical(trained("char2vec").folder, "../run")


def test_ckpt_path_goes_on_in_a_new_folder(tiny, trained, watch, assert_identical):
    unbroken = trained("script_lstm")
    last = unbroken.progress["total"]
    log = stop(tiny["script_lstm"], watch, last - 1)
    lab.train(["ckpt_path=run/checkpoints/last.ckpt", "hydra.run.dir=new"])
    assert log.steps() == [last]
    assert_identical(unbroken.folder, "new")
    assert not Path("run/metrics.json").exists()


@pytest.mark.parametrize("model", SEVERAL_BATCHES)
def test_init_from_takes_weights_and_vocabulary(model, trained, short_text, descriptions):
    source = trained(model)
    lines = (descriptions if model == "emoji2vec" else short_text).read_text().splitlines(True)
    Path("other.txt").write_text("".join(lines[len(lines) // 4 :]))
    barely = "model.iterations=1" if model == "char2vec" else "model.lr=1e-7"
    tuned = lab.train([f"init_from={source.folder}", "data.path=other.txt", "trainer.max_epochs=1", barely])
    assert set(tuned.tokens) >= set(source.tokens)
    assert np.corrcoef(tuned[source.tokens].ravel(), source.matrix.ravel())[0, 1] > 0.97
    with pytest.raises(LabError, match=r"need model\.encoding_dim="):
        lab.train([f"init_from={source.folder}", "model.encoding_dim=7"])


def test_the_best_so_far_comes_along_to_a_new_folder(trained):
    source = trained("char2vec")
    lab.train([f"ckpt_path={source.folder}/checkpoints/last.ckpt", "trainer.max_epochs=5", "hydra.run.dir=new"])
    assert lab.load("new").metrics["val/loss"] <= source.metrics["val/loss"]
    assert checkpoints.read(Path("new/checkpoints/last.ckpt"), "progress")["progress"]["step"] == 5


def test_an_extension_that_fails_leaves_the_run_finished(trained):
    shutil.copytree(trained("script_lstm").folder, "run")
    before = [Path("run", name).read_text() for name in ("config.yaml", "metrics.json")]
    with pytest.raises(LabError, match="NaN"):
        lab.resume("run", ["trainer.max_epochs=9", "model.lr=1e30"])
    assert [Path("run", name).read_text() for name in ("config.yaml", "metrics.json")] == before


@pytest.mark.parametrize(
    ("limit", "raised"), [("max_steps=2", "max_steps=4"), ("max_time=00:00:00:01", "max_time=00:01:00:00")]
)
def test_the_limit_that_ended_a_run_is_the_one_to_raise(limit, raised, tiny, watch):
    watch(1, "dawdle")
    lab.train([*tiny["char2vec"], f"trainer.{limit}", "hydra.run.dir=run"])
    with pytest.raises(LabError, match=f"has reached its trainer.{limit}"):
        lab.resume("run", ["trainer.max_epochs=9"])
    lab.resume("run", [f"trainer.{raised}"])
    assert lab.load("run/checkpoints/last.ckpt").progress["step"] == 4


def test_the_final_weights_are_always_validated(tiny):
    lab.train([*tiny["char2vec"], "trainer.check_val_every_n_epoch=3", "hydra.run.dir=run"])
    assert [point["step"] for point in lab.load("run/checkpoints/last.ckpt").progress["history"]] == [3, 4]


def test_init_from_refuses_a_recipe_with_other_weights(trained):
    with pytest.raises(LabError, match=r"need model\.activation=tanh"):
        lab.train([f"init_from={trained('char2vec').folder}", "experiment=char_classes"])


def test_a_loaded_run_stays_as_it_was_when_its_folder_trains_on(tiny):
    lab.train([*tiny["script_lstm"], "trainer.max_epochs=1", "hydra.run.dir=run"])
    asked_before, asked_after = lab.load("run"), lab.load("run")
    expected = dict(asked_before.metrics), asked_before.generate(seed=0)
    lab.resume("run", ["trainer.max_epochs=3"])
    assert (asked_after.metrics, asked_after.generate(seed=0)) == expected


@pytest.mark.parametrize("interval", [[], ["trainer.val_check_interval=2"], ["trainer.limit_val_batches=0"]])
def test_more_steps_finish_the_epoch_that_the_limit_cut(interval, tiny):
    short = [*tiny["script_lstm"], "data.batch_size=4", "trainer.limit_train_batches=7", *interval]
    lab.train([*short, "trainer.max_steps=4", "hydra.run.dir=run"])
    for limit, epochs_done in ((7, 1), (16, 2), (21, 3)):
        lab.resume("run", [f"trainer.max_steps={limit}"])
        last = checkpoints.read(Path("run/checkpoints/last.ckpt"), "progress", "loops")
        assert last["progress"]["step"] == limit
        assert last["loops"]["fit_loop"]["epoch_progress"]["total"]["processed"] == epochs_done
    if not interval:
        points = [(point["step"], point["epoch"]) for point in last["progress"]["history"]]
        assert points == [(4, 1), (7, 1), (14, 2), (16, 3), (21, 3)]


def test_a_second_sigterm_still_saves(tiny, watch):
    watch(3, "SIGTERM SIGTERM SIGINT")
    with pytest.raises(Stopped):
        lab.train([*tiny["script_lstm"], "data.batch_size=4", "hydra.run.dir=run"])
    assert lab.load("run").progress["step"] == 3
