"""Rows ready for clustering, with what several fits can share worked out once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, Generic, TypeVar, cast

import numpy as np

from covey.analysis.embedding import Embedding, embed
from covey.analysis.model.predictors import measured
from covey.analysis.model.projection import Projection
from covey.cluster.base import number_by_first_row
from covey.cluster.hierarchical import cut_tree, link_space
from covey.cluster.kmeans import KMeansFit, kmeans
from covey.distances.metric import MIXED_METRICS
from covey.distances.space import Space
from covey.distances.spanning import SpanningTree, spanning_tree
from covey.prepare.preparation import Preparation
from covey.prepare.prepared import Prepared
from covey.prepare.ties import within_step
from covey.selection.constants import MOST_DIMENSIONS
from covey.selection.derived import Derived, find_derived
from covey.selection.gaps import GapTests
from covey.selection.gaps.steps import CountSteps, is_scale
from covey.selection.twins import TwinTest, is_mixture, twin_test
from covey.tables.table import Role, Table

Value = TypeVar("Value")
Function = TypeVar("Function", bound=Callable[..., Any])
View = Callable[[Prepared], np.ndarray]  # the values that a method is fitted to


class _Memo(dict[tuple[Callable[..., Any], tuple[Any, ...]], Any]):
    """What functions gave for their arguments. A pickle leaves it out, since all can be worked out again."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Memo, ()

    def call(self, function: Callable[..., Value], sample: "Sample", arguments: tuple[Any, ...]) -> Value:
        if (key := (function, arguments)) not in self:  # of two threads' values, both get the first
            self.setdefault(key, function(sample, *arguments))
        return self[key]


def shared(function: Function) -> Function:
    """Call a function of a sample once for each set of its other arguments, whichever candidate asks."""
    return cast(Function, wraps(function)(lambda sample, *rest: sample.of_fits.call(function, sample, rest)))


class _once(Generic[Value]):
    """A cached property that depends on a sample's rows alone, and so holds under any method and metric."""

    def __init__(self, function: Callable[[Any], Value]) -> None:
        self.function = function

    def __get__(self, sample: "Sample", owner: Any = None) -> Value:
        return self if sample is None else sample.of_rows.call(self.function, sample, ())


@dataclass(frozen=True, eq=False)
class Sample:
    """Some `rows` of a table in random order, `prepared`, and the user's settings."""

    table: Table
    rows: np.ndarray
    preparation: Preparation
    prepared: Prepared
    seed: int  # of the method. The candidates of the automatic choice always start alike.
    resampling_seed: int
    rescale: bool = True  # whether the projection may change the user's scaling
    metric: str | None = None  # None is Euclidean distance in the projection
    known: np.ndarray | None = None  # a class for each row, or -1
    params: dict[str, Any] = field(default_factory=dict)
    metric_params: dict[str, Any] = field(default_factory=dict)
    thorough: bool = False  # whether a fit is worth many starts: a candidate among dozens is not
    within: tuple["Sample", np.ndarray] | None = None  # the sample that it was taken from, and where
    earlier: tuple[np.ndarray, ...] = ()  # its labels there, from which EM starts too
    of_rows: _Memo = field(default_factory=_Memo)
    of_fits: _Memo = field(default_factory=_Memo)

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

    @property
    def sources(self) -> np.ndarray:
        """The position of the table's column behind each column of the matrix."""
        names = np.array(self.prepared.sources)
        return np.r_[0, np.cumsum(names[1:] != names[:-1])]

    @_once
    def offsets(self) -> np.ndarray:
        rng, numbers = np.random.default_rng(0), self.matrix[:, : self.prepared.n_numeric].T
        return np.array([within_step(values, rng) for values in numbers]).reshape(-1, self.n).T

    @_once
    def embedding(self) -> Embedding:
        if self.within is None:
            return embed(self.matrix, self.sources, self.offsets, self.rescale)
        whole, indices = self.within
        return whole.embedding._replace(blurred=whole.blurred[indices])

    @property
    def projection(self) -> Projection:
        return self.embedding.projection

    @property
    def blurred(self) -> np.ndarray:
        return self.embedding.blurred

    @_once
    def projected(self) -> np.ndarray:
        return self.within[0].projected[self.within[1]] if self.within else self.projection.view(self.matrix)

    @_once
    def principal(self) -> np.ndarray:
        if self.within:
            return self.within[0].principal[self.within[1]]
        return self.embedding.principal.view(self.matrix)

    @_once
    def numbers(self) -> np.ndarray:
        """The quantities in the table's units."""
        table, names = self.table.take(self.rows), self.prepared.names[: self.prepared.n_numeric]
        return np.array([table.numbers(name) for name in names]).reshape(-1, self.n).T

    @_once
    def measurements(self) -> list[int]:
        """The columns that are neither categories nor scales, whose levels make gaps of their own."""
        return [at for at, values in enumerate(self.numbers.T) if not is_scale(values)]

    @_once
    def derived(self) -> Derived:
        return find_derived(self.numbers, self.measurements)

    @_once
    def levels(self) -> np.ndarray:
        """Each column as codes. Of a measurement they tell only whether a row has its commonest value."""
        codes = [np.unique(values, return_inverse=True)[1] for values in self.numbers.T]
        for at in self.measurements:
            counts = np.bincount(codes[at])
            codes[at] = (codes[at] == counts.argmax()) * (counts.max() > 2)
        return np.column_stack([*codes, self.prepared.codes + 1])

    @_once
    def tests(self) -> GapTests:
        return GapTests(self.blurred, CountSteps(self.derived.counts))

    @shared
    def tests_in(self, columns: frozenset[int]) -> GapTests | None:
        """The tests in only some of the table's columns, as `sources` numbers them."""
        kept = np.flatnonzero(np.isin(self.sources, list(columns)))
        if len(kept) in (0, self.matrix.shape[1]):
            return self.tests if len(kept) else None
        offsets = self.offsets[:, kept[kept < self.prepared.n_numeric]]
        blurred = embed(self.matrix[:, kept], self.sources[kept], offsets, self.rescale).blurred
        return GapTests(blurred, self.tests.counts)

    @_once
    def twins(self) -> TwinTest:
        kept = ~np.isin(self.sources, list(self.derived.columns))
        return twin_test(self._refilled()[:, kept], np.unique(self.sources[kept], return_inverse=True)[1])

    def is_mixture(self, labels: np.ndarray) -> bool:
        """Whether these clusters show in the measurements as they would in no twin."""
        own = [at for at in self.measurements if at not in self.derived.columns]
        return is_mixture(self._refilled()[:, own], labels)

    def _refilled(self) -> np.ndarray:
        """A filled value depends on the rest of its row more than a real one does, so another row's stands in."""
        X, sources, prepared = self.matrix.copy(), self.sources, self.prepared
        no_level = (np.flatnonzero(codes < 0) for codes in prepared.codes.T)
        for source, rows in (prepared.missing | dict(enumerate(no_level, prepared.n_numeric))).items():
            if len(rows) and len(known := np.delete(np.arange(self.n), rows)):
                others, own = np.random.default_rng(source).choice(known, len(rows)), sources == source
                X[np.ix_(rows, own)] = X[np.ix_(others, own)]
        return X

    @property
    @shared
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

    @shared
    def kmeans(self, k: int) -> KMeansFit:
        """The best of a thorough search, or else of a few runs. Ward's start spares some, but costs more."""
        if self.thorough:
            return kmeans(self.matrix, k, self.seed)
        rng, is_wide = np.random.default_rng([self.seed, k]), self.matrix.shape[1] > MOST_DIMENSIONS
        X = self.principal if is_wide else self.matrix
        runs = [kmeans(X, k, rng, refine=False) for _ in range(2 if self.within is None else 3)]
        if self.within is None and self.space.coordinates is not None:
            runs.append(from_labels(X, cut_tree(self.linkage("ward"), k)))
        best = min(runs, key=lambda run: run.inertia)
        return from_labels(self.matrix, best.labels) if is_wide else best

    @shared
    def spanning_tree(self, min_samples: int) -> SpanningTree:
        return spanning_tree(self.space, min_samples)

    @shared
    def linkage(self, method: str) -> np.ndarray:
        return link_space(self.space, method)

    def take(self, indices: np.ndarray, params: dict[str, Any], *earlier: np.ndarray) -> "Sample":
        """Some of these rows, in the same projection and measured by the same fitted metric."""
        known = None if self.known is None else self.known[indices]
        part = replace(self, rows=self.rows[indices], prepared=self.prepared.take(indices), known=known)
        part = replace(part, within=(self, indices), of_rows=_Memo(), of_fits=_Memo())
        starts = tuple(number_by_first_row(labels[indices]) for labels in earlier)
        return replace(part, params=params, thorough=False, earlier=starts)

    def using(self, params: Mapping[str, Any]) -> "Sample":
        """The same rows, and all that was worked out for them, with more parameters."""
        return replace(self, params={**self.params, **params})

    def unrestricted(self) -> "Sample":
        """The same rows, without the user's method and metric."""
        plain = replace(self, metric=None, params={}, metric_params={})
        return replace(plain, thorough=False, seed=0, of_fits=_Memo())


def from_labels(X: np.ndarray, labels: np.ndarray) -> KMeansFit:
    """Lloyd's iterations from the means of some clusters."""
    return kmeans(X, int(labels.max()) + 1, refine=False, start=means(X, labels))


def means(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Of the clusters, which are numbered from 0."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    return members @ X / members.sum(axis=1, keepdims=True)
