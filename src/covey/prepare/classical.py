"""The classical tests for outliers from one roughly normal group. NaN is missing, and keeps its position."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy  # which loads scipy.special on first use
from numpy.typing import ArrayLike

from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.engine.components import principal_components
from covey.engine.rows import LocalRows
from covey.prepare.scaling import MAD_TO_SD, fit_scaling
from covey.text import InputError, say

_FITTED_ROWS = 5000
_KEPT = 0.975  # of normal rows, when the covariance is estimated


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
        raise InputError(say("param.max_outliers", most=n - 2, count=n, value=steps))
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
        raise InputError(say("outlier_test.one_variable", shape=x.shape))
    if np.isinf(x).any():
        raise InputError(say("outlier_test.infinity"))
    if (n := int(np.count_nonzero(x == x))) < fewest:
        raise InputError(say("outlier_test.few_values", fewest=fewest, count=n))
    return x.flatten(), n


def _most_extreme(x: np.ndarray) -> tuple[int, float]:
    """The position of the value farthest from the mean, and its distance in standard deviations."""
    deviations = x - np.nanmin(x)
    deviations -= np.nanmean(deviations)
    at = int(np.nanargmax(np.abs(deviations)))
    return at, float(1 / np.nanstd(deviations / deviations[at], ddof=1)) if deviations[at] else 0.0


@dataclass(frozen=True, eq=False)
class RobustDistances:
    """Each row's distance (not squared), the `cutoff` (infinite if there are no outliers), and the mask."""

    distances: np.ndarray
    cutoff: float
    flagged: np.ndarray


@dataclass(frozen=True, eq=False)
class PCOut:
    """Each row's weight from 0 (outlying) to 1, the two weights that it combines, and the mask."""

    weights: np.ndarray
    location_weights: np.ndarray
    scatter_weights: np.ndarray
    flagged: np.ndarray


def robust_mahalanobis(X: ArrayLike, alpha: float = 0.025, random_state: RandomState = 0) -> RobustDistances:
    """Mahalanobis distances from the minimum covariance determinant, with an adaptive cut-off.

    Rows are flagged only as far as the tail beyond the chi-squared quantile 1 - `alpha` is heavier than
    chance allows (Filzmoser, Garrett and Reimann, 2005). The covariance comes from at most 5,000 rows.
    A row with a missing value has the distance NaN, and is not flagged.

    >>> X = np.random.default_rng(0).normal(size=(100, 2)) @ [[1, 1], [0, 0.1]]
    >>> X[:10] += [1, -1]  # ordinary in each column, but not in both
    >>> bool(robust_mahalanobis(X).flagged[:10].all())
    True
    """
    from sklearn.covariance import MinCovDet

    alpha, rng = check_number("alpha", alpha, above=0, maximum=0.5), generator(random_state)
    Z, complete = _standardised(X)
    if len(Z) <= 2 * Z.shape[1]:
        raise InputError(say("outlier_test.wide", rows=2 * Z.shape[1]))
    # Rows in the order of their values, so that the order they came in changes nothing.
    sample = Z[np.lexsort(Z.T[:3].round(6))[rng.permutation(len(Z))[:_FITTED_ROWS]]]
    # A column that is a sum of others adds no dimension. Shrinking far rows keeps one from hiding the rest.
    directions = sample - sample[np.linalg.norm(sample, axis=1).argmin()]
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1)
    variances, axes = principal_components(directions, by_svd=True)
    axes = axes[:, variances > 1e-12 * variances[0]]
    points, fit = sample @ axes, MinCovDet(random_state=int(rng.integers(2**31)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about singular subsets, which are dealt with here
        try:
            fit.fit(points)
        except ValueError as error:  # its refusal of a core without any spread
            raise InputError(say("outlier_test.flat")) from error
        if np.linalg.matrix_rank(fit.covariance_, hermitian=True) < axes.shape[1]:
            raise InputError(say("outlier_test.flat"))
        squared = np.full(len(complete), np.nan)
        squared[complete] = _refitted(points, fit.support_, Z @ axes)
    cutoff = adaptive_cutoff(squared[complete], axes.shape[1], alpha)
    return RobustDistances(np.sqrt(squared), cutoff**0.5, squared > cutoff)


def _refitted(sample: np.ndarray, core: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Squared distances of `X` from the `core` of a sample, once it has taken back the rows that fit it.

    A core of few rows a column is far too tight, so the others are judged by the F distribution of a new
    row's distance (Cerioli, 2010) and not by chi-squared.
    """
    from sklearn.covariance import EmpiricalCovariance

    p = sample.shape[1]
    consistency = _KEPT / scipy.special.chdtr(p + 2, scipy.special.chdtri(p, 1 - _KEPT))  # for the lost tail
    while True:
        m, squared = int(core.sum()), EmpiricalCovariance().fit(sample[core]).mahalanobis
        limit = consistency * (m + 1) * p / (m - p) * scipy.special.fdtri(p, m - p, _KEPT)
        if not (fitting := ~core & (squared(sample) <= limit)).any():
            return squared(X) * (m - 1) / m / consistency
        core = core | fitting


def adaptive_cutoff(squared: np.ndarray, n_columns: int, alpha: float) -> float:
    """The squared distance beyond which there are more rows than a chi-squared tail explains."""
    n, ordered, quantile = len(squared), np.sort(squared), scipy.special.chdtri(n_columns, alpha)
    excesses = scipy.special.chdtr(n_columns, ordered) - (np.arange(n) + 0.5) / n
    excess = excesses[ordered >= quantile].max(initial=0)
    chance = (0.24 - 0.003 * n_columns if n_columns <= 10 else 0.252 - 0.0018 * n_columns) / np.sqrt(n)
    if excess <= max(chance, 0):
        return np.inf
    return float(max(ordered[n - int(np.ceil(n * excess)) - 1], quantile))


def pcout(X: ArrayLike) -> PCOut:
    """Outliers in a wide table, from robustly scaled principal components.

    This is the PCOut of Filzmoser, Maronna and Werner (2008). It flags some clean rows too, so read
    the lowest weights first.

    >>> X = np.random.default_rng(0).normal(size=(40, 200))
    >>> X[7] += 3
    >>> bool(pcout(X).flagged[7])
    True
    """
    Z, complete = _standardised(X)
    variances, axes = principal_components(Z - Z.mean(axis=0), by_svd=True)
    p = int(np.searchsorted(np.cumsum(variances) / variances.sum(), 0.99, side="right")) + 1
    scores, (median, *ends) = _sphered(Z @ axes[:, :p]), np.sqrt(scipy.special.chdtri(p, [0.5, 0.75, 0.01]))
    kurtosis = np.abs((scores**4).mean(axis=0) - 3)
    weighted, plain = np.linalg.norm([scores * (kurtosis / kurtosis.sum()), scores], axis=2)
    far = np.median(weighted) + 2.5 * MAD_TO_SD * np.median(np.abs(weighted - np.median(weighted)))
    location, scatter = np.full((2, len(complete)), np.nan)
    location[complete] = _biweight(weighted, np.quantile(weighted, 1 / 3), far)
    scatter[complete] = _biweight(plain * median / (np.median(plain) or 1.0), *ends)
    weights = (location + 0.25) * (scatter + 0.25) / 1.25**2
    return PCOut(weights, location, scatter, weights <= 0.25)


def _standardised(X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The complete rows in robust units, without constant columns, and which rows those are."""
    X = np.asarray(X, dtype=np.float64)
    if X.ndim != 2 or np.isinf(X).any():
        raise InputError(say("outlier_test.not_a_matrix"))
    complete = ~np.isnan(X).any(axis=1)
    X = X[complete]
    if len(X) < 3 or not (varied := np.ptp(X, axis=0) > 0).any():
        raise InputError(say("outlier_test.few_rows"))
    return _sphered(X[:, varied]), complete


def _sphered(X: np.ndarray) -> np.ndarray:
    return fit_scaling(LocalRows(X, np.ones(len(X))), "mad").apply(X)


def _biweight(distances: np.ndarray, near: float, far: float) -> np.ndarray:
    """1 up to `near`, falling smoothly to 0 at `far`."""
    return (1 - np.clip((distances - near) / max(far - near, 1e-12), 0, 1) ** 2) ** 2
