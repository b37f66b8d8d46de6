"""Huang's alternation: give each row to its nearest prototype, then move prototypes to means and modes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covey.cluster.base import too_few_distinct
from covey.cluster.kprototypes.prototypes import measure
from covey.cluster.sample import highest_rows
from covey.engine.jit import frozen, kernel
from covey.engine.progress import Progress
from covey.engine.rows import Block, Rows
from covey.text import Message


@dataclass(frozen=True)
class Problem:
    """What stays the same throughout a fit.

    A cluster's tally starts with its weight. Column j's part runs from ``slots[j]`` to ``slots[j + 1]``:
    for a number, the weight of the rows that lack it and the others' sum; for a category, each level's
    weight. Sums are taken from `typical`, a central row, which keeps the digits of columns far from zero.
    It also stands in where a cluster has no value.
    """

    slots: np.ndarray
    typical: np.ndarray
    penalties: np.ndarray

    def fill_missing(self, rows: np.ndarray) -> np.ndarray:
        """Rows made fit to be prototypes."""
        return np.where(np.isnan(rows), self.typical, rows)

    def centre(self, tallies: np.ndarray) -> np.ndarray:
        """The prototypes of clusters with these tallies. Of tied levels the first is the mode."""
        points = np.empty((len(tallies), len(self.typical)))
        _centre(tallies, self.slots, self.typical, len(self.penalties), points)
        return points


class Optimum(NamedTuple):
    """Prototypes as kernels see them, with their cost."""

    points: np.ndarray
    cost: float
    n_iter: int


def lloyd(rows: Rows, problem: Problem, points: np.ndarray, max_iter: int) -> Optimum:
    """Alternate until nothing moves. A cluster that empties starts again from the costliest row."""
    n_iter = 0
    with Progress(Message("progress.kprototypes"), max_iter) as progress:
        while True:
            tallies, cost = rows.reduce(tally, points, problem)
            if not tallies[:, 0].all():
                costliest = costliest_rows(rows, points, problem, 1)
                if not len(costliest):
                    raise too_few_distinct(len(points), int(np.count_nonzero(tallies[:, 0])), rows.n_rows)
                points = points.copy()
                points[tallies[:, 0].argmin()] = problem.fill_missing(costliest[0, :-1])
                continue
            moved = problem.centre(tallies)
            if n_iter == max_iter or (moved == points).all():
                return Optimum(points, float(cost), n_iter)
            points, n_iter = moved, n_iter + 1
            progress.reach(n_iter)


def tally(block: Block, points: np.ndarray, problem: Problem) -> tuple[np.ndarray, float]:
    """Each cluster's tally, and the cost of the block."""
    labels, costs = measure(block.X, points, problem.penalties)
    tallies = np.zeros((len(points), problem.slots[-1]))
    constants = frozen(problem.slots, np.int64), frozen(problem.typical), len(problem.penalties)
    return tallies, _tally(block.X, block.weight, labels, costs, *constants, tallies)


def costliest_rows(rows: Rows, points: np.ndarray, problem: Problem, count: int) -> np.ndarray:
    """Up to `count` rows that cost most, in the table's order, each followed by its weight."""
    found = highest_rows(rows, count, _costs, points, problem.penalties)
    return np.roll(found[found[:, 1].argsort(), 2:], -1, axis=1)


def _costs(block: Block, points: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, ...]:
    costs = measure(block.X, points, penalties)[1] * (block.weight > 0)
    return costs, block.start + np.arange(len(costs)), block.weight


@kernel
def _tally(
    X: Any, weight: Any, labels: Any, costs: Any, slots: Any, typical: Any, n_categories: int, tallies: Any
) -> float:
    n_numbers, d, cost = np.uintp(X.shape[1] - n_categories), np.uintp(X.shape[1]), 0.0
    for i in range(len(X)):
        cluster, w = np.uintp(labels[i]), weight[i]
        cost += w * costs[i]
        tallies[cluster, 0] += w
        for j in range(n_numbers):
            if np.isnan(X[i, j]):
                tallies[cluster, np.uintp(slots[j])] += w
            else:
                tallies[cluster, np.uintp(slots[j] + 1)] += w * (X[i, j] - typical[j])
        for j in range(n_numbers, d):
            if not np.isnan(X[i, j]):
                tallies[cluster, np.uintp(slots[j] + np.int64(X[i, j]))] += w
    return cost


@kernel
def _centre(tallies: Any, slots: Any, typical: Any, n_categories: int, points: Any) -> None:
    for cluster in range(len(points)):
        for j in range(len(typical)):
            point, most = typical[j], 0.0
            if j >= len(typical) - n_categories:
                for slot in range(slots[j], slots[j + 1]):
                    if tallies[cluster, slot] > most:
                        point, most = slot - slots[j], tallies[cluster, slot]
            elif tallies[cluster, 0] > tallies[cluster, slots[j]]:
                point += tallies[cluster, slots[j] + 1] / (tallies[cluster, 0] - tallies[cluster, slots[j]])
            points[cluster, j] = point
