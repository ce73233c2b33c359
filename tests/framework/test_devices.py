import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from lightning import Trainer

import lab
from lab.core.errors import LabError, Stopped
from lab.models.emoji2vec.data import Emoji2VecData
from lab.models.emoji2vec.module import Emoji2Vec
from lab.models.script_lstm.data import ScriptLSTMData
from lab.models.script_lstm.module import ScriptLSTM
from lab.training import ranks

TWO = ["trainer=cpu", "trainer.devices=2"]


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_shared_rows_come_back_in_order(rows):
    whole, shares = torch.arange(rows * 2).view(rows, 2), []
    for rank in range(3):
        group = ranks.Ranks()
        group.rank, group.count = rank, 3
        shares.append(group.shard(whole))
        assert len(group.shard(whole, at_least_one=True)) >= 1
    assert torch.equal(ranks.interleave(shares), whole)


@pytest.mark.parametrize(("model", "batch"), [("emoji2vec", 15), ("script_lstm", 5)])
def test_two_processes_share_the_rows_and_measure_what_one_does(model, batch, tiny, watch):
    log = watch()
    run = lab.train([*tiny[model], *TWO, f"data.batch_size={batch}", "trainer.max_epochs=1"])
    assert (log.rows(0)[0], log.rows(1)[0]) == (batch // 2 + 1, batch // 2)
    data = {"emoji2vec": Emoji2VecData, "script_lstm": ScriptLSTMData}[model](path=run.config["data"]["path"])
    module = {"emoji2vec": Emoji2Vec, "script_lstm": ScriptLSTM}[model].load_from_checkpoint(run.checkpoint)
    (alone,) = Trainer(accelerator="cpu", logger=False).validate(module, data, verbose=False)
    assert run.progress["metrics"] == pytest.approx(alone, rel=1e-5)


def test_a_run_goes_on_with_another_number_of_devices(tiny, watch):
    watch(2, "SIGINT")
    with pytest.raises(Stopped):
        lab.train([*tiny["script_lstm"], "data.batch_size=5", "trainer.max_epochs=1", "hydra.run.dir=run"])
    log = watch()
    run = lab.resume("run", TWO)
    assert log.steps() == list(range(3, run.progress["total"] + 1))
    assert log.rows(1)


def test_a_sweep_over_devices_runs_each_job_once(tiny, watch, capfd):
    log = watch()
    one, two = lab.train(["-m", *tiny["char2vec"], "trainer=cpu", "trainer.devices=1,2"])
    assert log.steps() == [1, 2, 3, 4] * 2
    lines = [line for line in capfd.readouterr().err.splitlines() if line and not line.startswith("char2vec:")]
    assert [line.split()[0] for line in lines] == ["Job", "Read", "For", "Left"] * 2
    assert len(list(Path("outputs").rglob("config.yaml"))) == 2
    assert two.metrics == pytest.approx(one.metrics, abs=5e-3)


def test_a_dead_rank_ends_the_others(tiny, watch):
    log = watch(2, "die")
    with pytest.raises(LabError, match="process 1 died"):
        lab.train([*tiny["char2vec"], *TWO])
    assert log.all_gone()


def test_workers_do_not_outlive_a_killed_command(tiny, watch, command):
    log = watch(2, "SIGKILL hang")
    command("train", *tiny["char2vec"], *TWO, expect=-signal.SIGKILL)
    assert log.all_gone()


def test_two_torchrun_nodes_make_one_run(tiny, trained, watch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = watch()
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    train = ["-m", "lab", "train", *tiny["char2vec"], "trainer=cpu"]
    nodes = [subprocess.Popen([*torchrun, f"--node-rank={rank}", *train]) for rank in range(2)]
    try:
        assert [node.wait(timeout=300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    assert len(log.rows(0)) == len(log.rows(1)) > 0
    (folder,) = Path("outputs").iterdir()
    assert lab.load(folder).metrics == pytest.approx(trained("char2vec").metrics, abs=5e-3)
