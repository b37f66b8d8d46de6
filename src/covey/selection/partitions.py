"""Partitions of one table at several k, and the statistics that the indices share."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from covey.distances.space import Space
from covey.engine.threads import map_tasks
from covey.metrics.axes import Axes
from covey.metrics.labels import clusters
from covey.metrics.pairs import Pairs, scan
from covey.metrics.ranks import Distances
from covey.metrics.scatter import Scatter
from covey.metrics.split import Split
from covey.tables.role import Role
from covey.text import Message

Value = TypeVar("Value")

_CELLS_WORTH_THREADS = 50_000


class Undefined(Exception):
    """An index has no value or no pick. It is made from the reason's code and fields."""

    def __init__(self, code: str, /, **fields: Any) -> None:
        super().__init__(Message(code, **fields))


def coordinates(space: Space) -> np.ndarray:
    """The rows as numbers that can be averaged. Raises `Undefined` if they are not."""
    if space.precomputed:
        raise Undefined("no_vote.only_distances")
    if space.has_missing:
        raise Undefined("no_vote.missing")
    variables = space.metric.variables
    if variables is None or space.metric.is_euclidean:
        return space.values
    used = [(variable, w) for variable, w in zip(variables, space.metric.weights, strict=True) if w]
    if any(variable.role is Role.NOMINAL for variable, _ in used):
        raise Undefined("no_vote.categories")
    return (space.values - space.values[0]) * [w / (variable.extent or 1) for variable, w in used]


class Partitions:
    """`labels[k]` for the rows of `space`, of which `ks` are the candidates.

    Each statistic is computed when first needed, and only once. Those of pairs of rows use the rows in
    `sample`. `references[k]` holds the within-cluster sums of squares of tables without clusters.
    """

    def __init__(
        self,
        space: Space,
        labels: Mapping[int, Any],
        ks: list[int],
        sample: np.ndarray,
        references: Mapping[int, np.ndarray] | None = None,
    ) -> None:
        self.space, self.ks, self.sample, self._references = space, ks, sample, references or {}
        self._codes: dict[int, np.ndarray] = {}
        self.faults: dict[int, Undefined] = {}
        self.noise: dict[int, int] = {}
        self._known: dict[Any, Any] = {}
        whole = np.minimum(clusters(labels[min(labels)], space.n)[0], 0)  # keeps the coarsest one's noise
        for k, given in {1: whole, **labels}.items():
            codes, names = clusters(given, space.n)
            self.noise[k] = int(np.count_nonzero(codes < 0))
            if len(names) == k:
                self._codes[k] = codes
            else:
                self.faults[k] = Undefined("no_vote.wrong_count", k=k, found=len(names))

    @cached_property
    def X(self) -> np.ndarray:
        """The coordinates."""
        return coordinates(self.space)

    def codes(self, k: int) -> np.ndarray:
        """The partition into k clusters, numbered from 0."""
        if k not in self._codes:
            raise self.faults.get(k) or Undefined("no_vote.no_partition", k=k)
        return self._codes[k]

    def scatter(self, k: int) -> Scatter:
        """Centroids and sums of squares."""
        return self.for_each_k("scatter", k, lambda k: Scatter(self.X, self.codes(k), k))

    def within(self, k: int) -> float:
        """The within-cluster sum of squares, tr W."""
        return self.scatter(k).within

    def split(self, k: int) -> Split:
        """The cluster that is divided on the way to k + 1."""
        return self.for_each_k("split", k, lambda k: Split(self.X, self.codes(k), self.codes(k + 1)))

    def axes(self, k: int) -> Axes:
        """The principal axes of the rows that are not noise."""
        clustered = self.codes(k) >= 0
        return self._once(("axes", clustered.tobytes()), lambda: Axes(self.X[clustered]))

    def unexplained(self, k: int) -> np.ndarray:
        """The eigenvalues of T⁻¹W."""
        shares = self._once(("unexplained", k), lambda: self.axes(k).unexplained(self.scatter(k)))
        if np.isnan(shares[0]):
            raise Undefined("no_vote.singular")
        return shares

    def references(self, k: int) -> np.ndarray:
        """The logarithm of tr W in each reference table."""
        self.scatter(k)
        if k not in self._references:
            raise Undefined("no_vote.no_references")
        return np.log(self._references[k])

    def pairs(self, k: int) -> Pairs:
        """Sums and extremes of the distances."""
        self.codes(k)
        if k not in self._pairs:
            raise Undefined("no_vote.no_pairs")
        return self._pairs[k]

    def sampled_clusters(self, k: int) -> np.ndarray:
        """The clusters that have rows in the sample: those that `pairs` describes."""
        return np.flatnonzero(np.bincount(self.codes(k)[self.sample] + 1)[1:])

    def distances(self, k: int) -> Distances:
        """The distances among the rows of `pairs`."""
        rows = self.sample[self.codes(k)[self.sample] >= 0]
        latest = self._known.get("distances")  # they are large, so only one set is kept
        if latest is None or not np.array_equal(latest[0], rows):
            latest = self._known["distances"] = rows, Distances(self.space.take(rows))
        return latest[1]

    def concordance(self, k: int) -> tuple[float, float]:
        """How often a distance inside a cluster is below one across clusters, and how often above."""
        return self._once(("concordance", k), lambda: self.distances(k).concordance(self.pairs(k).codes))

    @cached_property
    def _pairs(self) -> dict[int, Pairs]:
        sampled = {}
        for k, codes in sorted(self._codes.items()):
            codes, names = clusters(codes[self.sample], len(self.sample))
            if 2 <= len(names) < np.count_nonzero(codes >= 0):
                sampled[k] = codes
        if not sampled:
            return {}
        found = scan(self.space.take(self.sample), list(sampled.values()), extremes=True, sums=True)
        return dict(zip(sampled, found, strict=True))

    def for_each_k(self, name: str, k: int, compute: Callable[[int], Value]) -> Value:
        """``compute(k)``. The first call for a `name` works out every k, on several threads if worthwhile."""

        def attempt(k: int) -> Value | Undefined:
            try:
                with np.errstate(all="ignore"):
                    return compute(k)
            except Undefined as reason:
                return reason

        def everything(ks: Iterable[int]) -> dict[int, Value | Undefined]:
            n_jobs = None if self.X.size >= _CELLS_WORTH_THREADS else 1
            return dict(
                zip(ks, map_tasks(attempt, list(ks), n_jobs, Message("progress.indices")), strict=True)
            )

        self.codes(k)
        found = self._once(name, lambda: everything(self._codes))[k]
        if isinstance(found, Undefined):
            raise found
        return found

    def _once(self, key: Any, compute: Callable[[], Value]) -> Value:
        if key not in self._known:
            self._known[key] = compute()
        return self._known[key]
