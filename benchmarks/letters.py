"""char2vec against gensim's skip-gram on letters, and against the floor of importing Lightning."""

from pathlib import Path

from scipy.spatial import procrustes

import lab as api
from benchmarks import inputs
from benchmarks.measuring import Bench, Timing, compare, inside, lab, python, show, train

GENSIM = """
import re, sys
from gensim.models import Word2Vec

class Words:
    def __iter__(self):
        with open(sys.argv[1], encoding="utf-8") as lines:
            for line in lines:
                yield from map(list, re.findall("[a-z]+", line.lower()))

Word2Vec(Words(), vector_size=2, window=1, sg=1, sample=0, workers=2)
"""
MULTIGRAPHS = ["ch", "dd", "ff", "ng", "ll", "ph", "rh", "th"]  # of Welsh, and common in English too
SWEEP = ("-m", "model.encoding_dim=1,2,4,8,16", "seed=0,1,2")


def run(bench: Bench) -> None:
    book = bench.file("texts/anna-karenina.txt")
    floor = python("-c", "import lightning", repeats=3)
    first, second = (train(f"data.path={book}", f"seed={seed}") for seed in (0, 1))
    whole = min(first[0], second[0], key=lambda timing: timing.seconds)
    show("2 MB book", whole, f"import lightning {floor}", f"{whole.seconds - floor.seconds:+.2f} s")
    compare("2 MB book", whole, "gensim", python("-c", GENSIM, book))
    raw = train(f"data.path={book}", "data.format=raw")[1]  # the peer's figure includes the licence
    show("loss on the whole book", f"{lab('evaluate', raw, book, '--json').result['test/loss']:.4f}")
    show("disparity between two seeds", f"{procrustes(api.load(first[1]).matrix, api.load(second[1]).matrix)[2]:.5f}")
    compare("sweep of 15 jobs", train(f"data.path={book}", *SWEEP)[0], "one run", whole)

    megabytes = 20 if bench.quick else 200
    large = inputs.repeated(book, megabytes)
    _reading(bench, large, megabytes)
    whole = train(f"data.path={large}")[0]
    compare(f"{megabytes} MB", whole, "gensim", python("-c", GENSIM, large))
    compare(f"sweep of 15 jobs, {megabytes} MB", train(f"data.path={large}", *SWEEP)[0], "one run", whole)
    show("4,000 different characters", train(f"data.path={inputs.chinese_novel()}")[0])


def _counting(file: Path, **settings: object) -> Timing:
    setup = "from lab.models.char2vec.data import Char2VecData"
    return inside(setup, f"Char2VecData(path={str(file)!r}, **{settings}).read()", warm=False)


def _reading(bench: Bench, large: Path, megabytes: int) -> None:
    for what, settings in (("counting", {}), ("counting with multigraphs", {"multigraphs": MULTIGRAPHS})):
        timing = _counting(large, **settings)
        show(f"{what}, {megabytes} MB", timing, verdict=f"{megabytes / timing.seconds:.0f} MB/s")
    show("a frequency list of a million words", _counting(inputs.word_list(bench.file("word-lists/en_50k.txt"))))
    show("an IPA dictionary of a million words", _counting(inputs.word_list(bench.file("word-lists/en_UK-ipa.tsv"))))
