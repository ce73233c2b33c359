import json
import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import lab
from lab.core.errors import Stopped


def test_a_run_from_start_to_its_next_command(short_text, command):
    shutil.copy(short_text, "book.txt")
    done = command("train", "data.path=book.txt")
    assert all(line.startswith(("Read ", "For ", "Left ", "char2vec:")) for line in done.stderr.splitlines() if line)
    (folder,) = Path("outputs").iterdir()
    for name in ("config.yaml", "checkpoints/last.ckpt", "checkpoints/best.ckpt", "embedding.svg", "tensorboard"):
        assert (folder / name).exists()
    metrics = json.loads((folder / "metrics.json").read_text())
    assert f"{metrics['test/loss']:.5g}" in done.stdout

    Path("book.txt").unlink()
    assert len(command(*shlex.split(done.stdout.partition("Next: lab ")[2])).stdout.splitlines()) == 10
    assert json.loads(command("evaluate", "--json", "char2vec").stdout) == {"test/loss": metrics["test/loss"]}
    answer = json.loads(command("similar", "char2vec", "m", "T", "--minus", "s", "--top", 3, "--json").stdout)
    run = lab.load(folder)
    assert [(match["token"], match["score"]) for match in answer] == run.most_similar(["m", "t"], ["s"], 3)
    command("export", folder, "letters.npz")
    assert np.array_equal(np.load("letters.npz")["vectors"], run.matrix)


def test_a_models_name_means_its_latest_finished_run(tiny):
    lab.train([*tiny["char2vec"], "model.encoding_dim=3"])
    latest = lab.train([*tiny["char2vec"], "model.encoding_dim=4"])
    assert lab.load("char2vec").folder == latest.folder
    (latest.folder / "metrics.json").unlink()
    assert lab.load("char2vec").matrix.shape[1] == 3


def test_resuming_by_name_takes_the_stopped_run_and_not_an_older_one(tiny, watch):
    older = lab.train(tiny["char2vec"])
    before = older.checkpoint.read_bytes()
    watch(2, "SIGTERM")
    with pytest.raises(Stopped):
        lab.train([*tiny["char2vec"], "hydra.run.dir=outputs/stopped"])
    watch()
    assert lab.resume("char2vec", ["trainer.max_epochs=5"]).folder.name == "stopped"
    assert older.checkpoint.read_bytes() == before


def test_resuming_by_name_trains_a_sweeps_jobs_alike(tiny):
    sweep = lab.train(["-m", *tiny["char2vec"], "model.encoding_dim=1,4"])
    assert [run.config["trainer"]["max_epochs"] for run in sweep] == [4, 4]
    lab.resume("char2vec", ["trainer.max_epochs=5"])
    assert [lab.load(run.folder / "checkpoints/last.ckpt").progress["step"] for run in sweep] == [5, 5]
    with pytest.raises(lab.LabError, match=r"such as \S*encoding_dim=4"):
        lab.load(sweep.folder)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["similar", "script_lstm", "a"], "lab train model=script_lstm"),
        (["similar", "nowhere", "a"], "not a run folder"),
        (["similar", "RUN", "ab"], "'ab' has no vector. Did you mean"),
        (["similar", "RUN", "a", "--top", "0"], "at least one"),
        (["generate", "RUN"], "script_lstm"),
        (["search", "RUN", "cat"], "emoji2vec"),
        (["resume"], "no unfinished run"),
    ],
)
def test_a_mistake_gets_one_line(words, message, trained, command):
    done = command(*(trained("char2vec").folder if word == "RUN" else word for word in words), expect=1)
    assert message in done.stderr
    assert (done.stdout, len(done.stderr.splitlines())) == ("", 1)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("char2vec", ["--help"]),
        ("char2vec", ["train", "--help"]),
        ("char2vec", ["report", "run"]),
        ("emoji2vec", ["similar", "run", "🐶"]),
        ("emoji2vec", ["search", "run", "puppy"]),
        ("script_lstm", ["export", "run", "words.txt"]),
    ],
)
def test_queries_do_not_import_torch(model, words, trained, command):
    shutil.copytree(trained(model).folder, "run")
    imports = command(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    modules = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "lab.cli" in modules
    assert not modules & {"torch", "lightning"}


@pytest.mark.parametrize("model", ["char2vec", "script_lstm"])
def test_a_file_is_measured_as_the_test_split_was_but_without_lightning(model, tiny, short_text, command):
    lines = short_text.read_text().splitlines(True)
    Path("split").mkdir()
    for name, part in {"train": lines[:200], "val": lines[200:300], "test": lines[300:]}.items():
        Path(f"split/{name}.txt").write_text("".join(part))
    run = lab.train([*tiny[model], "data.path=split"])
    done = command(
        "evaluate", run.folder, "split/test.txt", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert json.loads(done.stdout) == pytest.approx(run.evaluate(), rel=1e-5)
    assert not re.search(r"\| +lightning$", done.stderr, re.MULTILINE)


def test_output_is_the_same_under_an_ascii_locale(trained, command):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    words = ["similar", trained("emoji2vec").folder, "🐶"]
    assert "🐱" in command(*words, env=ascii_only).stdout == command(*words).stdout


def test_search_answers_each_line_of_standard_input(trained, command):
    lines = command("search", trained("emoji2vec").folder, "--json", input="\ufeffdog\r\n\nred apple\n").stdout
    assert [[match["token"] for match in json.loads(line)][:1] for line in lines.splitlines()] == [["🐶"], [], ["🍎"]]


def test_a_pipe_that_closes_early_is_no_error(trained):
    words = [sys.executable, "-m", "lab", "generate", trained("script_lstm").folder, "--length", "100000"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.read(20)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_training_leaves_the_calling_program_as_it_was(tiny):
    def state():
        loggers = map(logging.getLogger, ("", "lightning.pytorch"))
        handlers = [signal.getsignal(signum) for signum in (signal.SIGINT, signal.SIGTERM)]
        logs = [(log.level, list(log.handlers)) for log in loggers]
        return logs, handlers, os.getcwd(), list(sys.argv), torch.get_rng_state().tolist(), torch.get_num_threads()

    first = lab.train(tiny["script_lstm"])
    before = state()
    second = lab.train(tiny["script_lstm"])
    assert state() == before
    assert first.folder != second.folder
    assert first.metrics == second.metrics


def test_training_works_off_the_main_thread(tiny):
    runs = []
    thread = threading.Thread(target=lambda: runs.append(lab.train(tiny["char2vec"])))
    thread.start()
    thread.join()
    assert "test/loss" in runs[0].metrics


def test_evaluate_reads_its_file_as_utf8_whatever_the_corpus_was(short_text, command):
    accented = short_text.read_text().replace("u", "ü")
    Path("old.txt").write_text(accented, encoding="latin-1")
    Path("new.txt").write_text(accented, encoding="utf-8")
    run = lab.train(["data.path=old.txt", "data.encoding=latin-1"])
    done = command("evaluate", run.folder, "--json", "old.txt", "--encoding", "latin-1")
    assert json.loads(done.stdout) == run.evaluate("new.txt")


def test_export_spares_the_corpus_and_the_run(short_text):
    shutil.copy(short_text, "book.txt")
    run = lab.train(["data.path=book.txt"])
    for precious in (Path("book.txt"), run.checkpoint):
        before = precious.read_bytes()
        with pytest.raises(lab.LabError, match="Export to another name"):
            run.export(precious)
        assert precious.read_bytes() == before


def test_a_models_name_skips_what_nobody_means(tiny, watch, capsys):
    sweep = lab.train(["-m", *tiny["char2vec"], "model.encoding_dim=4,1"])
    lab.train([*tiny["char2vec"], "trainer.fast_dev_run=true"])
    for damaged in ("config.yaml", "checkpoints/best.ckpt", "metrics.json"):
        copy = shutil.copytree(sweep[0].folder, f"outputs/{Path(damaged).stem}", copy_function=shutil.copy)
        Path(copy, damaged).write_text("{[")
    watch(5, "SIGINT")
    with pytest.raises(Stopped):
        lab.resume(sweep[1].folder, ["trainer.max_epochs=7"])
    capsys.readouterr()
    assert lab.load("char2vec").matrix.shape[1] == 4
    assert "model.encoding_dim=4" in capsys.readouterr().err


def test_python_gets_the_commands_errors(trained):
    Path("file").touch()
    run = trained("char2vec")
    for attempt in (
        lambda: lab.load("x" * 5000),
        lambda: lab.report("x" * 5000),
        lambda: lab.resume("x" * 5000),
        lambda: lab.train(["hydra.run.dir=file/run"]),
        lambda: lab.train(["--no-such-option"]),
        lambda: run.export("x" * 5000),
        lambda: run.evaluate("x" * 5000),
    ):
        with pytest.raises(lab.LabError):
            attempt()


def test_threads_spin_briefly_and_on_a_busy_machine_not_at_all():
    def spin_count():
        clean = {name: value for name, value in os.environ.items() if not name.startswith(("GOMP_", "OMP_"))}
        code = [sys.executable, "-c", "import lab, torch"]
        shown = subprocess.run(code, env=clean | {"OMP_DISPLAY_ENV": "verbose"}, capture_output=True, text=True).stderr
        if "GOMP_SPINCOUNT" not in shown:
            pytest.skip("this build of torch has another OpenMP")
        return int(re.search(r"GOMP_SPINCOUNT = '(\d+)'", shown)[1])

    assert spin_count() <= 2000
    busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())]
    try:
        assert spin_count() == 0
    finally:
        for process in busy:
            process.kill()
            process.wait()
