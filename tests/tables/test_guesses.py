"""Ordinary values stay as they are written. A guess that changes one says so, and a doubtful one only suggests."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import covey
from covey.analysis.model.archive import write_archive
from covey.tables.read import load_table
from covey.tables.schema.policy import BLANKS, FORMS, choose_variables
from tests.tables.samples import column

N = 300


def read(source, **options):
    return choose_variables(load_table(source, **options), detectors=BLANKS + FORMS)


def notices(table):
    return [decision.code for decision in table.decisions if decision.is_notice]


def battery(steps, seed, n=N, related=True):
    rng = np.random.default_rng(seed)
    trait = related * rng.normal(size=(n, 1)) + rng.normal(size=(n, 6))
    places = (trait.argsort(axis=0).argsort(axis=0) / n * len(steps)).astype(int)
    return pl.DataFrame(np.array(steps)[places], [f"q{at}" for at in range(6)])


@pytest.mark.parametrize("related", [True, False])
@pytest.mark.parametrize("n", [25, N])
@pytest.mark.parametrize(
    "steps",
    [
        [-3, -2, -1, 1, 2, 3],
        [-3, -2, -1, *[1, 2, 3] * 3],
        [-3, -2, -1, -1, *[1, 2, 3] * 12],
        [*[1, 2, 3, 4] * 3, 8, 8, 9, 9],
        [1, 2, 3, 4, 6, 8],
        [-2, -1, 1, 2],
        [-1, 0, 1],
        [*range(1, 10)],
        [1, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 9],
        [*range(1, 8)] * 4 + [8, 9],
        [*range(-1, 8)],
        [1, 3, 5, 7, 9],
    ],
    ids=str,
)
def test_no_step_of_a_scale_is_lost(steps, n, related):
    for seed in range(5):
        frame = battery(sorted(steps), seed, n, related)
        assert read(frame).frame.equals(frame)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("study_day", [-7, 1, 2, 3, 4, 5]),
        ("day", [-7, 0, 7, 14, 21, 28, 56]),
        ("hours_worked", [1, 2, 3, 4, 5, 8]),
        ("storey", [-2, -1, 1, 2, 3, 4, 5]),
        ("tide_height", [-2, -1, *range(12)]),
        ("plan", [10, 15, 20, 25, 30, 40, 50, 99.99]),
        ("revenue", [*range(100, 200, 5), 999]),
        ("ltv", [*range(5, 60, 5), 999]),
        ("price", [*range(1, 11), 99]),
    ],
)
def test_a_value_that_may_be_real_is_kept(name, values):
    table = read({name: values * 30, "x": np.sin(np.arange(len(values) * 30))})
    assert table.frame[name].to_list() == values * 30
    assert not [code for code in notices(table) if code.startswith("changed")]


def test_a_doubtful_code_is_suggested_and_kept_in_an_outcome():
    rng = np.random.default_rng(0)
    table = {"x": rng.normal(size=N), "paid": np.r_[[999] * 30, rng.integers(10, 90, N - 30)]}
    with pytest.warns(UserWarning, match=r"kept as numbers: 999 in 'paid' \(30 values\).*--missing"):
        found = covey.analyze(table, k=1, outcome="paid")
    assert found.outcomes["paid"].values[0] == pytest.approx(table["paid"].mean())


def test_a_sure_code_is_said_with_its_count_and_its_flag():
    ages = np.r_[[999] * 4, np.arange(N - 4) % 60 + 18]
    with pytest.warns(UserWarning, match=r"999 in 'age' \(4 values\)\. \[--missing none\]"):
        assert covey.read_table({"age": ages})["age"].null_count() == 4


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["EMEA", "APAC", "NA"], {"EMEA", "APAC", "NA"}),
        (["NA", "LatAm", "EMEA", "DACH"], {"NA", "LatAm", "EMEA", "DACH"}),
        (["EU", "NA"], {"EU", "NA"}),
        (["None", "1", "2", "3 or more"], {"None", "1", "2", "3 or more"}),
        (["None", "1", "2"], {"None", "1", "2"}),
        (["AA", "Aa", "aa"], {"AA", "Aa", "aa"}),
        (["YES", "NO", "NA"], {"YES", "NO"}),
        (["LOW", "HIGH", "MID", "NA"], {"LOW", "HIGH", "MID"}),
        (["male", "female", "NA"], {"male", "female"}),
    ],
)
def test_which_words_are_levels(cells, levels):
    values, found, _ = column(cells * 20)
    assert set(values) - {None} == levels
    assert column(cells[::-1], like=[found])[0] == values[: len(cells)][::-1]


def test_na_that_is_common_among_words_is_said_and_can_be_kept():
    cells = {"region": ["Europe", "Asia", "NA"] * 20}
    assert notices(load_table(cells)) == ["changed.na"]
    assert load_table(cells, missing={"region": "none"}).frame["region"].null_count() == 0
    assert load_table(pd.DataFrame(cells, dtype="category")).frame["region"].null_count() == 0


def test_none_in_several_columns_is_how_blanks_were_saved():
    table = load_table({name: ["1", "2", "3", "None"] * 10 for name in "ab"})
    assert table.frame.null_count().row(0) == (10, 10)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["800m", "5k", "10k", "1500m"], [0.8, 5, 10, 1.5]),
        (["800m", "400m", "5km"], [800, 400, 5000]),
        (["1 M", "0.5 M", "2 M"], [1, 0.5, 2]),
        (["1 M", "50 mM", "100 mM"], [1000, 50, 100]),
        (["1T", "500B", "20M"], [1e12, 5e11, 2e7]),
        (["1T", "512GB", "256GB"], [1024, 512, 256]),
        (["2.0m", "500k", "900"], [2e6, 5e5, 900]),
        (["1.5M", "2M"], [1.5e6, 2e6]),
        (["2t", "500kg", "750kg"], [2000, 500, 750]),
    ],
)
def test_a_letter_is_a_multiple_or_a_unit_as_its_column_shows(cells, values):
    found, rule, _ = column(cells)
    assert found == pytest.approx(values)
    assert [column([cell], like=[rule])[0][0] for cell in cells] == pytest.approx(values)


@pytest.mark.parametrize(
    ("typical", "cells", "values"),
    [
        (300_000, ["2.0m", "500k", "900"], [2e6, 5e5, 900]),
        (300, ["1.2k", "80m", "0.5K"], [1200, 80, 500]),
        (1.7, ["1.75m", "2 m", "1.6"], [1.75, 2, 1.6]),
        (3000, ["800m", "5k", "1500m"], [800, 5000, 1500]),
    ],
)
def test_after_plain_numbers_a_letter_is_read_alike_alone_and_in_a_batch(typical, cells, values, tmp_path):
    fitted = {"x": typical * np.random.default_rng(0).lognormal(0, 0.3, 60)}
    model = covey.analyze(fitted, k=2, method="kmeans").model
    assert model.read({"x": cells}).frame["x"].to_list() == pytest.approx(values)
    write_archive(model, tmp_path / "model.covey")
    saved = covey.load(tmp_path)
    assert [saved.read({"x": [cell]}).frame["x"][0] for cell in cells] == pytest.approx(values)


@pytest.mark.parametrize(("share", "width"), [(0.4, 3), (0.4, 8), (0.6, 3), (0.6, 8), (0.5, 12)])
def test_missing_laboratory_values_stay_missing(share, width):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((N, width)) < share, np.nan, rng.lognormal(3, 0.6, (N, width)))
    table = read(pl.DataFrame(X, list("ABCDEFGHIJKL")[:width]).with_columns(age=rng.integers(20, 80, N)))
    assert table.frame.null_count().to_numpy().sum() == np.isnan(X).sum()


def test_a_suggestion_can_be_accepted():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((N, 3)) < 0.4, np.nan, rng.lognormal(3, 0.6, (N, 3)))
    assert "doubt.blank_is_zero" in notices(read(X))
    assert np.array_equal(read(X, types={"column_*": "blank_is_zero"}).frame.to_numpy(), np.nan_to_num(X))
    hours = {"HR": np.rint(rng.normal(0, 1.5, N)) % 24}
    assert notices(read(hours)) == ["doubt.wrapped"] and read(hours).frame["HR"].max() == 23
    assert read(hours, types={"HR": "wrapped"}).frame["HR"].abs().max() < 7
    assert read({"v": ["a;b", "a"] * 10}, types={"v": "chosen"}).derived == {"v": ["v: a", "v: b"]}


@pytest.mark.parametrize("name", ["bearing_vibration", "phase_current", "angle", "heading"])
def test_a_name_alone_wraps_nothing(name):
    values = np.r_[355, np.random.default_rng(0).gamma(1.2, 40, N).clip(0, 300)]
    assert read({name: values}).frame[name].to_list() == values.tolist()


def test_scores_and_routes_are_not_multiple_choice():
    rng, ports = np.random.default_rng(0), ["LHR", "JFK", "CDG", "SFO", "DXB", "SIN"]
    table = {
        "score": [f"{a}/{b}" for a, b in rng.poisson(1.5, (N, 2))],
        "route": ["/".join(rng.choice(ports, 2, replace=False)) for _ in range(N)],
        "trip": ["/".join(rng.choice(ports, n, replace=False)) for n in rng.integers(2, 4, N)],
        "pair": [";".join(rng.choice(ports, 2, replace=False)) for _ in range(N)],
    }
    assert not read(table).derived


@pytest.mark.parametrize("n", [40, 200])
def test_an_adjacency_matrix_is_not_merged(n):
    side = np.arange(n) % 2
    links = np.triu(np.random.default_rng(0).random((n, n)) < 0.6 * (side[:, None] == side), 1)
    assert not read((links | links.T).astype(int)).derived


def test_a_clean_table_gets_no_warning():
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(N, 3))).hstack(battery(range(1, 6), 0))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        covey.analyze(frame, k=2, method="kmeans")


@pytest.mark.parametrize(
    ("name", "codes", "labels", "role"),
    [
        ("likely", range(11), {}, "numeric"),
        ("liking", range(1, 8), {1: "Not at all", 7: "A lot"}, "ordinal"),
        ("v", range(1, 7), {1: "Farm", 2: "Shop", 3: "Mill", 4: "Mine"}, "nominal"),
        ("v", [11, 23, 45, 52], {}, "nominal"),
        ("v", range(1, 41), {}, "nominal"),
        ("region", range(1, 6), {}, "nominal"),
    ],
)
def test_what_spss_calls_nominal(name, codes, labels, role, tmp_path):
    frame = pd.DataFrame({"x": np.sin(np.arange(10 * len(codes))), name: list(codes) * 10})
    about = {"variable_measure": {name: "nominal"}, "variable_value_labels": {name: labels} if labels else {}}
    pyreadstat.write_sav(frame, tmp_path / "s.sav", **about)
    found = load_table(tmp_path / "s.sav").columns[name]
    assert (found.role, found.missing) == (role, 0)


def test_a_labelled_nine_is_missing_only_if_its_label_or_a_known_scale_says_so(tmp_path):
    labels = {
        "school": {1: "Primary", 2: "Secondary", 3: "Bachelor", 9: "PhD"},
        "often": {1: "Never", 2: "Sometimes", 3: "Always", 9: "Pass"},
    }
    frame = pd.DataFrame({name: [1, 2, 3, 9] * 10 for name in labels})
    pyreadstat.write_sav(frame, tmp_path / "s.sav", variable_value_labels=labels)
    with pytest.warns(UserWarning, match=r"'often', 'Pass' counted as missing \(10 values\)"):
        assert covey.read_table(tmp_path / "s.sav").row(3) == ("PhD", None)
