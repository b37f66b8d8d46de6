"""A result's rows as they were written, searched and sorted, a page at a time."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from covey.analysis.result import Result
from covey.tables.files.exported import as_clock
from covey.tables.table import Table
from covey.text import say

PAGE = 50
_MOST_COLUMNS = 100
# A column to sort by is its position among those shown, or one of these.
OWN = ("row", "cluster", "confidence")


class Rows(NamedTuple):
    """Of the `count` rows that match, the `positions` of one page, and their `cells`, some of them `numbers`."""

    count: int  # type: ignore[assignment]
    positions: list[int]
    cells: pl.DataFrame
    numbers: set[str]
    is_narrowed: bool  # to some of the columns


def cells_of(table: Table) -> pl.DataFrame:
    """A table's cells as text. The last table's are kept, since a file is read again to get them."""
    return _cells(table.cell_batches)


@lru_cache(maxsize=1)
def _cells(batches: Callable[[], Iterable[pl.DataFrame]]) -> pl.DataFrame:
    cells = pl.concat(batches()).with_columns(as_clock(pl.selectors.duration()))
    return cells.select((~pl.selectors.nested() & ~pl.selectors.binary()).cast(pl.String))


def find_rows(
    result: Result, cluster: int | None, search: str, sort: str, descending: bool, start: int
) -> Rows:
    """The rows of a cluster, or of all, in which some cell holds the text. Unless sorted, exact matches go first."""
    cells = cells_of(result.table)
    rows = np.arange(cells.height) if cluster is None else np.flatnonzero(result.labels == cluster)
    if search := search.strip():
        text = pl.escape_regex(search)
        found, exact = (
            cells.select(pl.any_horizontal(pl.all().str.contains(f"(?i){one}")).fill_null(False)).to_series()
            for one in (text, rf"^\s*{text}\s*$")
        )
        ranks = np.where(exact.to_numpy(), 1, np.where(found.to_numpy(), 2, 3))
        number = "".join(filter(str.isdecimal, search))[:18]
        if (
            number and search.casefold() == say("plot.row", number=int(number)).casefold()
        ):  # as a card names it
            ranks[int(number) - 1 : int(number)] = 0
        rows = rows[np.argsort(ranks[rows], kind="stable")[: np.count_nonzero(ranks[rows] < 3)]]
    shown = cells.select(pl.selectors.by_name(_shown(result, cells.columns)))
    if (values := _values(result, shown, sort)) is not None:
        keys = pl.DataFrame({"value": values.gather(rows), "row": rows})
        rows = keys.sort("value", "row", descending=[descending, False], nulls_last=True)["row"].to_numpy()
    page = rows[start : start + PAGE]
    numbers = {name for name, dtype in result.table.frame.schema.items() if dtype.is_numeric()}
    return Rows(len(rows), page.tolist(), shown[page], numbers, shown.width < cells.width)


def _shown(result: Result, names: list[str]) -> list[str]:
    """In a wide table, the id and the columns that differ most."""
    ids = result.table.row_ids
    first = {*([] if ids is None else [ids.name]), *list(result.profiles.importance)[:_MOST_COLUMNS]}
    return names if len(names) <= _MOST_COLUMNS else [name for name in names if name in first]


def _values(result: Result, shown: pl.DataFrame, sort: str) -> Any:
    """What to sort by: numbers and dates as they were read, and not as text."""
    if sort in OWN:
        own = np.arange(shown.height), result.labels, result.confidence
        return pl.Series(own[OWN.index(sort)])
    if sort.isdecimal() and int(sort) < shown.width:
        written = shown.to_series(int(sort))
        return result.table.frame.get_column(written.name, default=written)
    return None
