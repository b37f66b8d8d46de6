"""What a model saw in each column, and the refusal of a table that is nothing like it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.prepare.categories import Encoding
from covey.prepare.preparation import Preparation
from covey.tables.table import Column, Role, Table
from covey.text import Message, say
from covey.text.wording import date, number

FEWEST_ROWS = 20  # fewer may all be unusual by chance
_FEWEST_VALUES = 10
_WILD = 20  # a value so many times the usual range away does not widen the range
_EXAMPLES = 3


class Survey(NamedTuple):
    """A new table's column: its `rows` and `values`, how many were `judged`, and how many are `strange`.

    `shown` is the least and the greatest value of a quantity, or some unknown levels of a category.
    """

    rows: int
    values: int
    judged: int
    strange: int
    shown: list


@dataclass(frozen=True, eq=False)
class Ranges:
    """Each quantity ran from `low` to `high`, and each category had a share of its rows in `pooled` levels.

    A number is strange if it is further outside its range than that is wide. A smaller unit can hide in a range
    that reaches down to 0, so a number is also strange if it is nearer to 0 than `tiny`.
    """

    low: np.ndarray
    high: np.ndarray
    tiny: np.ndarray
    pooled: np.ndarray

    @classmethod
    def of(cls, table: Table, preparation: Preparation) -> "Ranges":
        """The ranges in a table's used columns."""
        quantities, categories = _split(preparation)
        limits = np.reshape([_limits(table.numbers(one.name), one) for one in quantities], (-1, 3))
        surveys = [_survey_levels(table.words(column.name), encoding) for column, encoding in categories]
        return cls(*limits.T, np.array([one.strange / max(one.judged, 1) for one in surveys]))

    def check(self, preparation: Preparation) -> None:
        """Refuse ranges that are not those of these columns."""
        shapes = {self.low.shape, self.high.shape, self.tiny.shape}
        if shapes != {preparation.scaling.centre.shape} or self.pooled.shape != (len(preparation.encodings),):
            raise ValueError("The ranges do not match the columns.")

    def survey(self, table: Table, preparation: Preparation) -> list[Survey]:
        """How each column of a table, or of a part of one, compares."""
        quantities, categories = _split(preparation)
        limits = zip(quantities, self.low, self.high, self.tiny, strict=True)
        return [_survey_numbers(table.numbers(column.name), *own) for column, *own in limits] + [
            _survey_levels(table.words(column.name), encoding) for column, encoding in categories
        ]

    def refusal(self, parts: Sequence[list[Survey]], preparation: Preparation) -> str | None:
        """Why a table with these surveys of its `parts` should not be labelled, if there is a reason."""
        faults = (
            list(self._faults(parts, preparation))
            if sum(part[0].rows for part in parts) >= FEWEST_ROWS
            else []
        )
        if not faults:
            return None
        others = [fault.fields["column"] for fault in faults[1:]]
        return say("unlike.several" if others else "unlike.one", fault=faults[0], others=others)

    def _faults(self, parts: Sequence[list[Survey]], preparation: Preparation) -> Iterator[Message]:
        for at, (column, *surveys) in enumerate(zip(preparation.columns, *parts, strict=True)):
            values, judged, strange = np.sum([survey[1:4] for survey in surveys], axis=0)
            shown = [value for survey in surveys for value in survey.shown]
            if column.role.is_category:
                usual, seen = (
                    self.pooled[at - len(self.low)],
                    preparation.encodings[at - len(self.low)].levels,
                )
            else:
                usual, seen = 0.0, column.levels
            ranged = not seen and np.isfinite(self.low[at] + self.high[at])
            saw = (
                _range(column, self.low[at], self.high[at])
                if ranged
                else Message("unlike.levels", levels=seen)
            )
            if not values:
                yield Message(
                    "unlike.empty" if seen or ranged else "unlike.only_empty", column=column.name, saw=saw
                )
            elif strange < _FEWEST_VALUES or strange <= judged * (1 + usual) / 2:
                continue
            elif seen:
                unknown = sorted(set(shown))[:_EXAMPLES]
                yield Message("unlike.categories", column=column.name, saw=saw, unknown=unknown)
            else:
                yield Message(
                    "unlike.far", column=column.name, saw=saw, has=_range(column, min(shown), max(shown))
                )


def _split(preparation: Preparation) -> tuple[Sequence[Column], list[tuple[Column, Encoding]]]:
    columns, n_numeric = preparation.columns, len(preparation.scaling.centre)
    return columns[:n_numeric], list(zip(columns[n_numeric:], preparation.encodings, strict=True))


def _limits(values: np.ndarray, column: Column) -> tuple[float, float, float]:
    """A quantity's `low`, `high` and `tiny`. NaN, which nothing is beyond, where no range can be told."""
    values = values[~np.isnan(values)]
    others = values[values != 0]  # zeros are the same in any unit
    if column.levels or len(others) < min(_FEWEST_VALUES, len(values) / 2) or not len(others):
        return math.nan, math.nan, math.nan
    others = others[:: len(others) // 50_000 + 1]
    first, last = np.quantile(others, [0.02, 0.98], method="nearest")
    margin = _WILD * (last - first) or math.inf
    tame = values[(values == 0) | ((values >= first - margin) & (values <= last + margin))]
    low, high = float(tame.min()), float(tame.max())
    small, usual = np.quantile(np.abs(others), [0.02, 0.5], method="nearest")
    tiny = 0.0 if column.role is Role.DATE else float(f"{min(small / 2, usual / 5):.1e}")
    if not 0 < high - low < math.inf:
        return low, high, tiny
    digits = 3 - math.floor(math.log10(high - low))  # the ends are real rows' values, so they are rounded
    return round(low, digits), round(high, digits), tiny


def _survey_numbers(values: np.ndarray, low: float, high: float, tiny: float) -> Survey:
    n_rows, values = len(values), values[~np.isnan(values)]
    judged, width = values[values != 0] if low <= 0 <= high else values, high - low
    strange = (judged < low - width) | (judged > high + width) | (np.abs(judged) < tiny)
    return Survey(
        n_rows,
        len(values),
        len(judged),
        int(strange.sum()),
        [values.min(), values.max()] if len(values) else [],
    )


def _survey_levels(words: pl.Series, encoding: Encoding) -> Survey:
    n_rows, words = len(words), words.drop_nulls()
    unknown = words.filter(~words.is_in(list(encoding.levels)))
    return Survey(
        n_rows, len(words), len(words), len(unknown), unknown.unique().bottom_k(_EXAMPLES).to_list()
    )


def _range(column: Column, low: float, high: float) -> Message:
    write, spread = date if column.role is Role.DATE else number, high - low or math.inf
    code = "unlike.range_in_unit" if column.unit else "unlike.range"
    return Message(code, low=write(low, spread), high=write(high, spread), unit=column.unit)
