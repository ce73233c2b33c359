"""Every verb of every model, by command and from Python, on a small and a large input."""

from pathlib import Path

import lab as api
from benchmarks import inputs
from benchmarks.measuring import Bench, Timing, inside, lab, python, show, train


def run(bench: Bench) -> None:
    floor = python("-c", "import torch", repeats=5)
    show("import torch, the unit", floor)
    _show("--help", lab("--help", repeats=5), None, floor)
    play, descriptions = bench.file("texts/earnest.txt"), bench.file("emoji2vec/test.txt")
    cases = {
        "char2vec, a play": (["model=char2vec", f"data.path={play}"], "a", play),
        "emoji2vec, all emoji": (["model=emoji2vec"], "👑", descriptions),
        "script_lstm, a play": (["model=script_lstm", f"data.path={play}"], "Jack", play),
    }
    if not bench.quick:
        russian = bench.file("texts/geroy-nashego-vremeni.txt")
        corpus = inputs.repeated(russian, 50)
        terms = [f"data.path={inputs.term_table(100_000)}", "data.columns=[1,2]"]
        wide = "model.encoding_dim=1024"
        cases |= {
            "char2vec, 50 MB, 1,024 dimensions": (["model=char2vec", f"data.path={corpus}", wide], "а", russian),
            "emoji2vec, 100,000 terms": (["model=emoji2vec", *terms], "T7", None),
            "script_lstm, 50 MB": (["model=script_lstm", f"data.path={corpus}"], "он", russian),
        }
    for name, (overrides, token, file) in cases.items():
        print(f" {name}")
        timing, folder = train(*overrides, warm=True)  # nothing is cached yet, and the resume will find what is
        show("train", timing)
        _queries(folder, token, file, floor)
        (folder / "metrics.json").unlink()  # as if it had been killed after its last step
        show("resume, and finish", lab("resume", folder))


def _queries(folder: Path, token: str, file: Path | None, floor: Timing) -> None:
    verbs = {
        ("similar", token): f"run.most_similar({token!r})",
        ("export", "vectors.txt"): "run.export('vectors.txt')",
        ("report",): "lab.report(run.folder)",
        ("list",): "lab.list_runs(run.folder)",
        ("evaluate", *([file] if file else [])): f"run.evaluate({file and str(file)!r})",
    }
    model = api.load(folder).model
    if model == "emoji2vec":
        verbs["search", "feeling under the weather"] = "run.search('feeling under the weather')"
    if model == "script_lstm":
        verbs["generate", token, "--length", "400"] = f"run.generate({token!r}, 400)"
    for (verb, *arguments), call in verbs.items():
        by_python = inside(f"import lab\nrun = lab.load({str(folder)!r})\n{call}", call)
        _show(verb, lab(verb, folder, *arguments, repeats=3), by_python, floor)


def _show(verb: str, by_command: Timing, by_python: Timing | None, floor: Timing) -> None:
    again = f"again from Python {1000 * by_python.seconds:,.1f} ms" if by_python else ""
    show(verb, by_command, again, f"{by_command.seconds / floor.seconds:.2f} units")
