"""What the cells of a column mean."""

from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covey.tables.read import load_table
from covey.tables.table import Role
from covey.text import InputError
from tests.tables.samples import column, doubts


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "-$3", "($4.25)", "$-5", "$(6)"], [1200.5, -3, -4.25, -5, -6]),
        (["58.1%", "2 %", ".5%"], [58.1, 2, 0.5]),
        (["1.234,5 €", "7,25 €", "1 234 €"], [1234.5, 7.25, 1234]),
        (["1,234,567", "12,34,567", "1'234", "8"], [1234567, 1234567, 1234, 8]),
        (["１２", "−3", "4-", "+5", "1E3"], [12, -3, -4, 5, 1000]),
        (["12 kg", "7kg", "9"], [12, 7, 9]),
        (["1.5万元", "2亿元", "300元"], [15_000, 2e8, 300]),
        (["€1.5M", "€200K", "€0"], [1.5e6, 2e5, 0]),
        (["1", "NA", "?", "#DIV/0!", " ", "-", "None", "2"], [1, None, None, None, None, None, None, 2]),
        (["1,5E-3", "2,25"], [0.0015, 2.25]),
        (["1.5千", "2百万", "3千万", "12万元"], [1500, 2e6, 3e7, 120_000]),
        (["$1.5m", "$2 billion", "$300k"], [1.5e6, 2e9, 3e5]),
        (["5m", "200m"], [5, 200]),
        (["74.0°W", "151.2°E", "0.1°W"], [-74, 151.2, -0.1]),
        (["3:45", "25:10", "1:02:10", "2 days 00:00:05"], [225, 1510, 3730, 172_805]),
        (["-1 days +23:00:00", "-0:30:00", "0 days 00:00:01.5"], [-3600, -1800, 1.5]),
        (["300 g", "2.5 kg", "400 grams", "1 lb"], [300, 2500, 400, 453.59237]),
        (["500克", "2斤", "1.5千克", "3公斤"], [500, 1000, 1500, 3000]),
        (["12 fl oz", "8 fl oz"], [12, 8]),
        (["250 ms", "1.5 s", "40ms"], [250, 1500, 40]),
        (["20°C", "25 ℃", "32°F"], [20, 25, 0]),
        (["$5", "7 USD", "9"], [5, 7, 9]),
        (["5'7", "6'2\"", "5' 11"], [67, 74, 71]),
    ],
)
def test_numbers(cells, values):
    found, _, table = column(cells)
    assert found == values
    assert not doubts(table)


@pytest.mark.parametrize(
    ("stray", "what"),
    [
        ("twelve", "not a number"),
        ("1,2,3", "not a number"),
        ("5 cm", "not a"),
        ("inf", "infinite"),
        ("84406B", "not a"),
    ],
)
def test_a_stray_cell_is_a_reported_missing_value(stray, what):
    values, found, table = column([f"{i}.5 kg" for i in range(9)] + [stray])
    assert (found.role, values[-2:]) == ("numeric", [8.5, None])
    assert "row 10" in doubts(table) and what in doubts(table)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["80 m²", "1000 sq ft", "95㎡", "100 Sq. Ft.", "7 m^2"], [80, 92.90304, 95, 9.290304, 7]),
        (["900 sq ft", "2 square yards", "850 sqft", "1 acre", "5 sq ft"], [900, 18, 850, 43_560, 5]),
        (["90平米", "120平方米", "3亩", "88平米"], [90, 120, 2000, 88]),
        (["1 L", "2 cubic metres", "500 cm³", "3 l"], [1, 2000, 0.5, 3]),
    ],
)
def test_areas_and_volumes_are_converted(cells, values):
    found, _, table = column(cells)
    assert found == pytest.approx(values, rel=1e-12)
    assert not doubts(table)


def test_a_bare_number_among_several_units_is_not_guessed():
    values, _, table = column(["300 g", "2 kg", "5", "400 g", "1 kg", "250 g"])
    assert values == [300, 2000, None, 400, 1000, 250] and "row 3" in doubts(table)


def test_two_currencies_are_refused_by_row():
    with pytest.raises(InputError, match=r"another currency on row 3 \('€7'\)"):
        column(["$5", "$6", "€7"])
    assert column(["$5", "$6", "€7"], types={"v": "text"})[0] == ["$5", "$6", "€7"]


@pytest.mark.parametrize("copies", [1, 30_000])
@pytest.mark.parametrize("whole_first", [True, False])
def test_a_point_beside_whole_hundreds_marks_thousands(load, copies, whole_first):
    cells = ["3.771", "1.200"] * copies
    cells = ["318"] * 400 + cells if whole_first else [*cells, "318"]
    table = load("a\tb\n" + "".join(f"{cell}\t1.957\n" for cell in cells))
    assert set(table.frame["a"]) == {318, 3771, 1200} and set(table.frame["b"]) == {1957}
    assert "mark thousands" in doubts(table)


def test_three_decimals_stay_decimals():
    assert column(["3.771", "318", "2.5"])[0] == [3.771, 318, 2.5]
    assert column(["3.771", "0", "1.204"])[0] == [3.771, 0, 1.204]
    values, _, table = column(["3.771", "3", "1.204"])
    assert values == [3.771, 3, 1.204] and "mark decimals" in doubts(table)


def test_south_is_not_a_plural():
    assert column(["40.7N", "33.9S", "51.5N"])[0] == [40.7, None, 51.5]


def test_huge_values_of_both_signs_are_missing():
    assert column([1e308, -1e308, 1.5, 2.5])[0] == [None, None, 1.5, 2.5]


def test_ambiguous_numbers(load):
    table = load('a,b\nx,"1,234"\ny,567\n')
    assert table.frame["b"].to_list() == [1234, 567] and "line 2" in doubts(table)
    table = load("a;b\nx;1.234\ny;567\n")
    assert table.frame["b"].to_list() == [1234, 567] and "line 2" in doubts(table)
    table = load("a;b\n0,5;1.234\n1,25;2.500\n")
    assert table.frame["b"].to_list() == [1234, 2500] and not doubts(table)
    table = load("a;b\nx;1.234\ny;567\n", decimal=".")
    assert table.frame["b"].to_list() == [1.234, 567] and not doubts(table)


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24", "31 January 2024"),
        *("Jan 31, 2024", "Wed, January 31st, 2024", "2024年1月31日", "2024-01-31 00:00:00", "31JAN2024"),
    ],
)
def test_dates(spelling):
    values, found, table = column([spelling, "2023-05-06", "n/a"])
    assert (values, found.role) == ([date(2024, 1, 31), date(2023, 5, 6), None], "date")
    assert not doubts(table)


def test_times_and_dates_as_numbers():
    moments = ["2024-01-31T10:30:00+02:00", "1/31/2024 8:30 AM", "2024-01-31 20:30:15.5"]
    assert column(moments)[0] == [
        *[datetime(2024, 1, 31, 8, 30)] * 2,
        datetime(2024, 1, 31, 20, 30, 15, 500_000),
    ]
    assert column([20240131, 45323], "order_date")[0] == [date(2024, 1, 31), date(2024, 2, 1)]


@pytest.mark.parametrize(
    "cell", ["2024年1月31日 15时20分", "2024/1/31 下午3:20", "2024/01/31 3:20:00 PM GMT+8"]
)
def test_times_from_forms(cell):
    assert column([cell])[0] == [datetime(2024, 1, 31, 15, 20)]


def test_new_times_are_on_the_models_clock():
    cells = ["2024-01-31 02:00:00+05:30", "2024-02-01 03:00:00+05:30"]
    values, local, _ = column(cells)
    assert values[0] == column(cells, like=[local])[0][0] == datetime(2024, 1, 31, 2)
    _, worldwide, _ = column([cells[0], "2024-02-01T03:00:00Z"])
    for model in (worldwide, replace(local, unit="")):  # the second is as format 1 stores it
        assert column(cells, like=[model])[0][0] == datetime(2024, 1, 30, 20, 30)


def test_short_dates():
    assert column(["1921", "2020-05-01", "1999-03"])[0] == [
        date(1921, 1, 1),
        date(2020, 5, 1),
        date(1999, 3, 1),
    ]
    assert column(["3/14/48", "1/1/05"], "Date of birth")[0] == [date(1948, 3, 14), date(2005, 1, 1)]
    assert column(["3/14/48", "1/1/05"], "due")[0][0] == date(2048, 3, 14)


def test_only_dates_that_are_all_the_first_are_monthly():
    assert column(["1/2/2010", "1/3/2010"])[0] == [date(2010, 2, 1), date(2010, 3, 1)]
    assert column(["12/1/2010", "12/2/2010"])[0] == [date(2010, 12, 1), date(2010, 12, 2)]


def test_ambiguous_dates():
    values, _, table = column(["01/02/2024", "03/04/2024"])
    assert values[0] == date(2024, 1, 2) and "row 1" in doubts(table)
    values, _, table = column(["01/02/2024", "03/04/2024"], day_first=True)
    assert values[0] == date(2024, 2, 1) and not doubts(table)


def test_rarer_column_types():
    assert column(pd.Categorical(["a", "b", "a"]))[0] == ["a", "b", "a"]
    assert column(pl.Series([5, 70, 900], dtype=pl.Int128))[0] == [5, 70, 900]


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 30], dtype="Int64"),
            "mixed": [1, "2.5", None],
            "grade": pd.Categorical(["b", "z", None], ["z", "b"], ordered=True),
            "code": pd.Categorical([5, 7, 5]),
            "when": pd.to_datetime(["2024-01-31", None, "2024-02-01"]).tz_localize("Asia/Shanghai"),
            "took": pd.to_timedelta([1, 2, None], unit="min"),
            "money": [Decimal("1.5"), Decimal(2), None],
            7: [["a"], ["b"], ["c"]],
        },
        index=["a", "b", "c"],
    )
    table = load_table(frame)
    roles = ["id", "numeric", "numeric", "ordinal", "nominal", "date", "numeric", "numeric", "id"]
    assert [found.role for found in table.columns.values()] == roles
    assert table.frame.row(0) == ("a", 1, 1.0, "b", "5", datetime(2024, 1, 31), 60, 1.5, "['a']")
    assert table.numbers("grade")[:2].tolist() == [1, 0]


def test_arrays_and_frames_agree_and_are_left_alone():
    X = np.array([[1.5, 2], [np.nan, np.nan], [3.5, np.inf]])
    before = X.copy()
    for source in (X, X.astype("f4"), np.asfortranarray(X), X.tolist(), pl.DataFrame(X), pd.DataFrame(X)):
        assert load_table(source).frame.rows() == [(1.5, 2), (None, None), (3.5, None)]
    np.testing.assert_array_equal(X, before)
    for source in (None, [], np.zeros((2, 2, 2)), [[1, 2], [3]]):
        with pytest.raises(InputError, match="table"):
            load_table(source)


PIECES = [*" .,-%$()/:eEk万0012399", "NA", "inf", "Jan", "2024", "1e999", "yes", *"'mB°S", " days", "下午"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=1, max_size=5),
    st.sampled_from([None, *list(Role)[:-2]]),
)
def test_any_cells_read_the_same_way_again(cells, role):
    try:
        values, found, _ = column(cells, types=role and {"v": role})
    except InputError as error:
        assert str(error).startswith("Column 'v'")
    else:
        if found.role != "constant":
            assert column(cells, like=[found])[0] == values
