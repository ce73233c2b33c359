"""The manual's commands and code, run as they are printed."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["lab"]]


def test_the_readme(command):
    assert blocks("README.md", "sh")[0].split()[:2] == ["make", "demo"]
    for words in commands("README.md"):
        assert command(*words).stdout or words[0] == "export"
    for code in [*blocks("README.md", "python"), *blocks("docs/python.md", "python")]:
        exec(code, {})


def test_the_recipe_for_a_fourth_model(command):
    for folder in ("lab", "conf", "data/sample.txt"):
        Path("data").mkdir(exist_ok=True)
        (shutil.copytree if (ROOT / folder).is_dir() else shutil.copy)(ROOT / folder, folder)
    page = (ROOT / "docs/adding-a-model.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"^### `(.+?)`\n.*?```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(code)
    in_the_copy = os.environ | {"PYTHONPATH": os.getcwd()}
    answers = [command(*words, env=in_the_copy).stdout for words in commands("docs/adding-a-model.md")]
    assert "test/loss" in answers[0]
    assert "ODILE" in answers[-1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
