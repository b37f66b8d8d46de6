"""Each cluster's running sums, which change only for the rows that change cluster.

A cluster's row of totals holds the weighted sums of ``x - anchor``, then of 1, then of ``|x - anchor|^2``.
The anchor is near the cluster's mean at the last full count, so an offset costs no digits.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.simd import F32, bits, convert, first_bit, fma, load, prefetch, splat, store, total

_IMPRECISE = 1e4  # count afresh once rounding errors are this much larger than they need be
_AHEAD = 256  # a row that has moved starts to load this many rows before its turn


class Totals(NamedTuple):
    """The running sums of all clusters, and what follows from them."""

    sums: np.ndarray
    anchors: np.ndarray
    peak: np.ndarray  # the largest sum of squares since the count, which sets the rounding error
    means: np.ndarray
    within: np.ndarray  # the sum of squares about each centre
    middle: np.ndarray  # the grand mean, from the first cluster's

    @property
    def mass(self) -> np.ndarray:
        """Each cluster's weight."""
        return self.sums[:, -2]


class Step(NamedTuple):
    """What moving every centre to its mean would do."""

    imprecise: bool  # the sums must be counted afresh first
    empty: bool
    inertia: float
    gain: float  # the fall in inertia
    shift: float  # the sum of squared moves
    total_ss: float
    mass: float


def new_totals(anchors: np.ndarray) -> Totals:
    """Totals of no rows."""
    k, d = anchors.shape
    return Totals(
        np.zeros((k, d + 2)), anchors.copy(), np.zeros(k), np.empty((k, d)), np.empty(k), np.empty(d)
    )


@lean
def _add(X: np.ndarray, i: int, weight: float, anchors: np.ndarray, sums: np.ndarray, c: int) -> None:
    d = X.shape[1]
    lanes = splat(0.0, 4)
    for j in range(0, d - 3, 4):
        deltas = convert(load(X, (i, j), 4), np.float64) - load(anchors, (c, j), 4)
        store(sums, (c, j), fma(deltas, weight, load(sums, (c, j), 4)))
        lanes = fma(deltas, deltas, lanes)
    squared = total(lanes)
    for j in range(d - d % 4, d):
        delta = X[i, j] - anchors[c, j]
        sums[c, j] += delta * weight
        squared += delta * delta
    sums[c, d] += weight
    sums[c, d + 1] += weight * squared


@lean
def _fetch_moved(X: np.ndarray, weight: np.ndarray, labels: np.ndarray, counted: np.ndarray, at: int) -> None:
    differ = bits(load(labels, at, F32) != load(counted, at, F32))
    differ *= counted[at] >= 0  # a first count reads every row in order, which needs no help
    while differ:
        i = at + first_bit(differ)
        differ &= differ - 1
        prefetch(weight, i)
        for j in (0, X.shape[1] // 2, X.shape[1] - 1):
            prefetch(X, (i, j))


@kernel
def transfer(
    X: np.ndarray,
    weight: np.ndarray,
    labels: np.ndarray,
    counted: np.ndarray,
    anchors: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Move each row from the cluster that it is `counted` in (-1 for none) to that of its label.

    Returns how many rows moved.
    """
    n, moved = len(X), 0
    for start in range(0, n, F32):
        if start + _AHEAD + F32 <= n:
            _fetch_moved(X, weight, labels, counted, start + _AHEAD)
        whole = start + F32 <= n
        differ = (
            bits(load(labels, start, F32) != load(counted, start, F32)) if whole else (1 << n - start) - 1
        )
        while differ:
            i = start + first_bit(differ)
            differ &= differ - 1
            if weight[i] > 0 and labels[i] != counted[i]:
                moved += 1
                _add(X, i, weight[i], anchors, sums, labels[i])
                if counted[i] >= 0:
                    _add(X, i, -weight[i], anchors, sums, counted[i])
            counted[i] = labels[i]
    return moved


@kernel
def assess(totals: Totals, centres: np.ndarray) -> Step:
    """Fill in the means, and the sums of squares about `centres`."""
    sums, anchors, peak, means, within, middle = totals
    k, d = centres.shape
    imprecise = empty = False
    inertia = gain = shift = mass = 0.0
    for c in range(k):
        weight, squares = sums[c, d], sums[c, d + 1]
        scatter, away, move = squares, 0.0, 0.0
        for j in range(d):
            offset = sums[c, j] / weight if weight > 0 else 0.0
            mean = anchors[c, j] + offset if weight > 0 else centres[c, j]
            scatter -= offset * sums[c, j]
            delta = anchors[c, j] - centres[c, j] + offset
            away += delta * delta
            move += (mean - centres[c, j]) * (mean - centres[c, j])
            means[c, j] = mean
        within[c] = scatter + weight * away
        if abs(squares) > peak[c]:
            peak[c] = abs(squares)
        imprecise |= peak[c] > _IMPRECISE * scatter
        empty |= weight <= 0
        inertia, gain, shift, mass = inertia + within[c], gain + weight * move, shift + move, mass + weight
    between = 0.0
    for j in range(d):
        middle[j] = 0.0
    for c in range(k):
        share = sums[c, d] / mass
        for j in range(d):
            middle[j] += share * (means[c, j] - means[0, j])
    for c in range(k):
        spread = 0.0
        for j in range(d):
            delta = means[c, j] - means[0, j] - middle[j]
            spread += delta * delta
        between += sums[c, d] * spread
    return Step(imprecise, empty, inertia, gain, shift, inertia - gain + between, mass)
