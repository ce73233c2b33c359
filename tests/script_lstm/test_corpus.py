import csv
import math
import random
from pathlib import Path

import numpy as np
import pytest
import torch

import lab
from lab.core import bundled
from lab.core.errors import LabError
from lab.formats import text
from lab.models.script_lstm import corpus, passages
from lab.models.script_lstm.batches import PADDING
from lab.models.script_lstm.data import ScriptLSTMData
from lab.models.script_lstm.tokens import NEWLINE, UNKNOWN

SMALL = ["model=script_lstm", "model.encoding_dim=16", "model.hidden_dim=32", "trainer.max_epochs=1"]
SPLITS = ("train", "val", "test")


def read(content, *stored, split="all", **options):
    """`content` is a text, or the text of each split."""
    texts = content if isinstance(content, dict) else {split: content}
    for name, each in texts.items():
        Path(f"{name}.txt").write_text(each, encoding="utf-8")
    return corpus.read({name: [Path(f"{name}.txt")] for name in texts}, *stored, **options)


def speakers(entry):
    return {token for token, speaks in zip(entry["tokens"], entry["speakers"], strict=True) if speaks}


def play(seed, speeches):
    """Speeches of eight random words, so that no passage occurs twice by chance."""
    rng = random.Random(seed)
    names, words = ["Lady Bee", "MR. PLUMB", "Ann"], [f"w{n}" for n in range(60)]
    return "".join(f"{rng.choice(names)}: {' '.join(rng.choices(words, k=8))}.\n" for _ in range(speeches))


def runs_of_words(entry, split, length=passages.WORDS):
    words = " ".join(entry["tokens"][id] for id in entry[split]).replace(".", " ").replace(":", " ").split()
    return set(zip(*(words[offset:] for offset in range(length)), strict=False))


def held_out(entry):
    return runs_of_words(entry, "val") | runs_of_words(entry, "test")


def test_every_held_out_token_is_scored_once_and_none_is_trained_on():
    Path("numbers.txt").write_text("".join(f"w{n}\n" for n in range(50_000)))
    data = ScriptLSTMData(path="numbers.txt", tokens="whitespace")
    data.read()
    assert sum(map(len, data.ids.values())) == 100_000 - 1  # the last line break is left out
    for split in ("val", "test"):
        targets = torch.cat([batch[1] for batch in data.batches(split, None)], 1)
        assert len(targets) > 1
        assert targets[targets != PADDING].tolist() == data.ids[split].tolist()
        assert {data.vocabulary["tokens"][id] for id in data.ids[split]} == {UNKNOWN, NEWLINE}


@pytest.mark.parametrize("kind", ["words", "whitespace"])
@pytest.mark.parametrize("line", ['one (two) "three", four \n', 'one (two) "three", four ', "MR. A: one\ntwo: x\n\n"])
def test_tokens_do_not_depend_on_where_chunks_end(kind, line, monkeypatch):
    whole = read(line * 300, tokens=kind)
    monkeypatch.setattr(text, "CHUNK", 101)
    chunked = read(line * 300, tokens=kind)
    assert chunked["tokens"] == whole["tokens"]
    assert chunked["train"].tolist() == whole["train"].tolist()


def test_spacing_changes_neither_tokens_nor_split(short_text):
    clean = short_text.read_text(encoding="utf-8")
    first, second = read(clean), read("\n" + clean.replace(" ", "\u00a0 ").replace("\n", " \t\n") + "\n\n")
    assert first["tokens"] == second["tokens"]
    assert all(np.array_equal(first[split], second[split]) for split in SPLITS)


@pytest.mark.parametrize("heading", ["{}: ", "{}:\n", "{}.  ", "{} : "])
def test_a_speaker_is_one_token_however_the_name_is_written(heading):
    names = ["Ann", "Lady Bee", "Ann (V.O.)", "LADY BEE", "Lady_Bee", "Lady Bee (CONT'D)"] * 20
    script = "\n".join(heading.format(name) + "Yes. Well, it is so.\nYes.\n" for name in names)
    assert speakers(read(script)) == speakers(read(script, tokens="subwords")) == {"Ann", "Lady Bee"}
    assert {"Ann", "Lady", "Bee"} <= speakers(read(script, format="raw"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no words"),
        ("?! ...\n" * 99, "no words"),
        ("Hi you", "too short"),
        (play(0, 5).replace(".", ", and so on and so forth, as they say."), r"too short: it has \d+ tokens .* 200"),
        ({"train": play(0, 50), "val": "", "test": play(1, 5)}, "val split .* is empty"),
    ],
    ids=range(5),
)
def test_too_little_text_is_refused(content, cause):
    with pytest.raises(LabError, match=cause):
        read(content)


def test_a_table_trains_as_its_plain_text_does_and_the_run_says_what_it_read(capsys):
    script = play(0, 200)
    with Path("lines.csv").open("w") as file:
        csv.writer(file).writerows([["who", "line"], ["Ann", ""], *(line.split(": ") for line in script.splitlines())])
    run = lab.train([*SMALL, "data.path=lines.csv"])
    assert run.tokens == read(script)["tokens"]
    assert run.similarity("lady bee", "Mr Plumb:") == run.similarity("Lady Bee", "MR. PLUMB")
    first = capsys.readouterr().err
    ScriptLSTMData(path="lines.csv").read()  # from the cache
    for said in (first, capsys.readouterr().err):
        assert "lines.csv as a table (CSV, columns who and line): 2,400 tokens, with 200 speeches by 3 speakers" in said
        assert script.splitlines()[0] in said
        assert "Left out: rows without text (1)." in said

    Path("other.txt").write_text(play(1, 20).upper().replace("W", "w"))
    assert run.evaluate("other.txt")["test/unknown_share"] == 0


@pytest.mark.parametrize("record_size", [2**17, 2**11])
@pytest.mark.parametrize("options", [{}, {"format": "raw"}])
def test_no_ancestors_passage_is_held_out(record_size, options, monkeypatch):
    monkeypatch.setattr(passages, "RECORD_SIZE", record_size)
    old = play(0, 2000)
    first = read(old, **options)
    second = read(play(1, 900) + old[:30_000], first, True)
    third = read(play(2, 100) + old + play(1, 900), second, True)
    assert len(third["inherited_passages"]) <= record_size
    assert not held_out(second) & runs_of_words(first, "train")
    assert not held_out(third) & set.union(*(runs_of_words(entry, "train") for entry in (first, second, third)))
    assert min(len(third["val"]), len(third["test"])) > 200

    resumed = read(play(2, 100) + old + play(1, 900), third)
    assert resumed["fingerprint"] == third["fingerprint"]
    assert all(np.array_equal(resumed[split], third[split]) for split in SPLITS)


def test_training_further_on_the_same_text_keeps_split_and_vocabulary():
    first = read(play(0, 2000))
    second = read(play(0, 2000), first, True)
    assert (second["fingerprint"], second["tokens"]) == (first["fingerprint"], first["tokens"])


@pytest.mark.parametrize("again", [900, 300, 60])
def test_a_passage_that_occurs_twice_is_not_both_trained_on_and_held_out(again):
    script = play(0, 900) + play(1, 77) + play(0, again)
    entry = read(script)
    assert not held_out(entry) & runs_of_words(entry, "train")
    assert min(len(entry["val"]), len(entry["test"])) > 250
    assert len(entry["train"]) > 0.85 * 12 * (977 + again)


def lines_of(entry, split):
    return set(" ".join(entry["tokens"][id] for id in entry[split]).split(" \n ")[1:-1])


def test_shuffled_copies_of_short_lines_are_not_both_trained_on_and_held_out(monkeypatch):
    lines = play(0, 900).splitlines(True) * 2
    random.Random(0).shuffle(lines)
    entry = read("".join(lines))
    assert not (lines_of(entry, "val") | lines_of(entry, "test")) & lines_of(entry, "train")
    assert len(entry["val"]) > 0.04 * 12 * len(lines)
    assert len(entry["train"]) > 0.75 * 12 * len(lines)
    assert read("".join(lines), entry)["fingerprint"] == entry["fingerprint"]

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(passages, "NATURAL_REPEATS", 1)
        earlier = read("".join(lines))
    assert read("".join(lines), earlier)["fingerprint"] == earlier["fingerprint"] != entry["fingerprint"]


def test_a_catchphrase_is_no_leak():
    lines = play(0, 1000).splitlines(True)
    entry = read("".join(line + "Ann: I do not believe it.\n" * (n % 20 == 0) for n, line in enumerate(lines)))
    assert "Ann : I do not believe it ." in lines_of(entry, "val") & lines_of(entry, "train")


def test_a_run_without_a_record_resumes_on_the_split_that_it_had():
    script = play(0, 900) + play(1, 77) + play(0, 900)
    first = read(script, format="raw")
    resumed = read(script, {"tokens": first["tokens"], "speakers": first["speakers"]}, format="raw")
    assert resumed["fingerprint"] == ""
    assert held_out(first | resumed) & runs_of_words(first | resumed, "train")


def test_a_given_split_loses_its_repeats_unless_it_is_a_benchmark():
    files = {"train": play(0, 500), "val": play(1, 100), "test": play(2, 100) + play(0, 10)}
    entry = read(files)
    assert not held_out(entry) & runs_of_words(entry, "train")
    assert 99 * 12 < len(entry["test"]) <= 100 * 12
    assert len(read(files, tokens="whitespace")["test"]) == len(files["test"].split()) + 110
    assert "test" not in read(files | {"test": play(0, 100)}, tokens="whitespace")


def test_with_nothing_to_hold_out_only_training_metrics_are_reported():
    Path("little.txt").write_text("A: so it goes.\nB: it does.\n" * 20)
    run = lab.train([*SMALL, "data.path=little.txt", "data.batch_size=512", "data.sequence_length=100"])
    assert math.isfinite(run.metrics["train/loss"])
    assert all(name.startswith("train/") for name in run.metrics)


def test_a_grown_vocabulary_keeps_what_was_learned(trained, short_text):
    first = trained("script_lstm")
    known = short_text.read_text(encoding="utf-8")
    Path("more.txt").write_text(known + "MARGIT: THE quokka is in THE sea, quokka.\n" * 4, encoding="utf-8")
    run = lab.train([SMALL[0], f"init_from={first.folder}", "data.path=more.txt", "model.lr=1e-9", SMALL[-1]])
    assert run.tokens[: len(first)] != first.tokens
    assert run[first.tokens] == pytest.approx(first.matrix, abs=1e-4)
    assert run["THE"] == pytest.approx(first["the"], abs=1e-4)
    assert run.evaluate(short_text)["test/loss"] == pytest.approx(first.evaluate(short_text)["test/loss"], abs=0.03)


@pytest.mark.parametrize("kind", ["words", "subwords"])
def test_fine_tuning_learns_new_words_and_names_and_resumes(kind, short_text):
    first = lab.train([*SMALL, f"data.path={short_text}", f"data.tokens={kind}", "model.tied=false"])
    lines = bundled.SAMPLE.read_text(encoding="utf-8").splitlines(True)[400:700]
    Path("new.txt").write_text("".join(f"{line}Zyzzy_Va: Quokka!\n" for line in lines), encoding="utf-8")
    run = lab.train(["model=script_lstm", f"init_from={first.folder}", "data.path=new.txt", "trainer.max_epochs=3"])
    assert {*first.tokens, "Zyzzy_Va", "Quokka"} <= set(run.tokens)
    assert run.snapshot.metadata["frequency"] == sorted(run.snapshot.metadata["frequency"], reverse=True)
    assert run.config["model"]["lr"] < first.config["model"]["lr"]
    assert run.generate("zyzzy va:", length=1, temperature=0).startswith("zyzzy va: Quokka")
    assert lab.resume(run.folder, ["trainer.max_epochs=4"]).tokens == run.tokens
