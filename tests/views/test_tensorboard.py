"""The real TensorBoard, started before there is anything to show, and seen through Chromium."""

import json
import re
import shutil
import subprocess
import sys
import time
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pytest
from playwright.sync_api import expect

import lab
from lab import models
from lab.callbacks.projector import MAX_SNAPSHOTS, Projector
from lab.core.labels import visible
from lab.runs.folders import runs_under
from lab.runs.snapshot import Snapshot
from lab.training import board
from lab.training.events import Events

POINTS_OF_RUN = """async (projector, run) => {
    const until = async (ready, deadline = Date.now() + 60_000) => {
        while (!ready() && Date.now() < deadline) await new Promise((wake) => setTimeout(wake, 20));
    };
    const drawn = () => projector.dataSet?.points[0].projections?.["pca-2"] !== undefined;
    await until(drawn);
    if (projector.dataPanel.selectedRun !== run) {
        const previous = projector.dataSet;
        projector.dataPanel.selectedRun = run;
        await until(() => projector.dataSet !== previous && drawn());
    }
    return projector.dataSet.points.map(({metadata, vector, projections}) => (
        {metadata, vector: [...vector], place: [0, 1, 2].map((axis) => projections[`pca-${axis}`])}));
}"""


class TensorBoard:
    def __init__(self, logdir, url):
        self.logdir, self.url = logdir, url

    def get(self, route, **query):
        with urlopen(f"{self.url}data/{route}?{urlencode(query)}") as response:
            return json.load(response)

    def wait_for(self, folder):
        """Until it has found every folder of events below `folder`."""
        wanted = {str(file.parent.relative_to(self.logdir)) for file in folder.rglob("events.*")}
        deadline = time.monotonic() + 60
        while not wanted <= set(self.get("runs")):
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def name(self, folder):
        return str(folder.relative_to(self.logdir) / "tensorboard")

    def tensors(self, folder):
        return [each["tensorName"] for each in self.get("plugin/projector/info", run=self.name(folder))["embeddings"]]

    def open_projector(self, page):
        page.goto("about:blank")
        with page.expect_event("framenavigated", lambda frame: "projector_binary" in frame.url) as navigation:
            page.goto(f"{self.url}#projector")
        return navigation.value

    def points(self, frame, folder):
        points = frame.locator("vz-projector").evaluate(POINTS_OF_RUN, self.name(folder))
        assert not frame.locator("#notification-dialog").is_visible()
        return points


@pytest.fixture(scope="module")
def tensorboard(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logdir")
    options = ["--logdir", logdir, "--host", "127.0.0.1", "--port", "0", "--reload_interval", "1"]
    command = [sys.executable, "-m", "tensorboard.main", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield TensorBoard(logdir, next(m[1] for line in server.stderr if (m := re.search(r"at (http\S+)", line))))
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def mixed(tensorboard, sweeps):
    folder = shutil.copytree(sweeps, tensorboard.logdir / "sweeps")
    tensorboard.wait_for(folder)
    return [lab.load(each.path) for each in runs_under(folder)]


def assert_drawn(points, labels, vectors):
    assert [str(point["metadata"]["label"]).rstrip("\N{WORD JOINER}") for point in points] == labels
    assert np.isfinite([point["place"] for point in points]).all()
    assert np.ptp([point["place"] for point in points], axis=0).max() > 0
    drawn = np.array([point["vector"] for point in points])[:, : vectors.shape[1]]
    np.testing.assert_allclose(drawn - drawn.mean(axis=0), vectors - vectors.mean(axis=0), atol=1e-4)


def test_the_projector_draws_every_1d_and_2d_run_of_every_model(tensorboard, mixed, page):
    assert {(run.model, run.matrix.shape[1]) for run in mixed} == {(m, dim) for m in models.names() for dim in (1, 2)}
    frame = tensorboard.open_projector(page)
    for run in mixed:
        points = tensorboard.points(frame, run.folder)
        assert_drawn(points, list(map(visible, run.tokens)), run.matrix)
        colours = frame.locator("vz-projector-data-panel").evaluate("panel => panel.colorOptions.map((o) => o.name)")
        assert set(run.snapshot.metadata) <= set(colours)


def test_white_space_and_numbers_keep_their_own_points(tensorboard, page):
    tokens = [" ", "\n", "\t", "\xa0", "", "007", "1e3", "7", "0", '"', "👩‍🚀", "</script>"]
    vectors = np.eye(12, 3, dtype=np.float32) * 2  # as raw floats, this is valid UTF-8
    root, columns = tensorboard.logdir / "awkward", {"bare": {}, "described": {"kind": ["", " ", "a\tb", "x"] * 3}}
    for name, metadata in columns.items():
        Projector(root / name / "tensorboard").add_snapshot(Snapshot(tokens, vectors, metadata), 0)
        Events(root / name / "tensorboard").scalars({"train/loss": 1}, 0)
    tensorboard.wait_for(root)
    frame = tensorboard.open_projector(page)
    for name in columns:
        assert_drawn(tensorboard.points(frame, root / name), ["␣", "↵", "⇥", "<U+00A0>", "∅", *tokens[5:]], vectors)


def test_hparams_has_each_runs_swept_values_and_best_metrics(tensorboard, mixed, page):
    page.goto(f"{tensorboard.url}#hparams")
    table = page.locator("tf-hparams-table-view")
    for text in ["model.encoding_dim", *models.names()]:
        expect(table).to_contain_text(text, timeout=30_000)
    groups = {group["name"].partition("/best-step")[0]: group for group in table.evaluate("t => t.sessionGroups")}
    for run in mixed:
        group = groups[tensorboard.name(run.folder)]
        assert group["hparams"]["model.encoding_dim"] == run.matrix.shape[1]
        assert group["hparams"]["seed"] == run.config["seed"]
        assert {each["name"]["tag"]: each["value"] for each in group["metricValues"]} == pytest.approx(run.metrics)


def test_notes_stay_literal_in_the_text_tab(tensorboard, page):
    note = "# JERRY: *so* <b>what</b> &amp; `why`\n\n    - [x](y) </pre>"
    Events(tensorboard.logdir / "notes").text("A note", note, 0)
    tensorboard.wait_for(tensorboard.logdir / "notes")
    page.goto(f"{tensorboard.url}#text")
    assert page.locator("tf-markdown-view pre", has_text="# JERRY").text_content() == note


def test_a_running_tensorboard_shows_the_final_embedding_and_one_curve(tensorboard, tiny, page, monkeypatch):
    folder, publish = tensorboard.logdir / "live", board.publish

    def publish_once_seen(run):
        tensorboard.wait_for(folder)
        assert "step 0" in tensorboard.tensors(folder)
        publish(run)
        tensorboard.wait_for(folder)

    monkeypatch.setattr(board, "publish", publish_once_seen)
    run = lab.train([*tiny["script_lstm"], "trainer.log_every_n_steps=1", f"hydra.run.dir={folder}"])
    best, *snapshots = tensorboard.tensors(folder)
    assert best == f"best (step {run.progress['step']})"
    assert len(snapshots) >= 3

    further = lab.resume(folder, ["trainer.max_epochs=5"])
    assert further.progress["step"] > run.progress["step"]
    assert tensorboard.tensors(folder)[: 1 + len(snapshots)] == [f"best (step {further.progress['step']})", *snapshots]
    points = tensorboard.points(tensorboard.open_projector(page), folder)
    assert_drawn(points, list(map(visible, run.tokens)), further.matrix)
    curve = tensorboard.get("plugin/scalars/scalars", run=tensorboard.name(folder), tag="train/loss")
    assert [step for _, step, _ in curve] == list(range(1, further.progress["total"] + 1))
    assert len(list(folder.glob("tensorboard/best-*"))) == 1


def test_steps_that_a_resumed_run_repeats_are_shown_once(tensorboard):
    folder = tensorboard.logdir / "killed"
    for first_step, steps, loss in [(0, range(1, 8), 1.0), (4, range(4, 10), 2.0)]:
        events = Events(folder / "tensorboard", first_step)
        for step in steps:
            events.scalars({"train/loss": loss}, step)
    Events(folder / "written-last")
    tensorboard.wait_for(folder)
    time.sleep(1.5)  # one more reload
    curve = tensorboard.get("plugin/scalars/scalars", run=tensorboard.name(folder), tag="train/loss")
    assert [point[1:] for point in curve] == [[step, 1 if step < 4 else 2] for step in range(1, 10)]


def test_snapshots_are_bounded_in_number_and_size(tmp_path):
    vectors = np.random.default_rng(0).standard_normal((20_000, 256), np.float32)
    for step in range(2 * MAX_SNAPSHOTS):
        Projector(tmp_path).add_snapshot(Snapshot([f"w{row}" for row in range(len(vectors))], vectors), step)
    sizes = [file.stat().st_size for file in tmp_path.rglob("*.tensor")]
    assert sizes == [2**21] * MAX_SNAPSHOTS
