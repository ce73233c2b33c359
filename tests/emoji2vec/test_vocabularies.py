"""Runs on terms that are not emoji."""

import json
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.core.errors import LabError
from lab.models.emoji2vec import data, word_index
from lab.models.emoji2vec.module import Emoji2Vec

TABLE = """code,label,definition,broader
S,Sky,,
S1,Mercury,the innermost planet,S
S2,Active galactic nuclei,,S
S3,Zq17,,S
C,Chemistry,,
C1,Mercury,a metal that is liquid at room temperature,C
C2,Table salt,white crystals that season food,C
"""


def train(table, folder, *overrides):
    (path := Path(f"{folder}.csv")).write_text(table, encoding="utf-8")
    return lab.train(["model=emoji2vec", f"data.path={path}", f"hydra.run.dir={folder}", *overrides])


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(TABLE, tmp_path_factory.mktemp("glossary") / "run")


@pytest.mark.parametrize(
    "query, term",
    [
        ("what goes round the sun", "Mercury (S1)"),
        ("quicksilver in a thermometer", "Mercury (C1)"),
        ("salt", "Table salt"),
        ("AGN", "Active galactic nuclei"),
        ("chemsitry", "Chemistry"),
        ("active gal", "Active galactic nuclei"),
        ("C2", "Table salt"),
    ],
)
def test_a_term_is_found_by_meaning_words_acronym_and_code(run, query, term):
    assert run.search(query)[0][0] == term


def test_results_and_the_projector_show_codes(run, command):
    assert command("search", run.folder, "salt", "--top", 1).stdout.split("  ")[-2:] == ["Table salt", "C2\n"]
    assert all(
        run.codes[found["token"]] == found["code"]
        for found in json.loads(command("similar", run.folder, "S1", "--json").stdout)
    )
    assert "Table salt\tTable salt\tC2\tChemistry" in (run.folder / "tensorboard/projector/best.tsv").read_text()
    assert run.snapshot.colour_by == "group"


def test_broader_concepts_inform_the_vectors(run):
    without = train(TABLE.replace("broader", "shelf"), "without")
    assert run.similarity("Zq17", "Sky") > without.similarity("Zq17", "Sky") + 0.05


def test_the_order_of_the_rows_changes_nothing(run):
    header, *rows = TABLE.splitlines(keepends=True)
    assert np.array_equal(train("".join([header, *rows[::-1]]), "reversed").matrix, run.matrix)


def test_one_description_a_term_gives_training_metrics_only(run):
    assert {name.partition("/")[0] for name in run.metrics} == {"train"}


def test_only_the_projection_learns_and_the_vectors_follow_it(run):
    projection = run.weights["encoder.projection.weight"]
    assert not np.allclose(projection, np.eye(384), atol=1e-3)
    vectors = run.weights["means"].astype(np.float32) @ projection.T
    assert run.matrix == pytest.approx(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), abs=1e-5)
    assert Emoji2Vec.load_from_checkpoint(run.checkpoint).embedding()[1].numpy() == pytest.approx(run.matrix, abs=1e-6)


def test_pairs_left_out_of_the_training_sample_still_count(monkeypatch):
    monkeypatch.setattr(data, "MOST_TIED_PAIRS", 4)
    narrow = train(TABLE, "narrow", "model.encoding_dim=6")
    assert narrow.search("white grains for cooking")[0][0] == "Table salt"
    assert narrow.matrix.shape == (7, 6)


def test_fine_tuning_adds_terms_and_descriptions(run):
    tuned = train("term,definition\nZq17,a small barking dog\nKettle,boils water\n", "tuned", f"init_from={run.folder}")
    queries = ["puppy", "for making tea", "AGN"]
    assert [tuned.search(query)[0][0] for query in queries] == ["Zq17", "Kettle", "Active galactic nuclei"]
    assert tuned.codes == run.codes


def test_a_term_that_only_a_given_test_file_has_lies_at_its_name():
    Path("split").mkdir()
    for split, rows in {"train": "Dog,barks\nCat,purrs", "dev": "Dog,a hound", "test": "Kettle,boils water"}.items():
        Path(f"split/{split}.csv").write_text(f"term,text\n{rows}\n")
    run = lab.train(["model=emoji2vec", "data.path=split"])
    assert run.metrics["test/mrr"] == 1 and run.search("boils water")[0][1] < 1 and run["Kettle"].any()


def test_own_names_can_be_left_out():
    plain = train("term,text\nDog,barks\nCat,purrs\n", "plain", "data.own_names=false", "model.tied=false")
    assert len(plain.vocabulary["learned"]) == 2


def test_tying_needs_the_default_recipe():
    with pytest.raises(LabError, match=r"model\.tied=true needs"):
        train(TABLE, "refused", "model.tied=true", "model.scorer=dot")


def test_the_word_index():
    labels = ["Field of view", "X-ray active galactic nuclei", "Galactic winds", "Solar wind", "AGN hosts"]
    index = word_index.build(enumerate(labels[3:], 3), earlier=word_index.build(enumerate(labels[:3])))

    def found(query):
        scores = word_index.scores(index, query, len(labels))
        return [labels[row] for row in np.argsort(-scores, kind="stable") if scores[row]]

    assert found("galaxy winds") == found("winds") == ["Galactic winds", "Solar wind"]
    assert found("FOV") == found("f. o. v.") == ["Field of view"]
    assert found("AGNs") == ["AGN hosts", "X-ray active galactic nuclei"]
    assert found("fov") == found("") == []
