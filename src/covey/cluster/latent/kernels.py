"""The arithmetic of EM for latent classes, with a different class in each vector lane.

`parameters` has a column for each class. Its first row holds the classes' weights, and then each variable has
a run of rows. `terms` of the log-likelihood and `sums` over rows have one more row for each variable:

=============  ================  ==============================  ==========================================
Kind           parameters        terms                           sums
=============  ================  ==============================  ==========================================
continuous     mean, variance    log peak, mean, -1/2 variance   weight, deviations, their squares
count          rate              -rate, log rate                 weight, counts
category       probabilities     0, their logs                   weight if missing, and of each level
=============  ================  ==============================  ==========================================
"""

import math
from typing import Any, NamedTuple

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.simd import F64, fma, load, maximum, splat, store
from covey.engine.vectormath import exp, log

CONTINUOUS, COUNT, ORDINAL, NOMINAL = range(4)
# A `layout` has these fields for each variable, and is sorted by kind.
KIND, COLUMN, FIRST_PARAMETER, FIRST_TERM, WIDTH = range(5)

TILE = 128  # rows whose shares stay in the nearest cache
_ROWS = 4 * F64
_LEAST = 1e-15  # a smaller probability would let one cell overrule all others
_FARTHEST = -1e300
_ORDINAL_STEPS = 8


class Coded(NamedTuple):
    """The layout of the `numbers`, each row's `patterns` of levels, and `pairs` of a pattern and a term that it has."""

    numbers: np.ndarray
    patterns: np.ndarray
    pairs: np.ndarray


@kernel
def sweep(
    X: np.ndarray,
    weight: np.ndarray,
    coded: Coded,
    terms: np.ndarray,
    pattern_terms: np.ndarray,
    shares: np.ndarray,
    turned: np.ndarray,
    density: np.ndarray,
    pattern_sums: np.ndarray,
    sums: np.ndarray,
    expects: bool,
    adds: bool,
) -> float:
    """One pass over the rows, a tile at a time. It returns the log-likelihood without the counts' factorials.

    If it `expects`, it writes the rows' `shares` in the classes and their log `density`, which need room for only
    one tile. If it `adds`, it puts what the M-step needs in the `sums`. Those and the patterns' arrays start at 0.
    `turned` is room for a tile, with a row for each class.
    """
    likelihood, pairs = 0.0, coded.pairs
    for c in range(0, terms.shape[1], F64):
        for pair in range(len(pairs)):
            _add(pattern_terms, pairs[pair, 0], c, load(terms, (pairs[pair, 1], c), F64))
    for start in range(0, len(X), TILE):
        first, count = np.uintp(start), np.uintp(min(TILE, len(X) - start))
        place = np.uintp(start if len(shares) > TILE else 0)
        if expects:
            _log_joint(X, coded, terms, pattern_terms, shares, first, count, place)
            _normalise(shares, turned, density, count, place)
            for i in range(count):
                likelihood += weight[first + i] * density[place + i]
        if adds:
            _add_rows(X, weight, coded, terms, shares, pattern_sums, sums, first, count, place)
    for c in range(0, terms.shape[1], F64):
        for pair in range(len(pairs)):
            _add(sums, pairs[pair, 1], c, load(pattern_sums, (pairs[pair, 0], c), F64))
    return likelihood


@lean
def _log_joint(
    X: np.ndarray,
    coded: Coded,
    terms: np.ndarray,
    pattern_terms: np.ndarray,
    shares: np.ndarray,
    first: int,
    count: int,
    place: int,
) -> None:
    """Put the log of each class's weight times a row's likelihood in `shares`."""
    numbers, patterns, _ = coded
    for c in range(0, terms.shape[1], F64):
        for i in range(count):
            joint = load(terms, (0, c), F64)
            for j in range(np.uintp(patterns.shape[1])):
                joint += load(pattern_terms, (patterns[first + i, j], c), F64)
            store(shares, (place + i, c), joint)
        for j in range(len(numbers)):
            column, at = np.uintp(numbers[j, COLUMN]), numbers[j, FIRST_TERM]
            constant, second = load(terms, (at, c), F64), load(terms, (at + 1, c), F64)
            if numbers[j, KIND] == CONTINUOUS:
                steepness = load(terms, (at + 2, c), F64)
                for i in range(count):
                    x = X[first + i, column]
                    if x == x:
                        term = fma((x - second) * (x - second), steepness, constant)
                        _add(shares, place + i, c, maximum(term, _FARTHEST))
            else:
                for i in range(count):
                    if X[first + i, column] >= 0:
                        _add(shares, place + i, c, fma(X[first + i, column], second, constant))


@lean
def _normalise(shares: np.ndarray, turned: np.ndarray, density: np.ndarray, count: int, place: int) -> None:
    """Turn those into memberships and log densities. Here each lane has a row, so that none is idle."""
    k = len(turned)
    for c in range(k):
        for i in range(count):
            turned[c, i] = shares[place + i, c]
    for i in range(0, np.intp(count), _ROWS):
        peak, evidence = splat(-np.inf, _ROWS), splat(0.0, _ROWS)
        for c in range(k):
            peak = maximum(load(turned, (c, i), _ROWS), peak)
        for c in range(k):
            joint = exp(load(turned, (c, i), _ROWS) - peak)
            store(turned, (c, i), joint)
            evidence += joint
        store(density, np.intp(place) + i, peak + log(evidence))
        certainty = 1 / evidence
        for c in range(k):
            store(turned, (c, i), load(turned, (c, i), _ROWS) * certainty)
    for c in range(k):
        for i in range(count):
            shares[place + i, c] = turned[c, i]


@lean
def _add_rows(
    X: np.ndarray,
    weight: np.ndarray,
    coded: Coded,
    terms: np.ndarray,
    shares: np.ndarray,
    pattern_sums: np.ndarray,
    sums: np.ndarray,
    first: int,
    count: int,
    place: int,
) -> None:
    """Weigh the `shares`, and add them up. Deviations are from the means in `terms`, so no digits are lost."""
    numbers, patterns, _ = coded
    for c in range(0, terms.shape[1], F64):
        mass = splat(0.0, F64)
        for i in range(count):
            share = load(shares, (place + i, c), F64) * weight[first + i]
            store(shares, (place + i, c), share)
            mass += share
            for j in range(np.uintp(patterns.shape[1])):
                _add(pattern_sums, patterns[first + i, j], c, share)
        _add(sums, 0, c, mass)
        for j in range(len(numbers)):
            column, at = np.uintp(numbers[j, COLUMN]), numbers[j, FIRST_TERM]
            continuous = numbers[j, KIND] == CONTINUOUS
            origin, lowest = (
                load(terms, (at + 1, c), F64) * np.float64(continuous),
                -np.inf if continuous else 0.0,
            )
            mass = deviations = squares = splat(0.0, F64)
            for i in range(count):
                if X[first + i, column] >= lowest:
                    share, deviation = load(shares, (place + i, c), F64), X[first + i, column] - origin
                    mass, deviations = mass + share, deviations + share * deviation
                    squares = fma(share * deviation, deviation, squares)
            _add(sums, at, c, mass)
            _add(sums, at + 1, c, deviations)
            if continuous:
                _add(sums, at + 2, c, squares)


@lean
def _add(array: np.ndarray, row: int, c: int, vector: Any) -> None:
    store(array, (row, c), load(array, (row, c), F64) + vector)


@kernel
def tabulate(layout: np.ndarray, powers: np.ndarray, parameters: np.ndarray, terms: np.ndarray) -> None:
    """Fill the zeroed `terms`. Its columns beyond the classes only fill up a vector."""
    k = parameters.shape[1]
    for c in range(k):
        terms[0, c] = math.log(parameters[0, c] + 1e-300)
    for j in range(len(layout)):
        first, at, power = layout[j, FIRST_PARAMETER], layout[j, FIRST_TERM], powers[layout[j, COLUMN]]
        for c in range(k):
            if layout[j, KIND] == CONTINUOUS:
                terms[at, c] = -0.5 * power * math.log(2 * math.pi * parameters[first + 1, c])
                terms[at + 1, c] = parameters[first, c]
                terms[at + 2, c] = -0.5 * power / parameters[first + 1, c]
            else:
                terms[at, c] = -power * parameters[first, c] if layout[j, KIND] == COUNT else 0.0
                for level in range(layout[j, WIDTH]):
                    terms[at + 1 + level, c] = power * math.log(parameters[first + level, c] + _LEAST)


@kernel
def maximise(
    layout: np.ndarray,
    sums: np.ndarray,
    overall: np.ndarray,
    prior: float,
    floors: np.ndarray,
    parameters: np.ndarray,
) -> None:
    """The M-step, in place. Each class is given `prior` more rows, spread as the `overall` parameters say."""
    k = parameters.shape[1]
    mass = 0.0
    for c in range(k):
        mass += sums[0, c] + prior
    for c in range(k):
        parameters[0, c] = (sums[0, c] + prior) / mass
    for j in range(len(layout)):
        kind, first, at = layout[j, KIND], layout[j, FIRST_PARAMETER], layout[j, FIRST_TERM]
        for c in range(k):
            mass = sums[at, c] + prior
            if kind == CONTINUOUS:
                apart = overall[first] - parameters[first, c]
                shift = (sums[at + 1, c] + prior * apart) / mass
                square = (sums[at + 2, c] + prior * (overall[first + 1] + apart * apart)) / mass
                variance, floor = square - shift * shift, floors[layout[j, COLUMN]]
                parameters[first, c] += shift
                parameters[first + 1, c] = variance if variance > floor else floor
            elif kind == COUNT:
                parameters[first, c] = (sums[at + 1, c] + prior * overall[first]) / mass
            else:
                mass = 0.0
                for level in range(layout[j, WIDTH]):
                    sums[at + 1 + level, c] += prior * overall[first + level]
                    mass += sums[at + 1 + level, c]
                sums[at, c] = mass
                for level in range(layout[j, WIDTH] if kind == NOMINAL else 0):
                    parameters[first + level, c] = sums[at + 1 + level, c] / mass


@kernel
def maximise_ordinal(layout: np.ndarray, sums: np.ndarray, parameters: np.ndarray) -> None:
    """Go on from `maximise`, moving each ordinal variable towards its best adjacent-category logit model.

    There, level l has a probability proportional to ``exp(a[l] + b[c] * l)`` in class c. Scaling matches the
    levels' totals, and a Newton step, damped so that it cannot overshoot, matches each class's mean level.
    """
    k = parameters.shape[1]
    for j in range(len(layout)):
        first, at, width = layout[j, FIRST_PARAMETER], layout[j, FIRST_TERM], layout[j, WIDTH]
        for _ in range(_ORDINAL_STEPS if layout[j, KIND] == ORDINAL else 0):
            for level in range(width):
                seen, expected = 0.0, 1e-300
                for c in range(k):
                    seen += sums[at + 1 + level, c]
                    expected += sums[at, c] * parameters[first + level, c]
                for c in range(k):
                    parameters[first + level, c] *= seen / expected
            for c in range(k):
                mass = mean = square = seen = 0.0
                for level in range(width):
                    p = parameters[first + level, c]
                    mass, mean, square = mass + p, mean + p * level, square + p * level * level
                    seen += sums[at + 1 + level, c] * level
                mean /= mass
                step = (seen / sums[at, c] - mean) / (square / mass - mean * mean + 1e-9)
                ratio = math.exp(math.copysign(math.log(1 + width * abs(step)), step) / width)
                mass, factor = 0.0, 1.0
                for level in range(width):
                    parameters[first + level, c] *= factor
                    mass, factor = mass + parameters[first + level, c], factor * ratio
                for level in range(width):
                    parameters[first + level, c] /= mass
