"""A small file that would unfold beyond the memory budget is refused before it does."""

import gzip
import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from covey.tables.read import load_table
from covey.text import InputError


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setenv("COVEY_MEMORY_GB", "0.01")


@pytest.mark.parametrize("keyed", [False, True])
def test_records_that_share_no_keys(load, keyed):
    rows = [{f"k{at}": 1} for at in range(5000)]
    with pytest.raises(InputError, match="5,000 different keys"):
        load(json.dumps(dict(enumerate(rows)) if keyed else rows))


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{f"k{at}": 1} for at in range(1000)]),
        "@relation r\n"
        + "".join(f"@attribute a{at} real\n" for at in range(1000))
        + "@data\n"
        + "{}\n" * 1000,
        "".join(",".join(f"{cell}{at}" for at in range(1000)) + "\n" for cell in "a" + "1" * 40)
        + "7\n" * 5000,
        gzip.compress(b"$FL2@" + bytes(20_000_000), 1),
    ],
    ids=["json", "arff", "short rows", "gzip"],
)
def test_text_that_unfolds(load, small_budget, content):
    with pytest.raises(MemoryError, match="budget"):
        load(content)


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("cells", [np.zeros(400_000), ["x" * 250] * 40_000], ids=["numbers", "text"])
def test_a_compressed_spss_file(tmp_path, small_budget, counted, cells):
    pyreadstat.write_sav(pd.DataFrame({"a": cells}), path := tmp_path / "s.zsav", compress=True)
    content = path.read_bytes()
    if not counted:
        path.write_bytes(content[:80] + b"\xff" * 4 + content[84:])
    with pytest.raises(MemoryError, match="budget"):
        load_table(path)


def test_a_workbook_with_a_far_cell(tmp_path, small_budget):
    for name, value in (("blank.xlsx", None), ("far.xlsx", 1)):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["a", 1, 2, 4])
            sheet.write(2000, 700, value, book.add_format({"bold": True}))
    assert load_table(tmp_path / "blank.xlsx").n_rows == 3
    with pytest.raises(MemoryError, match="budget"):
        load_table(tmp_path / "far.xlsx")
