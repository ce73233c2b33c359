import csv
import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from playwright.sync_api import expect
from rich.cells import cell_len
from scipy import stats

import lab
from lab import models
from lab.reporting import figures, style
from lab.reporting.page import NEIGHBOURS
from lab.runs.folders import RunFolder, runs_under

MARKUP = ["</script>", "$x$", "<b>bold</b>", "&amp;", "<!--", "%{x}", "[red]", "{{ 7 }}"]
LETTERS = list("etaoinshrdlcumwfgypbvkjxqz")
WIDTH = "model.encoding_dim"


@pytest.fixture
def letters(sweeps, tmp_path):
    return shutil.copytree(sweeps / "char2vec", tmp_path / "outputs" / "letters")


@pytest.fixture
def made_up(run_with):
    """`made_up(width, metrics, ...)` adds a run with these results to the sweep in the folder `sweep`."""
    names = map("run{}".format, itertools.count())

    def add(width, metrics, seed=0, examples=None, tokens=LETTERS, vectors=None, name=None, **settings):
        vectors = np.random.default_rng(seed).normal(size=(len(tokens), width)) if vectors is None else vectors
        folder = RunFolder(run_with(tokens, vectors, name=f"sweep/{name or next(names)}", examples=examples).folder)
        config = folder.config()
        config["model"] |= {"encoding_dim": width, **settings}
        folder.write_config(config | {"seed": seed})
        folder.metrics_file.write_text(json.dumps(metrics if isinstance(metrics, dict) else {"val/loss": metrics}))
        Path("sweep/sweep.json").write_text(json.dumps({"swept": [WIDTH], "jobs": []}))
        return folder

    return add


def answer(**options):
    [summary] = lab.report("sweep", figures=False, **options).summary
    return summary


def around(mean, spread, count, seed=0):
    """Losses of held-out examples. Most of their spread is the same for every run, and cancels in pairs."""
    values = np.random.default_rng(99).normal(size=count) + np.random.default_rng(seed).normal(0, spread, count)
    return {"val/loss": values - values.mean() + mean}


def open_offline(page, report):
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == report.page.absolute().as_uri() or trouble.append(request.url))
    page.goto(report.page.absolute().as_uri())
    assert trouble == []


# The answer


def test_the_smallest_width_that_is_as_good_is_recommended(made_up):
    examples = {width: around(loss, 0.05, 5000, width) for width, loss in [(8, 2.35), (16, 2.3036), (32, 2.3034)]}
    for width, each in examples.items():
        made_up(width, each["val/loss"].mean(), examples=each)
    report = lab.report("sweep", figures=False)
    [summary] = json.loads(Path("sweep/summary.json").read_text())
    assert (summary["model"], summary["metric"]) == ("char2vec", "val/loss")
    assert (summary["best"], summary["recommended"], summary["commands"]) == ({WIDTH: 32}, {WIDTH: 16}, [])
    low, high = stats.ttest_rel(examples[16]["val/loss"], examples[32]["val/loss"]).confidence_interval()
    assert summary["differences"][1]["interval"] == pytest.approx([low, high])
    for text in (summary["answer"], report.table, report.page.read_text(encoding="utf-8")):
        assert re.search(rf"encoding_dim=16 is enough.* 0\.0002 .*{low:.4f} to {high:.4f}", text)
    assert re.search(r"^\* +16 ", report.table, re.MULTILINE)
    assert answer(tolerance=0.06)["recommended"] == {WIDTH: 8}
    with pytest.raises(lab.LabError, match="0 or more"):
        answer(tolerance=-1)


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_true_dimension_of_made_up_text_is_found(dimension):
    # A letter's neighbours follow softmax(its vector @ all vectors), whose logits have exactly this rank.
    rng = np.random.default_rng(dimension)
    vectors = rng.normal(size=(12, dimension))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = np.exp(1.5 * vectors @ vectors.T)
    bounds = (weights / weights.sum(axis=1, keepdims=True)).cumsum(axis=1)
    words = [rng.integers(12, size=2000)]
    for _ in range(300):  # long words, since their ends follow no such rule
        words.append((bounds[words[-1], :-1] < rng.random((2000, 1))).sum(axis=1))
    Path("text.txt").write_text("\n".join(map("".join, np.array(LETTERS)[np.transpose(words)].tolist())))
    model = ["model=char2vec", "model.activation=linear", "data.path=text.txt", "data.window=1"]
    lab.train(["-m", *model, f"{WIDTH}=1,2,3,4,8", "hydra.sweep.dir=sweep"])
    assert answer()["recommended"] == {WIDTH: dimension}


def test_an_outside_models_sweep_is_extended_by_the_printed_command(short_text):
    example = ["--config-dir", str(Path(__file__).parents[2] / "examples" / "speakers"), "model=speakers"]
    swept = [f"{WIDTH}=2,4", "model.lr=0.05,0.1"]
    lab.train(["-m", *example, f"data.path={short_text}", *swept, "trainer.max_epochs=1", "hydra.sweep.dir=sweep"])
    summary = answer()
    assert summary["recommended"] is None and summary["commands"][-1] == "lab resume sweep seed=1,2"
    lab.resume("sweep", ["seed=1"])
    summary = answer()
    assert set(summary["recommended"]) == {WIDTH, "model.lr"} and "seeds alone" in summary["answer"]
    other = next(runs_under(Path("sweep")))
    other.write_config(other.config() | {"data": other.config()["data"] | {"held_out": 0.5}})
    report = lab.report("sweep", figures=False)
    assert len(report.summary) == 2 and "_target_" not in report.table
    assert "command: lab resume sweep seed=1" in report.page.read_text(encoding="utf-8")


def test_a_narrow_width_never_wins_for_lack_of_data(made_up):
    for width, loss in [(16, 2.3036), (32, 2.3034)]:
        for seed in range(3):  # which agree exactly
            made_up(width, loss, seed, around(loss, 0.05, 30, width))
    summary = answer()
    assert (summary["recommended"], summary["commands"]) == ({WIDTH: 32}, [])
    assert "more held-out data" in summary["answer"]


def test_a_row_with_a_count_stands_for_so_many_examples(made_up):
    counts, values = np.array([50.0, 3, 400]), np.array([[1, 2, 3], [1.1, 1.9, 2.99]])
    for width, each in zip([1, 2], values, strict=True):
        made_up(width, np.average(each, weights=counts), examples={"val/loss": each, "count": counts})
    expected = stats.ttest_rel(*np.repeat(values[::-1], counts.astype(int), axis=1)).confidence_interval()
    assert answer()["differences"][0]["interval"] == pytest.approx(list(expected))


@pytest.mark.parametrize(("seeds", "test"), [([0, 1, 2], stats.ttest_rel), ([5, 6, 7], stats.ttest_ind)])
def test_without_examples_seeds_alone_judge(made_up, seeds, test):
    narrow, wide = [2.3010, 2.3050, 2.3000], [2.3010, 2.3000, 2.3020]
    for width, losses, numbers in [(1, narrow, seeds), (2, wide, range(3))]:
        for loss, seed in zip(losses, numbers, strict=True):
            made_up(width, loss, seed)
    summary = answer()
    assert summary["differences"][0]["interval"] == pytest.approx(list(test(narrow, wide).confidence_interval()))
    assert summary["recommended"] == {WIDTH: 2} and "seeds alone" in summary["answer"]
    assert summary["commands"][0].startswith(f"lab resume sweep seed={seeds[-1] + 1},{seeds[-1] + 2}")


def test_one_seed_without_examples_gives_no_recommendation(made_up):
    made_up(2, 2.5)
    made_up(4, 2.4)
    summary = answer()
    assert (summary["best"], summary["recommended"]) == ({WIDTH: 4}, None)
    assert "*" not in lab.report("sweep", figures=False).table
    assert summary["commands"] == [f"lab resume sweep {WIDTH}=8,16", "lab resume sweep seed=1,2"]


def test_each_width_is_judged_at_its_best_other_settings(made_up):
    for width, classes, loss in [(1, 3, 2.301), (1, 5, 2.9), (2, 3, 2.4), (2, 5, 2.3)]:
        made_up(width, loss, examples=around(loss, 0.001, 100, width), classes=classes)
    summary = answer()
    assert summary["best"] == {"model.classes": 5, WIDTH: 2}
    assert summary["recommended"] == {"model.classes": 3, WIDTH: 1}


@pytest.mark.parametrize(("loss", "verdict"), [(2.301, "classes=3 is not shown to be better"), (2.5, "Use classes=3")])
def test_a_lead_within_the_noise_is_called_that(made_up, loss, verdict):
    for classes, each in [(3, 2.3), (5, loss)]:
        made_up(2, each, examples=around(each, 0.05, 100, classes), classes=classes)
    assert answer()["answer"].startswith(verdict)


def test_a_share_has_its_own_direction_and_tolerance(made_up):
    for width, f1 in [(1, 0.5), (2, 0.892), (3, 0.9)]:
        for seed in range(2):
            made_up(width, {"val/f1": f1}, seed, monitor="val/f1", monitor_mode="min")
    summary = answer()
    assert (summary["best"], summary["recommended"]) == ({WIDTH: 3}, {WIDTH: 2})


def test_a_small_loss_has_a_small_tolerance_and_shows_its_digits(made_up):
    for (width, loss), seed in itertools.product([(1, 3e-4), (2, 3.05e-5), (3, 3e-5)], range(2)):
        made_up(width, loss, seed)
    report = lab.report("sweep", figures=False)
    assert report.summary[0]["recommended"] == {WIDTH: 2}
    assert "0.0000305 ±" in report.table and "worse by 0.0000005 " in report.table


def test_the_question_stays_open_while_the_widest_improves(made_up):
    for width, loss in [(2, 2.5), (4, 2.4)]:
        made_up(width, loss, examples=around(loss, 0.05, 100, width))
    assert answer()["answer"].startswith("encoding_dim=4 is the best of these")
    made_up(8, 2.5, examples=around(2.5, 0.05, 100))
    assert answer()["answer"].startswith("Use encoding_dim=4")


def test_a_diverged_seed_is_named(made_up):
    made_up(1, 2.5)
    made_up(1, float("nan"), seed=1, name="diverged")
    assert "diverged has no finite val/loss" in lab.report("sweep", figures=False).table


def test_only_a_key_that_was_swept_is_extended(made_up):
    made_up(2, 2.5)
    made_up(4, 2.4)
    Path("sweep/sweep.json").write_text(json.dumps({"swept": ["experiment"], "jobs": []}))
    summary = answer()
    assert summary["commands"] == ["lab resume sweep seed=1,2"] and f"Try {WIDTH}=8,16." in summary["answer"]


@pytest.mark.parametrize(("widest", "wider"), [(128, ["256,384"]), (384, [])])
def test_no_width_is_suggested_beyond_that_of_the_encoder(made_up, widest, wider):
    made_up(32, 2.5)
    file = made_up(widest, 2.4).best
    stored = torch.load(file, weights_only=True)
    stored["vocabulary"]["centre"] = torch.zeros(384)
    torch.save(stored, file)
    assert answer()["commands"][:-1] == [f"lab resume sweep {WIDTH}={each}" for each in wider]


@pytest.mark.parametrize(("monitor", "metric"), [("val/loss", "train/loss"), ("train_loss", "train_loss")])
def test_training_metrics_recommend_nothing(made_up, monitor, metric):
    for width, seed in np.ndindex(2, 2):
        made_up(width + 1, {metric: 2.0 - width}, seed, monitor=monitor)
    summary = answer()
    assert (summary["metric"], summary["recommended"]) == (metric, None)
    assert "nothing was held out" in summary["answer"]


# The table and the files


def test_the_table_has_mean_and_spread(letters):
    report = lab.report(letters, figures=False)
    losses = [row["metrics"]["val/loss"] for row in report.rows if f"{WIDTH}=2" in row["overrides"]]
    _, header, one, two, *_ = report.table.splitlines()
    assert header.split() == ["encoding_dim", "runs", "val/loss", "test/loss", "parameters", "time"]
    assert one.split()[:2] == ["1", "2"]
    assert two.split()[:6] == ["*", "2", "2", f"{statistics.mean(losses):.4f}", "±", f"{statistics.stdev(losses):.4f}"]
    assert [row["metrics"] for row in report.rows] == [folder.metrics() for folder in runs_under(letters)]
    rows = list(csv.DictReader((letters / "results.csv").read_text().splitlines()))
    assert list(rows[0])[:5] == ["run", WIDTH, "seed", "val/loss", "test/loss"]
    assert [float(row["val/loss"]) for row in rows if row[WIDTH] == "2"] == losses


def test_without_a_path_the_latest_sweep_is_reported(letters):
    assert lab.report(figures=False).page.absolute() == letters / "report.html"
    assert len(lab.report("char2vec").rows) == 1


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(lab.LabError, match="There is no run"):
        lab.report(tmp_path)


def test_unfinished_and_damaged_runs_leave_the_rest_standing(letters):
    unfinished, damaged, no_config, whole = runs_under(letters)
    unfinished.metrics_file.unlink()
    damaged.best.write_bytes(damaged.best.read_bytes()[:500])
    no_config.config_file.write_text("[")
    report = lab.report(letters, figures=False)
    assert len(report.rows) == 4
    assert list(report.rows[0]["metrics"]) == ["val/loss"]
    for text in ["1 unfinished", f"{damaged.best} is truncated", f"{no_config.config_file} is damaged"]:
        assert text in report.table
        assert text in report.page.read_text(encoding="utf-8")
    whole.config_file.write_text("model: {name: char2vec}")
    assert f"{whole.config_file} is damaged" in lab.report(letters, figures=False).table


def test_examples_that_are_alike_widen_the_interval_also_beside_a_run_that_did_not_say_so(made_up):
    first, second = around(2.31, 0.05, 100, 1), around(2.3, 0.05, 100, 2)
    made_up(8, 2.31, examples=first | {"count": np.full(100, 0.5)})
    made_up(16, 2.3, examples=second)
    low, high = answer()["differences"][0]["interval"]
    plain = stats.ttest_rel(first["val/loss"], second["val/loss"]).confidence_interval()
    assert (high - low) / (plain.high - plain.low) == pytest.approx(2**0.5, rel=0.03)


def test_runs_that_counted_one_file_differently_are_not_ranked_together(run_with):
    for name, frequency in {"first": [5, 4, 3], "second": [9, 4, 3]}.items():
        run_with([*"abc"], np.eye(3), name=f"sweep/{name}", metadata={"frequency": frequency})
    assert len(lab.report("sweep", figures=False).summary) == 2


def test_runs_may_be_gathered_by_links(made_up):
    first, second = made_up(2, 2.4), made_up(4, 2.3)
    Path("chosen").mkdir()
    for name, target in {"a": first.path, "b": second.path, "again": second.path, "up": Path.cwd()}.items():
        Path("chosen", name).symlink_to(target)
    Path("sweep/latest").symlink_to(second.path)
    assert len(lab.report("chosen", figures=False).rows) == 2
    assert [row["run"] for row in lab.report("sweep", figures=False).rows] == ["sweep/run0", "sweep/run1"]


def test_repeats_and_dry_runs_do_not_count(made_up):
    made_up(2, 2.1)
    made_up(1, 3.0, name="first")
    again, dry = made_up(1, 2.5, name="again"), made_up(4, 1.0, name="dry")
    again.write_config(again.config() | {"tags": ["x"], "logger": {"csv": {"_target_": "a.B"}}, "code_dir": "/x"})
    dry.write_config(dry.config() | {"trainer": {"fast_dev_run": True}})
    table = lab.report("sweep", figures=False).table
    assert [line.lstrip("*").split()[:3] for line in table.splitlines()[1:4]] == [
        ["encoding_dim", "runs", "val/loss"],
        ["1", "1", "2.5000"],
        ["2", "1", "2.1000"],
    ]
    assert "sweep/first has the settings and seed of sweep/again" in table and "sweep/dry is a dry run" in table


def test_a_narrow_terminal_gets_every_cell(sweeps, tmp_path, monkeypatch):
    def cells():
        table = lab.report(
            shutil.copytree(sweeps / "emoji2vec", tmp_path / "a", dirs_exist_ok=True), figures=False
        ).table
        return table.rpartition("\n\n")[0]

    wide = cells()
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    narrow = cells()
    assert max(map(cell_len, narrow.splitlines())) <= 60 < max(map(cell_len, wide.splitlines()))
    assert set(narrow.split()) == set(wide.split())


def test_values_stay_text_in_the_table_and_the_spreadsheet(made_up):
    made_up(2, -2.0, name="=1+1", activation="@sum")
    made_up(2, 2.0, name="\x1b[2J", activation="\x1b[31mé")
    made_up(2, 2.0, name="\x1b[1J", activation="\x1b[31mé")
    assert "\x1b" not in lab.report("sweep", figures=False).table
    rows = list(csv.reader(Path("sweep/results.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert rows[-1][:3] == ["'=1+1", "'@sum", "-2.0"]


def test_a_users_own_files_are_kept(letters):
    (letters / "figures").mkdir()
    mine = [letters / name for name in ("results.csv", "report.html", "figures/cost.pdf")]
    for file in mine:
        file.write_text("mine")
    for job in list(runs_under(letters))[1:3]:
        shutil.rmtree(job.path)
    for _ in range(2):  # the first report must not claim them for the second
        report = lab.report(letters)
        assert [file.read_text() for file in mine] == ["mine"] * 3
    assert report.page is None and {"cost.png", "cost.pdf"} & set(report.summary[0]["figures"]) == {"cost.png"}


def test_figures_are_fit_for_a_paper(made_up):
    tokens = ["a", "я", "🦒", "中", "क"]
    narrow = made_up(1, 2.5, tokens=tokens)
    made_up(2, 2.4, tokens=tokens)
    lab.report("sweep")
    names = ["cost", "curves", "map-encoding_dim-1", "map-encoding_dim-2", "metric"]
    assert sorted(os.listdir("sweep/figures")) == [f"{name}.{end}" for name in names for end in ("pdf", "png", "svg")]
    assert imread("sweep/figures/metric.png").shape[1] == 300 * style.COLUMN
    chart = Path("sweep/figures/metric.svg").read_text()
    assert all(f">{text}<" in chart for text in ["encoding_dim", "val/loss (lower is better)"])
    assert min(map(float, re.findall(r"font-size: ([\d.]+)px", chart))) >= 6.5
    assert all(f">{token}<" in Path("sweep/figures/map-encoding_dim-2.svg").read_text("utf-8") for token in tokens)
    pdf = Path("sweep/figures/map-encoding_dim-2.pdf").read_bytes()
    assert b"LastResort" not in pdf and b"Type3" not in pdf  # the font of boxes, and the kind that publishers refuse

    Path("sweep/figures/mine.png").touch()
    shutil.rmtree(narrow.path)
    lab.report("sweep", figures=False)
    assert {file.stem for file in Path("sweep/figures").iterdir()} == {"curves", "map", "mine"}


def test_a_name_stands_in_for_a_glyph_that_no_font_has(monkeypatch):
    monkeypatch.setattr(figures, "_font_of", lambda character: character < "\u0500")
    spelled = [figures._glyphs_or_name(*each) for each in [("я", "ya"), ("🦒", "giraffe"), ("🦒",), ("क",), ("a中",)]]
    assert spelled == ["я", "giraffe", "[giraffe face]", "[ka]", "a[U+4E2D]"]


def test_vectors_are_judged_on_the_items_that_all_runs_cover(made_up):
    angles = np.array([0, 0.1, 0.5, 1.5, 3])
    plane = np.column_stack([np.cos(angles), np.sin(angles)])
    made_up(2, 2.0, tokens=list("abcde"), vectors=plane)
    made_up(2, 2.0, tokens=list("adcb"), vectors=plane[:4], classes=9)
    made_up(3, 2.0, tokens=list("abcde"), vectors=np.pad(plane, [(0, 0), (0, 1)]))
    Path("pairs.csv").write_text("a,b,9\na,c,5\na,d,1\na,e,10\n")
    Path("analogies.txt").write_text(": kind\na b c d\na b c e\n")
    report = lab.report("sweep", pairs="pairs.csv", analogies="analogies.txt", figures=False)
    assert [row["metrics"]["pairs/spearman"] for row in report.rows] == pytest.approx([1, -1, 1])
    assert [row["metrics"]["analogies/questions"] for row in report.rows] == [1, 1, 1]
    assert "the 3 pairs that all runs cover, 75.0% of pairs.csv" in report.table
    assert "pairs/spearman against encoding_dim" in report.page.read_text(encoding="utf-8")
    Path("pairs.csv").write_text("x,y,9\nx,z,5\ny,z,1\n")
    with pytest.raises(lab.LabError, match="Only 0 of the 3 pairs"):
        lab.report("sweep", pairs="pairs.csv")


def test_runs_and_sweeps_are_listed_newest_first(letters, trained, command):
    single = RunFolder(shutil.copytree(trained("char2vec").folder, Path("outputs/\x1b[2Jone")))
    single.metrics_file.unlink()
    single.config_file.touch()
    run, sweep = json.loads(command("list", "--json").stdout)
    assert (run["state"], run["value"]) == ("unfinished", pytest.approx(trained("char2vec").metrics["val/loss"]))
    assert (sweep["run"], sweep["state"], sweep["model"], sweep["runs"]) == (
        "outputs/letters",
        "finished",
        "char2vec",
        4,
    )
    assert {f"{WIDTH}=1,2", "seed=0,1"} < set(sweep["overrides"])
    assert sweep["value"] == min(job["value"] for job in lab.list_runs(letters))
    shutil.rmtree(next(runs_under(letters)).path)
    text = command("list").stdout
    assert "unfinished 3/4" in text and "\x1b" not in text
    with pytest.raises(lab.LabError, match="not a folder"):
        lab.list_runs("missing")


@pytest.mark.parametrize("words", [["report", "--no-figures"], ["list"]])
def test_the_commands_load_no_torch(letters, words):
    arguments = [sys.executable, "-X", "importtime", "-m", "lab", *words, letters, "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert len(json.loads(done.stdout)) == 4
    assert not {"torch", "lightning", "sklearn"} & set(done.stderr.split())


def test_a_sweep_is_listed_without_a_best_value_if_its_jobs_are_not_comparable(made_up):
    made_up(2, 2.5)
    made_up(2, 2.4, classes=3)
    Path("latest").symlink_to("sweep")
    assert [row["value"] for row in lab.list_runs(".")] == [2.4]
    made_up(2, 1.0, classes=5, tokens=LETTERS[:9])
    assert lab.list_runs(".")[0]["value"] is None


# The page


def test_a_lone_run_has_its_curve_without_matplotlib(letters, page):
    run = lab.load(next(runs_under(letters)).last)
    arguments = [sys.executable, "-X", "importtime", "-m", "lab", "report", run.folder]
    assert "matplotlib" not in subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.split()
    page.goto((run.folder / "report.html").as_uri())
    losses = [point["val/loss"] for point in run.progress["history"]]
    heights = [float(point.split(",")[1]) for point in page.locator("polyline").get_attribute("points").split()]
    assert np.corrcoef(losses, heights)[0, 1] == pytest.approx(-1)
    assert {f"{min(losses):.4g}", f"{max(losses):.4g}"} < set(page.locator(".chart text").all_text_contents())


@pytest.fixture(scope="module")
def mixed(sweeps, tmp_path_factory):
    return lab.report(shutil.copytree(sweeps, tmp_path_factory.mktemp("mixed") / "runs"), figures=False)


def test_a_mixed_folder_has_a_section_for_each_model(sweeps, mixed, page):
    open_offline(page, mixed)
    for section, model in zip(page.locator("section").all(), models.names(), strict=True):
        runs = [lab.load(folder.path) for folder in runs_under(sweeps / model)]
        expect(section.locator("h2")).to_contain_text(model)
        expect(section.locator(".results").first.locator("tr.starred")).to_have_count(1)
        expect(section.locator(".gallery svg:has(text)")).to_have_count(len(runs))
        expect(section.locator(".chart svg")).to_have_count(3)
        assert runs[0].notes
        assert set(runs[0].notes.values()) <= set(section.locator("pre").all_text_contents())


@pytest.mark.parametrize("swept", ["data.keep_case=false,true", "data.window=1,2"])
def test_runs_that_are_not_comparable_have_their_own_axes_and_headlines(tiny, page, swept):
    report = lab.report(lab.train(["-m", *tiny["char2vec"], swept, f"{WIDTH}=1,2"]).folder, figures=False)
    assert "not comparable" in report.table and len(report.summary) == 2
    open_offline(page, report)
    key, _, values = swept.partition("=")
    for group, value in zip(page.locator("article").all(), values.split(","), strict=True):
        name = re.compile(f"{key}={value}", re.IGNORECASE)
        expect(group.locator("h3")).to_have_text(name)
        expect(group.locator(".answer")).to_have_count(1)
        expect(group.locator(".chart").first).to_contain_text(name)
        expect(group.locator(".results tbody tr")).to_have_count(2)


@pytest.mark.parametrize(("media", "width"), [("print", 700), ("screen", 400)])
def test_nothing_is_cut_off_on_paper_or_in_a_narrow_window(mixed, page, media, width):
    if media == "screen":
        page.set_viewport_size({"width": width, "height": 800})
    open_offline(page, mixed)
    page.evaluate("Explorer.prototype.fit = () => {}")  # no script runs while a page is printed
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 800})
    outside = """() => [...document.querySelectorAll("td, svg text, pre, aside, input")]
        .filter((each) => each.getBoundingClientRect().right > innerWidth).map((each) => each.outerHTML)"""
    assert page.evaluate(outside) == []
    assert page.locator(".map").first.bounding_box()["width"] > 0.9 * width


def test_back_shows_the_run_that_was_shown(mixed, page):
    def shows(title):
        expect(section.locator("option:checked")).to_contain_text(title)
        expect(section.locator(".about")).to_contain_text(title)

    open_offline(page, mixed)
    section = page.locator("section").first
    section.get_by_label("Run").select_option(index=1)
    section.locator(".gallery figure").nth(3).click()
    page.goto("about:blank")
    page.go_back()
    shows("encoding_dim=2, seed=1")
    page.go_back()
    shows("encoding_dim=1, seed=1")


@pytest.mark.parametrize("width", [1, 2])
def test_every_letter_of_a_crowded_alphabet_has_its_label(run_with, page, width):
    tokens = [*LETTERS, *map(str.upper, LETTERS)]
    vectors = np.random.default_rng(0).normal(size=(52, width)) * np.array([[50]] * 2 + [[1]] * 50)
    open_offline(page, lab.report(run_with(tokens, vectors).folder))
    assert page.locator(".map text").all_text_contents() == tokens
    if width == 1:  # the points lie on one line, at their own values
        dots = np.array(
            page.locator(".map circle").evaluate_all("all => all.map((d) => [d.cx, d.cy].map((c) => c.baseVal.value))")
        )
        assert np.ptp(dots[:, 1]) == 0 and abs(np.corrcoef(dots[:, 0], vectors[:, 0])[0, 1]) > 0.9999


def test_a_large_map_can_be_searched_pinned_and_zoomed(run_with, page):
    def nearest(token):
        return [other for other, _ in run.most_similar(token, topn=NEIGHBOURS)]

    run = run_with([f"w{row}" for row in range(3000)], np.random.default_rng(0).normal(size=(3000, 2)))
    open_offline(page, lab.report(run.folder))
    labels, listed, search = page.locator(".map text"), page.locator(".neighbours button"), page.get_by_label("Find a")
    everything = labels.all_text_contents()
    assert "w0" in everything and "w2876" not in everything

    labels.get_by_text("w1", exact=True).hover()
    expect(listed).to_have_text(nearest("w1"))
    labels.get_by_text("w2", exact=True).click()
    labels.get_by_text("w1", exact=True).hover()
    expect(listed).to_have_text(nearest("w2"))

    search.fill("w1")
    page.get_by_text("Show all").click()
    expect(page.locator(".found button")).to_have_count(1111)
    search.fill("W2876")
    expect(listed).to_have_text(nearest("w2876"))
    assert "w2876" in labels.all_text_contents()

    search.fill("")
    box = page.locator(".map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y + 50, steps=3)
    page.mouse.up()
    assert len(set(labels.all_text_contents()) - set(everything)) > 50
    page.mouse.dblclick(x, y)
    expect(labels).to_have_text(everything)


def test_saved_pictures_have_their_titles(mixed, page):
    open_offline(page, mixed)
    section = page.locator("section").first
    for part, title in [
        (".chart", "char2vec: val/loss against encoding_dim"),
        (".explorer", "char2vec: encoding_dim=2"),
    ]:
        with page.expect_download() as download:
            section.locator(f"{part} .save").first.click()
        download.value.save_as("saved.svg")
        assert any(title in text.text for text in ElementTree.parse("saved.svg").findall(".//{*}text"))


def test_tokens_and_notes_stay_text(run_with, page, tmp_path):
    note = "\n".join(MARKUP)
    for name, value in [("a", MARKUP[2]), ("b", "\x1b[31m$x$")]:
        vectors = np.random.default_rng(0).normal(size=(8, 2))
        [folder] = runs_under(run_with(MARKUP, vectors, name=f"runs/{name}", notes={MARKUP[0]: note}).folder)
        folder.write_config(folder.config() | {"dataset": value})
    report = lab.report(tmp_path / "runs", figures=False)
    assert "<b>bold</b>" in report.table and "\x1b" not in report.table
    open_offline(page, report)
    assert page.locator(".map text").all_text_contents() == MARKUP
    assert page.locator(".gallery text").all_text_contents() == MARKUP * 2
    assert page.locator("pre").all_text_contents() == [note] * 2
    assert {"<b>bold</b>", "<U+001B>[31m$x$"} < set(page.locator(".chart text").all_text_contents())
