"""Which rows are data, and which only sum up the others."""

import numpy as np
import pytest

from covey.tables.files import text
from tests.tables.samples import LINES, PLAIN, ROWS, doubts


@pytest.mark.parametrize(
    "row", ["Total,7,8", "Average,20,9", "Subtotal,1,2", "合计,9,9", "Zed,unknown,", "Christopher-James,,"]
)
@pytest.mark.parametrize("at", [1, 3, 7])
def test_a_row_that_sums_up_nothing_is_data(load, row, at):
    table = load("".join([*LINES[:at], row + "\n", *LINES[at:]]))
    assert table.n_rows == 7 and table.frame[at - 1, 0] == row.partition(",")[0]


@pytest.mark.parametrize("row", ["Zed,unknown,unknown", "Zed,heavy,many", ",unknown,refused", "Zed,low,few"])
def test_a_first_row_of_words_is_data(load, row):
    table = load("".join([LINES[0], row + "\n", *LINES[1:]]))
    assert table.frame.rows()[1:] == ROWS and "line 2" in doubts(table)


@pytest.mark.parametrize(
    ("numbers", "is_whole"),
    [
        ("50,135", True),  # two sums
        ("48,40", True),  # a sum that is a little off, and a rate
        ("2,40", True),  # two rates, far from their plain means
        ("400,900", True),  # the provinces listed are only some
        ("0.5,3", False),
        ("38,70", False),
        ("5,3", False),
        ("-20,-60", False),
    ],
)
def test_a_nations_row_is_left_out_only_if_its_numbers_fit(load, numbers, is_whole):
    table = load(f"{PLAIN}全国,{numbers}\n")
    assert (table.n_rows, "全国" in doubts(table)) == (7 - is_whole, is_whole)


def test_a_brand_called_total_is_kept_beside_a_real_total(load):
    table = load(PLAIN.replace("Cy", "Total") + "Grand Total,50,135\n")
    assert table.frame["name"].to_list() == ["Ann", "Bob", "Total", "Di", "Ed", "Flo"]


def test_a_category_called_total_is_no_subtotal_by_chance(load):
    rng = np.random.default_rng(0)
    rows = zip(rng.choice(["Shell", "Total"], 300), rng.integers(1, 6, 300), strict=True)
    assert load("brand,stars\nShell,4\nBP,3\nTotal,3\nEsso,5\n").n_rows == 4
    reviews = [f"a total joy {at}" if at % 3 else "fine" for at in range(300)]
    stars = zip(reviews, rng.integers(1, 6, 300), strict=True)
    assert load("review,stars\n" + "".join(f"{review},{n}\n" for review, n in stars)).n_rows == 300
    assert load("brand,stars\n" + "".join(f"{brand},{stars}\n" for brand, stars in rows)).n_rows == 300


@pytest.mark.parametrize("n_groups", [4, 4000])
def test_pages_and_subtotals_at_any_size(load, monkeypatch, n_groups):
    monkeypatch.setattr(text, "_PIECE", 1 << 15)
    values = np.random.default_rng(0).integers(10, 99, (n_groups, 5, 2))
    content = ""
    for at, group in enumerate(values):
        content += "area,a,b\n" * (at % 50 in (0, 2)) + "".join(f"g{at},{a},{b}\n" for a, b in group)
        content += "{},{},{}\n".format(f"g{at} Total" if at % 4 else "小计", *group.sum(axis=0))
        content += "Total,{},{}\n".format(*values[at - 1 : at + 1].sum(axis=(0, 1))) * (at % 2)
    table = load(content + "Grand Total,{},{}\n".format(*values.sum(axis=(0, 1))))
    np.testing.assert_array_equal(table.frame["a", "b"].to_numpy(), values.reshape(-1, 2))
    assert table.cells()["area"].equals(table.frame["area"])


def test_a_models_level_is_no_summary(load):
    like = list(load("grade,n\n" + "Poor,1\nAverage,25\nGood,3\n" * 9).columns.values())
    assert load("grade,n\nPoor,10\nGood,20\nPoor,30\nAverage,20\n", like=like).n_rows == 4


def test_new_rows_keep_their_empty_rows(load):
    like = list(load(PLAIN).columns.values())
    content = LINES[0] + ",,\nAnn,1,2\n\n,,\nBob,3,4\n,,\n"
    assert load(content, like=like).frame["visits"].to_list() == [None, 2, None, 4, None]
    assert load(content + "Source: us\n", like=like).n_rows == 4
    assert load('visits\n1\n""\n\n2\n', like=like[2:]).frame["visits"].to_list() == [1, None, None, 2]
    assert load(LINES[0] + ",,\n", like=like).n_rows == 1
    assert load(content).n_rows == 2
