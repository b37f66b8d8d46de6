"""Categories as codes and as indicator columns."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from covey.engine.checks import malformed
from covey.tables.cells.levels import common_levels
from covey.tables.table import Column, Role, tally
from covey.text import InputError, say

_MOST_KEPT = 200  # each level is a column of the matrix


@dataclass(frozen=True)
class Encoding:
    """The `levels` that have a code of their own. If rare levels were `pooled`, they share the next one."""

    levels: tuple[str, ...]
    pooled: bool

    def __post_init__(self) -> None:
        if not self.levels or len(set(self.levels)) < len(self.levels):
            raise malformed("levels")

    @property
    def width(self) -> int:
        """How many indicator columns there are. Two levels need one."""
        return self.indicators().shape[1]

    def codes(self, words: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, with -1 if missing, and the rows whose level has no code and no pool to join."""
        known = words.cast(pl.Enum(self.levels), strict=False)
        codes = known.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        others = (codes < 0) & words.is_not_null().to_numpy()
        return np.where(others & self.pooled, len(self.levels), codes), others & (not self.pooled)

    def indicators(self) -> np.ndarray:
        """A point for each code, 1 away from every other, and a last row of NaN for the code -1.

        Splitting z-scores in the middle explains 0.64 of a unit of variance, and splitting such a category
        at most 0.25. So it decides the clusters only where the numbers do not, or where they agree with it.
        """
        count = len(self.levels) + self.pooled
        points = np.eye(count) * np.sqrt(0.5) if count > 2 else np.arange(count, dtype=float)[:, None]
        return np.vstack([points, np.full(points.shape[1], np.nan)])


def fit_encoding(column: Column, words: pl.Series, pools: bool) -> tuple[Column, Encoding, int]:
    """The column to store, its encoding, and how many levels that pools."""
    if column.role is Role.ASYMMETRIC:
        levels, n_rare = list(column.levels), 0
    elif pools:
        levels, n_rare, _ = common_levels(words)
    elif (count := words.drop_nulls().n_unique()) > _MOST_KEPT:
        raise InputError(say("categories.too_many", column=column.name, count=count, limit=_MOST_KEPT))
    else:
        levels, n_rare = tally(words)["level"].to_list(), 0
    # Pooled levels may be names or remarks, so they are not stored. Short codes affect reading.
    stored = tuple(level for level in column.levels if level in levels or len(level.encode()) <= 4)
    return replace(column, levels=stored), Encoding(tuple(levels), n_rare > 0), n_rare
