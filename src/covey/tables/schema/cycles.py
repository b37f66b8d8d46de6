"""Times of day, angles and longitudes, whose highest values lie next to their lowest."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import tau

import numpy as np

from covey.tables.names import hints
from covey.tables.schema.derived import DAY, free_name, position, with_derived
from covey.tables.table import Column, Role, Table
from covey.text import Decision, Message
from covey.text.wording import language_of

_ARCS = 24
_QUIET = 0.25  # of an even share of the rows
_FEWEST_ROWS = 20


def wrap_cycles(table: Table, names: Sequence[str], whole: Collection[str] = ()) -> Table:
    """Start each cycle where it is quietest.

    One that is busy all round becomes a point on a circle, unless it is wanted `whole`.
    """
    for name in names:
        if period := _period(table, column := table.columns[name]):
            table = _wrapped(table, column, period, name in whole)
    return table


def _period(table: Table, column: Column) -> float | None:
    """The length of the cycle, if the column is one and has values near both of its ends."""
    if not column.role.is_quantity or column.sources or table.n_rows - column.missing < _FEWEST_ROWS:
        return None
    if "quantity" in (named := hints(column.name)):
        return None
    values, periods = table.frame.get_column(column.name), list[float]()
    if column.role is Role.DATE or column.reason == "times_of_day":
        periods = [DAY]
    elif values.dtype.is_numeric():
        periods += [360] * bool(named & {"angle", "longitude"} or column.unit == "°")
        periods += [tau] * ("angle" in named and values.dtype.is_float())  # 0 to 6 may be a rating
        periods += [24] * ("hour" in named and "length_of_time" not in named)
    if not periods:
        return None
    x = _positions(table, column)
    low, high = x.min(), x.max()
    for period in periods:
        starts = (0,) if period in (DAY, 24) else (0, -period / 2)
        if high - low >= period * (0.9 if period == tau else 0.8) and any(
            start - 0.01 <= low and high <= start + period + 0.01 for start in starts
        ):
            return period
    return None


def _wrapped(table: Table, column: Column, period: float, whole: bool) -> Table:
    x = _positions(table, column)
    origin = -period / 2 if x.min() < -0.01 else 0
    counts = np.bincount(((x - origin) / period * _ARCS).astype(int) % _ARCS, minlength=_ARCS)
    # How many rows lie near each edge between arcs. Those a little further off settle ties.
    near, further = (
        np.sum([np.roll(counts, step) for step in range(1 - reach, reach + 1)], axis=0) for reach in (1, 3)
    )
    edge = int(np.lexsort([further, near])[0]) if near[0] > near.min() else 0
    busy = not whole and near[edge] > _QUIET * 2 * len(x) / _ARCS
    if not (edge or busy):
        return table
    start = origin + edge * period / _ARCS
    start -= period * (period != DAY and np.mean(x < start) > 0.5)  # so that most values stay as written
    cut = replace(
        column, rule="wrapped", reason="wrapped", terms=(str(period), str(start)), sources=(column,)
    )
    found = [replace(cut, role=Role.DATE, unit="") if period == DAY else cut]
    if not busy:
        decision = Decision(
            "reading.wrapped",
            "--types",
            column=column.name,
            start=_text(origin + edge * period / _ARCS, period),
        )
        return with_derived(table, found, [decision])
    for at in (0, period / 4):
        title = Message("reading.nearness", column=column.name, value=_text(at, period))
        name = free_name(str(title.worded_in(language_of([column.name]))), table.columns)
        terms = (str(period), str(at))
        found.append(
            Column(
                name, Role.NUMERIC, 0, "nearness", rule="nearness", sources=(column,), terms=terms, share=0.5
            )
        )
    decision = Decision(
        "reading.circle", "--types", column=column.name, columns=[one.name for one in found[1:]]
    )
    return with_derived(table, found, [decision])


def _positions(table: Table, column: Column) -> np.ndarray:
    return table.frame.select(position(column).drop_nulls()).to_series().to_numpy()


def _text(value: float, period: float) -> str:
    return f"{round(value * 24 / period):02}:00" if period in (DAY, 24) else f"{value:.3g}"
