"""Reading word vectors and finding neighbours, against gensim."""

from pathlib import Path

from benchmarks import inputs
from benchmarks.measuring import Bench, compare, inside

OURS = (
    "import pathlib\nfrom lab.formats.word_vectors import read_vectors",
    "v = read_vectors(pathlib.Path('vectors.txt'))",
)
GENSIM = (
    "from gensim.models import KeyedVectors",
    "v = KeyedVectors.load_word2vec_format('vectors.txt', no_header=True)",
)
QUERIES = "tokens = [f'w{number}' for number in range(1000)]"


def run(bench: Bench) -> None:
    for words in (10_000,) if bench.quick else (10_000, 400_000):
        inputs.vector_file(words)
        peer = inside(*GENSIM)
        compare(f"loading {words:,} x 50", inside(*OURS), "gensim", peer)
        compare(f"loading {words:,} x 50 again", inside(*OURS), "gensim", peer)
        inside("\n".join(OURS), "v.export('vectors.bin')")
        peer = inside(GENSIM[0], "KeyedVectors.load_word2vec_format('vectors.bin', binary=True)", repeats=3)
        ours = inside(OURS[0], "read_vectors('vectors.bin')", repeats=3)
        compare(f"loading {words:,} x 50, binary", ours, "gensim", peer)
        Path("questions.txt").write_text(": all\n" + "".join(f"w{n} w{n + 1} w{n + 2} w{n + 3}\n" for n in range(2000)))
        ours, peer = (inside("\n".join(each), "v.evaluate_word_analogies('questions.txt')") for each in (OURS, GENSIM))
        compare(f"2,000 analogies among {words:,}", ours, "gensim", peer)
        ours = inside("\n".join([*OURS, QUERIES]), "v.neighbours(tokens)")
        peer = inside("\n".join([*GENSIM, QUERIES]), "[v.most_similar(token) for token in tokens]")
        compare(f"neighbours of 1,000 among {words:,}", ours, "gensim", peer)
