"""Divisive clustering with one column a split, so that each cluster is a rule (Chavent, 1998).

A greedy split can cut through a natural group to gain in the short run. So trees are also grown to imitate
a k-means fit, after Dasgupta et al. (2020), and the one with the tightest clusters is kept.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from covey.cluster.kmeans import kmeans
from covey.cluster.rules.features import Feature, Limit, read_features, write_rule
from covey.cluster.rules.rule import RuleSet
from covey.engine.checks import RandomState, check_integer
from covey.engine.jit import frozen, summing_kernel
from covey.engine.threads import map_tasks
from covey.tables.table import Table
from covey.text import InputError, say

_TIE = 1 + 1e-9  # a later offer must beat an earlier one by more than rounding
_THREADED_ROWS = 5000


class RuleClusters(NamedTuple):
    """The rules, from the largest cluster down, each row's cluster, and the sum of squares within them."""

    model: RuleSet
    labels: np.ndarray
    inertia: float


class _Target(NamedTuple):
    """What a tree makes uniform within its leaves: row i stands for ``points[point_of[i]]``."""

    points: np.ndarray
    point_of: np.ndarray


class _Split(NamedTuple):
    gain: float
    left: Limit
    right: Limit


@dataclass
class _Leaf:
    """Some rows, their order along each feature that has one, and each feature's best split of them."""

    rows: np.ndarray
    orders: list[np.ndarray | None]
    limits: dict[int, Limit]
    splits: list[_Split | None] = field(default_factory=list)


def rule_clusters(
    table: Table,
    columns: Sequence[str],
    matrix: np.ndarray,
    k: int,
    *,
    max_conditions: int = 4,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
) -> RuleClusters:
    """Split a table into `k` clusters by conditions on `columns`, making them tight in the space of `matrix`.

    A rule tests at most `max_conditions` columns, unless `k` clusters cannot be formed that way.
    """
    k, max_conditions = check_integer("n_clusters", k), check_integer("max_conditions", max_conditions)
    n_jobs = n_jobs if table.n_rows >= _THREADED_ROWS else 1
    features = read_features(table, columns)
    orders = map_tasks(_order, features, n_jobs)
    points, rows = frozen(matrix - matrix.mean(axis=0)), frozen(np.arange(table.n_rows), np.int32)
    guide = kmeans(points, k, random_state)
    labels = frozen(guide.labels, np.int32)
    best: RuleClusters | None = None
    for target in (
        _Target(frozen(np.eye(k)), labels),
        _Target(frozen(guide.centres), labels),
        _Target(points, rows),
    ):
        leaves = _grow(features, _Leaf(rows, orders, {}), target, k, max_conditions, n_jobs)
        if len(leaves) < k:
            raise InputError(say("unfit.rules", groups=len(leaves)))
        found = _clusters(features, leaves, points)
        if best is None or found.inertia * _TIE < best.inertia:
            best = found
    assert best is not None
    return best


def imitating_rules(table: Table, columns: Sequence[str], labels: np.ndarray, most: int) -> RuleClusters:
    """At `most` so many rules, each for rows that mostly share one of the `labels`: a classification tree."""
    features, points = read_features(table, columns), frozen(np.eye(labels.max() + 1))
    root = _Leaf(frozen(np.arange(table.n_rows), np.int32), list(map(_order, features)), {})
    leaves = _grow(features, root, _Target(points, frozen(labels, np.int32)), most, len(features), 1)
    return _clusters(features, leaves, points[labels])


def _order(feature: Feature) -> np.ndarray | None:
    return None if feature.role.is_category else np.argsort(feature.values).astype(np.int32)


def _clusters(features: list[Feature], leaves: list[_Leaf], points: np.ndarray) -> RuleClusters:
    leaves = sorted(leaves, key=lambda leaf: -len(leaf.rows))
    labels, inertia = np.empty(len(points), dtype=np.int64), 0.0
    for label, leaf in enumerate(leaves):
        labels[leaf.rows] = label
        deviations = points.take(leaf.rows, axis=0)
        deviations -= deviations.mean(axis=0)
        inertia += float(np.einsum("ij,ij->", deviations, deviations))
    return RuleClusters(RuleSet(tuple(write_rule(features, leaf.limits) for leaf in leaves)), labels, inertia)


def _grow(
    features: list[Feature], root: _Leaf, target: _Target, k: int, max_conditions: int, n_jobs: int | None
) -> list[_Leaf]:
    """Split the leaf that gains most, until there are `k` or none can be split."""
    leaves = [root]
    while len(leaves) < k:
        for leaf in leaves:
            leaf.splits = leaf.splits or _best_splits(features, leaf, target, n_jobs)
        offers = [(leaf, at, split) for leaf in leaves for at, split in enumerate(leaf.splits) if split]
        if not offers:
            break
        short = [
            offer for offer in offers if offer[1] in offer[0].limits or len(offer[0].limits) < max_conditions
        ]
        most = max(split.gain for _, _, split in short or offers)
        ties = [offer for offer in short or offers if offer[2].gain * _TIE >= most]
        leaf, at, split = min(ties, key=lambda offer: offer[1] not in offer[0].limits)
        leaves = [other for other in leaves if other is not leaf]
        leaves += _children(features[at], at, leaf, split, n_jobs)
    return leaves


def _children(feature: Feature, at: int, leaf: _Leaf, split: _Split, n_jobs: int | None) -> list[_Leaf]:
    goes_left = np.empty(len(feature.values), dtype=bool)
    goes_left[leaf.rows] = split.left.passes(feature.values[leaf.rows])

    def divide(rows: np.ndarray | None) -> tuple[np.ndarray | None, np.ndarray | None]:
        if rows is None:
            return None, None
        left = goes_left.take(rows)
        return rows.compress(left), rows.compress(~left)

    sides = zip(*map_tasks(divide, [leaf.rows, *leaf.orders], n_jobs), strict=True)
    return [
        _Leaf(rows, orders, leaf.limits | {at: limit & leaf.limits.get(at, limit)})
        for limit, (rows, *orders) in zip((split.left, split.right), sides, strict=True)
    ]


def _best_splits(
    features: list[Feature], leaf: _Leaf, target: _Target, n_jobs: int | None
) -> list[_Split | None]:
    whole = _sums(target, leaf.rows, np.zeros(len(target.point_of), dtype=np.int64), 1)[0]
    mean = whole[1:] / whole[0]

    def best(at: int) -> _Split | None:
        if (order := leaf.orders[at]) is None:
            return _split_levels(features[at], leaf.rows, target, mean)
        return _split_values(features[at], order, target, mean)

    return map_tasks(best, range(len(features)), n_jobs if len(leaf.rows) >= _THREADED_ROWS else 1)


def _split_values(feature: Feature, order: np.ndarray, target: _Target, mean: np.ndarray) -> _Split | None:
    values = feature.values.take(order)
    present = int(np.searchsorted(values, np.nan))
    gain, cut, missing_left = _best_cut(
        values, target.point_of.take(order), present, target.points, mean, np.zeros((2, len(mean)))
    )
    if cut == 0:
        return None
    if present == len(order):  # new missing values go to the larger side
        missing_left = 2 * cut > present
    threshold = feature.threshold(*values[cut - 1 : cut + 1].tolist()) if cut < present else math.inf
    return _Split(gain, Limit(missing_left, high=threshold), Limit(not missing_left, low=threshold))


@summing_kernel
def _best_cut(
    values: np.ndarray,
    point_of: np.ndarray,
    present: int,
    points: np.ndarray,
    mean: np.ndarray,
    sums: np.ndarray,
) -> tuple[float, int, bool]:
    """The largest fall in the sum of squares, the values below that cut, and if missing ones join them."""
    n, p = len(values), len(mean)
    below, missing = sums[0], sums[1]
    for i in range(present, n):
        for j in range(p):
            missing[j] += points[np.uintp(point_of[i]), j] - mean[j]
    best, best_cut, missing_left = -1.0, 0, False
    for cut in range(1, min(present + 1, n)):
        point, alone = np.uintp(point_of[cut - 1]), 0.0
        for j in range(p):
            below[j] += points[point, j] - mean[j]
            alone += below[j] * below[j]
        if values[cut - 1] == values[cut]:
            continue
        if alone * n > best * _TIE * cut * (n - cut):
            best, best_cut, missing_left = alone * n / (cut * (n - cut)), cut, False
        if cut < present < n:
            joined, size = 0.0, cut + n - present
            for j in range(p):
                joined += (below[j] + missing[j]) ** 2
            if joined * n > best * _TIE * size * (n - size):
                best, best_cut, missing_left = joined * n / (size * (n - size)), cut, True
    return best, best_cut, missing_left


def _split_levels(feature: Feature, rows: np.ndarray, target: _Target, mean: np.ndarray) -> _Split | None:
    """The best of each level against the rest, and of each cut along the levels' principal axis."""
    totals = _sums(target, rows, feature.values, len(feature.levels) + 2)
    met = np.flatnonzero(totals[:, 0])
    if len(met) < 2:
        return None
    counts = totals[met, 0]
    sums = totals[met, 1:] - counts[:, None] * mean
    roots = np.sqrt(counts)
    axis = np.linalg.svd(sums / roots[:, None], full_matrices=False)[0][:, 0] / roots
    sides = np.vstack([np.eye(len(met)), np.argsort(np.argsort(axis)) < np.arange(1, len(met))[:, None]])
    sizes = sides @ counts
    gains = ((sides @ sums) ** 2).sum(axis=1) * len(rows) / (sizes * (len(rows) - sizes))
    best = (gains * _TIE >= gains.max()).argmax()
    # Levels that were not met join the side with more levels, so that both rules can list the fewer.
    named = sides[best][met < len(feature.levels)]
    is_larger = 2 * sizes[best] > len(rows)
    left = np.full(len(totals), 2 * named.sum() + is_larger > len(named))
    left[-1] = is_larger
    left[met] = sides[best]
    return _Split(
        float(gains[best]), Limit(bool(left[-1]), allowed=left[:-1]), Limit(not left[-1], allowed=~left[:-1])
    )


def _sums(target: _Target, rows: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """For each group, the number of its rows and then the sum of their points."""
    sums = np.zeros((n_groups, 1 + target.points.shape[1]))
    _add_up(target.points, target.point_of, frozen(rows, np.int32), frozen(groups, np.int64), sums)
    return sums


@summing_kernel
def _add_up(
    points: np.ndarray, point_of: np.ndarray, rows: np.ndarray, groups: np.ndarray, sums: np.ndarray
) -> None:
    for row in rows:
        sums[groups[row], 0] += 1
        for j in range(points.shape[1]):
            sums[groups[row], j + 1] += points[point_of[row], j]
