"""From a table to the arrays that are clustered: fitted once, and replayed on any rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from covey.engine.checks import check_choice
from covey.engine.memory import require
from covey.engine.rows import LocalRows
from covey.engine.threads import map_ranges, map_tasks
from covey.prepare import findings
from covey.prepare.categories import Encoding, fit_encoding
from covey.prepare.missing import fill_missing, make_donors
from covey.prepare.prepared import Prepared
from covey.prepare.scaling import METHODS, Scaling, fit_scaling
from covey.tables.names import suggests
from covey.tables.schema.policy import choose_variables
from covey.tables.schema.use import left_out
from covey.tables.table import Column, Role, Table, tally
from covey.tables.weights import with_repeats
from covey.text import Decision, Message, say

_BATCH_CELLS = 400_000  # not a power of two, which would make columns compete for cache lines
_TILE_COLUMNS = 200
_FEWEST_DRAWS = 1000


@dataclass(frozen=True, eq=False)
class Preparation:
    """How `columns` become a `Prepared`: quantities by `scaling`, and then categories by `encodings`.

    Missing values are filled from the nearest `neighbours` of the `donors`, onto the `grids`: see `fill_missing`.
    """

    columns: tuple[Column, ...]
    weights: np.ndarray
    scaling: Scaling
    encodings: tuple[Encoding, ...]
    donors: np.ndarray
    neighbours: int = 1
    grids: np.ndarray | None = None

    def __post_init__(self) -> None:
        n_numeric = len(self.scaling.centre)
        kinds = [(True, False)] * n_numeric + [(False, True)] * len(self.encodings)
        if not self.columns or self.weights.shape != (len(self.columns),) or len(kinds) != len(self.columns):
            raise ValueError("A preparation needs columns, each with a weight and a scaling or levels.")
        if [(column.role.is_quantity, column.role.is_category) for column in self.columns] != kinds:
            raise ValueError("A preparation lists its quantities first, and then its categories.")
        if (
            self.donors.shape[1:] != (self._widths().sum(),)
            or not len(self.donors)
            or np.isinf(self.donors).any()
            or not 1 <= self.neighbours <= 100
            or (self.grids is not None and self.grids.shape[:-1] != (n_numeric,))
        ):
            raise ValueError("A preparation's donor rows must match its columns.")
        if not (np.isfinite(self.weights).all() and (self.weights > 0).all()):
            raise ValueError("A preparation's weights must be positive.")

    def without(self, names: Collection[str]) -> "Preparation":
        """The same fit, less some columns."""
        return self._select(np.flatnonzero([column.name not in names for column in self.columns]))

    def in_standard_order(self, table: Table) -> "Preparation":
        """The same fit, with its columns in an order that their values decide, and not their place in the table."""

        def key(at: int) -> tuple[Any, ...]:
            name = self.columns[at].name
            if self.columns[at].role.is_category:
                return 1, tally(table.frame[name])["count"].head(3).to_list(), name
            values = table.frame[name]
            skew = (
                values if values.dtype.is_numeric() else pl.Series(table.numbers(name), nan_to_null=True)
            ).skew()
            return 0, round(skew, 6) if skew is not None and skew == skew else 0, name

        return self._select(np.array(sorted(range(len(self.columns)), key=key)))

    def _select(self, positions: np.ndarray) -> "Preparation":
        n_numeric, owners = len(self.scaling.centre), np.repeat(np.arange(len(self.columns)), self._widths())
        numbers, place = positions[positions < n_numeric], np.full(len(self.columns), -1)
        place[positions] = np.arange(len(positions))
        return Preparation(
            tuple(self.columns[at] for at in positions),
            self.weights[positions],
            self.scaling.select(numbers),
            tuple(self.encodings[at - n_numeric] for at in positions[len(numbers) :]),
            self.donors[:, np.argsort(place[owners], kind="stable")[(place[owners] < 0).sum() :]],
            self.neighbours,
            None if self.grids is None else self.grids[numbers],
        )

    def with_donors(self, table: Table) -> "Preparation":
        """The same fit, with donors made anew. Rows that were alike in other columns may not be in these."""
        return self._with_donors(table)[0]

    def transform(self, table: Table) -> Prepared:
        """The rows of a table that was read like the fitted one. No row's result depends on another row."""
        names, n_numeric = tuple(column.name for column in self.columns), len(self.scaling.centre)
        matrix, codes, unseen = self._unfilled(table)
        numbers = enumerate(table.frame[list(names[:n_numeric])].get_columns())
        missing = {at: np.flatnonzero(one.is_null().to_numpy()) for at, one in numbers if one.has_nulls()}
        incomplete = (codes < 0).any(axis=1)
        for rows in missing.values():
            incomplete[rows] = True
        if incomplete.any():
            fill_missing(matrix, np.flatnonzero(incomplete), self.donors, self.neighbours, self.grids)
        roles = tuple(column.role for column in self.columns)
        return Prepared(
            matrix, self._sources(), n_numeric, codes, names, roles, self.weights, missing, unseen
        )

    def is_empty(self, table: Table) -> np.ndarray:
        """Which rows have no value in any of the columns."""
        empty = np.ones(table.n_rows, dtype=bool)
        for column in self.columns:
            empty &= table.frame.get_column(column.name).is_null().to_numpy()
            if not empty.any():
                break
        return empty

    def _widths(self) -> np.ndarray:
        return np.array([1] * len(self.scaling.centre) + [encoding.width for encoding in self.encodings])

    def _sources(self) -> tuple[str, ...]:
        return tuple(self.columns[at].name for at in np.arange(len(self.columns)).repeat(self._widths()))

    def _with_donors(self, table: Table) -> tuple["Preparation", np.ndarray]:
        """The fit with its donors, and the sample of prepared rows that they stand for."""
        if table.n_rows > 50_000 and not any(column.missing for column in self.columns):
            table = table.take(np.random.default_rng(0).choice(table.n_rows, 10_000, replace=False))
        found = make_donors(self._unfilled(table)[0], self._sources(), len(self.scaling.centre))
        return replace(
            self, donors=found.averages, neighbours=found.neighbours, grids=found.grids
        ), found.sample

    def _unfilled(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `matrix` with NaN for missing values, the `codes`, and the rows with an `unseen` level."""
        n, n_numeric, ends = table.n_rows, len(self.scaling.centre), self._widths().cumsum()
        names, factors = [column.name for column in self.columns], np.sqrt(self.weights)
        if (n_bytes := 8 * n * int(ends[-1])) > 1e6:
            require(n_bytes, "memory.preparing", rows=n)
        matrix, codes = np.empty((n, ends[-1])), np.empty((n, len(self.encodings)), dtype=np.int32)
        unseen = np.zeros(n, dtype=bool)
        for at, encoding in enumerate(self.encodings, n_numeric):
            own, new = encoding.codes(table.words(names[at]))
            matrix[:, ends[at] - encoding.width : ends[at]] = (encoding.indicators() * factors[at])[own]
            codes[:, at - n_numeric], unseen = own, unseen | new
        height = _BATCH_CELLS // np.clip(n_numeric, 1, _TILE_COLUMNS)

        @np.errstate(over="ignore")
        def scale(corner: tuple[int, int]) -> None:
            top, left = corner
            rows, which = slice(top, top + height), slice(left, min(left + _TILE_COLUMNS, n_numeric))
            numbers = self.scaling.select(which).apply(_numbers(table, names[which], top, height))
            numbers *= factors[which]
            # Squares that are summed over many rows must not overflow.
            for at in np.flatnonzero(np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) > 1e100):
                raise ValueError(say("refusal.too_large", column=names[left + at]))
            matrix[rows, which] = numbers

        corners = list(product(range(0, n, height), range(0, n_numeric, _TILE_COLUMNS)))
        map_tasks(scale, corners, label=Message("progress.preparing"))
        return matrix, codes, unseen


def fit_preparation(
    table: Table, choice: Table | None = None, scale: str = "auto"
) -> tuple[Preparation, list[Decision]]:
    """Scale and weigh the chosen columns of `table`, by default all that are of use, and say what was decided.

    A weight of 2 counts like the column twice. `scale` is a method of `Scaler`, or "none".

    >>> from covey.tables.read import load_table
    >>> table = load_table({"id": ["a1", "a2", "a3"], "size": [1.0, 2.0, 3.0], "sex": ["f", "m", "f"]})
    >>> fit_preparation(table)[0].transform(table).matrix
    array([[-1.,  0.],
           [ 0.,  1.],
           [ 1.,  0.]])
    """
    check_choice("scale", scale, (*METHODS, "none"))
    table = choice or choose_variables(table)
    if not (used := [table.columns[name] for name in table.used]):
        is_constant = any(column.left_out == "constant" for column in table.columns.values())
        code = "refusal.one_distinct_row" if is_constant else "refusal.no_columns"
        raise ValueError(say(code, reasons=left_out(table.columns.values())))
    quantities = [column for column in used if column.role.is_quantity]
    fitted = {one.name: fit_encoding(one, table.words(one.name)) for one in used if one.role.is_category}
    encodings = tuple(encoding for encoding, _ in fitted.values())
    columns = (*quantities, *map(_to_store, map(table.columns.__getitem__, fitted), encodings))
    preparation = Preparation(
        columns,
        np.array([column.weight * column.share for column in columns]),
        _fit_quantities(table, names := [column.name for column in quantities], scale),
        encodings,
        np.zeros((1, len(quantities) + sum(encoding.width for encoding in encodings))),
    )
    preparation, sample = preparation._with_donors(table)
    return preparation, [
        *findings.likely_labels(columns),
        *findings.near_duplicates(names, sample[:, : len(names)]),
        *_treatment_decisions(preparation, {name: pooled for name, (_, pooled) in fitted.items()}, scale),
    ]


def _to_store(column: Column, encoding: Encoding) -> Column:
    """A column without its pooled levels, which may be names or remarks. Short codes affect reading."""
    kept = (level for level in column.levels if level in encoding.levels or len(level.encode()) <= 4)
    return replace(column, levels=tuple(kept))


def _numbers(table: Table, names: list[str], top: int = 0, height: int | None = None) -> np.ndarray:
    """Some quantities side by side, each contiguous in memory."""
    frame = table.frame[names].slice(top, height)
    if frame.dtypes.count(pl.Float64) == len(names):
        return frame.to_numpy(order="fortran")
    return np.array(list(map(replace(table, frame=frame).numbers, names))).T


def _fit_quantities(table: Table, names: list[str], scale: str) -> Scaling:
    if scale == "none" or not names:
        return Scaling(*np.outer([0.0, 1.0, 0.0, 0.0], np.ones(len(names))))
    # A position or a moment has no natural zero, so its skew is the shape of the map or of the calendar.
    may_bend = [
        one.role is Role.NUMERIC
        and not suggests(one.name, "place")
        and one.rule not in ("wrapped", "nearness")
        for one in map(table.columns.__getitem__, names)
    ]

    def fit(start: int, stop: int) -> Scaling:
        X = _numbers(table, names[start:stop])
        if (weights := table.weights) is not None:  # each column's values, as often as their weights ask
            size = max(len(X), _FEWEST_DRAWS)
            X = np.array([x[at[with_repeats(weights[at], size)]] for x in X.T for at in [x.argsort()]]).T
        rows = LocalRows(X, np.broadcast_to(1.0, len(X)), min_block_rows=125_000)
        return fit_scaling(rows, scale, np.array(may_bend[start:stop]))

    parts = map_ranges(
        fit, len(names), max(1, _BATCH_CELLS // table.n_rows), label=Message("progress.scaling")
    )
    centre, spread, *bends = map(np.concatenate, zip(*map(astuple, parts), strict=True))
    # The last bits of a sum depend on the order of the rows, and would decide ties between distances.
    step = 2.0 ** (np.frexp(spread)[1] - 32)
    return Scaling(np.rint(centre / step) * step, np.rint(spread / step) * step, *bends)


def _treatment_decisions(
    preparation: Preparation, pooled: Mapping[str, int], scale: str
) -> Iterator[Decision]:
    log_scale = preparation.scaling.log_scale
    if len(log_scale):
        yield Decision(f"scaling.{scale}", "--scale")
    if skewed := [preparation.columns[at].name for at in np.flatnonzero(log_scale)]:
        yield Decision("scaling.skew", "--scale", columns=skewed)
    if pooled:
        yield Decision("categories.weight", "--weights")
    if counts := _by_column(pooled):
        yield Decision("categories.pooled", "--weights", counts=counts)


def missing_decisions(missing: Mapping[str, int], n_empty: int) -> Iterator[Decision]:
    """The record of the values `missing` from each column in use, and of the rows that have none at all."""
    if counts := _by_column({name: count - n_empty for name, count in missing.items()}):
        yield Decision("missing.filled", "--exclude", counts=counts)
    if n_empty:
        yield Decision("missing.empty_rows", "--columns", count=n_empty)


def _by_column(counts: Mapping[str, int]) -> list[Message]:
    names = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
    return [Message("variables.count", column=name, count=counts[name]) for name in names]
