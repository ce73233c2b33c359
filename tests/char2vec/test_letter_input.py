"""What char2vec makes of texts, frequency lists and pronouncing dictionaries, before any training."""

import collections
import csv
import html
import io
import json
import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.core import bundled
from lab.core.errors import LabError
from lab.models.char2vec import phonetics, reading, word_lists
from lab.models.char2vec.alphabet import Encoder
from lab.models.char2vec.corpus import Corpus

COUNTS = {"the": 123456, "of": 65432, "count": 5400, "word": 4321, "café": 987, "null": 600, "don't": 600, "f": 77}
ARPABET = {
    "abet": "AH0 B EH1 T",
    "a": "AH0",
    "church": "CH ER1 CH",
    "count": "K AW1 N T",
    "phone": "F OW1 N",
    "read": "R EH1 D",
    "read(2)": "R IY1 D",
    '"quote': "K W OW1 T",
    "#hash": "HH AE1 SH",
    "word": "W ER1 D",
}
SENTENCES = [f"Größe, {line}" for line in bundled.SAMPLE.read_text(encoding="utf-8").splitlines()[:300] if line]
WORDS = sorted({*re.findall("[a-z]+", " ".join(SENTENCES))})[:150]
IPA = {"Saat": "z aː t", "Katze": "k a t͡s ə", "n": "e n", "Tal": "tʰ aː l", "bon": "b ɔ̃", "form": "f ɔ r m"}


def read(content, name="input.txt", split="all", **options):
    Path(name).write_text(content, encoding="utf-8")
    return Corpus(**{"min_count": 1} | options).count({split: [Path(name)]}, None)


def pairs(entry, splits=None):
    """{(letter, position, neighbour): count}"""
    names, found = [*entry["letters"], " "], collections.Counter()
    for split in splits or entry["splits"]:
        counts, _, cells = entry[split]
        for count, cell in zip(counts.tolist(), cells.tolist(), strict=True):
            letter, context = divmod(cell, 2 * len(names))
            found[names[letter], context // len(names), names[context % len(names)]] += count
    return found


def expected(words):
    """The same for (letters of a word, count)."""
    found = collections.Counter()
    for word, count in words:
        for before, letter, after in zip([" ", *word], word, [*word[1:], " "], strict=False):
            found[letter, 0, before] += count
            found[letter, 1, after] += count
    return found


def lines(template, entries):
    return "".join(template.format(*entry, rank=rank) + "\n" for rank, entry in enumerate(entries.items(), 1))


# Frequency lists


@pytest.mark.parametrize(
    "content",
    [
        lines("{0} {1}", COUNTS),
        lines("{1:>8} {0}", COUNTS),
        lines("{0}\t{1}", dict(sorted(COUNTS.items()))),
        lines("{rank}\t{0}\t{1}", COUNTS),
        lines("{rank}. {0} {1:,}", COUNTS),
        lines("{0} {1:,}", COUNTS),
        lines("{rank} {1} {0} noun", COUNTS),
        lines("{0}: {1}", COUNTS),
        lines("{0}:{1}", COUNTS),
        lines("{0} ({1})", COUNTS),
        lines("{0} {1:,}", COUNTS).replace(",", "\u202f"),
        "word freq\n" + lines("{rank} {0} {1}", COUNTS),
        "The frequency of each word in the corpus\n  size: 9 tokens\n" + lines("{rank} {1} {0}", COUNTS),
        lines("{0},{1}.0", COUNTS),
        lines("{1}, {0}", COUNTS),
        lines("{0} {1}", COUNTS) + f"Total {sum(COUNTS.values())}\n",
        "# from a corpus, 2020\n\nword count\n" + lines("{0} {1}", COUNTS),
        "Words of 2020,,\n,,\nRank,Word,Frequency\n" + lines('{rank},"{0}","{1:,}"', COUNTS),
        "Wort;Belege\n" + lines("{0};{1:,}", COUNTS).replace(",", "."),
        "lemma\tword\tper million\tFREQcount\tCDcount\n" + lines("be\t{0}\t0.{rank}\t{1}\t{rank}0", COUNTS),
        ",word,n\n" + lines("{rank},{0},{1}", COUNTS),
        f"{2 * sum(COUNTS.values())} !!WHOLE_CORPUS\n" + lines("{1} {0}", COUNTS),
        lines("{0}_NOUN\t{1}", COUNTS),
        lines("{0}/NN1 {1}", COUNTS),
        lines("{0}\t{1:,}", COUNTS).replace("123,456", "1,23,456"),
        lines("##{0} {1}", COUNTS),
        "word,lemma_freq,form_freq\n" + lines("{0},{rank}00,{1}", COUNTS),
        "word,freq_spoken,freq\n" + lines("{0},{rank},{1}", COUNTS),
        json.dumps(COUNTS),
    ],
)
def test_every_form_of_a_frequency_list_gives_the_counts_of_its_text(content):
    words = [(part, count) for word, count in COUNTS.items() for part in word.split("'")]
    entry = read(content)
    assert pairs(entry) == expected(words)
    assert pairs(entry, ["val"]) == pairs(read(lines("{0} {1}", COUNTS)), ["val"])


def test_a_list_in_json():
    assert pairs(read(json.dumps(COUNTS), "list.json")) == pairs(read(lines("{0} {1}", COUNTS)))


def test_occurrences_are_held_out_and_not_words():
    entry = read(lines("{0} {1}", COUNTS))
    for split in ("val", "test"):
        held_out = pairs(entry, [split])
        assert held_out["t", 1, "h"] == pytest.approx(COUNTS["the"] / 20, rel=0.05)
        assert held_out["o", 1, "f"] == pytest.approx(COUNTS["of"] / 20, rel=0.05)


def test_relative_frequencies_are_scaled_until_the_rarest_word_counts_once():
    assert pairs(read("ab 0.9\ncd 0.099\nef 1e-3\nba 1e-3\n"))["a", 1, "b"] == 900


def test_punctuation_in_a_list_and_rows_without_a_count():
    entry = read(lines("{0}\t{1}", {'"': 9, ",": 8, "#": 7, "ab": 50, "cd": 40, "ef": "", "ba": 30, "dc": 20, "a": 9}))
    assert set(entry["letters"]) == set("abcd")
    assert "line 6, 'ef'" in entry["summary"][-1]


def test_columns_overrule_the_headings():
    content = "word,lemma,spoken,written\n" + "ab,cd,50,70\nba,dc,90,30\naa,cc,40,80\n"
    with pytest.raises(LabError, match="columns 3 and 4 may both be counts"):
        read(content)
    for columns in (["lemma", "written"], [2, 4]):
        assert pairs(read(content, columns=columns)) == expected([("cd", 70), ("dc", 30), ("cc", 80)])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("word,count\nthe,1,234\n" + lines("{0},{1}", COUNTS), {}, "line 2.*more than 2 cells"),
        ("word,count\nthe,1.2M\nof,900k\nand,800k\n", {}, "'count' does not hold numbers"),
        ("These lines hold nothing but ordinary prose.\n" * 9, {"format": "lexicon"}, "not look like a pronouncing"),
        ("ab 0\ncd 0\nef 0\ngh 0\n", {}, "add up to 0"),
        ("Just a sentence.\n" * 9, {"format": "counts"}, "does not look like a frequency list"),
        (lines("{0} {1}", COUNTS), {"format": "raw", "columns": [1, 2]}, "has no columns"),
        ("word,log_freq\n" + lines("{0},{rank}.5", COUNTS), {}, "'log_freq' holds logarithms"),
        ("".join(f"{word} {7.5 - np.log10(at):.2f}\n" for at, word in enumerate(WORDS, 1)), {}, "2 holds logarithms"),
    ],
)
def test_a_list_that_cannot_be_read_is_refused(content, options, message):
    with pytest.raises(LabError, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    "content",
    [
        bundled.SAMPLE.read_text(encoding="utf-8")[:5000],
        lines("{rank} {0}", COUNTS) * 9,
        lines("{0}", COUNTS) * 9,
        "".join(f"Chapter {number * 7}\n" for number in range(99)),
        "".join(f"{number * 7}\tThis is sentence {'x' * number} of many.\n" for number in range(99)),
        "".join(f"{'xy' * number} 0.{number % 7} 0.3 0.{number % 5}\n" for number in range(1, 99)),
        "ðə kwɪk bɹaʊn fɒks\nænd ðə leɪzi dɒɡ\n" * 50,
        "我 们 在 这里 等 你\n他 不 知道\n" * 50,
        "/usr/lib/one\n/usr/bin/two\n" * 50,
        "Oh a b c\n" * 50 + "q\n",
        "b d f\nk l m n\np r\n" * 50,
    ],
    ids=range(11),
)
def test_all_else_is_text(content):
    assert read(content)["summary"][0].startswith("as text")


@pytest.mark.parametrize("numbers", [np.random.default_rng(0).permutation(150), [len(word) for word in WORDS]])
def test_ranks_and_lengths_are_no_weights_unless_they_are_named(numbers):
    entries = dict(zip(WORDS, numbers, strict=True))
    assert pairs(read(lines("{0} {1}", entries))) == expected((word, 1) for word in WORDS)
    assert pairs(read(lines("{0} {1}", entries), columns=[1, 2])) == +expected(entries.items())


CELLS = st.sampled_from(["ab", "ab", "/ab/", "a b", "7", "7", "1,234", "", " ", "#", "a #b", '"', '"a"', "NA", "x"])


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    st.lists(st.lists(CELLS, min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from([("x{0}n", "{1}{0}12"), ("word{0}ipa", "{1}{0}/aʃə/"), ("x{0}phonemes", "{1}{0}AH B")]),
    st.sampled_from(" \t,"),
)
def test_rows_split_in_bulk_are_those_split_one_by_one(odd_rows, templates, separator):
    header, entries = templates[0].format(separator), [templates[1].format(separator, word) for word in WORDS]
    content = "\n".join([header, *entries, *map(separator.join, odd_rows), header, *entries[:3]])
    Path("list.txt").write_text(content, encoding="utf-8")

    def outcome():
        try:
            ((found,),) = reading.Reader("auto", "utf-8", None).lists({"all": [Path("list.txt")]}).values()
        except LabError as error:
            return str(error)
        return found.words, found.counts.tolist(), found.left_out

    with patch.object(word_lists.WordList, "_plain_rows", lambda _: re.compile("(?!)")):
        one_by_one = outcome()
    assert outcome() == one_by_one


def test_a_list_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reading, "MAX_MEGABYTES", 1e-5)
    with pytest.raises(LabError, match="the limit for a list"):
        read(lines("{0} {1}", COUNTS))


def test_a_folder_of_lists_and_texts_is_refused():
    Path("list.txt").write_text(lines("{0} {1}", COUNTS))
    Path("readme.txt").write_text("These are the words.")
    with pytest.raises(LabError, match=r"list\.txt is a frequency list and readme\.txt is text"):
        Corpus().count({"all": [Path("list.txt"), Path("readme.txt")]}, None)


# Pronouncing dictionaries


@pytest.mark.parametrize(
    "content",
    [
        lines("{0} {1}", ARPABET).replace("N T\n", "N T # a title, french\n"),
        ";;; # Version 7\n;;;\n" + lines("{0}  {1}", ARPABET).upper(),
        re.sub(r"[01]", "", lines("{0}\t{1}", ARPABET)),
        lines("{0} 1 {1}", ARPABET),
        lines("{0}\t0.99\t0.1\t{1}", ARPABET),
        lines("{0}\t\t{1}", ARPABET).replace("church\t", "church"),
        lines("{0}  {1}", ARPABET).replace("AH0 B", "AH0 - B"),
        "word,pronunciation\n" + lines("{0},{1}", ARPABET),
        "Wort\tAussprache\n" + lines("{0}\t{1}", ARPABET),
        "A small dictionary\nword phonemes\n" + lines("{0} {1}", ARPABET),
    ],
)
def test_every_form_of_cmudict_gives_its_phonemes(content):
    words = [(re.sub(r"\d", "", sounds).split(), 1) for sounds in ARPABET.values()]
    assert pairs(read(content, split="test")) == expected(words)


@pytest.mark.parametrize("spaced", [False, True])
@pytest.mark.parametrize(
    ("top", "template"),
    [
        ("", "{0}\t/ˈ{1}/"),
        ("", "{0} [{1}]"),
        ("", "{0}\t{1}"),
        ("", "{0} ˌ{1}"),
        ("", "{0}, /{1}./"),
        ("", "/{1}/"),
        ("IPA\n", "{1}"),
        ("", "{1}\t{0}"),
        ("# German\nWort;Aussprache\n", "{0};{1}"),
        ("id,ipa,word,gloss\n", "{rank},{1},{0},a thing"),
    ],
)
def test_every_form_of_an_ipa_dictionary_gives_its_segments(top, template, spaced):
    entries = {word: sounds if spaced else sounds.replace(" ", "") for word, sounds in IPA.items()}
    entry = read(top + lines(template, entries), split="test")
    assert pairs(entry) == expected((sounds.split(), 1) for sounds in IPA.values())


@pytest.mark.parametrize(
    ("transcription", "words", "multigraphs"),
    [
        ("/t\u200dʃˈɜːt\u200dʃ/", "tʃ ɜː tʃ", []),
        ("/ðə, ði/", "ð ə|ð i", []),
        ("/ˈa.bə/, /ab(ə)/ (rare)", "a b ə|a b ə", []),
        ("/ⁿdaⁿ t͡sʼa:/", "ⁿd aⁿ|t͡sʼ aː", []),
        ("/ʈʂʊŋ˥˥ kwɔ˧˥/", "ʈʂ ʊ ŋ ˥˥|k w ɔ ˧˥", ["ʈʂ"]),
        ("/ˈtʃʰaɪ̯n̩ɜ˞/", "tʃʰ a ɪ̯ n̩ ɜ˞", ["tʃ"]),
    ],
)
def test_a_segment_keeps_its_marks(transcription, words, multigraphs):
    entry = read(f"word\t{transcription}\n" * 3 + "p\t/p/\n" * 9, split="test", multigraphs=multigraphs)
    assert pairs(entry) == expected([(word.split(), 3) for word in words.split("|")] + [("p", 9)])


def test_other_symbols_keep_their_case_and_digits():
    entries = {"bleu": "b l 2", "ête": "E t", "été": "e t e", "un": "9~", "petite": "p @ t i t", "là": "l a"}
    entries |= {word * 2: f"{sounds} {sounds}" for word, sounds in entries.items()}
    entry = read(lines("{0} {1}", entries) * 2, split="test")
    assert pairs(entry) == expected((sounds.split(), 2) for sounds in entries.values())


def test_a_dictionary_whose_spelling_follows_its_sounds():
    words = "sol mesa pasta patata semana de a lino ensalada tomate pantalones tu mi niño cara".split()  # noqa: SIM905
    entries = {word: word.replace("ñ", "ɲ").replace("car", "kaɾ") for word in words}
    assert pairs(read(lines("{0}\t{1}", entries), split="test")) == expected((each, 1) for each in entries.values())


def test_sampa_without_spaces():
    entries = {"bleu": "b l 2", "petite": "p @ t i t", "un": "9~", "see": "s i:", "raw": "r\\ O:", "tea": "t_h i:"}
    content = "ortho\tphon\n" + lines("{0}\t{1}", entries).replace(" ", "")
    assert pairs(read(content, split="test")) == expected((sounds.split(), 1) for sounds in entries.values())


def test_missing_pronunciations_and_both_forms_of_g():
    content = "word,ipa\n" + "go,ɡəʊ\negg,ɛg\n" * 20 + "nan,nan\nwho,NA\n"
    assert pairs(read(content, split="test")) == expected([("ɡəʊ", 20), ("ɛɡ", 20), ("nan", 1)])


def test_a_dictionary_gives_its_spellings_when_asked():
    words = [(part, 1) for word in ARPABET for part in re.findall("[a-z]+", word)]
    assert pairs(read(lines("{0} {1}", ARPABET), split="test", columns=[1])) == expected(words)
    assert set(read(lines("{0}\t/{1}/", IPA) * 9, columns=[1])["letters"]) == set("".join(IPA).lower())


# Text in tables and among markup


def as_csv(header, template):
    file = io.StringIO()
    csv.writer(file).writerows([*header, *(template(at, sentence) for at, sentence in enumerate(SENTENCES))])
    return file.getvalue()


def each(template):
    return "".join(map(template, SENTENCES))


TEXTS = {
    "escaped.jsonl": each(lambda text: json.dumps({"url": "https://example.org", "text": text, "n": len(text)}) + "\n"),
    "lines.txt": each(lambda text: json.dumps({"satz": text, "lang": "deu"}) + "\n"),
    "strings.json": json.dumps([f"{text}\0" for text in SENTENCES]),
    "tweets.csv": as_csv([["user", "tweet", "retweet_count"]], lambda at, text: [f"ann{at}", text, at * at % 97]),
    "reviews.csv": as_csv([["id", "review", "label"]], lambda at, text: [at, text.replace(" ", "\n", 1), "good"]),
    "unheaded.tsv": each(lambda text: f"{len(text)}\tdeu\t{text}\n"),
    "no-table.csv": each(lambda text: text.replace('"', "") + "\n"),
    "page.txt": "<!DOCTYPE html><title>A page</title><style>p {}</style>"
    + each(lambda text: f"<p class=a><b>{text[0]}</b>{html.escape(text[1:]).replace('ö', '&ouml;')}</p>"),
    "tei.xml": "<TEI><teiHeader><title>A</title>Ann</teiHeader>" + each(lambda text: f"<l><![CDATA[{text}]]></l>"),
    "tree.conllu": each(lambda text: f"# sent_id = a\n# text = {text}\n1\tGröße\tGröße\tNOUN\n\n"),
    "hunspell.dic": "99\n" + each(lambda text: text.replace("/", " ") + "/MS\n"),
    "from-pdf.txt": each(lambda text: text.replace("fi", "ﬁ").replace("ff", "ﬀ") + "\n"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_is_the_same_whatever_file_holds_it(name):
    entry, clean = read(TEXTS[name], name), read("\n".join(SENTENCES))
    assert pairs(entry) == pairs(clean)
    assert pairs(entry, ["val"]) == pairs(clean, ["val"])


def test_two_columns_of_text_need_a_choice():
    content = as_csv([["first", "second"]], lambda _, text: [text, text[::-1]])
    with pytest.raises(LabError, match="columns 1 and 2 both hold words"):
        read(content, "two.csv")
    assert pairs(read(content, "two.csv", columns=["first"])) == pairs(read("\n".join(SENTENCES)))
    both = pairs(read(each(lambda text: f"{text} {text[::-1]}\n")))
    assert pairs(read(content, "two.csv", columns=["first", "second"])) == both


def test_arabic_letters_lose_their_shapes_unless_the_text_is_raw():
    assert set(read("ﺳﻼﻡ", split="test")["letters"]) == set("سلام")
    assert set(read("ﺳﻼﻡ", split="test", format="raw")["letters"]) == set("ﺳﻼﻡ")


# Multigraphs and scripts

MULTIGRAPHS = st.lists(st.text("abş'", min_size=2, max_size=4), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("aAbş_ '", max_size=40), MULTIGRAPHS)
def test_the_longest_multigraph_matches_first(text, multigraphs):
    encoder = Encoder(multigraphs)
    ids = encoder.encode(text)
    pattern = "|".join([*sorted(multigraphs, key=len, reverse=True), "."])
    tokens = [" " if token in "_'" and len(token) == 1 else token for token in re.findall(pattern, text.lower())]
    assert [[*encoder.ids][id] for id in ids] == tokens


def test_a_capital_sigma_is_lowered_by_its_place():
    assert pairs(read("ΣΟΦΟΣ", split="test")) == expected([("σοφος", 1)])


def test_multigraphs_in_capitals_and_with_a_typeset_apostrophe():
    text, multigraphs = "Szász c’hi " * 50, ["sz", "c'h", "ll"]
    entry = read(text, multigraphs=multigraphs)
    assert set(entry["letters"]) == {"sz", "á", "c'h", "i"}
    assert "never occur (ll)" in entry["summary"][-1]
    assert set(read(text, multigraphs=multigraphs, keep_case=True)["letters"]) == {"Sz", "sz", "á", "c'h", "i"}


@pytest.mark.parametrize(
    ("options", "letters"),
    [
        ({}, "даблинет"),
        ({"alphabet": "all"}, "даблинетoui"),
        ({"format": "raw"}, "даблинетoui"),
        ({"alphabet": "Latin"}, "oui"),
        ({"alphabet": ["latin", "д"]}, "ouiд"),
        ({"alphabet": "ДАн!"}, "дан!"),
        ({"alphabet": ["бл", "и"]}, ["бл", "и"]),
    ],
)
def test_the_alphabet_of_a_russian_text_with_some_french(options, letters):
    assert set(read(("да блин, нет! " * 12 + "oui ") * 40, **options)["letters"]) == set(letters)


def test_the_summary_names_the_letters_of_a_stray_script():
    assert "Latin script (2.70%: i o u)" in read(("да блин, нет! " * 12 + "oui ") * 40)["summary"][-1]


def test_japanese_keeps_its_rarest_script_and_a_bilingual_text_both():
    assert set(read(("私はねこです。" * 40 + "コーヒー。") * 20)["letters"]) == set("私はねこですコーヒ")
    assert set(read("да нет да нет oui\n" * 50)["letters"]) == set("данетoui")


@pytest.mark.parametrize(("alphabet", "message"), [("cyrilic", "such as cyrillic"), ("greek", "fewer than two")])
def test_a_wrong_alphabet_is_refused(alphabet, message):
    with pytest.raises(LabError, match=message):
        read("lyric city " * 99, alphabet=alphabet)


@pytest.mark.parametrize(
    ("are_sounds", "vowels", "consonants", "unknown"),
    [
        (False, "a É ø ы ё ά अ ि", "b ñ gy й ς क", "y ь 字 qu 7"),
        (True, "aː ɔ̃ y aɪ ã", "t͡ʃ j w ⁿd θ ʔ n̩ ç", "˧˥"),
        (True, "AH ER OY", "Y W CH", ""),
        (True, "", "", "V @ tS { I"),
    ],
)
def test_vowels_and_consonants(are_sounds, vowels, consonants, unknown):
    kinds = {"vowel": vowels, "consonant": consonants, "unknown": unknown}
    right = {letter: kind for kind, letters in kinds.items() for letter in letters.split()}
    assert phonetics.vowels_and_consonants([*right], are_sounds) == [*right.values()]


def test_the_passages_make_up_the_validation_split():
    for entry in (read(bundled.SAMPLE.read_text(encoding="utf-8")), read(lines("{0} {1}", COUNTS))):
        assert pairs(entry, ["passages"]) == pairs(entry, ["val"])
        assert entry["passages"][0].min() > 0
        assert 20 <= len(np.unique(entry["passages"][1])) <= 100


def test_only_passages_that_share_a_stretch_count_for_less():
    sample = bundled.SAMPLE.read_text(encoding="utf-8")
    assert read(sample)["design_effect"] == pytest.approx(1 + 0.05 * (25 / 3 - 1), rel=0.02)  # 3 stretches
    assert read(sample * 8)["design_effect"] == pytest.approx(1, abs=0.01)
    assert read(lines("{0} {1}", COUNTS))["design_effect"] == 1
