"""Every format that is read or written, small and large, with nothing in the cache."""

import csv
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TextIO

import lab as api
from benchmarks import inputs
from benchmarks.measuring import Bench, inside, lab, show

Rows = Iterable[tuple[str, str]]  # a speaker and a speech, or a term and a description
SKOS = "http://www.w3.org/2004/02/skos/core#"


def _csv(rows: Rows, file: TextIO, headings: tuple[str, str]) -> None:
    csv.writer(file).writerows([headings, *rows])


def _json(rows: Rows, file: TextIO, headings: tuple[str, str]) -> None:
    json.dump([dict(zip(headings, row, strict=True)) for row in rows], file)


def _jsonl(rows: Rows, file: TextIO, headings: tuple[str, str]) -> None:
    file.writelines(json.dumps(dict(zip(headings, row, strict=True))) + "\n" for row in rows)


def _lines(template: str) -> Callable[[Rows, TextIO, tuple[str, str]], None]:
    def write(rows: Rows, file: TextIO, headings: tuple[str, str]) -> None:
        for number, (name, text) in enumerate(rows, 1):
            clock = f"{number // 3600:02}:{number // 60 % 60:02}:{number % 60:02}"
            file.write(template.format(number=number, clock=clock, name=name, text=text))

    return write


TABLES = {".csv": _csv, ".json": _json, ".jsonl": _jsonl}
SCRIPTS = TABLES | {
    ".txt": _lines("{name}: {text}\n"),
    ".srt": _lines("{number}\n{clock},000 --> {clock},900\n{name}: {text}\n\n"),
    ".fountain": _lines("{name}\n{text}\n\n"),
}
GLOSSARIES = TABLES | {
    ".ttl": _lines(f'<urn:{{name}}> a <{SKOS}Concept>; <{SKOS}prefLabel> "{{name}}"; <{SKOS}altLabel> "{{text}}" .\n')
}
READ_SCRIPT = "from lab.models.script_lstm.corpus import read", "read({'all': [path]})"
READ_GLOSSARY = "from lab.formats.glossaries import read_glossary", "read_glossary([path])"


def run(bench: Bench) -> None:
    speeches = re.findall(r"^(\w+): (.+)", bench.file("seinfeld.txt").read_text(encoding="utf-8"), re.MULTILINE)
    speeches = [(name.upper(), text) for name, text in speeches]
    for count in (2000,) if bench.quick else (2000, 300_000):
        rows = [speeches[number % len(speeches)] for number in range(count)]
        _reading(f"{count:,} speeches", rows, ("speaker", "text"), SCRIPTS, *READ_SCRIPT)
        rows = [tuple(line.split("\t")) for line in inputs.term_table(count // 2).read_text().splitlines()]
        _reading(f"{count:,} descriptions", rows, ("term", "description"), GLOSSARIES, *READ_GLOSSARY)
    for words in (2000,) if bench.quick else (2000, 400_000):
        _vectors(words)


def _reading(what: str, rows: Rows, headings: tuple[str, str], writers: dict, setup: str, call: str) -> None:
    for suffix, write in writers.items():
        with (path := Path(f"rows{suffix}")).open("w", encoding="utf-8", newline="") as file:
            write(rows, file, headings)
        timing = inside(f"{setup}\nimport pathlib\npath = pathlib.Path('{path}')", call, warm=False)
        show(f"reading {what}, {suffix}", timing, f"file of {path.stat().st_size / 1e6:.1f} MB")


def _vectors(words: int) -> None:
    api.load(inputs.vector_file(words)).export("source.npz")
    for name in ("out.txt", "out.txt.gz", "out.bin", "out.glove", "out.npz", "out.csv", "out.tsv"):
        writing = inside("import lab\nvectors = lab.load('source.npz')", f"vectors.export('{name}')")
        reading = inside("import lab\nload = lab.load", f"load('{name}')", warm=False)
        for verb, by_command, by_python in (
            ("export", lab("export", "source.npz", name), writing),
            ("similar", lab("similar", name, "w7", warm=False), reading),
        ):
            what = f"{verb}, {words:,} x 50, {name.removeprefix('out')}"
            show(what, by_command, f"in Python {by_python.seconds:.3f} s")
