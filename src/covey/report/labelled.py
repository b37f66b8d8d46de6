"""A table's own cells with their clusters beside them, as Parquet or as CSV that is safe in a spreadsheet."""

from collections.abc import Iterator, Sequence
from typing import BinaryIO

import numpy as np
import polars as pl

from covey import __version__
from covey.analysis.model import Labelled
from covey.tables.files.exported import RESULT_COLUMNS, as_clock, escaped
from covey.tables.files.parquet import MARK
from covey.tables.table import Table


def write_labelled(
    file: BinaryIO,
    table: Table,
    found: Labelled,
    names: Sequence[str],
    bom: bool = True,
    separator: str = ",",
) -> None:
    """Write every input row and column, then the columns `RESULT_COLUMNS` and any memberships.

    The byte order mark is what makes Excel read UTF-8.
    """
    # Where each cell was read as a bare number, none can be a formula. A rule may have filled one that was not.
    numbers = {
        name
        for name, column in table.columns.items()
        if table.frame[name].dtype.is_numeric() and not (column.missing or column.sources or column.unit)
    }
    for number, batch in enumerate(labelled_batches(table, found, names)):
        header = pl.DataFrame({"name": batch.columns}).select(_defused("name"))["name"]
        texts = [
            name for name, dtype in batch.schema.items() if dtype in (pl.String, pl.Categorical, pl.Enum)
        ]
        safe = batch.with_columns(_defused(name) for name in texts if name not in numbers)
        safe = safe.with_columns(as_clock(pl.selectors.duration()))
        if number == 0:
            header.to_frame().transpose().write_csv(
                file, include_header=False, include_bom=bom, separator=separator
            )
        safe.write_csv(file, include_header=False, separator=separator)


def write_parquet(file: BinaryIO, table: Table, found: Labelled, names: Sequence[str]) -> None:
    """Write the same columns as `write_labelled`, with the input's types, in a file marked as covey's."""
    rows = pl.concat(labelled_batches(table, found, names))
    rows.write_parquet(file, compression="snappy", metadata={MARK: __version__})


def labelled_batches(table: Table, found: Labelled, names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """The input as it was written, with the results. An input column with a result's name gets another."""
    start, lookup = 0, pl.Series([*names, None], dtype=pl.String)
    for cells in table.cell_batches():
        rows = slice(start, start := start + cells.height)
        labels = found.labels[rows]
        values = labels, lookup.gather(labels), found.confidence[rows].round(3), found.outliers[rows]
        added = dict(zip(RESULT_COLUMNS, values, strict=True))
        if found.memberships is not None:
            added |= {
                f"membership_{c}": column.astype(np.float64).round(6)
                for c, column in enumerate(found.memberships[rows].T)
            }
        renamed = {name: _free_name(name, cells.columns) for name in cells.columns if name in added}
        yield cells.rename(renamed).hstack(pl.DataFrame(added))


def _free_name(name: str, taken: Sequence[str]) -> str:
    name += "_input"
    return _free_name(name, taken) if name in taken else name


def _defused(name: str) -> pl.Expr:
    return escaped(pl.selectors.by_name(name).cast(pl.String)).alias(name)
