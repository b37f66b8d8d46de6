"""Find times of day, angles and longitudes, whose highest values lie next to their lowest."""

from collections.abc import Iterator
from dataclasses import replace
from math import tau

import numpy as np

from covey.tables.names import suggests
from covey.tables.schema.apply import DAY, derived_from, free_name, position
from covey.tables.schema.proposal import Evidence, Proposal
from covey.tables.schema.roles import ENOUGH_ROWS
from covey.tables.table import Column, Role, Table
from covey.text import Message
from covey.text.wording import language_of

_ARCS = 24
_QUIET = 0.25  # of an even share of the rows


def find_cycles(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """Start each cycle where it is quietest. One that is busy all round becomes a point on a circle."""
    for column in columns:
        is_clock = column.role is Role.DATE or column.reason == "times_of_day"
        if (
            not column.role.is_quantity
            or column.sources
            or column.levels
            or table.n_rows - column.missing < ENOUGH_ROWS
        ):
            continue
        is_asked = "wrapped" in column.fixed
        periods = [DAY] if is_clock else [24, 360, tau] if is_asked else _periods(column)
        if not periods or (suggests(column.name, "quantity") and not is_asked):
            continue
        x = table.frame.select(position(column).drop_nulls()).to_series().to_numpy()
        for period in sorted(periods):
            origin = -period / 2 if x.min() < -0.01 and period not in (DAY, 24) else 0
            if origin - 0.01 <= x.min() and x.max() <= origin + period + 0.01 and np.ptp(x) >= 0.8 * period:
                counts = np.bincount(
                    ((x - origin) / period * _ARCS).clip(0, _ARCS - 1).astype(int), None, _ARCS
                )
                # A name proves nothing, but rows that crowd up to both ends and no further do.
                is_cut = min(counts[0], counts[-1]) > max(1, _QUIET * len(x) / _ARCS)
                is_sure = (
                    is_clock
                    or is_asked
                    or (is_cut and (column.unit == "°" or suggests(column.name, "cycle")))
                )
                if is_sure or is_cut:
                    evidence = Evidence.DECISIVE if is_sure else Evidence.PLAUSIBLE
                    yield from _wrapped(table, column, x, period, origin, counts, evidence)
                break


def _periods(column: Column) -> list[float]:
    if suggests(column.name, "hour"):
        return [24]
    is_angle = column.unit == "°" or suggests(column.name, "angle")
    return [360, tau][: 1 + (column.role is Role.NUMERIC)] * is_angle  # 0 to 6 may be a rating


def _wrapped(
    table: Table,
    column: Column,
    x: np.ndarray,
    period: float,
    origin: float,
    counts: np.ndarray,
    evidence: Evidence,
) -> Iterator[Proposal]:
    # How many rows lie near each edge between arcs. Those a little further off settle ties.
    near, further = (
        counts[(np.arange(_ARCS)[:, None] + np.arange(-reach, reach)) % _ARCS].sum(axis=1) for reach in (1, 3)
    )
    edge = int(np.lexsort([further, near])[0]) if near[0] > near.min() else 0
    is_busy = column.left_out not in ("known", "outcome") and near[edge] > _QUIET * 2 * len(x) / _ARCS
    start = origin + edge * period / _ARCS
    about = {"column": column.name, "start": _text(start, period)}
    start -= period * (period != DAY and np.mean(x < start) > 0.5)  # so that most values stay as written
    role, unit = (Role.DATE, "") if period == DAY else (column.role, column.unit)
    kept = {"unit": unit, "label": column.label, "terms": (str(period), str(start))}
    found = [derived_from([column], column.name, role, "wrapped", **kept)]
    for at in (0, period / 4) if is_busy else ():
        title = Message("reading.nearness", column=column.name, value=_text(at, period))
        name = free_name(str(title.worded_in(language_of([column.name]))), table.columns)
        found.append(
            derived_from([column], name, Role.NUMERIC, "nearness", terms=(str(period), str(at)), share=0.5)
        )
    if evidence is Evidence.PLAUSIBLE and (edge or is_busy):
        yield Proposal("wrapped", evidence, found, "--types NAME=wrapped", about)
    elif is_busy:
        found[0] = replace(found[0], left_out="source")
        yield Proposal(
            "circle", evidence, found, "--types", about | {"columns": [one.name for one in found[1:]]}
        )
    elif edge:
        yield Proposal("wrapped", evidence, found, "--types", about)


def _text(value: float, period: float) -> str:
    return f"{round(value * 24 / period):02}:00" if period in (DAY, 24) else f"{value:.3g}"
