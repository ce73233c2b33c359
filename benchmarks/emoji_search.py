"""How often emoji search finds what people mean, beside the recipes of other offline search tools.

    python benchmarks/emoji_search.py QUERY_FOLDER RUN [RUN ...] [--peers] [--peer-encoder NAME]

QUERY_FOLDER holds words.tsv and messages.tsv: a query, a tab, and its right emoji set apart by spaces. Each figure is
the share of queries with a right emoji in first place, and among the first five. Times are processor time.
"""

import argparse
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

import lab
from lab.core.vectors import Vectors
from lab.formats import emoji
from lab.models.emoji2vec.sentences import SentenceEncoder
from lab.models.emoji2vec.variants import tone_of

Queries = list[tuple[str, set[str]]]
Search = Callable[[str, int], list[tuple[str, float]]]


def reduced(term: str) -> str:
    """As the query files write an emoji: without skin tone, gender sign and U+FE0F."""
    return re.sub("\u200d[♀♂]|[🏻-🏿]", "", emoji.bare(term))


def query_sets(folder: Path) -> dict[str, Queries]:
    sets = {}
    for name in ("words", "messages"):
        rows = (line.split("\t") for line in (folder / f"{name}.tsv").read_text(encoding="utf-8").splitlines())
        sets[name] = [(query, set(answers.split())) for query, answers in rows]
    names = [
        (name.lower(), {reduced(term)})
        for term, (name, *_) in emoji.names().items()
        if name.isalpha() and len(name) > 4
    ]
    sets["cut short"] = [(name[:-2], answers) for name, answers in names]
    places = [random.Random(name).randrange(len(name) - 1) for name, _ in names]
    sets["swapped"] = [
        (name[:at] + name[at + 1] + name[at] + name[at + 2 :], answers)
        for at, (name, answers) in zip(places, names, strict=True)
    ]
    return sets


def shares(search: Search, queries: Queries) -> tuple[float, float]:
    first = five = 0
    for query, answers in queries:
        found = list(dict.fromkeys(reduced(term) for term, _ in search(query, 20)))
        first, five = first + (found[0] in answers), five + bool(answers.intersection(found[:5]))
    return first / len(queries), five / len(queries)


def peers(encoder: SentenceEncoder) -> dict[str, Search]:
    """Each recipe as its authors describe it, on our names, tags and order of use."""
    from lab.models.emoji2vec.pairs import unicode_pairs, usage_pairs

    usage, popularity = usage_pairs()
    described: dict[str, list[str]] = {}
    for pair in unicode_pairs() + usage:
        if not tone_of(pair.term) and (pair.is_name or len(pair.description.split()) <= 2):
            described.setdefault(pair.term, []).append(pair.description)

    def nearest(texts: list[str]) -> Search:
        vectors = Vectors([*described], encoder(texts))
        return lambda query, topn: vectors.best(vectors.matrix @ encoder.query(query)[0], topn)

    return {
        "the five commonest emoji": lambda query, topn: [*popularity.items()][:5],
        "emoji_finder: the nearest name": nearest([texts[0] for texts in described.values()]),
        "Emojeez: the nearest list of tags": nearest([", ".join(texts) for texts in described.values()]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--peer-encoder", default="Xenova/all-MiniLM-L6-v2")
    arguments = parser.parse_args()
    sets = query_sets(arguments.queries)
    searches = peers(SentenceEncoder(arguments.peer_encoder)) if arguments.peers else {}
    for name, search in (searches | {run: lab.load(run).search for run in arguments.runs}).items():
        print(name)
        for title, queries in sets.items():
            start = time.process_time()
            first, five = shares(search, queries)
            print(
                f"  {title:10} {first:.3f} / {five:.3f}  {1000 * (time.process_time() - start) / len(queries):.1f} ms"
            )


if __name__ == "__main__":
    main()
