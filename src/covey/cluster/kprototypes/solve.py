"""A whole k-prototypes fit, and the estimate of gamma."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from covey.cluster.base import require_distinct
from covey.cluster.kprototypes.lloyd import Problem, lloyd, tally
from covey.cluster.kprototypes.prototypes import BLOCK_ROWS, Prototypes, join, label
from covey.cluster.kprototypes.restarts import search
from covey.cluster.sample import draw_rows, every_row
from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows
from covey.text import InputError, say

_SAMPLE_ROWS = 2048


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
) -> PrototypeFit:
    """Cluster rows of `numbers` (NaN if missing) and of `codes` from 0 (-1 if missing).

    `weights` has one number for each category. To weight a number, multiply it by the root of its weight.

    >>> kprototypes(np.array([[0.0], [1], [8], [9]]), np.array([[0], [0], [1], [0]]), 2, gamma=1).inertia
    2.0
    """
    n_levels = (codes.max(axis=0) + 1).tolist()
    rows = LocalRows(join(numbers, codes), frozen(np.ones(len(codes))), min_block_rows=BLOCK_ROWS)
    return fit_rows(rows, n_levels, k, gamma, random_state, weights, n_init)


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
        raise InputError(say("param.shape", name="weights", wanted=(len(n_levels),), shape=weights.shape))
    n_init, max_iter = check_integer("n_init", n_init), check_integer("max_iter", max_iter)
    if check_integer("k", k) > rows.n_rows:
        require_distinct(rows, k)
    size = max(_SAMPLE_ROWS, 64 * k)
    whole = rows.n_rows <= 4 * size
    sample = every_row(rows) if whole else draw_rows(rows, size, rng)

    slots = frozen(np.cumsum([1, *[2] * n_numbers, *n_levels]), np.int64)
    problem = Problem(slots, frozen(_typical(sample.X, n_numbers)), frozen(weights))
    gamma = _estimate_gamma(rows, problem) if gamma is None else check_number("gamma", gamma, minimum=0)
    problem = replace(problem, penalties=frozen(gamma * weights))

    if start is not None:
        points, cost, n_iter = lloyd(rows, problem, problem.fill_missing(start), max_iter)
    else:
        points, cost, n_iter = search(rows, sample, whole, problem, k, rng, n_init, max_iter)
    prototypes = Prototypes(points[:, :n_numbers], points[:, n_numbers:].astype(np.int64), gamma, weights)
    return PrototypeFit(prototypes, rows.apply(label, points, problem.penalties), cost, max(n_iter, 1))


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
        for (lacking, total), square in zip(parts, squares, strict=False)
        if (weight := totals[0] - lacking) > 0
    ]
    impurities = [1 - ((part / part.sum()) ** 2).sum() for part in parts[n_numbers:] if part.any()]
    if sum(variances) <= 0 or sum(impurities) <= 0:
        return 1.0
    return float(np.mean(variances) / np.mean(impurities))


def _moments(block: Block, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    n_numbers = block.X.shape[1] - len(problem.penalties)
    squares = np.fmax((block.X[:, :n_numbers] - problem.typical[:n_numbers]) ** 2, 0)
    return tally(block, problem.typical[None], problem)[0][0], np.einsum("i,ij->j", block.weight, squares)
