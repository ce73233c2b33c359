"""A report on 150 runs, and a map."""

import os
import shutil

from benchmarks.measuring import Bench, inside, lab, show, train
from lab.runs.folders import RunFolder, runs_under


def run(bench: Bench) -> None:
    words = ["model=script_lstm", f"data.path={bench.file('seinfeld.txt')}", "trainer.max_steps=10"]
    _, sweep = train("-m", *words, "model.encoding_dim=16,32,64,128,256")
    originals = list(runs_under(sweep))
    for original in originals:  # each stands for 3 rates with 10 seeds: a report reads a copy as it does any run
        for number in range(1, 30):
            copy = RunFolder(sweep / f"{original.path.name},copy={number}")
            shutil.copytree(original.path, copy.path, copy_function=os.link)
            config = original.config() | {"seed": number % 10}
            config["model"]["lr"] *= 1 + number // 10
            copy.write_config(config)
    report = lab("report", sweep)
    show("report on 150 LSTM runs, with figures", report, f"page {(sweep / 'report.html').stat().st_size / 1e6:.1f} MB")
    shutil.rmtree(sweep / "figures")
    show("the same without figures", lab("report", sweep, "--no-figures"))
    show("list", lab("list", sweep.parent))
    (originals[-1].path / "layout.npz").unlink()
    setup = f"import lab\nrun = lab.load({str(originals[-1].path)!r})"
    show("a t-SNE map, with its imports", inside(setup, "from lab.reporting.map_figure import save_map; save_map(run)"))
