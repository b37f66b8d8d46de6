"""Read a file or a frame into a `Table`."""

import lzma
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.tables.answers import fill_blanks
from covey.tables.delimited import split
from covey.tables.derived import written
from covey.tables.exported import unescaped
from covey.tables.formats import read_other_format
from covey.tables.frames import from_memory
from covey.tables.interpret import read_columns, read_like
from covey.tables.missing_codes import NO_GUESS, named_codes
from covey.tables.names import find_column
from covey.tables.parquet import read_columnar
from covey.tables.reshaped import all_cells, transposed, with_names_on_top
from covey.tables.rows import Pieces, read_rows
from covey.tables.sheet import Sheet, check_size
from covey.tables.table import Column, Role, Table
from covey.tables.text import TextFile
from covey.tables.totals import find_totals
from covey.tables.weights import weighted
from covey.tables.workbook import read_workbook
from covey.text import Decision, Message, say


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """Read a table as people save it, and return a typed Polars frame.

    `source` is the path of a text, Excel, Parquet, SPSS, Stata, SAS, ARFF or JSON file, a pandas, Polars or
    Arrow frame, or an array.
    Anything doubtful, such as a stray cell or an ambiguous number, is a warning that gives its line.

    Options, each worked out if it is not given:

    - `sheet`: the name of a workbook's sheet, or its position from 1.
    - `encoding`, `separator` (a character, "tab" or "whitespace") and `header` (True or False).
    - `decimal` ("." or ",") and `day_first` (True if 01/02/2024 is in February).
    - `types`: maps a column to its role, or to a list of its levels from low to high.
    - `transpose`: True if each thing to cluster has a column, and each variable a row.
    - `missing`: further codes for a missing value, as a list or as a dict by column. Those outside a scale,
      such as 9 among 1 to 5, are found without it, unless it is or includes "none". With "blank", an empty
      cell is missing even in a tick box or a pivot table.

    >>> read_table({"price": ["$1,200.50", "n/a"], "day": ["31 Jan 2024", "1 Feb 2024"]}).row(0)
    (1200.5, datetime.date(2024, 1, 31))
    """
    table = load_table(source, **options)
    table = fill_blanks(table, [name for name, column in table.columns.items() if not column.is_asked])
    warn_of_doubts(table.decisions)
    return table.frame


class DoubtWarning(UserWarning):
    """Something in the input may have been read wrongly."""


def warn_of_doubts(decisions: Iterable[Decision]) -> None:
    """Warn the caller of a public function of each decision that they should check."""
    for decision in decisions:
        if decision.is_doubt:
            warnings.warn(decision.text, DoubtWarning, stacklevel=3)


@cache
def _first_process() -> int:
    """The process that first read a table. Only a forked child remembers another one than itself."""
    return os.getpid()


def load_table(
    source: Any,
    *,
    types: Mapping[Any, str | Sequence[str]] | None = None,
    like: Sequence[Column] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    missing: Any = None,
    transpose: bool = False,
    row_weights: str | int | None = None,
) -> Table:
    """Read `source` with the options of `read_table`.

    With `like`, the frame holds just those columns, found by name and read as they were before. If a file has
    no others, a row of empty cells is a row too, and gets a label. The column of `row_weights` is checked.
    """
    if (
        isinstance(source, Table)
        and not types
        and like is None
        and missing is row_weights is None
        and not transpose
    ):
        return source
    name, raw = load_sheet(source, like, sheet, encoding, separator, header, decimal, transpose)
    if like is not None and raw.lines is not None and raw.frame.width > len(written(like)):
        raw = _without_blank_rows(raw)
    if row_weights is not None:  # a weight of 99 is no code
        row_weights = find_column(row_weights, raw.frame.columns)
        types = {**(types or {}), row_weights: Role.NUMERIC}
        missing = named_codes(missing, raw.frame.columns) | {row_weights: [NO_GUESS]}

    def read(raw: Sheet) -> Table:
        if like is None:
            frame, columns, decisions = read_columns(raw, types or {}, missing, decimal, day_first)
        else:
            frame, columns, decisions = read_like(raw, like, missing, decimal, day_first)
        return Table(frame, columns, raw.cell_batches, name, [*raw.decisions, *decisions], raw.headerless)

    table = read(raw)
    marks = [one.fields["mark"] for one in table.decisions if one.code == "doubt.marks_thousands"]
    if raw.usual_decimal in marks:  # what one column shows holds for the others
        table = read(raw := replace(raw, usual_decimal=","))
    levels = {level for column in written(like or ()) for level in column.levels}
    if raw.lines is not None and len(totals := find_totals(raw, table, levels)):
        labels = raw.frame[totals].select(pl.coalesce(pl.all().cast(pl.String))).to_series()
        places = zip(raw.lines[totals].tolist(), labels, strict=True)
        lines = [Message("place.numbered", line=line, text=label) for line, label in places]
        table = read(raw := raw.without(totals, Decision("doubt.totals", lines=lines)))
    return table if row_weights is None else weighted(table, row_weights, raw.frame[row_weights], raw.place)


def load_sheet(
    source: Any,
    like: Sequence[Column] | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    transpose: bool = False,
) -> tuple[str, Sheet]:
    """The name of `source`, and its cells before they are given types."""
    if _first_process() != os.getpid():  # Polars would wait for ever on its parent's threads
        raise RuntimeError(
            "Polars, which holds covey's tables, cannot run in a forked child once the parent has used it. "
            'Start processes with multiprocessing.get_context("spawn"), or use joblib.'
        )
    if decimal is not None:
        check_choice("decimal mark", decimal, (".", ","))
    if isinstance(source, Sheet):
        name, raw = "table", source
    elif isinstance(source, Table):
        ids = frozenset(name for name, column in source.columns.items() if column.role is Role.ID)
        name, raw = (
            source.name,
            Sheet(source.frame, source.cell_batches, decisions=source.decisions, labels=ids),
        )
    elif isinstance(source, str | os.PathLike):
        name = Path(source).name
        raw = _read_file(
            Path(source), sheet, encoding, separator, header, decimal, like is not None, transpose
        )
        transpose = False
    else:
        name, raw = "table", from_memory(source, [column.name for column in written(like or ())])
    if transpose and not raw.frame.is_empty():
        raw = _turned(raw, header, decimal)
    if raw.frame.is_empty():
        raise ValueError(say("unreadable.no_rows"))
    return name, raw


def _read_file(
    path: Path,
    sheet: str | int | None,
    encoding: str | None,
    separator: str | None,
    header: bool | None,
    decimal: str | None,
    keep_empty: bool,
    transpose: bool,
) -> Sheet:
    """Go by what the file holds, because its extension is often wrong."""
    path = path.expanduser().absolute()
    if path.exists() and not path.is_file():
        raise OSError(say("unreadable.not_a_file", path=path))
    with path.open("rb") as file:
        start = file.read(64)
    try:
        if start.startswith((b"PAR1", b"ARROW1")):
            found = from_memory(read_columnar(path))
            return _turned(found, header, decimal) if transpose else found
        if start.startswith(b"\xd0\xcf\x11\xe0") or (start.startswith(b"PK\x03\x04") and _is_workbook(path)):
            return unescaped(read_workbook(path, sheet, header, decimal, keep_empty, transpose))
        if sheet is not None:
            raise ValueError(say("unreadable.no_sheets", file=path.name))
        text = TextFile(path, encoding)
        if other := read_other_format(text):
            return _turned(other, header, decimal) if transpose else other
        pieces: Pieces = partial(split, text, separator)
        if transpose:
            pieces = [transposed(all_cells(pieces()))].copy
        found = read_rows(pieces, header, decimal, keep_empty)
    except UnicodeError:
        raise ValueError(say("unreadable.wrong_encoding", file=path.name, encoding=text.encoding)) from None
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise ValueError(say("unreadable.damaged", file=path.name)) from error
    if encoding is None and not (text.encoding or "utf").lower().startswith(("utf", "ascii")):
        found.decisions.insert(0, Decision("reading.encoding", "--encoding", encoding=text.encoding))
    return unescaped(found)


def _without_blank_rows(sheet: Sheet) -> Sheet:
    blank = sheet.frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true().to_numpy()
    if not 0 < len(blank) < sheet.frame.height:
        return sheet
    return sheet.without(blank, Decision("reading.blank_rows", count=len(blank)))


def _turned(sheet: Sheet, header: bool | None, decimal: str | None) -> Sheet:
    """A table with its columns as rows. Where its first column holds numbers, that is data too."""
    named = not sheet.frame.dtypes[0].is_numeric() or sheet.frame.columns[0] in sheet.labels
    piece = transposed(with_names_on_top(sheet))
    return read_rows([piece].copy, named if header is None else header, decimal or ".", keep_empty=True)


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        check_size(0, sum(member.file_size for member in archive.infolist()))
        if "word/document.xml" in archive.namelist():
            raise ValueError(say("unreadable.format", file=path.name, format="Word"))
        return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())
