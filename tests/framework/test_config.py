import shutil
from pathlib import Path

import pytest
import torch

import lab
from lab.core import bundled
from lab.core.errors import LabError


@pytest.mark.parametrize(
    ("overrides", "message"),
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
        (["book.txt"], "Write key=value"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(overrides, message):
    with pytest.raises(LabError, match=message) as error:
        lab.train(overrides)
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
