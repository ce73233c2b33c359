import re
import textwrap
from collections import Counter

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.core import bundled
from lab.models.script_lstm import corpus_statistics, tokens
from lab.models.script_lstm.tokens import UNKNOWN, Writer, is_word, split_at_whitespace, split_words
from lab.models.script_lstm.vocabulary import Vocabulary

PARTS = [*"abZé7я我のก😀 .,:'’\"“”()[-—\n", "\u0e31", "\u0301", "\ufe0f", "...", "\n\n", "<unk>", "<0x41>", "x" * 70]
texts = st.lists(st.sampled_from(PARTS), max_size=30).map("".join)
quick = settings(derandomize=True, max_examples=300, deadline=None)
SAMPLE = bundled.SAMPLE.read_text(encoding="utf-8")


def written(tokens, **options):
    return "".join(map(Writer(**options).write, tokens))


def tidy(text):
    return "\n".join(re.sub(" +", " ", line).strip(" ") for line in text.split("\n"))


def learnt(text, kind, min_count=2, most=None):
    return Vocabulary.learn(Counter(split_words(text)), kind, min_count, most)


def through(vocabulary, text):
    return [vocabulary.tokens[id] for token in split_words(text) for id in vocabulary.encode(token)]


@pytest.fixture(scope="module")
def pieces():
    return learnt(SAMPLE[:30_000], "subwords", most=900)


@quick
@given(texts)
def test_words_give_the_text_back(text):
    assert written(split_words(text)) == tidy(text)


@quick
@given(text=texts)
def test_subwords_give_any_text_back(pieces, text):
    tokens = through(pieces, text)
    assert UNKNOWN not in tokens
    assert written(tokens) == tidy(text)


def split_in_one_pass(text):
    """The definition of the tokens, which stored runs rely on."""
    text = regex.sub(r"(?V1)[\u00ad\u200b\u2060\ufeff[\p{Cc}--\s]]", "", text)
    found = tokens._TOKEN.findall(regex.sub(r"[^\S\n]+", " ", text).replace(" \n", "\n"))
    return [token + tokens.TIE if letter_follows else token or newlines for newlines, token, letter_follows in found]


@quick
@given(st.lists(st.sampled_from([*PARTS, *"   \t\0\x1c\x85\u06dd\u0d4e\u200d"]) | st.characters(), max_size=30))
def test_cutting_at_spaces_first_changes_no_token(parts):
    assert split_words("".join(parts)) == split_in_one_pass("".join(parts))


def test_every_space_and_control_character_is_cleaned():
    text = "".join(f"a{chr(code)} b" for code in [*range(0x900), *range(0x1680, 0x2100), 0x3000, 0xFEFF])
    assert split_words(text) == split_in_one_pass(text)


@pytest.mark.parametrize("kind", ["words", "subwords"])
def test_a_typed_name_becomes_its_speakers_token(kind):
    names = ["MR. PLUMB", "Moe_Szyslak", "MR"]
    known = Vocabulary.learn(dict.fromkeys([*names, ":", "Hi", "."], 9), kind, 2, None, names).tokens
    vocabulary = Vocabulary(known, kind, [token in names for token in known])
    assert vocabulary.split("mr plumb: Hi\nMoe Szyslak") == ["MR. PLUMB", ":", "Hi", "\n", "Moe_Szyslak"]
    assert vocabulary.split("Mr. Plumb. Hi") == ["MR. PLUMB", ".", "Hi"]
    assert vocabulary.split("Hi Moe Szyslak") == ["Hi", "Moe", "Szyslak"]
    assert [vocabulary.speaker("moe szyslak:")] == vocabulary.encode("Moe_Szyslak")
    assert vocabulary.speaker("Hi") is None


def test_subwords_keep_common_words_whole_and_respect_their_size(pieces):
    assert through(pieces, "the you") == ["the", "you"]
    assert len(through(pieces, "unthinkingly")) > 1
    assert len(pieces.tokens) <= 902


def test_a_word_is_one_token_wherever_it_stands():
    assert split_words('no\n(no) "no"-no, no').count("no") == 5


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("don't pay 1,000.50 at 9:30", ["don't", "pay", "1,000.50", "at", "9:30"]),
        ("我爱你。ok", ["我", "爱", "你", "ok"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("안녕 세상", ["안녕", "세상"]),
        ("no\u00a0break\tsoft\u00adhyphen", ["no", "break", "softhyphen"]),
    ],
)
def test_words_in_many_scripts(text, words):
    assert [token.strip("⁀") for token in split_words(text) if is_word(token)] == words


def test_curly_and_straight_apostrophes_are_one_word_in_its_commoner_form():
    vocabulary = learnt("don’t don’t don't", "words")
    assert through(vocabulary, "don't don’t") == ["don’t", "don’t"]


def test_rare_words_are_unknown_and_the_commonest_come_first():
    vocabulary = learnt("b a a a b a c", "words")
    assert vocabulary.tokens == ["a", "b", UNKNOWN, "\n"]


def test_whitespace_ends_each_line_that_is_not_empty():
    assert split_at_whitespace(" a, b \n\n \nc\nd") == ["a,", "b", "\n", "c", "\n", "d"]


def test_hard_wraps_are_noticed_and_filled_again():
    wrapped = "\n\n".join(textwrap.fill(line, 50) for line in SAMPLE.splitlines()[:600] if line)
    assert corpus_statistics.wrap_width(SAMPLE) is None
    assert corpus_statistics.wrap_width("Each line of verse is just as long as this,\n" * 99) is None
    assert corpus_statistics.wrap_width("ann: each of my speeches is just as long as this\n" * 99) is None
    assert corpus_statistics.wrap_width(wrapped) == 50
    assert written(split_words("aa\nbb cc dd,\nee.\nff"), wrap=8) == "aa bb cc\ndd, ee.\nff"
