"""Tests for outliers in one variable. NaN is a missing value, which keeps its position."""

from dataclasses import dataclass

import numpy as np
import scipy  # which loads scipy.special on first use
from numpy.typing import ArrayLike

from covey.engine.checks import check_integer, check_number
from covey.prepare.scaling import MAD_TO_SD


@dataclass(frozen=True)
class Grubbs:
    """The largest |x - mean| / sd, its two-sided p-value, and the position of that value."""

    statistic: float
    pvalue: float
    index: int


@dataclass(frozen=True, eq=False)
class GeneralizedESD:
    """At each step, the position removed, its statistic and the critical value. `flagged` is a mask."""

    indices: np.ndarray
    statistics: np.ndarray
    critical: np.ndarray
    flagged: np.ndarray


@dataclass(frozen=True, eq=False)
class Fences:
    """A mask of the values below `lower` or above `upper`, and each value's score."""

    flagged: np.ndarray
    scores: np.ndarray
    lower: float
    upper: float


def grubbs(x: ArrayLike) -> Grubbs:
    """Grubbs's test of whether the most extreme value comes from the same normal distribution as the rest.

    >>> found = grubbs([199.31, 199.53, 200.19, 200.82, 201.92, 201.95, 202.18, 245.57])
    >>> round(found.statistic, 4), found.index, found.pvalue < 0.001
    (2.4688, 7, True)
    """
    x, n = _variable(x, 3)
    at, statistic = _most_extreme(x)
    room = (n - 1) ** 2 - n * statistic**2
    t = np.sqrt(n * (n - 2) / room) * statistic if room > 0 else np.inf
    return Grubbs(statistic, min(1.0, float(2 * n * scipy.special.stdtr(n - 2, -t))), at)


def generalized_esd(x: ArrayLike, max_outliers: int | None = None, alpha: float = 0.05) -> GeneralizedESD:
    """Rosner's test for up to `max_outliers` that may mask each other.

    By default that is 10, or a fifth of the values if that is fewer.

    >>> generalized_esd([2.1, 2.3, 1.9, 2.0, 2.2, 1.8, 2.4, 2.0, 9.0, 9.1]).flagged.nonzero()[0]
    array([8, 9])
    """
    x, n = _variable(x, 3)
    steps = min(10, max(1, n // 5)) if max_outliers is None else check_integer("max_outliers", max_outliers)
    if steps > n - 2:
        raise ValueError(f"max_outliers can be at most {n - 2} for {n} values, not {steps}.")
    alpha = check_number("alpha", alpha, above=0, maximum=1)
    indices, statistics = np.empty(steps, dtype=np.int64), np.empty(steps)
    for step in range(steps):
        indices[step], statistics[step] = _most_extreme(x)
        x[indices[step]] = np.nan
    left = n - np.arange(steps)
    t = -scipy.special.stdtrit(left - 2, alpha / (2 * left))
    critical = (left - 1) * t / np.sqrt((left - 2 + t**2) * left)
    flagged = np.zeros(len(x), dtype=bool)
    flagged[indices[: np.flatnonzero(statistics > critical).max(initial=-1) + 1]] = True
    return GeneralizedESD(indices, statistics, critical, flagged)


def iqr_outliers(x: ArrayLike, factor: float = 1.5) -> Fences:
    """Tukey's rule: values more than `factor` interquartile ranges beyond a quartile, which is their score.

    >>> iqr_outliers([1, 2, 3, 4, 50]).flagged
    array([False, False, False, False,  True])
    """
    x, factor = _variable(x, 1)[0], check_number("factor", factor, minimum=0)
    first, third = np.nanquantile(x, [0.25, 0.75])
    beyond = x - np.clip(x, first, third)
    with np.errstate(divide="ignore"):
        scores = np.divide(beyond, third - first, out=beyond, where=beyond != 0)
    lower, upper = float(first - factor * (third - first)), float(third + factor * (third - first))
    return Fences((x < lower) | (x > upper), scores, lower, upper)


def robust_z(x: ArrayLike, threshold: float = 3.5) -> Fences:
    """Values whose (x - median) / (1.4826 x median absolute deviation) is beyond `threshold`.

    If half the values are equal, the mean absolute deviation times 1.2533 takes the place of that divisor.

    >>> robust_z([1, 2, 3, 4, 50]).scores.round(1)
    array([-1.3, -0.7,  0. ,  0.7, 31.7])
    """
    x, threshold = _variable(x, 1)[0], check_number("threshold", threshold, above=0)
    median = float(np.nanmedian(x))
    distances = np.abs(x - median)
    spread = float(MAD_TO_SD * np.nanmedian(distances) or np.sqrt(np.pi / 2) * np.nanmean(distances))
    scores, reach = (x - median) / (spread or 1.0), threshold * spread
    return Fences(np.abs(scores) > threshold, scores, median - reach, median + reach)


def _variable(x: ArrayLike, fewest: int) -> tuple[np.ndarray, int]:
    """A copy of the values, and how many are not missing."""
    x = np.asarray(x, dtype=np.float64)
    if x.ndim == 0 or x.size != len(x):
        raise ValueError(f"This test takes one variable, not the shape {x.shape}. Try robust_mahalanobis.")
    if np.isinf(x).any():
        raise ValueError("The values include infinity. Replace it with NaN.")
    if (n := int(np.count_nonzero(x == x))) < fewest:
        raise ValueError(f"This test needs at least {fewest} values, and there are {n}.")
    return x.flatten(), n


def _most_extreme(x: np.ndarray) -> tuple[int, float]:
    """The position of the value farthest from the mean, and its distance in standard deviations."""
    deviations = x - np.nanmin(x)
    deviations -= np.nanmean(deviations)
    at = int(np.nanargmax(np.abs(deviations)))
    return at, float(1 / np.nanstd(deviations / deviations[at], ddof=1)) if deviations[at] else 0.0
