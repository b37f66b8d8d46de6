"""Files of statistics programs, ARFF and JSON give the table that a CSV file would."""

import gzip
import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import covey
from covey.report.cards import make_cards
from covey.tables.read import load_table
from covey.text import InputError

N = 120
GROUP = np.arange(N) % 2
AGREE = dict(enumerate(["Strongly agree", "Agree", "Neutral", "Disagree", "Strongly disagree"], 1))


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: 1 + 3 * GROUP + rng.integers(2, size=N) for name in ("Q1", "Q2", "Q3")})
    frame.loc[:2, "Q1"] = 6
    return frame.assign(area=rng.integers(1, 4, N), rooms=rng.integers(1, 5, N), stage=rng.integers(1, 4, N))


def labels(more=()):
    things = {"Q1": "price", "Q2": "range", "Q3": "staff"}
    return {
        "column_labels": {
            name: f"When I choose a shop, its {thing} matters" for name, thing in things.items()
        },
        "variable_value_labels": {
            **dict.fromkeys(things, AGREE | {6: "Don't know"}),
            "area": {1: "North", 2: "South", 3: "West"},
            **dict(more),
        },
    }


def test_spss_labels_codes_and_levels(survey, tmp_path):
    measures = {"area": "nominal", "rooms": "scale", "stage": "ordinal"}
    about = labels({"stage": {1: "Seed", 2: "Bud", 3: "Flower"}})
    ranges = {"rooms": [{"lo": 4, "hi": 9}]}
    pyreadstat.write_sav(survey, tmp_path / "s", variable_measure=measures, missing_ranges=ranges, **about)
    table = load_table(tmp_path / "s")
    assert [column.role for column in table.columns.values()] == ["ordinal"] * 3 + [
        "nominal",
        "numeric",
        "ordinal",
    ]
    assert table.columns["stage"].levels == ("Seed", "Bud", "Flower")
    assert table.frame["Q1"].to_list() == [AGREE.get(code) for code in survey["Q1"]]
    assert table.frame["rooms"].is_null().to_list() == (survey["rooms"] == 4).tolist()
    assert table.cells().rows() == [tuple(row) for row in survey.to_numpy()]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_labels_are_in_names_and_reports_and_codes_are_replayed(survey, write, tmp_path):
    write(survey, tmp_path / "s", **labels())
    found = covey.analyze(tmp_path / "s", k=2, method="kmeans", columns=["Q1", "Q2", "Q3"])
    assert all("Q" not in one.name and "shop" not in one.name for one in found.profiles)
    folder = found.save(tmp_path / "out")
    assert "its price matters" in (folder / "report.html").read_text(encoding="utf-8")
    model = covey.load(folder / "model.covey")
    assert np.array_equal(model.predict(survey), found.labels)
    assert np.array_equal(model.predict(tmp_path / "s"), found.labels)
    plain = covey.analyze(survey, k=2, method="kmeans", columns=["Q1", "Q2", "Q3"], missing=[6])
    assert np.array_equal(plain.predict(tmp_path / "s"), plain.labels)


def test_cards_and_figures_give_the_labels(survey, tmp_path):
    pyreadstat.write_sav(survey, tmp_path / "s", **labels())
    found = covey.analyze(tmp_path / "s", k=2, method="kmeans", columns=["Q1", "Q2", "Q3"])
    lines = [line.label for line in make_cards(found.table, found.profiles)[0].lines]
    ticks = covey.plots.importance(found).layout.yaxis.ticktext
    for texts in (lines, ticks):
        assert any(text.startswith("Q") and "price" in text for text in texts)


def test_a_sas_data_set():
    """The file was written by ReadStat's command line, since pyreadstat cannot write this format."""
    table = load_table(Path(__file__).with_name("plots.sas7bdat"))
    assert table.frame.rows() == [(1.5, "oak"), (None, "榆"), (3, "oak")]
    assert table.columns["height"].label == "Height in metres"


@pytest.mark.parametrize(
    "write",
    [
        pyreadstat.write_xport,
        pyreadstat.write_por,
        pyreadstat.write_dta,
        partial(pyreadstat.write_sav, compress=True),
    ],
)
def test_other_statistics_files(write, tmp_path):
    write(pd.DataFrame({"A": [1.5, np.nan, 3], "B": ["x", "y", "x"]}), tmp_path / "s")
    assert covey.read_table(tmp_path / "s").rows() == [(1.5, "x"), (None, "y"), (3, "x")]


def test_a_code_that_is_labelled_as_no_answer_is_missing(tmp_path):
    named = {
        "mood": {1: "Glum", 2: "Meh", 3: "Jolly", 9: "Pass"},
        "owns": {1: "Yes", 2: "No", 9: "Don't know"},
        "pet": {1: "Cat", 2: "Dog", 9: "Other"},
    }
    frame = pd.DataFrame({name: [1, 2, 9] * 10 for name in named})
    pyreadstat.write_sav(
        frame, tmp_path / "s", variable_value_labels=named, variable_measure={"mood": "ordinal"}
    )
    assert covey.read_table(tmp_path / "s").row(2) == ("Pass", None, "Other")
    assert covey.read_table(tmp_path / "s", missing="none").row(2) == ("Pass", "Don't know", "Other")


def test_a_statistics_file_that_is_cut_short(survey, tmp_path):
    pyreadstat.write_sav(survey, tmp_path / "s")
    (tmp_path / "s").write_bytes((tmp_path / "s").read_bytes()[:300])
    with pytest.raises(InputError, match="damaged"):
        covey.read_table(tmp_path / "s")


def test_arff(tmp_path):
    head = "% note\n@RELATION r\n@attribute 'a b' real\n@attribute kind {0,1,2,3}\n"
    head += "@attribute day date yyyy-MM-dd\n@data\n"
    rows = "".join(f"{at}.5,{at % 4},2024-01-{at + 1:02}\n" for at in range(24))
    (tmp_path / "t.gz").write_bytes(gzip.compress((head + rows + "?,1,2024-02-01\n").encode()))
    table = load_table(tmp_path / "t.gz")
    assert {name: one.role for name, one in table.columns.items()} == {
        "a b": "numeric",
        "kind": "nominal",
        "day": "date",
    }
    assert table.frame["a b"].to_list() == [at + 0.5 for at in range(24)] + [None]
    (tmp_path / "t").write_text(head + "1,7,2024-01-01\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 7"):
        covey.read_table(tmp_path / "t")


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table", "lines"])
def test_json_as_pandas_writes_it(orient, tmp_path):
    frame = pd.DataFrame({"a": [1.5, None, 3], "城市": ["北京", "上海", "北京"]})
    frame.to_json(
        tmp_path / "t", **({"orient": "records", "lines": True} if orient == "lines" else {"orient": orient})
    )
    assert covey.read_table(tmp_path / "t")["a", "城市"].equals(pl.from_pandas(frame))


def test_nested_json(tmp_path):
    rows = [{"home": {"town": "Ely"}, "likes": ["tea", "jam"], "n": 1}, {"likes": [], "n": "n/a"}]
    (tmp_path / "t").write_text(json.dumps({"count": 2, "results": rows}, indent=1), encoding="utf-16")
    assert covey.read_table(tmp_path / "t").to_dict(as_series=False) == {
        "home.town": ["Ely", None],
        "likes": ["tea; jam", None],
        "n": [1, None],
    }


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"%PDF-1.7\n1,2\n3,4\n", "PDF"),
        (b"<html><table>", "HTML"),
        (b"SQLite format 3\0", "SQLite"),
        (gzip.compress(b"X\n\0\0\0\3"), "the R format"),
        (b"\x93NUMPY\x01\0", "NumPy"),
        (pickle.dumps({"a": [1, 2]}, 4), "pickle"),
        (b'{"a": 1}\n{"a": }\n', "JSON on line 2"),
        (b'{"a": [{"x": 1}], "b": [{"y": 2}]}', "not one list"),
    ],
)
def test_what_is_not_read_is_refused_by_name(content, words, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=words):
        covey.read_table(tmp_path / "t.csv")
