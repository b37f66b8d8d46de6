"""Escaping local optima by breathing (Fritzke, "Breathing k-means", 2020) and by fresh starts."""

from collections.abc import Callable

import numpy as np

from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.hartigan import polish
from covey.cluster.kmeans.lloyd import LloydRun, Stop, lloyd
from covey.cluster.kmeans.nearest import SMALL, nearest_centres, reblock
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows
from covey.text import InputError

# The search ends after `_PATIENCE` attempts without a real gain. Coming back to the best optimum counts as
# several, because it is a sign that there are few others.
_PATIENCE, _RETURN, _REAL_GAIN = 40, 4, 2e-4
# Only so many restarts count as returns, because breathing finds optima that they all miss.
_MOST_AGREEING, _CLOSE = 6, 1e-2
# A table whose one pass takes a good share of `_WORK` multiplications gets fewer attempts and less polish.
_WORK, _FEWEST_ATTEMPTS, _MOST_ATTEMPTS, _MOST_ROUNDS = 1_000_000_000, 6, 80, 20
# A run stops once an iteration gains this share of the inertia: only what is promising runs to the end.
_CROWDED, _TRIAL, _PROMISING = 1e-2, 1e-4, 1e-6
# No attempt is made if the cheapest merge costs so many times the best split. That is tested up to this k and width.
_APART, _MOST_APART = 6, 32
# A large table's attempts start on a sample of so many rows, or so many for each cluster. They end there if they
# are worse by more than `_CLOSE`, or if the centres' squared moves are this share of one cluster's error.
_SAMPLE_ROWS, _SAMPLE_ROWS_EACH, _UNMOVED = 8192, 256, 1e-2


def search(
    rows: LocalRows,
    fit: LloydRun,
    rivals: list[LloydRun],
    restart: Callable[[], np.ndarray],
    stop: Stop,
    rng: np.random.Generator,
) -> LloydRun:
    """The best fit found by breathing from the best so far and, every third attempt, from a `restart`.

    Those of the `rivals`, which are other runs, that came to the same optimum count as returns to it.
    """
    k = len(fit.centres.points)
    effort = _WORK // (rows.n_rows * k * (rows.n_columns + 4))
    attempts, rounds = min(max(effort, _FEWEST_ATTEMPTS), _MOST_ATTEMPTS), min(effort // 25, _MOST_ROUNDS)
    reach = 1 + k / rows.n_rows + 10 * _TRIAL  # what polishing may gain, raised whenever it gains more
    # A return says more where there are few clusters, or where a large table's summary has been searched.
    returns = 2 * _RETURN if effort <= 500 else _RETURN + (k <= 3)
    crowded, roughly, promising = (stop._replace(gain=gain) for gain in (_CROWDED, _TRIAL, _PROMISING))
    if _stand_apart(rows, fit):
        return polish(rows, fit, stop, rounds + 1)
    best, failures = polish(rows, fit, promising, rounds), 0
    sample = _sample(rows, best, rng)
    on_sample = sample and lloyd(sample, best.totals.means, promising)
    for attempt in range(attempts):
        if not best.inertia or failures + _RETURN * _agreeing(rivals, best) >= _PATIENCE:
            break
        start = restart() if attempt % 3 == 2 else _breathe(sample or rows, on_sample or best, crowded, rng)
        if sample and on_sample:
            trial = lloyd(sample, start, roughly)
            is_return, start = _same_optimum(trial, on_sample), trial.totals.means
            if is_return or trial.inertia > on_sample.inertia * (1 + _CLOSE):
                failures += returns if is_return else 1
                continue
        trial = lloyd(rows, start, roughly)
        rough = trial.inertia
        # The first restart is polished in any case, to learn the reach.
        if (rough < best.inertia * reach or attempt == 2) and abs(rough / best.inertia - 1) > 1e-11:
            trial = polish(rows, trial, promising, rounds)
            reach = max(reach, min(rough / trial.inertia, 1.01)) if trial.inertia else reach
        gain = 1 - trial.inertia / best.inertia
        failures = 0 if gain > _REAL_GAIN else failures + (returns if abs(gain) < 10 * _PROMISING else 1)
        if gain > 1e-11:
            best, on_sample = trial, sample and lloyd(sample, trial.totals.means, promising)
            if _stand_apart(rows, best):
                break
    return polish(rows, best, stop, rounds + 1)


def _stand_apart(rows: LocalRows, fit: LloydRun) -> bool:
    """Whether any merge of a small table's clusters costs far more than any split gains, so that no attempt can pay.

    A split gains at most the cluster's sum of squares along its first principal axis.
    """
    means, mass, d = fit.totals.means, fit.totals.mass, rows.n_columns
    if rows.X.size > SMALL or len(rows.blocks) > 1 or max(len(means), d) > _MOST_APART:
        return False
    merges = ((means[:, None] - means) ** 2).sum(axis=2) / (1 / mass[:, None] + 1 / mass)
    np.fill_diagonal(merges, np.inf)
    if (allowed := merges.min() / _APART) * d < fit.totals.within.max():
        return False
    labels = fit.centres.labels(rows.blocks[0])
    residuals = (rows.X - means.take(labels, axis=0)) * np.sqrt(rows.weight)[:, None]
    parts = (residuals.compress(labels == c, axis=0) for c in range(len(means)))
    return np.linalg.eigvalsh([part.T @ part for part in parts]).max() < allowed


def _sample(rows: LocalRows, fit: LloydRun, rng: np.random.Generator) -> Rows | None:
    """Weighted rows that stand for a large table, whatever the centres (Bachem, Lucic and Krause, 2018).

    A row's chance is its share of the inertia plus its share of its cluster, so no small or far group is lost.
    """
    k = len(fit.centres.points)
    size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_EACH * k)
    if rows.X.size <= SMALL or rows.n_rows < 4 * size or not fit.inertia > 0:
        return None
    chances = np.concatenate(rows.reduce(_chances, fit))
    edges = np.cumsum(chances)
    step = edges[-1] / size
    marks = np.minimum((np.arange(size) + rng.random(size)) * step, np.nextafter(edges[-1], 0))
    drawn = np.searchsorted(edges, marks, "right")
    weight = rows.weight[drawn] / chances[drawn] * step
    return reblock(LocalRows(frozen(rows.X[drawn]), frozen(weight), rows.n_jobs), k)


def _chances(block: Block, fit: LloydRun) -> list[np.ndarray]:
    labels, squared = fit.centres.nearest(block)
    of_cluster = 1 / (len(fit.totals.mass) * fit.totals.mass)
    return [(squared / fit.inertia + of_cluster.take(labels)) * block.weight]


def _same_optimum(a: LloydRun, b: LloydRun) -> bool:
    moves = nearest_centres(a.totals.means, b.totals.means)[1]
    return bool(moves @ a.totals.mass <= _UNMOVED * b.inertia / len(moves))


def _agreeing(rivals: list[LloydRun], best: LloydRun) -> int:
    """How many rivals came to the best optimum. None count if others came close, which hints at more."""
    deltas = [abs(rival.inertia / best.inertia - 1) for rival in rivals]
    close = [delta for delta in deltas if delta < _CLOSE]
    return min(len(close), _MOST_AGREEING) if all(delta < _REAL_GAIN for delta in close) else 0


def _breathe(rows: Rows, fit: LloydRun, stop: Stop, rng: np.random.Generator) -> np.ndarray:
    """Split a few clusters with large errors, let the centres settle, and drop as many of little use."""
    points, within = fit.centres.points, fit.totals.within
    k, d = points.shape
    depth = rng.integers(min(k, 8 + k // 10)) + 1
    split = np.argsort(-within * rng.lognormal(0, 0.6, k))[:depth]
    split = split[within[split] > 0]
    spread = np.sqrt(within[split] / (d * fit.totals.mass[split]))
    nudge = rng.normal(0, 0.01, (len(split), d)) * spread[:, None]
    start = np.concatenate([points, points[split] + nudge])
    start[split] -= nudge
    try:
        crowded = lloyd(rows, start, stop)
    except InputError:  # too few rows can be told apart for the extra centres
        return points
    points = crowded.totals.means
    use = rows.reduce(_usefulness, crowded.centres) * rng.lognormal(0, 0.3, len(points))
    kept = np.ones(len(points), bool)
    for _ in split:
        dropped = use.argmin()
        kept[dropped], use[dropped] = False, np.inf
        # Two close centres each look useless, but only one of them can be spared.
        deltas = points - points[dropped]
        use[np.where(kept, (deltas * deltas).sum(axis=1), np.inf).argmin()] += crowded.total_ss
    return points[kept]


def _usefulness(block: Block, centres: Centres) -> np.ndarray:
    """How much the inertia would rise without each centre."""
    labels, two = centres.two_nearest(block)
    return np.bincount(labels, (two[1] - two[0])[: len(labels)] * block.weight, len(centres.points))
