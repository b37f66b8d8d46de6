"""Read the table in an Excel or OpenDocument workbook."""

from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.tables.layout import Record, find_layout, trim_footer
from covey.tables.ragged import RowFitter
from covey.tables.sheet import Sheet
from covey.text import Decision, say


def read_workbook(path: Path, sheet: str | int | None, header: bool | None, decimal: str | None) -> Sheet:
    """The table on `sheet` (a name, or a position from 1), or else on the sheet with the most cells."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        names = book.sheet_names if sheet is None else [_named(book.sheet_names, sheet)]
        sheets = [load(name, dtypes="string") for name in names]
        texts = {one.name: one.to_polars() for one in sheets if one.visible == "visible" or len(sheets) == 1}
        name = max(texts, key=lambda name: sum(column.count() for column in texts[name]))
        cells = _with_all_digits(texts[name], load(name, dtypes="float").to_polars())
    except fastexcel.FastExcelError as error:
        raise ValueError(say("unreadable.damaged_workbook", file=path.name)) from error

    records = [Record(line, row) for line, row in enumerate(cells.iter_rows(), 1) if any(map(str.strip, row))]
    layout = find_layout(records, header)
    records, footer = trim_footer([record for record in records if record.line >= layout.start], layout)
    body = RowFitter(layout)
    frame, lines = body.columns(records)
    frame = frame[layout.in_use(frame)]
    decisions = [*layout.decisions, *body.decisions(), *footer]
    if others := [other for other in names if other != name and other in texts and texts[other].height]:
        decisions.insert(0, Decision("reading.sheet", "--sheet", sheet=name, others=others))
    return Sheet(frame, [frame].copy, lines, layout.unnamed, decimal or layout.decimal, decisions=decisions)


def _named(names: list[str], sheet: Any) -> str:
    if str(sheet) not in names and str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    return check_choice("sheet", str(sheet), names)


def _with_all_digits(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Cells as text. The library rounds a number to nine decimals there, and fills out a date or a time."""
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = text.cast(pl.Float64, strict=False).ne(number).fill_null(False)
        if text.str.starts_with("1899-12-31 ").any() and not text.str.starts_with("1900-").any():
            text = text.str.strip_prefix("1899-12-31 ")
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns).select(
        pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1").fill_null("")
    )
