"""Rows ready for clustering, with what several fits can share worked out once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from covey.analysis.embedding import fit_projection
from covey.analysis.model.predictors import measured
from covey.analysis.model.projection import Projection
from covey.cluster.hierarchical import link_space
from covey.cluster.kmeans import Partition, kmeans
from covey.distances.metric import MIXED_METRICS
from covey.distances.space import Space
from covey.distances.spanning import SpanningTree, spanning_tree
from covey.prepare.preparation import Preparation
from covey.prepare.prepared import Prepared
from covey.tables.table import Role, Table

Value = TypeVar("Value")
Pick = Callable[[Prepared], np.ndarray]  # the values that a method is fitted to


@dataclass(frozen=True, eq=False)
class Sample:
    """Some `rows` of a table, `prepared`, and the user's settings."""

    table: Table
    rows: np.ndarray
    preparation: Preparation
    prepared: Prepared
    seed: int
    stretch: bool = True  # whether the projection may stretch columns
    metric: str | None = None  # None is Euclidean distance in the projection
    known: np.ndarray | None = None  # a class for each row, or -1
    params: dict[str, Any] = field(default_factory=dict)
    metric_params: dict[str, Any] = field(default_factory=dict)
    within: tuple["Sample", np.ndarray] | None = None  # the sample that it was taken from, and where
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def n(self) -> int:
        return len(self.rows)

    @property
    def n_jobs(self) -> int | None:
        """Threads for fits side by side. Small fits are mostly Python, so they would only queue for the GIL."""
        return 1 if self.matrix.size < 10_000 else None

    @property
    def matrix(self) -> np.ndarray:
        return self.prepared.matrix

    @cached_property
    def _embedding(self) -> tuple[Projection, np.ndarray]:
        if self.within is None:
            return fit_projection(self.prepared, np.random.default_rng(self.seed), self.stretch)
        whole, indices = self.within
        return whole.projection, whole.blurred[indices]

    @property
    def projection(self) -> Projection:
        return self._embedding[0]

    @property
    def blurred(self) -> np.ndarray:
        """The projected rows, with ties and categories blurred."""
        return self._embedding[1]

    @cached_property
    def projected(self) -> np.ndarray:
        return self.projection.view(self.matrix)

    @cached_property
    def least_variance(self) -> np.ndarray:
        """The narrowest that a cluster can honestly be in each projected direction: as wide as the blur."""
        spread = self.blurred.var(axis=0)
        return (self.blurred - self.projected).var(axis=0) + 1e-4 * spread + 1e-9 * (spread.max() or 1)

    @cached_property
    def space(self) -> Space:
        if self.within is not None:
            whole, indices = self.within
            return whole.space.take(indices)
        if self.metric is None:
            return Space(self.projected)
        prepared, params = self.prepared, dict(self.metric_params)
        if self.metric in MIXED_METRICS:
            types = [Role.NUMERIC] * prepared.n_numeric + list(prepared.roles[prepared.n_numeric :])
            params |= {"types": types, "weights": prepared.weights}
        return Space(measured(prepared, self.metric), self.metric, **params)

    @property
    def plain_space(self) -> Space:
        """The distances that a reader would expect indices to use: the chosen metric's, without the projection."""
        return Space(self.matrix) if self.metric is None else self.space

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` returns, worked out once for these rows."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def kmeans(self, k: int) -> Partition:
        return self.shared(("kmeans", k), lambda: kmeans(self.matrix, k, self.seed))

    def spanning_tree(self, min_samples: int) -> SpanningTree:
        return self.shared(min_samples, lambda: spanning_tree(self.space, min_samples))

    def linkage(self, method: str) -> np.ndarray:
        return self.shared(method, lambda: link_space(self.space, method))

    def take(self, indices: np.ndarray, params: dict[str, Any]) -> "Sample":
        """Some of these rows, in the same projection and measured by the same fitted metric."""
        known = None if self.known is None else self.known[indices]
        rows, prepared = self.rows[indices], self.prepared.take(indices)
        return replace(self, rows=rows, prepared=prepared, known=known, params=params, within=(self, indices))
