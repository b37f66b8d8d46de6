"""Means and spreads, from statistics that can be merged over any parts of a table.

Moments are an array whose first axis has six entries: the number of values, their weight, the sum of the weights'
squares, an origin, the mean less that origin, and the sum of squares about the mean. The origin is one of the
values, or lies among them, so that a large offset costs no digits.
"""

import numpy as np


@np.errstate(all="ignore")
def moments(block: np.ndarray, origin: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The moments of each row of `block`, without its NaN. Any `weights` are 0 there."""
    missing, deviations = np.isnan(block), block - origin[:, None]
    count = block.shape[1] - np.count_nonzero(missing, axis=1)
    mass, of_weights = (count, count) if weights is None else (weights.sum(axis=1), _dots(weights, weights))
    deviations[missing] = 0
    shift = (deviations.sum(axis=1) if weights is None else _dots(weights, deviations)) / or_one(mass)
    deviations -= shift[:, None]
    deviations[missing] = 0
    squares = _dots(deviations, deviations if weights is None else deviations * weights)
    return np.array([count, mass, of_weights, np.where(mass > 0, origin, 0), shift, squares])


@np.errstate(all="ignore")
def merge(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The moments of two sets of rows together (Chan, Golub and LeVeque, 1979)."""
    step, share = b[3] - a[3] + b[4] - a[4], b[1] / or_one(a[1] + b[1])
    both = [a[3], a[4] + step * share, a[5] + b[5] + step * share * a[1] * step]
    return np.concatenate([a[:3] + b[:3], np.where(a[1] > 0, both, b[3:])])


def summed_up(found: np.ndarray) -> np.ndarray:
    """The two sums of weights, the count, the mean and the standard deviation. Equal weights give n - 1."""
    count, mass, of_weights, origin, shift, squares = found
    free = mass - of_weights / or_one(mass)
    mean, sd = np.where(mass > 0, [origin + shift, np.sqrt(squares / or_one(free))], np.nan)
    return np.array([mass, of_weights, count, mean, sd])


def or_one(values: np.ndarray) -> np.ndarray:
    """Divisors, with 1 where there is nothing to divide."""
    return np.where(values > 0, values, 1)


def _dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Not a BLAS product, whose rounding depends on the thread count."""
    return np.einsum("ij,ij->i", a, b)
