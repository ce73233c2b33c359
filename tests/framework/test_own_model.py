"""A plain LightningModule from outside the lab, and the rule for whose code runs."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml

import lab
from lab.core.errors import LabError, Stopped
from lab.runs import checkpoints

EXAMPLE = Path(__file__).parents[2] / "examples" / "speakers"
VARIANTS = '''
from pathlib import Path
import numpy as np
import torch
from lightning import Callback, LightningModule
from speakers import Speakers, SpokenWords


class Elsewhere(SpokenWords):
    def __init__(self, path, text_path):
        super().__init__(text_path)


class Noisy(Speakers):
    """As lightning-hydra-template writes them: objects among its arguments, and a plateau scheduler."""

    def __init__(self, encoding_dim, optimizer, rates):
        super().__init__(encoding_dim)
        assert type(rates) is list
        self.optimizer = optimizer

    def training_step(self, batch):
        return self.loss(batch, "train") * (1 + torch.rand(()) + np.random.rand())

    def validation_step(self, batch):
        self.log("val/merit", -self.loss(batch, "val"))

    test_step = LightningModule.test_step

    def configure_optimizers(self):
        optimizer = self.optimizer(self.parameters())
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0, factor=0.5, threshold=0.9)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": plateau, "monitor": "val/loss"}}


class Rebuilt(Speakers):
    def setup(self, stage):
        vars(self)["_modules"].pop("net", None)
        super().setup(stage)


class OnlyForFitting(Speakers):
    def setup(self, stage):
        if stage == "fit":
            super().setup(stage)

    def configure_optimizers(self):
        optimizer = super().configure_optimizers()
        cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.1, self.trainer.estimated_stepping_batches)
        return [optimizer], [{"scheduler": cycle, "interval": "step"}]


class Dropped(Speakers):
    def __init__(self, encoding_dim, lr, weights):
        super().__init__(encoding_dim, lr)
        self.dropout, self.weight = torch.nn.Dropout(0.5), weights[0]

    def embedding(self):
        return self.names, self.dropout(self.net[0].weight)


class Marker(Callback):
    def __init__(self, text="built"):
        Path("marker").write_text(text)
'''
NOISY = """
_target_: variants.Noisy
encoding_dim: 3
rates: [1, 2]
optimizer: {_target_: torch.optim.Adam, _partial_: true, lr: 0.05}
"""


@pytest.fixture
def own(short_text):
    shutil.copytree(EXAMPLE, "code")
    Path("code/variants.py").write_text(VARIANTS)
    Path("code/model/noisy.yaml").write_text(NOISY)
    shutil.copy(short_text, "play.txt")
    return ["--config-dir", "code", "model=speakers", "data.path=play.txt", "trainer.max_epochs=3"]


@pytest.fixture
def as_another_user(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("LAB_STATE", str(tmp_path / "their state"))


def test_a_sweep_of_it_opens_without_its_code(own, command):
    sweep = lab.train(["-m", *own, "model.encoding_dim=2,4", "hydra.sweep.dir=outputs/sweep"])
    assert [(run.model, run.matrix.shape[1], list(run.metrics)) for run in sweep] == [
        ("speakers", dim, ["val/loss", "test/loss"]) for dim in (2, 4)
    ]
    assert "best" in (sweep[0].folder / "tensorboard/projector_config.pbtxt").read_text()
    shutil.rmtree("code")
    assert "TEO" in command("similar", "speakers", "MARGIT", "--top", 20).stdout
    assert "val/loss" in command("report", "outputs/sweep").stdout


def test_jobs_that_read_other_data_are_never_ranked_together(own):
    play = Path("play.txt").read_text()
    Path("easy.txt").write_text(re.sub(r"(?m)^(\w+): .*", r"\1: yes yes yes no", play))
    data = ["data._target_=variants.Elsewhere", "+data.text_path=easy.txt,play.txt"]
    easy, latest = lab.train(["-m", *own, *data, "hydra.sweep.dir=outputs/sweep"])
    assert easy.tokens == latest.tokens and easy.metrics["val/loss"] < latest.metrics["val/loss"]
    assert lab.load("speakers").folder == latest.folder
    assert len(lab.report("outputs/sweep", figures=False).summary) == 2


@pytest.mark.parametrize("devices", [1, 2])
def test_it_resumes_from_its_last_epoch_with_scheduler_and_random_state(devices, own, watch):
    noisy = [*own, "model=noisy", "data=speakers", "trainer.max_epochs=4", f"trainer.devices={devices}", "trainer=cpu"]
    noisy.remove("model=speakers")
    log = watch()
    unbroken = lab.train([*noisy, "hydra.run.dir=unbroken"])
    epoch = len(log.steps()) // 4
    watch(2 * epoch + 2, "SIGTERM")
    with pytest.raises(Stopped):
        lab.train([*noisy, "hydra.run.dir=run"])
    log = watch()
    run = lab.resume("run")
    assert log.steps()[0] == 2 * epoch + 1
    assert run.metrics == unbroken.metrics == run.evaluate()
    first, second = (Path(name, "checkpoints/last.ckpt") for name in ("unbroken", "run"))
    np.testing.assert_equal(*(checkpoints.read(path, "state_dict", "lr_schedulers") for path in (first, second)))
    assert torch.load(second)["optimizer_states"][0]["param_groups"][0]["lr"] == 0.05 / 4


def test_its_own_metric_needs_a_direction(own):
    noisy = [*(word for word in own if word != "model=speakers"), "model=noisy", "data=speakers"]
    with pytest.raises(LabError, match="monitor_mode=max or min"):
        lab.train([*noisy, "model.monitor=val/merit"])
    run = lab.train([*noisy, "model.monitor=val/merit", "model.monitor_mode=max"])
    history = lab.load(run.folder / "checkpoints/last.ckpt").progress["history"]
    assert json.loads((run.folder / "metrics.json").read_text())["val/merit"] == max(p["val/merit"] for p in history)


@pytest.mark.parametrize(
    ("override", "message"),
    [("+model.encoding_dims=3", "Did you mean 'encoding_dim'"), ("model._target_=speakers.Speaker", "Cannot import")],
)
def test_a_mistake_in_its_config_is_named(override, message, own):
    with pytest.raises(LabError, match=message):
        lab.train([*own, override])
    assert not list(Path("outputs").iterdir())


def test_a_resume_refuses_what_lightning_would_ignore(own):
    lab.train([*own, "hydra.run.dir=run"])
    with pytest.raises(LabError, match=r"cannot change model\.lr"):
        lab.resume("run", ["trainer.max_epochs=4", "model.lr=0.1"])
    Path("play.txt").write_text(Path("play.txt").read_text() + "TEO: More.\n")
    with pytest.raises(LabError, match="not the one that this run was trained on"):
        lab.resume("run", ["trainer.max_epochs=4"])


def test_it_goes_on_in_a_new_folder_and_after_its_code_has_moved(own):
    first = lab.train([*own, "hydra.run.dir=run"])
    tuned = lab.train([*own, "init_from=run", "model.lr=0"])
    assert np.array_equal(tuned.matrix, first.matrix)
    assert lab.load("run/checkpoints/last.ckpt").evaluate() == pytest.approx(first.evaluate(), rel=0.05)
    shutil.move("code", "moved")
    with pytest.raises(LabError, match="--config-dir"):
        lab.resume("run", ["trainer.max_epochs=4"])
    further = lab.train(["ckpt_path=run/checkpoints/last.ckpt", "trainer.max_epochs=4", "--config-dir", "moved"])
    resumed = lab.resume("run", ["trainer.max_epochs=4"], config_dir="moved")
    assert further.metrics == resumed.metrics


def test_somebody_elses_code_runs_only_with_trust(own, tiny, as_another_user, command):
    marked = [*tiny["char2vec"], "--config-dir", "code", "+callbacks.mark._target_=variants.Marker"]
    lab.train(["-m", *marked, "seed=0", "hydra.sweep.dir=sweep"])
    (run,) = Path("sweep").glob("*/config.yaml")
    run, more = run.parent, ["trainer.max_epochs=5"]
    Path("marker").unlink()
    as_another_user()
    for attempt in (
        lambda: lab.resume(run, more),
        lambda: lab.resume("sweep", more),
        lambda: lab.resume("sweep", ["seed=1"]),
        lambda: lab.train([f"ckpt_path={run}", *more]),
    ):
        with pytest.raises(LabError, match=r"variants\.Marker \(callbacks\.mark\).*--trust"):
            attempt()
    assert lab.load(run).most_similar("a") and lab.report(run).rows and lab.load(run).evaluate("play.txt")
    assert not Path("marker").exists()
    command("resume", run, *more, "--trust")
    assert Path("marker").exists()


def test_an_outside_model_is_not_built_to_evaluate_it(own, as_another_user):
    lab.train([*own, "hydra.run.dir=run"])
    as_another_user()
    with pytest.raises(LabError, match=r"speakers\.Speakers"):
        lab.load("run/checkpoints/last.ckpt").evaluate()
    assert "test/loss" in lab.load("run/checkpoints/last.ckpt").evaluate(trust=True)


def test_an_edited_config_is_not_ours_and_its_interpolations_stay_text(own, tiny, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    lab.train(
        [*tiny["char2vec"], "--config-dir", "code", "+callbacks.mark._target_=variants.Marker", "hydra.run.dir=run"]
    )
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    config["callbacks"]["mark"]["text"] = "${oc.env:SECRET}"
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    with pytest.raises(LabError, match="--trust"):
        lab.resume("run", ["trainer.max_epochs=5"])
    lab.resume("run", ["trainer.max_epochs=5", "logger=csv"], trust=True)
    assert Path("marker").read_text() == "${oc.env:SECRET}"


def test_shipped_nodes_need_no_trust_unless_their_arguments_differ(tiny, as_another_user):
    stock = [*tiny["char2vec"], "callbacks=[early_stopping,lr_monitor]", "logger=[csv,tensorboard]"]
    lab.train([*stock, "hydra.run.dir=shipped"])
    lab.train([*stock, "logger.csv.name=elsewhere", "hydra.run.dir=changed"])
    as_another_user()
    lab.resume("shipped", ["trainer.max_epochs=5"])
    with pytest.raises(LabError, match="CSVLogger"):
        lab.resume("changed", ["trainer.max_epochs=5"])
    lab.resume("changed", ["trainer.max_epochs=5", "~logger.csv"])


def test_the_test_split_is_measured_on_the_trained_weights(own):
    run = lab.train([*own, "model._target_=variants.Rebuilt", "trainer=cpu", "trainer.devices=2"])
    assert run.metrics["test/loss"] == pytest.approx(run.metrics["val/loss"], abs=0.5)


def test_a_module_that_is_set_up_only_for_fitting_is_finished_and_evaluated(own):
    first = lab.train([*own, "model._target_=variants.OnlyForFitting", "hydra.run.dir=run"])
    Path("run/metrics.json").unlink()
    assert lab.resume("run").metrics == first.metrics
    assert "test/loss" in lab.load("run/checkpoints/last.ckpt").evaluate()
    with pytest.raises(LabError, match="OneCycleLR ends after"):
        lab.resume("run", ["trainer.max_epochs=5"])


def test_a_stop_in_the_first_epoch_starts_it_again(own, watch):
    often = [*own, "trainer.val_check_interval=2", "trainer.max_epochs=2"]
    unbroken = lab.train(often)
    watch(5, "SIGINT")
    with pytest.raises(Stopped):
        lab.train(often)
    watch()
    assert lab.resume().metrics == unbroken.metrics


def test_vectors_are_taken_without_dropout_and_added_jobs_get_the_same_arguments(own):
    dropped = [*own, "model._target_=variants.Dropped", "+model.weights={0:2.0}", "trainer.max_epochs=1"]
    lab.train(["-m", *dropped, "model.encoding_dim=4", "hydra.sweep.dir=sweep"])
    sweep = lab.resume("sweep", ["seed=1"])
    assert [run.matrix.all() for run in sweep] == [True, True]
