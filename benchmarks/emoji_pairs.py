"""emoji2vec: the default run, its search, and the BiGRU recipe of bradleypallen/keras-emoji-embeddings."""

import json
from pathlib import Path

from benchmarks.measuring import Bench, Timing, compare, inside, lab, metrics, python, show, train

PEER = Path(__file__).parent / "baselines" / "emoji_bigru.py"
PEER_EPOCHS = 80


def run(bench: Bench) -> None:
    default, folder = train("model=emoji2vec")
    show("dataset=usage", default)
    for query in ("pizza", "brithday", "congrats on the new job"):
        setup = f"import lab; run = lab.load({str(folder)!r}); run.search('warm upp')"
        once = inside(setup, f"for _ in range(100): run.search({query!r})").seconds / 100
        show(f"search {query!r}", lab("search", folder, query, repeats=5), f"once loaded, {1000 * once:.1f} ms")
    pairs, vectors = bench.file("emoji2vec"), bench.file("word-vectors/spacy.300d.subset.txt.gz")
    measured = python(PEER, pairs, vectors, "--epochs", 2)
    first, second = (json.loads(line)["seconds"] for line in measured.output.splitlines()[:2])
    peer = Timing((second - first) * PEER_EPOCHS, measured.megabytes, "")
    recipes = {"default": ["model=emoji2vec"]}
    if not bench.quick:
        recipes["emoji_bigru"] = ["experiment=emoji_bigru", f"data.word_vectors={vectors}"]
    for name, overrides in recipes.items():
        ours, folder = train(*overrides, "dataset=emoji2vec", f"data_dir={bench.data}")
        compare(f"{name}; the peer's epoch x {PEER_EPOCHS}", ours, "peer", peer)
        show(f"{name}: test F1 and AUC", "{test/f1:.3f}, {test/auc:.3f}".format_map(metrics(folder)))
