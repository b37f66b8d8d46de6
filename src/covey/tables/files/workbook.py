"""Read the table in an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.tables.files.delimited import as_pieces
from covey.tables.files.exported import as_clock
from covey.tables.files.rows import Opening, read_rows
from covey.tables.files.sheet import Sheet, check_size
from covey.text import Decision, InputError, Message, say

_BOOK = "xl/workbook.xml"
_ERROR = re.compile(rb'(t="e"[^>]*>(?:<f\b[^>]*?(?:/>|>[^<]*</f>))?<v>)#[^<]*')
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b[^>]*?(?:/>|>[^<]*</f>)(?:<v>([^<]*))?')
_COLUMN, _LAST_ROW = re.compile(rb'<c r="([A-Z]+)[^>/]*>'), re.compile(rb'(?s).*<c r="[A-Z]+(\d+)[^>/]*>')


def is_workbook(path: Path, start: bytes) -> bool:
    """Whether the file, which has this `start`, is a workbook."""
    if not start.startswith(b"PK\x03\x04"):
        return start.startswith(b"\xd0\xcf\x11\xe0")
    with zipfile.ZipFile(path) as archive:
        check_size(0, sum(member.file_size for member in archive.infolist()))
        if "word/document.xml" in archive.namelist():
            raise InputError(say("unreadable.format", file=path.name, format="Word"))
        return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())


def read_workbook(path: Path, reading: Opening) -> Sheet:
    """The table on the `sheet` (a name, or a position from 1), or else on the sheet with the most cells."""
    import fastexcel

    content, formulas = _checked(path.read_bytes())
    try:
        book = fastexcel.read_excel(content)
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        names = book.sheet_names if reading.sheet is None else [_named(book.sheet_names, str(reading.sheet))]
        sheets = [load(name, dtypes="string") for name in names]
        texts = {one.name: one.to_polars() for one in sheets if one.visible == "visible" or len(sheets) == 1}
        name = max(texts, key=lambda name: sum(column.count() for column in texts[name]))
        if unknown := formulas.get(f"xl/worksheets/sheet{book.sheet_names.index(name) + 1}.xml"):
            raise InputError(say("unreadable.formulas", sheet=name, cells=unknown))
        cells, stored = _as_written(texts[name], partial(load, name))
    except fastexcel.FastExcelError as error:
        raise InputError(say("unreadable.damaged_workbook", file=path.name)) from error
    if cells.is_empty():
        raise InputError(say("unreadable.empty"))

    found = read_rows(as_pieces(cells), reading)
    if others := [other for other, text in texts.items() if other != name and text.height]:
        found.decisions.insert(0, Decision("changed.sheet", "--sheet", sheet=name, others=others))
    if found.lines is None or reading.transpose:
        return found
    pairs = zip(stored[found.lines - 1], cells[found.lines - 1], strict=True)
    numbers = [values for values, text in pairs if text.count()]  # an empty column may have been left out
    filled = [column.name for column in found.frame if column.count()]
    return replace(found, stored=dict(zip(filled, numbers, strict=True)))


def sheet_names(path: Path) -> list[str]:
    """The sheets of a file, if it is a workbook that opens."""
    import fastexcel

    with (
        path.open("rb") as file,
        suppress(InputError, MemoryError, zipfile.BadZipFile, fastexcel.FastExcelError),
    ):
        if is_workbook(path, file.read(8)):
            return fastexcel.read_excel(path.read_bytes()).sheet_names
    return []


def _named(names: list[str], sheet: str) -> str:
    positions = {str(at): name for at, name in enumerate(names, 1) if str(at) not in names}
    return positions.get(sheet) or check_choice(Message("choice.sheet"), sheet, names)


def _checked(content: bytes) -> tuple[bytes, dict[str, list[str]]]:
    """The workbook as the library can read it, and for each sheet's XML the formulas that have no value."""
    formulas: dict[str, list[str]] = {}
    if not content.startswith(b"PK"):
        return content, formulas
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        never_opened = any(b"fullCalcOnLoad" in old.read(one) for one in {_BOOK} & {*old.namelist()})
        for name in dict.fromkeys(old.namelist()):
            # The library refuses a whole sheet for one of Excel's newer errors, such as #SPILL!.
            new.writestr(name, xml := _ERROR.sub(rb"\1#N/A", old.read(name)))
            if last := _LAST_ROW.match(xml):  # it also makes room for every cell up to the farthest
                letters = max(set(_COLUMN.findall(xml)), key=lambda letters: (len(letters), letters))
                width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
                check_size(0, 32 * width * int(last[1]))
            # Programs that write formulas cannot work them out. They store no value, or 0 for every one.
            found = _FORMULA.findall(xml) if b"</f>" in xml else []
            zeros = never_opened and {value for _, _, value in found} == {b"0"}
            unknown = (cell for cell, kind, value in found if zeros or not (value or b't="str"' in kind))
            formulas[name] = [cell.decode() for cell in unknown]
    return buffer.getvalue(), formulas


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
        probe = load(use_columns=[at], skip_rows=early[0], n_rows=1).to_polars().dtypes if len(early) else []
        if probe == [pl.Duration]:
            spans = load(use_columns=[at], dtypes="duration").to_polars()
            text = spans.select(as_clock(pl.first())).to_series().fill_null(text).alias(text.name)
            number = spans.to_series().dt.total_milliseconds() / 1000
        stored.append(number.alias(text.name))
        text = text.str.strip_prefix("1899-12-31 ")
        columns.append(text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1"))
    return pl.DataFrame(columns).select(pl.all().replace("", None)), pl.DataFrame(stored)
