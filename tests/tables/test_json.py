"""JSON in every layout, and Python's own objects, keep their numbers and their rows."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import covey
from covey.tables.files.parts import Parts
from covey.tables.files.source import load_sheet
from covey.tables.read import load_table
from tests.tables.samples import doubts

N = 30
NUMBERS = pd.DataFrame(np.random.default_rng(0).normal(size=(N, 4)).round(3), columns=list("abcd"))
INDEXES = {
    "positions": range(N),
    "shuffled": np.random.default_rng(0).permutation(2 * N)[:N],
    "ids": np.arange(N) * 7 + 5000,
    "names": [f"town{at}" for at in range(N)],
    "dates": pd.date_range("2024-01-01", periods=N),
}


@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "values", "table", "lines"])
@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("mixed", [False, True])
def test_every_layout_of_pandas_reads_the_right_way_round(load, orient, index, mixed):
    frame = (NUMBERS.assign(kind=["x", "y"] * 15) if mixed else NUMBERS).set_axis(INDEXES[index])
    layout = {"orient": "records", "lines": True} if orient == "lines" else {"orient": orient}
    table = load(frame.to_json(date_format="iso", **layout))
    assert table.frame[:, -frame.shape[1] :].rows() == list(frame.itertuples(index=False, name=None))
    if orient in ("columns", "index", "split", "table") and index in ("ids", "names", "dates"):
        assert table.frame.width == frame.shape[1] + 1
        assert table.columns[table.frame.columns[0]].role == "id"
    elif index == "positions":
        assert table.frame.width == frame.shape[1]
    ambiguous = orient in ("columns", "index") and index == "names" and not mixed
    assert ("--transpose" in doubts(table)) == ambiguous


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_types_show_the_rows_of_a_wide_table(load, orient):
    frame = NUMBERS.T.add_prefix("v").assign(**{f"n{at}": [at, 2, 3, 5] for at in range(6)})
    assert load(frame.to_json(orient=orient)).frame.shape == (4, N + 7)


@pytest.mark.parametrize(
    "frame",
    [
        NUMBERS[:20].T.add_prefix("v").reset_index(drop=True),
        NUMBERS[:3].reset_index(drop=True),
        NUMBERS[:5].assign(n=range(5)).set_axis(list("vwxyz"))[["a", "b", "n"]],
        NUMBERS[:2].assign(kind="x").set_axis(list("yz")),
    ],
    ids=["wide", "square", "whole", "words"],
)
@pytest.mark.parametrize("orient", ["columns", "index"])
def test_small_tables_read_the_right_way_round(load, frame, orient):
    read = load(frame.to_json(orient=orient)).frame
    assert read[list(frame)].rows() == list(frame.itertuples(index=False, name=None))


@pytest.mark.parametrize("n_rows", [8, N])
def test_an_array_with_named_rows_is_not_turned_without_a_warning(load, n_rows):
    table = load(pd.DataFrame(NUMBERS.to_numpy(), INDEXES["names"])[:n_rows].to_json())
    assert table.n_rows == n_rows or (n_rows < N and "--transpose" in doubts(table))


def test_a_stray_word_does_not_turn_a_table(load):
    frame = NUMBERS.astype(object)
    frame.loc[3, ["a", "b"]] = "n/a"
    assert load(frame.to_json()).frame.shape == (N, 4)


@pytest.mark.parametrize("orient", ["columns", "index"])
@pytest.mark.parametrize("n_rows", [1, 5, N])
def test_a_models_columns_show_the_layout_of_new_rows(load, orient, n_rows):
    text = NUMBERS.set_axis(INDEXES["names"])[:n_rows].to_json(orient=orient)
    table = load(text, like=list(load_table(NUMBERS).columns.values()))
    assert np.array_equal(table.frame.to_numpy(), NUMBERS[:n_rows]) and not doubts(table)


def test_an_ambiguous_layout_can_be_turned(load):
    text = NUMBERS.set_axis(INDEXES["names"]).to_json()
    assert np.array_equal(load(text, transpose=True).frame[:, 1:].to_numpy(), NUMBERS.T)


@pytest.mark.parametrize("before", ["// by us\n", "# by us\n\n# today\n", "/* by\nus */ ", "```json\n"])
@pytest.mark.parametrize("lines", [False, True])
def test_json_after_a_comment(load, before, lines):
    text = before + NUMBERS.to_json(orient="records", lines=lines) + "\n```\n" * ("`" in before)
    assert np.array_equal(load(text).frame.to_numpy(), NUMBERS)


@pytest.mark.parametrize("other", [2, None, "n/a", "unknown"])
@pytest.mark.parametrize("kind", [float, Decimal, np.float64, "json", "pandas"])
def test_a_number_is_never_parsed_again(load, kind, other):
    numbers = [318, 3.771, 250, 1.125, 2.375, 120] * 2
    cells = [kind(str(x)) if callable(kind) and x % 1 else x for x in numbers] + [other]
    if kind == "json":
        table = load(json.dumps([{"y": cell} for cell in cells]))
    else:
        table = load_table(pd.DataFrame({"y": cells}, dtype=object) if kind == "pandas" else {"y": cells})
    assert table.frame["y"].to_list() == [*numbers, other if other == 2 else None]


@pytest.mark.parametrize(
    "cells",
    [
        [2**62 + 1, None, np.int8(3)],
        [date(1, 2, 3), None, date(9999, 12, 31)],
        [datetime(800, 1, 2, 3), datetime(2024, 1, 1)],
        [time(1, 2), time(23, 0)],
        [timedelta(days=2), None],
    ],
)
def test_objects_keep_their_type(cells):
    assert load_sheet({"v": cells})[1].frame["v"].to_list() == cells


def test_huge_integers_keep_their_digits_and_their_size():
    _, sheet = load_sheet({"v": [10**30 + 1, float("nan"), 7]})
    assert sheet.frame["v"].to_list() == [str(10**30 + 1), None, "7"]
    assert sheet.stored["v"].to_list() == [1e30, None, 7]


def test_an_integer_index_names_the_rows_unless_it_numbers_them():
    for frame in (NUMBERS[NUMBERS["a"] > 0], NUMBERS.sort_values("a"), NUMBERS[20:], NUMBERS.sample(5)):
        assert not load_sheet(frame)[1].labels
    assert not load_sheet(pd.DataFrame({"x": np.arange(50_000.0)}).sample(100, random_state=0))[1].labels
    for ids in (range(101, 101 + N), 500 + 7 * np.arange(N), np.arange(N) * 7919 + 3):
        table = load_table(NUMBERS.set_axis(ids))
        assert table.row_ids.to_list() == list(ids)
    found = covey.analyze(frame := NUMBERS.set_axis(INDEXES["ids"]), k=2, method="kmeans")
    assert np.array_equal(found.predict(frame), found.labels) and len(found.used) == 4
    assert np.array_equal(found.predict(NUMBERS), found.labels)


def test_the_later_parts_of_a_dask_frame_gain_no_ids():
    parts = Parts(dd.from_pandas(pd.DataFrame({"x": np.arange(3000.0)}), 3))
    assert [task.compute() for task in parts.map(lambda part: part.frame.columns)] == [["x"]] * 3
