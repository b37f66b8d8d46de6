import csv
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import covey
from tests.analysis import examples

FILES = {"report.html", "clusters.csv", "summary.json", "model.covey"}


@pytest.fixture
def covey_(command, tmp_path):
    """Run a command in a folder that holds table.csv."""
    examples.customers()[0].write_csv(tmp_path / "table.csv")
    return command


def cells(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_analyze_writes_four_files_and_one_screen(covey_):
    screen = covey_("analyze table.csv")
    summary = json.loads(Path("table-clusters/summary.json").read_bytes())
    assert set(contents("table-clusters")) == FILES
    assert "3 clear groups" in screen and len(screen.splitlines()) <= 24
    assert [summary[key] for key in ("k", "verdict", "rows", "sizes")] == [3, "clear", 190, [90, 60, 40]]
    written = cells("table-clusters/clusters.csv")
    assert [row[:-4] for row in written] == cells("table.csv")
    assert written[0][-4:] == ["cluster", "cluster_name", "confidence", "outlier"]
    assert b"SECRET" not in Path("table-clusters/summary.json").read_bytes()


def test_the_recorded_command_repeats_the_run(covey_):
    covey_(
        "analyze table.csv -o first -k 2-4 --method fuzzy --params m=1.5 --exclude gender "
        "--weights income=2 --types 'plan=basic<plus<pro' --header --seed 3"
    )
    covey_(
        json.loads(Path("first/summary.json").read_bytes())["command"].removeprefix("covey ") + " -o second"
    )
    assert contents("first") == contents("second")


def test_predict_gives_the_training_rows_their_results_again(covey_):
    covey_("analyze table.csv --out found")
    for _ in range(2):
        covey_("predict found/model.covey table.csv --out again.csv")
    assert cells("again.csv") == cells("found/clusters.csv")
    assert list(csv.reader(covey_("predict found table.csv").splitlines())) == cells("again.csv")


def test_inspect(covey_):
    found = json.loads(covey_("inspect table.csv --json"))
    assert found["rows"] == 190
    assert [column["role"] for column in found["columns"]] == [
        "id",
        *["numeric"] * 3,
        "nominal",
        "nominal",
        "text",
    ]
    assert "customer_id" in covey_("inspect table.csv")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("analyze missing.csv", "missing.csv"),
        ("analyze empty.csv", "empty"),
        ("analyze table.csv -k 500", "190 distinct rows"),
        ("analyze table.csv -k three", "--k takes"),
        ("analyze table.csv --types income", "NAME=VALUE"),
        ("analyze table.csv --out table.csv", "is a file"),
        ("predict table.csv table.csv", "not a covey model"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(covey_, line, cause):
    Path("empty.csv").touch()
    message = covey_(line, fails=True)
    assert cause in message and "\n" not in message
    assert set(contents(".")) == {"empty.csv", "table.csv"}


def test_users_text_stays_text(covey_):
    table = examples.customers()[0].rename({"income": "=收入[bold]\x1b[31m", "gender": "cluster"})
    notes = ["=1+1", "+cmd", "@SUM(A1)", " -2+3", "-5", "-1,234.5", "-$3", "007", "北京"]
    table.with_columns(comment=table["comment"].scatter(range(len(notes)), notes)).write_csv("odd.csv")
    screen = covey_("analyze odd.csv -o found") + covey_("inspect odd.csv")
    assert "\x1b" not in screen and "[bold]" in screen
    header, *rows = cells("found/clusters.csv")
    assert header[1].startswith("'=收入") and header[5] == "cluster_input" and header[7] == "cluster"
    assert [row[6] for row in rows[:9]] == ["'=1+1", "'+cmd", "'@SUM(A1)", "' -2+3", *notes[4:]]
    assert [row[5] for row in rows] == table["cluster"].to_list()
    assert not any(row[8].startswith("=") for row in rows)
    assert Path("found/clusters.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("name", sorted(FILES))
def test_results_replace_earlier_ones_but_not_a_users_file(covey_, name):
    covey_("analyze table.csv -o found -k 2")
    covey_("analyze table.csv -o found -k 3")
    Path("found", name).write_bytes(b"my own notes")
    before = contents("found")
    assert "not written by covey" in covey_("analyze table.csv -o found", fails=True)
    assert contents("found") == before


def test_no_output_replaces_an_input(covey_):
    covey_("analyze table.csv -o found")
    before = contents("found")
    assert "input" in covey_("analyze found/clusters.csv -o found", fails=True)
    assert "input" in covey_("predict found found/clusters.csv -o found/clusters.csv", fails=True)
    for name in ("model.covey", "clusters.csv"):
        assert "results of an analysis" in covey_(f"predict found table.csv -o found/{name}", fails=True)
    assert "CSV or Parquet" in covey_("predict found table.csv -o rows.xlsx", fails=True)
    assert contents("found") == before


@pytest.mark.parametrize("moves", range(8))
def test_an_interrupted_save_leaves_the_earlier_results(tmp_path, monkeypatch, moves):
    X = examples.blobs()[0]
    before = contents(covey.analyze(X, k=2, method="kmeans").save(tmp_path))
    replace, count = Path.replace, iter(range(100))

    def interrupted(path, target):
        if next(count) == moves:
            raise KeyboardInterrupt
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        covey.analyze(X, k=3, method="kmeans").save(tmp_path)
    assert contents(tmp_path) == before
    assert pl.read_csv(tmp_path / "clusters.csv")["cluster"].max() == 1


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "covey", "analyze", "--help"]
    done = subprocess.run(command, capture_output=True, check=True)
    assert b"--method" in done.stdout and b"typer" in done.stderr
    assert not any(name in done.stderr for name in (b"numpy", b"numba", b"polars", b"sklearn"))
