import dataclasses
import shutil

import numpy as np
import pytest
import torch
from playwright.sync_api import sync_playwright

import lab
from lab import models
from lab.runs import checkpoints
from lab.runs.folders import RunFolder
from lab.runs.snapshot import Snapshot


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 1200, "height": 900})
    yield page
    page.close()


@pytest.fixture(scope="session")
def sweeps(tiny, tmp_path_factory):
    """A folder with a sweep of each model over 1 and 2 dimensions. Copy it before changing it."""
    root = tmp_path_factory.mktemp("sweeps")
    for model in models.names():
        swept = ["model.encoding_dim=1,2", *(["seed=0,1"] if model == "char2vec" else [])]
        fixed = [override for override in tiny[model] if not override.startswith("model.encoding_dim")]
        lab.train(["-m", *fixed, *swept, f"hydra.sweep.dir={root / model}"])
    return root


@pytest.fixture
def run_with(trained, tmp_path):
    """`run_with(tokens, vectors)` is a copy of a real run that holds these in place of what it learned."""

    def make(tokens, vectors, model="char2vec", name="run", notes=None, examples=None, **snapshot):
        folder = RunFolder(shutil.copytree(trained(model).folder, tmp_path / name))
        stored = torch.load(folder.best, weights_only=True)
        snapshot = {trait: stored["snapshot"][trait] for trait in ("euclidean", "layout")} | snapshot
        fields = dataclasses.asdict(Snapshot(tokens, np.asarray(vectors, np.float32), **snapshot))
        stored["snapshot"] = checkpoints.map_leaves(fields, np.ndarray, torch.from_numpy)
        stored["progress"]["notes"] = notes or {}
        stored["examples"] = checkpoints.map_leaves(examples or {}, np.ndarray, torch.from_numpy)
        torch.save(stored, folder.best)
        return lab.load(folder.path)

    return make
