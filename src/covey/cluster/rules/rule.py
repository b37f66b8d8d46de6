"""Rules over a table's original columns, as they are stored and applied."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from covey.engine.checks import malformed
from covey.tables.table import Table
from covey.text import InputError, say


@dataclass(frozen=True, eq=False)
class Condition:
    """A test of one column, and its wording.

    A number or date passes if ``bounds[0] <= value < bounds[1]``. A category has no bounds: it passes if
    it is one of `levels`, or when `negated` if it is not. A missing value passes if `if_missing` is set.
    """

    column: str
    text: str
    if_missing: bool
    bounds: np.ndarray | None = None
    levels: tuple[str, ...] = ()
    negated: bool = False

    def __post_init__(self) -> None:
        if self.bounds is not None and self.bounds.shape != (2,):
            raise malformed("Condition")

    def holds(self, table: Table) -> np.ndarray:
        """Which rows pass."""
        if self.column not in table.columns:
            raise InputError(say("input.absent_for_rule", column=self.column))
        if self.bounds is not None:
            return within(table.numbers(self.column), *self.bounds.tolist(), missing=self.if_missing)
        listed = table.words(self.column).is_in(pl.Series(self.levels, dtype=pl.String).implode())
        return (listed != self.negated).fill_null(self.if_missing).to_numpy()


@dataclass(frozen=True, eq=False)
class Rule:
    """Conditions that must all hold, each on a different column."""

    conditions: tuple[Condition, ...]
    text: str

    def __str__(self) -> str:
        return self.text

    def covers(self, table: Table) -> np.ndarray:
        """Which rows meet the rule."""
        covered = np.ones(table.n_rows, dtype=bool)
        for condition in self.conditions:
            covered &= condition.holds(table)
        return covered


@dataclass(frozen=True, eq=False)
class RuleSet:
    """One rule a cluster. Every possible row meets exactly one."""

    rules: tuple[Rule, ...]

    def __post_init__(self) -> None:
        if not self.rules:
            raise malformed("RuleSet")

    def predict(self, table: Table) -> np.ndarray:
        """The rule that each row meets."""
        labels = np.zeros(table.n_rows, dtype=np.int64)
        for label, rule in enumerate(self.rules[1:], 1):
            labels[rule.covers(table)] = label
        return labels


def within(values: np.ndarray, low: float, high: float, *, missing: bool) -> np.ndarray:
    """Which values lie from `low` up to but not at `high`. NaN does if `missing` is set."""
    return ~((values < low) | (values >= high)) if missing else (values >= low) & (values < high)
