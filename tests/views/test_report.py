import json
import shutil
import statistics
import subprocess
import sys

import numpy as np
import pytest
from playwright.sync_api import expect
from rich.cells import cell_len

import lab
from lab import models
from lab.reporting import gallery
from lab.reporting.comparison import comparisons
from lab.reporting.entries import Entry
from lab.reporting.terminal import as_text
from lab.runs.folders import runs_under

MARKUP = ["</script>", "$x$", "<b>bold</b>", "&amp;", "<!--", "%{x}", "[red]", "{{ 7 }}"]


@pytest.fixture
def letters(sweeps, tmp_path):
    return shutil.copytree(sweeps / "char2vec", tmp_path / "outputs" / "letters")


def compared(folder):
    return comparisons(map(Entry.read, runs_under(folder)))


def open_offline(page, report):
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url == report.page.absolute().as_uri() or trouble.append(request.url))
    page.goto(report.page.absolute().as_uri())
    assert trouble == []


def test_the_table_has_mean_and_spread_and_marks_the_best(letters):
    report = lab.report(letters)
    losses = [row["metrics"]["val/loss"] for row in report.rows if "model.encoding_dim=2" in row["overrides"]]
    _, header, one, two, answer = report.table.splitlines()
    assert header.split() == ["encoding_dim", "runs", "val/loss", "test/loss", "parameters", "time"]
    assert one.split()[:2] == ["1", "2"]
    assert two.split()[:6] == ["*", "2", "2", f"{statistics.mean(losses):.4f}", "±", f"{statistics.stdev(losses):.4f}"]
    assert "encoding_dim=2" in answer
    assert [row["metrics"] for row in report.rows] == [folder.metrics() for folder in runs_under(letters)]


def test_without_a_path_the_latest_sweep_is_reported(letters):
    assert lab.report().page.absolute() == letters / "report.html"
    assert len(lab.report("char2vec").rows) == 1


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(lab.LabError, match="There is no run"):
        lab.report(tmp_path)


def test_unfinished_and_damaged_runs_leave_the_rest_standing(letters):
    unfinished, damaged, no_config, whole = runs_under(letters)
    unfinished.metrics_file.unlink()
    damaged.best.write_bytes(damaged.best.read_bytes()[:500])
    no_config.config_file.write_text("[")
    report = lab.report(letters)
    assert len(report.rows) == 4
    assert list(report.rows[0]["metrics"]) == ["val/loss"]
    for text in ["1 unfinished", f"{damaged.best} is truncated", f"{no_config.config_file} is damaged", "Best by"]:
        assert text in report.table
        assert text in report.page.read_text(encoding="utf-8")
    whole.config_file.write_text("model: {name: char2vec}")
    assert f"{whole.config_file} is damaged" in lab.report(letters).table


@pytest.mark.parametrize(
    ("swept", "warning"),
    [("data.keep_case=false,true", "different vocabularies"), ("data.window=1,2", "different data")],
)
def test_runs_on_other_data_are_not_ranked(tiny, swept, warning):
    table = lab.report(lab.train(["-m", *tiny["char2vec"], swept]).folder).table
    assert warning in table
    assert "*" not in table


def test_a_narrow_terminal_gets_every_cell(sweeps):
    [comparison] = compared(sweeps / "emoji2vec")
    narrow = as_text(comparison, 80)
    assert max(map(cell_len, narrow.splitlines())) <= 80
    assert set(narrow.split()) == set(as_text(comparison, 1000).split())


def test_maps_are_turned_to_match_and_their_disparity_is_measured(run_with, tmp_path):
    rng = np.random.default_rng(0)
    tokens, vectors = list("etaoinshrdlcumwfgypbvkjxqz"), rng.normal(size=(26, 2))
    run_with(tokens, vectors, name="runs/a")
    run_with(tokens[::-1], vectors[::-1] @ [[0.6, 0.8], [0.8, -0.6]], name="runs/b")
    run_with(tokens, rng.normal(size=(26, 2)), name="runs/c")
    run_with(list("абвгдежзиклмнопрстуфхцчшщы"), vectors, name="runs/d")
    first, turned, unrelated, foreign = gallery.panels(*compared(tmp_path / "runs"))
    assert turned.map.places[::-1] == pytest.approx(first.map.places, abs=1e-4)
    assert turned.disparity(first) < 1e-5
    assert unrelated.disparity(first) > 0.7
    assert foreign.disparity(first) is None


def test_the_command_loads_no_torch(letters):
    arguments = [sys.executable, "-X", "importtime", "-m", "lab", "report", letters, "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert [set(row) for row in json.loads(done.stdout)] == [{"run", "overrides", "metrics"}] * 4
    assert not {"torch", "lightning"} & set(done.stderr.split())


def test_a_mixed_folder_has_a_section_for_each_model(sweeps, page, tmp_path):
    open_offline(page, lab.report(shutil.copytree(sweeps, tmp_path / "mixed")))
    for section, model in zip(page.locator("section").all(), models.names(), strict=True):
        runs = [lab.load(folder.path) for folder in runs_under(sweeps / model)]
        expect(section.locator("h2")).to_contain_text(model)
        expect(section.locator(".results").first.locator("tr.best")).to_have_count(1)
        expect(section.locator(".gallery svg")).to_have_count(len(runs))
        by_dim, curves = section.locator(".chart").evaluate_all("charts => charts.map((chart) => chart.data)")
        assert by_dim[0]["y"] == [run.metrics[run.config["model"]["monitor"]] for run in runs]
        assert len(curves) == len(runs)
        assert runs[0].notes
        assert set(runs[0].notes.values()) <= set(section.locator("pre").all_text_contents())


def test_a_large_map_can_be_searched_hovered_and_zoomed(run_with, page):
    run = run_with([f"w{row}" for row in range(10_000)], np.random.default_rng(0).normal(size=(10_000, 2)))
    open_offline(page, lab.report(run.folder))
    labels = page.locator(".map .textpoint text")
    everything = labels.all_text_contents()
    assert "w0" in everything and "w9876" not in everything

    type_twice = """(input) => setTimeout(() => ["w1", "W9876"].map((text) => input.oninput(input.value = text)))"""
    page.get_by_label("Find a token").evaluate(type_twice)  # the second search must not wait for the first
    neighbours = [token for token, _ in run.most_similar("w9876", topn=gallery.NEIGHBOURS)]
    expect(page.locator(".neighbours button")).to_have_text(neighbours)
    labels.get_by_text(neighbours[0], exact=True).hover(force=True)
    expect(page.locator(".map .hovertext")).to_contain_text(run.most_similar(neighbours[0])[0][0])

    page.get_by_label("Find a token").fill("")
    box = page.locator(".map").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y + 30, steps=3)
    page.mouse.up()
    expect(labels).not_to_have_text(everything)
    assert len(set(labels.all_text_contents()) - set(everything)) > 50
    page.mouse.dblclick(x, y, delay=30)
    expect(labels).to_have_text(everything)


def test_tokens_and_notes_stay_text(run_with, page, tmp_path):
    note = "\n".join(MARKUP)
    for name, value in [("a", MARKUP[2]), ("b", "\x1b[31m$x$")]:
        run = run_with(
            MARKUP, np.random.default_rng(0).normal(size=(8, 2)), name=f"runs/{name}", notes={MARKUP[0]: note}
        )
        [folder] = runs_under(run.folder)
        folder.write_config(folder.config() | {"dataset": value})
    report = lab.report(tmp_path / "runs")
    assert "<b>bold</b>" in report.table and "\x1b" not in report.table
    open_offline(page, report)
    assert page.locator(".map .textpoint text").all_text_contents() == MARKUP
    assert page.locator(".gallery text").all_text_contents() == MARKUP * 2
    assert page.locator("pre").all_text_contents() == [note] * 2
    assert "dataset=<b>bold</b>" in page.locator(".legendtext").all_text_contents()
