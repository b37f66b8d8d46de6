"""What the estimators share: taking input, and numbering clusters."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows, is_dask


def as_rows(estimator: Any, X: Any, sample_weight: Any = None, *, reset: bool, float32: bool = False) -> Rows:
    """Validate `X` for `fit` (`reset`) or for a fitted estimator, and hand it to a block runner.

    Blocks are read-only, C-ordered float64, or float32 if the input is and the method takes `float32`.
    A Dask array or data frame stays where it is, and its values are checked as the workers read them.
    """
    if not reset:
        check_is_fitted(estimator)
    if is_dask(X):
        return _as_dask_rows(estimator, X, sample_weight, reset, float32)
    X = validate_data(estimator, X, reset=reset, dtype=[np.float64, np.float32] if float32 else np.float64)
    return LocalRows(frozen(X, X.dtype), check_weights(sample_weight, len(X)), estimator.n_jobs)


def _as_dask_rows(estimator: Any, X: Any, sample_weight: Any, reset: bool, float32: bool) -> Rows:
    from covey.engine.distributed import DaskRows

    if X.ndim != 2:
        raise ValueError(f"Expected a 2D table of rows and columns, not a {X.ndim}D Dask collection.")
    if hasattr(X, "columns"):
        import pandas as pd

        header, dtypes = pd.DataFrame(columns=X.columns), set(X.dtypes)
    else:
        header, dtypes = np.empty((0, X.shape[1])), {X.dtype}
    validate_data(estimator, header, reset=reset, skip_check_array=True)
    dtype = np.float32 if float32 and dtypes == {np.dtype(np.float32)} else np.float64
    return DaskRows(X, sample_weight, partial(check_array, dtype=dtype, input_name="X"), dtype=dtype)


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """One weight a row, none negative and not all zero."""
    if sample_weight is None:
        return frozen(np.ones(n_rows))
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape ({n_rows},), not {weight.shape}.")
    if weight.min() < 0 or weight.max() == 0:
        raise ValueError("sample_weight must have no negative weight, and not every weight may be zero.")
    return frozen(weight)


def require_distinct(rows: Rows | np.ndarray, k: int) -> None:
    """Refuse to form `k` clusters from fewer distinct rows. Rows of zero weight do not count."""
    if (found := count_distinct(rows, k)) < k:
        raise too_few_distinct(k, found, len(rows) if isinstance(rows, np.ndarray) else rows.n_rows)


def count_distinct(rows: Rows | np.ndarray, most: int) -> int:
    """The number of distinct rows that have weight, counting no further than `most`."""
    if isinstance(rows, np.ndarray):
        rows = LocalRows(rows, np.ones(len(rows)))
    return min(most, len(rows.reduce(_distinct, most, merge=lambda a, b: a if len(a) >= most else a | b)))


def too_few_distinct(k: int, found: int, n_rows: int) -> ValueError:
    """The error for asking for more clusters than there are distinct rows."""
    return ValueError(
        f"Cannot form {k} clusters from only {found} distinct row{'s' * (found != 1)} (n_samples={n_rows})."
    )


def _distinct(block: Block, k: int) -> set[bytes]:
    """The block's distinct rows, stopping once there are `k`."""
    seen: set[bytes] = set()
    start, size = 0, 2 * k
    while start < len(block.X) and len(seen) < k:
        part = block.X[start : start + size][block.weight[start : start + size] > 0]
        part = np.ascontiguousarray(part + 0.0)  # -0.0 becomes 0.0
        seen.update(part.view(f"V{part.shape[1] * part.itemsize}").ravel().tolist())
        start, size = start + size, 4 * size
    return seen


def number_by_first_row(labels: np.ndarray) -> np.ndarray:
    """Renumber clusters 0, 1, ... in order of first appearance. Negative labels become noise, -1.

    >>> number_by_first_row(np.array([7, 7, -1, 2, 7]))
    array([ 0,  0, -1,  1,  0])
    """
    n = len(labels)
    shifted = np.maximum(labels, -1) + 1
    first = np.full(shifted.max(initial=0) + 1, n)
    np.minimum.at(first, shifted, np.arange(n))
    present = np.flatnonzero(first[1:] < n) + 1
    number = np.full(len(first), -1)
    number[present[np.argsort(first[present])]] = np.arange(len(present))
    return number[shifted]
