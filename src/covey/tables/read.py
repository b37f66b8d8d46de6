"""Read a file or a frame into a `Table`."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from covey.tables.files.sheet import Sheet
from covey.tables.files.source import load_sheet
from covey.tables.files.totals import find_totals
from covey.tables.names import find_column
from covey.tables.schema.answers import fill_blanks
from covey.tables.schema.derived import written
from covey.tables.schema.interpret import read_columns, read_like
from covey.tables.schema.missing_codes import NO_GUESS, named_codes
from covey.tables.table import Column, Role, Table
from covey.tables.weights import weighted
from covey.text import Decision, Message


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
        if decision.is_notice:
            warnings.warn(decision.text, DoubtWarning, stacklevel=3)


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
    expected = [column.name for column in written(like or ())]
    name, raw = load_sheet(source, expected, sheet, encoding, separator, header, decimal, transpose)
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


def _without_blank_rows(sheet: Sheet) -> Sheet:
    blank = sheet.frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true().to_numpy()
    if not 0 < len(blank) < sheet.frame.height:
        return sheet
    return sheet.without(blank, Decision("reading.blank_rows", count=len(blank)))
