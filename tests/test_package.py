import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def wheel(folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return str(next(folder.glob("*.whl")))


def git(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.package
@pytest.mark.parametrize("source", [wheel, git])
def test_an_installed_lab_needs_nothing_from_the_checkout(source, tmp_path, descriptions):
    venv.create("env", with_pip=True)
    subprocess.run(["env/bin/pip", "install", "-q", "-c", ROOT / "constraints.txt", source(tmp_path)], check=True)

    def lab(*arguments):
        return subprocess.run(["env/bin/lab", *arguments], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    assert "report.html" in lab("train", "-m", "model.encoding_dim=2,3")
    assert len(lab("similar", "char2vec", "a").splitlines()) == 10
    lab("train", "model=emoji2vec", f"data.path={descriptions}")
    assert "🐶" in lab("search", "emoji2vec", "puppy", "--top", "1")
    lab("train", "model=script_lstm", "trainer.max_epochs=1")
    assert "test/perplexity" in lab("resume", "script_lstm", "trainer.max_epochs=2")
    assert lab("generate", "script_lstm", "TEO:").startswith("TEO:")
    shutil.copytree(ROOT / "examples/speakers", "mine")
    lab(
        "train",
        "--config-dir",
        "mine",
        "model=speakers",
        f"data.path={ROOT / 'data/sample.txt'}",
        "trainer.max_epochs=1",
    )
    assert len(list(Path("outputs").rglob("metrics.json"))) == 5


@pytest.mark.package
def test_a_server_answers_without_torch(tmp_path, trained):
    venv.create("env", with_pip=True)
    install = ["env/bin/pip", "install", "-q", "-c", ROOT / "constraints.txt"]
    subprocess.run([*install, "-r", ROOT / "requirements-queries.txt"], check=True)
    subprocess.run([*install, "--no-deps", wheel(tmp_path)], check=True)
    assert not list(Path("env").glob("lib/*/site-packages/torch"))

    def lab(verb, model, *arguments):
        return subprocess.run(["env/bin/lab", verb, trained(model).folder, *arguments], capture_output=True, text=True)

    assert len(lab("similar", "char2vec", "a").stdout.splitlines()) == 10
    assert "🐶" in lab("search", "emoji2vec", "pupy dog", "--top", "1").stdout
    assert lab("generate", "script_lstm", "TEO:").stdout.startswith("TEO:")
    assert lab("export", "script_lstm", "words.txt").returncode == 0
    assert "answers only queries" in lab("resume", "char2vec").stderr
