"""The fitted state with which each kind of method labels rows. One of these is stored in every model."""

from typing import ClassVar, NamedTuple

import msgspec
import numpy as np

from covey.analysis.model.projection import Projection
from covey.cluster.fuzzy import FuzzyCentres
from covey.cluster.kprototypes.prototypes import Prototypes
from covey.cluster.mixture import Mixture
from covey.cluster.overlapping import OverlappingCentres
from covey.cluster.rules.rule import RuleSet
from covey.distances.metric import MIXED_METRICS, Metric
from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.prepare.preparation import Preparation
from covey.prepare.prepared import Prepared
from covey.tables.table import Table

_VOTERS = 10


class Assignment(NamedTuple):
    """Each row's cluster, how sure that is from 0 to 1, and its memberships if the method has them."""

    labels: np.ndarray
    confidence: np.ndarray
    memberships: np.ndarray | None = None


class _Labeller(msgspec.Struct, frozen=True):
    """Each kind has `k` clusters, and ``assign(table, prepared)``. A soft one gives memberships too."""

    is_soft: ClassVar[bool] = False

    def check(self, preparation: Preparation) -> None:
        """Refuse a state that cannot label rows so prepared, where `assign` would not notice."""


class _ByPoints(_Labeller, frozen=True):
    metric: Metric
    points: np.ndarray
    labels: np.ndarray

    def __post_init__(self) -> None:
        n = len(self.points)
        if (
            self.labels.shape != (n,)
            or self.labels.dtype.kind != "i"
            or not -1 <= self.labels.min() <= self.k <= 1 << 24
        ):
            raise ValueError("Each stored point must have one cluster.")

    def check(self, preparation: Preparation) -> None:
        points = self.points
        if self.metric.name != "precomputed":
            Space.encoded(self.metric, points)
        elif (
            points.ndim != 1
            or points.dtype.kind != "i"
            or not np.isin(points, range(len(preparation.columns))).all()
        ):
            raise ValueError("Each stored point must be a column of the table of distances.")

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


class ByCentre(_ByPoints, frozen=True, tag="centre"):
    """The cluster of the nearest of a few `points`: means, medoids or learned prototypes."""

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return _by_cost(_distances(self.metric, self.points, prepared), self.labels)


class ByExemplar(_ByPoints, frozen=True, tag="exemplar"):
    """The cluster of the nearest of many fitted rows, or noise if that is beyond `reach`."""

    lens: Projection | None = None
    reach: float | None = None

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        voters = min(_VOTERS, len(self.points))
        if self.metric.name == "precomputed":
            everywhere = _distances(self.metric, self.points, prepared)
            nearest = np.argsort(everywhere, axis=1, kind="stable")[:, :voters]
            distances = np.take_along_axis(everywhere, nearest, axis=1)
        else:
            kept = Space.encoded(self.metric, self.points)
            values = self.lens.view(prepared.matrix) if self.lens else measured(prepared, self.metric.name)
            distances, nearest = nearest_neighbours(kept, voters, kept.like(values))
        votes = self.labels[nearest]
        labels = (
            votes[:, 0] if self.reach is None else np.where(distances[:, 0] > self.reach, -1, votes[:, 0])
        )
        return Assignment(labels, (votes == labels[:, None]).mean(axis=1))


class ByPrototype(_Labeller, frozen=True, tag="prototype"):
    """The cheapest of k-prototypes' means and modes."""

    prototypes: Prototypes

    @property
    def k(self) -> int:
        return len(self.prototypes.means)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        costs = self.prototypes.costs(weighted_numbers(prepared), prepared.codes)
        return _by_cost(np.sqrt(costs), np.arange(costs.shape[1]))


class ByMixture(_Labeller, frozen=True, tag="mixture"):
    """The most probable component of a mixture, which was fitted through the lens."""

    mixture: Mixture
    lens: Projection
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.mixture.weights)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return _by_membership(self.mixture.memberships(self.lens.view(prepared.matrix)))


class ByFuzzyCentre(_Labeller, frozen=True, tag="fuzzy"):
    """The largest fuzzy membership."""

    centres: FuzzyCentres
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.centres.centres)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return _by_membership(self.centres.memberships(prepared.matrix))


class ByOverlap(_Labeller, frozen=True, tag="overlap"):
    """The nearest of the clusters that a row belongs to."""

    centres: OverlappingCentres
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.centres.centres)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        belongs = self.centres.memberships(prepared.matrix).astype(np.float64)
        return Assignment(self.centres.predict(prepared.matrix), 1 / belongs.sum(axis=1), belongs)


class ByRule(_Labeller, frozen=True, tag="rule"):
    """The one rule that a row meets."""

    rules: RuleSet

    @property
    def k(self) -> int:
        return len(self.rules.rules)

    def check(self, preparation: Preparation) -> None:
        roles = {column.name: column.role for column in preparation.columns}
        for condition in (condition for rule in self.rules.rules for condition in rule.conditions):
            if condition.bounds is not None and not roles[condition.column].is_quantity:
                raise ValueError("A rule sets bounds on a category.")

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return Assignment(self.rules.predict(table), np.ones(table.n_rows))


Labeller = ByCentre | ByExemplar | ByPrototype | ByMixture | ByFuzzyCentre | ByOverlap | ByRule


def measured(prepared: Prepared, metric: str) -> np.ndarray:
    """The values that a metric measures: numbers and category codes if it takes them, or else the matrix.

    Missing values are filled, a category's with its commonest level. Left open, they would bring a row close to all
    others and so make it a medoid.
    """
    if metric not in (*MIXED_METRICS, "binary"):
        return prepared.matrix
    numbers = prepared.matrix[:, : prepared.n_numeric] / np.sqrt(prepared.weights[: prepared.n_numeric])
    return np.hstack([numbers, prepared.codes.clip(0)])


def stored_points(space: Space) -> np.ndarray:
    """What a labeller keeps of some rows: their encoded values, or their positions in a given matrix."""
    return space.ids if space.precomputed else space.values


def weighted_numbers(prepared: Prepared) -> np.ndarray:
    """The scaled numbers with their missing values, as k-prototypes takes them."""
    return prepared.numbers() * np.sqrt(prepared.weights[: prepared.n_numeric])


def _distances(metric: Metric, points: np.ndarray, prepared: Prepared) -> np.ndarray:
    if metric.name == "precomputed":
        return prepared.matrix[:, points]
    kept = Space.encoded(metric, points)
    return kept.like(measured(prepared, metric.name)).block(to=kept)


def _by_cost(costs: np.ndarray, labels: np.ndarray) -> Assignment:
    """Confidence is how much nearer the row's own cluster is than the next, as a share of the latter."""
    best = costs.argmin(axis=1)
    own = costs[np.arange(len(costs)), best]
    rival = np.where(labels[best, None] == labels, np.inf, costs).min(axis=1)
    return Assignment(labels[best], 1 - np.divide(own, rival, out=np.ones(len(own)), where=rival > 0))


def _by_membership(memberships: np.ndarray) -> Assignment:
    return Assignment(memberships.argmax(axis=1), memberships.max(axis=1), memberships)
