"""Fit and replay the scaling of numeric columns."""

from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from covey.engine.rows import Rows
from covey.prepare import skew
from covey.prepare.statistics import columns_of, extent, medians, order_statistics, sums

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
        parts = (self.centre, self.spread, self.log_origin, self.log_scale)
        if any(part.ndim != 1 or part.shape != self.centre.shape for part in parts):
            raise ValueError("A scaling needs one centre, spread, log_origin and log_scale for each column.")
        if not (np.isfinite(parts).all() and (self.spread > 0).all()):
            raise ValueError("The numbers are too large to scale. Look for values near 1e308.")

    @classmethod
    def linear(cls, centre: np.ndarray, spread: np.ndarray) -> "Scaling":
        """A scaling that bends nothing. A column without spread, or without values, is only moved."""
        usable = np.where(spread > 0, spread, 1.0)
        return cls(np.where(np.isnan(centre), 0.0, centre), usable, *np.zeros((2, len(centre))))

    def select(self, which: np.ndarray | slice) -> "Scaling":
        """The scaling of some of the columns."""
        return Scaling(self.centre[which], self.spread[which], self.log_origin[which], self.log_scale[which])

    def apply(self, X: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The scaled rows, in `out` if it is given. A NaN stays one."""
        bent = np.flatnonzero(self.log_scale)
        curved = skew.bend(X.T[bent], self.log_origin[bent, None], self.log_scale[bent, None])
        out = np.subtract(X, self.centre, out=out)
        out.T[bent] = curved - self.centre[bent, None]
        out /= self.spread
        return out

    def invert(self, Z: np.ndarray) -> np.ndarray:
        """Scaled rows in their original units."""
        X, bent = Z * self.spread + self.centre, np.flatnonzero(self.log_scale)
        X[:, bent] = skew.unbend(X[:, bent], self.log_origin[bent], self.log_scale[bent])
        return X


def fit_scaling(rows: Rows, method: str, straight: np.ndarray | None = None) -> Scaling:
    """Fit one of `METHODS` to each column. "auto" never bends the columns that `straight` marks."""
    size, low, high, total = extent(rows)
    low, high = np.where(size > 0, low, 0.0), np.where(size > 0, high, 0.0)
    if (np.maximum(-low, high) >= 1e300).any():
        raise ValueError("The numbers include infinity or a value beyond 1e300. Replace it with NaN.")
    # Values a rounding error apart are one value.
    span = np.where(high - low > 2 * np.spacing(np.abs(high)), high - low, 0.0)
    if method == "minmax":
        return Scaling.linear(low, span)
    if method == "max":
        return Scaling.linear(np.zeros_like(low), np.maximum(-low, high))
    n, near = np.maximum(size, 1), np.clip(total / np.maximum(size, 1), low, high)
    terms = {"auto": _higher_powers, "meanad": _absolute}.get(method, _nothing)
    first, second, *further = sums(rows, columns_of, near, np.where(span > 0, span, 1.0), terms)
    mean, sd = near + span * first / n, span * np.sqrt(_variance(first, second, n))
    if method == "mad":
        median = medians(rows, columns_of, size)
        mad = MAD_TO_SD * medians(rows, partial(_distances, median), size)
        return Scaling.linear(median, np.where(mad * (span > 0) > 0, mad, sd))
    if method == "meanad":
        return Scaling.linear(mean, span * further[0] / n)
    plain = Scaling.linear(mean, sd)
    if method == "zscore":
        return plain
    # Strong skew, wild values and rarity all show in these moments, so other columns need not be sorted.
    odd = (np.abs(further[0]) * np.sqrt(n) > 0.75 * second**1.5) | (further[1] * n > 3.9 * second**2)
    odd = (odd | (np.maximum(high - mean, mean - low) > 8 * sd)) & (span > 0)
    if not odd.any():
        return plain
    careful = _automatic(rows, size, span, ~odd if straight is None else straight | ~odd)
    return Scaling(*np.where(odd, astuple(careful), astuple(plain)))


def _variance(first: np.ndarray, second: np.ndarray, n: np.ndarray) -> np.ndarray:
    return np.maximum(second - first**2 / n, 0) / np.maximum(n - 1, 1)


def _nothing(d: np.ndarray) -> list[np.ndarray]:
    return []


def _absolute(d: np.ndarray) -> list[np.ndarray]:
    return [np.abs(d, out=d).sum(axis=1)]


def _higher_powers(d: np.ndarray) -> list[np.ndarray]:
    squares = d * d
    return [np.einsum("ij,ij->i", squares, d), np.einsum("ij,ij->i", squares, squares)]


def _not_zero(d: np.ndarray) -> list[np.ndarray]:
    return [np.count_nonzero(d, axis=1)]


def _automatic(rows: Rows, size: np.ndarray, span: np.ndarray, straight: np.ndarray) -> Scaling:
    """Z-scores after removing strong skew, with a spread that neither wild values nor rarity distort."""
    ranks = np.rint(np.outer(np.maximum(size - 1, 0), skew.SHARES)).astype(np.int64)
    quantiles = np.nan_to_num(order_statistics(rows, columns_of, ranks))
    log_origin, log_scale = skew.choose_bends(quantiles, size * ~straight)
    bending = Scaling(np.zeros_like(log_origin), np.ones_like(log_origin), log_origin, log_scale)
    least, low, quartile, median, upper_quartile, high, most = bending.apply(
        quantiles.T[[0, skew.LOW, 50, skew.MIDDLE, 150, skew.HIGH, -1]]
    )
    # A value far beyond the middle 90% is scaled like the rest, but does not set the scale.
    margin = np.where(upper_quartile > quartile, 3 * (high - low), np.inf)
    floor, ceiling = np.maximum(low - margin, least), np.minimum(high + margin, most)
    wild = (floor > least) | (ceiling < most)
    view = partial(_tamed, bending, np.where(wild, floor, -np.inf), np.where(wild, ceiling, np.inf))
    n = np.maximum(extent(rows, view).size if wild.any() else size, 1)
    unit = np.where(span > 0, ceiling - floor, 0.0)
    total, squares, others = sums(rows, view, median, np.where(unit > 0, unit, 1.0), _not_zero)
    # Where most values are the same, the others lie 2 away on average, as those of an even flag do.
    spread = unit * np.sqrt(np.maximum(_variance(total, squares, n), squares / np.maximum(others, 1) / 4))
    return replace(
        Scaling.linear(median + unit * total / n, spread), log_origin=log_origin, log_scale=log_scale
    )


def _distances(centre: np.ndarray, X: np.ndarray, which: slice) -> np.ndarray:
    return np.abs(columns_of(X, which) - centre[which, None])


def _tamed(
    bending: Scaling, floor: np.ndarray, ceiling: np.ndarray, X: np.ndarray, which: slice
) -> np.ndarray:
    """The bent columns, with NaN for values beyond the bounds."""
    values, log_origin, log_scale = (
        columns_of(X, which),
        bending.log_origin[which, None],
        bending.log_scale[which, None],
    )
    bent, bounded = np.flatnonzero(log_scale), np.flatnonzero(np.isfinite(floor[which]))
    values[bent] = skew.bend(values[bent], log_origin[bent], log_scale[bent])
    part = values[bounded]
    values[bounded] = np.where(
        (part < floor[which][bounded, None]) | (part > ceiling[which][bounded, None]), np.nan, part
    )
    return values
