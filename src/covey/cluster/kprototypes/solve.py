"""A whole k-prototypes fit: estimate gamma, try starts on a sample, and finish the best on all the rows.

The sample depends on the rows and the seed alone, so the answer is the same however the rows are split up.
"""

import operator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covey.cluster.base import require_distinct
from covey.cluster.kprototypes.lloyd import Problem, Solution, dearest_rows, lloyd, tally
from covey.cluster.kprototypes.prototypes import Prototypes, join, label, measure
from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows

_SAMPLE_ROWS = 4096
_ROUNDING = 1e-10  # costs this close are tied
# Starts whose costs on the sample are close to the lowest race for a few passes over all the rows.
_RIVALS, _CLOSE, _HEAT = 3, 0.01, 10


class PrototypeFit(NamedTuple):
    """The prototypes, each row's cluster, and squared distances plus gamma times mismatches."""

    prototypes: Prototypes
    labels: np.ndarray
    inertia: float
    n_iter: int


def kprototypes(
    numbers: np.ndarray,
    codes: np.ndarray,
    k: int,
    gamma: float | None = None,
    random_state: RandomState = 0,
    *,
    weights: np.ndarray | None = None,
    n_init: int = 10,
    n_jobs: int | None = None,
) -> PrototypeFit:
    """Cluster rows of `numbers` (NaN for a gap) and of `codes` from 0 (-1 for a gap).

    `weights` has one number for each category. To weight a number, multiply it by the root of its weight.

    >>> kprototypes(np.array([[0.0], [1], [8], [9]]), np.array([[0], [0], [1], [0]]), 2, gamma=1).inertia
    2.0
    """
    n_levels = (codes.max(axis=0) + 1).tolist()
    return fit_rows(join(numbers, codes, n_jobs), n_levels, k, gamma, random_state, weights, n_init)


def fit_rows(
    rows: Rows,
    n_levels: list[int],
    k: int,
    gamma: float | None,
    random_state: RandomState,
    weights: np.ndarray | None = None,
    n_init: int = 10,
    max_iter: int = 300,
    start: np.ndarray | None = None,
) -> PrototypeFit:
    """Cluster `rows`, whose last columns are codes below `n_levels`. On Dask the labels are lazy."""
    rng, n_numbers = generator(random_state), rows.n_columns - len(n_levels)
    weights = np.ones(len(n_levels)) if weights is None else np.asarray(weights, dtype=np.float64)
    if weights.shape != (len(n_levels),):
        raise ValueError(f"weights must have one number for each of the {len(n_levels)} categories.")
    n_init, max_iter = check_integer("n_init", n_init), check_integer("max_iter", max_iter)
    if k > rows.n_rows:
        require_distinct(rows, k)
    size = max(_SAMPLE_ROWS, 64 * k)
    whole = rows.n_rows <= 2 * size
    sample = _local(_in_order(rows.reduce(_weighted_rows, merge=_stack)) if whole else _draw(rows, size, rng))

    slots = frozen(np.cumsum([1, *[2] * n_numbers, *n_levels]), np.int64)
    problem = Problem(slots, frozen(_typical(sample.X, n_numbers)), frozen(weights))
    gamma = _estimate_gamma(rows, problem) if gamma is None else check_number("gamma", gamma, minimum=0)
    problem = replace(problem, penalties=frozen(gamma * weights))

    if start is not None:
        points, cost, n_iter = lloyd(rows, problem, problem.fill_gaps(start), max_iter)
    else:
        points, cost, n_iter = _search(rows, sample, whole, problem, k, rng, n_init, max_iter)
    prototypes = Prototypes(points[:, :n_numbers], points[:, n_numbers:].astype(np.int64), gamma, weights)
    return PrototypeFit(prototypes, rows.apply(label, points, problem.penalties), cost, max(n_iter, 1))


def _search(
    rows: Rows,
    sample: LocalRows,
    whole: bool,
    problem: Problem,
    k: int,
    rng: np.random.Generator,
    n_init: int,
    max_iter: int,
) -> Solution:
    """The best of `n_init` starts on the `sample`, which may be the `whole` table, finished on all `rows`."""
    if not whole:  # a sample misses small groups far away, so add the rows that a first guess serves worst
        dearest = dearest_rows(rows, _seed(sample, problem, k, 1, rng)[0], problem, sample.n_rows // 16)
        sample = _local(_stack(np.column_stack([sample.X, sample.weight]), dearest))
    at_once = max(1, _SAMPLE_ROWS // sample.n_rows)  # on few rows, NumPy's calls cost more than its work
    starts = [
        lloyd(sample, problem, points, max_iter) if len(points) == k else Solution(points, 0, 0)
        for done in range(0, n_init, at_once)
        for points in _seed(sample, problem, k, min(n_init - done, at_once), rng)
    ]
    rivals = [
        Solution(_by_first_row(sample, problem, start.points, k), start.cost, start.n_iter if whole else 0)
        for start in _best(starts, 1 if whole else _RIVALS)
    ]
    if len(rivals) > 1:
        rivals = [lloyd(rows, problem, rival.points, min(_HEAT, max_iter)) for rival in rivals]
    points, _, spent = _best(rivals, 1)[0]
    points, cost, n_iter = lloyd(rows, problem, points, max_iter - spent)
    return Solution(points, cost, spent + n_iter)


def _stack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.concatenate([a, b])


def _local(table: np.ndarray) -> LocalRows:
    """Rows from a table whose last column is their weight."""
    if not len(table):
        raise ValueError("sample_weight must have no negative weight, and not every weight may be zero.")
    return LocalRows(frozen(table[:, :-1]), frozen(table[:, -1]), n_jobs=1)


def _in_order(table: np.ndarray) -> np.ndarray:
    """Rows sorted by their values, so that neither their order nor copies in place of weights matter."""
    order = table[:, 0].argsort()
    return table[order if (np.diff(table[order, 0]) > 0).all() else np.lexsort(table.T[::-1])]


def _weighted_rows(block: Block) -> np.ndarray:
    return np.column_stack([block.X, block.weight])[block.weight > 0]


def _draw(rows: Rows, size: int, rng: np.random.Generator) -> np.ndarray:
    """One row from each of `size` runs of equal weight, followed by the weight that it stands for."""
    masses = rows.reduce(_mass, merge=operator.or_)
    edges = np.cumsum([0, *masses.values()])
    marks = (np.arange(size) + rng.random(size)) / size * edges[-1]
    shares = np.split(marks, np.searchsorted(marks, edges[1:-1]))
    by_block = {start: share - edge for start, share, edge in zip(masses, shares, edges, strict=False)}
    drawn = rows.reduce(_marked_rows, by_block, merge=_stack)
    return np.column_stack([drawn, np.full(len(drawn), edges[-1] / size)])


def _mass(block: Block) -> dict[int, float]:
    return {block.start: block.weight.sum()}


def _marked_rows(block: Block, marks: dict[int, np.ndarray]) -> np.ndarray:
    mass = np.cumsum(block.weight)
    return block.X[np.searchsorted(mass, marks[block.start][marks[block.start] < mass[-1]], "right")]


def _typical(X: np.ndarray, n_numbers: int) -> np.ndarray:
    """Each number's lower median and each category's mode. They occur, so sums from them stay exact."""
    middle = np.maximum(np.count_nonzero(X == X, axis=0) - 1, 0) // 2
    typical = np.nan_to_num(np.sort(X, axis=0)[middle, np.arange(X.shape[1])])
    for j in range(n_numbers, X.shape[1]):
        typical[j] = np.bincount(X[X[:, j] >= 0, j].astype(np.intp), minlength=1).argmax()
    return typical


def _estimate_gamma(rows: Rows, problem: Problem) -> float:
    """The numbers' mean variance over the categories' mean Gini impurity, as R's clustMixType has it.

    Both kinds of column then count alike, whatever the unit. Without spread in either, it is 1.
    """
    n_numbers = rows.n_columns - len(problem.penalties)
    if not 0 < n_numbers < rows.n_columns:
        return 1.0
    totals, squares = rows.reduce(_moments, problem)
    parts = np.split(totals, problem.slots[:-1])[1:]
    variances = [
        (square - total**2 / weight) / max(weight - 1, weight / 2)
        for (weight, total), square in zip(parts, squares, strict=False)
        if weight > 0
    ]
    impurities = [1 - ((part / part.sum()) ** 2).sum() for part in parts[n_numbers:] if part.any()]
    if sum(variances) <= 0 or sum(impurities) <= 0:
        return 1.0
    return float(np.mean(variances) / np.mean(impurities))


def _moments(block: Block, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    n_numbers = block.X.shape[1] - len(problem.penalties)
    squares = np.fmax((block.X[:, :n_numbers] - problem.typical[:n_numbers]) ** 2, 0)
    return tally(block, problem.typical[None], problem)[0][0], np.einsum("i,ij->j", block.weight, squares)


def _seed(sample: LocalRows, problem: Problem, k: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` starts at once by greedy k-means++: `k` rows each, or fewer if they leave nothing to pay."""
    starts = np.arange(count)
    chosen: list[np.ndarray] = []
    costs, masses = np.full((count, sample.n_rows), np.inf), np.tile(sample.weight.cumsum(), (count, 1))
    while len(chosen) < k and masses[:, -1].all():
        marks = (1 - rng.random((count, 2 + int(np.log(k)) if chosen else 1))) * masses[:, -1:]
        trials = problem.fill_gaps(sample.X[np.array([*map(np.searchsorted, masses, marks)])])
        after = measure(sample.X, trials.reshape(-1, sample.n_columns), problem.penalties, every=True)
        after = np.minimum(after.reshape(*marks.shape, -1), costs[:, None])
        totals = np.einsum("sti,i->st", after, sample.weight)
        best = (totals <= totals.min(axis=1, keepdims=True) * (1 + _ROUNDING)).argmax(axis=1)
        chosen.append(trials[starts, best])
        costs = after[starts, best]
        masses = (sample.weight * costs).cumsum(axis=1)
    return np.stack(chosen, axis=1)


def _best(solutions: list[Solution], count: int) -> list[Solution]:
    """Up to `count` solutions with different costs that are close to the lowest. Of tied ones, the first."""
    lowest = min(solution.cost for solution in solutions)
    chosen: list[Solution] = []
    while len(chosen) < count and solutions:
        bar = min(solution.cost for solution in solutions) * (1 + _ROUNDING)
        if bar > lowest * (1 + _CLOSE):
            break
        chosen.append(next(solution for solution in solutions if solution.cost <= bar))
        solutions = [solution for solution in solutions if solution.cost > bar]
    return chosen


def _by_first_row(sample: LocalRows, problem: Problem, points: np.ndarray, k: int) -> np.ndarray:
    """`k` prototypes in order of their first rows. Those lacking start empty, for `lloyd` to fill."""
    order = list(dict.fromkeys(measure(sample.X, points, problem.penalties)[0].astype(np.intp).tolist()))
    return points[order + order[:1] * (k - len(order))]
