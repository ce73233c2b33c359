import xml.etree.ElementTree as ElementTree

import emoji
import numpy as np
import pytest

from lab import models
from lab.core.labels import visible
from lab.reporting import geometry, layout
from lab.reporting.maps import save_map

OVERLAPS = """() => {
    const boxes = [...document.querySelectorAll("g text")].map((text) => text.getBoundingClientRect());
    const line = Math.min(...boxes.map((box) => box.height)) * 0.7;  // a box is taller than its glyphs
    const touch = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 && Math.abs(a.y - b.y) < line;
    return [boxes.length, boxes.filter((a, i) => boxes.slice(0, i).some((b) => touch(a, b))).length];
}"""


def labels_in(run):
    return [text.text for text in ElementTree.parse(run.folder / "embedding.svg").findall("{*}g/{*}text")]


def clusters(count, width, kinds=12):
    rng = np.random.default_rng(0)
    kind = rng.integers(kinds, size=count)
    return kind, rng.normal(size=(kinds, width))[kind] + rng.normal(size=(count, width)) * 0.5


@pytest.mark.parametrize("model", models.names())
def test_every_model_leaves_a_labelled_map(trained, model):
    run = trained(model)
    first = run.snapshot.rows_to_draw()[:26]
    assert labels_in(run)[: len(first)] == [visible(run.tokens[row]) for row in first]


@pytest.mark.parametrize("width", [1, 2, 5])
def test_a_turned_embedding_gives_the_same_map(run_with, width):
    rng = np.random.default_rng(0)
    tokens, vectors = list("etaoinshrdlcumwfgypbvkjxqz"), rng.normal(size=(26, width))
    places = layout.layout(run_with(tokens, vectors))
    for number in range(4):
        turn = np.linalg.qr(rng.normal(size=(width, width))).Q * (-1) ** number
        assert layout.layout(run_with(tokens, vectors @ turn + 3, name=str(number))) == pytest.approx(places, abs=1e-3)
    if width <= 2:
        assert geometry.disparity(places, vectors) < 1e-6


@pytest.mark.parametrize("shape", [(1, 1), (1, 8), (2, 8), (40, 2), (40, 8)])
@pytest.mark.parametrize("model", ["char2vec", "script_lstm"])
def test_identical_vectors_still_make_a_map(run_with, model, shape):
    run = run_with([f"w{row}" for row in range(shape[0])], np.ones(shape), model)
    save_map(run)
    assert np.isfinite(layout.layout(run)).all()
    assert labels_in(run)[:20] == run.tokens[:20]


def test_tokens_stay_text(run_with):
    run = run_with(["</text>", "$x$", "&amp;", " ", "\x01", "\u0301"], np.eye(6, 2))
    save_map(run)
    assert labels_in(run) == ["</text>", "$x$", "&amp;", "␣", "<U+0001>", "◌\u0301"]


def test_tsne_keeps_clusters_apart_beyond_its_landmarks(run_with, monkeypatch):
    monkeypatch.setattr(layout, "LANDMARKS", 400)
    kind, vectors = clusters(1500, 32)
    places = layout.layout(run_with(list(map(str, range(1500))), vectors, "script_lstm"))
    neighbours = geometry.nearest(places, places, 11)[0]
    assert (kind[neighbours] == kind[:, None]).mean() > 0.99


def test_a_kept_layout_serves_only_the_same_vectors(run_with, monkeypatch):
    run = run_with(list("abc"), [[0, 0], [1, 0], [0, 2]])
    save_map(run)
    kept = layout.layout(run)
    monkeypatch.setattr(layout, "oriented", np.zeros_like)
    assert (layout.layout(run) == kept).all() and kept.any()
    run.matrix = run.matrix * 2
    assert not layout.layout(run).any()


@pytest.mark.parametrize(
    ("tokens", "fewest"),
    [
        ([chr(0x4E00 + row) for row in range(4000)], 1500),
        ([each for each, about in emoji.EMOJI_DATA.items() if about["status"] == 2 and about["E"] <= 5], 1000),
        ([f"{'Wombat'[: 1 + row % 6]}{row}" for row in range(10_000)], 400),
    ],
    ids=["Chinese", "emoji", "words"],
)
def test_labels_do_not_pile_up(run_with, page, tokens, fewest):
    run = run_with(tokens, np.random.default_rng(0).normal(size=(len(tokens), 2)))
    save_map(run)
    page.set_viewport_size({"width": 2000, "height": 2100})
    page.goto((run.folder / "embedding.svg").as_uri())
    labels, overlapping = page.evaluate(OVERLAPS)
    assert labels >= fewest
    assert overlapping <= labels // 100
