import collections
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from lightning import Trainer
from scipy import sparse
from scipy.spatial import procrustes

import lab
from lab.core import bundled
from lab.core.errors import LabError
from lab.models.char2vec import alphabet, counting, loss
from lab.models.char2vec.data import Char2VecData
from lab.models.char2vec.module import Char2Vec


def pairs_one_by_one(text, letters, window):
    """(letter, position, neighbour), as the original recipe lists them. The boundary is len(letters)."""
    for word in re.findall(r"[^\W\d_]+", text.lower()):
        for at, letter in enumerate(word):
            offsets = [sign * distance for distance in range(1, window + 1) for sign in (-1, 1)]
            for position, offset in enumerate(offsets):
                neighbour = word[at + offset] if 0 <= at + offset < len(word) else None
                if letter in letters and (neighbour is None or neighbour in letters):
                    yield letters.index(letter), position, letters.index(neighbour) if neighbour else len(letters)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abBéж字x .1\n", max_size=80), min_size=1, max_size=3), st.integers(1, 4))
def test_counts_equal_the_pairs_listed_one_by_one(stretches, window):
    letters = list("abéж字")  # x is a letter that is too rare
    encoder, counts = alphabet.Encoder(), counting.Counts(window)
    for stretch in stretches:
        counts.add(encoder.encode(stretch))
    table = counts.contexts(np.array([*map(encoder.id, letters)])).toarray().reshape(5, 2 * window, 6)
    expected = collections.Counter(pairs_one_by_one(" ".join(stretches), letters, window))
    assert {place: table[place] for place in zip(*table.nonzero(), strict=True)} == expected


def test_the_blockwise_gradient_is_autograds(monkeypatch):
    monkeypatch.setattr(loss, "LOGITS_AT_ONCE", 1)
    torch.manual_seed(0)
    shares = (torch.rand(40, 2, 41) - 0.7).relu() / 100
    inputs, outputs = torch.randn(40, 3, requires_grad=True), torch.randn(2, 41, 3, requires_grad=True)
    blocks = loss.blocks(sparse.csr_array(shares.flatten(1).numpy()), 2, torch.device("cpu"))
    ours = loss.CrossEntropy.apply(inputs, outputs, blocks)
    plain = -(shares * torch.einsum("ld,pcd->lpc", inputs, outputs).log_softmax(-1)).sum()
    torch.testing.assert_close(ours, plain)
    (cells,) = shares.flatten().numpy().nonzero()
    assert loss.of_cells(inputs, outputs, cells) @ shares.flatten().numpy()[cells] == pytest.approx(plain.item())
    torch.testing.assert_close(*(torch.autograd.grad(2 * each, (inputs, outputs)) for each in (ours, plain)))


def test_the_reported_loss_is_the_mean_cross_entropy_of_the_exported_vectors(trained, short_text):
    run = trained("char2vec")
    output = torch.from_numpy(run.weights["output"] * run.weights["output_scale"])
    letter, position, neighbour = torch.tensor(list(pairs_one_by_one(short_text.read_text(), run.tokens, 1))).T
    logits = torch.einsum("ld,pcd->lpc", torch.from_numpy(run.matrix), output[..., :-1]) + output[..., -1]
    plain = torch.nn.functional.cross_entropy(logits[letter, position], neighbour)
    assert run.evaluate(short_text)["test/loss"] == pytest.approx(plain.item(), rel=1e-5)


def test_seeds_agree_and_vowels_are_neighbours():
    first, second = lab.train(["-m", "seed=0,1"])
    assert 0 < procrustes(first.matrix, second.matrix)[2] < 0.01
    assert {letter for letter, _ in first.most_similar("a", topn=3)} <= set("eiou")


def test_wide_vectors_spend_no_class_on_rare_letters():
    metadata = lab.train(["model.encoding_dim=32"]).snapshot.metadata
    totals = collections.Counter()
    for name, frequency in zip(metadata["class"], metadata["frequency"], strict=True):
        totals[name] += frequency
    assert min(totals.values()) > 0.02 * totals.total()


def test_two_softmax_units_find_the_vowels():
    run = lab.train(["experiment=char_classes"])
    assert np.allclose(run.matrix.sum(axis=1), 1)
    vowels = next(line for line in run.notes["Letter classes"].splitlines() if " a " in line).split()[2:]
    assert set("aeiou") <= set(vowels) <= set("aeiouyq")  # q is followed by u, as o so often is


@pytest.mark.parametrize("activation", ["tanh", "linear", "softmax"])
def test_more_dimensions_fit_better(activation, tiny, short_text):
    runs = lab.train(
        ["-m", *tiny["char2vec"], f"model.activation={activation}", "data.window=2", "model.encoding_dim=1,3,40"]
    )
    losses = [run.evaluate(short_text)["test/loss"] for run in runs]
    assert losses == sorted(losses, reverse=True)


@pytest.mark.parametrize(
    ("options", "letters"),
    [
        ([], "iжéकि"),
        (["data.keep_case=true"], "İiЖжéकि"),
        (["data.keep_digits=true", "data.keep_punctuation=true"], "iжéकि7!"),
    ],
)
def test_the_alphabet_comes_from_the_text(options, letters):
    Path("text.txt").write_text("İi Ж\u00adж e\u0301 कि 7!\n" * 200 + "q")
    assert set(lab.train(["data.path=text.txt", "trainer.max_epochs=1", *options]).tokens) == set(letters)


@pytest.mark.parametrize(
    ("content", "message"), [("", "no letters"), ("12 34 ...\n" * 99, "no letters"), ("Hi", "too short")]
)
def test_a_text_with_nothing_to_learn_leaves_no_folder(content, message):
    Path("text.txt").write_text(content)
    with pytest.raises(LabError, match=message):
        lab.train(["data.path=text.txt"])
    assert not list(Path("outputs").iterdir())


def test_an_alphabet_past_the_limit_is_refused():
    Path("text.txt").write_text("".join(map(chr, range(0x4E00, 0x4E00 + alphabet.MAX_ALPHABET + 1))))
    with pytest.raises(LabError, match="which is the limit"):
        lab.train(["data.path=text.txt"])


def test_a_text_in_another_script_is_not_measured_by_its_few_known_letters(trained):
    Path("russian.txt").write_text("Привет, мир! Он сказал: adieu.\n" * 50)
    with pytest.raises(LabError, match="not in this run's alphabet"):
        trained("char2vec").evaluate("russian.txt")


def test_spacing_and_quotes_change_nothing(trained, tiny, short_text):
    Path("retyped.txt").write_text("\n\n" + short_text.read_text().replace("\n", "  \n\n").replace("'", "’"))
    assert lab.train([*tiny["char2vec"], "data.path=retyped.txt"]).metrics == trained("char2vec").metrics


def test_a_frequency_list_fits_like_its_text():
    words = collections.Counter(re.findall("[a-z]+", bundled.SAMPLE.read_text(encoding="utf-8").lower()))
    Path("list.txt").write_text("".join(f"{word} {count}\n" for word, count in words.most_common()))
    Path("text.txt").write_text(" ".join(np.random.default_rng(0).permutation([*words.elements()])))
    of_list, of_text = lab.train(["data.path=list.txt", "data.format=counts"]), lab.train(["data.path=text.txt"])
    loss = of_text.evaluate("text.txt")["test/loss"]
    assert of_text.evaluate("list.txt")["test/loss"] == pytest.approx(loss)
    assert of_list.evaluate("text.txt")["test/loss"] == pytest.approx(loss, abs=0.002)
    assert of_list.metrics["val/loss"] == pytest.approx(of_text.metrics["val/loss"], abs=0.05)


@pytest.mark.parametrize("columns", ["[1]", "[1,2]"])
def test_a_run_on_named_columns_is_evaluated_on_all_of_a_plain_text(columns, short_text):
    words = collections.Counter(re.findall("[a-z]+", short_text.read_text(encoding="utf-8").lower()))
    Path("list.txt").write_text("".join(f"{word} {count}\n" for word, count in words.items()))
    run = lab.train(["data.path=list.txt", f"data.columns={columns}", "trainer.max_epochs=1"])
    Path("lines.txt").write_text(" \n".join(re.findall(r"(?:\w+ ){12}", " ".join([*words.elements(), ""]))))
    Path("words.txt").write_text("".join(f"{word} 1\n" for word in Path("lines.txt").read_text().split()))
    assert run.evaluate("lines.txt") == pytest.approx(run.evaluate("words.txt"))


def test_a_run_goes_on_only_with_the_counts_that_it_had(short_text):
    """An earlier release took ligatures for letters, and markup for text, as `raw` still does."""
    text = short_text.read_text(encoding="utf-8").replace("fi", "ﬁ")
    for name, goes_on in (("book.txt", True), ("book.html", False)):
        Path(name).write_text(f"<p>{text}</p>", encoding="utf-8")
        earlier, today = Char2VecData(path=name, format="raw"), Char2VecData(path=name)
        earlier.read()
        today.read(earlier)
        assert (today.fingerprint == earlier.fingerprint) == goes_on
        assert ((today.shares["train"] != earlier.shares["train"]).nnz == 0) == goes_on


def test_a_dictionary_gives_vectors_of_sounds_and_says_so_each_time(capsys):
    rng, vowels, consonants = np.random.default_rng(0), ["aː", "ɪ", "ɔ̃", "y"], ["t͡ʃ", "pʰ", "j", "θ", "ŋ"]
    words = ["".join(rng.choice(consonants) + rng.choice(vowels) for _ in range(3)) for _ in range(300)]
    Path("sounds.tsv").write_text("".join(f"word\t/ˈ{word}/\n" for word in words), encoding="utf-8")
    for _ in ("counted", "from the cache"):
        run = lab.train(["experiment=char_classes", "data.path=sounds.tsv"])
        assert "sounds.tsv as a pronouncing dictionary (pronunciations in column 2)" in capsys.readouterr().err
    for column in ("class", "sound"):
        kinds = dict(zip(run.tokens, run.snapshot.metadata[column], strict=True))
        assert {token for token in kinds if kinds[token] == kinds["aː"]} == set(vowels)
    typed = {"/ˈa:/": "aː", "tʃ": "t͡ʃ", "t\u035cʃ": "t͡ʃ", "[θ]": "θ"}
    assert {each: run.tokens[run.index(each)] for each in typed} == typed
    assert not any(each in run for each in ("a", "p", "", "/"))
    Path("letters.txt").write_text("y j " * 99)
    with pytest.raises(LabError, match="learned sounds"):
        run.evaluate("letters.txt")


def test_fine_tuning_keeps_the_multigraphs_and_counts_the_new_text(tiny):
    ancestor = lab.train([*tiny["char2vec"], "data.multigraphs=[th,ng]"])
    Path("text.txt").write_text("thing " * 999)
    run = lab.train([f"init_from={ancestor.folder}", "data.path=text.txt", "trainer.max_epochs=1"])
    frequencies = dict(zip(run.tokens, run.snapshot.metadata["frequency"], strict=True))
    assert {letter for letter in frequencies if frequencies[letter]} == {"th", "i", "ng"}


def test_the_examples_give_the_standard_error_of_a_text_that_repeats_itself():
    """Saying each word eight times adds no evidence, though it adds pairs of letters."""
    words, errors = re.findall("[a-z]+", bundled.SAMPLE.read_text(encoding="utf-8").lower())[:10_000], []
    for repeats in (1, 8):
        Path("text.txt").write_text("".join(f"{word} " * repeats for word in words))
        run = lab.train(["data.path=text.txt", "trainer.max_epochs=2"])
        values = run.examples["val/loss"]
        assert 20 <= len(values) <= 100
        assert values.mean() == pytest.approx(run.metrics["val/loss"])
        errors.append(values.std(ddof=1) / len(values) ** 0.5)
    assert 0.6 < errors[1] / errors[0] < 1.7


def test_a_plain_trainer_keeps_its_threads(short_text):
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        Trainer(max_epochs=1, logger=False, accelerator="cpu").fit(Char2Vec(), Char2VecData(path=short_text))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


def test_weight_decay_shrinks_the_vectors(tiny, trained):
    decayed = lab.train([*tiny["char2vec"], "model.weight_decay=0.01"])
    assert np.abs(decayed.matrix).mean() < 0.8 * np.abs(trained("char2vec").matrix).mean()
