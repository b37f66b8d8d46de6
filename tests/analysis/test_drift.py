"""New rows against the fitted table."""

import datetime as dt

import numpy as np
import polars as pl
import pytest

import covey
from covey.text import InputError
from tests.analysis import examples


def rows(seed, sizes=(1200, 800)):
    rng = np.random.default_rng(seed)
    group, n = np.repeat([0, 1], sizes), sum(sizes)
    return pl.DataFrame(
        {
            "income": rng.normal(30 + 40 * group, 4),
            "age": rng.normal(40, 8, n),
            "refunds": rng.exponential(50, n) * (rng.random(n) < 0.3),
            "plan": rng.choice(["basic", "plus", "pro"], n),
        }
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    found = covey.analyze(rows(0), k=2, method="kmeans", weights={"income": 9})
    return covey.load(found.save(tmp_path_factory.mktemp("drift")))


@pytest.mark.parametrize("sizes", [(1200, 800), (18, 12)])
def test_rows_from_the_same_source_have_not_moved(model, sizes):
    assert not [moved for seed in range(1, 11) for moved in model.drift(rows(seed, sizes)).moved]


def test_the_fitted_table_has_no_shift(model):
    drift = model.drift(rows(0))
    assert drift.columns["shift"].max() == pytest.approx(0)
    assert drift.clusters["then"].to_list() == drift.clusters["now"].to_list() == [0.6, 0.4]


def test_shares_and_the_column_that_moved(model):
    new = rows(1, (300, 700))
    drift = model.drift(new)
    assert drift.clusters["now"].to_list() == [0.3, 0.7]
    assert drift.moved == ["income"]
    first = drift.columns.row(0, named=True)
    assert (first["then"], first["now"]) == pytest.approx((rows(0)["income"].mean(), new["income"].mean()))
    values = np.sort(rows(0)["income"])
    edges = np.r_[-np.inf, (values[200::200] + values[201::200]) / 2, np.inf]
    now = np.histogram(new["income"], edges)[0] / 1000
    assert first["shift"] == pytest.approx((now - 0.1) @ np.log(now / 0.1), rel=0.02)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"plan": pl.col("plan").replace("pro", "basic")}, "'plan' has moved: '"),
        (
            {"plan": pl.when(pl.col("age") > 38).then(pl.lit("new")).otherwise("plan")},
            "new levels went from 0%",
        ),
        ({"age": pl.when(pl.int_range(pl.len()) % 2 == 0).then("age")}, "missing values went from 0% to 50%"),
        ({"age": 3 * pl.col("age") - 80}, "'age' has moved"),
        ({"refunds": 1000 * pl.col("refunds") + 1}, "'refunds' has moved: its mean"),
    ],
)
def test_each_kind_of_change_is_put_in_words(model, change, said):
    drift = model.drift(rows(1).with_columns(**change))
    assert drift.moved == list(change)
    assert said in repr(drift)


def test_a_table_in_parts_gives_the_same(model, tmp_path):
    new = rows(1, (300, 700))
    for at, part in enumerate(new.iter_slices(400)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    whole, parts = model.drift(new), model.drift(tmp_path)
    assert parts.clusters.equals(whole.clusters)
    for name in ("shift", "now"):
        assert parts.columns[name].to_list() == pytest.approx(whole.columns[name].to_list())


def test_a_model_of_the_first_release_says_why_it_cannot():
    old = covey.load(examples.PENGUINS.parents[1] / "tests/analysis/format-1/kmeans.covey")
    with pytest.raises(InputError, match="Analyse the table again"):
        old.drift(examples.PENGUINS)


def test_dates_and_ordered_words_move_in_their_own_terms():
    days = pl.date_range(dt.date(2020, 1, 1), dt.date(2020, 1, 1) + dt.timedelta(199), eager=True)
    table = pl.DataFrame({"joined": days, "size": ["small", "medium", "large", "large"] * 50})
    types = {"size": ["small", "medium", "large"]}
    model = covey.analyze(table, k=2, method="kmeans", types=types, columns="joined,size").model
    said = repr(model.drift(table.with_columns(pl.col("joined").dt.offset_by("366d"), size=pl.lit("small"))))
    assert "from 2020-04-09 to 2021-04-10" in said
    assert "'small' went from 25% to 100%" in said
