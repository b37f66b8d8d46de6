"""What the cells of a column mean, and what the column is for."""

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

RNG = np.random.default_rng(0)
N = 60


def column(cells, name="v", **options):
    table = load_table({"first": [0.5] * len(cells), name: cells}, **options)
    return table.frame.get_column(name).to_list(), table.columns[name], table


def doubts(table):
    return " ".join(decision.text for decision in table.decisions if decision.is_doubt)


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


def test_a_bare_number_among_several_units_is_not_guessed():
    values, _, table = column(["300 g", "2 kg", "5", "400 g", "1 kg", "250 g"])
    assert values == [300, 2000, None, 400, 1000, 250] and "row 3" in doubts(table)


def test_two_currencies_are_refused_by_row():
    with pytest.raises(ValueError, match=r"another currency on row 3 \('€7'\)"):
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


def some(*levels):
    return [levels[i % len(levels)] for i in range(N)]


DISTINCT = (RNG.permutation(5000)[:N] + 100).tolist()


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        *[
            (name, DISTINCT, "id")
            for name in ("ID", "CustomerID", "userid", "order_no", "客户编号", "用户ID", "zip")
        ],
        *[
            (name, DISTINCT, "numeric")
            for name in ("income", "paid", "uric_acid", "no_of_visits", "v", "人口")
        ],
        *[
            (name, some(*range(536_365, 536_385)), "id")
            for name in (
                "InvoiceNo",
                "Order #",
                "CLIENTNUM",
                "StockCode",
                "Customer",
                "用户",
                "customer_id_x",
            )
        ],
        *[(name, some(*range(90_210, 90_230)), "nominal") for name in ("zip5", "Zip Code (US)", "postal_cd")],
        *[
            (name, [13_800_138_000 + i for i in DISTINCT], "id")
            for name in ("home_phone", "联系方式", "手机")
        ],
        *[
            (name, some(*range(5, 25)), "numeric")
            for name in (
                "MPG.city",
                "YearsInCurrentJob",
                "n_species",
                "order_num",
                "Mobile",
                "ID count",
            )
        ],
        *[(name, DISTINCT, "numeric") for name in ("Lines of code", "信号", "Medicaid", "LOAN")],
        *[(name, DISTINCT, "id") for name in ("level_0", "Unnamed: 0.1", "__index_level_0__")],
        ("Miles to date", [20_000 + i for i in DISTINCT], "numeric"),
        ("phone", some("382-4657", "371-7191", "358-1921"), "id"),
        ("v", some("ann@example.com", "bob@example.com"), "id"),
        ("v", some(0.3, 0.1 + 0.2), "constant"),
        ("v", [100 + 1.4e-14 * (i % 15) for i in range(N)], "constant"),
        ("price index", DISTINCT, "numeric"),
        ("密度", RNG.random(N).tolist(), "numeric"),
        ("v", [10**18 + 7 * i for i in DISTINCT], "id"),
        ("timestamp", [10**18 + 7 * i for i in DISTINCT], "numeric"),
        ("v", [f"{i:05d}" for i in DISTINCT], "id"),
        ("v", [f"C{i}" for i in DISTINCT], "id"),
        ("month", some(*[f"{i:02d}" for i in range(1, 13)]), "numeric"),
        ("store_id", some(11, 12, 13), "nominal"),
        ("Region", some(1, 2, 3), "nominal"),
        ("渠道", some(1, 2, 3), "nominal"),
        ("satisfaction", some(1, 2, 3, 4, 5), "ordinal"),
        ("v", some("Low", "high", "Medium"), "ordinal"),
        ("v", some("本科", "高中", "硕士"), "ordinal"),
        ("v", some("0", "1", "2", "3+"), "ordinal"),
        ("v", some("18-25", "26-35", "36+"), "ordinal"),
        ("v", some("01", "02", "03"), "nominal"),
        ("v", np.array(DISTINCT) + 10**18, "id"),
        ("v", [i * 10 ** (i % 14) for i in DISTINCT], "numeric"),
        ("v", some("1A", "1B", "2A"), "nominal"),
        ("v", some("red", "green", "None"), "nominal"),
        ("v", some(0, 1), "nominal"),
        ("v", some(1, *[0] * 9), "asymmetric"),
        ("v", some("是", *["否"] * 9), "asymmetric"),
        ("v", some(True, *[False] * 9), "asymmetric"),
        ("v", [f"We liked room {i} very much, and will certainly come back" for i in DISTINCT], "text"),
        ("v", some(0.1), "constant"),
        ("v", some(None), "constant"),
        ("v", some("a", "A "), "constant"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_roles(name, cells, role):
    assert column(cells, name)[1].role == role


def test_a_first_column_that_counts_or_names_the_rows_is_their_id():
    assert load_table({"n": list(range(1, 31)), "x": RNG.random(30)}).row_ids.name == "n"
    assert load_table({"城市": ["北京", "上海", "哈尔滨"], "x": [1.5, 2, 3]}).row_ids.name == "城市"
    assert load_table({"": DISTINCT, "x": RNG.random(N)}).row_ids.name == "column_1"
    assert load_table({"age": list(range(1, 31)), "x": RNG.random(30)}).row_ids is None


def test_row_names_are_ids_whatever_their_type():
    x = RNG.random(N)
    for index in (pd.Index(DISTINCT, name="buyer"), pd.date_range("2024", periods=N), x + 1962):
        frame = pd.DataFrame({"x": x}, index=index)
        assert [found.role for found in load_table(frame).columns.values()] == ["id", "numeric"]
    assert load_table({"": x + 1962, "x": x}).row_ids.name == "column_1"
    assert load_table({"Subject": some(*range(1, 21)), "x": x}).row_ids.name == "Subject"


@pytest.mark.parametrize(
    "steps",
    [
        "Very dissatisfied|Somewhat dissatisfied|Neither satisfied nor dissatisfied|Satisfied|Very satisfied",
        "Strongly disagree|Disagree|Slightly disagree|Neither|Agree|Strongly agree",
        "Not at all important|Not very important|Slightly important|Very important|Extremely important",
        "Not at all|A little|Moderately|Quite a bit|Extremely",
        "完全不符合|比较不符合|不太符合|一般|比较符合|符合|非常符合",
        "3 days|6-12 months|1-2 years|>5 years",
        "512MB|8GB|1TB",
    ],
)
def test_ratings_and_bands_are_put_in_order(steps):
    steps = steps.split("|")
    values, found, table = column(some("Don't know", *sorted(steps)))
    assert (found.role, list(found.levels), values[0]) == ("ordinal", steps, None)
    assert "Don't know" in doubts(table)


def test_levels_merge_and_order():
    values, found, _ = column(["New York", "new  york", "New York ", "Rome", "ROME.", "Rome", "N/A"])
    assert (values, found.levels) == (["New York"] * 3 + ["Rome"] * 3 + [None], ("New York", "Rome"))
    assert column(some("NA", "EU", "APAC"), "region")[1].missing == 0
    assert column(some("High", "Low", "Medium"))[2].numbers("v")[:3].tolist() == [2, 0, 1]


def test_types_override():
    assert column(DISTINCT, "id", types={"id": "numeric"})[1].role == "numeric"
    assert column(["007", "010"], types={"v": "numeric"})[0] == [7, 10]
    assert column(["b", "c", "a"], types={"v": ["c", "b", "a"]})[2].numbers("v").tolist() == [1, 0, 2]
    for types, message in [
        ({"frist": "id"}, "Did you mean 'first'"),
        ({"v": "numerc"}, "Did you mean 'numeric'"),
        ({"v": "numeric"}, "row 1 has 'a'"),
        ({"v": "asymmetric"}, "3 different values"),
    ]:
        with pytest.raises(ValueError, match=message):
            column(["a", "b", "c"], types=types)


class TestNewRows:
    OLD = load_table(
        {
            "Region": some(1, 2, 3),
            "seat": some("1A", "2B", "3C"),
            "size": some("S", "M", "L"),
            "member": some(True, False),
            "day": some("31/01/2024", "05/03/2024"),
            "price": some("1,5", "2,25", "7"),
        }
    )
    NEW = (
        ("Region", "2.0"),
        ("seat", "2b"),
        ("size", "l"),
        ("member", "TRUE"),
        ("day", "1/2/24"),
        ("price", "1,234"),
    )

    def load(self, cells):
        return load_table({name: [cell] for name, cell in cells}, like=list(self.OLD.columns.values()))

    def test_one_row_is_read_as_before(self):
        table = self.load([("extra", 1), *((f" {name.upper()}", cell) for name, cell in reversed(self.NEW))])
        assert table.frame.row(0) == (2, "2B", "L", "true", date(2024, 2, 1), 1.234)
        assert table.numbers("size").tolist() == [2]

    @pytest.mark.parametrize("code", [2, 2.0, "2"])
    def test_codes(self, code):
        assert self.load([*self.NEW, ("Region", code)]).words("Region").to_list() == ["2"]

    @pytest.mark.parametrize("yes", [True, 1, "yes"])
    def test_flags(self, yes):
        assert self.load([*self.NEW, ("member", yes)]).words("member").to_list() == ["true"]

    @pytest.mark.parametrize("missing", [None, np.nan, "NA"])
    def test_empty_columns(self, missing):
        table = self.load([(name, missing) for name, _ in self.NEW])
        assert [found.missing for found in table.columns.values()] == [1] * 6
        assert np.isnan([table.numbers(name) for name in ("size", "day", "price")]).all()

    def test_a_series_is_one_row(self):
        like = list(self.OLD.columns.values())
        row = pd.Series(dict(self.NEW), name="Ann")
        assert load_table(row, like=like).frame.equals(self.load(self.NEW).frame)
        assert load_table(row, like=like[-1:]).frame.rows() == [(1.234,)]
        assert load_table(pd.Series([1.5, 2], name="price"), like=like[-1:]).frame.rows() == [(1.5,), (2,)]

    def test_a_missing_column(self):
        with pytest.raises(ValueError, match="lacks the column 'Region'"):
            self.load(self.NEW[1:])


@pytest.mark.parametrize(
    ("old", "new", "values", "doubt"),
    [
        (["02134", "10001"] * 9, [2134, 10001.0], ["02134", "10001"], ""),
        (["5 kg", "7 kg", "9 kg"], ["12", "3 kg"], [12, 3], ""),
        (["5 kg", "7 kg", "9 kg"], ["12 cm"], [12], "had 'kg'"),
        (["5 kg", "7 kg", "9 kg"], ["1500 g", "2 kg", "250 g"], [1.5, 2, 0.25], ""),
        (["25:10", "3:45", "4:02"], ["2 days", "1 days"], [172_800, 86_400], ""),
        (["58%", "7%", "9%"], [0.58], [0.58], "had '%'"),
        (["58%", "7%", "9%"], [58], [58], ""),
        (["36 months", "60 months"] * 10, ["36 months", "tbd"], [36, None], "not a number"),
        (["25:10", "3:45", "4:02"], ["3:00"], [180], ""),
        (["2024-01-31", "2024-02-15"], ["01/02/2024"], [date(2024, 1, 2)], "ambiguous"),
    ],
)
def test_new_rows_saved_another_way(old, new, values, doubt):
    found, _, table = column(new, like=[column(old)[1]])
    assert found == values
    assert doubt in doubts(table) and bool(doubt) == bool(doubts(table))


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
        with pytest.raises(ValueError, match="table"):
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
    except ValueError as error:
        assert str(error).startswith("Column 'v'")
    else:
        if found.role != "constant":
            assert column(cells, like=[found])[0] == values
