"""From a table to the arrays that are clustered: fitted once, and replayed on any rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covey.engine.checks import check_choice
from covey.engine.decision import Decision
from covey.engine.memory import require
from covey.engine.rows import LocalRows
from covey.engine.threads import map_ranges
from covey.prepare import findings
from covey.prepare.categories import Encoding
from covey.prepare.column_choice import ColumnChoice, choose_columns
from covey.prepare.missing import NEIGHBOURS, donor_count, fill_missing
from covey.prepare.prepared import Prepared
from covey.prepare.scaling import METHODS, Scaling, fit_scaling
from covey.tables.names import name_key
from covey.tables.sheet import counted, listed, quoted
from covey.tables.table import CATEGORIES, QUANTITIES, Column, Table

_BATCH_CELLS = 400_000  # not a power of two, which would make columns compete for cache lines
_PLACE = re.compile(r"\b(lat|lon|lng|long|latitude|longitude|easting|northing|coord\w*)$|经度|纬度|坐标")
_SCALES = {
    "auto": "became z-scores, so that no unit counts for more than another",
    "zscore": "became z-scores",
    "minmax": "were scaled to run from 0 to 1",
    "max": "were divided by their largest absolute value",
    "meanad": "were centred, and divided by their mean absolute deviation",
    "mad": "were centred on their median, and divided by their median absolute deviation",
    "none": "were left in their own units",
}


@dataclass(frozen=True, eq=False)
class Preparation:
    """How `columns` become a `Prepared`: quantities by `scaling`, and then categories by `encodings`.

    `donors` holds some prepared rows, from which missing values are filled.
    """

    columns: tuple[Column, ...]
    weights: np.ndarray
    scaling: Scaling
    encodings: tuple[Encoding, ...]
    donors: np.ndarray

    def __post_init__(self) -> None:
        n_numeric = len(self.scaling.centre)
        kinds = [QUANTITIES] * n_numeric + [CATEGORIES] * len(self.encodings)
        if not self.columns or self.weights.shape != (len(self.columns),) or len(kinds) != len(self.columns):
            raise ValueError(
                "A preparation needs at least one column, each with a weight and a scaling or levels."
            )
        if not all(column.role in kind for column, kind in zip(self.columns, kinds, strict=True)):
            raise ValueError("A preparation lists its quantities first, and then its categories.")
        if (
            self.donors.shape[1:] != (self._widths().sum(),)
            or not len(self.donors)
            or np.isinf(self.donors).any()
        ):
            raise ValueError("A preparation's donor rows must match its columns.")
        if not (np.isfinite(self.weights).all() and (self.weights > 0).all()):
            raise ValueError("A preparation's weights must be positive.")

    def without(self, names: Collection[str]) -> "Preparation":
        """The same fit, less some columns."""
        kept = np.array([column.name not in names for column in self.columns])
        n_numeric = len(self.scaling.centre)
        return Preparation(
            tuple(column for column, keep in zip(self.columns, kept, strict=True) if keep),
            self.weights[kept],
            self.scaling.select(kept[:n_numeric]),
            tuple(encoding for encoding, keep in zip(self.encodings, kept[n_numeric:], strict=True) if keep),
            self.donors[:, np.repeat(kept, self._widths())],
        )

    def transform(self, table: Table) -> Prepared:
        """The rows of a table that was read like the fitted one. No row's result depends on another row."""
        prepared, incomplete = self._unfilled(table)
        if len(incomplete):
            fill_missing(prepared.matrix, incomplete, self.donors)
        return prepared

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

        map_ranges(prepare, n, max(5000, _BATCH_CELLS // matrix.shape[1]), label="Preparing")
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
    table: Table,
    *,
    columns: Any = None,
    exclude: Any = None,
    weights: Any = None,
    scale: str = "auto",
    known: Any = None,
) -> tuple[Preparation, list[Decision]]:
    """Choose, scale and weigh the columns of `table`, and say what was decided.

    `columns` and `exclude` are names, and so is `known`, a grouping that must not take part. `weights` maps
    names to numbers or has one for each column: a weight of 2 counts like the column twice. `scale` is a
    method of `Scaler`, or "none".

    >>> from covey.tables.read import load_table
    >>> table = load_table({"id": ["a1", "a2", "a3"], "size": [1.0, 2.0, 3.0], "sex": ["f", "m", "f"]})
    >>> fit_preparation(table)[0].transform(table).matrix
    array([[-1.,  0.],
           [ 0.,  1.],
           [ 1.,  0.]])
    """
    check_choice("scale", scale, (*METHODS, "none"))
    choice = choose_columns(table, columns, exclude, weights, known)
    if not choice.weights:
        why = listed([f"{quoted(name)} is {reason}" for name, reason in choice.left_out.items()], most=5)
        if "constant" in choice.left_out.values():
            why = f"there is only 1 distinct row, as {why}"
        raise ValueError(f"No column can tell the rows apart: {why}. Check them with covey inspect.")
    quantities = [name for name in choice.weights if name not in choice.encodings]
    names = [*quantities, *choice.encodings]
    scaling = _fit_quantities(table, quantities, scale)
    width = len(quantities) + sum(encoding.width for encoding in choice.encodings.values())
    preparation = Preparation(
        tuple(_to_store(table.columns[name], choice.encodings.get(name)) for name in names),
        np.array([choice.weights[name] for name in names]),
        scaling,
        tuple(choice.encodings.values()),
        np.zeros((1, width)),
    )
    donors = _donors(table, preparation, donor_count(width))
    decisions = [
        *_choice_decisions(choice),
        *findings.likely_labels(preparation.columns),
        *findings.near_duplicates(quantities, donors[:, : len(quantities)]),
        *findings.sentinels(table, quantities),
        *_treatment_decisions(preparation, choice, scale, table.n_rows),
    ]
    return replace(preparation, donors=donors), decisions


def _to_store(column: Column, encoding: Encoding | None) -> Column:
    """A column without its pooled levels, which may be names or remarks. Short codes affect reading."""
    if encoding is None:
        return column
    kept = (level for level in column.levels if level in encoding.levels or len(level.encode()) <= 4)
    return replace(column, levels=tuple(kept))


def _numbers(table: Table, names: Collection[str]) -> np.ndarray:
    """Some quantities side by side, each contiguous in memory."""
    numbers = np.empty((len(names), table.n_rows))
    for row, name in zip(numbers, names, strict=True):
        row[:] = table.numbers(name)
    return numbers.T


def _check_size(numbers: np.ndarray, names: tuple[str, ...]) -> None:
    """Refuse scaled values whose squares, summed over many rows, would overflow."""
    largest = np.fmax(np.fmax.reduce(numbers, axis=0), -np.fmin.reduce(numbers, axis=0))
    for at in np.flatnonzero(largest > 1e100):
        raise ValueError(
            f"Column {quoted(names[at])} has a value too large to measure distances with, even once scaled. "
            "Empty that cell, or use --scale zscore."
        )


def _fit_quantities(table: Table, names: list[str], scale: str) -> Scaling:
    if scale == "none" or not names:
        return Scaling.linear(np.zeros(len(names)), np.ones(len(names)))
    # A position or a moment has no natural zero, so its skew is the shape of the map or of the calendar.
    straight = [
        table.columns[name].role != "numeric" or bool(_PLACE.search(name_key(name))) for name in names
    ]

    def fit(start: int, stop: int) -> Scaling:
        X = _numbers(table, names[start:stop])
        rows = LocalRows(X, np.broadcast_to(1.0, len(X)), min_block_rows=125_000)
        return fit_scaling(rows, scale, np.array(straight[start:stop]))

    parts = map_ranges(fit, len(names), max(1, _BATCH_CELLS // table.n_rows), label="Scaling")
    return Scaling(
        *map(np.concatenate, zip(*((p.centre, p.spread, p.knee, p.reach) for p in parts), strict=True))
    )


def _donors(table: Table, preparation: Preparation, count: int) -> np.ndarray:
    """`count` prepared rows from all over the data. Their order has no say in how its missing values are filled."""
    rng = np.random.default_rng(0)
    if table.n_rows > 50_000 and not any(column.missing for column in preparation.columns):
        rows = rng.choice(table.n_rows, count, replace=False)
    else:
        # Any mixture of some columns would put the rows in an order, as long as they seldom tie.
        some = preparation.without({column.name for column in preparation.columns[16:]})
        matrix = some._unfilled(table)[0].matrix
        matrix[np.isnan(matrix)] = -3.0
        order = np.argsort(np.einsum("ij,j->i", matrix, rng.uniform(1, 2, matrix.shape[1])))
        count = min(count, table.n_rows)
        rows = rng.permutation(order[((np.arange(count) + 0.5) * table.n_rows / count).astype(np.int64)])
    return preparation._unfilled(table.take(rows))[0].matrix


def _choice_decisions(choice: ColumnChoice) -> Iterator[Decision]:
    by_reason = defaultdict(list)
    for name, reason in choice.left_out.items():
        by_reason[reason].append(quoted(name))
    text = f"{counted(len(choice.weights), 'column')} can be clustered on."
    if by_reason:
        text += (
            " Left out: " + "; ".join(f"{listed(names)} ({why})" for why, names in by_reason.items()) + "."
        )
    yield Decision("Variables", text, "--columns")
    if weighted := [f"{quoted(name)} {weight:g}" for name, weight in choice.weights.items() if weight != 1]:
        yield Decision("Variables", f"Weights other than 1: {listed(weighted)}.", "--weights")


def _treatment_decisions(
    preparation: Preparation, choice: ColumnChoice, scale: str, n_rows: int
) -> Iterator[Decision]:
    columns, reach = preparation.columns, preparation.scaling.reach
    if len(reach):
        text = f"Numbers {_SCALES[scale]}."
        if skewed := [quoted(columns[at].name) for at in np.flatnonzero(reach)]:
            text += f" A logarithm first removed strong skew from {listed(skewed)}."
        yield Decision("Scaling", text, "--scale")
    if choice.encodings:
        text = "A different category counts as much as a difference of 1 in a scaled number."
        if pooled := [f"{count:,} in {quoted(name)}" for name, count in choice.pooled.items() if count]:
            text += f" Rare levels were pooled: {listed(pooled)}."
        yield Decision("Categories", text, "--weights")
    if gaps := [
        f"{c.missing:,} in {quoted(c.name)}" for c in sorted(columns, key=lambda c: -c.missing) if c.missing
    ]:
        how = f"each gap was filled with the median of the {NEIGHBOURS} most similar rows of a sample"
        yield Decision(
            "Missing values", f"All {n_rows:,} rows are kept, and {how}: {listed(gaps)}.", "--exclude"
        )
