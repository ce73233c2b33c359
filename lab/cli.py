"""The commands: thin callers of the Python API, each importing only what it needs."""

import argparse
import atexit
import contextlib
import gc
import io
import json
import os
import re
import shlex
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import lab
from lab.core.errors import LabError, Stopped, UsageError, note
from lab.core.labels import printable, visible

if TYPE_CHECKING:
    from lab.core.vectors import Matches
    from lab.launch.sweeps import Sweep
    from lab.models.run import ModelRun

Arguments = argparse.Namespace


def main() -> None:
    # Importing Lightning makes a million objects that live on. Searching them for cycles would cost a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):  # the same bytes in any locale
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        if sys.argv[1:2] == ["train"]:  # Hydra has a parser of its own
            show_outcome(lab.train(sys.argv[2:]))
        else:
            arguments = parse(sys.argv[1:])
            arguments.command(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (LabError, OSError) as error:
        note(f"lab: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except ModuleNotFoundError as error:
        if error.name not in ("torch", "lightning", "hydra", "scipy", "rich", "jinja2"):
            raise
        sys.exit(f"lab: This install answers only queries, and lacks {error.name}. Install the whole lab for the rest.")
    except Stopped as stop:
        note(str(stop))
        sys.exit(128 + stop.signum)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {printable(message)}. See: {self.prog} --help\n")


def parse(words: list[str]) -> Arguments:
    root = Parser(
        prog="lab",
        description="Train, compare and use letter, emoji and word vectors.",
        epilog="RUN is a run folder, a checkpoint, or a model's name for its latest finished run. "
        "For similar, export and evaluate --pairs or --analogies it may be a word-vector file.",
    )
    verbs = root.add_subparsers(title="commands", metavar="COMMAND", required=True)
    verbs.add_parser("train", help="train a model, or sweep with -m")

    def verb(command: Any, on_run: bool = True, as_json: bool = False) -> argparse.ArgumentParser:
        sub = verbs.add_parser(command.__name__.rstrip("_"), help=command.__doc__, description=command.__doc__)
        sub.set_defaults(command=command)
        if on_run:
            sub.add_argument("run", metavar="RUN", help="a run folder, a checkpoint or a model's name")
        if as_json:
            sub.add_argument("--json", action="store_true", help="print JSON")
        return sub

    def builds_code(sub: argparse.ArgumentParser) -> argparse.ArgumentParser:
        sub.add_argument("--trust", action="store_true", help="run the outside code that somebody else's run names")
        sub.add_argument("--config-dir", metavar="DIR", help="where the run's code and your own configs lie now")
        return sub

    sub = builds_code(verb(resume, on_run=False))
    sub.add_argument("words", nargs="*", metavar="[RUN | SWEEP] OVERRIDE", help="default: the latest unfinished run")

    sub = verb(report, on_run=False, as_json=True)
    sub.add_argument("path", nargs="?", metavar="RUN | SWEEP", help="or any folder of runs; default: the latest")
    sub.add_argument("--tolerance", type=float, help="how much worse is as good; default: 0.005 for a loss, or 0.01")
    sub.add_argument("--pairs", metavar="FILE", help="judge the vectors by people's similarity ratings")
    sub.add_argument("--analogies", metavar="FILE", help="judge the vectors by analogies")
    sub.add_argument("--encoding", default="utf-8", help="of those files")
    sub.add_argument("--figures", action=argparse.BooleanOptionalAction, help="PDF, PNG and SVG; default: for a sweep")

    sub = verb(list_, on_run=False, as_json=True)
    sub.add_argument("folder", nargs="?", metavar="FOLDER", help="default: outputs")

    sub = builds_code(verb(evaluate, as_json=True))
    sub.add_argument("file", nargs="?", metavar="FILE")
    sub.add_argument("--pairs", metavar="FILE", help="judge the vectors by people's similarity ratings")
    sub.add_argument("--analogies", metavar="FILE", help="judge the vectors by analogies")
    sub.add_argument("--encoding", default="utf-8", help="of a file that is not UTF-8 and has no byte-order mark")

    sub = verb(similar, as_json=True)
    sub.add_argument("tokens", nargs="+", metavar="TOKEN", type=text)
    sub.add_argument("--minus", nargs="+", action="extend", default=[], metavar="TOKEN", type=text)
    sub.add_argument("--top", type=int, default=10, metavar="N")
    sub.add_argument("--words", action="store_true", help="list words, for emoji that lie among word vectors")
    sub.add_argument("--encoding", default="utf-8", help="of RUN, if it is a word-vector file")

    sub = verb(search, as_json=True)
    sub.add_argument("words", nargs="*", metavar="TEXT", type=text, help="default: each line of standard input")
    sub.add_argument("--top", type=int, default=10, metavar="N")

    sub = verb(generate)
    sub.add_argument("prime", nargs="*", metavar="PRIME", type=text, help="the words to start from")
    sub.add_argument("--length", type=int, metavar="N", help="the most words to write")
    sub.add_argument("--speakers", nargs="+", action="extend", metavar="NAME", type=text, help="who may speak")
    sub.add_argument("--temperature", type=float, metavar="T")
    sub.add_argument("--top-k", type=int, metavar="K")
    sub.add_argument("--top-p", type=float, metavar="P")
    sub.add_argument("--seed", type=int, metavar="S")
    sub.add_argument("--samples", type=int, default=1, metavar="N")

    sub = verb(export)
    sub.add_argument("file", metavar="FILE")
    sub.add_argument("--format", help="word2vec, word2vec-binary, glove, npz, csv or tsv; default: by suffix")
    sub.add_argument("--force", action="store_true", help="replace FILE even if it is no vector file")
    sub.add_argument("--encoding", default="utf-8", help="of RUN, if it is a word-vector file")
    if words and words[0] in verbs.choices:  # only a parser without verbs lets options stand anywhere
        return verbs.choices[words[0]].parse_intermixed_args(words[1:])
    return root.parse_args(words)


def text(argument: str) -> str:
    """An argument that was typed in UTF-8 under an ASCII locale reaches Python as escaped bytes."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def resume(arguments: Arguments) -> None:
    """go on with a run or a sweep in its folder"""
    words = arguments.words
    names_run = words and (
        not ("=" in words[0] or words[0].startswith("~")) or os.path.exists(os.path.expanduser(words[0]))
    )
    run, overrides = (words[0], words[1:]) if names_run else (None, words)
    show_outcome(lab.resume(run, overrides, arguments.trust, arguments.config_dir))


def report(arguments: Arguments) -> None:
    """compare runs, recommend a width, and write report.html and figures"""
    options = {name: getattr(arguments, name) for name in ("tolerance", "pairs", "analogies", "encoding", "figures")}
    made = lab.report(arguments.path, **options)
    print(json.dumps(made.rows) if arguments.json else made.table)
    if made.page:
        figures = (
            f"\nFigures: {made.page.with_name('figures')}" if any(each["figures"] for each in made.summary) else ""
        )
        note(f"Report: {made.page}{figures}")


def list_(arguments: Arguments) -> None:
    """runs and sweeps, newest first"""
    from lab.reporting.listing import as_table

    rows = lab.list_runs(arguments.folder)
    print(json.dumps(rows) if arguments.json else as_table(rows))


def evaluate(arguments: Arguments) -> None:
    """a model's metrics on its test split or on FILE, or its vectors' on ratings or analogies"""
    file, pairs, analogies = arguments.file, arguments.pairs, arguments.analogies
    if sum(each is not None for each in (file, pairs, analogies)) > 1:
        raise UsageError("Give only one of FILE, --pairs and --analogies.")

    def decoded(read: Callable[[str], Any]) -> Any:
        """Of two files, --encoding is for whichever is not UTF-8."""
        if arguments.encoding != "utf-8":
            with contextlib.suppress(LabError):
                return read("utf-8")
        return read(arguments.encoding)

    if pairs is None and analogies is None:
        metrics = model(arguments).evaluate(file, arguments.encoding, arguments.trust, arguments.config_dir)
    else:
        vectors = decoded(lambda encoding: lab.load(arguments.run, encoding))
        judge = vectors.evaluate_word_analogies if pairs is None else vectors.evaluate_word_pairs
        metrics = decoded(lambda encoding: judge(analogies if pairs is None else pairs, encoding))
    print(json.dumps(metrics)) if arguments.json else show_metrics(metrics)


def similar(arguments: Arguments) -> None:
    """neighbours and analogies"""
    query = arguments.tokens, arguments.minus, arguments.top
    if arguments.words:
        return show_matches(model(arguments).similar_words(*query), {}, arguments.json)
    vectors = lab.load(arguments.run, arguments.encoding)
    matches = vectors.most_similar(*query)
    if vectors.euclidean and sys.stdout.isatty() and not arguments.json:
        note("Nearest first. A score is minus the distance.")
    return show_matches(matches, getattr(vectors, "codes", {}), arguments.json)


def search(arguments: Arguments) -> None:
    """emoji for a text"""
    from lab.core.vectors import UnknownToken

    run = model(arguments)
    if arguments.words:
        return show_matches(run.search(" ".join(arguments.words), arguments.top), run.codes, arguments.json)
    for line in io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", errors="replace"):
        try:
            matches = run.search(line.strip(), arguments.top) if line.strip() else []
        except UnknownToken as error:  # one query without a known word must not end the stream
            note(str(error))
            matches = []
        show_matches(matches, run.codes, arguments.json, one_line=True)
    return None


def generate(arguments: Arguments) -> None:
    """write a new script"""
    run, prime = model(arguments), " ".join(arguments.prime)
    names = ("length", "speakers", "temperature", "top_k", "top_p", "seed")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.samples != 1:
        print(*run.generate(prime, samples=arguments.samples, **options), sep="\n\n---\n\n")
        return
    for piece in run.stream(prime, **options):
        print(piece, end="", flush=True)
    print()


def export(arguments: Arguments) -> None:
    """write the vectors to a file that other programs read"""
    run = lab.load(arguments.run, arguments.encoding)
    run.export(arguments.file, arguments.format, arguments.force)
    note(f"Wrote {len(run):,} vectors of {run.matrix.shape[1]} dimensions to {arguments.file}")


def model(arguments: Arguments) -> "ModelRun":
    from lab.models.run import load_model

    return load_model(arguments.run)


def show_matches(matches: "Matches", codes: dict[str, str], as_json: bool, one_line: bool = False) -> None:
    if as_json:
        found = [{"token": t, "score": score} | ({"code": codes[t]} if t in codes else {}) for t, score in matches]
        shown = json.dumps(found, ensure_ascii=False)
        shown = re.sub("[\x7f-\x9f]", lambda control: f"\\u{ord(control[0]):04x}", shown)  # json leaves these raw
    else:
        lines = ([f"{score:7.3f}", token, *([codes[token]] if token in codes else [])] for token, score in matches)
        shown = ("\t" if one_line else "\n").join("  ".join([score, *map(visible, texts)]) for score, *texts in lines)
    print(shown, flush=True)


def show_metrics(metrics: dict[str, float]) -> None:
    for name, value in metrics.items():
        print(f"{name:<{max(map(len, metrics))}}  {value if isinstance(value, int) else format(value, '.5g')}")


def show_outcome(outcome: "ModelRun | Sweep | None") -> None:
    from lab.runs.folders import typed

    if isinstance(outcome, list):
        if outcome:
            made = lab.report(outcome.folder, figures=False)
            where = f"\n\nFor figures: lab report {typed(outcome.folder)}\nReport: {made.page and typed(made.page)}"
            print(made.table + (printable(where) if made.page else ""))
        if outcome.failed:
            raise LabError(f"Failed jobs, whose errors are above: {'; '.join(outcome.failed)}")
    elif outcome is not None:
        for title, sample in outcome.notes.items():
            print(printable(f"{title}\n{sample}\n"))
        show_metrics(outcome.metrics)
        verb, *words = outcome.example()
        folder = typed(outcome.folder)
        print(printable(f"\nRun folder: {folder}\nNext: lab {verb} {folder} {shlex.join(words)}"))
