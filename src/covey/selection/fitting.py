"""Fitting any estimator again and again: at other k, and on other rows."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any, TypeVar

import numpy as np

from covey.cluster.hierarchical.cuts import cut_tree
from covey.cluster.kprototypes.layout import find_levels
from covey.distances.columns import Columns, is_frame, take_rows
from covey.distances.metric import Metric, is_metric
from covey.distances.space import Space
from covey.engine.memory import require
from covey.engine.progress import Progress
from covey.tables.role import Role
from covey.text import InputError, Message, say

Item = TypeVar("Item")
Value = TypeVar("Value")


def in_turn(function: Callable[[Item], Value], items: Sequence[Item], label: Message) -> list[Value]:
    """Run fits one after another. Large ones have their own threads, and small ones would contest the GIL."""
    results: list[Value] = []
    with Progress(label, len(items)) as progress:
        for item in items:
            results.append(function(item))
            progress.reach(len(results))
    return results


def clone(estimator: Any) -> Any:
    """An unfitted copy."""
    import sklearn.base  # slow to load, and an analysis uses this package without estimators

    return sklearn.base.clone(estimator)


def as_table(X: Any) -> Any:
    """`X` if it is a frame or a matrix, or else an array of it that keeps numbers beside text."""
    if is_frame(X):
        return X
    if hasattr(X, "tocsr"):
        return X.tocsr()
    array = np.asarray(X)
    return np.array(X, dtype=object) if array.dtype.kind in "US" else array


def equal_rows(space: Space, most: int) -> np.ndarray | None:
    """A label for each set of equal rows, or None as soon as there prove to be more than `most` sets."""
    if space.n > (few := 20 * most) and equal_rows(space.take(slice(few)), most) is None:
        return None
    labels = np.full(space.n, -1)
    for label in range(most):
        row = labels.argmin()
        labels[space.block(slice(row, row + 1))[0] == 0] = label
        labels[row] = label
        if labels.min() >= 0:
            return labels
    return None


def most_clusters(space: Space, limit: int) -> int:
    """The largest k up to `limit` that there are enough distinct rows for, with one row to spare."""
    limit = min(limit, space.n - 1)
    labels = equal_rows(space, limit) if limit else None
    return limit if labels is None else int(labels.max()) + 1


def _foreign_space(X: Any, metric: Any, params: dict[str, Any]) -> Space:
    """The rows under a metric that only scikit-learn has."""
    from sklearn.metrics import pairwise_distances

    require(8 * X.shape[0] ** 2, "memory.foreign_metric", metric=metric)
    return Space(pairwise_distances(X, metric=metric, **params), "precomputed")


class Fitter:
    """An estimator and its table. Fits are made on clones, seeded from `rng` if the estimator has no seed.

    A pipeline's transformers are applied once, and its last step is the estimator.
    """

    def __init__(self, X: Any, estimator: Any, rng: np.random.Generator) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
            raise InputError(say("refit.not_an_instance", value=estimator))
        while hasattr(estimator, "steps"):
            X = clone(estimator[:-1]).fit_transform(X) if len(estimator) > 1 else X
            estimator = estimator[-1]
        try:
            signature(getattr(estimator, "fit_predict", estimator.fit)).bind(X)
        except TypeError:
            raise InputError(say("refit.supervised", estimator=type(estimator).__name__)) from None
        self.X, self.estimator = as_table(X), clone(estimator)
        self.params = self.estimator.get_params(deep=False)
        if self.params.get("random_state", 0) is None:
            self.estimator.set_params(random_state=int(rng.integers(2**31 - 1)))
        if "labels" in (settings := self.params.get("metric_params") or {}):  # they belong to the whole table
            fitted = {"metric": Metric.fit(self.X, self.params["metric"], **settings), "metric_params": None}
            self.params = self.estimator.set_params(**fitted).get_params(deep=False)
        self.k_parameter = next(
            (name for name in ("n_clusters", "n_components") if name in self.params), None
        )
        self.pairwise = "precomputed" in (self.params.get("metric"), self.params.get("affinity"))
        self.n = self.X.shape[0] if is_frame(self.X) or self.X.ndim == 2 else self.space().n

    def space(
        self, metric: str | Metric | None = None, metric_params: dict[str, Any] | None = None, X: Any = None
    ) -> Space:
        """The table, or another `X`, under `metric`: by default the estimator's, or one for its columns."""
        X = self.X if X is None else X
        if metric is None and self.params.get("metric") is not None:
            metric, metric_params = self.params["metric"], metric_params or self.params.get("metric_params")
            if not is_metric(metric):
                return _foreign_space(X, metric, metric_params or {})
        elif metric is None and ("categorical" in self.params or "types" in self.params):
            types = dict.fromkeys(find_levels(Columns(X), self.params.get("categorical")), Role.NOMINAL)
            if types := types | dict(self.params.get("types") or {}):
                metric, metric_params = "gower", metric_params or {"types": types}
        return Space(X, metric or "euclidean", **(metric_params or {}))

    def rows(self, rows: np.ndarray, against: np.ndarray | None = None) -> Any:
        """Part of the table. For a precomputed matrix, that is the block of `rows` `against` other rows."""
        if not self.pairwise:
            return take_rows(self.X, rows)
        against = rows if against is None else against
        if self.X.ndim == 1:
            return self.space().block(rows, against)
        return np.asarray(self.X)[np.ix_(rows, against)]

    def fit(self, X: Any, k: int | None = None) -> tuple[Any, np.ndarray]:
        """A clone fitted to `X`, with `k` clusters if given, and its labels."""
        model = clone(self.estimator)
        if k is not None:
            if self.k_parameter is None:
                raise InputError(say("refit.takes_no_k", estimator=type(model).__name__))
            unset = {"distance_threshold": None} if "distance_threshold" in self.params else {}
            model.set_params(**{self.k_parameter: k}, **unset)
        if hasattr(model, "fit_predict"):
            return model, np.asarray(model.fit_predict(X))
        model.fit(X)
        return model, np.asarray(model.labels_ if hasattr(model, "labels_") else model.predict(X))

    def refit(self, X: Any) -> np.ndarray:
        """The labels of a part of the table. If it has too few distinct rows, each is its own cluster."""
        # Another library refuses with a plain ValueError, which from covey would be a fault.
        is_own = any(kind.__module__.startswith("covey.") for kind in type(self.estimator).__mro__)
        refusal = InputError if is_own else ValueError
        try:
            return self.fit(X)[1]
        except refusal:
            k = self.params.get(self.k_parameter)
            if not k or (labels := equal_rows(self.space(X=X), k)) is None:
                raise
            return labels

    def sweep(self, X: Any, ks: Sequence[int]) -> dict[int, tuple[Any, np.ndarray]]:
        """`fit` at each of the rising `ks`. A tree is built once, and its cuts come without a model."""
        if not ks:
            return {}
        model, labels = first = self.fit(X, ks[0])
        children = getattr(model, "children_", ())
        if np.shape(children) == (len(labels) - 1, 2):
            tree = np.column_stack([children, np.zeros((len(children), 2))])
            cuts = [labels, *cut_tree(tree, ks[1:]).T]
            return {k: (None, cut) for k, cut in zip(ks, cuts, strict=True)}
        others = in_turn(lambda k: self.fit(X, k), ks[1:], Message("progress.each_k"))
        return dict(zip(ks, [first, *others], strict=True))

    def partitions(self, X: Any, ks: Sequence[int]) -> dict[int, np.ndarray]:
        """The labels at each of the rising `ks`, for a table with as many rows as this one."""
        fits = self.sweep(X, [k for k in ks if k > 1])
        return {k: fits[k][1] if k > 1 else np.zeros(self.n, np.intp) for k in ks}
