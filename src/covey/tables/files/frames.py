"""Tables that are already in memory: pandas, Polars and Arrow frames, arrays, and lists or dicts."""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from covey.tables.files.arrow import any_time_zone, ordered_types, with_plain_dates, with_written_dates
from covey.tables.files.sheet import MAX_COLUMNS, Sheet, check_size, unique_names
from covey.tables.names import name_key
from covey.text import say

# Times in any other zone go as text, with their offsets.
_KNOWN_ZONE = re.compile(r"UTC([-+][\d:]+)?|\w+/[-+\w/]+")


@any_time_zone()
def from_memory(source: Any, expected: Collection[str] = ()) -> Sheet:
    """Every row of `source`. A pandas index that holds names becomes a column of ids.

    A pandas Series is a column, or one row if several columns are `expected` or its index names the one.
    """
    if expected and _is_pandas(source) and source.ndim == 1 and _is_row(source, expected):
        source = source.to_frame().T.reset_index(drop=True).infer_objects()
    written, columns = _named_columns(source)
    n_labels = len(columns) - (source.shape[1] if source.ndim == 2 else 1) if _is_pandas(source) else 0
    check_size(len(columns))
    names, unnamed = unique_names(written)
    series = [_series(values).alias(name) for name, values in zip(names, columns, strict=True)]
    if len({len(values) for values in series}) > 1:
        raise ValueError(say("unreadable.uneven_columns"))
    frame = pl.DataFrame(series)
    return Sheet(
        with_plain_dates(frame),
        [with_written_dates(frame)].copy,
        unnamed=unnamed,
        labels=frozenset(names[:n_labels]),
    )


def _is_pandas(source: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.Series | pandas.DataFrame)


def _is_row(series: Any, expected: Collection[str]) -> bool:
    if len(expected) > 1:
        return True
    return len(series) <= MAX_COLUMNS and name_key(*expected) in (
        name_key(str(key)) for key in series.index if isinstance(key, str)
    )


def _named_columns(source: Any) -> tuple[list[str], list[Any]]:
    if _is_pandas(source):
        frame = source.to_frame() if source.ndim == 1 else source
        check_size(frame.shape[1])
        levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
        labels = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
        pairs = [
            *((level.name, level.to_series()) for level in labels if level.name not in frame),
            *frame.items(),
        ]
        return [_name(name) for name, _ in pairs], [values for _, values in pairs]
    if isinstance(source, Mapping):
        one_row = all(isinstance(value, str | bytes) or not np.iterable(value) for value in source.values())
        return [*map(_name, source)], [[value] if one_row else value for value in source.values()]
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    if isinstance(source, Sequence) and source and isinstance(source[0], Mapping):
        keys = list(dict.fromkeys(key for row in source for key in row))
        return [*map(_name, keys)], [[row.get(key) for row in source] for key in keys]
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        frame = pl.DataFrame(source)
        frame = frame.cast(ordered_types(source.to_batches())) if hasattr(source, "to_batches") else frame
        return frame.columns, frame.get_columns()
    return _array_columns(source)


def _array_columns(source: Any) -> tuple[list[str], list[Any]]:
    array = np.array(source, dtype=object) if isinstance(source, Sequence) else np.asanyarray(source)
    if array.dtype.names:
        return list(array.dtype.names), [array[name] for name in array.dtype.names]
    if array.ndim not in (1, 2) or (
        array.ndim == 1 and any(isinstance(row, list | tuple) for row in array[:1])
    ):
        raise ValueError(say("unreadable.not_a_table", kind=type(source).__name__))
    array = array[:, None] if array.ndim == 1 else array
    check_size(array.shape[1], array.nbytes)
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float), np.nan)
    return [""] * array.shape[1], list(np.asarray(array).T)


def _name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(str(part) for part in parts if part is not None)


def _series(values: Any) -> pl.Series:
    """One column in Polars, with anything exotic as text."""
    if hasattr(values, "isna"):
        values = _from_pandas(sys.modules["pandas"].Series(values, copy=False))
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM":
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
        elif values.dtype.kind == "f":
            values = values.astype(np.float32 if values.itemsize == 4 else np.float64, copy=False)
        return pl.Series(np.array(values, dtype=values.dtype.newbyteorder("=")))
    if isinstance(values, pl.Series) and not (
        values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary)
    ):
        return values.cast(pl.String) if values.dtype in (pl.Int128, pl.UInt128) else values
    cells = values.to_list() if isinstance(values, pl.Series) else list(values)
    kinds = {type(cell) for cell in cells} - {type(None)}
    if kinds <= {float, np.float64} or kinds in ({bool}, {timedelta}):
        return pl.Series(cells)
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)


def _from_pandas(values: Any) -> Any:
    if values.dtype.name == "category":
        words = pl.Series([str(level) for level in values.cat.categories], dtype=pl.String)
        dtype = pl.Enum(words.unique(maintain_order=True)) if values.cat.ordered else pl.Categorical()
        return words.gather(pl.Series(values.cat.codes.to_numpy()).replace(-1, None)).cast(dtype)
    if values.dtype.name in ("str", "string") and values.dtype.storage == "pyarrow":
        return pl.from_pandas(values)
    if (zone := getattr(values.dtype, "tz", None)) and not _KNOWN_ZONE.fullmatch(str(zone)):
        return values.astype(str).where(values.notna()).to_numpy(dtype=object, na_value=None)
    if zone or values.dtype.name.startswith("period"):
        return pl.from_pandas(values)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy()
    return values.to_numpy(dtype=object, na_value=None)
