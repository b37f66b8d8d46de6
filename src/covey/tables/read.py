"""Read a file or a frame into a `Table`: afresh, or as a model read its own."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.engine.threads import map_tasks
from covey.tables.files.sheet import Sheet
from covey.tables.files.source import load_sheet
from covey.tables.files.totals import find_totals
from covey.tables.findings import Ambiguous, findings
from covey.tables.names import by_column, find_column, name_key
from covey.tables.schema.apply import apply, written
from covey.tables.schema.columns import Entry, Given, describe, replay
from covey.tables.schema.declared import ROW_WEIGHTS, declared_decisions
from covey.tables.schema.policy import BLANKS, decide, without_codes
from covey.tables.table import Column, Role, Table
from covey.tables.weights import weighted
from covey.text import Decision, InputError, Message, say

NO_GUESS = "none"
_RULES = ("blank_is_zero", "chosen", "wrapped", "as_written")  # that `types` may ask for
_TYPES = [*(role.value for role in Role if role not in (Role.CONSTANT, Role.SOURCE)), *_RULES]
_LONG = 1_000_000  # rows, from which columns are read side by side
_ORIGIN = "_covey_origin"  # the attribute in which a frame from `read_table` remembers its cells


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    """Read a table as people save it, and return a typed Polars frame.

    `source` is the path of a text, Excel, Parquet, SPSS, Stata, SAS, ARFF or JSON file, a pandas, Polars or
    Arrow frame, or an array. Each guess that changes a value, and anything doubtful, is a warning. As long as the
    frame is not altered, analysing it is the same as analysing `source`.

    Options, each worked out if it is not given:

    - `sheet`: the name of a workbook's sheet, or its position from 1.
    - `encoding`, `separator` (a character, "tab" or "whitespace") and `header` (True or False).
    - `decimal` ("." or ",") and `day_first` (True if 01/02/2024 is in February).
    - `types`: maps a column to its role, or to a list of its levels from low to high.
    - `transpose`: True if each thing to cluster has a column, and each variable a row.
    - `missing`: further codes for a missing value, as a list or as a dict by column. Those far outside a scale,
      such as 9 among 1 to 5, are found without it, unless it is or includes "none". With "blank", an empty
      cell is missing even in a tick box or a pivot table.

    >>> read_table({"price": ["$1,200.50", "n/a"], "day": ["31 Jan 2024", "1 Feb 2024"]}).row(0)
    (1200.5, datetime.date(2024, 1, 31))
    """
    types, missing, day_first = (options.pop(key, None) for key in ("types", "missing", "day_first"))
    name, sheet = load_sheet(source, **options)
    cells = Cells(name, sheet, _entries(sheet, {}, types, missing), (options.get("decimal"), day_first))
    table = decide(without_codes(cells.read()), BLANKS)
    warn_of_notices(table.decisions)
    # A frame has no place for codes, labels and units, which a model needs in order to read new rows.
    vars(table.frame)[_ORIGIN] = table.frame.clone(), cells
    return table.frame


def origin_of(source: Any) -> "Cells | None":
    """What a frame from `read_table` was read from, unless it has been altered."""
    as_read, cells = getattr(source, "__dict__", {}).get(_ORIGIN, (None, None))
    return cells if cells and as_read.equals(source) else None


class DoubtWarning(UserWarning):
    """A guess changed the input, or something in it may have been read wrongly."""


def warn_of_notices(decisions: Iterable[Decision]) -> None:
    """Warn the caller of a public function of each decision that they should know of."""
    for decision in decisions:
        if decision.is_notice:
            warnings.warn(decision.notice, DoubtWarning, stacklevel=3)


def load_table(
    source: Any,
    *,
    like: Sequence[Column] = (),
    entries: Mapping[str, Entry] | None = None,
    types: Mapping[Any, str | Sequence[str]] | None = None,
    missing: Any = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    row_weights: str | int | None = None,
    guesses: bool = True,
    **opening: Any,
) -> Table:
    """Read `source` with the options of `read_table`, and with a schema's `entries`.

    With `like`, the table has just those columns, found by name and read as they were before. If a file has
    no others, a row of empty cells is a row too, and gets a label. The column of `row_weights` is checked.
    Without `guesses`, no number is taken for a code.
    """
    if (
        isinstance(source, Table)
        and not (like or entries or types or opening)
        and missing is row_weights is None
    ):
        return source
    origin, expected = None if like or opening else origin_of(source), [one.name for one in written(like)]
    cells = origin or Cells(*load_sheet(source, expected, decimal=decimal, **opening), {}, (None, None))
    sheet, entries = cells.sheet, {**cells.entries, **(entries or {})}
    if row_weights is not None:
        entries[row_weights := find_column(row_weights, sheet.frame.columns)] = ROW_WEIGHTS
    given = decimal or cells.given[0], cells.given[1] if day_first is None else day_first
    table = Cells(cells.name, sheet, _entries(sheet, entries, types, missing, not like), given).read(like)
    table = without_codes(table) if guesses and not like else table
    table = replace(table, cell_batches=[source.clone()].copy) if origin else table
    return table if row_weights is None else weighted(table, str(row_weights), sheet.frame[row_weights])


@dataclass(frozen=True)
class Cells:
    """A source's cells, what the user says of its columns, and the options `decimal` and `day_first`."""

    name: str
    sheet: Sheet
    entries: Mapping[str, Entry]
    given: Given

    def read(self, like: Sequence[Column] = ()) -> Table:
        """The table, once more where the first reading shows a row or a decimal mark to be something else."""
        sheet, sources = self.sheet, written(like)
        if like and sheet.lines is not None and sheet.frame.width > len(sources):
            blank = sheet.frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true()
            if 0 < len(blank) < sheet.frame.height:
                sheet = sheet.without(blank.to_numpy(), Decision("reading.blank_rows", count=len(blank)))
        table = self._typed(sheet, like)
        marks = [one.fact.thousands for one in findings(table.decisions, Ambiguous)]
        if sheet.usual_decimal in marks:  # what one column shows holds for the others
            table = self._typed(sheet := replace(sheet, usual_decimal=","), like)
        levels = {level for column in sources for level in column.levels}
        if sheet.lines is not None and len(totals := find_totals(sheet, table, levels)):
            labels = sheet.frame[totals].select(pl.coalesce(pl.all().cast(pl.String))).to_series()
            places = zip(sheet.lines[totals].tolist(), labels, strict=True)
            lines = [Message("place.numbered", line=line, text=label) for line, label in places]
            table = self._typed(sheet.without(totals, Decision("doubt.totals", lines=lines)), like)
        return table

    def _typed(self, sheet: Sheet, like: Sequence[Column]) -> Table:
        if like:
            names = _matched([column.name for column in written(like)], sheet.frame.columns)
            tasks = [(names[one.name], self.entries.get(names[one.name], {}), one) for one in written(like)]
            n_jobs = None if sheet.frame.height > _LONG else 1
            found = map_tasks(lambda task: replay(sheet, *task, self.given), tasks, n_jobs)
        else:
            found, first = [], sheet.frame.width > 1
            for name in sheet.frame.columns:
                found.append(describe(sheet, name, self.entries.get(name, {}), first, self.given))
                first = len(found) == 1 and found[0][1].reason == "counter"  # the names may follow a rank
        values, columns, notes = zip(*found, strict=True)
        decisions = [*sheet.decisions, *([] if like else declared_decisions(sheet, columns)), *chain(*notes)]
        table = Table(pl.DataFrame(values), {}, sheet.cell_batches, self.name, decisions, sheet.headerless)
        return apply(replace(table, lines=sheet.lines, is_triangle=sheet.is_triangle), like or columns)


def as_codes(codes: Any) -> list[str]:
    """One code for a missing value or several, as text. None at all turns the guess off."""
    codes = codes if isinstance(codes, Iterable) and not isinstance(codes, str) else [codes]
    texts = [str(code).strip().removesuffix(".0") for code in codes if code is not None and code is not False]
    return texts or [NO_GUESS]


def _entries(sheet: Sheet, given: Any, types: Any, missing: Any, strict: bool = True) -> dict[str, Entry]:
    """What the user says of each column: the `given` entries, and over them the options."""
    names, entries = dict.fromkeys(sheet.frame.columns), defaultdict[str, Any](dict)

    def add(name: str, fixed: Iterable[str] = (), **fields: Any) -> None:
        entries[name] |= fields | {"fixed": frozenset({*entries[name].get("fixed", ()), *fixed})}

    for name, entry in given.items():
        if name in names or entry.get("left_out") != "described":  # next month's table may do without it
            add(find_column(name, names), **entry)
    for name, kind in by_column(types or {}, names).items():
        levels = tuple(map(str, kind)) if isinstance(kind, list | tuple) else ()
        if not levels and check_choice(Message("choice.type"), kind, _TYPES) in _RULES:
            add(name, [kind])
        else:
            add(name, ["role"], role=Role.ORDINAL if levels else Role(kind), reason="asked", levels=levels)
    if not isinstance(missing, Mapping):
        missing = {} if missing is None or missing is True else dict.fromkeys(names, missing)
    for name, value in by_column(missing, names, strict).items():
        fixed = ["missing"] * (NO_GUESS in as_codes(value))
        codes = dict.fromkeys([*(() if fixed else entries[name].get("missing_codes", ())), *as_codes(value)])
        add(name, fixed, missing_codes=tuple(code for code in codes if code != NO_GUESS))
    return entries


def _matched(wanted: list[str], names: list[str]) -> dict[str, str]:
    """Each wanted column's name in the new table, which may differ in case and spacing."""
    found = {name: name for name in set(wanted) & set(names)}
    if len(found) < len(wanted):
        spare = {name_key(name).replace(" ", ""): name for name in names if name not in found}
        found = {name: found.get(name) or spare.get(name_key(name).replace(" ", ""), "") for name in wanted}
    if absent := [name for name in wanted if not found[name]]:
        raise InputError(say("unreadable.absent_columns", absent=absent, columns=names))
    return found
