"""Rows ready for clustering, with what several fits can share worked out once."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from covey.analysis.lens import fit_lens
from covey.analysis.model.predictors import measured
from covey.analysis.model.projection import Projection
from covey.cluster.hierarchical import link_space
from covey.distances.metric import MIXED_METRICS
from covey.distances.space import Space
from covey.distances.spanning import SpanningTree, spanning_tree
from covey.prepare.prepared import Prepared
from covey.tables.table import Table

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Sample:
    """Some `rows` of a table, `prepared`, and the user's settings.

    `metric` is None for Euclidean distance through the lens, which may `stretch` columns.
    `known` has a class for each row, or -1.
    `params` go to the estimator, and `metric_params` to the metric.
    """

    table: Table
    rows: np.ndarray
    prepared: Prepared
    seed: int
    stretch: bool = True
    metric: str | None = None
    known: np.ndarray | None = None
    params: dict[str, Any] = field(default_factory=dict)
    metric_params: dict[str, Any] = field(default_factory=dict)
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
    def _seen(self) -> tuple[Projection, np.ndarray]:
        return fit_lens(self.prepared, np.random.default_rng(self.seed), self.stretch)

    @property
    def lens(self) -> Projection:
        return self._seen[0]

    @property
    def blurred(self) -> np.ndarray:
        """The rows through the lens, with ties and categories blurred."""
        return self._seen[1]

    @cached_property
    def viewed(self) -> np.ndarray:
        """The rows through the lens."""
        return self.lens.view(self.matrix)

    @cached_property
    def least_variance(self) -> np.ndarray:
        """The narrowest that a cluster can honestly be in each direction of the lens: as wide as the blur."""
        spread = self.blurred.var(axis=0)
        return (self.blurred - self.viewed).var(axis=0) + 1e-4 * spread + 1e-9 * (spread.max() or 1)

    @cached_property
    def space(self) -> Space:
        if self.metric is None:
            return Space(self.viewed)
        params = dict(self.metric_params)
        if self.metric in MIXED_METRICS:
            types = ["numeric"] * self.prepared.n_numeric + list(
                self.prepared.roles[self.prepared.n_numeric :]
            )
            params |= {"types": types, "weights": self.prepared.weights}
        return Space(measured(self.prepared, self.metric), self.metric, **params)

    @property
    def plain_space(self) -> Space:
        """The distances that a reader would expect indices to use: the chosen metric's, without the lens."""
        return Space(self.matrix) if self.metric is None else self.space

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What `make` returns, worked out once for these rows."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def spanning_tree(self, min_samples: int) -> SpanningTree:
        return self.shared(min_samples, lambda: spanning_tree(self.space, min_samples))

    def linkage(self, method: str) -> np.ndarray:
        return self.shared(method, lambda: link_space(self.space, method))

    def take(self, indices: np.ndarray, params: dict[str, Any]) -> "Sample":
        """Some of these rows, seen through the same lens and measured by the same fitted metric."""
        known = None if self.known is None else self.known[indices]
        part = replace(
            self, rows=self.rows[indices], prepared=self.prepared.take(indices), known=known, params=params
        )
        if "_seen" in vars(self):
            vars(part)["_seen"] = self.lens, self.blurred[indices]
        if "space" in vars(self):
            vars(part)["space"] = self.space.take(indices)
        return part
