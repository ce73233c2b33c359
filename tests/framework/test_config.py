import argparse
import math
import shutil
import sys
from pathlib import Path

import pytest
import torch

import lab
from lab.core import bundled
from lab.core.errors import LabError
from lab.launch import overrides
from lab.training import hardware


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (["model.encodingdim=3"], "Did you mean 'model.encoding_dim'"),
        (["encoding_dim=3"], "Did you mean 'model.encoding_dim'"),
        (["-m", "model.encodingdim=3,4"], "Did you mean 'model.encoding_dim'"),
        (["model=char2vek"], "Did you mean 'char2vec'"),
        (["experiment=char_class"], "Did you mean 'char_classes'"),
        (["dataset=shakespear"], "Did you mean 'shakespeare'"),
        (["dataset=unicode"], "dataset=unicode is not valid"),
        (["model.encoding_dim=0"], "from 1 to 4,096"),
        (["model.encoding_dim=2.5"], "whole number"),
        (["model.encoding_dim=1,2"], "add -m"),
        (["model.activation=tahn"], "Did you mean 'tanh'"),
        (["model.monitor=val/los"], "val/loss"),
        (["data=script_lstm"], "cannot learn from data=script_lstm"),
        (["data.encoding=klingon"], "data.encoding=klingon"),
        (["data.path=missing.txt"], "There is no file or folder"),
        (["trainer.max_epoch=3"], "Did you mean 'max_epochs'"),
        (["trainer.devices=9999"], "more than this machine has"),
        (["trainer.precision=bf16-true"], "Use bf16-mixed"),
        (["trainer.max_time=60"], "DD:HH:MM:SS"),
        (["trainer.val_check_interval=100"], "Lightning refuses"),
        (["trainer.limit_val_batches=0.5"], "Lightning refuses"),
        (["+model.encoding_dims=8"], "Did you mean 'encoding_dim'"),
        (["model=emoji2vec", "data.word_vectors=glove.txt"], "experiment=emoji_sum"),
        (["data.path="], "is empty"),
        (["trainer.num_nodes=2"], "needs torchrun"),
        (["ckpt_path=missing.ckpt"], "missing.ckpt is not a run folder"),
        (["+modle.lr=1"], "no setting modle. Did you mean 'model'"),
        (["-m", "+modle.lr=1,2"], "Did you mean 'model'"),
        (["-m", "seed=0,1,0"], "would run seed=0 twice"),
        (["-m", "model.weight_decay=0.1,1e-1"], "twice"),
        (["model.monitor=test/loss"], "on test data"),
        (["model=emoji2vec", "model.monitor=val/f1", "model.monitor_mode=min"], "worst val/f1"),
        (["model.optimizer._target_=torch.optim.Adam"], "L-BFGS"),
        (["model.scheduler._target_=torch.optim.lr_scheduler.StepLR"], "L-BFGS"),
        (["model=script_lstm", "model.optimizer={_target_:torch.optim.SGD,lr:1}"], "model.lr alone"),
        (["callbacks.early_stoping.patience=3"], "has no _target_"),
        (["callbacks=early_stopping", "callbacks.early_stopping.patients=3"], "Did you mean 'patience'"),
        (["+callbacks.odd._target_=collections.Counter"], "no Lightning Callback"),
        (["trainer.logger=false"], "logger=none"),
        (["trainer.strategy=ddp_spawn"], "trainer.strategy=ddp_spawn is not valid"),
        (["trainer.enable_model_summary=often"], "true or false"),
        (["book.txt"], "Write key=value"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(typed, message):
    with pytest.raises(LabError, match=message) as error:
        lab.train(typed)
    assert len(str(error.value).splitlines()) <= 2
    assert not list(Path("outputs").glob("*"))


@pytest.mark.skipif(torch.cuda.is_available() or torch.backends.mps.is_available(), reason="this machine has a GPU")
def test_asking_for_a_missing_gpu():
    with pytest.raises(LabError, match="needs a GPU"):
        lab.train(["trainer=gpu"])


@pytest.mark.parametrize("name", ["a b, c", "[draft] (2)", "x=y's", "Émile 📚 #1!", "${oc.env:HOME}", "007", 'a"b\\c'])
def test_paths_work_as_typed(name, short_text, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(short_text, name)
    folder = f"out {name}" if "$" not in name else "out"
    for typed, within in ((name, "a"), (f"~/{name}", "~/b")):
        run = lab.train([f"data.path={typed}", f"hydra.run.dir={within}/{folder}", "trainer.max_epochs=1"])
        assert run.config["data"]["path"] == str(tmp_path / name)
        assert run.folder == tmp_path / within[-1] / folder


def test_users_bring_their_own_configs(short_text):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/wide.yaml").write_text("# @package _global_\nmodel:\n  encoding_dim: 5\n")
    (run,) = lab.train(["experiment=wide", "--config-dir", "mine", "-m", f"data.path={short_text}"])
    assert run.matrix.shape[1] == 5


@pytest.mark.parametrize("experiment", sorted(path.stem for path in (bundled.CONF / "experiment").glob("*.yaml")))
def test_every_experiment_composes(experiment, capsys):
    lab.train([f"experiment={experiment}", "--cfg", "job", "--resolve"])
    assert "encoding_dim" in capsys.readouterr().out


def test_lightning_arguments_work_with_or_without_a_plus(tiny):
    run = lab.train([*tiny["char2vec"], "+trainer.max_epochs=-1", "trainer.max_steps=2"])
    assert run.progress["total"] == 2
    assert lab.train([*tiny["script_lstm"], "+trainer.fast_dev_run=true"]).progress["step"] == 1


def test_a_new_key_may_feed_an_interpolation(tiny):
    assert lab.train([*tiny["char2vec"], "+width=5", "model.encoding_dim=${width}"]).matrix.shape[1] == 5
    run = lab.train([*tiny["char2vec"], "+model.width=3", "model.encoding_dim=${model.width}", "logger=null"])
    assert (run.matrix.shape[1], run.config["logger"]) == (3, {})


def test_lists_take_any_letters():
    assert overrides.parse("data.multigraphs=[tʃ, c'h,sz]") == ("data.multigraphs", ["tʃ", "c'h", "sz"])


def test_hydras_command_line_is_borrowed_and_given_back(monkeypatch):
    """hydra.main reads sys.argv, and one of its help texts fails the check that argparse has from Python 3.14."""

    def add_argument(parser, *names, original=argparse.ArgumentParser.add_argument, **options):
        parser._check_help(action := original(parser, *names, **options))
        return action

    def refuse(parser, action):
        raise ValueError("badly formed help string")

    monkeypatch.setattr(argparse.ArgumentParser, "_check_help", refuse, raising=False)
    monkeypatch.setattr(argparse.ArgumentParser, "add_argument", add_argument)
    before = list(sys.argv)
    assert lab.train(["--cfg", "job"]) is None
    assert (sys.argv, argparse.ArgumentParser._check_help) == (before, refuse)


# Every argument that the manual names, in sets that can stand together.
TRAINER_ARGUMENTS = {
    "gradients": "gradient_clip_val=1 accumulate_grad_batches=2 precision=bf16-mixed detect_anomaly=true",
    "lengths": "min_epochs=1 max_steps=2 max_time=00:01:00:00 limit_val_batches=1 limit_test_batches=1",
    "checks": "num_sanity_val_steps=1 val_check_interval=1 check_val_every_n_epoch=null gradient_clip_val=1 "
    "gradient_clip_algorithm=value enable_model_summary=true profiler=simple benchmark=true precision=16-mixed",
    "no validation": "limit_val_batches=0 reload_dataloaders_every_n_epochs=1 inference_mode=false log_every_n_steps=0",
}


@pytest.mark.parametrize("arguments", TRAINER_ARGUMENTS)
@pytest.mark.parametrize(
    "recipe", ["char_classes", "emoji2vec", "emoji_sum", "emoji_bigru", "script_lstm", "script_classic"]
)
def test_trainer_arguments_work_with_every_recipe(recipe, arguments, short_text, descriptions):
    Path("words.txt").write_text("dog 1 0 2\ncat 0 1 1\nred 1 1 0\nold 2 1 1\n")
    chosen = [f"model={recipe}"] if recipe in ("emoji2vec", "script_lstm") else [f"experiment={recipe}"]
    chosen += ["data.word_vectors=words.txt"] * recipe.startswith("emoji_") + ["model.hidden_dim=8"] * (
        "script" in recipe
    )
    settings = f"max_epochs=2 limit_train_batches=3 accelerator=cpu {TRAINER_ARGUMENTS[arguments]}".split()
    if recipe == "char_classes":
        settings.remove("limit_train_batches=3")
    corpus = descriptions if "emoji" in recipe else short_text
    run = lab.train([*chosen, f"data.path={corpus}", "model.encoding_dim=2", *(f"trainer.{each}" for each in settings)])
    assert math.isfinite(run.metrics["test/loss"])


def test_auto_falls_back_on_the_cpu_when_the_gpu_cannot_be_used(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)  # as a driver that is too old leaves it
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert hardware.choose("auto").accelerator == "cpu"
    assert "cannot use" in capsys.readouterr().err
    assert hardware.choose("gpu").accelerator == "mps"
