import re
import subprocess
import sys
import textwrap
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import lab
from lab.core.errors import LabError
from lab.models.script_lstm.generator import read_prime
from lab.models.script_lstm.predictor import Predictor
from lab.models.script_lstm.punctuation import Punctuation
from lab.models.script_lstm.sampling import Sampler
from lab.models.script_lstm.tokens import is_word, split_words
from lab.models.script_lstm.vocabulary import Vocabulary


@pytest.fixture
def run(trained):
    return trained("script_lstm")


def count_words(text):
    return sum(map(is_word, split_words(text)))


def train_on(text, *overrides):
    Path("text.txt").write_text(text, encoding="utf-8")
    small = ["model.encoding_dim=16", "model.hidden_dim=32", "trainer.max_epochs=4", "~callbacks.projector"]
    return lab.train(["model=script_lstm", "data.path=text.txt", *small, *overrides])


def speeches(text):
    return re.findall(r"^([A-Z][A-Z. ]*): (.*)", text, re.MULTILINE)


def is_whole(text):
    """It ends with a sentence, and no line leaves a mark open or closes one that is not."""
    marks, pairs = re.sub(r'[^][()"\n]', "", text), r'\(\)|\[]|""'
    while re.search(pairs, marks):
        marks = re.sub(pairs, "", marks)
    return not marks.strip() and re.search(r'[.?!][])"]*$', text) and not re.search(r"\bMrs?\.$", text)


@pytest.mark.parametrize("prime", ["", "The", "tHe  END ", "so (", 'TEO: "Well', "Qwzx!", "a\n", "我"])
def test_the_prime_starts_whole_sentences_of_at_most_length_new_words(run, prime):
    for seed, length in enumerate([2, 5, 12, 30, 30, 80]):
        text = run.generate(prime, length, seed=seed)
        assert text.startswith(prime)
        assert 0.5 * length <= count_words(text) - count_words(prime) <= length
        assert is_whole(text), text
        assert "  " not in text[len(prime) - 1 :]


@pytest.mark.parametrize("options", [{"temperature": 0}, {"top_k": 1}, {"top_p": 0.01}, {"temperature": 1e9}])
def test_any_settings_give_whole_text_without_a_placeholder(run, options):
    text = run.generate(length=60, seed=0, **options)
    assert 0 < count_words(text) <= 60
    assert is_whole(text), text
    assert not re.search("<unk>|⁀", text)


def test_a_stream_comes_a_sentence_at_a_time(run):
    prime, *sentences = run.stream("TEO:", 300, seed=0)
    assert prime == "TEO:"
    assert len(sentences) > 15
    assert all(re.search(r'[.?!][])"]*$', piece) or not piece.strip('])"') for piece in sentences)
    assert not any(re.search(r"\w\w\w\w[.?!] [A-Z]", piece) for piece in sentences)


@pytest.mark.parametrize(
    ("corpus", "text", "closing"),
    [
        ("", 'a [b (c "d', '")]'),
        ("", "(a) \"b\" it's goin' on", ""),
        ("", "a) b", None),
        ("", "(a] b", None),
        ('"Yes." ', 'a" b', None),
        ("", "“a ‘b goin", "’”"),
        ("„Ja“ ", "„a“ „b", "“"),
        ("»Ja« ", "»a« »b", "«"),
        ("Il dit « oui » ", "« a » « b", "»"),
        ("'Yes.' ", "'a.' 'b", "'"),
        ("'tis 'twas so ", "'tis", ""),
        ("", "他说：「好", "」"),
    ],
)
def test_open_marks_are_known_in_the_way_of_each_corpus(corpus, text, closing):
    tokens, counts = np.unique(split_words(20 * corpus + text), return_counts=True)
    punctuation, found = Punctuation(tokens.tolist(), counts, 1), ""
    for token in split_words(text):
        found = None if found is None else punctuation.after(token, found)
    assert found == closing


@pytest.mark.parametrize(
    ("text", "gap", "ends"),
    [
        ("It is.", " ", True),
        ('(It is "so!")', "\n", True),
        ("So do I.", " ", True),
        ("It isn't.", " ", True),
        ("Ask Mr.", " ", False),
        ("ask mrs .", " ", False),
        ("Ask J.", " ", False),
        ("Well...", " ", False),
        ("Well...", "\n", True),
        ("See www.", "", False),
        ("And so,", "\n", False),
    ],
)
def test_where_a_sentence_ends(text, gap, ends):
    assert Punctuation(["a", "."], np.array([5, 1]), 1).ends_sentence(text, gap) == ends


def test_in_a_wrapped_text_a_line_is_no_sentence():
    words = np.random.default_rng(0).choice(["so", "it", "goes", "on", "and", "off"] * 8 + ["well."], 6000)
    run = train_on(textwrap.fill(" ".join(words), 60) + "\n\nso.\n\nit.\n\n" * 3)
    assert all(text.endswith(".") for text in run.generate(length=150, seed=0, samples=5))


def test_without_full_stops_a_line_is_a_sentence_and_without_lines_a_word_is():
    lines = train_on("one two three four\n" * 400, "data.tokens=whitespace")
    assert lines.generate(length=7, temperature=0) == "one two three four"
    words = train_on(" ".join(np.random.default_rng(0).choice([*"abcdefgh"], 3000)))
    assert len(words.generate(length=50, seed=0).split()) == 50


def test_even_the_likeliest_text_does_not_loop(run):
    tokens = split_words(run.generate(length=300, temperature=0))
    passages = [tuple(tokens[start : start + 12]) for start in range(len(tokens) - 12)]
    assert len(set(passages)) == len(passages)


def test_spacing_is_natural(run):
    text = run.generate(length=1500, seed=0)
    assert not re.search(r" [,.:?!)\]]|[(\[] |\w[(\[]|^[ ,:)]| $|[,;][a-z]", text.replace("...", "…"), re.MULTILINE)


def test_nobody_follows_their_own_speech_or_addresses_themselves(run):
    spoken = speeches(run.generate(length=3000, seed=0, temperature=1.5))
    assert len(spoken) > 50
    assert all(first != second for (first, _), (second, _) in pairwise(spoken))
    spoken = [(name, re.sub(r"\(.*?\)|\[.*?]", "", speech)) for name, speech in spoken]
    assert any(re.search(r"\b(Teo|Margit)\b", speech) for _, speech in spoken)
    assert not [speech for name, speech in spoken if re.search(rf"\b{name.title()}\b(?!')", speech)]


def test_unless_the_corpus_does_that_often():
    lines = ["ELMO: Elmo is here.\n", "ELMO: Elmo is glad.\n", "ANN: Elmo is late.\n"]
    spoken = speeches(train_on("".join(np.random.default_rng(0).choice(lines, 600))).generate(length=200, seed=0))
    assert any(first == second == "ELMO" for (first, _), (second, _) in pairwise(spoken))
    assert np.mean(["Elmo" in speech for name, speech in spoken if name == "ELMO"]) > 0.7


def test_where_speakers_go_on_only_after_a_direction_so_does_the_text():
    scenes = [f"{a}: Yes.\n[A pause.]\n{a}: No.\n{b}: So.\n[A bell.]\n" for a, b in (["ANN", "BOB"], ["BOB", "ANN"])]
    text = train_on("".join(np.random.default_rng(0).choice(scenes, 200))).generate(length=400, seed=0, temperature=2)
    assert re.search(r"^(\w+): .*\n\[.*\n\1:", text, re.MULTILINE)
    assert not re.search(r"^(\w+): .*\n\1:", text, re.MULTILINE)


@pytest.mark.parametrize("cast", [["Caspar", "bisi:"], ["TEO"]])
def test_only_the_chosen_speak(run, command, cast):
    text = command("generate", run.folder, "--length=400", "--seed=0", "--speakers", *cast).stdout
    lines = [line for line in text.splitlines() if line and line[0] not in '[("']
    assert len(lines) > 0.5 * len(text.splitlines())
    assert {re.match(r"\w+", line)[0] for line in lines} == {name.upper().strip(":") for name in cast}


def test_a_name_that_opens_a_line_is_a_heading(run):
    text = run.generate(length=1000, seed=0, temperature=3)
    assert set(re.findall(r"^(?:TEO|MARGIT|CASPAR) ?(.)", text, re.MULTILINE)) <= set(":.([")


def test_in_a_raw_text_a_name_of_several_tokens_can_be_chosen():
    lines = ["Ann_Lee: Yes.\n", "Bob_Ray: No.\n", "Cy_Orr: So.\n"]
    run = train_on("".join(np.random.default_rng(0).choice(lines, 900)), "data.format=raw")
    text = run.generate(length=30, seed=0, speakers=["ann lee", "Cy_Orr"])
    assert {line.partition(":")[0] for line in text.splitlines()} >= {"Ann_Lee", "Cy_Orr"}
    assert not re.search(r"^\w*(Bob|Ray)", text, re.MULTILINE)


def test_a_name_is_not_taken_for_two_speakers():
    run = train_on("".join(np.random.default_rng(0).choice(["Lady: Yes.\n", "Bee: No.\n", "Cy Orr: So.\n"], 100)))
    with pytest.raises(LabError, match="Nobody called 'Lady Bee'"):
        run.stream(speakers="Lady Bee")


def test_a_prime_may_have_the_line_ends_of_windows(run):
    assert run.generate("TEO: Yes.\r\nBISI:", 9, seed=0) == run.generate("TEO: Yes.\nBISI:", 9, seed=0)
    with pytest.raises(LabError, match="prime"):
        run.generate(None)


def test_an_unknown_speaker_gets_the_nearest(run):
    with pytest.raises(LabError, match=r"'Margot'.*'MARGIT'"):
        run.stream(speakers=["TEO", "Margot"])


@pytest.mark.parametrize("tokens", ["words", "subwords", "whitespace"])
def test_escape_codes_of_the_corpus_are_never_written(tokens):
    run = train_on("\x1b[1mANN : so \x1b[31mred\x07 \x9b2J it is .\nBOB : no .\n" * 100, f"data.tokens={tokens}")
    shown = [run.generate(length=100, seed=0), *run.stream(length=100, seed=1), *run.notes.values(), *run.example()]
    assert "red" in shown[0]
    assert all(line.isprintable() for line in "".join(shown).split("\n"))


def test_the_seed_decides_the_text(run):
    assert run.generate("I", 40, seed=0) == "".join(run.stream("I", 40, seed=0)) != run.generate("I", 40, seed=1)
    samples = run.generate("I", 40, seed=0, samples=3)
    assert samples == run.generate("I", 40, seed=0, samples=3)
    assert len(set(samples)) == 3
    assert all(20 < count_words(sample) <= 41 for sample in samples)


def test_the_prime_steers(run):
    speaker = run.example()[1]
    assert run.generate(speaker.lower(), 5, temperature=0).startswith(f"{speaker.lower()}:")
    assert not run.generate("I have", 5, temperature=0).startswith("I have:")


def test_a_prime_opens_a_speech_where_blank_lines_part_them():
    run = train_on("ANN:\nso it goes\nANN, it does\n\n" * 300, "trainer.max_epochs=10")
    assert run.generate("ANN", 3, temperature=0) == "ANN:\nso it goes"


@pytest.mark.parametrize(
    ("kind", "prime", "read"),
    [
        ("words", "ann: ask Ann", ["ANN", ":", "ask", "Ann"]),
        ("words", "Ann:", ["ANN", ":"]),
        ("words", "DON’T (", ["don't", " (⁀"]),
        ("words", "ask (", ["ask", " (⁀"]),
        ("words", "ask ( ask", ["ask", " (", "ask"]),
        ("whitespace", "ask citizen:", ["ask", "Citizen:"]),
        ("whitespace", "ASK: don't", ["ask", ":", "don't"]),
    ],
)
def test_a_prime_finds_the_tokens_of_the_corpus(kind, prime, read, capsys):
    tokens = ["\n", ":", "Ann", "ask", "ANN", "don't", " (⁀", " (", "Citizen:", "<unk>"]
    speakers = np.array(tokens) == "ANN"
    assert read_prime(prime, Vocabulary(tokens, kind, speakers), speakers) == read
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("temperature", "top_k", "top_p", "expected"),
    [
        (1, None, None, [0.1, 0.6, 0, 0.3]),
        (0.5, None, None, [1 / 46, 36 / 46, 0, 9 / 46]),
        (1, 2, None, [0, 2 / 3, 0, 1 / 3]),
        (1, 99, 0.7, [0, 2 / 3, 0, 1 / 3]),
        (1, None, 0.5, [0, 1, 0, 0]),
    ],
)
def test_draws_follow_the_distribution(temperature, top_k, top_p, expected):
    sampler = Sampler(temperature, top_k, top_p, np.random.default_rng(0))
    drawn = [sampler.draw(np.float32([1, 6, 5, 3]), np.float32([1, 1, 0, 1])) for _ in range(5000)]
    assert np.bincount(drawn, minlength=4) / len(drawn) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        (0.8, None, None),
        (1, 60, None),
        (0.3, 3, None),
        (1, None, 0.8),
        (0.8, 30, 0.7),
        (0.8, 1, None),
        (0, None, None),
    ],
)
def test_drawing_by_clusters_keeps_the_distribution(run, options):
    predictor = Predictor(run.weights | {"cache_settings": np.float32([0.5, 0.001])}, 1000)
    for id in [301, 400, 5] * 5 + [run.index("the")]:
        predictor.read(id)
    ids = np.arange(len(run), dtype=np.float32)
    bias = ids % 3 * np.where(ids % 50 == 1, np.float32(9), np.float32(1))
    temperature, top_k, top_p = options
    bias[predictor.shortlist] *= temperature > 0  # so that the likeliest word lies in a cluster
    odds = predictor.probabilities() ** (1 / (temperature or 1)) * (bias if temperature else bias > 0)
    kept = np.argsort(-odds)[: top_k if temperature else 1]
    kept = kept[odds[kept].cumsum() - odds[kept] < (top_p or 2) * odds[kept].sum()]
    expected = np.bincount(kept, odds[kept], len(run)) / odds[kept].sum()

    sampler = Sampler(*options, np.random.default_rng(0))
    drawn = np.bincount([sampler.choose(predictor, bias) for _ in range(3000)], minlength=len(run))
    assert expected[predictor.shortlist.stop :].any()
    assert not drawn[expected == 0].any()
    assert drawn[expected > 0.004].all()
    assert drawn.cumsum() / drawn.sum() == pytest.approx(expected.cumsum(), abs=0.03)


def test_samples_times_length_has_a_limit(run):
    with pytest.raises(LabError, match="1,000,000 words"):
        run.generate(length=1001, samples=1000)


@pytest.mark.parametrize("options", [{"length": 10**7}, {"temperature": -1}, {"top_p": 2}, {"top_k": 0}, {"seed": -1}])
def test_bad_options_are_refused_before_anything_is_written(run, options):
    with pytest.raises(LabError, match=next(iter(options))):
        run.stream(**options)


def test_the_command_notes_an_unknown_prime_and_needs_no_torch(run):
    words = [sys.executable, "-X", "importtime", "-m", "lab", "generate", run.folder, "Qwzx", "--length=9", "--seed=3"]
    done = subprocess.run(words, capture_output=True, encoding="utf-8", check=True)
    assert done.stdout == run.generate("Qwzx", 9, seed=3) + "\n"
    assert "'Qwzx'" in done.stderr
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)
