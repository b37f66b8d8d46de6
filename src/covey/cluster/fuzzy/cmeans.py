"""Fuzzy c-means (Bezdek, 1981): every row belongs to every cluster to a degree."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covey.cluster.centres import check_centres, nearest, require_no_overflow, rows_of
from covey.engine.checks import check_number
from covey.engine.jit import frozen, kernel, lean
from covey.engine.progress import Progress
from covey.engine.rows import Block, Rows
from covey.engine.simd import F64, fma, highest, load, minimum, splat, store, total, where
from covey.engine.strips import WIDTH, aligned, by_row, chunks, squared_distances
from covey.engine.vectormath import exp, log
from covey.text import Message

_LOG_OF_ZERO = float(np.finfo(np.float64).min)


@dataclass(frozen=True, eq=False)
class FuzzyCentres:
    """The fitted state of fuzzy c-means.

    >>> FuzzyCentres(np.array([[0.0], [3.0]]), m=2.0).memberships([[0], [1]])
    array([[1. , 0. ],
           [0.8, 0.2]])
    """

    centres: np.ndarray
    m: float

    def __post_init__(self) -> None:
        check_centres(self.centres)
        check_number("m", self.m, above=1)

    def predict(self, X: np.ndarray | Rows) -> np.ndarray:
        """The cluster in which each row has its largest membership, which is that of the nearest centre."""
        return nearest(X, self.centres)

    def memberships(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's degree of membership in each cluster. They sum to 1."""
        return rows_of(X, self.centres.shape[1]).apply(_memberships, frozen(self.centres), float(self.m))


_WEIGHT, _NEAREST, _OBJECTIVE, _SQUARED_MEMBERSHIPS = range(4)


class _Moments(NamedTuple):
    """Per centre, the sums of ``membership ** m * (x - centre, 1)``, in units of ``exp(log_units)``.

    Without a unit for each centre, these powers would all underflow when m is large or close to 1.
    """

    sums: np.ndarray
    log_units: np.ndarray
    totals: np.ndarray


class FuzzyFit(NamedTuple):
    """The centres, the minimised sum, and the mean sum of a row's squared memberships."""

    model: FuzzyCentres
    objective: float
    partition_coefficient: float
    n_iter: int


def fit_fuzzy(rows: Rows, start: FuzzyCentres, max_iter: int = 300, tol: float = 1e-8) -> FuzzyFit:
    """Move each centre to the mean of the rows, weighted by ``membership ** m``, until none moves."""
    centres, m = start.centres, float(start.m)
    moments, step = _moments(rows, centres, m), 0
    with Progress(Message("progress.fuzzy"), max_iter) as progress:
        for step in range(1, max_iter + 1):
            before, centres = (
                centres,
                centres + moments.sums[:, :-1] / np.maximum(moments.sums[:, -1:], 1e-300),
            )
            moments = _moments(rows, centres, m)
            if abs(centres - before).max() <= tol * math.sqrt(
                moments.totals[_NEAREST] / moments.totals[_WEIGHT]
            ):
                break
            progress.reach(step)
    weight, _, objective, squares = moments.totals.tolist()
    return FuzzyFit(FuzzyCentres(centres, m), objective, squares / weight, step)


def _moments(rows: Rows, centres: np.ndarray, m: float) -> _Moments:
    moments = rows.reduce(_block_moments, frozen(centres), m, merge=_merge)
    require_no_overflow(moments.totals[_NEAREST])
    return moments


def _block_moments(block: Block, centres: np.ndarray, m: float) -> _Moments:
    k, d = centres.shape
    sums, shares, totals = aligned(k, d + 1, F64), aligned(2, k, WIDTH), np.zeros(4)
    sums[:] = 0
    log_units = np.full(k, 0.0 if m == 2 else _LOG_OF_ZERO)
    for _, strips, weights in chunks(block, 0, keep=True):
        _add_moments(strips, weights, centres, m, shares, sums, log_units, totals)
    return _Moments(sums.sum(axis=2), log_units, totals)


def _merge(a: _Moments, b: _Moments) -> _Moments:
    log_units = np.maximum(a.log_units, b.log_units)
    sums = (
        a.sums * np.exp(a.log_units - log_units)[:, None] + b.sums * np.exp(b.log_units - log_units)[:, None]
    )
    return _Moments(sums, log_units, a.totals + b.totals)


def _memberships(block: Block, centres: np.ndarray, m: float) -> np.ndarray:
    k = len(centres)
    result, shares = np.empty((len(block.X), k)), aligned(2, k, WIDTH)
    for place, strips, _ in chunks(block, k):
        memberships = np.empty((len(strips), k, WIDTH))
        _write_memberships(strips, centres, m, shares, memberships)
        result[place] = by_row(memberships, place)
    return result


@lean
def _raw_memberships(strips: np.ndarray, s: int, centres: np.ndarray, m: float, shares: np.ndarray) -> Any:
    """A strip's memberships before they are normalised: 1 for the nearest centre, so that none overflows.

    They go to ``shares[0]``, and unless m is 2 their logarithms go to ``shares[1]``.
    Returns their sum, and the squared distance to the nearest centre.
    """
    least = splat(np.inf, WIDTH)
    for c in range(len(centres)):
        squared = squared_distances(strips, s, centres, c)
        store(shares, (0, c, 0), squared)
        least = minimum(squared, least)
    whole = splat(0.0, WIDTH)
    for c in range(len(centres)):
        squared = load(shares, (0, c, 0), WIDTH)
        share = where(squared == least, 1.0, least / squared)
        if m != 2:
            log_share = where(share > 0.0, log(share) * (1 / (m - 1)), -np.inf)
            store(shares, (1, c, 0), log_share)
            share = exp(log_share)
        store(shares, (0, c, 0), share)
        whole += share
    return whole, least


@kernel
def _write_memberships(
    strips: np.ndarray, centres: np.ndarray, m: float, shares: np.ndarray, memberships: np.ndarray
) -> None:
    for s in range(len(strips)):
        scale = 1.0 / _raw_memberships(strips, s, centres, m, shares)[0]
        for c in range(len(centres)):
            store(memberships, (s, c, 0), load(shares, (0, c, 0), WIDTH) * scale)


@kernel
def _add_moments(
    strips: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    m: float,
    shares: np.ndarray,
    sums: np.ndarray,
    log_units: np.ndarray,
    totals: np.ndarray,
) -> None:
    k, d = centres.shape
    for s in range(len(strips)):
        weight = load(weights, (s, 0), WIDTH)
        whole, least = _raw_memberships(strips, s, centres, m, shares)
        scale = 1.0 / whole
        log_whole = whole if m == 2 else log(whole)
        squares = splat(0.0, WIDTH)
        for c in range(k):
            membership = load(shares, (0, c, 0), WIDTH) * scale
            power = membership * membership
            squares += power
            if m != 2:
                log_power = where(weight > 0.0, (load(shares, (1, c, 0), WIDTH) - log_whole) * m, -np.inf)
                largest = highest(log_power)
                if largest > log_units[c]:
                    for j in range(d + 1):
                        store(sums, (c, j, 0), load(sums, (c, j, 0), F64) * math.exp(log_units[c] - largest))
                    log_units[c] = largest
                power = exp(log_power - log_units[c])
            store(shares, (0, c, 0), power * weight)
            _add_weighted(strips, s, centres, c, shares, sums)
        softening = scale if m == 2 else exp(log_whole * (1 - m))
        least = where(weight > 0.0, least * weight, 0.0)
        totals[_WEIGHT] += total(weight)
        totals[_NEAREST] += total(least)
        totals[_OBJECTIVE] += total(least * softening)
        totals[_SQUARED_MEMBERSHIPS] += total(squares * weight)


@lean
def _add_weighted(
    strips: np.ndarray, s: int, centres: np.ndarray, c: int, shares: np.ndarray, sums: np.ndarray
) -> None:
    """Add a strip's differences from centre `c`, weighted by ``shares[0, c]``, and those weights."""
    d = centres.shape[1]
    weights = (
        load(shares, (0, c, 0), F64),
        load(shares, (0, c, F64), F64),
        load(shares, (0, c, 2 * F64), F64),
        load(shares, (0, c, 3 * F64), F64),
    )
    for j in range(d):
        running = load(sums, (c, j, 0), F64)
        for part in range(4):
            running = fma(load(strips, (s, j, part * F64), F64) - centres[c, j], weights[part], running)
        store(sums, (c, j, 0), running)
    store(sums, (c, d, 0), load(sums, (c, d, 0), F64) + weights[0] + weights[1] + weights[2] + weights[3])
