"""Distances between the rows of tables."""

from typing import Any

import numpy as np

from covey.distances.metric import MetricLike
from covey.distances.space import Space
from covey.text import InputError, say


def pdist(
    X: Any, metric: MetricLike = "euclidean", *, n_jobs: int | None = None, **params: Any
) -> np.ndarray:
    """The distance between every two rows of `X`, condensed in SciPy's order.

    Parameters
    ----------
    X : array, list of rows, or pandas, Polars or Arrow frame
        Missing values are skipped and the sum is rescaled, as in R. A pair that shares no column gives NaN.
    metric : str, Metric or function
        "euclidean", "sqeuclidean", "seuclidean", "mahalanobis", "manhattan", "minkowski", "chebyshev", "canberra",
        "braycurtis", "binary", "dice", "cosine", "correlation", "jensenshannon" or "haversine", and for mixed
        tables "gower", "hamming", "vdm" or "minkovdm". A function is called as ``metric(u, v, **params)``.
    n_jobs : int, optional
        Threads. The default is every CPU.
    **params
        `weights` (or SciPy's `w`): a number for each column, or a mapping from some columns to numbers.
        `p`: the power of "minkowski", "vdm" and "minkovdm", by default 2.
        `types`: "numeric", "ordinal", "nominal" or "asymmetric" for each column, or a mapping of some.
        `labels`: each row's group, for "vdm" and "minkovdm".
        `V`, `VI`: the variances for "seuclidean", and the covariance or its inverse for "mahalanobis".

    >>> pdist([[1, "a"], [3, "a"], [9, "b"]], "gower")
    array([0.125, 1.   , 0.875])
    """
    space = Space(X, metric, **params)
    space.strict = False
    return space.condensed(n_jobs)


def cdist(
    X: Any, Y: Any, metric: MetricLike = "euclidean", *, n_jobs: int | None = None, **params: Any
) -> np.ndarray:
    """The distance from each row of `X` to each row of `Y`. The parameters are those of `pdist`.

    Whatever is fitted, such as Gower's ranges, comes from `X`. The columns of frames are matched by name.

    >>> cdist([[0, 0], [3, 4]], [[0, 4]], "manhattan")
    array([[4.],
           [3.]])
    """
    space = Space(X, metric, **params)
    if space.precomputed:
        raise InputError(say("metric.cdist"))
    space.strict = False
    return space.matrix(n_jobs, to=space.like(Y))
