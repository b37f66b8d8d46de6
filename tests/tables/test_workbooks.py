"""Excel workbooks: their sheets, stored numbers, times and errors."""

import datetime
import io
import zipfile

import pytest
import xlsxwriter

from covey.tables.read import load_table
from covey.text import InputError
from tests.tables.samples import said


def test_workbook(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["about", "this", "file"])
        sheet, day = book.add_worksheet("Data"), book.add_format({"num_format": "dd/mm/yy"})
        sheet.write(1, 1, "A title")
        sheet.write_row(3, 1, ["code", "dose", 2020, "day"])
        for at in range(4):
            sheet.write_row(4 + at, 1, [f"00{at}", (at + 1) * 1.25e-12, "oops" if at == 2 else at + 0.5])
            sheet.write_datetime(4 + at, 4, datetime.datetime(2024, 1, at + 1), day)
    table = load_table(path)
    assert table.frame.columns == ["code", "dose", "2020", "day"]
    assert table.frame.row(0) == ("000", 1.25e-12, 0.5, datetime.date(2024, 1, 1))
    assert "line 7 ('oops')" in said(table)
    assert [one.code for one in table.decisions if one.is_notice and "'Notes'" in one.text] == [
        "changed.sheet"
    ]
    assert (
        load_table(path, sheet="Notes").frame.columns == load_table(path, sheet=1).frame.columns == ["about"]
    )
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        load_table(path, sheet="data")


def test_a_time_in_a_workbook_gains_no_date(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "opens")
        sheet.write_column(1, 0, [0.25, 0.5], book.add_format({"num_format": "hh:mm"}))
    assert load_table(path).cells()["opens"].to_list() == ["06:00:00", "12:00:00"]


def workbook(path, rows, old=b"", new=b"", **formats):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            for column, cell in enumerate(row):
                style = book.add_format({"num_format": formats.get(rows[0][column], "General")})
                sheet.write(
                    at, column, *((cell[0], style, cell[1]) if isinstance(cell, tuple) else (cell, style))
                )
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path / "book.xlsx", "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return path / "book.xlsx"


def test_numbers_in_a_workbook_are_not_parsed_again(tmp_path):
    rows = [("a", "b", "c"), (2.125, "1,5", 2.125), (3.375, "2,5", "1,5"), (318, "7,25", "2.500")]
    assert load_table(workbook(tmp_path, rows)).frame.rows() == [
        (2.125, 1.5, 2.125),
        (3.375, 2.5, 1.5),
        (318, 7.25, 2500),
    ]


def test_durations_in_a_workbook(tmp_path):
    rows = [("short", "long"), (0.25, 1.5), (0.5, 100), (0.125, 0.25)]
    table = load_table(workbook(tmp_path, rows, short="[h]:mm", long="[h]:mm:ss"))
    assert table.frame.rows() == [(86_400 * a, 86_400 * b) for a, b in rows[1:]]
    assert table.cells().row(0) == ("6:00:00", "36:00:00")


def test_newer_errors_in_a_workbook_are_missing_values(tmp_path):
    rows = [("a", "b"), (1, 2.5), (2, ("=A1:A3", "#REF!")), (3, ('=""', "x")), (4, ("=1-1", 0))]
    path = workbook(tmp_path, rows, b"#REF!", b"#SPILL!")
    assert load_table(path).frame["b"].to_list() == [2.5, None, None, 0]


@pytest.mark.parametrize("value", [b"<v>0</v>", b"<v />", b"<v></v>", b""])
def test_formulas_without_values_are_refused(tmp_path, value):
    path = workbook(tmp_path, [("a", "b"), (1, "=A2*2"), (2, "=A3*2")], b"</f><v>0</v>", b"</f>" + value)
    with pytest.raises(InputError, match="formulas without stored values, in B2 and B3"):
        load_table(path)
