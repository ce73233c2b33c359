import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.core.errors import LabError
from lab.models.emoji2vec import hub, module
from lab.models.emoji2vec.data import Emoji2VecData

ANIMALS = {"🐶": "dog", "🐱": "cat", "🐴": "horse", "🐟": "fish", "🐝": "bee", "🐍": "snake"}
TRAITS = ["small", "big", "old", "young", "wild", "tame", "fast", "slow", "red", "grey", "shy", "loud"]


def train(*overrides):
    return lab.train(["model=emoji2vec", "trainer.enable_progress_bar=false", *overrides])


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return f"data.path={path}"


def tokens(matches):
    return [token for token, _ in matches]


@pytest.fixture
def animals():
    return write("animals.tsv", "".join(f"{t} {name}\t{emoji}\n" for emoji, name in ANIMALS.items() for t in TRAITS))


@pytest.fixture
def glove():
    """A zip laid out as GloVe's is. It lacks "loud", and has "puppy" close to "dog"."""
    rng = np.random.default_rng(0)
    with zipfile.ZipFile("glove.6B.zip", "w") as archive:
        for width in (5, 24):
            vectors = {word: rng.normal(size=width) for word in [*ANIMALS.values(), *TRAITS[:-1]]}
            vectors["puppy"] = vectors["dog"] + rng.normal(size=width) / 10
            lines = (f"{word} {' '.join(f'{x:.4f}' for x in vector)}\n" for word, vector in vectors.items())
            archive.writestr(f"glove.6B.{width}d.txt", "".join(lines))
    return "data.word_vectors=glove.6B.zip"


def test_an_emoji_is_the_same_with_or_without_its_selector():
    run = train(write("t.tsv", "love\t❤\nred heart\t❤\ufe0f\npizza\t🍕\ufe0f\n"))
    assert run.tokens == ["❤\ufe0f", "🍕"]
    assert run.most_similar("❤") == run.most_similar("❤\ufe0f") and np.array_equal(run["🍕\ufe0f"], run["🍕"])


def test_a_cached_encoding_equals_a_fresh_one(animals, monkeypatch):
    monkeypatch.setitem(os.environ, "LAB_CACHE", "own cache")
    assert np.array_equal(train(animals).matrix, train(animals).matrix)


def test_a_given_split_is_kept_and_evaluates_as_a_file():
    write("split/train.txt", "dog\t🐶\ncat\t🐱\nred apple\t🍎\n")
    write("split/dev.txt", "puppy\t🐶\tTrue\nkitten\t🍎\tFalse\n")
    write("split/test.txt", "kitten\t🐱\tTrue\nfruit\t🍏\tTrue\nbarking\t🍎\tFalse\nsecret\t🐶\tFalse\n")
    run = train("data.path=split")
    assert run.metrics["test/auc"] == 1
    assert run.evaluate("split/test.txt") == run.evaluate()
    assert tokens(run.most_similar("🍏", topn=1)) == ["🍎"]
    assert run.search("fruit")[0][1] < 1  # a test description is not known


def test_false_pairs_are_fresh_and_never_true():
    rows = [f"{text}\t{emoji}\n" for emoji in ANIMALS for text in ("animal", "pet" if emoji in "🐶🐱" else "wild")]
    write("t.tsv", "".join(rows))
    data = Emoji2VecData(path="t.tsv")
    data.read()
    keys, true = data.examples["train"].keys, set(map(tuple, data.examples["train"].true_pairs.tolist()))
    draws = [data._negatives(keys, np.arange(6), np.random.default_rng(epoch)).tolist() for epoch in range(20)]
    assert not any(pair in true for draw in draws for pair in zip(keys.tolist(), draw, strict=True))
    assert len(set(map(tuple, draws))) > 10 and all(draw.count(-1) == len(ANIMALS) for draw in draws)


@pytest.mark.parametrize("dim", [2, 8, 400])
def test_other_widths(animals, dim):
    run = train(animals, f"model.encoding_dim={dim}", "trainer.max_epochs=6")
    assert run.matrix.shape == (6, dim)
    assert "🐴" in tokens(run.search("a horse", 2))
    assert (run.search("a horse")[0][1] < 0) == (dim == 2)


def test_other_terms_and_a_sampled_softmax(monkeypatch):
    monkeypatch.setattr(module, "MOST_NEGATIVES", 2 * 4)
    jobs = ["baker", "pilot", "nurse", "judge", "miner", "tailor", "farmer", "singer", "sailor", "dentist"]
    table = write("jobs.csv", "".join(f"J{number},works as a {job}\n" for number, job in enumerate(jobs)))
    run = train(table, "data.columns=[1,2]")
    assert tokens(run.search("flies aeroplanes", 1)) == ["J1"] and tokens(run.search("J7", 1)) == ["J7"]


def test_descriptions_in_another_script_get_a_note(capsys):
    Emoji2VecData(path=write("ru.tsv", "собака\t🐶\nкошка\t🐱\n").partition("=")[2]).read()
    assert "reads English only" in capsys.readouterr().err


def test_cldr_names_label_the_emoji():
    entries = {"❤": {"tts": ["rotes Herz"], "default": ["Liebe"]}, "{": {"tts": ["Klammer"]}}
    run = train(write("de.json", json.dumps({"annotations": {"annotations": entries}})))
    assert dict(zip(run, run.snapshot.metadata["name"], strict=True)) == {"{": "Klammer", "❤\ufe0f": "rotes Herz"}


def test_init_from_keeps_the_old_terms_and_adds_the_new(animals):
    first = train(animals)
    second = train(write("more.tsv", "rocket\t🚀\nhound\t🐶\n"), f"init_from={first.folder}")
    assert second.tokens == [*first.tokens, "🚀"]
    assert (second.matrix[:6] * first.matrix).sum(axis=1).min() > 0.99
    assert tokens(second.search("space flight", 1)) == ["🚀"]


def test_emoji_sum_lies_among_the_words(animals, glove, capsys):
    run = train("experiment=emoji_sum", animals, glove)
    assert "1 of the 18 words in the descriptions have no vector" in capsys.readouterr().err
    Path("glove.6B.zip").unlink()
    assert set(tokens(run.similar_words("🐶", topn=2))) == {"dog", "puppy"}
    assert tokens(run.search("Puppy", 1)) == ["🐶"]
    with pytest.raises(LabError, match="No word"):
        run.search("zebra")


def test_emoji_sum_of_another_width_has_no_nearest_words(animals, glove):
    run = train(
        "experiment=emoji_sum", animals, glove, "data.word_vectors_member=glove.6B.5d.txt", "model.encoding_dim=3"
    )
    assert run.weights["encoder.projection.weight"].shape == (3, 5)
    with pytest.raises(LabError, match="own width"):
        run.similar_words("🐶")


def test_emoji_bigru_learns_and_keeps_its_most_accurate_epoch(animals, glove):
    options = ["model.encoding_dim=32", "model.dropout=0.1", "model.lr=0.01", "data.batch_size=16"]
    run = train(
        "experiment=emoji_bigru", animals, glove, *options, "trainer.max_epochs=25", "trainer.precision=32-true"
    )
    last = lab.load(run.folder / "checkpoints" / "last.ckpt")
    assert run.metrics["val/accuracy"] == max(point["val/accuracy"] for point in last.progress["history"])
    assert tokens(last.search("puppy", 1)) == ["🐶"]
    assert "test/mrr" in run.metrics


def test_glove_comes_from_the_hub_after_its_size_is_told(animals, glove, monkeypatch, capsys):
    def download(repository, file):
        assert (repository, file) == ("stanfordnlp/glove", "glove.6B.zip") and "822 MB" in capsys.readouterr().err
        return shutil.copy("glove.6B.zip", "downloaded.zip")

    monkeypatch.setattr(hub, "_downloaded", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert train("experiment=emoji_sum", animals).matrix.shape == (6, 24)


@pytest.mark.parametrize(
    "rows, experiment, complaint",
    [
        ("dog\t🐶\n", "emoji_sum", "from 2 to 1,000,000 terms"),
        ("Hund\t🐶\nKatze\t🐱\n", "emoji_sum", "No word of the descriptions"),
        (f"{'dog ' * 1001}\t🐶\ncat\t🐱\n", "emoji_bigru", "at most 1,000"),
    ],
    ids=["one term", "other language", "too long"],
)
def test_refusals(glove, rows, experiment, complaint):
    with pytest.raises(LabError, match=complaint):
        train(f"experiment={experiment}", write("t.tsv", rows), glove)


def test_a_run_goes_on_without_its_word_vectors_but_not_with_others(animals, glove):
    run = train("experiment=emoji_sum", animals, glove, "trainer.max_epochs=1")
    Path("other.txt").write_text("dog " + "1 " * 23 + "1\n")
    with pytest.raises(LabError, match="not the one"):
        lab.resume(run.folder, ["trainer.max_epochs=2", "data.word_vectors=other.txt"])
    Path("glove.6B.zip").unlink()
    assert lab.resume(run.folder, ["trainer.max_epochs=2"]).config["trainer"]["max_epochs"] == 2
