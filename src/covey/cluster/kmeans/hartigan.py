"""Hartigan's single-row moves, which go on where Lloyd's iterations stop.

A row that joins a cluster pulls its mean closer, so a move can pay although the row's own centre is nearest.
"""

import numpy as np

from covey.cluster.kmeans.centres import Centres
from covey.cluster.kmeans.exact import squared_distance
from covey.cluster.kmeans.lloyd import LloydRun, Stop, lloyd
from covey.engine.jit import kernel
from covey.engine.rows import Block, Rows

_SWEEPS = 10


def polish(rows: Rows, fit: LloydRun, stop: Stop, rounds: int) -> LloydRun:
    """Finish Lloyd's iterations, then alternate single-row moves with them while that gains `stop.gain`."""
    n_iter = fit.n_iter
    if fit.shift:
        fit = lloyd(rows, fit.totals.means, stop, near=fit)
    for _ in range(rounds):
        means, mass = fit.totals.means, fit.totals.mass.copy()
        pull, mass_change, moves = rows.reduce(_propose, fit.centres, means, mass)
        if not moves or (mass + mass_change).min() <= 0:
            break
        # Blocks move their rows unaware of each other, so the outcome has to be checked.
        trial = lloyd(rows, means + pull / (mass + mass_change)[:, None], stop, near=fit)
        worthwhile = trial.inertia < fit.inertia * (1 - stop.gain - 1e-12)
        fit = trial if trial.inertia < fit.inertia else fit
        if not worthwhile:
            break
    return fit._replace(n_iter=n_iter)


def _propose(block: Block, centres: Centres, means: np.ndarray, mass: np.ndarray) -> tuple[np.ndarray, ...]:
    """What the block's moves add to each cluster's sum of ``x - mean`` and to its mass, and their number."""
    labels, two = centres.two_nearest(block)
    new_means, new_mass = means.copy(), mass.copy()
    rows = np.empty(len(labels), np.int32)
    rows = rows[: _list_border_rows(block.weight, labels, two, mass, rows)]
    moves = _move_rows(block.X, block.weight, rows, labels.take(rows), rows.copy(), new_means, new_mass)
    return (new_means - means) * new_mass[:, None], new_mass - mass, moves


@kernel
def _list_border_rows(
    weight: np.ndarray, labels: np.ndarray, two: np.ndarray, mass: np.ndarray, rows: np.ndarray
) -> int:
    """Fill `rows` with those that would gain now, or might after others have moved, and count them."""
    lightest = np.inf
    for c in range(len(mass)):
        lightest = mass[c] if mass[c] < lightest else lightest
    listed = 0
    for i in range(len(labels)):
        own, w = mass[labels[i]], 3 * weight[i]
        other = lightest if lightest > own / 8 else own / 8
        rows[listed] = i
        listed += (w > 0) & (two[1, i] * other * (own - w) < two[0, i] * own * (other + w))
    return listed


@kernel
def _move_rows(
    X: np.ndarray,
    weight: np.ndarray,
    rows: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    means: np.ndarray,
    mass: np.ndarray,
) -> int:
    k, d = means.shape
    moves = 0
    for sweep in range(_SWEEPS):
        moves_before = moves
        for position in range(len(rows)):
            i, source, target = rows[position], sources[position], targets[position]
            w, cost = weight[i], np.inf
            # The first sweep finds each row's best other cluster, and later ones try only that.
            for c in range(target if sweep else 0, target + 1 if sweep else k):
                rise = squared_distance(X, i, means, c) * mass[c] / (mass[c] + w)
                if rise < cost and c != source:
                    target, cost = c, rise
            saving = squared_distance(X, i, means, source) * mass[source] / (mass[source] - w)
            targets[position] = target if cost < np.inf else source
            if cost < saving * (1 - 1e-10) and mass[source] > w * (1 + 1e-9):
                sources[position], targets[position], moves = target, source, moves + 1
                mass[source] -= w
                mass[target] += w
                leaving, joining = w / mass[source], w / mass[target]
                for j in range(d):
                    means[source, j] -= (X[i, j] - means[source, j]) * leaving
                    means[target, j] += (X[i, j] - means[target, j]) * joining
        if moves == moves_before:
            break
    return moves
