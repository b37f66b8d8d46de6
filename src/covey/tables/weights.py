"""Weights of rows: checking a column of them, and drawing rows in proportion to them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.tables.table import Table, locate
from covey.text import InputError, say

_MOST_LOST = 0.1  # the share of the weight that a sample may leave out by taking a heavy row only once
_LEAST, _MOST = 1e-100, 1e100  # so that sums of squares stay finite


class WeightTotals(NamedTuple):
    """Of some weights: their sum and that of their squares, the least and the greatest, and how many are 0."""

    total: float
    squares: float
    least: float
    greatest: float
    zeros: int

    @classmethod
    def of(cls, weights: np.ndarray) -> "WeightTotals":
        return cls(
            weights.sum(), np.square(weights).sum(), weights.min(), weights.max(), int((weights == 0).sum())
        )

    def merged(self, other: "WeightTotals") -> "WeightTotals":
        ends = min(self.least, other.least), max(self.greatest, other.greatest)
        return WeightTotals(
            self.total + other.total, self.squares + other.squares, *ends, self.zeros + other.zeros
        )

    @property
    def effective(self) -> float:
        """As many rows of equal weight would give a mean as precisely (Kish, 1965).

        >>> WeightTotals.of(np.array([1.0, 1.0, 4.0])).effective
        2.0
        """
        return float(self.total**2 / self.squares)


def weighted(table: Table, name: str, cells: pl.Series) -> Table:
    """The table with a column as its weights. A bad one is shown as it is in `cells`."""
    values = table.frame[name]
    weights = (
        values.cast(pl.Float64).to_numpy() if values.dtype.is_numeric() else np.full(len(values), np.nan)
    )
    if (bad := ~((weights >= _LEAST) & (weights <= _MOST) | (weights == 0))).any():
        raise InputError(say("refusal.bad_weight", column=name, where=locate(cells, bad, table.place)))
    return replace(table, weighted_by=name)


def with_repeats(weights: np.ndarray, size: int, start: float = 0.5) -> np.ndarray:
    """The rising positions of `size` rows, each as often as its weight asks, to within one.

    >>> with_repeats(np.array([2.0, 0.0, 6.0]), 4)
    array([0, 2, 2, 2])
    """
    ends = weights.cumsum()
    return ends.searchsorted((np.arange(size) + start) * (ends[-1] / size), "right").clip(max=len(ends) - 1)


def without_repeats(weights: np.ndarray, fewest: int, most: int, start: float) -> np.ndarray:
    """The rising positions of distinct rows, each with a chance in proportion to its positive weight.

    Copies of a row would pass for a cluster, so a weight counts only up to a cap, at which its row is certain. The
    sample is the largest that loses little to the cap, and has no more than the effective number of rows.
    """
    falling = np.sort(weights)[::-1]
    heavy, rest = falling.cumsum(), falling[::-1].cumsum()[::-1]
    cap = ((heavy - _MOST_LOST * heavy[-1]) / np.arange(1, len(heavy) + 1)).max()
    size = min(most, WeightTotals.of(weights).effective, np.minimum(weights, cap).sum() / cap)
    size = min(len(weights), max(fewest, int(size + 1e-6)))
    cap = (rest[:size] / np.arange(size, 0, -1)).min()
    return np.unique(with_repeats(np.minimum(weights, cap), size, start))
