"""The role and levels that a column is given, which new rows then keep."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from covey.tables.read import load_table
from covey.text import InputError
from tests.tables.samples import column, doubts

RNG = np.random.default_rng(0)
N = 60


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
        with pytest.raises(InputError, match=message):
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
        with pytest.raises(InputError, match="lacks the column 'Region'"):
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
