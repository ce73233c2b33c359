import itertools

import emoji
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.formats.emoji import bare, qualified
from lab.models.emoji2vec import metrics, pairs
from lab.models.emoji2vec.initialisation import starting_vectors
from lab.models.emoji2vec.net import BiGRU, Dense, Softmax
from lab.models.emoji2vec.variants import tone_of, without_tone
from lab.models.emoji2vec.vocabulary import description_key

FULLY_QUALIFIED = {term for term, entry in emoji.EMOJI_DATA.items() if entry["status"] == 2}


def test_every_spelling_of_an_emoji_is_written_fully_qualified():
    assert all(qualified(bare(term)) == term for term in FULLY_QUALIFIED)
    assert qualified("⛽\ufe0f") == "⛽"


def test_every_skin_tone_has_its_plain_emoji():
    assert {qualified(without_tone(term)) for term in FULLY_QUALIFIED} == {t for t in FULLY_QUALIFIED if not tone_of(t)}
    assert [qualified(without_tone(term)) for term in ("👍🏽", "🫱🏻‍🫲🏿", "✌🏿")] == ["👍", "🤝", "✌️"]


def test_descriptions_differ_by_more_than_case_and_joining_marks():
    key = description_key
    assert key("Thumbs up: medium-dark  skin tone") == key("thumbs_up_medium_dark_skin_tone")
    assert len({key(text) for text in ("+1", "-1", "1", ":d", "d", ":)", ":(")}) == 7


def test_unicode_trains_on_every_name_and_nine_keywords_in_ten():
    corpus = pairs.Corpus()
    corpus.add(pairs.unicode_pairs(), "all", lambda pair: False)
    splits = corpus.splits
    held_out = splits["val"] + splits["test"]
    assert {pair.term for pair in splits["train"] if pair.is_name} == FULLY_QUALIFIED
    assert not any(pair.is_name for pair in held_out)
    assert 0 < 9 * len(held_out) <= sum(not pair.is_name for pair in splits["train"])
    assert not {pair[:2] for pair in held_out} & {pair[:2] for pair in splits["train"]}


def test_an_undescribed_emoji_starts_by_its_relatives_and_a_word_does_not():
    terms = ["👍", "🍎", "dog", "👍🏽", "🍏", "god"]
    vectors = starting_vectors(terms, torch.eye(6, 3), torch.tensor([1.0, 1, 1, 0, 0, 0]))
    assert vectors[3].argmax() == 0 and vectors[4].argmax() == 1
    assert not vectors[5].any()


def test_padding_does_not_reach_the_gru():
    gru, words = BiGRU(4, 3, 0.5).eval(), torch.randn(2, 5, 4)
    words[0, 2:] = 0
    torch.testing.assert_close(gru(words)[0], gru.gru(words[0, :2])[1].sum(dim=0))


@pytest.mark.parametrize("layers", [1, 3])
@torch.no_grad()
def test_dense_scores_all_pairs_as_it_scores_one(layers):
    dense, descriptions, terms = Dense(4, layers, 0.5).eval(), torch.randn(3, 4), torch.randn(5, 4)
    one_by_one = dense(descriptions.repeat_interleave(5, dim=0), terms.repeat(3, 1))
    torch.testing.assert_close(dense.every(descriptions, terms).flatten(), one_by_one)


@pytest.mark.parametrize("dim", [2, 5])
def test_log_probabilities_in_blocks_are_those_of_one_softmax(dim):
    softmax, rows = Softmax(dim), torch.tensor([0, 4999, 7, 7])
    descriptions, terms = torch.randn(3, dim)[[0, 0, 1, 2]], softmax.points(torch.randn(5000, dim))
    whole = softmax.logits(descriptions, terms).log_softmax(dim=1)[range(4), rows]
    torch.testing.assert_close(softmax.log_probability(descriptions, terms, rows), whole, atol=1e-4, rtol=1e-5)


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.integers(0, 6), min_size=1, max_size=8)] * 2)
def test_metrics_equal_their_definitions(trues, falses):
    scores, holds = np.array(trues + falses, np.float32), np.arange(len(trues + falses)) < len(trues)
    found = metrics.classification(scores, holds, metrics.best_threshold(scores, holds))
    wins = [(true > false) + (true == false) / 2 for true, false in itertools.product(trues, falses)]
    f1s = [2 * (scores[holds] >= cut).sum() / ((scores >= cut).sum() + len(trues)) for cut in scores]
    assert (found["auc"], found["f1"]) == pytest.approx((np.mean(wins), max(f1s)))
