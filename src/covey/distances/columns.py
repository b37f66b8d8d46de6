"""Arrays and data frames as columns of numbers or of categories."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np

from covey.engine.checks import check_choice
from covey.engine.memory import require
from covey.engine.rows import is_dask
from covey.tables.role import Role
from covey.text import InputError, Message, say


@dataclass(frozen=True)
class ColumnValues:
    """Numbers, or positions in `levels`, with NaN for a missing value.

    `role` is what the column's type suggests, and `declared` says that the type fixed the levels' order.
    """

    name: str | int
    role: Role
    values: np.ndarray
    levels: list[Any] | None = None
    declared: bool = False

    def numbers(self) -> np.ndarray:
        """The column as numbers, which text may spell."""
        if self.levels is None:
            return self.values
        try:
            numbers = np.array(self.levels, dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(say("input.categories", column=self.name)) from None
        return _look_up(numbers, self.values)

    def categories(self) -> "ColumnValues":
        """The column with each distinct number as a level."""
        return self._counted if self.levels is None else self

    @cached_property
    def _counted(self) -> "ColumnValues":
        distinct, codes = _distinct(self.values)
        whole = bool if self.role is Role.ASYMMETRIC else int
        levels = [whole(value) if value.is_integer() else value for value in distinct.tolist()]
        return ColumnValues(self.name, self.role, codes, levels)

    def level_names(self) -> list[str] | None:
        """The levels as a model stores them."""
        return None if self.levels is None else [level_name(level) for level in self.levels]

    def named_levels(self) -> dict[str, Any]:
        """The levels, or else the distinct numbers, by the names that a model stores."""
        return {level_name(level): level for level in self.categories().levels or ()}

    def encoded(self, names: Iterable[str] | None) -> np.ndarray:
        """The `codes` among the levels with these `names`, or the numbers if a model has None."""
        return self.numbers() if names is None else self.codes(list(names))

    def codes(self, names: list[str]) -> np.ndarray:
        """Positions among the levels with these `names`. Others get their own, beyond the last."""
        own = self.categories()
        own_names = own.level_names() or []
        if own_names == names:
            return own.values
        position = {name: at for at, name in enumerate(names)}
        table = [position.setdefault(name, len(position)) for name in own_names]
        return _look_up(np.array(table, dtype=np.float64), own.values)


class Columns:
    """A two-dimensional array, dense or sparse, a list of rows, or a pandas, Polars or Arrow frame.

    If it has column names, and so did the table that a model was `fitted` on, they pick the columns.
    """

    def __init__(self, X: Any, fitted: list[str] | None = None) -> None:
        self._array: np.ndarray | None = None
        self._read: dict[int, ColumnValues] = {}
        self.names: list[str] | None = None
        if is_frame(X):
            self._frame = nw.from_native(X, eager_only=True)
            self._keys = self._frame.columns
            if all(isinstance(name, str) for name in self._keys):
                if absent := sorted(set(fitted or []) - set(self._keys)):
                    raise InputError(say("input.absent", columns=absent))
                self.names = self._keys = fitted or self._keys
            self.shape = len(self._frame), len(self._keys)
        else:
            self._array = _as_array(X)
            self.shape = self._array.shape
        if 0 in self.shape:
            raise InputError(say("input.empty", rows=self.shape[0], columns=self.shape[1]))

    def __getitem__(self, at: int) -> ColumnValues:
        if at not in self._read:
            name = self.names[at] if self.names else at
            if self._array is None:
                self._read[at] = _from_series(name, self._frame.get_column(self._keys[at]))
            else:
                self._read[at] = from_cells(name, self._array[:, at])
        return self._read[at]

    def __iter__(self) -> Iterator[ColumnValues]:
        return (self[at] for at in range(self.shape[1]))

    def numbers(self, float32: bool = False) -> np.ndarray:
        """The whole table as float64, without a copy if it already is. With `float32`, that type is kept."""
        array = self._array
        if array is None and self._keys == self._frame.columns and _is_plain(self._frame.to_native()):
            array = self._frame.to_native().to_numpy()
        if array is not None and array.dtype.kind in "biuf":
            return array if float32 and array.dtype == np.float32 else np.asarray(array, dtype=np.float64)
        return side_by_side([column.numbers() for column in self])

    def stacked(self, parts: list[np.ndarray]) -> np.ndarray:
        """One part a column, side by side and finite. Parts that are the table's own numbers are not copied."""
        pairs = zip(parts, self, strict=True)
        as_given = all(part is column.values and not column.levels for part, column in pairs)
        rows = self.numbers() if as_given else side_by_side(parts)
        require_finite(rows)
        return rows

    def position(self, key: Any) -> int:
        """Where the column with this name or number is."""
        if isinstance(key, Integral) and -self.shape[1] <= int(key) < self.shape[1]:
            return int(key) % self.shape[1]
        if self.names and isinstance(key, str):
            return self.names.index(check_choice(Message("choice.column"), key, self.names))
        raise InputError(say("input.no_column", key=key, columns=self.shape[1]))

    def spread(self, name: str, setting: Mapping[Any, Any] | Sequence[Any] | None, default: Any) -> list[Any]:
        """One value a column, from a mapping of some columns or a sequence for all."""
        values = [default] * self.shape[1]
        if setting is None:
            return values
        if hasattr(setting, "items") and (isinstance(setting, Mapping) or self.names):
            for key, value in setting.items():
                values[self.position(key)] = value
            return values
        if np.ndim(setting) != 1 or len(setting) != self.shape[1]:
            raise InputError(say("param.by_column", name=name, columns=self.shape[1]))
        return list(setting)


def of_parts(function: Callable[[Columns], Any], X: Any, columns: Columns) -> list[Any]:
    """What `function` finds in each partition with rows if `X` is a Dask collection, or else in its `columns`."""
    if not is_dask(X):
        return [function(columns)]
    import dask

    from covey.engine.distributed import partitions_of

    of_part = dask.delayed(lambda part: [function(Columns(part))] if len(part) else [])
    return [one for found in dask.compute(*map(of_part, partitions_of(X))) for one in found]


def is_frame(X: Any) -> bool:
    """Whether `X` is a data frame held in memory. A lazy Polars frame is refused."""
    if isinstance(X, np.ndarray):
        return False
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError(say("input.lazy"))
    return nw.dependencies.is_into_dataframe(X)


def require_finite(values: np.ndarray) -> None:
    """Refuse values whose squares would overflow. NaN is a missing value, and passes."""
    if max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > 1e150:
        raise InputError(say("unfit.too_large"))


def require_magnitude(values: np.ndarray) -> None:
    """Refuse a table so small in all its values that their squares vanish, and all rows would seem equal."""
    if not abs(values[0, 0]) > 1e-150 and 0 < np.fmax.reduce(np.abs(values), None) < 1e-150:
        raise InputError(say("unfit.too_small"))


def side_by_side(parts: list[np.ndarray]) -> np.ndarray:
    """`numpy.column_stack`, a run of rows at a time so that the scattered writes stay in cache."""
    parts = [part.reshape(len(part), -1) for part in parts]
    out = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)))
    for at in range(0, len(out), 2048):
        np.concatenate([part[at : at + 2048] for part in parts], axis=1, out=out[at : at + 2048])
    return out


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Some rows of an array or a frame."""
    return nw.from_native(X, eager_only=True)[rows].to_native() if is_frame(X) else X[rows]


def given_rows(X: Any, rows: np.ndarray) -> np.ndarray:
    """Some rows as they were given: floats if they are all numbers, and otherwise objects."""
    if not is_frame(X):
        cells = _as_array(X).take(rows, axis=0)
        return cells if cells.dtype.kind == "f" else narrowest(cells)
    part = nw.from_native(X, eager_only=True)[rows]
    if all(dtype.is_numeric() for dtype in part.schema.dtypes()):
        return part.select(nw.all().cast(nw.Float64)).to_numpy()
    return narrowest(np.array(part.rows(), dtype=object).reshape(part.shape))


def narrowest(cells: np.ndarray) -> np.ndarray:
    """An array as float64 if its cells are all numbers, and otherwise as objects."""
    numbers = cells.dtype.kind in "biuf" or all(issubclass(kind, Real) for kind in set(map(type, cells.flat)))
    return cells.astype(np.float64 if numbers else object, copy=False)


def level_name(cell: Any) -> str:
    """The name of a category, the same for 1, 1.0 and True."""
    if isinstance(cell, Integral | np.bool_) or (isinstance(cell, float | np.floating) and cell.is_integer()):
        return str(int(cell))
    return str(cell)


def from_cells(name: str | int, cells: np.ndarray) -> ColumnValues:
    """A column from a one-dimensional array of any type."""
    if cells.dtype.kind in "biuf":
        role = Role.ASYMMETRIC if cells.dtype.kind == "b" else Role.NUMERIC
        return ColumnValues(name, role, cells.astype(np.float64, copy=False))
    if cells.dtype.kind in "mM":
        elapsed = cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells
        return ColumnValues(name, Role.NUMERIC, elapsed / np.timedelta64(1, "s"))
    items = cells.tolist()
    kinds = set(map(type, items)) - {type(None)}
    if kinds <= {int, float}:
        return ColumnValues(name, Role.NUMERIC, np.array(items, dtype=np.float64))
    if not all(issubclass(kind, Hashable) for kind in kinds):
        raise TypeError(say("input.collection", column=name))
    position = {cell: at for at, cell in enumerate(dict.fromkeys(items))}
    return _from_distinct(name, list(position), np.fromiter(map(position.get, items), np.intp, len(items)))


def _from_distinct(name: str | int, cells: list[Any], rows: np.ndarray) -> ColumnValues:
    """The column whose `rows` pick from `cells`: flags, numbers, dates, or categories by name."""
    known = [cell for cell in cells if not _is_missing(cell)]
    kinds = set(map(type, known))
    levels = None
    if all(issubclass(kind, Real | Decimal | np.bool_) for kind in kinds):
        role = Role.ASYMMETRIC if kinds and kinds <= {bool, np.bool_} else Role.NUMERIC
        value = {cell: float(cell) for cell in known}
    elif all(issubclass(kind, date) for kind in kinds):
        role, value = Role.NUMERIC, {cell: _seconds(cell) for cell in known}
    else:
        by_name = dict(sorted({level_name(cell): cell for cell in known}.items()))
        position = {level: at for at, level in enumerate(by_name)}
        role, levels = Role.NOMINAL, list(by_name.values())
        value = {cell: position[level_name(cell)] for cell in known}
    values = np.array([value.get(cell, np.nan) for cell in cells], np.float64)
    return ColumnValues(name, role, values[rows], levels)


def _from_series(name: str | int, series: Any) -> ColumnValues:
    dtype, is_pandas = series.dtype, series.implementation.is_pandas()
    if dtype.is_numeric() or dtype == nw.Boolean:
        role = Role.ASYMMETRIC if dtype == nw.Boolean else Role.NUMERIC
        if is_pandas:
            return ColumnValues(name, role, series.to_native().to_numpy(np.float64, na_value=np.nan))
        return ColumnValues(name, role, series.cast(nw.Float64).to_numpy())
    if dtype == nw.Date or dtype == nw.Datetime or dtype == nw.Duration:
        return from_cells(name, series.to_numpy())
    # The frame's own library finds the distinct cells, so that few of them become Python objects.
    if is_pandas:
        codes, cells = series.to_native().factorize(use_na_sentinel=False)
    else:
        polars = series.to_polars()
        cells = polars.unique()
        codes = polars.replace_strict(cells, np.arange(len(cells)), return_dtype=int).to_numpy()
    column = _from_distinct(name, cells.to_list(), codes)
    if dtype not in (nw.Categorical, nw.Enum):
        return column
    ordered = nw.is_ordered_categorical(series)
    if not (ordered or is_pandas):
        return replace(column.categories(), role=Role.NOMINAL)
    levels = _declared_levels(series)
    codes = column.codes([level_name(level) for level in levels])
    return ColumnValues(name, Role.ORDINAL if ordered else Role.NOMINAL, codes, levels, declared=True)


def _declared_levels(series: Any) -> list[Any]:
    """All the levels of a categorical type in its own order, used or not."""
    if series.implementation.is_pyarrow():
        return series.to_native().combine_chunks().dictionary.to_pylist()
    return series.to_native().dtype.categories.to_list()


def _is_plain(frame: Any) -> bool:
    """Whether it is a pandas frame of NumPy's numbers, which is quickest to convert whole."""
    return nw.dependencies.is_pandas_dataframe(frame) and all(
        isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes)
    )


def _as_array(X: Any) -> np.ndarray:
    if hasattr(X, "toarray"):
        require(8 * math.prod(X.shape), "memory.dense")
        X = X.toarray()
    array = np.asarray(X)
    if isinstance(X, np.ma.MaskedArray):
        array = np.where(X.mask, np.nan, array if array.dtype.kind in "biuf" else array.astype(object))
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.array(X, dtype=object)  # a list of mixed rows keeps its numbers
    if array.ndim != 2 or array.dtype.kind == "c":
        kind = type(X).__name__
        raise InputError(say("input.not_a_table", kind=kind, dtype=array.dtype, shape=array.shape))
    return array


def _is_missing(cell: Any) -> bool:
    same = cell == cell  # False for NaN and NaT, and neither true nor false for pandas' NA
    return cell is None or not (isinstance(same, bool | np.bool_) and same)


def _seconds(moment: date) -> float:
    """Since 1970. A moment without a time zone is read as UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers in rising order, and each value's position among them."""
    packed = np.ascontiguousarray(values)
    is_small = packed.min() >= 0 and packed.max() < len(packed)
    if is_small and ((whole := packed.astype(np.intp)) == packed).all():
        seen = np.bincount(whole) > 0  # codes can be counted, which is far faster than sorting
        return np.flatnonzero(seen).astype(np.float64), values if seen.all() else (seen.cumsum() - 1.0)[whole]
    distinct = np.unique(values)
    distinct = distinct[~np.isnan(distinct)]
    return distinct, np.where(np.isnan(values), np.nan, np.searchsorted(distinct, values))


def _look_up(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return np.append(table, np.nan)[np.where(np.isnan(codes), -1, codes).astype(np.intp)]
