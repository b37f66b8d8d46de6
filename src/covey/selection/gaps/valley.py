"""The valley test: seen along the line that best tells two peaked clusters apart, do the rows form two humps?

Every projection of one convex, single-peaked cloud has one hump, so two humps prove two clusters. The test
pools all rows on one line, and so finds shallow or high-dimensional gaps that the saddle test cannot.
"""

import itertools

import numpy as np
from scipy.special import betaln

from covey.selection.constants import (
    BETA_STRETCHES,
    DEPTH_ERROR,
    HUMP_PRIOR_ROWS,
    MISPLACED_ROWS,
    SPHERE_ROWS,
    VALLEY_BINS,
    VALLEY_CHANCE,
    VALLEY_DEPTH,
)

_X = (np.arange(VALLEY_BINS) + 0.5) / VALLEY_BINS
_FINEST = (0.5 / VALLEY_BINS) ** 2  # a variance that the bins can still resolve
# One-humped rivals are beta densities on the rows' range, stretched at either end by these shares of it.
# They include the uniform, skewed and nearly normal shapes.
_LEFT, _RIGHT = np.array(list(itertools.product(BETA_STRETCHES, repeat=2))).T
_LENGTH = 1 + _LEFT + _RIGHT
_POSITION = (_X[:, None] + _LEFT) / _LENGTH
_LOG_FROM_LEFT, _LOG_FROM_RIGHT = np.log(_POSITION), np.log1p(-_POSITION)


def valley_test(
    centres: np.ndarray, residuals: np.ndarray, sizes: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The strength, in standard errors beyond chance, and the depth of each pair's valley.

    `residuals` are the rows, sorted by cluster, less their cluster's centre.
    """
    counts, directions = _project(centres, residuals, sizes, pairs)
    both = counts.sum(axis=1)
    humps = _humps(counts)
    misplaced = np.where(humps[:, 0] < humps[:, 1], counts[:, 0], counts[:, 1]).sum(axis=1)
    for _ in range(5):  # EM, so that a roughly drawn boundary does not hide the valley
        humps = _humps(both[:, None] * humps / humps.sum(axis=1, keepdims=True))
    density = humps.sum(axis=1)
    gain = (both * np.log(density)).sum(axis=1) - _one_hump_likelihood(both)
    peaks = np.minimum(np.maximum.accumulate(density, 1), np.maximum.accumulate(density[:, ::-1], 1)[:, ::-1])
    depth = 1 - (density / peaks).min(axis=1)
    chance = VALLEY_CHANCE * (1 + directions)  # in log likelihood: the line had so many to choose from
    strength = np.sign(gain) * np.sqrt(2 * np.abs(gain)) - np.sqrt(2 * chance)
    strength = np.minimum(strength, (depth - VALLEY_DEPTH) / DEPTH_ERROR)
    return strength, depth * (1 - MISPLACED_ROWS * misplaced / sizes[pairs].min(axis=1)).clip(0)


def _project(
    centres: np.ndarray, residuals: np.ndarray, sizes: np.ndarray, pairs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Histograms (pair, side, bin) on Fisher's discriminant, and each pair's effective number of directions."""
    d = residuals.shape[1]
    parts = np.split(residuals, np.cumsum(sizes)[:-1])
    n = sizes[pairs].sum(axis=1)[:, None, None]
    within = np.array([part.T @ part for part in parts])[pairs].sum(axis=1) / n
    step = centres[pairs[:, 1]] - centres[pairs[:, 0]]
    spread = np.trace(within, axis1=1, axis2=2)
    sphere = (spread / d + 1e-9 * (step**2).sum(axis=1) + 1e-100)[:, None, None] * np.eye(d)
    precision = np.linalg.inv((n * within + SPHERE_ROWS * d * sphere) / (n + SPHERE_ROWS * d))
    lines = (precision @ step[:, :, None])[:, :, 0]
    # Each row drags the line towards itself, which would open a gap among noise: take that pull away.
    pull = (precision * within).sum(axis=(1, 2))[:, None] / sizes[pairs]
    offsets = ((lines * step).sum(axis=1)[:, None] / 2 - pull) * [-1, 1]

    along = np.concatenate([parts[c] @ line for pair, line in zip(pairs, lines, strict=True) for c in pair])
    lengths = sizes[pairs].ravel()
    side = np.repeat(np.arange(len(lengths)), lengths)
    reach = 4 * np.sqrt(np.bincount(side, along**2) / lengths)[side]
    along = along.clip(-reach, reach) + offsets.ravel()[side]
    first = (np.cumsum(lengths) - lengths)[::2]
    low, high = np.minimum.reduceat(along, first), np.maximum.reduceat(along, first)
    bins = ((along - low[side // 2]) * (VALLEY_BINS / (high - low + 1e-100))[side // 2]).astype(np.intp)
    counts = np.bincount(
        side * VALLEY_BINS + bins.clip(max=VALLEY_BINS - 1), minlength=len(lengths) * VALLEY_BINS
    )
    return counts.reshape(-1, 2, VALLEY_BINS), spread**2 / ((within**2).sum(axis=(1, 2)) + 1e-200)


def _humps(counts: np.ndarray) -> np.ndarray:
    """The weighted normal density that fits each side's counts."""
    size = counts.sum(axis=2, keepdims=True) + 1e-9
    n = size.sum(axis=1, keepdims=True)
    squares = (_X - (counts @ _X)[..., None] / size) ** 2
    scatter = (counts * squares).sum(axis=2, keepdims=True)
    pooled = scatter.sum(axis=1, keepdims=True) / n
    variance = np.maximum((scatter + HUMP_PRIOR_ROWS * pooled) / (size + HUMP_PRIOR_ROWS), _FINEST)
    return size / n * np.exp(-np.minimum(squares / (2 * variance), 30)) / np.sqrt(2 * np.pi * variance)


def _one_hump_likelihood(counts: np.ndarray) -> np.ndarray:
    """The best log likelihood among the beta densities, each fitted by its moments."""
    n = counts.sum(axis=1, keepdims=True)
    mean = (counts @ _X)[:, None] / n
    variance = (counts @ _X**2)[:, None] / n - mean**2 + _FINEST
    mean = (mean + _LEFT) / _LENGTH
    concentration = mean * (1 - mean) * _LENGTH**2 / variance - 1
    a, b = np.maximum(mean * concentration, 1), np.maximum((1 - mean) * concentration, 1)
    fit = (a - 1) * (counts @ _LOG_FROM_LEFT) + (b - 1) * (counts @ _LOG_FROM_RIGHT)
    return (fit - n * (betaln(a, b) + np.log(_LENGTH))).max(axis=1)
