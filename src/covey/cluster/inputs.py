"""How an estimator checks its input, with scikit-learn's errors and warnings."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, check_is_fitted

from covey.distances.columns import Columns, is_frame
from covey.engine.checks import validated
from covey.engine.jit import frozen
from covey.engine.rows import LocalRows, Rows, is_dask
from covey.text import InputError, say

as_array = partial(validated, check_array)


def as_columns(estimator: Any, X: Any, *, reset: bool, mixed: bool = False) -> Columns:
    """`X` for `fit` (`reset`), which records its columns, or for a fitted estimator, which matches them.

    Only a `mixed` array may hold text. A Dask collection gives one row that stands for its columns.
    """
    if reset:
        columns = check_columns(estimator, X, None, mixed)
        record_columns(estimator, columns.shape[1], columns.names)
        return columns
    check_is_fitted(estimator)
    columns = check_columns(estimator, X, fitted_names(estimator), mixed)
    check_width(estimator, columns.shape[1])
    return columns


def check_width(estimator: Any, count: int) -> None:
    """Refuse another number of columns than `fit` saw. An estimator rebuilt from its attributes saw none."""
    if count != (fitted := getattr(estimator, "n_features_in_", count)):
        name = type(estimator).__name__
        raise InputError(say("input.features", count=count, estimator=name, fitted=fitted))


def as_rows(estimator: Any, X: Any, sample_weight: Any = None, *, reset: bool, float32: bool = False) -> Rows:
    """`as_columns` for finite numbers, handed to a block runner.

    Blocks are read-only, C-ordered float64, or float32 if the input is and the method takes `float32`.
    A Dask array or data frame stays where it is, and its values are checked as the workers read them.
    """
    columns = as_columns(estimator, X, reset=reset)
    if is_dask(X):
        from covey.engine.distributed import DaskRows

        X = X[columns.names] if columns.names and columns.names != list(X.columns) else X
        dtypes = set(X.dtypes) if hasattr(X, "columns") else {X.dtype}
        dtype = np.float32 if float32 and dtypes == {np.dtype(np.float32)} else np.float64
        return DaskRows(X, sample_weight, partial(as_array, dtype=dtype, input_name="X"), dtype=dtype)
    X = columns.numbers(float32)
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(X.sum()) and not np.isfinite(X).all():
            raise InputError(say("input.infinity" if np.isinf(X).any() else "input.missing"))
    return LocalRows(frozen(X, X.dtype), check_weights(sample_weight, len(X)), estimator.n_jobs)


def check_columns(estimator: Any, X: Any, fitted: list[str] | None, mixed: bool) -> Columns:
    """`X` as columns, or those that were `fitted`, with scikit-learn's errors for what is not a table."""
    if is_dask(X):
        return Columns(_header(X), fitted)
    if not (is_frame(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf" and X.ndim == 2 and X.size)):
        X = as_array(
            X,
            accept_sparse=get_tags(estimator).input_tags.sparse and "csr",
            dtype=(object if isinstance(X, list | tuple) else None) if mixed else [np.float64, np.float32],
            ensure_all_finite=False,
            estimator=estimator,
            input_name="X",
        )
    return Columns(X, fitted)


def _header(X: Any) -> Any:
    if X.ndim != 2:
        raise InputError(say("input.dask_dimensions", count=X.ndim))
    row = np.zeros((1, X.shape[1]))
    if not hasattr(X, "columns"):
        return row
    import pandas as pd

    return pd.DataFrame(row, columns=X.columns)


def in_memory(X: Any) -> Any:
    """`X`, computed if it is a Dask collection, for a method that needs all rows at once."""
    return X.compute() if is_dask(X) else X


def record_columns(estimator: Any, count: int, names: list[str] | None) -> None:
    """Set scikit-learn's attributes for the columns seen in `fit`."""
    estimator.n_features_in_ = count
    vars(estimator).pop("feature_names_in_", None)
    if names:
        estimator.feature_names_in_ = np.array(names, dtype=object)


def fitted_names(estimator: Any) -> list[str] | None:
    """The names of the columns seen in `fit`, if they had any."""
    return list(getattr(estimator, "feature_names_in_", ())) or None


def warn_unconverged(estimator: Any, steps: int) -> None:
    """Tell the caller of `fit` that it ran out of steps."""
    message = say("caution.unconverged", estimator=type(estimator).__name__, steps=steps)
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """One weight a row, none negative and not all zero."""
    if sample_weight is None:
        return frozen(np.ones(n_rows))
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weight = as_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise InputError(say("param.shape", name="sample_weight", wanted=(n_rows,), shape=weight.shape))
    if weight.min() < 0 or weight.max() == 0:
        raise InputError(say("param.sample_weight"))
    return frozen(weight)
