"""The manual's commands and code, run as they are printed."""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

import lab

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (
        shlex.split(line, comments=True)
        for block in blocks(page, "sh")
        for line in block.replace("\\\n", "").splitlines()
    )
    return [words[1:] for words in lines if words[:1] == ["lab"]]


def test_the_readme(command):
    assert blocks("README.md", "sh")[0].split()[:2] == ["make", "demo"]
    for words in commands("README.md"):
        assert command(*words).stdout or words[0] == "export"
    for code in [*blocks("README.md", "python"), *blocks("docs/python.md", "python")]:
        exec(code, {})


def test_the_tutorial(command):
    shutil.copy(ROOT / "data/sample.txt", "book.txt")
    printed = "".join(command(*words).stdout for words in commands("docs/tutorial.md"))
    for quoted in blocks("docs/tutorial.md", "text"):
        assert re.search(re.sub(r"0\\\.\d+", r"0\\.00\\d+", re.escape(quoted.strip())), printed)
    assert Path("outputs/widths/figures/metric.pdf").exists()
    assert Path("letters.csv").read_text().count("\n") == 27


def test_adding_a_model(command):
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "data", "data", ignore=lambda _, names: set(names) - {"sample.txt"})
    answers = [command(*words).stdout for words in commands("docs/adding-a-model.md")]
    assert "test/loss" in answers[0]
    assert "ODILE" in answers[-1]
    example = Path("examples/speakers/speakers.py").read_text()
    assert textwrap.indent(blocks("docs/adding-a-model.md", "python")[0], "    ") in example


def test_the_stock_parts(command, short_text):
    small = [f"data.path={short_text}", "trainer.max_epochs=2", "model.encoding_dim=4"]
    for words in commands("docs/lightning.md"):
        assert "val/loss" in lab.train([*words[1:], *small]).metrics
    shutil.copy(short_text, "play.txt")
    exec(blocks("docs/lightning.md", "python")[0], {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
