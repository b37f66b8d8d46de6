"""Columns as the rule learners see them, the limits that they put on columns, and how limits are worded."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from covey.cluster.rules.rule import Condition, Rule, within
from covey.tables.schema.apply import DAY
from covey.tables.table import Column, Role, Table, tally
from covey.tables.titles import titles
from covey.text import chosen_language, in_language, say
from covey.text.wording import duration, language_of, one_line, spoken_name, text_width

_MOST_LEVELS = 50  # rarer levels are never named
_LONGEST_NAME = 80  # a column with a longer name goes by its title
_TICKS = 100_000 * DAY  # the finest parts of a day that its number holds safely
MOST_LONE_LEVELS = 3  # more levels than this with one row each are remarks or names, which stay private


@dataclass(frozen=True, eq=False)
class Limit:
    """The values of a feature that pass: from `low` to below `high`, or the `allowed` level codes."""

    missing: bool
    low: float = -math.inf
    high: float = math.inf
    allowed: np.ndarray | None = None

    def __and__(self, other: "Limit") -> "Limit":
        allowed = None if self.allowed is None else self.allowed & other.allowed
        return Limit(
            self.missing and other.missing, max(self.low, other.low), min(self.high, other.high), allowed
        )

    def passes(self, values: np.ndarray) -> np.ndarray:
        """Which of a feature's values pass."""
        if self.allowed is None:
            return within(values, self.low, self.high, missing=self.missing)
        return np.append(self.allowed, self.missing)[values]


@dataclass(frozen=True, eq=False)
class Feature:
    """A column that rules may test. Only categories and ordered words have `levels`.

    A category's values are positions in `levels`, then a code for any other level and one for a missing
    value. Quantities are floats or NaN: days for dates, and positions for ordered words.
    """

    column: Column
    title: str
    values: np.ndarray
    levels: tuple[str, ...] = ()

    @property
    def role(self) -> Role:
        return self.column.role

    @cached_property
    def _has_missing(self) -> bool:
        """Whether the table has missing values, though these rows may be a sample without any."""
        missing = self.values > len(self.levels) if self.role.is_category else np.isnan(self.values)
        return bool(self.column.missing or missing.any())

    def threshold(self, below: float, above: float) -> float:
        """The roundest number near the middle of the space between two values, which may be `above` itself.

        >>> age = Feature(Column("age", Role.NUMERIC), "age", np.array([]))
        >>> age.threshold(4.7, 4.8), age.threshold(29.0, 30.0), age.threshold(1712.0, 2480.0)
        (4.75, 30.0, 2000.0)
        """
        quarter = above / 4 - below / 4
        if quarter == 0 or (above - below == 1 and above.is_integer()):
            return above
        middle = below / 2 + above / 2
        coarsest = -math.floor(math.log10(quarter)) - 2
        offers = []
        if self.role is Role.DATE:
            # A row's time may come out one bit short as a number of days, and must still count as that time.
            moments = (round(middle * parts) / parts for parts in (1, 24, 1440, DAY, 1000 * DAY, _TICKS))
            offers = [at if at.is_integer() else math.nextafter(at, -math.inf) for at in moments]
        elif self.column.is_duration:
            offers = [float(round(middle / span) * span) for span in (DAY, 3600, 60)]
        offers += [round(middle, digits) + 0.0 for digits in range(max(coarsest, -307), coarsest + 3)]
        return next((at for at in offers if abs(at - middle) <= quarter and below < at <= above), above)

    def condition(self, limit: Limit) -> Condition:
        """The limit in the form that is stored."""
        name = self.title
        if limit.allowed is None:
            empty, text = limit.low >= limit.high, self._interval(name, limit.low, limit.high)
            allowed = np.append(
                within(np.arange(len(self.levels)), limit.low, limit.high, missing=False), limit.missing
            )
        else:
            allowed = limit.allowed
            empty, text = not allowed.any(), self._choice(name, allowed)
        if empty:
            text = say("rule.missing", column=name)
        elif limit.missing and self._has_missing:
            text = say("rule.or_missing", condition=text)
        if self.role.is_quantity and not self.levels:
            return Condition(self.column.name, text, limit.missing, np.array([limit.low, limit.high]))
        negated = bool(allowed[-1])
        listed = tuple(
            level for level, passes in zip(self.levels, allowed, strict=False) if passes != negated
        )
        return Condition(self.column.name, text, limit.missing, None, listed, negated)

    def _interval(self, name: str, low: float, high: float) -> str:
        has_low, has_high = math.isfinite(low), math.isfinite(high)
        if self.levels and (has_low or has_high):
            inside = [one_line(level) for at, level in enumerate(self.levels) if low <= at < high] or [""]
            if len(inside) == 1:
                return f"{name} = {inside[0]}"
            if has_low and has_high:
                return f"{inside[0]} ≤ {name} ≤ {inside[-1]}"
            return f"{name} ≥ {inside[0]}" if has_low else f"{name} ≤ {inside[-1]}"
        if self.column.rule == "wrapped" and (has_low or has_high):
            period, start = (
                float(term) / (DAY if self.role is Role.DATE else 1) for term in self.column.terms
            )
            first, last = (round(end % period, 12) for end in (max(low, start), min(high, start + period)))
            return say("rule.round", column=name, first=self._value(first), last=self._value(last))
        if has_low and has_high:
            return f"{self._value(low)} ≤ {name} < {self._value(high)}"
        if has_low or has_high:
            return f"{name} ≥ {self._value(low)}" if has_low else f"{name} < {self._value(high)}"
        return say("rule.present", column=name)

    def _value(self, value: float) -> str:
        """Every digit of a threshold, so that the text says exactly what is tested."""
        if self.role is Role.DATE:
            moment = np.datetime64(10 * round(value * _TICKS), "us")
            day, _, time = str(np.datetime_as_string(moment, "auto")).partition("T")
            is_time_of_day = 0 <= np.nanmin(self.values) <= np.nanmax(self.values) < 2
            return (time or "00:00") if is_time_of_day else f"{day} {time}".strip()
        if self.column.is_duration:
            return duration(value) if value.is_integer() else f"{value!r} s"
        return (f"{value:,}" if abs(value) >= 10_000 else repr(value)).removesuffix(".0")

    def _choice(self, name: str, allowed: np.ndarray) -> str:
        """The levels that pass or, if any other level passes too, those that do not."""
        negated = allowed[-1]
        listed = [one_line(self.levels[at]) for at in np.flatnonzero(allowed[:-1] != negated)]
        if not listed:
            return say("rule.present", column=name)
        if len(listed) == 1:
            return f"{name} {'≠' if negated else '='} {listed[0]}"
        levels = ", ".join(f'"{level}"' if re.search("[,{}]", level) else level for level in listed)
        return say("rule.not_in" if negated else "rule.in", column=name, levels=levels)


def read_features(table: Table, names: Sequence[str]) -> list[Feature]:
    """Some columns of a table."""
    called = {name: spoken_name(name) for name in names}
    if long := [name for name in names if text_width(name) > _LONGEST_NAME]:
        short = titles([replace(column, label="") for column in table.columns.values()])
        called |= {name: short[name] for name in long}
    return [Feature(table.columns[name], one_line(called[name]), *_values(table, name)) for name in names]


def _values(table: Table, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """A feature's values and levels."""
    if not table.columns[name].role.is_category:
        dtype = table.frame[name].dtype
        return table.numbers(name), tuple(dtype.categories) if isinstance(dtype, pl.Enum) else ()
    words = table.words(name)
    counts = tally(words)
    if (counts["count"] == 1).sum() > MOST_LONE_LEVELS:
        counts = counts.filter(pl.col("count") > 1)
    levels = sorted(counts["level"][:_MOST_LEVELS])
    other = len(levels)
    codes = words.replace_strict(levels, range(other), default=other, return_dtype=pl.Int64)
    return np.where(words.is_null().to_numpy(), other + 1, codes.to_numpy()), tuple(levels)


def write_rule(features: Sequence[Feature], limits: Mapping[int, Limit]) -> Rule:
    """The rule that puts these limits on the features at these positions, in the language of their names."""
    with in_language(chosen_language() or language_of([feature.column.name for feature in features])):
        conditions = tuple(features[at].condition(limit) for at, limit in limits.items())
        return Rule(conditions, say("rule.and").join(each.text for each in conditions) or say("rule.all"))
