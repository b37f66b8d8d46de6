"""From a table to the arrays that are clustered: fitted once, and replayed on any rows."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from covey.engine.checks import check_choice
from covey.engine.memory import require
from covey.engine.rows import LocalRows
from covey.engine.threads import map_ranges
from covey.prepare import findings
from covey.prepare.categories import Encoding, fit_encoding
from covey.prepare.donors import Donors, make_donors
from covey.prepare.missing import fill_missing
from covey.prepare.prepared import Prepared
from covey.prepare.scaling import METHODS, Scaling, fit_scaling
from covey.tables.names import suggests
from covey.tables.schema.policy import choose_variables
from covey.tables.schema.use import left_out
from covey.tables.table import Column, Role, Table, tally
from covey.tables.weights import with_repeats
from covey.text import Decision, Message, say

_BATCH_CELLS = 400_000  # not a power of two, which would make columns compete for cache lines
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
            raise ValueError(
                "A preparation needs at least one column, each with a weight and a scaling or levels."
            )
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
            name, is_category = self.columns[at].name, self.columns[at].role.is_category
            if is_category:
                return is_category, tally(table.frame[name])["count"].head(3).to_list(), name
            skew = pl.Series(table.numbers(name), nan_to_null=True).skew()
            return is_category, [round(np.nan_to_num(skew or 0), 6)], name

        return self._select(np.array(sorted(range(len(self.columns)), key=key)))

    def _select(self, positions: np.ndarray) -> "Preparation":
        n_numeric, widths = len(self.scaling.centre), self._widths()
        numbers, own = positions[positions < n_numeric], np.split(np.arange(widths.sum()), np.cumsum(widths))
        return Preparation(
            tuple(self.columns[at] for at in positions),
            self.weights[positions],
            self.scaling.select(numbers),
            tuple(self.encodings[at - n_numeric] for at in positions[len(numbers) :]),
            self.donors[:, np.concatenate([own[at] for at in positions])],
            self.neighbours,
            None if self.grids is None else self.grids[numbers],
        )

    def with_donors(self, table: Table) -> "Preparation":
        """The same fit, with donors made anew. Rows that were alike in other columns may not be in these."""
        donors = _donors(table, self)
        return replace(self, donors=donors.averages, neighbours=donors.neighbours, grids=donors.grids)

    def transform(self, table: Table) -> Prepared:
        """The rows of a table that was read like the fitted one. No row's result depends on another row."""
        prepared, incomplete = self._unfilled(table)
        if len(incomplete):
            fill_missing(prepared.matrix, incomplete, self.donors, self.neighbours, self.grids)
        return prepared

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

    def _unfilled(self, table: Table) -> tuple[Prepared, np.ndarray]:
        """The prepared rows with NaN for missing values, and which rows have any."""
        n, n_numeric, widths = table.n_rows, len(self.scaling.centre), self._widths()
        names, factors = tuple(column.name for column in self.columns), np.sqrt(self.weights)
        if (n_bytes := 8 * n * int(widths.sum())) > 1e6:
            require(n_bytes, "memory.preparing", rows=n)
        matrix, codes = np.empty((n, widths.sum())), np.empty((n, len(self.encodings)), dtype=np.int32)
        unseen = np.zeros(n, dtype=bool)
        for at, (name, encoding) in enumerate(zip(names[n_numeric:], self.encodings, strict=True)):
            codes[:, at], new = encoding.codes(table.words(name))
            unseen |= new
        points = [
            one.indicators() * factor for one, factor in zip(self.encodings, factors[n_numeric:], strict=True)
        ]

        def prepare(start: int, stop: int) -> None:
            part = matrix[start:stop]
            numbers = _numbers(replace(table, frame=table.frame[start:stop]), names[:n_numeric])
            with np.errstate(over="ignore"):
                self.scaling.apply(numbers, out=numbers)
                numbers *= factors[:n_numeric]
            _check_size(numbers, names)
            part[:, :n_numeric] = numbers
            for at, end in enumerate(np.cumsum(widths)[n_numeric:]):
                part[:, end - points[at].shape[1] : end] = points[at][codes[start:stop, at]]

        map_ranges(
            prepare, n, max(5000, _BATCH_CELLS // matrix.shape[1]), label=Message("progress.preparing")
        )
        columns = (table.frame.get_column(name) for name in names[:n_numeric])
        missing = {
            at: one.is_null().arg_true().to_numpy() for at, one in enumerate(columns) if one.has_nulls()
        }
        incomplete = codes.min(axis=1, initial=0) < 0
        for rows in missing.values():
            incomplete[rows] = True
        sources = tuple(name for name, width in zip(names, widths, strict=True) for _ in range(width))
        roles = tuple(column.role for column in self.columns)
        prepared = Prepared(matrix, sources, n_numeric, codes, names, roles, self.weights, missing, unseen)
        return prepared, np.flatnonzero(incomplete)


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
    donors = _donors(table, preparation)
    decisions = [
        *findings.likely_labels(columns),
        *findings.near_duplicates(names, donors.sample[:, : len(names)]),
        *_treatment_decisions(preparation, {name: pooled for name, (_, pooled) in fitted.items()}, scale),
    ]
    return replace(
        preparation, donors=donors.averages, neighbours=donors.neighbours, grids=donors.grids
    ), decisions


def _to_store(column: Column, encoding: Encoding) -> Column:
    """A column without its pooled levels, which may be names or remarks. Short codes affect reading."""
    kept = (level for level in column.levels if level in encoding.levels or len(level.encode()) <= 4)
    return replace(column, levels=tuple(kept))


def _numbers(table: Table, names: Collection[str]) -> np.ndarray:
    """Some quantities side by side, each contiguous in memory."""
    frame = pl.DataFrame([table.frame.get_column(name) for name in names])
    if set(frame.dtypes) == {pl.Float64}:
        return frame.to_numpy(order="fortran", writable=True)
    numbers = np.empty((len(names), table.n_rows))
    for row, name in zip(numbers, names, strict=True):
        row[:] = table.numbers(name)
    return numbers.T


def _check_size(numbers: np.ndarray, names: tuple[str, ...]) -> None:
    """Refuse scaled values whose squares, summed over many rows, would overflow."""
    largest = np.fmax(np.fmax.reduce(numbers, axis=0), -np.fmin.reduce(numbers, axis=0))
    for at in np.flatnonzero(largest > 1e100):
        raise ValueError(say("refusal.too_large", column=names[at]))


def _fit_quantities(table: Table, names: list[str], scale: str) -> Scaling:
    if scale == "none" or not names:
        return Scaling.linear(np.zeros(len(names)), np.ones(len(names)))
    # A position or a moment has no natural zero, so its skew is the shape of the map or of the calendar.
    straight = [
        column.role is not Role.NUMERIC
        or suggests(column.name, "place")
        or column.rule in ("wrapped", "nearness")
        for column in map(table.columns.__getitem__, names)
    ]

    def fit(start: int, stop: int) -> Scaling:
        X = _numbers(table, names[start:stop])
        if (weights := table.weights) is not None:  # each column's values, as often as their weights ask
            size = max(len(X), _FEWEST_DRAWS)
            X = np.array([x[at[with_repeats(weights[at], size)]] for x in X.T for at in [x.argsort()]]).T
        rows = LocalRows(X, np.broadcast_to(1.0, len(X)), min_block_rows=125_000)
        return fit_scaling(rows, scale, np.array(straight[start:stop]))

    parts = map_ranges(
        fit, len(names), max(1, _BATCH_CELLS // table.n_rows), label=Message("progress.scaling")
    )
    centre, spread, *bends = map(np.concatenate, zip(*map(astuple, parts), strict=True))
    # The last bits of a sum depend on the order of the rows, and would decide ties between distances.
    step = 2.0 ** (np.frexp(spread)[1] - 32)
    return Scaling(np.rint(centre / step) * step, np.rint(spread / step) * step, *bends)


def _donors(table: Table, preparation: Preparation) -> Donors:
    if table.n_rows > 50_000 and not any(column.missing for column in preparation.columns):
        table = table.take(np.random.default_rng(0).choice(table.n_rows, 10_000, replace=False))
    prepared = preparation._unfilled(table)[0]
    return make_donors(prepared.matrix, prepared.sources, prepared.n_numeric)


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
