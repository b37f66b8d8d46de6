"""From a table to the arrays that are clustered: fitted once, and replayed on any rows."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import accumulate, product

import numpy as np
import polars as pl

from covey.engine.checks import check_choice, malformed
from covey.engine.memory import require
from covey.engine.rows import LocalRows
from covey.engine.threads import map_ranges, map_tasks
from covey.prepare.categories import Encoding, fit_encoding
from covey.prepare.missing import fill_missing, make_donors
from covey.prepare.prepared import Prepared
from covey.prepare.scaling import METHODS, Scaling, fit_scaling
from covey.tables.names import suggests
from covey.tables.schema.use import left_out
from covey.tables.table import Column, Role, Table, tally
from covey.tables.weights import with_repeats
from covey.text import Decision, InputError, Message, say

_BATCH_CELLS, _FEWEST_DRAWS = 5_000_000, 1000
_WITHOUT_ZERO = ("wrapped", "nearness", "centre", "zscore")
_TILE_CELLS, _TILE_COLUMNS = 200_000, 100  # powers of two would make columns compete for cache lines
_ALIKE, _MOST_COMPARED = 0.98, 1000  # the correlation of near duplicates, and among how many columns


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
        kinds = [(column.role.is_quantity, column.role.is_category) for column in self.columns]
        if not kinds or kinds != [(True, False)] * self.n_numeric + [(False, True)] * len(self.encodings):
            raise malformed("columns")
        if self.weights.shape != (len(kinds),) or not ((self.weights > 0) & (self.weights < np.inf)).all():
            raise malformed("weights")
        if self.donors.shape[1:] != (self._edges[-1],) or not len(self.donors) or np.isinf(self.donors).any():
            raise malformed("donors")
        has_grids = self.grids is None or self.grids.shape[:-1] == (self.n_numeric,)
        if not has_grids or not 1 <= self.neighbours <= 100:
            raise malformed("neighbours" if has_grids else "grids")

    @property
    def n_numeric(self) -> int:
        return len(self.scaling.centre)

    @cached_property
    def _edges(self) -> list[int]:
        """Where each column starts in the matrix, and where the last one ends."""
        return list(accumulate([1] * self.n_numeric + [one.width for one in self.encodings], initial=0))

    def without(self, names: Collection[str]) -> "Preparation":
        """The same fit, less some columns."""
        return self._select(np.flatnonzero([column.name not in names for column in self.columns]))

    def in_standard_order(self, table: Table) -> "Preparation":
        """The same fit, with its columns in an order that their values decide, and not their place in the table."""

        def key(at: int) -> tuple[int, list[float], str]:
            values = table.frame.get_column(name := self.columns[at].name)
            if at >= self.n_numeric:
                return 1, tally(values)["count"].head(3).to_list(), name
            values = values if values.dtype.is_numeric() else pl.Series(table.numbers(name), nan_to_null=True)
            return 0, [round(skew, 6) if (skew := values.skew()) and np.isfinite(skew) else 0], name

        return self._select(np.array(sorted(range(len(self.columns)), key=key)))

    def _select(self, positions: np.ndarray) -> "Preparation":
        numbers = positions[positions < self.n_numeric]
        return Preparation(
            tuple(self.columns[at] for at in positions),
            self.weights[positions],
            self.scaling.select(numbers),
            tuple(self.encodings[at - self.n_numeric] for at in positions[len(numbers) :]),
            self.donors[:, [own for at in positions for own in range(*self._edges[at : at + 2])]],
            self.neighbours,
            None if self.grids is None else self.grids[numbers],
        )

    def with_donors(self, table: Table) -> "Preparation":
        """The same fit, with donors made anew. Rows that were alike in other columns may not be in these."""
        return replace(self, **_donors(table, self)[0])

    def transform(self, table: Table) -> Prepared:
        """The rows of a table that was read like the fitted one. No row's result depends on another row."""
        prepared = self._unfilled(table)
        incomplete = prepared.codes.min(axis=1, initial=0) < 0
        for at, values in enumerate(table.frame[list(prepared.names[: self.n_numeric])]):
            if values.has_nulls():
                prepared.missing[at] = np.flatnonzero(values.is_null().to_numpy())
                incomplete[prepared.missing[at]] = True
        fill_missing(prepared.matrix, np.flatnonzero(incomplete), self.donors, self.neighbours, self.grids)
        return prepared

    def is_empty(self, table: Table) -> np.ndarray:
        """Which rows have no value in any of the columns."""
        empty = np.ones(table.n_rows, dtype=bool)
        for column in self.columns:
            if empty.any():
                empty &= table.frame.get_column(column.name).is_null().to_numpy()
        return empty

    def _unfilled(self, table: Table) -> Prepared:
        """The prepared rows with NaN for missing values, which are not yet listed."""
        n, n_numeric, edges, factors = table.n_rows, self.n_numeric, self._edges, np.sqrt(self.weights)
        names, roles = tuple(one.name for one in self.columns), tuple(one.role for one in self.columns)
        if (n_bytes := 8 * n * edges[-1]) > 1e6:
            require(n_bytes, "memory.preparing", rows=n)
        matrix, codes = np.empty((n, edges[-1])), np.empty((n, len(self.encodings)), dtype=np.int32)
        unseen, height = np.zeros(n, dtype=bool), _TILE_CELLS // min(edges[-1], _TILE_COLUMNS)
        for at, encoding in enumerate(self.encodings, n_numeric):
            own, new = encoding.codes(table.words(names[at]))
            matrix[:, edges[at] : edges[at + 1]] = (encoding.indicators() * factors[at])[own]
            codes[:, at - n_numeric], unseen = own, unseen | new

        @np.errstate(over="ignore")
        def scale(corner: tuple[int, int]) -> None:
            top, which = corner[0], slice(corner[1], min(corner[1] + _TILE_COLUMNS, n_numeric))
            numbers = self.scaling.select(which).apply(_numbers(table, names[which], top, height))
            numbers *= factors[which]
            # Their squares, summed over many rows, must not overflow.
            for at in np.flatnonzero(np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers)) > 1e100):
                raise InputError(say("refusal.too_large", column=names[which][at]))
            matrix[top : top + height, which] = numbers

        corners = list(product(range(0, n, height), range(0, n_numeric, _TILE_COLUMNS)))
        map_tasks(scale, corners, label=Message("progress.preparing"))
        sources = tuple(np.array(names, dtype=object).repeat(np.diff(edges)))
        return Prepared(matrix, sources, n_numeric, codes, names, roles, self.weights, {}, unseen)


def fit_preparation(
    table: Table, scale: str = "auto", pools: bool = True
) -> tuple[Preparation, list[Decision]]:
    """Scale and weigh the used columns of `table`, and say what was decided.

    A weight of 2 counts like the column twice. `scale` is a method of `Scaler`, or "none". Unless it `pools`
    the rare levels of a category, each has a code of its own.

    >>> from covey.tables.read import load_table
    >>> table = load_table({"size": [1.0, 2.0, 3.0], "sex": ["f", "m", "f"]})
    >>> fit_preparation(table)[0].transform(table).matrix
    array([[-1.,  0.],
           [ 0.,  1.],
           [ 1.,  0.]])
    """
    check_choice("scale", scale, (*METHODS, "none"))
    if not (used := [table.columns[name] for name in table.used]):
        is_constant = any(column.left_out == "constant" for column in table.columns.values())
        code = "refusal.one_distinct_row" if is_constant else "refusal.no_columns"
        raise InputError(say(code, reasons=left_out(table.columns.values())))
    quantities = [column for column in used if column.role.is_quantity]
    fitted = [fit_encoding(one, table.words(one.name), pools) for one in used if one.role.is_category]
    columns, encodings = (*quantities, *(one for one, _, _ in fitted)), tuple(one for _, one, _ in fitted)
    weights, scaling = np.array([one.weight * one.share for one in columns]), _fit(table, quantities, scale)
    width = len(quantities) + sum(encoding.width for encoding in encodings)
    preparation = Preparation(columns, weights, scaling, encodings, donors=np.zeros((1, width)))
    filling, sample = _donors(table, preparation)
    pooled = {column.name: n_pooled for column, _, n_pooled in fitted}
    return replace(preparation, **filling), list(_decisions(preparation, sample, pooled, scale))


def _numbers(table: Table, names: Sequence[str], top: int = 0, height: int | None = None) -> np.ndarray:
    """Some quantities side by side, each contiguous in memory."""
    frame = table.frame[list(names)].slice(top, height)
    if set(map(type, frame.dtypes)) == {pl.Float64}:
        return frame.to_numpy(order="fortran")
    return np.array(list(map(replace(table, frame=frame).numbers, names))).T


def _fit(table: Table, quantities: list[Column], scale: str) -> Scaling:
    if scale == "none" or not quantities:
        return Scaling.of(np.zeros(len(quantities)), np.ones(len(quantities)))
    # A position, a moment or a difference has no natural zero, so its skew is no long tail.
    is_place = [suggests(one.name, "place") or one.rule in _WITHOUT_ZERO for one in quantities]
    may_bend = np.array([one.role is Role.NUMERIC for one in quantities]) & ~np.array(is_place)

    def fit(start: int, stop: int) -> tuple[np.ndarray, ...]:
        X = _numbers(table, [column.name for column in quantities[start:stop]])
        if (weights := table.weights) is not None:  # each column's values, as often as their weights ask
            size = max(len(X), _FEWEST_DRAWS)
            X = np.array([x[at[with_repeats(weights[at], size)]] for x in X.T for at in [x.argsort()]]).T
        return astuple(fit_scaling(LocalRows(X, np.broadcast_to(1.0, len(X))), scale, may_bend[start:stop]))

    batch, label = max(1, _BATCH_CELLS // table.n_rows), Message("progress.scaling")
    centre, spread, *bends = np.hstack(map_ranges(fit, len(quantities), batch, label=label))
    # The last bits of a sum depend on the order of the rows, and would decide ties between distances.
    step = 2.0 ** (np.frexp(spread)[1] - 32)
    return Scaling(np.rint(centre / step) * step, np.rint(spread / step) * step, *bends)


def _donors(table: Table, preparation: Preparation) -> tuple[dict, np.ndarray]:
    if table.n_rows > 50_000 and not any(column.missing for column in preparation.columns):
        drawn = np.random.default_rng(0).choice(table.n_rows, 10_000, replace=False)
        table = replace(table, frame=table.frame.filter(np.bincount(drawn, minlength=table.n_rows) > 0))
    prepared = preparation._unfilled(table)
    return make_donors(prepared.matrix, prepared.sources, prepared.n_numeric)


def _decisions(fit: Preparation, rows: np.ndarray, pooled: dict[str, int], scale: str) -> Iterator[Decision]:
    """What was decided, and what the analyst should know. The `rows` are a prepared sample."""
    names = [column.name for column in fit.columns]
    # The only column of codes among measurements that have no names should not help to find itself.
    codes = [column.name for column in fit.columns if column.role in (Role.ORDINAL, Role.NOMINAL)]
    if len(codes) == 1 and len(names) > 3 and re.fullmatch(r"column_\d+", codes[0]):
        yield Decision("variables.likely_label", "--known", column=codes[0])
    if len(rows) >= 10 and (groups := list(_near_duplicates(rows[:, : fit.n_numeric], names))):
        yield Decision("variables.duplicates", "--exclude", groups=groups, least=_ALIKE)
    if fit.n_numeric:
        yield Decision(f"scaling.{scale}", "--scale")
    if skewed := [names[at] for at in np.flatnonzero(fit.scaling.log_scale)]:
        yield Decision("scaling.skew", "--scale", columns=skewed)
    if any(column.weight == 1 for column in fit.columns[fit.n_numeric :]):
        yield Decision("categories.weight", "--weights")
    if counts := _by_column(pooled):
        yield Decision("categories.pooled", "--rare-levels keep", counts=counts)


def _near_duplicates(sample: np.ndarray, names: list[str]) -> Iterator[Message]:
    """Groups of columns that say the same thing, and so count more than once."""
    known = ~np.isnan(Z := sample[:, :_MOST_COMPARED])
    Z = np.where(known, Z - np.nansum(Z, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    Z /= np.maximum(np.abs(Z).max(axis=0), 1e-300)
    Z /= np.maximum(np.linalg.norm(Z, axis=0), 1e-300)
    alike, free = np.triu(np.abs(Z.T @ Z) >= _ALIKE), np.ones(Z.shape[1], dtype=bool)
    for first in np.flatnonzero(alike.sum(axis=1) > 1):
        if free[first] and len(members := np.flatnonzero(alike[first] & free)) > 1:
            free[members] = False
            yield Message("variables.group", columns=[names[member] for member in members])


def missing_decisions(missing: Mapping[str, int], n_empty: int) -> Iterator[Decision]:
    """The record of the values `missing` from each column in use, and of the rows that have none at all."""
    if counts := _by_column({name: count - n_empty for name, count in missing.items()}):
        yield Decision("missing.filled", "--exclude", counts=counts)
    if n_empty:
        yield Decision("missing.empty_rows", "--columns", count=n_empty)


def _by_column(counts: Mapping[str, int]) -> list[Message]:
    names = sorted(filter(counts.get, counts), key=lambda name: -counts[name])
    return [Message("variables.count", column=name, count=counts[name]) for name in names]
