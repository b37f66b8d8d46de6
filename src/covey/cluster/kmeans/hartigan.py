"""Hartigan's single-row moves, which go on where Lloyd's iterations stop.

A row that joins a cluster pulls its mean closer, so a move can pay although the row's own centre is nearest.
"""

import numpy as np

from covey.cluster.kmeans.exact import squared_distance
from covey.cluster.kmeans.lloyd import Fit, Stop, lloyd
from covey.cluster.kmeans.nearest import Centres
from covey.engine.jit import kernel
from covey.engine.rows import Block, Rows

_ROUNDS = 20
_SWEEPS = 10


def polish(rows: Rows, fit: Fit, stop: Stop) -> Fit:
    """Alternate single-row moves with Lloyd's iterations while that gains more than `stop.gain`."""
    n_iter = fit.n_iter
    if fit.shift:
        fit = lloyd(rows, fit.totals.means, stop, near=fit)
    for _ in range(_ROUNDS):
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
    moves = _move_rows(block.X, block.weight, labels.copy(), two, np.empty_like(labels), new_means, new_mass)
    return (new_means - means) * new_mass[:, None], new_mass - mass, moves


@kernel
def _move_rows(
    X: np.ndarray,
    weight: np.ndarray,
    labels: np.ndarray,
    two: np.ndarray,
    shortlist: np.ndarray,
    means: np.ndarray,
    mass: np.ndarray,
) -> int:
    k, d = means.shape
    lightest = np.inf
    for c in range(k):
        lightest = mass[c] if mass[c] < lightest else lightest
    listed = 0
    for i in range(len(X)):
        # Rows near a border: some would gain now, and the rest might after others have moved.
        own, w = mass[labels[i]], 3 * weight[i]
        other = lightest if lightest > own / 8 else own / 8
        shortlist[listed] = i
        listed += (w > 0) & (two[1, i] * other * (own - w) < two[0, i] * own * (other + w))
    moves = 0
    for _ in range(_SWEEPS):
        moves_before = moves
        for position in range(listed):
            i = shortlist[position]
            source, target, w = labels[i], labels[i], weight[i]
            if mass[source] <= w * (1 + 1e-9):
                continue
            least = squared_distance(X, i, means, source) * mass[source] / (mass[source] - w) * (1 - 1e-10)
            for c in range(k):
                cost = squared_distance(X, i, means, c) * mass[c] / (mass[c] + w)
                if cost < least and c != source:
                    target, least = c, cost
            if target != source:
                labels[i], moves = target, moves + 1
                mass[source] -= w
                mass[target] += w
                leaving, joining = w / mass[source], w / mass[target]
                for j in range(d):
                    means[source, j] -= (X[i, j] - means[source, j]) * leaving
                    means[target, j] += (X[i, j] - means[target, j]) * joining
        if moves == moves_before:
            break
    return moves
