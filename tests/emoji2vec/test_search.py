"""Search as people use it, what counts as held out, and learning from a team's own data."""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub.constants import HF_HUB_CACHE

import lab
from lab.core.errors import LabError
from lab.formats.emoji import names
from lab.models.emoji2vec import logs
from lab.models.emoji2vec.data import Emoji2VecData
from lab.models.emoji2vec.sentences import SentenceEncoder
from lab.models.emoji2vec.variants import base_of, tone_of

ANIMALS = {"🐶": "dog", "🐱": "cat", "🐴": "horse", "🐟": "fish", "🐝": "bee", "🐍": "snake"}
ROWS = [f"{name} number {number}\t{emoji}\n" for number in range(24) for emoji, name in ANIMALS.items()]
ONE_WORD_NAMES = {name: term for term, (name, *_) in names().items() if name.isalpha() and len(name) > 5}


def train(*overrides):
    return lab.train(["model=emoji2vec", "trainer.enable_progress_bar=false", *overrides])


def write(path, lines):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(lines), encoding="utf-8")
    return path


def found(run, text, topn=5):
    return [token for token, _ in run.search(text, topn)]


def pairs_of(run, name):
    return set(map(tuple, run.vocabulary[name].tolist()))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(f"hydra.run.dir={tmp_path_factory.mktemp('default')}")


def test_the_default_run_learns(run):
    assert len(run) >= 3944
    assert run.metrics["test/auc"] > 0.96 and run.metrics["test/recall@5"] > 0.42
    assert "👸" in dict(run.most_similar(["👑", "🚺"], ["🚹"], 2))
    assert run.most_similar(["💵", "🇯🇵"], ["🇺🇸"], 1)[0][0] == "💴"
    assert min(run.similarity("😂", "🤣"), run.similarity("😂", "😆")) > run.similarity("😂", "😭")


def test_each_validation_example_has_its_result(run):
    assert run.config["model"]["monitor"] == "val/mrr" and len(run.examples["val/mrr"]) > 1000
    assert all(values.mean() == pytest.approx(run.metrics[name]) for name, values in run.examples.items())


def test_the_map_starts_with_common_emoji_and_is_coloured_by_group(run):
    drawn = [run.tokens[row] for row in run.snapshot.drawn]
    assert {"😂", "❤️", "👍"} <= set(drawn[:10]) and not tone_of("".join(drawn))
    groups = [run.snapshot.metadata["group"][run.index(emoji)] for emoji in ("😂", "👍🏽", "🍕", "🇯🇵", "#️⃣")]
    assert groups == ["Smileys & Emotion", "People & Body", "Food & Drink", "Flags", "Symbols"]


def test_a_name_or_a_keyword_finds_its_emoji(run):
    for emoji, name in list(zip(run, run.snapshot.metadata["name"], strict=True))[::29]:
        assert found(run, name, 1) == found(run, emoji, 1) == [emoji]
    assert found(run, "cat", 1) + found(run, ":cat:", 1) + found(run, ":cat", 1) == ["🐈", "🐱", "🐱"]
    with pytest.raises(LabError, match="lab search"):
        run.most_similar("pizza")
    assert 1 > run.search("piz")[0][1] > run.search("piz")[1][1]
    matches = run.search("Doctor", 30)
    assert "🏥" in dict(matches[:10]) and matches == sorted(matches, key=lambda match: -match[1])


@pytest.mark.parametrize("typed", [lambda name: name[:-2], lambda name: name[0] + name[2] + name[1] + name[3:]])
def test_half_typed_and_mistyped_names(run, typed):
    sample = list(ONE_WORD_NAMES.items())[::5]
    assert np.mean([emoji in found(run, typed(name)) for name, emoji in sample]) > 0.93


@pytest.mark.parametrize(
    "text, emoji",
    [
        ("happy birt", "🎂"),
        ("crystalball", "🔮"),
        ("a slice of piza please", "🍕"),
        ("I want 🍕", "🍕"),
        ("I could fall asleep right now", "😴"),
        ("thank you so much for helping me out", "🙏"),
        ("love", "❤️"),
    ],
)
def test_phrases_and_messages(run, text, emoji):
    assert emoji in found(run, text, 2)


@pytest.mark.parametrize(
    "text, emoji",
    [
        ("thumbs up dark skin", "👍🏿"),
        ("a hand with light skin, waving", "👋🏻"),
        (":wave::skin-tone-5:", "👋🏾"),
        ("chef", "🧑‍🍳"),
        ("female doctor", "👩‍⚕️"),
        ("black man shrugging", "🤷🏿‍♂️"),
        ("elderly woman", "👵"),
    ],
)
def test_tone_and_gender_choose_the_variant(run, text, emoji):
    assert found(run, text, 1) == [emoji]


@pytest.mark.parametrize(
    "text, emoji",
    [
        ("<3", "❤️"),
        (":-P", "😛"),
        ("u+1f355", "🍕"),
        ("ＰＩＺＺＡ", "🍕"),
        ("→", "➡️"),
        ("lollll", "😂"),
        ("tomatoes", "🍅"),
        ("#IceCream", "🍨"),
    ],
)
def test_what_people_type_besides_plain_words(run, text, emoji):
    assert found(run, text, 1) == [emoji]


def test_similar_takes_a_shortcode(run):
    assert run.most_similar(":tada:") == run.most_similar("U+1F389") == run.most_similar("🎉")


def test_variants_do_not_fill_the_list(run):
    for text in ("shaking hands", "running", "family", "teacher", "kiss"):
        results = found(run, text, 10)
        assert len(set(map(base_of, results))) == 10 and not tone_of("".join(results))
    assert not tone_of("".join(dict(run.most_similar("👋"))))
    assert run.most_similar(["👍🏿", "👋"], ["👍"], 1)[0][0] == "👋🏿"


def test_any_text_is_a_query(run):
    for text in (":", "a", "_", "\ufe0f", "🏿", "man", "dark skin", "male male", "zzqx " * 300, "\x00", "日本語"):
        assert len(run.search(text, 3)) == 3


def test_search_imports_no_torch_and_starts_no_telemetry(run, monkeypatch, tmp_path):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("HF_HUB_CACHE", HF_HUB_CACHE)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    code = "import lab, sys; lab.load(sys.argv[1]).search('a strom'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, run.folder], check=True)
    assert not [*tmp_path.rglob("deviceid")]  # which onnxruntime's telemetry makes first


def test_fine_tuning_learns_a_chats_habits_and_keeps_the_rest(run):
    habits = {"🦄": "the build of {} is green", "😂": "did you see what {} did", "🐌": "still waiting for {}"}
    people = [f"{first}{last}" for first in ("An", "Bo", "Ka", "Lu", "Mi") for last in ("na", "ris", "ko", "ra", "lo")]
    lines = [f"{text.format(name)} {emoji}\n" for emoji, text in habits.items() for name in people]
    tuned = train(f"init_from={run.folder}", f"data.path={write('chat.txt', lines * 3)}")
    assert "🦄" not in found(run, "the build is green again") and "🦄" in found(tuned, "the build is green again", 2)
    for text in ("sad", "something to drink", "vacation", "angry"):
        assert len({*found(run, text)} & {*found(tuned, text)}) >= 4
    others = np.delete((tuned.matrix * run.matrix).sum(axis=1), [*map(run.index, habits)])
    assert others.min() > 0.98


def test_extra_descriptions_join_the_others(monkeypatch):
    train(f"data.path={write('animals.tsv', ROWS)}")
    encoded, encode = [], SentenceEncoder._encode
    monkeypatch.setattr(SentenceEncoder, "_encode", lambda *args: encoded.extend(args[1]) or encode(*args))
    extra = write("team.csv", ["emoji,description\n", ":shipit:,ready to release\n", "🐍,python code\n"])
    run = train(f"data.path={write('animals.tsv', ROWS)}", f"data.extra={extra}")
    assert set(run) == {*ANIMALS, ":shipit:"}
    assert "python code" in encoded and not any("dog" in text for text in encoded)  # the others come from the cache
    assert [found(run, text, 1) for text in ("release it", ":ship", "python")] == [[":shipit:"], [":shipit:"], ["🐍"]]


@pytest.mark.parametrize(
    "name, line",
    [
        ("plain.txt", "{}\n"),
        ("whatsapp.txt", "[12/03/2024, 10:15:22] Anna ❤️: {}\n"),
        ("android.txt", "3/12/24, 10:15 PM - +44 20 7946 0000: {}\n"),
        ("iphone.txt", "\u200e[12.03.24, 10:15:22\u202fPM] ~\u202fAnna B: {} \u200e<This message was edited>\n"),
        (
            "french.txt",
            "[12/03/2024\xa0à\xa010:15] 😎 Émile: {}\n12/03/2024, 10:16 p. m. - Bo named the group Party 🥳\n",
        ),
        ("discord.jsonl", '{{"content": "<@12> {} <:own:34>", "reactions": [{{"emoji": {{"name": "👀"}}}}]}}\n'),
        ("irc.log", "[10:15] <anna> {}\n"),
        ("export.csv", '2024-03-12,anna,"{}"\n'),
    ],
)
def test_a_chat_log_as_programs_save_it(name, line):
    messages = [
        "we did it 🎉🎉",
        "no emoji, sorry",
        "👍",
        "@bo thanks 🙏🏽 https://example.org",
        "well, ship it :rocket:",
    ]
    header = ["Date,Author,Content\n"] * name.endswith(".csv")
    pairs, _ = logs.read_logs([Path(write(name, [*header, *map(line.format, messages)]))], "utf-8")
    assert [pair[:2] for pair in pairs] == [("🎉", "we did it"), ("🙏", "thanks"), ("🚀", "well, ship it")]


@pytest.mark.parametrize(
    "name, lines",
    [
        ("table.txt", ROWS),
        ("table.txt", ["term\tdefinition\n", "LGTM\tlooks good 👍\n"]),
        ("table.txt", ["© by us, 2024\n"]),
        ("table.txt", ["LGTM\tlooks good 👍\n", "WIP\tnot done\n", "TBD\tleft open\n"]),
        ("table.csv", ["name,definition,comment\n", "LGTM,looks good,nice 👍\n"]),
        ("table.json", ['[{"char": "🍕", "text": "a 🍕 slice"}]']),
    ],
)
def test_a_table_is_no_chat_log(name, lines):
    assert logs.read_logs([Path(write(name, lines))], "utf-8") == ([], [Path(name)])


def test_most_messages_may_be_nothing_but_emoji():
    log = write("chat.csv", ["Author,Content\n", "al,😂😂\n", "bo,👍\n", "al,well done 🎉\n"])
    assert [pair[:2] for pair in logs.read_logs([Path(log)], "utf-8")[0]] == [("🎉", "well done")]


def test_an_export_has_days_without_emoji():
    days = [
        write(f"team/{day}.json", [f'[{{"user": "U1", "text": "{text}"}}]'])
        for day, text in enumerate(["hello", "Q&amp;A is done :tada:"])
    ]
    users = write("team/users.json", ['[{"id": "U1", "name": "anna"}]'])
    pairs, others = logs.read_logs([*map(Path, [*days, users])], "utf-8")
    assert [pair[:2] for pair in pairs] == [("🎉", "Q&A is done")] and not others


def test_what_an_ancestor_learned_is_never_held_out():
    first = train(f"data.path={write('some.tsv', ROWS[:90])}")
    second = train(f"data.path={write('all.tsv', ROWS)}", f"init_from={first.folder}", "trainer.max_epochs=1")
    new = pairs_of(second, "held_out") - pairs_of(first, "held_out")
    assert new and not new & pairs_of(first, "learned") and len(second.examples["val/mrr"]) == 6
    assert "test/mrr" in lab.resume(second.folder, ["trainer.max_epochs=2"]).metrics  # on the same split
    with pytest.raises(LabError, match="trained on every true pair"):
        second.evaluate(write("again.tsv", ROWS[:6]))


def test_a_given_split_loses_the_pairs_that_repeat_training():
    write("split/train.txt", ROWS[:60])
    write("split/dev.txt", ROWS[55:70])
    write("split/test.txt", [row.upper() for row in ROWS[:20]] + ROWS[70:73])
    data = Emoji2VecData(path="split")
    data.read()
    assert [len(data.examples[split].texts) for split in ("train", "val", "test")] == [60, 10, 3]


def test_one_description_for_each_term_gives_training_metrics_only():
    rows = ["term,definition\n", *(f"term {letter},means {letter}\n" for letter in "abcdefghijklmnopqrstuvwxyz")]
    run = train(f"data.path={write('glossary.csv', rows)}")
    assert run.metrics and all(name.startswith("train/") for name in run.metrics) and not run.examples


def test_the_order_of_rows_changes_nothing():
    shuffled = random.Random(0).sample(ROWS, len(ROWS))
    first, second = (train(f"data.path={write('rows.tsv', rows)}") for rows in (ROWS, shuffled))
    assert first.metrics == second.metrics and np.array_equal(first.matrix, second.matrix)
