"""How an estimator that takes any metric turns its input into a `Space`."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_is_fitted

from covey.cluster.inputs import as_array, as_columns, check_columns, check_width, in_memory, record_columns
from covey.distances.metric import MIXED_METRICS, Metric, MetricLike, metric_name
from covey.distances.space import Space
from covey.distances.sparse import GraphSpace
from covey.text import InputError, say


class MetricMixin:
    """For estimators with `metric` and `metric_params`. List it before scikit-learn's base classes.

    Fitting records `metric_`, `n_features_in_` and, for frames, `feature_names_in_`. As in scikit-learn,
    the default "euclidean" refuses missing values and "nan_euclidean" skips them. Every other metric
    skips them too.
    """

    metric: MetricLike
    metric_params: dict[str, Any] | None
    _refusing_missing: tuple[str, ...] = ("euclidean",)
    _takes_graph = False  # whether a sparse matrix of distances, which leaves the long ones out, will do

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.sparse = self.metric != "precomputed" or self._takes_graph
        tags.input_tags.allow_nan = self.metric not in ("precomputed", *self._refusing_missing)
        return tags

    def _fit_space(self, X: Any, **params: Any) -> Space:
        """The rows to cluster. `params` that are not None join `metric_params`, as DBSCAN's `p` does."""
        params = {key: value for key, value in params.items() if value is not None} | (
            self.metric_params or {}
        )
        X, name = in_memory(X), metric_name(self.metric)
        if name == "precomputed":
            X = self._check_distances(X, ensure_2d=False)
        else:
            fitted = self.metric.names if isinstance(self.metric, Metric) else None
            X = check_columns(self, X, fitted, mixed=name in MIXED_METRICS)
        space = GraphSpace(X) if issparse(X) else self._check_missing(Space(X, self.metric, **params))
        self.metric_ = space.metric
        record_columns(self, len(space.metric.weights), space.metric.names)
        return space

    def _new_space(self, X: Any) -> Space:
        """New rows, to be measured `to` rows of the fitted space: ``self._new_space(X).nearest(kept)``."""
        check_is_fitted(self)
        X, metric = in_memory(X), self.metric_
        if metric.name == "precomputed" and issparse(X := self._check_distances(X, ensure_2d=True)):
            check_width(self, X.shape[1])
            return GraphSpace(X, metric)
        columns = as_columns(self, X, reset=False, mixed=metric.name in MIXED_METRICS)
        return self._check_missing(Space.encoded(metric, metric.encode(columns)))

    def _check_distances(self, X: Any, ensure_2d: bool) -> Any:
        sparse = self._takes_graph and "csr"
        return as_array(X, sparse, ensure_2d=ensure_2d, dtype=np.float64, estimator=self, input_name="X")

    def _check_missing(self, space: Space) -> Space:
        if space.has_missing and self.metric in self._refusing_missing:
            raise InputError(say("input.missing_in_pairs"))
        return space
