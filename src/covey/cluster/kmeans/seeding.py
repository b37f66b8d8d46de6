"""Starting centres: greedy k-means++, on a summary from k-means|| where the table is large."""

import math
from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from covey.cluster.base import refuse
from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.nearest import SMALL, is_sparse, place, reblock
from covey.cluster.kmeans.totals import assess, new_totals, transfer
from covey.cluster.sample import highest_rows
from covey.engine.jit import frozen, kernel
from covey.engine.progress import Progress
from covey.engine.rows import Block, LocalRows, Rows
from covey.engine.simd import F64, fma, load, minimum, splat, store, total
from covey.engine.strips import aligned
from covey.text import Message

_RUN = 4 * F64  # rows handled at once
_ROUNDS = 4


def seed_centres(rows: Rows, k: int, rng: np.random.Generator) -> np.ndarray:
    """`k` distinct rows, chosen by greedy k-means++ (Arthur and Vassilvitskii, 2007).

    A large or distributed table first goes through k-means||, and the choice is among its candidates.

    >>> rows = LocalRows(frozen([[0], [0], [9]]), frozen([1, 1, 1]))
    >>> np.sort(seed_centres(rows, 2, np.random.default_rng(0)), axis=0)
    array([[0.],
           [9.]])
    """
    if is_small(rows, k):
        return greedy_seeds(rows, k, rng)
    points, _, mass = summarise(reblock(rows, k), k, rng)
    return greedy_seeds(LocalRows(frozen(points), frozen(mass)), k, rng)


def random_seeds(rows: Rows, k: int, rng: np.random.Generator) -> np.ndarray:
    """`k` rows, drawn in proportion to their weights."""
    points = _draw(rows, k, rng)
    return points if len(points) == k else refuse(rows, k)


def box_seeds(rows: Rows, k: int, rng: np.random.Generator) -> np.ndarray:
    """`k` points, uniform in the range of the data."""
    if is_sparse(rows):
        return rng.uniform(*rows.corners(), (k, rows.n_columns))
    low, minus_high = rows.reduce(_corners, merge=np.minimum)
    return rng.uniform(low, -minus_high, (k, rows.n_columns))


def _corners(block: Block) -> np.ndarray:
    counts = block.weight[:, None] > 0
    low, high = block.X.min(0, initial=np.inf, where=counts), block.X.max(0, initial=-np.inf, where=counts)
    return np.array([low, -high])


def is_small(rows: Rows, k: int) -> TypeGuard[LocalRows]:
    """Whether seeding from all the rows costs no more than summarising them would."""
    return isinstance(rows, LocalRows) and (
        is_sparse(rows) or rows.X.size <= SMALL or rows.n_rows <= 2 * _ROUNDS * _round_size(k)
    )


def greedy_seeds(rows: LocalRows, k: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a few rows in proportion to weighted squared distance, keep the best, and repeat."""
    if is_sparse(rows):
        return rows.greedy_seeds(k, rng)
    (n, d), runs = rows.X.shape, -(-rows.n_rows // _RUN)
    if "columns" not in (scratch := rows.blocks[0].scratch):
        scratch["columns"] = aligned(d + 1, runs * _RUN)
        scratch["columns"][:, n:] = 0
        scratch["columns"][:d, :n], scratch["columns"][d, :n] = rows.X.T, rows.weight
    draws = rng.random((k, 2 + int(math.log(k))))
    chosen, trials = np.empty(k, np.int64), np.empty(draws.shape[1], np.int64)
    squared, by_run = aligned(len(trials) + 1, runs * _RUN), np.empty((len(trials) + 1, runs))
    batch = max(1, 200_000_000 // (n * d * len(trials)))
    with Progress(Message("progress.seeding"), k) as progress:
        for done in range(0, k, batch):
            if not _choose(
                scratch["columns"], draws, done, min(done + batch, k), chosen, trials, squared, by_run
            ):
                refuse(rows, k)
            progress.reach(done + batch)
    return rows.X[chosen].astype(np.float64, copy=False)


@kernel
def _choose(
    columns: np.ndarray,
    draws: np.ndarray,
    start: int,
    stop: int,
    chosen: np.ndarray,
    trials: np.ndarray,
    squared: np.ndarray,
    by_run: np.ndarray,
) -> bool:
    """Choose seeds `start` to `stop`, unless no row is left to choose. The last of `columns` is the weight.

    `squared` holds the distances to the nearest seed if each trial were kept, and in its last row as they
    are. `by_run` holds their weighted sums.
    """
    d, runs, now = len(columns) - 1, by_run.shape[1], len(trials)
    if start == 0:
        for run in range(runs):
            store(squared, (now, run * _RUN), splat(1.0, _RUN))
            by_run[now, run] = total(load(columns, (d, run * _RUN), _RUN))
    for seed in range(start, stop):
        for run in range(1, runs):
            by_run[now, run] += by_run[now, run - 1]
        if not 0 < by_run[now, runs - 1] < np.inf:
            return False
        tries = len(trials) if seed else 1
        for t in range(tries):
            target, run = draws[seed, t] * by_run[now, runs - 1], 0
            while by_run[now, run] <= target and by_run[now, run] < by_run[now, runs - 1]:
                run += 1
            target -= by_run[now, run - 1] if run else 0.0
            for i in range(run * _RUN, (run + 1) * _RUN):
                mass = squared[now, i] * columns[d, i]
                if target >= 0 and mass > 0:
                    trials[t], target = i, target - mass
        for run in range(runs):
            at = run * _RUN
            for t in range(tries):
                distance = splat(0.0, _RUN)
                for j in range(d):
                    delta = load(columns, (j, at), _RUN) - columns[j, trials[t]]
                    distance = fma(delta, delta, distance)
                distance = minimum(distance, load(squared, (now, at), _RUN) if seed else splat(1e300, _RUN))
                store(squared, (t, at), distance)
                by_run[t, run] = total(distance * load(columns, (d, at), _RUN))
        best, least = 0, np.inf
        for t in range(tries):
            cost = 0.0
            for run in range(runs):
                cost += by_run[t, run]
            if cost < least:
                best, least = t, cost
        chosen[seed] = trials[best]
        for run in range(runs):
            store(squared, (now, run * _RUN), load(squared, (best, run * _RUN), _RUN))
            by_run[now, run] = by_run[best, run]
    return True


def _round_size(k: int) -> int:
    return max(2 * k, 64)


def summarise(rows: Rows, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The candidates of k-means|| (Bahmani and others, 2012), and the mean and weight of the rows of each.

    Each round draws a fixed number of rows in proportion to weighted squared distance from the candidates.
    """
    rounds: list[Centres] = []
    while len(rounds) < _ROUNDS or sum(len(drawn.points) for drawn in rounds) < k:
        points = np.unique(_draw(rows, _round_size(k), rng, rounds), axis=0)
        if not len(points):
            break
        rounds.append(place(points, rows))
    if sum(len(drawn.points) for drawn in rounds) < k:
        refuse(rows, k)
    points = np.concatenate([drawn.points for drawn in rounds])
    totals = new_totals(points)
    totals.sums[:] = rows.reduce(_cell_sums, rounds, points)
    assess(totals, points)
    return points, totals.means, totals.mass


def _draw(rows: Rows, size: int, rng: np.random.Generator, away_from: Sequence[Centres] = ()) -> np.ndarray:
    """Up to `size` rows, without replacement, by weight times any squared distance `away_from` centres."""
    return highest_rows(rows, size, _sampling_keys, int(rng.integers(2**63)), away_from)[:, 1:]


def _sampling_keys(block: Block, seed: int, away_from: Sequence[Centres]) -> tuple[np.ndarray]:
    """Keys whose highest are a weighted sample (Efraimidis and Spirakis, 2006)."""
    squared = _nearest_so_far(block, away_from)[1] if away_from else 1.0
    keys = np.random.default_rng([seed, block.start]).standard_exponential(len(block.X))
    return (np.divide(block.weight * squared, keys, out=keys),)


def _nearest_so_far(block: Block, rounds: Sequence[Centres]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest candidate of all rounds, and its squared distance."""
    name, labels, squared = block.scratch.pop("candidates", (None, None, None))
    names = [drawn.name for drawn in rounds]
    if name not in names:
        name, labels, squared = None, np.zeros(len(block.X), np.int32), np.full(len(block.X), np.inf)
    for done in range(names.index(name) + 1 if name else 0, len(rounds)):
        new_labels, new_squared = rounds[done].nearest(block)
        offset = sum(len(drawn.points) for drawn in rounds[:done])
        np.putmask(labels, new_squared < squared, new_labels + offset)
        np.minimum(new_squared, squared, out=squared)
    block.scratch["candidates"] = names[-1], labels, squared
    return labels, squared


def _cell_sums(block: Block, rounds: Sequence[Centres], points: np.ndarray) -> np.ndarray:
    labels = _nearest_so_far(block, rounds)[0]
    del block.scratch["candidates"]
    sums = np.zeros((len(points), points.shape[1] + 2))
    transfer(block.X, block.weight, labels, np.full_like(labels, -1), points, sums)
    return sums
