"""Tables that are already in memory: pandas, Polars and Arrow frames, arrays, and lists or dicts."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from covey.tables.files.arrow import any_time_zone, ordered_types, rare_dates
from covey.tables.files.sheet import MAX_COLUMNS, Sheet, check_size, unique_names
from covey.tables.names import name_key
from covey.text import InputError, say

# Times in any other zone go as text, with their offsets.
_KNOWN_ZONE = re.compile(r"UTC([-+][\d:]+)?|\w+/[-+\w/]+")
_MOST_EMPTY_CELLS = 10_000_000


@any_time_zone()
def from_memory(source: Any, expected: Collection[str] = ()) -> Sheet:
    """Every row of `source`. A pandas index becomes a column of ids, unless it only numbers the rows.

    A pandas Series is a column, or one row if several columns are `expected` or its index names the one.
    """
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(source, pandas.Series | pandas.DataFrame):
        return from_columns(*_named_columns(source))
    if source.ndim == 1 and expected and _is_row(source, expected):
        source = source.to_frame().T.reset_index(drop=True).infer_objects()
    frame = source.to_frame() if source.ndim == 1 else source
    check_size(frame.shape[1])
    labels = [
        (level.name, level.to_series())
        for level in map(frame.index.get_level_values, range(frame.index.nlevels))
        if level.name not in frame
        and not (level.name is None and level.dtype.kind in "iu" and are_positions(level.dropna()))
    ]
    pairs = [*labels, *frame.items()]
    return from_columns([name for name, _ in pairs], [values for _, values in pairs], len(labels))


def are_positions(index: Any) -> bool:
    """Whether whole numbers are what filtering, sorting or shuffling leaves of the positions from 0.

    >>> are_positions([7, 2, 40]), are_positions([310, 950, 620]), are_positions([101, 102, 103])
    (True, True, False)
    """
    if not len(index):
        return True
    step = (int(np.max(index)) - int(np.min(index))) / len(index)
    return bool(step < 1000 and np.min(index) < np.clip(10 * step, 100, 1000))  # they start near 0


def from_columns(keys: Sequence[Any], columns: Iterable[Any], n_labels: int = 0) -> Sheet:
    """The table with these `columns`, of which the first `n_labels` label the rows."""
    check_size(len(keys))
    parts = (key if isinstance(key, tuple) else (key,) for key in keys)
    names, unnamed = unique_names([" ".join(str(part) for part in key if part is not None) for key in parts])
    series, stored = {}, {}
    for name, values in zip(names, map(_typed, columns), strict=True):
        series[name], numbers = _from_cells(values) if isinstance(values, list) else (values, None)
        if numbers is not None:
            stored[name] = numbers.alias(name)
    if len({len(values) for values in series.values()}) > 1:
        raise InputError(say("unreadable.uneven_columns"))
    frame, cells = rare_dates(pl.DataFrame(series))
    return Sheet(frame, [cells].copy, unnamed=unnamed, labels=frozenset(names[:n_labels]), stored=stored)


def _is_row(series: Any, expected: Collection[str]) -> bool:
    keys = (name_key(key) for key in series.index if isinstance(key, str))
    return len(expected) > 1 or (len(series) <= MAX_COLUMNS and name_key(*expected) in keys)


def _named_columns(source: Any) -> tuple[Sequence[Any], Iterable[Any]]:
    if isinstance(source, Mapping):
        one_row = all(isinstance(value, str | bytes) or not np.iterable(value) for value in source.values())
        return list(source), [[value] if one_row else value for value in source.values()]
    if isinstance(source, Sequence) and source and isinstance(source[0], Mapping):
        keys = list(dict.fromkeys(key for row in source for key in row))
        if len(keys) * len(source) > max(_MOST_EMPTY_CELLS, 1000 * sum(map(len, source))):
            raise InputError(say("unreadable.scattered_keys", rows=len(source), keys=len(keys)))
        check_size(len(keys), 8 * len(keys) * len(source))
        return keys, ([row.get(key) for row in source] for key in keys)
    source = source.collect() if isinstance(source, pl.LazyFrame) else source
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        frame = pl.DataFrame(source)
        frame = frame.cast(ordered_types(source.to_batches())) if hasattr(source, "to_batches") else frame
        return frame.columns, frame.get_columns()
    array = np.array(source, dtype=object) if isinstance(source, Sequence) else np.asanyarray(source)
    if array.dtype.names:
        return array.dtype.names, [array[name] for name in array.dtype.names]
    uneven = array.ndim == 1 and any(isinstance(row, list | tuple) for row in array[:1])
    if array.ndim not in (1, 2) or uneven:
        raise InputError(say("unreadable.not_a_table", kind=type(source).__name__))
    array = array[:, None] if array.ndim == 1 else array
    check_size(array.shape[1], array.nbytes)
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float), np.nan)
    return [""] * array.shape[1], np.asarray(array).T


def _typed(values: Any) -> pl.Series | list[Any]:
    """A column in Polars if it has a plain type, and otherwise its cells."""
    if hasattr(values, "isna"):
        values = _from_pandas(sys.modules["pandas"].Series(values, copy=False))
    if isinstance(values, np.ndarray) and values.dtype.kind in "biufmM":
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
        elif values.dtype.kind == "f":
            values = values.astype(np.float32 if values.itemsize == 4 else np.float64, copy=False)
        return pl.Series(np.array(values, dtype=values.dtype.newbyteorder("=")))
    if not isinstance(values, pl.Series):
        return list(values)
    rare = values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Int128, pl.UInt128)
    return values.to_list() if rare else values


def _from_pandas(values: Any) -> Any:
    if values.dtype.name == "category":
        words = pl.Series([str(level) for level in values.cat.categories], dtype=pl.String)
        dtype = pl.Enum(words.unique(maintain_order=True)) if values.cat.ordered else pl.Categorical()
        return words.gather(pl.Series(values.cat.codes.to_numpy()).replace(-1, None)).cast(dtype)
    if (zone := getattr(values.dtype, "tz", None)) and not _KNOWN_ZONE.fullmatch(str(zone)):
        return values.astype(str).where(values.notna()).to_numpy(dtype=object, na_value=None)
    if zone or (hasattr(values.array, "__arrow_array__") and not values.dtype.name.startswith("interval")):
        return pl.from_pandas(values)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy()
    return values.to_numpy(dtype=object, na_value=None)


def _from_cells(cells: list[Any]) -> tuple[pl.Series, pl.Series | None]:
    """Python's objects in the one type that holds them all. Failing that, as text, with the numbers among them."""
    cells = [None if isinstance(cell, float) and cell != cell else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    numeric = {kind for kind in kinds if issubclass(kind, Real | Decimal)} - {bool, np.timedelta64}
    if kinds and kinds == numeric:
        number = int if all(issubclass(kind, Integral) for kind in kinds) else float
        with suppress(OverflowError, TypeError):  # an id of 20 digits keeps them as text
            numbers = [None if cell is None else number(cell) for cell in cells]
            return pl.Series(numbers, dtype=pl.Int64 if number is int else pl.Float64), None
    zoned = kinds & {time, datetime} and any(getattr(cell, "tzinfo", None) for cell in cells)
    if kinds in (set(), {bool}, {date}, {time}, {timedelta}, {datetime}) and not zoned:
        return pl.Series(cells), None
    text = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    if not numeric:
        return text, None
    words = pl.Series([type(cell) not in numeric for cell in cells])
    return text, text.set(words, None).cast(pl.Float64, strict=False)
