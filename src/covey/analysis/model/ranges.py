"""What a model saw in each column, and the refusal of a table that is nothing like it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.engine.checks import malformed
from covey.prepare.preparation import Preparation
from covey.tables.findings import Unread, findings
from covey.tables.table import Column, Role, Table
from covey.text import Decision, Message, say
from covey.text.wording import date, number

FEWEST_ROWS = 20  # fewer may all be unusual by chance
_FEWEST_VALUES = 10
_WILD = 20  # a value so many times the usual range away does not widen the range
_EXAMPLES = 3
_CENTURY = 36_525  # days


class Survey(NamedTuple):
    """A column of a table, or of a part of one.

    Of its `rows`, so many are `written` in, and so many of those are `unknown`, like the `examples`: rare or new
    levels, or cells that could not be read. So many numbers were `judged` and are `far`, and they span `ends`.
    """

    rows: int
    written: int
    unknown: int
    examples: list[str]
    judged: int = 0
    far: int = 0
    ends: Sequence[float] = ()


class _Fault(NamedTuple):
    """What is wrong with a column. It `is_new` if the fitted table had fewer such cells."""

    column: str
    message: Message
    is_new: bool


@dataclass(frozen=True, eq=False)
class Ranges:
    """Each quantity ran from `low` to `high`, and each column had a share of `unknown` cells.

    A number is far if it is further outside its range than that is wide. A smaller unit can hide in a range
    that reaches down to 0, so a number is also far if it is nearer to 0 than `tiny`. A later date never is.

    `odd` counts each column's empty, unknown and far cells in the fitted table. So many may be its own rows.
    """

    low: np.ndarray
    high: np.ndarray
    tiny: np.ndarray
    unknown: np.ndarray
    odd: np.ndarray | None = None

    @classmethod
    def of(cls, table: Table, preparation: Preparation) -> "Ranges":
        """The ranges in a table's used columns."""
        quantities = preparation.columns[: preparation.n_numeric]
        low, high, tiny = np.reshape([_limits(table.numbers(one.name), one) for one in quantities], (-1, 3)).T
        surveys = cls(low, high, tiny, np.empty(0)).survey(table, preparation)
        shares = [one.unknown / max(one.written, 1) for one in surveys]
        odd = [(one.rows - one.written, one.unknown, one.far) for one in surveys]
        return cls(low, high, tiny, np.array(shares), np.array(odd))

    def check(self, preparation: Preparation) -> None:
        """Refuse ranges that are not those of these columns."""
        shapes = {self.low.shape, self.high.shape, self.tiny.shape}
        by_column = {self.unknown.shape, preparation.weights.shape}
        has_counts = self.odd is None or self.odd.shape == (len(preparation.columns), 3)
        if shapes != {preparation.scaling.centre.shape} or len(by_column) > 1 or not has_counts:
            raise malformed("ranges")

    def survey(self, table: Table, preparation: Preparation) -> list[Survey]:
        """How each column of a table, or of a part of one, compares."""
        surveys = list(_survey_cells(table, preparation))
        for at, (low, high, tiny) in enumerate(zip(self.low, self.high, self.tiny, strict=True)):
            values = table.numbers(preparation.columns[at].name)
            values, width = values[~np.isnan(values)], high - low
            judged = values[values != 0] if low <= 0 <= high else values
            ceiling = high + (_CENTURY if preparation.columns[at].role is Role.DATE else width)
            far = (judged < low - width) | (judged > ceiling) | (np.abs(judged) < tiny)
            ends = (values.min(), values.max()) if len(values) else ()
            surveys[at] = surveys[at]._replace(judged=len(judged), far=int(far.sum()), ends=ends)
        return surveys

    def refusal(self, parts: Sequence[list[Survey]], preparation: Preparation) -> str | None:
        """Why a table with these surveys of its `parts` should not be labelled, if there is a reason."""
        if not (faults := [fault for fault in self._faults(parts, preparation) if fault.is_new]):
            return None
        others = list(dict.fromkeys(fault.column for fault in faults))[1:]
        return say("unlike.several" if others else "unlike.one", fault=faults[0].message, others=others)

    def doubts(self, parts: Sequence[list[Survey]], preparation: Preparation) -> list[Decision]:
        """What is odd about a table that is not refused."""
        return [Decision("doubt.unlike", fault=one.message) for one in self._faults(parts, preparation)]

    def _faults(self, parts: Sequence[list[Survey]], preparation: Preparation) -> Iterator[_Fault]:
        for at, own in enumerate(zip(*parts, strict=True)):
            counts = [(one.rows, one.written, one.unknown, one.judged, one.far) for one in own]
            column, (rows, written, unknown, judged, far) = preparation.columns[at], np.sum(counts, axis=0)
            if rows < FEWEST_ROWS:
                return
            before = (0, 0, 0) if self.odd is None else self.odd[at]
            name = column.sources[0].name if column.rule == "chosen" else column.name
            about = {"column": name, "saw": self._seen(at, preparation)}
            if not written:
                yield _Fault(name, Message("unlike.empty", **about), rows > before[0])
            elif unknown >= _FEWEST_VALUES and unknown > written * (1 + self.unknown[at]) / 2:
                examples = sorted({example for one in own for example in one.examples})[:_EXAMPLES]
                yield _Fault(name, Message("unlike.unknown", examples=examples, **about), unknown > before[1])
            elif far >= _FEWEST_VALUES and far > judged / 2:
                ends = [end for one in own for end in one.ends]
                has = _range(column, min(ends), max(ends))
                yield _Fault(name, Message("unlike.far", has=has, **about), far > before[2])

    def _seen(self, at: int, preparation: Preparation) -> Message:
        column = preparation.columns[at]
        if column.rule == "chosen":
            return Message("unlike.levels", levels=[one.terms[1] for one in _options(column, preparation)])
        if column.role.is_category:
            return Message("unlike.levels", levels=preparation.encodings[at - len(self.low)].levels)
        if np.isfinite(self.low[at] + self.high[at]):
            return _range(column, self.low[at], self.high[at])
        return Message("unlike.levels" if column.levels else "unlike.zeros", levels=column.levels)


def _survey_cells(table: Table, preparation: Preparation) -> Iterator[Survey]:
    """What each column holds that the model has no value for."""
    unread = {one.column: one.fact for one in findings(table.decisions, Unread)}
    for column in preparation.columns[: preparation.n_numeric]:
        count, *examples = unread.get(column.name, (0,))
        yield Survey(table.n_rows, table.frame[column.name].count() + count, count, examples)
    for column, encoding in zip(
        preparation.columns[preparation.n_numeric :], preparation.encodings, strict=True
    ):
        words = table.words(column.name).drop_nulls()
        unknown = words.filter(~words.is_in(list(encoding.levels)))
        if column.rule == "chosen":  # an answer is unknown if it has none of the options
            has_none = pl.all_horizontal(
                pl.col(one.name) == one.levels[0] for one in _options(column, preparation)
            )
            unknown = table.words(column.sources[0].name).filter(table.frame.select(has_none).to_series())
        yield Survey(table.n_rows, len(words), len(unknown), unknown.unique().bottom_k(_EXAMPLES).to_list())


def _options(flag: Column, preparation: Preparation) -> list[Column]:
    """The flags of the multiple choice that this is one of."""
    return [
        one
        for one in preparation.columns
        if one.rule == "chosen" and one.sources[0].name == flag.sources[0].name
    ]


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
    tame = tame if len(values) - len(tame) < _FEWEST_VALUES else values  # so many are no slips
    low, high = float(tame.min()), float(tame.max())
    small, usual = np.quantile(np.abs(others), [0.02, 0.5], method="nearest")
    tiny = 0.0 if column.role is Role.DATE else float(f"{min(small / 2, usual / 5):.1e}")
    if not 0 < high - low < math.inf:
        return low, high, tiny
    digits = 3 - math.floor(math.log10(high - low))  # the ends are real rows' values, so they are rounded
    return round(low, digits), round(high, digits), tiny


def _range(column: Column, low: float, high: float) -> Message:
    write, spread = date if column.role is Role.DATE else number, high - low or math.inf
    code = "unlike.range_in_unit" if column.unit and column.role is not Role.DATE else "unlike.range"
    return Message(code, low=write(low, spread), high=write(high, spread), unit=column.unit)
