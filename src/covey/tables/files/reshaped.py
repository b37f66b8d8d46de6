"""Tables that were saved in another shape: with the samples in columns, or as one triangle of distances."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from covey.tables.cells.numbers import is_number
from covey.tables.files.delimited import Piece, Record
from covey.tables.files.sheet import Sheet, check_size, unique_names
from covey.tables.table import Column, Role, Table
from covey.text import Decision, say

_FEWEST_ITEMS = 4


def as_piece(cells: pl.DataFrame) -> Piece:
    """Cells of text, none of which is known to be a name, as the one piece of a file."""
    text = cells.write_csv(include_header=False).encode()
    return Piece(text, ",", 1, cells.height, last=True, of_workbook=True)


def all_cells(pieces: Iterable[Piece]) -> pl.DataFrame:
    """Every row as text, as wide as the widest."""
    frames = [piece.frame(int(piece.shape().widths.max())) for piece in pieces]
    return pl.concat(frames, how="diagonal")


def with_names_on_top(sheet: Sheet) -> pl.DataFrame:
    """A table that has names, as the cells of a file."""
    cells = sheet.frame.cast(pl.String)
    if len(sheet.unnamed) == cells.width:
        return cells
    names = {name: None if name in sheet.unnamed else name for name in cells.columns}
    return pl.concat([pl.DataFrame([names], cells.schema), cells])


def transposed(cells: pl.DataFrame) -> Piece:
    """The cells with rows and columns swapped, less the titles and notes above and below them."""
    filled = cells.select(pl.sum_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    if not len(rows := np.flatnonzero(filled > min(2, filled.max(initial=0) // 2))):
        raise ValueError(say("unreadable.no_rows"))
    check_size(rows[-1] + 1 - rows[0])
    return as_piece(cells[int(rows[0]) : int(rows[-1]) + 1].transpose())


def read_triangle(
    head: Sequence[Record], pieces: Callable[[], Iterable[Piece]], decimal: str | None
) -> Sheet | None:
    """The square table of the distances in one triangle, with or without names and a diagonal of zeros."""
    if len(head) < _FEWEST_ITEMS or len(head[2].filled()) == len(head[3].filled()):
        return None
    steps = np.diff([len(record.filled()) for record in head[2:12]])
    if not ((steps == 1).all() or (steps == -1).all()):
        return None
    cells = all_cells(pieces()).select(pl.all().str.strip_chars().replace("", None))
    if head[0].filled() == [str(cells.height - 1)] and head[1].filled()[0].isidentifier():  # PHYLIP's count
        cells = cells[1:]
    for top, side in ((0, 0), (0, 1), (1, 1), (1, 0)):
        data = cells[top:, side:].select(pl.all().str.replace(",", "." if decimal != "." else ""))
        values = data.cast(pl.Float64, strict=False).to_numpy()
        words = (
            np.isnan(values) & data.select(pl.all().str.contains(r"\w").fill_null(False)).to_numpy()
        ).any()
        if not words and (matrix := mirrored(values)) is not None and _has_names(cells, top, side):
            names = _item_names(cells, top, side, len(matrix))
            frame = pl.DataFrame(matrix, unique_names(names)[0], orient="row")
            unnamed = frozenset() if any(names) else frozenset(frame.columns)
            if any(names):
                frame.insert_column(
                    0, pl.Series(unique_names(["name", *names])[0][0] + "_" * ("name" in names), names)
                )
            sheet = Sheet(
                frame, [frame].copy, unnamed=unnamed, labels=frozenset(frame.columns[: -len(matrix)])
            )
            return replace(sheet, decisions=[Decision("reading.triangle", "--metric", count=len(matrix))])
    return None


def _has_names(cells: pl.DataFrame, top: int, side: int) -> bool:
    """Whether the first row and column can be names. A triangle without its edge is still a triangle."""
    edges = [cells.row(0)[side:]] * top + [cells.to_series().to_list()[top:]] * side
    corner = top and side and not is_number(cells[0, 0] or "")
    return bool(corner) or all(any(cell and not is_number(cell) for cell in edge) for edge in edges)


def _item_names(cells: pl.DataFrame, top: int, side: int, n: int) -> list[str]:
    """Without a diagonal, the top lacks one item's name and the side another's."""
    across = [cell for cell in cells.row(0)[side:] if cell] if top else []
    down = [cell for cell in cells.to_series()[top:] if cell] if side else []
    for names in (down, across, across[:1] + down, down[:1] + across):
        if len(names) == len(set(names)) == n:
            return names
    return [""] * n


def as_square(table: Table) -> Table:
    """A table of distances in which one triangle is blank or 0, with that filled in. Any other stays as it is."""
    names = [name for name, column in table.columns.items() if column.role is not Role.ID]
    names = [name for name in names if table.frame[name].dtype.is_numeric() or not table.frame[name].count()]
    if len(names) != table.n_rows or len(names) < 2:
        return table
    if all(
        any(table.frame[name].gather(rows).fill_null(0))
        for name, rows in ((names[0], [-1]), (names[-1], [0]))
    ):
        return table
    values = table.frame[names].cast(pl.Float64).fill_null(0).to_numpy()
    if np.triu(values).any() == np.tril(values).any():
        return table
    frame = table.frame.with_columns(pl.DataFrame(values + values.T, names, orient="row"))
    columns = table.columns | {name: Column(name, Role.NUMERIC, reason="numbers") for name in names}
    decision = Decision("reading.triangle", "--metric", count=len(names))
    return replace(table, frame=frame, columns=columns, decisions=[*table.decisions, decision])


def mirrored(values: np.ndarray) -> np.ndarray | None:
    """The full matrix, if the numbers are one triangle of distances and all else is NaN.

    >>> mirrored(np.array([[1, np.nan, np.nan], [2, 3, np.nan], [4, 5, 6]]))[0]
    array([0., 1., 2., 4.])
    """
    known = ~np.isnan(values)
    rows, columns = known.any(axis=1), known.any(axis=0)
    values, known = values[rows][:, columns], known[rows][:, columns]
    if not np.array_equal(known, lower := np.tri(len(values), dtype=bool)):
        values, known = values.T, known.T
    if not np.array_equal(known, lower) or len(values) < _FEWEST_ITEMS - 1 or (values[known] < 0).any():
        return None
    values = np.nan_to_num(values)
    if (diagonal := np.diagonal(values)).any():
        if (diagonal == 1).all():  # correlations
            return None
        values = np.pad(values, ((1, 0), (0, 1)))
    return values + values.T
