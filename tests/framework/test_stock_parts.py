"""Lightning's and torch's own parts in a run of the lab, and the lab's parts in a plain Trainer."""

import csv
import json
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning import Trainer
from lightning.pytorch.callbacks import EMAWeightAveraging

import lab
from lab.callbacks import Projector, Samples
from lab.core.errors import LabError, Stopped
from lab.models.char2vec.data import Char2VecData
from lab.models.char2vec.module import Char2Vec
from lab.models.emoji2vec.data import Emoji2VecData
from lab.models.emoji2vec.module import Emoji2Vec
from lab.models.script_lstm.data import ScriptLSTMData
from lab.models.script_lstm.module import ScriptLSTM

PARTS = {
    "char2vec": (Char2Vec, Char2VecData),
    "emoji2vec": (Emoji2Vec, Emoji2VecData),
    "script_lstm": (ScriptLSTM, ScriptLSTMData),
}
SCHEDULERS = "model.scheduler._target_=torch.optim.lr_scheduler."
NEVER_BETTER = ["callbacks=early_stopping", "callbacks.early_stopping.min_delta=10"]


@pytest.fixture
def lstm(tiny):
    return [*tiny["script_lstm"], "model.hidden_dim=16", "trainer.limit_train_batches=4"]


def column(folder, name):
    rows = [row for file in sorted(Path(folder).glob("csv/*/metrics.csv")) for row in csv.DictReader(file.open())]
    return [float(row[name]) for row in rows if row.get(name)]


@pytest.mark.parametrize(
    ("scheduler", "rates"),
    [
        ([f"{SCHEDULERS}ExponentialLR", "model.scheduler.gamma=0.5"], [0.5**step for step in range(12)]),
        (
            [f"{SCHEDULERS}MultiStepLR", "model.scheduler.milestones=[1,2]", "model.scheduler_interval=epoch"],
            [1, 0.1, 0.01],
        ),
        (
            [f"{SCHEDULERS}ReduceLROnPlateau", "model.scheduler.patience=0", "model.scheduler.threshold=0.9"],
            [1, 1, 0.1],
        ),
    ],
)
def test_a_stock_optimiser_and_scheduler_resume_exactly(scheduler, rates, lstm, watch, assert_identical):
    optimizer = "model.optimizer={_target_:torch.optim.RMSprop,alpha:0.95,_partial_:true}"
    stock = [*lstm, optimizer, *scheduler, "model.lr=0.01", "callbacks=lr_monitor", "logger=csv"]
    stock.append("trainer.log_every_n_steps=1")
    lab.train([*stock, "hydra.run.dir=unbroken"])
    assert column("unbroken", "lr-RMSprop") == pytest.approx([0.01 * rate for rate in rates])
    for step in (6, 8):
        watch(step, "SIGINT")
        with pytest.raises(Stopped):
            lab.resume("run") if step == 8 else lab.train([*stock, "hydra.run.dir=run"])
    watch()
    lab.resume("run")
    assert_identical("unbroken", "run")
    assert set(column("run", "lr-RMSprop")) == set(column("unbroken", "lr-RMSprop"))
    assert column("run", "val/loss") == column("unbroken", "val/loss")


def test_a_new_rate_scales_a_stock_schedule(lstm):
    halving = [f"{SCHEDULERS}ExponentialLR", "model.scheduler.gamma=0.5", "model.optimizer=adamw", "model.lr=0.01"]
    lab.train([*lstm, *halving, "trainer.max_epochs=1", "hydra.run.dir=run"])
    lab.resume("run", ["trainer.max_epochs=2", "model.lr=0.02"])
    assert torch.load("run/checkpoints/last.ckpt")["lr_schedulers"][0]["_last_lr"][0] == pytest.approx(0.02 * 0.5**8)


@pytest.mark.parametrize("devices", [1, 2])
def test_early_stopping_keeps_its_count_and_finishes_the_run(devices, lstm, watch):
    watch(6, "SIGINT")
    with pytest.raises(Stopped):
        lab.train([*lstm, *NEVER_BETTER, "trainer.max_epochs=9", "trainer=cpu", f"trainer.devices={devices}"])
    log = watch()
    run = lab.resume()
    assert log.steps()[-1] == 16  # the first epoch, and three more of patience
    with pytest.raises(LabError, match="no unfinished run"):
        lab.resume()
    (run.folder / "metrics.json").unlink()  # as if it had been killed while it was tested
    log = watch()
    assert lab.resume(None, ["trainer.devices=1"]).metrics == pytest.approx(run.metrics)
    assert log.steps() == []
    lab.resume(run.folder, ["~callbacks.early_stopping"])
    assert log.steps() == list(range(17, 37))


def test_a_stock_checkpoint_is_a_run_and_a_place_to_go_on_from(lstm, assert_identical):
    every_epoch = "+callbacks.keep={_target_:lightning.pytorch.callbacks.ModelCheckpoint,save_top_k:-1,save_last:true}"
    sweep = lab.train(["-m", *lstm, every_epoch, "seed=0,1"])
    first, *_ = kept = sorted(sweep[1].folder.glob("checkpoints/keep/epoch*.ckpt"))
    assert [lab.load(file).progress["step"] for file in kept] == [4, 8, 12]
    assert lab.load(first).folder == sweep[1].folder
    assert lab.load(first).generate("TEO:", length=30, seed=0).startswith("TEO:")
    assert_identical(sweep[1].folder, lab.train([f"ckpt_path={first}", "~callbacks.keep"]).folder)


def test_any_logged_metric_reaches_the_logger_and_chooses_the_best(tiny):
    run = lab.train([*tiny["emoji2vec"], "model.monitor=val/mrr", "model.start=random", "model.lr=5e-4", "logger=csv"])
    scores = column(run.folder, "val/mrr")
    assert run.metrics["val/mrr"] == pytest.approx(max(scores)) != min(scores)
    assert column(run.folder, "test/f1") == pytest.approx([run.metrics["test/f1"]])


def test_the_log_and_provenance_say_how_a_run_came_about(tiny):
    lab.train([*tiny["char2vec"], "tags=[first,try]", "hydra.run.dir=run"])
    lab.resume("run", ["trainer.max_epochs=5"])
    first, second = json.loads(Path("run/provenance.json").read_text())
    assert "tags=[first,try]" in first["command"]
    assert second["command"] == "lab resume run trainer.max_epochs=5"
    assert (second["versions"]["torch"], second["device"]) == (torch.__version__, "cpu")
    assert Path("run/train.log").read_text().count("val/loss") == 5


@pytest.mark.parametrize("model", PARTS)
def test_the_parts_work_in_a_plain_trainer(model, short_text, descriptions):
    kind, data = PARTS[model]
    path = descriptions if model == "emoji2vec" else short_text
    module, trainer = kind(encoding_dim=8), Trainer(max_epochs=2, callbacks=[Projector(), Samples()], accelerator="cpu")
    trainer.fit(module, data(path=path))
    assert list(Path("lightning_logs").rglob("projector_config.pbtxt"))
    loaded = kind.load_from_checkpoint(trainer.checkpoint_callback.best_model_path)
    tokens, vectors = loaded.embedding()
    assert (tokens, vectors.shape[1]) == (module.embedding()[0], 8)
    assert torch.equal(vectors, module.embedding()[1])
    (metrics,) = Trainer(logger=False, accelerator="cpu").validate(loaded, data(path=path), verbose=False)
    assert metrics["val/loss"] == pytest.approx(float(trainer.callback_metrics["val/loss"]), rel=1e-4)


@pytest.mark.parametrize("model", PARTS)
def test_lightning_loads_a_runs_checkpoint_of_any_format(model, trained):
    for path in (
        trained(model).checkpoint,
        Path(__file__).parents[1] / f"stored/format-1/{model}/checkpoints/best.ckpt",
    ):
        tokens, vectors = PARTS[model][0].load_from_checkpoint(path).embedding()
        assert tokens == lab.load(path).tokens
        np.testing.assert_allclose(vectors, lab.load(path).matrix, atol=1e-6)


def test_constructors_check_their_arguments_and_take_functions(short_text):
    with pytest.raises(LabError, match="Did you mean 'lstm'"):
        ScriptLSTM(cell="lsmt")
    trainer = Trainer(max_steps=1, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(ScriptLSTM(encoding_dim=4, optimizer=partial(torch.optim.SGD), lr=0.3), ScriptLSTMData(path=short_text))
    assert (type(trainer.optimizers[0]), trainer.optimizers[0].defaults["lr"]) == (torch.optim.SGD, 0.3)


def test_averaged_weights_are_the_ones_tested_and_queried(lstm):
    stock = "+callbacks.average._target_=lightning.pytorch.callbacks."
    plain, run = lab.train(lstm), lab.train([*lstm, f"{stock}EMAWeightAveraging", "callbacks.average.decay=0.9"])
    assert np.array_equal(run.matrix, run.weights["table"])
    assert not np.allclose(run.matrix, plain.matrix)
    assert run.metrics["test/loss"] > plain.metrics["test/loss"] + 0.01  # the average lags behind
    with pytest.raises(LabError, match="after the last checkpoint"):
        lab.train([*lstm, f"{stock}StochasticWeightAveraging", "callbacks.average.swa_lrs=0.01"])


def test_the_schedule_ends_however_gradients_are_accumulated(lstm):
    growing = "+callbacks.grow={_target_:lightning.pytorch.callbacks.GradientAccumulationScheduler,scheduling:{1:4}}"
    run = lab.train([*lstm, growing])
    assert torch.load(run.folder / "checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"][0]["lr"] == 0


def test_more_patience_takes_effect_on_resume(lstm):
    lab.train(
        [*lstm, *NEVER_BETTER, "callbacks.early_stopping.patience=1", "trainer.max_epochs=9", "hydra.run.dir=run"]
    )
    lab.resume("run", ["callbacks.early_stopping.patience=3"])
    assert lab.load("run/checkpoints/last.ckpt").progress["step"] == 16


def test_schedulers_can_follow_each_other(lstm):
    constant = "{_target_:torch.optim.lr_scheduler.ConstantLR,total_iters:99,factor:%s}"
    parts = ["model.scheduler.milestones=[2]", f"model.scheduler.schedulers=[{constant % 0.5},{constant % 0.25}]"]
    logged = ["callbacks=lr_monitor", "logger=csv", "trainer.log_every_n_steps=1", "model.lr=1e-2"]
    run = lab.train([*lstm, "model.optimizer._target_=torch.optim.SGD", f"{SCHEDULERS}SequentialLR", *parts, *logged])
    assert column(run.folder, "lr-SGD")[:4] == pytest.approx([0.005, 0.005, 0.0025, 0.0025])


def test_a_plain_trainer_can_average_our_weights(short_text):
    trainer = Trainer(max_steps=2, logger=False, accelerator="cpu", callbacks=[EMAWeightAveraging()])
    trainer.fit(ScriptLSTM(encoding_dim=2), ScriptLSTMData(path=short_text))
    assert ScriptLSTM.load_from_checkpoint(trainer.checkpoint_callback.best_model_path).embedding()[1].shape[1] == 2


def test_one_cycle_peaks_at_the_models_rate(lstm):
    logged = ["callbacks=lr_monitor", "logger=csv", "trainer.log_every_n_steps=1", "trainer.accumulate_grad_batches=3"]
    cycle = ["model.optimizer._target_=torch.optim.SGD", f"{SCHEDULERS}OneCycleLR", "model.scheduler.pct_start=0.6"]
    run = lab.train([*lstm, *cycle, *logged, "model.lr=0.5", "trainer.max_steps=5"])
    assert max(column(run.folder, "lr-SGD")) == pytest.approx(0.5)
    last = lab.load(run.folder / "checkpoints/last.ckpt").progress
    assert last["step"] == last["total"] == 11  # four batches make two steps
