"""Tables that were saved in another shape: with the samples in columns, or as one triangle of distances."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from covey.tables.cells.dates import is_date
from covey.tables.cells.numbers import is_number
from covey.tables.files.delimited import Pieces, all_cells
from covey.tables.files.records import Record
from covey.tables.files.sheet import Sheet, check_size, unique_names
from covey.tables.table import Column, Role, Table
from covey.text import Decision, InputError, remedy, say

_PERIOD = re.compile(r"(?i)^(fy ?)?(19|20)\d\d(?!\d)|^(day|week|month|year)[ _]?\d|\d[天周月年]$")
_NOT_MIRRORED = Decision("doubt.not_mirrored", "--metric precomputed").about(
    (), remedy("remedy.distances", metric="precomputed")
)


def transposed(cells: pl.DataFrame) -> pl.DataFrame:
    """The cells with rows and columns swapped, less the titles and notes above and below them."""
    filled = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    if not len(rows := np.flatnonzero(filled > min(2, filled.max(initial=0) // 2))):
        raise InputError(say("unreadable.no_rows"))
    check_size(rows[-1] + 1 - rows[0])
    return cells[int(rows[0]) : int(rows[-1]) + 1].transpose()


def read_triangle(head: Sequence[Record], pieces: Pieces, decimal: str | None) -> Sheet | None:
    """The table of a file whose numbers form a triangle, mirrored only if the file shows that they are distances.

    Tables of cohorts have the same shape. One of those that has a header is left to be read like any other.
    """
    if set(np.diff([len(record.filled) for record in head[2:12]])) not in ({1}, {-1}):
        return None
    cells = all_cells(pieces).select(pl.all().str.strip_chars().replace("", None))
    if counted := head[0].filled == [str(cells.height - 1)] and head[1].filled[0].isidentifier():  # by PHYLIP
        cells = cells[1:]
    for top, side in ((0, 0), (0, 1), (1, 1), (1, 0)):
        data = cells[top:, side:].select(pl.all().str.replace(",", "." if decimal != "." else ""))
        values = data.cast(pl.Float64, strict=False).to_numpy()
        words = data.select(pl.all().str.contains(r"\w").fill_null(False)).to_numpy() & np.isnan(values)
        across, down = [*filter(None, cells.row(0)[side:])] * top, [*cells[top:, 0].drop_nulls()] * side
        # A triangle without its edge is still a triangle, so an edge of numbers needs a word in the corner.
        edges = [across] * top + [down] * side
        corner = top and side and not is_number(cells[0, 0] or "")
        named = corner or not any(all(map(is_number, edge)) for edge in edges)
        if words.any() or not named or (matrix := _mirrored(values)) is None:
            continue
        n, names = len(matrix), _item_names(across, down, len(matrix))
        has_zeros = np.isfinite(values).sum() == n * (n + 1) // 2
        stated = has_zeros or counted or (names and across == down)
        of_periods = any(all(map(_is_period, edge)) for edge in edges)
        if not of_periods and (stated or ((names or not edges) and _is_metric(matrix))):
            return _square(matrix, names)
        if top:
            return None
        frame = cells.rename(dict(zip(cells.columns, unique_names([""] * cells.width)[0], strict=True)))
        return Sheet(frame, [frame].copy, None, frozenset(frame.columns), None, decimal, [_NOT_MIRRORED])
    return None


def as_square(table: Table) -> Table:
    """A table of distances in which one triangle is blank or 0, with that filled in. Any other stays as it is."""
    words = [column.name for column in table.frame if column.count() and not column.dtype.is_numeric()]
    ids = [name for name, column in table.columns.items() if column.role is Role.ID or name in words]
    numbers = table.frame[[name for name in table.columns if name not in ids]].cast(pl.Float64)
    if min(numbers.shape) < 2 or (numbers[0, -1] and numbers[-1, 0]):
        return table
    values, down = numbers.to_numpy(), table.words(ids[0]).to_list() if ids else []
    filled, columns = np.nan_to_num(values), dict(table.columns)
    if numbers.width == numbers.height and np.triu(filled).any() != np.tril(filled).any():
        frame = table.frame.with_columns(pl.DataFrame(filled + filled.T, numbers.columns, orient="row"))
    elif down != numbers.columns and (matrix := _mirrored(values)) is not None:  # it lacks the diagonal
        sheet = _square(matrix, _item_names(numbers.columns, down, len(matrix)))
        frame, ids, table = sheet.frame, list(sheet.labels), replace(table, cell_batches=sheet.cell_batches)
        columns = {name: Column(name, Role.ID, reason="index") for name in ids}
    else:
        return table
    columns |= {one: Column(one, Role.NUMERIC, reason="numbers") for one in frame.columns if one not in ids}
    decisions = [one for one in table.decisions if one != _NOT_MIRRORED]
    decisions.append(Decision("changed.triangle", count=frame.height))
    return replace(table, frame=frame, columns=columns, decisions=decisions, is_triangle=True)


def _square(matrix: np.ndarray, names: list[str]) -> Sheet:
    columns, unnamed = unique_names([*names, "name"] if names else [""] * len(matrix))
    frame = pl.DataFrame(matrix, columns[: len(matrix)], orient="row")
    frame = frame.insert_column(0, pl.Series(columns[-1], names)) if names else frame
    decision = Decision("changed.triangle", count=len(matrix))
    labels = frozenset(columns[len(matrix) :])
    return Sheet(frame, [frame].copy, unnamed=unnamed, decisions=[decision], labels=labels, is_triangle=True)


def _item_names(across: list[str], down: list[str], n: int) -> list[str]:
    """The names of `n` things, if the edges give them. Without a diagonal, each edge may lack another one."""
    if across[1:] == down[:-1] or across[:-1] == down[1:]:
        across, down = across[:1] + down, down[:1] + across
    return next((names for names in (down, across) if len(names) == len(set(names)) == n), [])


def _is_period(label: str) -> bool:
    """Such as 2024-01, Jan, Q1, 2024, Week 3 or 第3周."""
    return any(map(is_date, (label, f"{label} 2000", f"2000 {label}"))) or bool(_PERIOD.search(label))


def _is_metric(matrix: np.ndarray) -> bool:
    """Whether the first things obey the triangle inequality. Roots are taken, since distances may be squared."""
    roots = np.sqrt(matrix[:60, :60])
    return bool((roots[:, :, None] <= 1.05 * (roots[:, None] + roots)).all())


def _mirrored(values: np.ndarray) -> np.ndarray | None:
    """The full matrix, if the numbers are one triangle of it and all else is NaN.

    >>> _mirrored(np.array([[1, np.nan, np.nan], [2, 3, np.nan], [4, 5, 6]]))[0]
    array([0., 1., 2., 4.])
    """
    known = ~np.isnan(values)
    values = values[known.any(axis=1)][:, known.any(axis=0)]
    lower = np.tri(len(values), dtype=bool)
    values = values if np.array_equal(~np.isnan(values), lower) else values.T
    if len(values) < 3 or not np.array_equal(values >= 0, lower) or np.isfinite(values[~lower]).any():
        return None
    if (diagonal := np.diagonal(values := np.nan_to_num(values))).any():
        values = np.pad(values, ((1, 0), (0, 1)))
    return None if (diagonal == 1).all() else values + values.T  # those are correlations
