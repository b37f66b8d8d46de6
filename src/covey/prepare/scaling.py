"""Fit and replay the scaling of numeric columns."""

from dataclasses import astuple, dataclass
from functools import partial

import numpy as np

from covey.engine.checks import malformed
from covey.engine.rows import Rows
from covey.prepare import skew
from covey.prepare.statistics import Moments, columns_of, moments, order_statistics
from covey.text import InputError, say

METHODS = ("auto", "zscore", "minmax", "max", "meanad", "mad")
MAD_TO_SD = 1.4826  # R's constant


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each column is bent at `log_origin` if its `log_scale` is not 0, and then becomes (x - centre) / spread."""

    centre: np.ndarray
    spread: np.ndarray
    log_origin: np.ndarray
    log_scale: np.ndarray

    def __post_init__(self) -> None:
        parts = self.centre, self.spread, self.log_origin, self.log_scale
        if any(part.ndim != 1 or part.shape != self.centre.shape for part in parts):
            raise malformed("Scaling")
        if not (np.isfinite(parts).all() and (self.spread > 0).all()):
            raise InputError(say("input.too_large_to_scale"))

    @classmethod
    def of(cls, centre: np.ndarray, spread: np.ndarray, *bends: np.ndarray) -> "Scaling":
        """A scaling that is linear unless it has `bends`. A column without spread or values is only moved."""
        bends = bends or tuple(np.zeros((2, len(centre))))
        return cls(np.where(np.isnan(centre), 0.0, centre), np.where(spread > 0, spread, 1.0), *bends)

    def select(self, which: np.ndarray | slice) -> "Scaling":
        """The scaling of some of the columns."""
        return Scaling(self.centre[which], self.spread[which], self.log_origin[which], self.log_scale[which])

    def apply(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The scaled rows, in `out` if it is given. A NaN stays one."""
        out = np.subtract(skew.bend(X, self.log_origin, self.log_scale), self.centre, out=out)
        out /= self.spread
        return out

    def invert(self, Z: np.ndarray) -> np.ndarray:
        """Scaled rows in their original units."""
        X, bent = Z * self.spread + self.centre, np.flatnonzero(self.log_scale)
        t = X[:, bent] * np.sign(self.log_scale[bent])
        X[:, bent] = self.log_origin[bent] + self.log_scale[bent] * (np.expm1(t.clip(0)) + t.clip(None, 0))
        return X


def fit_scaling(rows: Rows, method: str, may_bend: np.ndarray | bool = True) -> Scaling:
    """Fit one of `METHODS` to each column. "auto" removes skew only from the columns that it `may_bend`."""
    raw = moments(rows, columns_of, np.zeros(rows.n_columns))
    n, (low, high) = np.maximum(raw.size, 1), np.where(raw.size > 0, [raw.low, raw.high], 0.0)
    if (np.maximum(-low, high) >= 1e300).any():
        raise InputError(say("input.beyond_scaling"))
    # Values a rounding error apart are one value.
    span = np.where(high - low > 2 * np.spacing(np.abs(high)), high - low, 0.0)
    if method == "minmax":
        return Scaling.of(low, span)
    if method == "max":
        return Scaling.of(np.zeros_like(low), np.maximum(-low, high))
    central = moments(rows, columns_of, about := np.clip(raw.first / n, low, high), span)
    mean, sd = about + span * central.first / n, span * np.sqrt(_variance(central))
    if method == "mad":
        every, middle = np.arange(len(n)), np.c_[n - 1, n].astype(np.int64) // 2
        median = (order_statistics(rows, columns_of, every, middle) / 2).sum(axis=1)
        mad = MAD_TO_SD * (order_statistics(rows, partial(_distances, median), every, middle) / 2).sum(axis=1)
        return Scaling.of(median, np.where(mad * (span > 0) > 0, mad, sd))
    scaling = Scaling.of(mean, span * central.absolute / n if method == "meanad" else sd)
    # Strong skew, wild values and rarity all show in these moments, so other columns need not be sorted.
    skewed = np.abs(central.third) * np.sqrt(n) > 0.75 * central.second**1.5
    heavy = (central.fourth * n > 3.9 * central.second**2) | (np.maximum(high - mean, mean - low) > 8 * sd)
    if method != "auto" or not len(which := np.flatnonzero((skewed | heavy) & (span > 0))):
        return scaling
    parts = np.array(astuple(scaling))
    parts[:, which] = astuple(_robust(rows, which, n[which], np.broadcast_to(may_bend, len(n))[which]))
    return Scaling(*parts)


def _robust(rows: Rows, which: np.ndarray, size: np.ndarray, may_bend: np.ndarray) -> Scaling:
    """Z-scores after removing strong skew, with a spread that neither wild values nor rarity distort."""
    quantiles = order_statistics(
        rows, columns_of, which, np.rint(np.outer(size - 1, skew.SHARES)).astype(int)
    )
    bends = skew.choose_bends(quantiles, size * may_bend)
    marks = quantiles.T[[0, skew.LOW, 50, skew.MIDDLE, 150, skew.HIGH, -1]]
    least, low, q1, median, q3, high, most = skew.bend(marks, *bends)
    # A value far beyond the middle 90% is scaled like the rest, but does not set the scale.
    margin = np.where(q3 > q1, 3 * (high - low), np.inf)
    unit = np.minimum(high + margin, most) - np.maximum(low - margin, least)
    kept = moments(rows, partial(_bent, which, bends), median, unit, (low - margin, high + margin))
    # Where most values are the same, the others lie 2 away on average, as those of an even flag do.
    spread = unit * np.sqrt(np.maximum(_variance(kept), kept.second / np.maximum(kept.nonzero, 1) / 4))
    return Scaling.of(median + unit * kept.first / kept.size, spread, *bends)


def _distances(centre: np.ndarray, X: np.ndarray, which: np.ndarray) -> np.ndarray:
    return np.abs(columns_of(X, which) - centre[which, None])


def _bent(which: np.ndarray, bends: tuple[np.ndarray, np.ndarray], X: np.ndarray) -> np.ndarray:
    return skew.bend(columns_of(X, which).T, *bends).T


def _variance(sums: Moments) -> np.ndarray:
    return (sums.second - sums.first**2 / sums.size.clip(1)).clip(0) / (sums.size - 1).clip(1)
