"""Looking for the best of many local optima on a sample, and finishing it on all the rows."""

import numpy as np

from covey.cluster.kprototypes.lloyd import Optimum, Problem, costliest_rows, lloyd
from covey.cluster.kprototypes.prototypes import measure
from covey.cluster.sample import extend
from covey.engine.rows import LocalRows, Rows

_ROUNDING = 1e-10  # costs this close are tied
_SEEDED_ROWS = 4096  # on fewer rows NumPy's calls cost more than its work, so starts are seeded together
# Solutions whose costs on the sample are close to the lowest race for a few passes over all the rows.
_RIVALS, _CLOSE, _HEAT = 3, 0.01, 10


def search(
    rows: Rows,
    sample: LocalRows,
    whole: bool,
    problem: Problem,
    k: int,
    rng: np.random.Generator,
    n_init: int,
    max_iter: int,
) -> Optimum:
    """The best of `n_init` starts on the `sample`, which may be the `whole` table, finished on all `rows`."""
    if not whole:  # a sample misses small groups far away, so add the rows that a first guess serves worst
        guess = _seed(sample, problem, k, 1, rng)[0]
        sample = extend(sample, costliest_rows(rows, guess, problem, sample.n_rows // 16))
    rivals = [
        Optimum(_by_first_row(sample, problem, found.points, k), found.cost, found.n_iter if whole else 0)
        for found in _best(_explore(sample, problem, k, rng, n_init, max_iter), 1 if whole else _RIVALS)
    ]
    if len(rivals) > 1:
        rivals = [lloyd(rows, problem, rival.points, min(_HEAT, max_iter)) for rival in rivals]
    points, _, spent = _best(rivals, 1)[0]
    points, cost, n_iter = lloyd(rows, problem, points, max_iter - spent)
    return Optimum(points, cost, spent + n_iter)


def _explore(
    sample: LocalRows, problem: Problem, k: int, rng: np.random.Generator, n_init: int, max_iter: int
) -> list[Optimum]:
    """Local optima from `n_init` starts. Unless three agree on the best, more from shaking that one."""
    at_once = max(1, _SEEDED_ROWS // sample.n_rows)
    found = [
        lloyd(sample, problem, points, max_iter) if len(points) == k else Optimum(points, 0, 0)
        for done in range(0, n_init, at_once)
        for points in _seed(sample, problem, k, min(n_init - done, at_once), rng)
    ]
    lowest = min(solution.cost for solution in found)
    if lowest > 0 and sum(solution.cost <= lowest * (1 + _ROUNDING) for solution in found) < 3:
        for _ in range(n_init - 1):  # move one prototype to a row that is served badly
            points = _best(found, 1)[0].points.copy()
            mass = np.cumsum(sample.weight * measure(sample.X, points, problem.penalties)[1])
            row = np.searchsorted(mass, (1 - rng.random()) * mass[-1])
            points[rng.integers(k)] = problem.fill_missing(sample.X[row])
            found.append(lloyd(sample, problem, points, max_iter))
    return found


def _seed(sample: LocalRows, problem: Problem, k: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` starts at once by greedy k-means++: `k` rows each, or fewer if they leave nothing to pay."""
    starts = np.arange(count)
    chosen: list[np.ndarray] = []
    costs, masses = np.full((count, sample.n_rows), np.inf), np.tile(sample.weight.cumsum(), (count, 1))
    while len(chosen) < k and masses[:, -1].all():
        marks = (1 - rng.random((count, 2 + int(np.log(k)) if chosen else 1))) * masses[:, -1:]
        trials = problem.fill_missing(sample.X[np.array([*map(np.searchsorted, masses, marks)])])
        after = measure(sample.X, trials.reshape(-1, sample.n_columns), problem.penalties, every=True)
        after = np.minimum(after.reshape(*marks.shape, -1), costs[:, None])
        totals = np.einsum("sti,i->st", after, sample.weight)
        best = (totals <= totals.min(axis=1, keepdims=True) * (1 + _ROUNDING)).argmax(axis=1)
        chosen.append(trials[starts, best])
        costs = after[starts, best]
        masses = (sample.weight * costs).cumsum(axis=1)
    return np.stack(chosen, axis=1)


def _best(solutions: list[Optimum], count: int) -> list[Optimum]:
    """Up to `count` solutions with different costs that are close to the lowest. Of tied ones, the first."""
    lowest = min(solution.cost for solution in solutions)
    chosen: list[Optimum] = []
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
