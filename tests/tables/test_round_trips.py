"""Rarer types and cells, from each kind of source through to the saved results and back."""

from datetime import datetime, timedelta, timezone

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import covey
from covey.tables.files.exported import RESULT_COLUMNS
from covey.tables.read import load_table

GROUP = np.arange(60) // 30
FRAME = pd.DataFrame(
    {
        "x": GROUP * 9 + np.random.default_rng(0).normal(size=60),
        "took": pd.to_timedelta(GROUP * 1800 + np.arange(60) - 5, unit="min"),
        "month": pd.period_range("2020-01", periods=60, freq="M"),
        "quarter": pd.period_range("2020-01", periods=60, freq="Q"),
        "seen": pd.date_range("2024-01-01 02:00", periods=60, tz="+05:30"),
        "tier": pd.Categorical.from_codes(GROUP + np.arange(60) % 2, ["z", "m", "a", "unused"], ordered=True),
    }
)


def saved(path, write):
    write(path)
    return path


SOURCES = {
    "pandas": lambda _: FRAME,
    "arrow": lambda _: pa.table(FRAME),
    "parquet": lambda folder: saved(folder / "t.parquet", FRAME.to_parquet),
    "feather": lambda folder: saved(folder / "t.arrow", FRAME.to_feather),
    "folder": lambda folder: saved(folder / "parts", dd.from_pandas(FRAME, 2).to_parquet),
    "dask": lambda _: dd.from_pandas(FRAME, 2),
    "dask from parquet": lambda folder: dd.read_parquet(saved(folder / "t.parquet", FRAME.to_parquet)),
}


@pytest.mark.parametrize("source", SOURCES)
def test_durations_periods_offsets_and_ordered_categories(tmp_path, source):
    table = SOURCES[source](tmp_path)
    found = covey.analyze(table, k=2, method="kmeans")
    read = found.table
    assert [column.role for column in read.columns.values()] == [*["numeric"] * 2, *["date"] * 3, "ordinal"]
    assert read.columns["tier"].levels == ("z", "m", "a", "unused")
    assert read.frame["took"].min() == -300 and read.frame["seen"].min() == datetime(2024, 1, 1, 2)
    assert str(read.frame["quarter"].max()).startswith("2034-10-01")
    assert found.profiles.summaries["took"].text(93_780) == "26:03:00"

    found.save(tmp_path / "out")
    model, labels = covey.load(tmp_path / "out"), np.asarray(found.labels)
    assert len(set(zip(labels, GROUP, strict=True))) == 2
    as_text = load_table(saved(tmp_path / "t.csv", FRAME.to_csv))
    assert all(
        np.array_equal(as_text.numbers(name), load_table(FRAME).numbers(name)) for name in FRAME.columns[1:5]
    )
    for new in (table, FRAME, tmp_path / "t.csv", next(tmp_path.glob("out/clusters*"))):
        np.testing.assert_array_equal(np.asarray(model.predict(new)), labels)


def test_escaped_cells_read_back_as_they_were(tmp_path):
    cells = ["=1+2", "'=1+2", "''@a", "'tis", "-5", "'-5", "- dash", "+44 20 7946", "@ann", "a"]
    frame = pl.DataFrame({"=note": cells, "x": [1.0, 1.1, 1.2, 1.3, 1.4, 9, 9.1, 9.2, 9.3, 9.4]})
    covey.analyze(frame, k=2, method="kmeans", columns="x").save(tmp_path)
    written = pl.read_csv(tmp_path / "clusters.csv")
    assert written["'=note"][0] == "'=1+2"
    table = load_table(tmp_path / "clusters.csv")
    assert table.cells()["=note"].to_list() == table.frame["=note"].to_list() == cells

    written.drop(RESULT_COLUMNS).write_csv(tmp_path / "own.csv")
    assert load_table(tmp_path / "own.csv").cells()["'=note"].equals(written["'=note"])


@pytest.mark.parametrize("source", ["pandas", "parquet"])
def test_saved_rows_keep_their_offsets_and_periods(tmp_path, source):
    periods = {
        one: pd.period_range("1969-02", periods=60, freq=one) for one in ("Q-MAR", "Y-JUN", "W-TUE", "D")
    }
    zones = {
        one: FRAME["seen"].dt.tz_convert(one) for one in ("UTC-03:00", "Europe/Paris", "dateutil/Asia/Tokyo")
    }
    frame = FRAME.assign(**periods, **zones)
    frame.loc[3, ["quarter", "seen"]] = None
    table = frame if source == "pandas" else saved(tmp_path / "t.parquet", frame.to_parquet)
    covey.analyze(table, k=2, method="kmeans", columns="x").save(tmp_path / "out")
    written = pl.read_csv(tmp_path / "out" / "clusters.csv", infer_schema=False)
    expected = pl.read_csv(frame.to_csv().encode(), infer_schema=False)
    for name in ("month", "quarter", "seen", *periods):
        assert written[name].to_list() == expected[name].to_list()
    for name in zones:
        assert pd.Timestamp(written[name][0]).isoformat() == frame[name][0].isoformat()


def test_one_row_of_rarer_types_gets_its_label():
    frame = FRAME.assign(seen=FRAME["seen"].dt.tz_convert(timezone(timedelta(hours=5.5), "Delhi")))
    found = covey.analyze(frame, k=2, method="kmeans")
    assert found.table.frame["seen"].min() == datetime(2024, 1, 1, 2)
    for at in (7, 50):
        for row in (frame.iloc[at], frame.iloc[at].to_dict()):
            read = found.model.read(row)
            assert found.model.predict(row) == found.labels[at]
            assert all(read.numbers(name) == found.table.numbers(name)[at] for name in found.used)
