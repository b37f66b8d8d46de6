"""How an estimator checks its input, with scikit-learn's errors."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from covey.engine.jit import frozen
from covey.engine.rows import LocalRows, Rows, is_dask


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
