import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import covey
from tests.analysis import examples

FILES = {"results.xlsx", "report.html", "clusters.csv", "summary.json", "model.covey"}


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


def test_analyze_writes_five_files_and_one_screen(covey_):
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


def test_the_default_folder_keeps_another_tables_results(covey_):
    for month, rows in (("jan", 190), ("feb", 150), ("mar", 120)):
        Path(month).mkdir()
        examples.customers()[0].head(rows).write_csv(f"{month}/sales.csv")
        covey_(f"analyze {month}/sales.csv -k 2 --method kmeans")
    covey_(f"analyze {Path('feb/sales.csv').absolute()} -k 3 --method kmeans")
    covey_("analyze ./jan/sales.csv -k 4 --method kmeans")

    def results():
        summaries = {
            one.name: json.loads((one / "summary.json").read_bytes()) for one in Path().glob("sales-*")
        }
        return {name: (summary["rows"], summary["k"]) for name, summary in summaries.items()}

    assert results() == {
        "sales-clusters": (190, 4),
        "sales-clusters-2": (150, 3),
        "sales-clusters-3": (120, 2),
    }
    shutil.rmtree("sales-clusters")
    covey_("analyze mar/sales.csv -k 3 --method kmeans")
    assert results() == {"sales-clusters-2": (150, 3), "sales-clusters-3": (120, 3)}


def test_each_sheet_of_a_workbook_has_its_own_default_folder(covey_):
    with xlsxwriter.Workbook("book.xlsx") as book:
        for sheet in ("jan", "feb"):
            examples.customers()[0].write_excel(book, sheet)
    for sheet in ("jan", "feb", "jan"):
        covey_(f"analyze book.xlsx --sheet {sheet} -k 2 --method kmeans")
    assert sorted(one.name for one in Path().glob("book-*")) == ["book-clusters", "book-clusters-2"]


def test_analysing_results_again_ignores_coveys_own_columns(covey_):
    examples.customers()[0].rename({"income": "confidence"}).write_csv("table.csv")
    table, runs = "table.csv", []
    for folder in ("first", "second", "third"):
        covey_(f"analyze {table} -k 3 --method fuzzy -o {folder}")
        table = f"{folder}/clusters.csv"
        used = json.loads(Path(folder, "summary.json").read_bytes())["columns"]
        runs.append(
            ([name.removesuffix("_input") for name in used], pl.read_csv(table)["membership_0"].to_list())
        )
    assert runs[0] == runs[1] == runs[2] and "confidence" in runs[0][0]


@pytest.mark.parametrize(
    "options",
    [
        {
            "columns": [1, np.int64(2), 4],
            "weights": {1: 2},
            "types": {4: ["basic", "plus", "pro"]},
            "known": 5,
        },
        {"exclude": 3, "weights": np.array([1, 2.5, 1, 1])},
    ],
)
def test_the_recorded_command_has_names_for_positions(covey_, options):
    found = covey.analyze("table.csv", k=3, method="kmeans", **options)
    covey_(found.command.removeprefix("covey ") + " -o again")
    assert contents("again") == contents(found.save("first"))


@pytest.mark.parametrize("flags", ["", "--method kmeans", "--columns income,gender", "--seed 1 -k 2"])
@pytest.mark.parametrize("has_groups", [True, False])
def test_inspect_and_analyze_use_the_same_columns(covey_, flags, has_groups):
    table, rng = examples.customers()[0], np.random.default_rng(0)
    if not has_groups:
        income = rng.normal(size=190)
        table = table.select("gender", income=income, spending=income + rng.normal(size=190))
    table.with_columns(noise=rng.normal(size=190)).write_csv("table.csv")
    covey_(f"analyze table.csv -o found {flags}")
    used = json.loads(Path("found/summary.json").read_bytes())["columns"]
    columns = json.loads(covey_(f"inspect table.csv --json {flags}"))["columns"]
    assert {column["name"] for column in columns if column["used"]} == set(used)
    assert all(column["used"] != bool(column["left_out"]) for column in columns)
    if not flags:
        assert "gender" not in used and ("noise" in used) != has_groups


def test_lvq_does_not_advise_the_flag_that_it_was_given(covey_):
    screen = " ".join(covey_("analyze table.csv --method lvq --known plan").split())
    assert "no test of them" in screen and "--known" not in screen


def test_predict_refuses_another_unit_unless_forced(covey_):
    covey_("analyze table.csv -o found --method kmeans -k 3")
    pl.read_csv("table.csv").with_columns(pl.col("income") * 1000).write_csv("later.csv")
    assert "'income'" in covey_("predict found later.csv -o rows.csv", fails=True)
    assert not Path("rows.csv").exists()
    covey_("predict found later.csv -o rows.csv --force")
    assert pl.read_csv("rows.csv")["confidence"].max() == 0


@pytest.mark.parametrize(("method", "held"), [("kmeans", None), ("pam", "3 real"), ("ward", "190 real")])
def test_the_terminal_tells_of_stored_and_of_empty_rows(covey_, method, held):
    with Path("table.csv").open("a", encoding="utf-8") as file:
        file.write("SECRET9998,,,,,,\nSECRET9999,,,,,,\n")
    screen = " ".join(covey_(f"analyze table.csv -o found --method {method} -k 3").split())
    assert held in screen if held else "real row" not in screen
    assert "2 rows have no value" in screen
    assert [row[-4:] for row in cells("found/clusters.csv")[-2:]] == [["-1", "", "0.0", "false"]] * 2
    covey_("predict found table.csv -o again.csv")
    assert cells("again.csv") == cells("found/clusters.csv")
