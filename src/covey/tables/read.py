"""Read a table."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from covey.tables.table import Column, Table


def load_table(
    source: Any,
    *,
    types: Any = None,
    like: Any = None,
    sheet: Any = None,
    encoding: Any = None,
    separator: Any = None,
) -> Table:
    if isinstance(source, Table):
        return source
    name = "table"
    if isinstance(source, str | Path):
        name, raw = (
            Path(source).name,
            pl.read_csv(source, infer_schema_length=None, null_values=["NA"], separator=separator or ","),
        )
    elif isinstance(source, np.ndarray | list):
        raw = pl.from_numpy(np.asarray(source), orient="row")
    else:
        raw = pl.DataFrame(source)
    frame = raw.fill_nan(None)
    columns = {}
    for values in frame:
        distinct = values.drop_nulls().n_unique()
        role = "numeric" if values.dtype.is_numeric() else "date" if values.dtype.is_temporal() else "nominal"
        if distinct < 2:
            role = "constant"
        elif values.name.lower().endswith("id") and distinct == len(values) and not values.dtype.is_float():
            role = "id"
        elif role == "nominal" and distinct > len(values) / 2:
            role = "text"
        columns[values.name] = Column(
            values.name, (types or {}).get(values.name, role), values.null_count(), "by its type"
        )
    columns |= {column.name: column for column in like or ()}
    return Table(frame, columns, lambda: [raw], name)


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    return load_table(source, **options).frame
