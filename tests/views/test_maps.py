import xml.etree.ElementTree as ElementTree

import emoji
import numpy as np
import pytest
from scipy.spatial import procrustes
from sklearn.neighbors import NearestNeighbors

from lab import models
from lab.core.labels import visible
from lab.reporting import layout
from lab.reporting.map_figure import save_map
from lab.reporting.maps import Map

LATIN, CYRILLIC = "etaoinshrdlcumwfgypbvkjxqz", "оеаинтслвркдмупяьыгзбчйжшх"
OVERLAPS = """() => {
    const boxes = [...document.querySelectorAll("[id^=label] text")].map((text) => text.getBoundingClientRect());
    const line = Math.min(...boxes.map((box) => box.height)) * 0.7;  // a box is taller than its glyphs
    const touch = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 2 && Math.abs(a.y - b.y) < line;
    return [boxes.length, boxes.filter((a, i) => boxes.slice(0, i).some((b) => touch(a, b))).length, line];
}"""


def labels_in(run):
    groups = ElementTree.parse(run.folder / "embedding.svg").findall(".//{*}g[@id]")
    return [group.find("{*}text").text for group in groups if group.get("id").startswith("label")]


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
    tokens, vectors = list(LATIN), rng.normal(size=(26, width))
    places = Map(run_with(tokens, vectors)).places
    for number in range(4):
        turn = np.linalg.qr(rng.normal(size=(width, width))).Q * (-1) ** number
        assert Map(run_with(tokens, vectors @ turn + 3, name=str(number))).places == pytest.approx(places, abs=1e-3)
    if width <= 2:
        assert procrustes(places[:, :width], vectors)[2] < 1e-6


@pytest.mark.parametrize("shape", [(1, 1), (1, 8), (2, 8), (40, 2), (40, 8)])
@pytest.mark.parametrize("model", ["char2vec", "script_lstm"])
def test_identical_vectors_still_make_a_map(run_with, model, shape):
    run = run_with([f"w{row}" for row in range(shape[0])], np.ones(shape), model)
    save_map(run)
    assert np.isfinite(Map(run).places).all()
    assert labels_in(run)[:20] == run.tokens[:20]


def test_tokens_stay_text(run_with):
    run = run_with(["</text>", "$x$", "&amp;", " ", "\x01", "\u0301"], np.eye(6, 2))
    save_map(run)
    assert labels_in(run) == ["</text>", "$x$", "&amp;", "␣", "<U+0001>", "◌\u0301"]


def test_tsne_keeps_clusters_apart_beyond_its_landmarks(run_with, monkeypatch):
    monkeypatch.setattr(layout, "LANDMARKS", 400)
    kind, vectors = clusters(1500, 32)
    places = Map(run_with(list(map(str, range(1500))), vectors, "script_lstm")).places
    neighbours = NearestNeighbors(n_neighbors=10).fit(places).kneighbors(return_distance=False)
    assert (kind[neighbours] == kind[:, None]).mean() > 0.99


def test_a_kept_layout_serves_only_the_same_vectors(run_with, monkeypatch):
    run = run_with(list("abc"), [[0, 0], [1, 0], [0, 2]])
    save_map(run)
    kept = Map(run).places
    monkeypatch.setattr(layout, "oriented", np.zeros_like)
    assert (Map(run).places == kept).all() and kept.any()
    run.matrix = run.matrix * 2
    assert not Map(run).places.any()


@pytest.mark.parametrize(
    ("tokens", "fewest"),
    [
        ([chr(0x4E00 + row) for row in range(4000)], 1500),
        ([each for each, about in emoji.EMOJI_DATA.items() if about["status"] == 2 and about["E"] <= 5], 1000),
        ([f"{'Wombat'[: 1 + row % 6]}{row}" for row in range(10_000)], 400),
    ],
    ids=["Chinese", "emoji", "words"],
)
def test_labels_open_legible_and_do_not_pile_up(run_with, page, tokens, fewest):
    run = run_with(tokens, np.random.default_rng(0).normal(size=(len(tokens), 2)))
    save_map(run)
    page.set_viewport_size({"width": 1000, "height": 700})
    page.goto((run.folder / "embedding.svg").as_uri())
    labels, overlapping, line = page.evaluate(OVERLAPS)
    assert line / 0.7 >= 13
    assert labels >= fewest
    assert overlapping <= labels // 100


def test_maps_are_turned_to_match_and_their_disparity_is_measured(run_with):
    rng = np.random.default_rng(0)
    tokens, vectors = list(LATIN), rng.normal(size=(26, 2))
    first = Map(run_with(tokens, vectors, name="a"))
    turned = Map(run_with(tokens[::-1], vectors[::-1] @ [[0.6, 0.8], [0.8, -0.6]], name="b"))
    assert turned.turn_to(first)
    assert turned.places[::-1] == pytest.approx(first.places, abs=1e-4)
    assert turned.disparity(first) < 1e-5
    unrelated = rng.normal(size=(26, 2))
    expected = procrustes(vectors, unrelated)[2]
    assert Map(run_with(tokens, unrelated, name="c")).disparity(first) == pytest.approx(expected, abs=1e-5)


def test_stray_letters_do_not_make_two_languages_comparable(run_with):
    rng = np.random.default_rng(0)
    latin, cyrillic = rng.normal(size=(2, 26, 2))

    def russian(name, strays, count):
        metadata = {"frequency": [10_000] * 26 + [count] * 26}
        return Map(run_with(list(CYRILLIC + LATIN), np.vstack([cyrillic, strays]), name=name, metadata=metadata))

    english = Map(run_with(list(LATIN), latin, metadata={"frequency": [10_000] * 26}))
    with_french = russian("a", latin, 500)
    assert with_french.disparity(english) is None and english.disparity(with_french) is None
    assert not with_french.turn_to(english)
    assert russian("b", rng.normal(size=(26, 2)), 20).disparity(with_french) < 1e-5
