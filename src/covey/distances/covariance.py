"""What the standardised Euclidean and Mahalanobis metrics learn from a table."""

from typing import Any

import numpy as np

from covey.engine.blas import one_blas_thread
from covey.text import InputError, say

_NULL = 1e-12  # a direction with less than this share of the largest variance has only rounding error


def variances(values: np.ndarray, given: Any) -> np.ndarray:
    """The `given` variances, or the columns' own. A column without spread has 1, and so is left as it is."""
    if given is None:
        known = ~np.isnan(values)
        values, count = np.where(known, values - np.fmin.reduce(values), 0), known.sum(axis=0)
        deviations = (values - values.sum(axis=0) / count.clip(1)) * known
        variance = (deviations * deviations).sum(axis=0) / (count - 1).clip(1)
        return np.where(variance > 0, variance, 1)
    variance = np.asarray(given, np.float64)
    if variance.shape != values.shape[1:] or not (np.isfinite(variance) & (variance > 0)).all():
        raise InputError(say("metric.variances", columns=values.shape[1]))
    return variance


def whitening(values: np.ndarray, covariance: Any, inverse: Any) -> np.ndarray:
    """The matrix that rows are multiplied by to make their Mahalanobis distances Euclidean.

    By default the covariance is that of the complete rows. Directions in which they do not vary are left out.
    """
    with one_blas_thread():
        if inverse is not None:
            scale, roots, axes = _decompose("VI", inverse, values.shape[1])
            return scale[:, None] * axes * roots
        if covariance is None:
            complete = values[~np.isnan(values).any(axis=1)]
            if len(complete) < 2:
                raise InputError(say("metric.one_complete_row"))
            covariance = np.cov(complete - complete[0], rowvar=False)
        scale, roots, axes = _decompose("V", covariance, values.shape[1])
    return axes / scale[:, None] / np.where(roots > 0, roots, np.inf)


def _decompose(name: str, given: Any, d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The roots of the diagonal, and without those units the roots of the eigenvalues, and the eigenvectors."""
    matrix = np.atleast_2d(np.asarray(given, np.float64))
    if matrix.shape == (d, d) and np.isfinite(matrix).all() and matrix.diagonal().min() >= 0:
        scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
        sizes, axes = np.linalg.eigh((matrix + matrix.T) / 2 / scale / scale[:, None])
        if sizes[0] >= -1e-6 * sizes[-1]:
            return scale, np.sqrt(np.where(sizes > _NULL * sizes[-1], sizes, 0)), axes
    raise InputError(say("metric.covariance", name=name, columns=d))
