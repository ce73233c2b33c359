import numpy as np
import pytest
from gensim.models import KeyedVectors

from lab.core.errors import LabError
from lab.core.vectors import Vectors

TOKENS = [f"w{number}" for number in range(300)]
MATRIX = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)


def assert_same(ours, theirs):
    assert [token for token, _ in ours] == [token for token, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


@pytest.mark.parametrize("topn", [1, 10, 299, 1000])
def test_cosine_queries_agree_with_gensim(topn):
    ours, theirs = Vectors(TOKENS, MATRIX), KeyedVectors(8)
    theirs.add_vectors(TOKENS, MATRIX)
    for query in (("w1", []), (["w1", "w2"], ["w3"]), ([MATRIX[4]], ["w5"])):
        assert_same(ours.most_similar(*query, topn), theirs.most_similar(*query, topn=topn))
    for token, matches in zip(TOKENS, ours.neighbours(TOKENS, topn), strict=True):
        assert_same(matches[:10], theirs.most_similar(token, topn=topn)[:10])
    assert ours.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)
    assert np.array_equal(ours[["w1", "w2"]], theirs[["w1", "w2"]])


def test_euclidean_scores_are_minus_the_distance():
    line = Vectors("abcde", np.array([[0], [1], [3], [4], [10]], np.float32), euclidean=True)
    assert line.most_similar("a", topn=2) == [("b", -1), ("c", -3)]
    assert line.most_similar(["b", "c"], "a", topn=1) == [("d", 0)]
    assert line.most_similar(["a", "e"], topn=1) == [("d", -1)]
    assert line.similarity("b", "d") == -3


def test_lookup_forgives_case_and_accents_and_names_the_nearest():
    words = Vectors(["Café", "tea"], np.eye(2, dtype=np.float32))
    assert "cafe\u0301" in words
    with pytest.raises(KeyError, match="Did you mean 'tea'"):
        words["teas"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ((["w1", "w2"], ["w2", "w1"]), "no direction"),
        ((np.zeros(8),), "no direction"),
        ((np.ones(7),), "8 finite numbers"),
        ((np.full(8, np.nan),), "8 finite numbers"),
        (([("w1", 0.5)],), "A query is a token"),
    ],
)
def test_a_query_without_an_answer_is_refused(query, message):
    with pytest.raises(LabError, match=message):
        Vectors(TOKENS, MATRIX).most_similar(*query)


def test_the_nearest_spelling_is_found_anywhere_in_the_vocabulary():
    with pytest.raises(KeyError, match="Did you mean 'Giraffe'"):
        Vectors([*TOKENS[1:], "Giraffe"], MATRIX)["girafe"]
