"""Distances that the user has already computed: checking them, and reading blocks of them."""

import math
from typing import Any

import numpy as np

from covey.engine.jit import frozen, kernel
from covey.engine.threads import map_ranges
from covey.text import InputError, say

_ROUNDING = 1e-6  # of the largest distance; enough for a matrix made in float32


def _tolerance(largest: float) -> float:
    """How far rounding can have moved a distance. One minus a similarity errs by as much however small it is."""
    return max(_ROUNDING * largest, min(2 * _ROUNDING, largest / 1000))


def check_distances(X: Any) -> np.ndarray:
    """`X` as read-only float64, if every entry could be a distance. Rounding errors below 0 become 0."""
    if hasattr(X, "toarray"):
        raise InputError(say("given.sparse"))
    matrix = frozen(X)
    if not np.isfinite(largest := matrix.max(initial=0)):
        raise InputError(say("given.not_finite"))
    if (least := matrix.min(initial=0)) < -_tolerance(largest):
        raise InputError(say("given.negative"))
    return frozen(np.maximum(matrix, 0)) if least < 0 else matrix


def check_matrix(X: Any) -> tuple[np.ndarray, int]:
    """A square or condensed matrix of distances, and the number of rows that it is about."""
    matrix = check_distances(_whole(X) if hasattr(X, "toarray") else X)
    n = (1 + math.isqrt(1 + 8 * len(matrix))) // 2 if matrix.ndim == 1 else len(matrix)
    if n == 0 or matrix.shape not in ((n, n), (n * (n - 1) // 2,)):
        raise InputError(say("given.vector" if matrix.ndim == 1 else "given.shape", shape=matrix.shape))
    if matrix.ndim == 2:
        tolerance = _tolerance(matrix.max())
        # One minus the cosine similarity puts a row of zeros as far from itself as from any other row.
        if len(odd := np.flatnonzero(matrix.diagonal() > tolerance)):
            if any(np.ptp(matrix[i]) > tolerance for i in odd):
                raise InputError(say("given.diagonal"))
            np.fill_diagonal(matrix := matrix.copy(), 0)
            matrix = frozen(matrix)
        if max(map_ranges(lambda start, stop: _asymmetry(matrix, start, stop), n, 256)) > tolerance:
            raise InputError(say("given.asymmetric"))
    return matrix, n


def _whole(sparse: Any) -> Any:
    """A sparse matrix made dense if all that it leaves out are true zeros, which lie only between equal rows."""
    if sparse.ndim != 2 or not sparse.shape[0] == sparse.shape[1] <= 4 * math.sqrt(sparse.nnz):
        return sparse
    twins = ((matrix := sparse.toarray()) == 0).argmax(axis=1)
    return (
        matrix
        if all(np.allclose(matrix[i], matrix[twin], atol=0) for i, twin in enumerate(twins))
        else sparse
    )


@kernel
def _asymmetry(matrix: Any, start: int, stop: int) -> float:
    worst = 0.0
    for corner in range(start, len(matrix), 32):  # narrow strips keep the transposed side in cache
        for i in range(start, stop):
            for j in range(corner, min(corner + 32, len(matrix))):
                worst = max(worst, abs(matrix[i, j] - matrix[j, i]))
    return worst


def read(
    matrix: np.ndarray, n: int, rows: np.ndarray, columns: np.ndarray, shrink: int, out: np.ndarray
) -> None:
    """Write the distances from `rows` to `columns` into the flat `out`. Row i skips `i * shrink` columns."""
    _read(
        matrix.reshape(-1),
        n,
        matrix.ndim == 1,
        frozen(rows, np.int64),
        frozen(columns, np.int64),
        shrink,
        out,
    )


@kernel
def _read(flat: Any, n: int, condensed: bool, rows: Any, columns: Any, shrink: int, out: Any) -> None:
    at = 0
    for row in range(len(rows)):
        for column in range(row * shrink, len(columns)):
            i, j = rows[row], columns[column]
            if condensed:
                i, j = min(i, j), max(i, j)
                out[at] = flat[i * (2 * n - i - 3) // 2 + j - 1] if i != j else 0.0
            else:
                out[at] = flat[i * n + j]
            at += 1
