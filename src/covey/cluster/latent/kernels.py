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
from typing import Any

import numpy as np

from covey.engine.jit import kernel, lean
from covey.engine.simd import F64, fma, highest, load, maximum, splat, store, total
from covey.engine.vectormath import exp

CONTINUOUS, COUNT, ORDINAL, NOMINAL = range(4)
# A `layout` has these fields for each variable, and is sorted by kind.
KIND, COLUMN, FIRST_PARAMETER, FIRST_TERM, WIDTH = range(5)

_LEAST = 1e-15  # a smaller probability would let one cell overrule all others
_ORDINAL_STEPS = 8


@kernel
def expect(
    X: np.ndarray,
    numbers: np.ndarray,
    patterns: np.ndarray,
    pairs: np.ndarray,
    terms: np.ndarray,
    table: np.ndarray,
    shares: np.ndarray,
    peak: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """The E-step: each row's `shares`, which sum to its `evidence`. Its density is that times e to the `peak`.

    `numbers` is the layout of the columns that are no categories. `table` is zeroed, with a row for each pattern.
    """
    for c in range(0, terms.shape[1], F64):
        for pair in range(len(pairs)):
            _add(table, pairs[pair, 0], c, load(terms, (pairs[pair, 1], c), F64))
        for i in range(len(X)):
            joint = splat(0.0, F64)
            for j in range(len(numbers)):
                x, at = X[i, np.uintp(numbers[j, COLUMN])], numbers[j, FIRST_TERM]
                if numbers[j, KIND] == CONTINUOUS and x == x:
                    deviation = x - load(terms, (at + 1, c), F64)
                    square = deviation * deviation
                    joint += fma(square, load(terms, (at + 2, c), F64), load(terms, (at, c), F64))
                elif x >= 0:
                    joint += fma(x, load(terms, (at + 1, c), F64), load(terms, (at, c), F64))
            for j in range(patterns.shape[1]):
                joint += load(table, (patterns[i, j], c), F64)
            joint = maximum(joint, -1e300) + load(terms, (0, c), F64)
            store(shares, (i, c), joint)
            peak[i] = highest(maximum(joint, peak[i] if c else -np.inf))
    # Short loops over the rows let the processor work on several rows at once.
    for c in range(0, terms.shape[1], F64):
        for i in range(len(X)):
            store(shares, (i, c), exp(load(shares, (i, c), F64) - peak[i]))
        for i in range(len(X)):
            evidence[i] = total(load(shares, (i, c), F64)) + (evidence[i] if c else 0.0)


@kernel
def add_sums(
    X: np.ndarray,
    numbers: np.ndarray,
    patterns: np.ndarray,
    pairs: np.ndarray,
    terms: np.ndarray,
    table: np.ndarray,
    shares: np.ndarray,
    weight: np.ndarray,
    sums: np.ndarray,
) -> None:
    """What the M-step needs from rows with these `shares` times `weight`. Deviations are from the `terms`."""
    for c in range(0, terms.shape[1], F64):
        mass = splat(0.0, F64)
        for i in range(len(X)):
            share = load(shares, (i, c), F64) * weight[i]
            mass += share
            for j in range(len(numbers)):
                x, at = X[i, np.uintp(numbers[j, COLUMN])], numbers[j, FIRST_TERM]
                if numbers[j, KIND] == CONTINUOUS and x == x:
                    deviation = x - load(terms, (at + 1, c), F64)
                    _add(sums, at, c, share)
                    _add(sums, at + 1, c, share * deviation)
                    _add(sums, at + 2, c, share * deviation * deviation)
                elif x >= 0:
                    _add(sums, at, c, share)
                    _add(sums, at + 1, c, share * x)
            for j in range(patterns.shape[1]):
                _add(table, patterns[i, j], c, share)
        _add(sums, 0, c, mass)
        for pair in range(len(pairs)):
            _add(sums, pairs[pair, 1], c, load(table, (pairs[pair, 0], c), F64))


@lean
def _add(array: np.ndarray, row: int, c: int, vector: Any) -> None:
    store(array, (row, c), load(array, (row, c), F64) + vector)


@kernel
def tabulate(layout: np.ndarray, parameters: np.ndarray, terms: np.ndarray) -> None:
    """Fill the zeroed `terms`. The classes that only fill up a vector are made impossible."""
    k = parameters.shape[1]
    for c in range(terms.shape[1]):
        terms[0, c] = math.log(parameters[0, c] + 1e-300) if c < k else -np.inf
    for j in range(len(layout)):
        first, at = layout[j, FIRST_PARAMETER], layout[j, FIRST_TERM]
        for c in range(k):
            if layout[j, KIND] == CONTINUOUS:
                terms[at, c] = -0.5 * math.log(2 * math.pi * parameters[first + 1, c])
                terms[at + 1, c] = parameters[first, c]
                terms[at + 2, c] = -0.5 / parameters[first + 1, c]
            else:
                terms[at, c] = -parameters[first, c] if layout[j, KIND] == COUNT else 0.0
                for level in range(layout[j, WIDTH]):
                    terms[at + 1 + level, c] = math.log(parameters[first + level, c] + _LEAST)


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
