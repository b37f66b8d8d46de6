"""The fitted state with which each kind of method labels rows. One of these is stored in every model."""

import re
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np

from covey.analysis.model.latent import WholeNumbers
from covey.analysis.model.projection import Projection
from covey.cluster.exemplars import Exemplars
from covey.cluster.fuzzy import FuzzyCentres
from covey.cluster.kprototypes.prototypes import Prototypes
from covey.cluster.latent import LatentModel
from covey.cluster.mixture import Mixture
from covey.cluster.overlapping import OverlappingCentres
from covey.cluster.rules.rule import RuleSet
from covey.distances.metric import MIXED_METRICS, OF_PRESENCE, Metric
from covey.distances.space import Space
from covey.engine.checks import malformed
from covey.prepare.preparation import Preparation
from covey.prepare.prepared import Prepared
from covey.tables.table import Table

_VOTERS = 10


class Assignment(NamedTuple):
    """Each row's cluster, how sure that is from 0 to 1, and its memberships if the method has them."""

    labels: np.ndarray
    confidence: np.ndarray
    memberships: np.ndarray | None = None


class Predictor(msgspec.Struct, frozen=True):
    """What gives each row one of `k` clusters. A soft one gives memberships too."""

    is_soft: ClassVar[bool] = False

    @property
    def k(self) -> int:
        raise NotImplementedError

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        raise NotImplementedError

    @property
    def stored_rows(self) -> int:
        """How many of the table's rows the state holds."""
        return 0

    def check(self, preparation: Preparation) -> None:
        """Refuse a state that cannot label rows so prepared, where `assign` would not notice."""


class ByPoints(Predictor, frozen=True):
    """Some stored `points` with their `labels`."""

    metric: Metric
    points: np.ndarray
    labels: np.ndarray

    def __post_init__(self) -> None:
        n = len(self.points)
        if (
            self.labels.shape != (n,)
            or self.labels.dtype.kind != "i"
            or not -1 <= self.labels.min() <= self.k <= max(n, 1 << 14)
        ):
            raise malformed("labels")

    def check(self, preparation: Preparation) -> None:
        Space.restored(self.metric, self.points)

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


class ByCentre(ByPoints, frozen=True, tag="centre"):
    """The cluster of the nearest of a few `points`: means, medoids or learned prototypes."""

    are_rows: bool = False

    @property
    def stored_rows(self) -> int:
        return len(self.points) if self.are_rows and self.points.ndim == 2 else 0

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        kept = Space.restored(self.metric, self.points)
        return _by_cost(kept.like(measured(prepared, self.metric.name)).block(to=kept), self.labels)


class ByExemplar(ByPoints, frozen=True, tag="exemplar"):
    """The cluster of the nearest of many fitted rows, or noise if that is beyond its reach.

    They have `reaches` of their own, or one `reach` for all, or no limit.
    """

    projection: Projection | None = None
    reach: float | None = None
    reaches: np.ndarray | None = None

    @classmethod
    def of(cls, exemplars: Exemplars, projection: Projection | None) -> "ByExemplar":
        """The predictor that labels prepared rows as these exemplars label them in the `projection`."""
        rows, labels, reach = exemplars
        reaches = None if np.isinf(reach).all() else np.broadcast_to(reach, rows.n).astype(float)
        return cls(rows.metric, rows.stored, labels.astype(np.int64), projection, None, reaches)

    @property
    def stored_rows(self) -> int:
        return len(self.points) if self.points.ndim == 2 else 0  # of a given matrix it keeps only positions

    def check(self, preparation: Preparation) -> None:
        super().check(preparation)
        if self.reaches is not None and self.reaches.shape != self.labels.shape:
            raise malformed("radii")

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        reach = next(limit for limit in (self.reaches, self.reach, np.inf) if limit is not None)
        kept = Space.restored(self.metric, self.points)
        values = (
            self.projection.view(prepared.matrix) if self.projection else measured(prepared, self.metric.name)
        )
        return Assignment(*Exemplars(kept, self.labels, reach).vote(kept.like(values), _VOTERS))


class ByPrototype(Predictor, frozen=True, tag="prototype"):
    """The cheapest of k-prototypes' means and modes. After a merge, some share their `labels`."""

    prototypes: Prototypes
    labels: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_numbers(self.clusters, self.k, self.k)

    @property
    def clusters(self) -> np.ndarray:
        return np.arange(self.k) if self.labels is None else self.labels

    @property
    def k(self) -> int:
        return len(self.prototypes.means)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        costs = self.prototypes.costs(weighted_numbers(prepared), prepared.codes)
        return _by_cost(np.sqrt(costs), self.clusters)


class ByMixture(Predictor, frozen=True, tag="mixture"):
    """The most probable component of a mixture, which was fitted through the projection."""

    mixture: Mixture
    projection: Projection
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.mixture.weights)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return _by_membership(self.mixture.memberships(self.projection.view(prepared.matrix)))


class ByLatentClass(Predictor, frozen=True, tag="latent"):
    """The most probable latent class, given the values that a row has."""

    classes: LatentModel
    whole_numbers: WholeNumbers
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.classes.weights)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return _by_membership(self.classes.memberships(self.whole_numbers.view(prepared)))


class ByFuzzyCentre(Predictor, frozen=True, tag="fuzzy"):
    """The largest fuzzy membership."""

    centres: FuzzyCentres
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.centres.centres)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return _by_membership(self.centres.memberships(prepared.matrix))


class ByOverlap(Predictor, frozen=True, tag="overlap"):
    """The nearest of the clusters that a row belongs to."""

    centres: OverlappingCentres
    is_soft: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return len(self.centres.centres)

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        belongs = self.centres.memberships(prepared.matrix).astype(np.float64)
        return Assignment(self.centres.predict(prepared.matrix), 1 / belongs.sum(axis=1), belongs)


class ByRule(Predictor, frozen=True, tag="rule"):
    """The one rule that a row meets."""

    rules: RuleSet

    @property
    def k(self) -> int:
        return len(self.rules.rules)

    def check(self, preparation: Preparation) -> None:
        roles = {column.name: column.role for column in preparation.columns}
        for condition in (condition for rule in self.rules.rules for condition in rule.conditions):
            if condition.bounds is not None and not roles[condition.column].is_quantity:
                raise malformed("rules")

    def assign(self, table: Table, prepared: Prepared) -> Assignment:
        return Assignment(self.rules.predict(table), np.ones(table.n_rows))


def check_numbers(labels: np.ndarray, n: int, k: int) -> None:
    """Refuse `labels` that are not `n` numbers of `k` clusters."""
    if (
        labels.shape != (n,)
        or labels.dtype.kind != "i"
        or not 0 <= labels.min() <= labels.max() < k <= 1 << 14
    ):
        raise malformed("labels")


def measured(prepared: Prepared, metric: str) -> np.ndarray:
    """The values that a metric measures: numbers and category codes if it takes them, or else the matrix.

    Missing values are filled, a category's with its commonest level. Left open, they would bring a row close to all
    others and so make it a medoid.
    """
    if metric not in (*MIXED_METRICS, *OF_PRESENCE, "haversine"):
        return prepared.matrix
    numbers = prepared.matrix[:, : prepared.n_numeric] / np.sqrt(prepared.weights[: prepared.n_numeric])
    if metric == "haversine":
        return np.radians(numbers[:, latitude_first(prepared.names)])
    return np.hstack([numbers, prepared.codes.clip(0)])


def latitude_first(names: tuple[str, ...]) -> list[int]:
    """Where the latitude and the longitude are: in that order, unless the names say otherwise."""
    named = [bool(re.search(r"(?<![a-z])(lat|y$)|latitude|纬", name.lower())) for name in names]
    return [1, 0] if named == [False, True] else [0, 1]


def weighted_numbers(prepared: Prepared) -> np.ndarray:
    """The scaled numbers with their missing values, as k-prototypes takes them."""
    return prepared.numbers() * np.sqrt(prepared.weights[: prepared.n_numeric])


def _by_cost(costs: np.ndarray, labels: np.ndarray) -> Assignment:
    """Confidence is how much nearer the row's own cluster is than the next, as a share of the latter."""
    best = costs.argmin(axis=1)
    own = costs[np.arange(len(costs)), best]
    rival = np.where(labels[best, None] == labels, np.inf, costs).min(axis=1)
    return Assignment(labels[best], 1 - np.divide(own, rival, out=np.ones(len(own)), where=rival > 0))


def _by_membership(memberships: np.ndarray) -> Assignment:
    return Assignment(memberships.argmax(axis=1), memberships.max(axis=1), memberships)
