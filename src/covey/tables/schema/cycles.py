"""Find times of day, angles and longitudes, whose highest values lie next to their lowest."""

from collections.abc import Iterator
from dataclasses import replace
from math import tau
from typing import Any

import numpy as np

from covey.tables.names import flag, suggests
from covey.tables.schema.apply import DAY, derived_from, free_name, position
from covey.tables.schema.proposal import Proposal, Support
from covey.tables.schema.roles import ENOUGH_ROWS
from covey.tables.table import Column, Role, Table
from covey.text import Message
from covey.text.wording import language_of

_ARCS = 24
_QUIET = 0.25  # of an even share of the rows


def find_cycles(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """Start each cycle where it is quietest. One that is busy all round becomes a point on a circle."""
    for column in columns:
        is_open = column.role.is_quantity and not (column.sources or column.levels)
        if is_open and (periods := _periods(column)) and table.n_rows - column.missing >= ENOUGH_ROWS:
            x = table.frame.select(position(column).drop_nulls()).to_series().to_numpy()
            for period in periods:
                origin = -period / 2 if x.min() < -0.01 and period not in (DAY, 24) else 0
                if origin - 0.01 <= x.min() <= x.max() - 0.8 * period and x.max() <= origin + period + 0.01:
                    yield from _wrapped(table, column, x, period, origin)


def _periods(column: Column) -> list[float]:
    name, is_clock = column.name, column.role is Role.DATE or column.reason == "times_of_day"
    if "wrapped" in column.fixed:
        return [DAY] if is_clock else [24, 360, tau]
    if not (is_clock or column.unit == "°" or suggests(name, "hour", "angle")) or suggests(name, "quantity"):
        return []
    angles: list[float] = [360, tau] if column.role is Role.NUMERIC else [360]  # 0 to 6 may be a rating
    return [DAY] if is_clock else [24] if suggests(name, "hour") else angles


def _wrapped(table: Table, column: Column, x: np.ndarray, period: float, origin: float) -> Iterator[Proposal]:
    counts = np.histogram(x.clip(origin, origin + period), _ARCS, (origin, origin + period))[0]
    # How many rows lie near each edge between arcs. Those a little further off settle ties.
    near, further = (np.sum([np.roll(counts, 1 + at) for at in range(-n, n)], axis=0) for n in (1, 3))
    edge = int(np.lexsort([further, near])[0]) if near[0] > near.min() else 0
    is_busy = column.left_out not in ("known", "outcome") and near[edge] > _QUIET * 2 * len(x) / _ARCS
    # A name proves nothing, but rows that crowd up to both ends and no further do.
    is_cut = min(counts[0], counts[-1]) > max(1, _QUIET * len(x) / _ARCS)
    is_named = column.unit == "°" or suggests(column.name, "cycle")
    is_sure = period == DAY or "wrapped" in column.fixed or (is_cut and is_named)
    if not ((edge or is_busy) and (is_sure or is_cut)):
        return
    start = origin + edge * period / _ARCS
    about: dict[str, Any] = {"column": column.name, "start": _text(start, period)}
    start -= period * (period != DAY and np.mean(x < start) > 0.5)  # so that most values stay as written
    role, unit = (Role.DATE, "") if period == DAY else (column.role, column.unit)
    found = [derived_from([column], column.name, role, "wrapped", unit=unit, terms=(str(period), str(start)))]
    for at in (0, period / 4) if is_busy else ():
        title = Message("reading.nearness", column=column.name, value=_text(at, period))
        name = free_name(str(title.worded_in(language_of([column.name]))), table.columns)
        point = derived_from([column], name, Role.NUMERIC, "nearness", terms=(str(period), str(at)))
        found.append(replace(point, share=0.5))
    about["columns"], kind = [one.name for one in found[1:]], "circle" if is_busy and is_sure else "wrapped"
    evidence, other = (Support.DECISIVE, str(column.role)) if is_sure else (Support.PLAUSIBLE, "wrapped")
    option = flag("--types", column.name, other)
    yield Proposal(kind, evidence, found, option, about, {"types": {column.name: other}})


def _text(value: float, period: float) -> str:
    return f"{round(value * 24 / period):02}:00" if period in (DAY, 24) else f"{value:.3g}"
