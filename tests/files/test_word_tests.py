"""Similarity ratings and analogies."""

import json
from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors

import lab
from lab.core.errors import LabError
from lab.formats.word_vectors import WordVectors, evaluation, judgements

PAIRS = [["cup", "mug"], ["old", "new"], ["nan", "café"], ["sun", "moon"], ["cup", "sun"]]
RATINGS = [8.5, 1.25, 0.0, 6.0, 2.5]


def rated(line, header=""):
    rows = zip(PAIRS, RATINGS, strict=True)
    return header + "".join(
        line.format(*pair, rating, n=n, comma=str(rating).replace(".", ",")) for n, (pair, rating) in enumerate(rows)
    )


RATED = {
    "comments": rated("{}\t{}\t{}\n", "# A collection, of 2002\n# Word 1\tWord 2\tHuman (mean)\n"),
    "Excel": rated("{},{},{}\r\n", "\ufeffWord 1,Word 2,Human (mean)\r\n"),
    "German Excel": rated("{};{};{comma}\n", "Bewertungen;;\n;;\nWort 1;Wort 2;Wert\n"),
    "spaces": rated("{} {}  {}\n"),
    "quoted": rated('"{}", "{}", "{}"\n'),
    "pandas": rated("{n},{},{},{}\n", ",word1,word2,x\n"),
    "each rater": rated("{},{},{},3,7\n", "Word 1,Word 2,Human (mean),1,2\n"),
    "more measures": rated("{}\t{}\tN\t{}\t2.5\t1\n", "word1\tword2\tPOS\tSimLex999\tconc(w1)\tSimAssoc333\n"),
    "raters before their mean": rated("{},{},3,7,{}\n", "w1,w2,rating1,rating2,mean\n"),
    "about the ratings": rated("{},{},0.5,12,{}\n", "w1,w2,score_sd,num_ratings,similarity\n"),
    "raters without headings": rated("{}\t{}\t{}\t0\t9\t4\n"),
    "identifiers": rated("p{n},{},{},{}\n"),
    "a column of more variety": "note,word1,word2,score\n"
    + "".join(f"{note},{line}\n" for note, line in zip("vwxyz", rated("{},{},{}\n").split(), strict=True)),
    "relation first": rated("i\t{}\t{}\t{}\n"),
    "rating first": rated("{2},{0},{1}\n"),
    "JSON Lines": rated('{{"a": "{}", "b": "{}", "score": {}}}\n'),
}
QUESTIONS = [["man", "king", "woman", "queen"], ["go", "went", "do", "did"], ["big", "bigger", "old", "older"]]


def asked(separator, header="", before=""):
    return header + "".join(before + separator.join(question) + "\n" for question in QUESTIONS)


ASKED = {
    "sections": asked(" ", ": family\n") + ": empty\n",
    "no sections": asked(" "),
    "TSV": asked("\t", ": family\t\t\t\n"),
    "CSV": asked(",", "a,b,c,d\n"),
    "numbered headings": asked(";", "Analogien;;;\nWort 1;Wort 2;Wort 3;Wort 4\n"),
    "columns out of order": "d,c,b,a,note\n" + "".join(",".join(words[::-1]) + ",easy\n" for words in QUESTIONS),
    "section column": asked(",", "section,word1,word2,word3,expected\n", "family,"),
}


def saved(text, name="file.txt"):
    Path(name).write_bytes(text.encode())
    return Path(name)


@pytest.mark.parametrize("form", RATED)
def test_ratings_are_read_however_they_were_saved(form):
    pairs, ratings = judgements.read_pairs(saved(RATED[form]))
    assert (pairs, ratings.tolist()) == (PAIRS, RATINGS)
    with pytest.raises(LabError, match="--pairs FILE"):
        judgements.refuse_as_text(Path("file.txt"))


@pytest.mark.parametrize("form", ASKED)
def test_analogies_are_read_however_they_were_saved(form):
    assert judgements.read_analogies(saved(ASKED[form])) == QUESTIONS


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (judgements.read_pairs, rated("{},{},{}\n") + "cat,dog,\n", "line 6"),
        (judgements.read_pairs, rated("{},{},{}\n") + "cat,dog,7,5\n", "line 6"),
        (judgements.read_pairs, rated("{},{},{}\n", "a,b,score\ncat,dog,about 7\n"), "line 2"),
        (judgements.read_pairs, rated("{},{},{}\n", "cat,dog,NaN\n"), "line 1"),
        (judgements.read_pairs, rated("{},{},{},4\n"), "several columns"),
        (judgements.read_pairs, rated("{},{},{},4\n", "a,b,rating1,rating2\n"), "several columns"),
        (judgements.read_pairs, ASKED["sections"], "--analogies"),
        (judgements.read_analogies, "a b c d " * 300, "line of its own"),
        (judgements.read_analogies, RATED["pandas"], "--pairs"),
        (judgements.read_analogies, asked(" ") + "one word short\n", "line 4"),
    ],
)
def test_what_is_unclear_is_refused(read, text, message):
    with pytest.raises(LabError, match=message):
        read(saved(text))


@pytest.fixture
def vectors():
    """Words on a noisy grid, so that some analogies hold. Some come again in capitals, close by."""
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(8, 1, 12)) + rng.normal(size=(1, 8, 12))).reshape(64, 12) + rng.normal(0, 0.5, (64, 12))
    tokens = [f"w{row}{column}" for row in range(8) for column in range(8)]
    return WordVectors([*tokens, *map(str.upper, tokens[:20])], np.vstack([matrix, matrix[:20] + 0.1]).astype("f4"))


@pytest.mark.parametrize("limit", [300_000, 50])
def test_the_figures_are_gensims(vectors, monkeypatch, limit):
    monkeypatch.setattr(evaluation, "VOCABULARY", limit)
    monkeypatch.setattr(evaluation, "SCORES_AT_ONCE", 1)
    theirs = KeyedVectors(12)
    theirs.add_vectors(vectors.tokens, vectors.matrix)
    places = [row for row in np.random.default_rng(1).integers(0, 9, (900, 4)) if row[0] != row[1] and row[2] != row[3]]

    file = saved("".join(f"W{a}{b}\tw{c}{d}\t{(a == c) * 5 + d % 3}\n" for a, c, b, d in places))
    pearson, spearman, missing = theirs.evaluate_word_pairs(file, restrict_vocab=limit)
    coverage = 1 - missing / 100
    expected = {"spearman": spearman[0], "pearson": pearson[0], "pairs": coverage * len(places), "coverage": coverage}
    assert vectors.evaluate_word_pairs(file) == pytest.approx(expected, abs=1e-5)

    file = saved(": grid\n" + "".join(f"w{a}{c} W{a}{d} w{b}{c} w{b}{d}\n" for a, b, c, d in places))
    accuracy, (*_, total) = theirs.evaluate_word_analogies(file, restrict_vocab=limit)
    used = len(total["correct"]) + len(total["incorrect"])
    assert 0.2 < accuracy < 0.98
    assert vectors.evaluate_word_analogies(file) == {
        "accuracy": accuracy,
        "questions": used,
        "coverage": used / len(places),
    }


def test_models_are_compared_on_what_all_of_them_cover(vectors):
    fewer = WordVectors(vectors.tokens[39::-1], vectors.matrix[39::-1])
    file = saved("".join(f"w00,{token},{row % 7}\n" for row, token in enumerate(vectors.tokens[:64])))
    first, second = evaluation.evaluate_word_pairs([vectors, fewer], file)
    assert first == second == fewer.evaluate_word_pairs(file) != vectors.evaluate_word_pairs(file)
    assert (first["pairs"], first["coverage"]) == (40, 40 / 64)


def test_no_figure_is_made_of_nothing(vectors):
    with pytest.raises(LabError, match="Only 0 of the 5 pairs"):
        vectors.evaluate_word_pairs(saved(RATED["Excel"]))
    with pytest.raises(LabError, match="no correlation"):
        WordVectors(list("abcd"), np.ones((4, 1), "f4")).evaluate_word_pairs(saved("a b 1\na c 2\na d 3\n"))


@pytest.mark.parametrize(
    "text",
    ["We go to sea\nThe wind is up\n", "dog,hound,1\ncat,hound,0\n", "the\tdha\t23000\nof\tov\t900\nan\tan\t80\n"],
)
def test_other_data_is_not_taken_for_ratings_or_analogies(text):
    assert judgements.refuse_as_text(saved(text)) is None


def test_a_run_and_its_export_are_judged_alike(trained, command):
    run = trained("script_lstm")
    words = [token for token in run.tokens if token.isalpha() and token.islower()][:30]
    saved("".join(f"{words[0]}\t{word}\t{number / 4}\n" for number, word in enumerate([*words, "zzz"])), "pairs.tsv")
    command("export", run.folder, "words.csv")
    figures = json.loads(command("evaluate", "words.csv", "--pairs", "pairs.tsv", "--json").stdout)
    assert figures == pytest.approx(run.evaluate_word_pairs("pairs.tsv"))
    assert (figures["pairs"], figures["coverage"]) == (30, 30 / 31)
    assert "--pairs FILE" in command("evaluate", run.folder, "pairs.tsv", expect=1).stderr
    assert "no model" in command("generate", "words.csv", expect=1).stderr
    with pytest.raises(LabError, match="--analogies FILE"):
        run.evaluate(saved(ASKED["sections"]))


@pytest.mark.parametrize("encodings", [("latin-1", "utf-8"), ("utf-8", "latin-1")])
def test_the_verbs_take_a_vector_file_and_its_encoding(command, encodings):
    Path("v.txt").write_text("a 1 0\nb 1 1\nc 2 0.1\nnaïve 1 2\nz -1 0\n", encodings[0])
    Path("q.txt").write_text("a b c naïve\n", encodings[1])
    shown = command("evaluate", "v.txt", "--analogies", "q.txt", "--encoding", "latin-1").stdout
    assert shown.split() == ["accuracy", "1", "questions", "1", "coverage", "1"]
    assert "naïve" in command("similar", "v.txt", "b", "--top", 1, "--encoding", encodings[0]).stdout
    command("export", "v.txt", "q.txt", "--encoding", encodings[0], expect=1)
    command("export", "v.txt", "q.txt", "--encoding", encodings[0], "--force")
    assert lab.load("q.txt").tokens[3] == "naïve"
