import os
import shutil
from pathlib import Path

import filelock
import numpy as np
import pytest
import torch
import yaml

import lab
from lab.core.errors import LabError, Stopped
from lab.runs import checkpoints

LAST, BEST = Path("run/checkpoints/last.ckpt"), Path("run/checkpoints/best.ckpt")


@pytest.fixture
def stopped(tiny, watch):
    watch(2, "SIGINT")
    with pytest.raises(Stopped):
        lab.train([*tiny["char2vec"], "hydra.run.dir=run"])
    watch()


def truncate(path):
    path.write_bytes(path.read_bytes()[:2000])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(lab.load(path).matrix.tobytes()) + 5] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [truncate, flip_a_bit])
@pytest.mark.parametrize("checkpoint", [LAST, BEST])
def test_resume_falls_back_on_the_other_checkpoint(damage, checkpoint, stopped, capsys):
    damage(checkpoint)
    with pytest.raises(LabError, match=f"{checkpoint.name} is truncated, corrupted"):
        lab.load(checkpoint)
    assert "test/loss" in lab.resume("run").metrics
    assert f"{checkpoint.name} is truncated or corrupted" in capsys.readouterr().err
    assert lab.load(LAST).progress["step"] == 4


def test_two_damaged_checkpoints_are_not_overwritten(stopped):
    truncate(LAST)
    truncate(BEST)
    with pytest.raises(LabError, match="Every checkpoint"):
        lab.resume("run")
    assert LAST.stat().st_size == 2000


def test_a_full_disk_leaves_the_previous_checkpoint_whole(tiny, trained, watch, command, assert_identical):
    watch(2, "fill-disk")
    done = command("train", *tiny["char2vec"], "hydra.run.dir=run", expect=1)
    assert "Cannot write" in done.stderr
    assert "Traceback" not in done.stderr
    assert sorted(os.listdir("run/checkpoints")) == ["best.ckpt", "last.ckpt"]
    assert lab.load(LAST).progress["step"] == 1
    watch()
    assert_identical(trained("char2vec").folder, lab.resume("run").folder)


def test_a_folder_that_cannot_be_made_is_named(tiny, command):
    Path("file").touch()
    assert "file/run" in command("train", *tiny["char2vec"], "hydra.run.dir=file/run", expect=1).stderr


@pytest.mark.parametrize("model", ["char2vec", "script_lstm"])
def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(model, tiny, trained, watch):
    total = trained(model).progress["total"]
    watch(total - 1, "nan")
    with pytest.raises(LabError, match="NaN"):
        lab.train([*tiny[model], "hydra.run.dir=run"])
    assert all(np.isfinite(weight).all() for weight in lab.load(LAST).weights.values())


def test_train_never_overwrites_a_run(tiny, stopped):
    before = LAST.read_bytes()
    with pytest.raises(LabError, match="already holds a run"):
        lab.train([*tiny["char2vec"], "hydra.run.dir=run"])
    assert LAST.read_bytes() == before


def test_one_process_at_a_time_has_a_run(stopped, command):
    with filelock.FileLock("run/.lock"):
        assert "Another process" in command("resume", "run", expect=1).stderr


def test_a_checkpoint_is_plain_data_that_both_readers_agree_on(trained):
    path = trained("script_lstm").checkpoint
    theirs = torch.load(path, weights_only=True)
    assert theirs["format_version"] == checkpoints.FORMAT_VERSION
    ours = checkpoints.read(path, "state_dict")["state_dict"]
    np.testing.assert_equal(ours, {name: tensor.numpy() for name, tensor in theirs["state_dict"].items()})


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool])
def test_the_reader_follows_dtypes_offsets_and_strides(dtype):
    whole = torch.arange(24).reshape(4, 6).to(dtype)
    tensors = [whole, whole.T, whole[1:, ::2], whole[2, 3], whole[:0]]
    torch.save({"format_version": 2, "tensors": tensors}, "file.ckpt")
    read = checkpoints.read(Path("file.ckpt"), "tensors")["tensors"]
    assert [array.tolist() for array in read] == [tensor.tolist() for tensor in tensors]


def test_a_newer_format_is_refused(stopped):
    torch.save(torch.load(LAST) | {"format_version": 99}, LAST)
    for attempt in (lambda: lab.load(LAST), lambda: lab.resume("run")):
        with pytest.raises(LabError, match="format version 99, newer"):
            attempt()


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made",)


def test_code_named_in_a_checkpoint_is_not_run(stopped):
    torch.save(torch.load(LAST) | {"extra": MakesAFolder()}, LAST)
    for attempt in (lambda: lab.load(LAST), lambda: lab.resume("run"), lambda: lab.train([f"ckpt_path={LAST}"])):
        with pytest.raises(LabError, match="plain data"):
            attempt()
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("data", "path", "${oc.env:SECRET}"),
        ("model", "_target_", "os.mkdir"),
        ("trainer", "callbacks", [{"_target_": "os.mkdir", "path": "made"}]),
        ("trainer", "profiler", {"_target_": "os.mkdir", "path": "made"}),
    ],
)
def test_a_stored_config_is_only_text(section, key, value, stopped, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    config = yaml.safe_load(Path("run/config.yaml").read_text())
    config[section][key] = value
    Path("run/config.yaml").write_text(yaml.safe_dump(config))
    torch.save(torch.load(LAST) | {"config": config}, LAST)
    for attempt in (lambda: lab.resume("run"), lambda: lab.train([f"ckpt_path={LAST}"])):
        with pytest.raises(LabError) as error:
            attempt()
        assert "hunter2" not in str(error.value)
    assert not Path("made").exists()


@pytest.mark.parametrize("model", ["char2vec", "emoji2vec", "script_lstm"])
def test_a_lone_checkpoint_answers(model, trained):
    run = trained(model)
    shutil.copy(run.checkpoint, "copy.ckpt")
    assert lab.load("copy.ckpt").most_similar(run.tokens[3]) == run.most_similar(run.tokens[3])
    assert lab.load("copy.ckpt").evaluate() == pytest.approx(run.evaluate())
