"""emoji2vec on a thesaurus and on large tables, against its own sentence encoder alone."""

import zlib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import pyoxigraph

import lab
from benchmarks import inputs
from benchmarks.measuring import Bench, inside, show, train
from lab.formats.glossaries import read_glossary
from lab.models.emoji2vec.sentences import SentenceEncoder

ENCODER = "Xenova/all-MiniLM-L6-v2"


def run(bench: Bench) -> None:
    for rows in (30_000,) if bench.quick else (30_000, 200_000, 300_000):
        table = inputs.term_table(rows // 2)
        ours, _ = train("model=emoji2vec", f"data.path={table}", "data.columns=[1,2]")
        setup = f"from {SentenceEncoder.__module__} import SentenceEncoder\n"
        setup += f"texts = [line.split(None, 1)[1] for line in open('{table}')]"
        alone = inside(setup, f"SentenceEncoder('{ENCODER}')(texts)")
        verdict = f"{ours.seconds / alone.seconds:.2f} times as long"
        show(f"{rows:,} rows of {rows // 2:,} terms", ours, f"encoding alone {alone}", verdict)
    thesaurus = bench.file("vocabularies/UAT.rdf")
    find_concepts(thesaurus, "every alternative label", lambda label: True)
    find_concepts(thesaurus, "half of them", is_odd)


def find_concepts(thesaurus: Path, which: str, is_held_out: Callable[[str], bool]) -> None:
    """Train without some alternative labels, and search for them. Settings were chosen on the even concepts."""
    kept, concepts_of = [], defaultdict(set)
    for triple in pyoxigraph.parse(path=thesaurus):
        if triple.predicate.value.endswith("#altLabel") and is_held_out(label := " ".join(triple.object.value.split())):
            concepts_of[label].add(triple.subject.value)
        else:
            kept.append(triple)
    pyoxigraph.serialize(kept, path := Path("thesaurus.nt").absolute())
    term_of = {code: term for term, code in read_glossary([path]).codes.items()}
    terms = sorted(term_of.values())
    right = {label: {term_of[code] for code in codes if code in term_of} for label, codes in concepts_of.items()}
    preferred = {*map(str.casefold, terms)}
    queries = [label for label in sorted(right) if any(map(is_odd, right[label])) and label.casefold() not in preferred]

    encoder, trained = SentenceEncoder(ENCODER), lab.load(train("model=emoji2vec", f"data.path={path}", warm=True)[1])
    nearest = [terms[row] for row in (encoder(queries) @ encoder(terms).T).argmax(axis=1)]
    ours, peer = (
        sum(answer not in right[query] for query, answer in zip(queries, answers, strict=True)) / len(queries)
        for answers in ([trained.search(query, 1)[0][0] for query in queries], nearest)
    )
    what = f"{which} held out: mistakes in {len(queries)}"
    show(what, f"{ours:.3f}", f"nearest preferred label {peer:.3f}", f"{1 - ours / peer:.0%} fewer")


def is_odd(text: str) -> bool:
    return zlib.crc32(text.encode()) % 2 == 1
