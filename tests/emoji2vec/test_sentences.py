import json
import sys
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.core.errors import LabError
from lab.core.vectors import unit
from lab.models.emoji2vec import hub
from lab.models.emoji2vec.sentences import SentenceEncoder

TEXTS = ["a slice of pizza", "a bowl of soup", "Dog", "cat", "zzz !!!", "the end of the world as we know it"]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder("Xenova/all-MiniLM-L6-v2")


@pytest.fixture
def copy_with(encoder):
    """A folder with the default encoder's weights and these JSON files."""

    def copy(files):
        for name in ("tokenizer.json", "onnx/model_quantized.onnx", *files):
            path = Path("encoder", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_text(json.dumps(files[name])) if name in files else path.symlink_to(encoder.folder / name)
        return "encoder"

    return copy


def test_a_vector_does_not_depend_on_the_other_texts(encoder):
    together = encoder(TEXTS + [f"filler number {number}" for number in range(300)])[: len(TEXTS)]
    assert np.array_equal(together, encoder(TEXTS[::-1])[::-1])
    assert np.array_equal(together, np.concatenate([encoder.query(text) for text in TEXTS]))


def test_similarities_are_those_of_sentence_transformers(encoder):
    # From sentence-transformers/all-MiniLM-L6-v2 in float32, through sentence-transformers 6.3.
    expected = [0.365, 0.227, 0.213, 0.160, 0.202]
    assert encoder(TEXTS[1:]) @ encoder(TEXTS[:1])[0] == pytest.approx(expected, abs=0.03)


def test_the_default_encoder_is_pinned_and_needs_no_network_again(encoder, monkeypatch):
    monkeypatch.setattr(hub, "_download_encoder", lambda *_: pytest.fail("asked the hub"))
    assert encoder.identity["revision"] == hub.PINNED[encoder.name]
    for stored in (None, encoder.identity, {"digest": encoder.digest}):
        assert SentenceEncoder(encoder.name, stored).folder == encoder.folder


@pytest.mark.parametrize("file", ["tokenizer.json", hub.POOLING, hub.PROMPTS])
def test_a_changed_encoder_is_noticed(copy_with, file):
    identity = SentenceEncoder(copy_with({})).identity
    SentenceEncoder("encoder", identity)
    with pytest.raises(LabError, match="has changed since this run was trained"):
        SentenceEncoder(copy_with({file: {}}), identity)


def test_every_use_of_a_run_notices_it(copy_with, descriptions):
    overrides = ["model=emoji2vec", f"data.path={descriptions}", f"data.sentence_encoder={copy_with({})}"]
    lab.train([*overrides, "trainer.max_epochs=1", "hydra.run.dir=run"])
    copy_with({hub.POOLING: {"pooling_mode": "cls"}})
    for use in (
        lambda: lab.load("run").search("a pet"),
        lambda: lab.load("run").evaluate(descriptions),
        lambda: lab.resume("run", ["trainer.max_epochs=2"]),
        lambda: lab.train([*overrides, "init_from=run", "hydra.run.dir=next"]),
    ):
        with pytest.raises(LabError, match="has changed since this run was trained"):
            use()


def test_a_run_of_format_1_knows_its_encoder(encoder):
    run = lab.load(Path(__file__).parent.parent / "stored/format-1/emoji2vec")
    assert run.vocabulary["encoder"] == {"digest": encoder.digest}


def test_tensors_beside_the_graph_count_as_weights(copy_with):
    graph = Path(copy_with({"onnx/part 1.bin": 1, "onnx/notes.txt": 1}), "onnx/model_quantized.onnx")
    graph.unlink()
    graph.write_bytes(b"\n\x08location\x12\x0apart 1.binj\x0b\n\x06offset")
    assert [*SentenceEncoder("encoder").identity["files"]][2:] == ["onnx/part 1.bin"]
    with pytest.raises(LabError, match="weights that do not load"):
        SentenceEncoder("encoder")(["dog"])


@pytest.mark.parametrize(
    "pooling, pool",
    [
        ({"pooling_mode": "cls"}, lambda states: states[0]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode": ["max"]}, lambda states: states.max(axis=0)),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda states: states.mean(axis=0)),
    ],
)
def test_pooling(encoder, copy_with, pooling, pool):
    states = encoder._network(np.array([[101, 3899, 102]]))[0]  # [CLS] dog [SEP]
    assert SentenceEncoder(copy_with({hub.POOLING: pooling}))(["dog"])[0] == pytest.approx(unit(pool(states)), abs=1e-6)


def test_prompts(encoder, copy_with):
    prompts = {"prompts": {"query": "query: ", "any": "text: ", "document": ""}, "default_prompt_name": "any"}
    prompted = SentenceEncoder(copy_with({hub.PROMPTS: prompts}))
    assert np.array_equal(prompted(["dog"]), encoder(["text: dog"]))
    assert np.array_equal(prompted.query("dog"), encoder(["query: dog"]))
    trained_in_format_1 = SentenceEncoder("encoder", {"digest": encoder.digest})
    assert np.array_equal(trained_in_format_1.query("dog"), encoder(["dog"]))


@pytest.mark.parametrize(
    "files, complaint",
    [
        ({hub.MODULES: [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]}, "has a Dense module"),
        ({hub.POOLING: {"pooling_mode": "lasttoken"}}, "pools by lasttoken"),
        ({hub.POOLING: {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "pools by cls and max"),
        ({hub.POOLING: {"include_prompt": False}, hub.PROMPTS: {"prompts": {"query": "q: "}}}, "leaves its prompt"),
    ],
)
def test_what_we_would_get_wrong_is_refused(copy_with, files, complaint):
    with pytest.raises(LabError, match=complaint):
        SentenceEncoder(copy_with(files))


def test_known_words(encoder):
    assert [*map(encoder.knows, ["pizza", "brithday", "ᚠ", ""])] == [True, False, False, False]


def test_the_end_of_a_long_description_counts(encoder):
    opening = "This entry was revised and then revised again. " * 80
    ends = [opening + "A volcano erupts with lava. " * 30, opening + "A pianist plays a sonata. " * 30]
    similarities = encoder(ends) @ encoder(["volcano", "piano"]).T
    assert (similarities.diagonal() > similarities[::-1].diagonal() + 0.05).all()


def test_a_local_encoder_gives_the_same_vectors(encoder):
    assert np.array_equal(SentenceEncoder(str(encoder.folder))(["dog", ""]), encoder(["dog", ""]))


def test_a_missing_encoder_is_named_with_the_remedy(tmp_path):
    with pytest.raises(LabError, match=r"no/such/encoder.*data\.sentence_encoder=FOLDER"):
        SentenceEncoder("no/such/encoder")
    with pytest.raises(LabError, match=r"needs tokenizer\.json"):
        SentenceEncoder(str(tmp_path))


def test_weights_that_need_transformers_say_so(encoder, tmp_path, monkeypatch):
    (tmp_path / "tokenizer.json").symlink_to(encoder.folder / "tokenizer.json")
    (tmp_path / "model.safetensors").touch()
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(LabError, match=r"\.\[transformers\]"):
        SentenceEncoder(str(tmp_path))(["dog"])
