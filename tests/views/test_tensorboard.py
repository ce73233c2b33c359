"""The real TensorBoard, started before there is anything to show, and seen through Chromium."""

import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode
from urllib.request import urlopen

import numpy as np
import pytest
import torch
from lightning import Callback, LightningModule, Trainer
from playwright.sync_api import expect
from torch.utils.data import DataLoader

import lab
from lab import models
from lab.callbacks import Projector, projector
from lab.core.labels import visible
from lab.runs.folders import runs_under
from lab.runs.snapshot import Snapshot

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
        """Until its runs below `folder` are the folders of events there."""
        wanted = {file.parent for file in folder.rglob("events.*")}
        deadline = time.monotonic() + 60
        while wanted != {path for run in self.get("runs") if (path := self.logdir / run).is_relative_to(folder)}:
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
        expect(frame.locator("#notification-dialog")).to_be_hidden()  # it fades after loading, but stays on an error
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
    shown = [point["metadata"].get("token", point["metadata"]["label"]) for point in points]
    assert [str(label).rstrip("\N{WORD JOINER}") for label in shown] == labels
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
        expect(frame.locator("vz-projector-data-panel paper-dropdown-menu input").nth(1)).to_have_value("best")


def test_a_finished_run_is_listed_once(tensorboard, mixed):
    listed = [name for name in tensorboard.get("runs") if name.startswith("sweeps")]
    assert sorted(listed) == sorted(tensorboard.name(run.folder) for run in mixed)


def test_an_emoji_is_found_by_its_name(tensorboard, mixed, page):
    frame = tensorboard.open_projector(page)
    tensorboard.points(frame, next(run.folder for run in mixed if run.model == "emoji2vec"))
    frame.locator("#search-box input").fill("crown")
    expect(frame.locator("vz-projector-metadata-card")).to_contain_text("👑", timeout=30_000)


def test_white_space_and_numbers_keep_their_own_points(tensorboard, page):
    tokens = [" ", "\n", "\t", "\xa0", "", "007", "1e3", "7", "0", '"', "👩‍🚀", "</script>"]
    vectors = np.eye(12, 3, dtype=np.float32) * 2  # as raw floats, this is valid UTF-8
    root, columns = tensorboard.logdir / "awkward", {"bare": {}, "described": {"kind": ["", " ", "a\tb", "x"] * 3}}
    for name, metadata in columns.items():
        projector.publish(root / name / "tensorboard", Snapshot(tokens, vectors, metadata), 0, {}, {})
    tensorboard.wait_for(root)
    frame = tensorboard.open_projector(page)
    for name in columns:
        assert_drawn(tensorboard.points(frame, root / name), ["␣", "↵", "⇥", "<U+00A0>", "∅", *tokens[5:]], vectors)


def test_hparams_has_each_runs_swept_values_and_best_metrics(tensorboard, mixed, page):
    page.goto(f"{tensorboard.url}#hparams")
    table = page.locator("tf-hparams-table-view")
    for text in ["model.encoding_dim", *models.names()]:
        expect(table).to_contain_text(text, timeout=30_000)
    groups = {group["name"]: group for group in table.evaluate("t => t.sessionGroups")}
    for run in mixed:
        group = groups[tensorboard.name(run.folder)]
        assert group["hparams"]["model.encoding_dim"] == run.matrix.shape[1]
        assert group["hparams"]["seed"] == run.config["seed"]
        values = {each["name"]["tag"]: each["value"] for each in group["metricValues"]}
        assert {name: values[f"best/{name}"] for name in run.metrics} == pytest.approx(run.metrics)


class Plain(LightningModule):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(5, 2)

    def embedding(self):
        return list("abcde"), self.table.weight

    def training_step(self, batch):
        return self.table(batch).square().sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def fit(module, folder, *callbacks, ckpt_path=None, data=None, **options):
    options = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False} | options
    trainer = Trainer(default_root_dir=folder, callbacks=[Projector(), *callbacks], accelerator="cpu", **options)
    trainer.fit(module, data or DataLoader(range(4)), ckpt_path=ckpt_path)
    return trainer


def listed(folder):
    return re.findall(r'tensor_name: "(.*)"', (folder / projector.CONFIG).read_text())


def test_a_running_tensorboard_shows_each_snapshot_of_a_plain_trainer(tensorboard, page):
    folder, module, seen = tensorboard.logdir / "plain", Plain(), []

    class Watcher(Callback):
        def on_train_epoch_start(self, *_):
            tensorboard.wait_for(folder)
            seen.append(tensorboard.tensors(folder))

    fit(module, folder, Watcher(), max_epochs=3)
    snapshots = ["step 0", "step 1", "step 3", "step 6"]
    assert seen == [snapshots[:1], snapshots[:3], snapshots]
    tensorboard.wait_for(folder)
    assert tensorboard.tensors(folder) == ["final", *snapshots]
    points = tensorboard.points(tensorboard.open_projector(page), folder)
    assert_drawn(points, list("abcde"), module.table.weight.detach().numpy())


def test_a_running_tensorboard_follows_a_run_that_is_trained_further(tensorboard, tiny, page):
    folder = tensorboard.logdir / "further"
    run = lab.train([*tiny["script_lstm"], "trainer.log_every_n_steps=1", f"hydra.run.dir={folder}"])
    tensorboard.wait_for(folder)
    before = tensorboard.tensors(folder)
    tensorboard.points(tensorboard.open_projector(page), folder)

    further = lab.resume(folder, ["trainer.max_epochs=5"])
    assert not np.allclose(further.matrix, run.matrix, atol=1e-3)
    tensorboard.wait_for(folder)
    assert tensorboard.tensors(folder)[: len(before)] == before
    points = tensorboard.points(tensorboard.open_projector(page), folder)
    assert_drawn(points, list(map(visible, run.tokens)), further.matrix)
    steps = [
        step for _, step, _ in tensorboard.get("plugin/scalars/scalars", run=tensorboard.name(folder), tag="train/loss")
    ]
    assert set(np.diff(steps)) == {1}
    assert steps[-1] > run.progress["step"]


def test_samples_stay_literal_in_the_text_tab(tensorboard, page):
    line = "JERRY: *so* <b>what</b> &amp; `why` [x](y) </pre>"
    Path("marks.txt").write_text("".join(f"{line} {number}\n" for number in range(400)))
    folder = tensorboard.logdir / "a-sample"
    run = lab.train(
        [
            "model=script_lstm",
            "data.path=marks.txt",
            "model.encoding_dim=16",
            "trainer.max_epochs=1",
            f"hydra.run.dir={folder}",
        ]
    )
    tensorboard.wait_for(folder)
    (sample,) = run.notes.values()
    assert "<" in sample
    page.goto(f"{tensorboard.url}#text&regexInput=a-sample")
    assert page.locator("tf-markdown-view pre", has_text="<").first.text_content().strip() == sample.strip()


def test_a_resumed_fit_keeps_its_snapshots_and_a_new_one_does_not(tmp_path):
    fit(Plain(), tmp_path, max_epochs=1).save_checkpoint("last.ckpt")
    fit(Plain(), tmp_path, max_epochs=8, ckpt_path="last.ckpt")
    assert listed(tmp_path / "tensorboard") == ["final", "step 0", "step 1", "step 2", "step 8", "step 16"]
    fit(Plain(), tmp_path, max_steps=2)
    assert listed(tmp_path / "tensorboard") == ["final", "step 0", "step 1"]


def test_snapshots_go_to_the_loggers_folder_even_if_the_length_is_unknown(tmp_path):
    trainer = fit(Plain(), tmp_path, max_epochs=1, logger=True, data=(torch.tensor([0]) for _ in range(70)))
    assert listed(Path(trainer.logger.log_dir)) == ["final", "step 0", "step 16", "step 64"]


@pytest.mark.parametrize(
    ("embedding", "message"),
    [
        (lambda: (list("abc"), torch.zeros(4, 2)), r"3 tokens and a tensor of shape \(4, 2\)"),
        (lambda: (torch.zeros(3, 2), list("abc")), "in that order"),
        (lambda: ({"b": 1, "a": 0}, torch.zeros(2, 2)), "as a dict"),
        (torch.nn.Embedding(3, 2), "another name"),
    ],
)
def test_an_embedding_that_does_not_fit_its_tokens_is_refused(embedding, message):
    with pytest.raises(lab.LabError, match=message):
        Snapshot.of(SimpleNamespace(embedding=embedding))


def test_snapshots_are_bounded_in_number_and_size(tmp_path):
    vectors = np.random.default_rng(0).standard_normal((20_000, 256), np.float32)
    for step in range(2 * projector.MAX_SNAPSHOTS):
        projector.add_snapshot(tmp_path, Snapshot([f"w{row}" for row in range(len(vectors))], vectors), step)
    sizes = [file.stat().st_size for file in tmp_path.rglob("*.tensor")]
    assert sizes == [3 * 2**20] * projector.MAX_SNAPSHOTS
