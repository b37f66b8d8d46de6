"""Read the table in an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.tables.files.exported import as_clock
from covey.tables.files.reshaped import as_piece, transposed
from covey.tables.files.rows import read_rows
from covey.tables.files.sheet import Sheet
from covey.text import Decision, say

_ERROR = re.compile(rb'(t="e"[^>]*>(?:<f\b[^>]*?(?:/>|>[^<]*</f>))?<v>)#[^<]*')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')


def read_workbook(
    path: Path,
    sheet: str | int | None,
    header: bool | None,
    decimal: str | None,
    keep_empty: bool,
    transpose: bool,
) -> Sheet:
    """The table on `sheet` (a name, or a position from 1), or else on the sheet with the most cells."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content := _with_known_errors(path.read_bytes()))
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        names = book.sheet_names if sheet is None else [_named(book.sheet_names, sheet)]
        sheets = [load(name, dtypes="string") for name in names]
        texts = {one.name: one.to_polars() for one in sheets if one.visible == "visible" or len(sheets) == 1}
        name = max(texts, key=lambda name: sum(column.count() for column in texts[name]))
        _check_formulas(content, book.sheet_names.index(name), name)
        cells, stored = _as_written(texts[name], partial(load, name))
    except fastexcel.FastExcelError as error:
        raise ValueError(say("unreadable.damaged_workbook", file=path.name)) from error
    if cells.is_empty():
        raise ValueError(say("unreadable.empty"))

    found = read_rows([transposed(cells) if transpose else as_piece(cells)].copy, header, decimal, keep_empty)
    if others := [other for other, text in texts.items() if other != name and text.height]:
        found.decisions.insert(0, Decision("reading.sheet", "--sheet", sheet=name, others=others))
    if transpose or found.lines is None:
        return found
    pairs = zip(stored[found.lines - 1], cells[found.lines - 1], strict=True)
    numbers = [values for values, text in pairs if text.count()]  # an empty column may have been left out
    filled = [column.name for column in found.frame if column.count()]
    return replace(found, stored=dict(zip(filled, numbers, strict=True)))


def _named(names: list[str], sheet: Any) -> str:
    if str(sheet) not in names and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return check_choice("sheet", str(sheet), names)


def _with_known_errors(content: bytes) -> bytes:
    """The library refuses a whole sheet for one of Excel's newer errors, such as #SPILL!."""
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in dict.fromkeys(old.namelist()):
            new.writestr(name, _ERROR.sub(rb"\1#N/A", old.read(name)))
    return buffer.getvalue()


def _check_formulas(content: bytes, position: int, name: str) -> None:
    """Programs that write formulas cannot work them out. They store no value, or 0 for every one."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        if (member := f"xl/worksheets/sheet{position + 1}.xml") not in book.namelist():
            return
        xml, never_opened = book.read(member), b"fullCalcOnLoad" in book.read("xl/workbook.xml")
    formulas = _FORMULA.findall(xml) if b"</f>" in xml else []
    zeros = never_opened and {value for _, _, value in formulas} == {b"0"}
    if cells := [
        cell.decode() for cell, kind, value in formulas if zeros or not (value or b't="str"' in kind)
    ]:
        raise ValueError(say("unreadable.formulas", sheet=name, cells=cells))


def _as_written(texts: pl.DataFrame, load: Any) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cells as text, and the numbers that the workbook stores, with durations in seconds.

    The library rounds a number to nine decimals in text, and makes a date of a time or a duration.
    """
    columns, stored = [], []
    numbers, flags = (load(dtypes=dtype).to_polars() for dtype in ("float", "boolean"))
    for at, (text, number, flag) in enumerate(zip(texts, numbers, flags, strict=True)):
        read = text.cast(pl.Float64, strict=False)
        text = number.cast(pl.String).zip_with(read.ne(number).fill_null(False), text)
        number = number.set(flag.is_null() | read.is_null(), None)
        early = text.str.contains(r"^(1899|190\d)-\d\d-\d\d \d\d:").arg_true()
        if len(early) and load(use_columns=[at], skip_rows=early[0], n_rows=1).to_polars().dtypes == [
            pl.Duration
        ]:
            spans = load(use_columns=[at], dtypes="duration").to_polars()
            text = spans.select(as_clock(pl.first())).to_series().fill_null(text).alias(text.name)
            number = spans.to_series().dt.total_milliseconds() / 1000
        stored.append(number.alias(text.name))
        columns.append(
            text.str.strip_prefix("1899-12-31 ").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
        )
    return pl.DataFrame(columns).select(pl.all().replace("", None)), pl.DataFrame(stored)
