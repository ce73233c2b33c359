"""Which of a folder's files are corpus, and when they are a split."""

from pathlib import Path

import numpy as np
import pytest

from lab.core.errors import LabError
from lab.formats import datasets
from lab.formats.word_vectors import FORMATS, WordVectors


def located(names, folder="corpus"):
    for name in names.split():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("Some words.\n")
    source = datasets.locate(folder, None, "data")
    return {split: " ".join(file.relative_to(folder).as_posix() for file in files) for split, files in source.items()}


@pytest.mark.parametrize(
    ("train", "val", "test", "others"),
    [
        ("ptb.train.txt", "ptb.valid.txt", "ptb.test.txt", "README ptb.vocab.txt"),
        ("wiki.train.tokens", "wiki.valid.tokens", "wiki.test.tokens", ""),
        ("text8.train", "text8.dev", "text8.test", "text8"),
        ("train_data.csv", "validation.txt", "Test-Set.xlsx", "train.py train.bin"),
        ("trainData.jsonl.gz", "devset.jsonl.gz", "testing.jsonl.gz", ""),
        ("train/1.txt train/more/test.txt", "val/1.txt", "test/1.txt", "notes.txt"),
        (
            "data/train-00000-of-00002.csv data/train-00001-of-00002.csv",
            "data/dev-0.csv",
            "data/test-0.csv",
            "README.md",
        ),
        ("1_train.txt", "2_valid.txt", "3_test.txt", ""),
        ("train.txt", "valid.txt", "test.txt", "small.train.txt small.valid.txt small.test.txt"),
    ],
)
def test_a_split_is_taken(train, val, test, others):
    assert located(f"{train} {val} {test} {others}") == {"train": train, "val": val, "test": test}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("train/a.txt test/a.txt", r"has no valid/\. Add it, or use data.path=corpus/train\."),
        ("ptb.train.txt ptb.valid.txt notes.txt", "has no test.txt"),
        ("book.txt valid.txt test.txt", "has no train.txt"),
        ("marlowe_train.txt kyd_test.txt", "has no valid.txt"),
        ("train_big.txt train_small.txt valid.txt test.txt", "has no train.txt"),
        ("big_train.txt valid.txt final_test.txt", "names differ"),
        ("train.en train.de valid.en valid.de test.en test.de", "both look like"),
        ("train.txt train_100.txt valid.txt test.txt", "both look like"),
        ("a.train.txt a.dev.txt a.test.txt b.train.txt b.dev.txt b.test.txt", "several splits"),
        ("book.txt ptb/train.txt ptb/valid.txt ptb/test.txt", "data.path=corpus/ptb"),
    ],
)
def test_an_unclear_split_is_refused(names, message):
    with pytest.raises(LabError, match=message):
        located(names)


@pytest.mark.parametrize(
    "names",
    [
        "the-development.txt the-test.txt the-train.txt",
        "blood-test.txt harbour.txt night-train.txt",
        "1-train.txt 2-station.txt 3-test.txt",
        "contest.txt devil.txt strain.txt",
        "station.txt train.txt",
        "inputs/a.txt outputs/a.txt results.csv",
    ],
)
def test_chapters_are_one_text(names):
    assert located(names) == {"all": names}


@pytest.mark.parametrize("folder", [".", "corpus"])
def test_what_the_lab_wrote_is_not_corpus(folder):
    for format in FORMATS:
        WordVectors(["a", "b"], np.eye(2, 1, dtype="f4")).export(Path(folder, f"{format}.txt"), format)
    runs = "outputs/run/config.yaml outputs/run/checkpoints/last.ckpt outputs/log.txt mine/sweep.json mine/a/log.txt"
    reports = "report.html results.csv summary.json figures/loss.svg copy.ckpt ~$book.xlsx __MACOSX/book.txt"
    assert located(f"book.txt book.txt~ book.bak {runs} {reports}", folder) == {"all": "book.txt"}


def test_linked_folders_are_read_and_loops_are_not():
    located("a.txt", "elsewhere")
    Path("corpus").mkdir()
    Path("corpus/linked").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../corpus")
    assert located("b.txt") == {"all": "b.txt linked/a.txt"}


def test_a_link_to_a_missing_file_is_not_passed_over():
    located("a.txt")
    Path("corpus/b.txt").symlink_to("gone.txt")
    with pytest.raises(LabError, match=r"b\.txt is a link to a file that is missing"):
        located("a.txt")


def test_files_in_subfolders_go_by_the_name_of_their_common_folder():
    located("train/a.txt val/a.txt test/a.txt")
    assert datasets.name_of(datasets.locate("corpus", None, "data")) == Path("corpus")
