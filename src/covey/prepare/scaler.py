"""Scaling as a scikit-learn transformer."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from covey.engine.checks import check_choice
from covey.engine.rows import Block, LocalRows, Rows, is_dask
from covey.engine.threads import map_ranges
from covey.prepare.scaling import METHODS, Scaling, fit_scaling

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
        self._fit(X)
        return self

    def transform(self, X: Any) -> Any:
        """The scaled rows."""
        check_is_fitted(self)
        return self._scaled(self._rows(X, reset=False))

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Measure each column and scale it."""
        return self._scaled(self._fit(X))

    def inverse_transform(self, X: Any) -> Any:
        """Scaled rows in their original units."""
        check_is_fitted(self)
        rows = self._runner(X if is_dask(X) else check_array(X, **_NUMBERS))
        if rows.n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {rows.n_columns} columns, but the scaler was fitted on {self.n_features_in_}."
            )
        return rows.apply(_invert, self.scaling_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Any) -> Rows:
        check_choice("method", self.method, METHODS)
        self.scaling_ = fit_scaling(rows := self._rows(X, reset=True), self.method)
        if not self.with_mean:
            self.scaling_ = replace(self.scaling_, centre=np.zeros(rows.n_columns))
        self.center_, self.scale_ = self.scaling_.centre, self.scaling_.spread
        self.skewed_ = self.scaling_.log_scale != 0
        return rows

    def _scaled(self, rows: Rows) -> Any:
        if not isinstance(rows, LocalRows):
            return rows.apply(_apply, self.scaling_)
        out = np.empty_like(rows.X)
        size = max(1, 2**17 // rows.n_columns) if out.flags.c_contiguous else 2**14
        map_ranges(lambda a, b: self.scaling_.apply(rows.X[a:b], out[a:b]), len(out), size, self.n_jobs)
        return out

    def _rows(self, X: Any, reset: bool) -> Rows:
        if not is_dask(X):
            return self._runner(validate_data(self, X, reset=reset, **_NUMBERS))
        if X.ndim != 2:
            raise ValueError(f"Expected a 2D table of rows and columns, not a {X.ndim}D Dask collection.")
        header = X.head(0) if hasattr(X, "columns") else np.empty((0, X.shape[1]))
        validate_data(self, header, reset=reset, skip_check_array=True)
        return self._runner(X)

    def _runner(self, X: Any) -> Rows:
        if not is_dask(X):
            return LocalRows(X, np.broadcast_to(1.0, len(X)), self.n_jobs)
        from covey.engine.distributed import DaskRows

        return DaskRows(X, convert=partial(check_array, **_NUMBERS))


def _apply(block: Block, scaling: Scaling) -> np.ndarray:
    return scaling.apply(block.X)


def _invert(block: Block, scaling: Scaling) -> np.ndarray:
    return scaling.invert(block.X)
