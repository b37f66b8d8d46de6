"""Scaling as a scikit-learn transformer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from covey.engine.checks import check_choice, validated
from covey.engine.rows import Block, LocalRows, Rows, is_dask
from covey.engine.threads import map_ranges
from covey.prepare.scaling import METHODS, fit_scaling
from covey.text import InputError, say

_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Scaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Put columns on one scale, in a way that can be replayed and undone.

    NaN is missing: it is ignored in the fit, and stays NaN. A Dask array or data frame is fitted exactly, and
    transformed lazily into a Dask array.

    Parameters
    ----------
    method : {"auto", "zscore", "minmax", "max", "meanad", "mad"}
        "zscore" is (x - mean) / sd, with n - 1. "minmax" maps the range to 0..1, and "max" divides by the
        largest absolute value. "meanad" is (x - mean) / mean absolute deviation. "mad" is (x - median) /
        (1.4826 x median absolute deviation), or over the sd where that is 0. "auto" removes strong skew and
        then takes z-scores that neither a wild value nor a rare flag distorts.
    with_mean : bool
        Whether to subtract the centre. If not, values are only divided.
    n_jobs : int, optional
        Threads. By default, every usable CPU.

    Attributes
    ----------
    center_, scale_ : what is subtracted from each column, and what it is then divided by.
    skewed_ : which columns first go through a logarithm.

    Examples
    --------
    >>> Scaler("meanad").fit_transform([[4], [4], [4], [4], [9]]).ravel()
    array([-0.625, -0.625, -0.625, -0.625,  2.5  ])
    """

    def __init__(self, method: str = "auto", *, with_mean: bool = True, n_jobs: int | None = None) -> None:
        self.method = method
        self.with_mean = with_mean
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure each column."""
        check_choice("method", self.method, METHODS)
        scaling = fit_scaling(self._rows(X, reset=True), self.method)
        self.scaling_ = scaling if self.with_mean else replace(scaling, centre=np.zeros_like(scaling.centre))
        self.center_, self.scale_, self.skewed_ = self.scaling_.centre, scaling.spread, scaling.log_scale != 0
        return self

    def transform(self, X: Any) -> Any:
        """The scaled rows."""
        check_is_fitted(self)
        if not isinstance(rows := self._rows(X, reset=False), LocalRows):
            return rows.apply(_of_block, self.scaling_.apply)
        out = np.empty_like(rows.X)
        size = max(1, 2**17 // rows.n_columns) if out.flags.c_contiguous else 2**14
        map_ranges(lambda a, b: self.scaling_.apply(rows.X[a:b], out[a:b]), len(out), size, self.n_jobs)
        return out

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows in their original units."""
        check_is_fitted(self)
        rows = self._runner(X if is_dask(X) else validated(check_array, X, **_NUMBERS))
        if rows.n_columns != (fitted := self.n_features_in_):
            raise InputError(say("input.width", count=rows.n_columns, fitted=fitted))
        return rows.apply(_of_block, self.scaling_.invert)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _rows(self, X: Any, reset: bool) -> Rows:
        if not is_dask(X):
            return self._runner(validated(validate_data, self, X, reset=reset, **_NUMBERS))
        if X.ndim != 2:
            raise InputError(say("input.dask_dimensions", count=X.ndim))
        header = X.head(0) if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validated(validate_data, self, header, reset=reset, skip_check_array=True)
        return self._runner(X)

    def _runner(self, X: Any) -> Rows:
        if not is_dask(X):
            return LocalRows(X, np.broadcast_to(1.0, len(X)), self.n_jobs)
        from covey.engine.distributed import DaskRows

        return DaskRows(X, convert=partial(validated, check_array, **_NUMBERS))


def _of_block(block: Block, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return function(block.X)
