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
    X: np.ndarray, layout: np.ndarray, terms: np.ndarray, shares: np.ndarray, density: np.ndarray
) -> None:
    """The E-step: each row's share in each class, and its log density without the counts' factorials."""
    numbers = _count_numbers(layout)
    for c in range(0, terms.shape[1], F64):
        for i in range(len(X)):
            joint = splat(0.0, F64)
            for j in range(numbers):
                x, at = X[i, layout[j, COLUMN]], layout[j, FIRST_TERM]
                if layout[j, KIND] == CONTINUOUS and x == x:
                    deviation = x - load(terms, (at + 1, c), F64)
                    square = deviation * deviation
                    joint += fma(square, load(terms, (at + 2, c), F64), load(terms, (at, c), F64))
                elif x >= 0:
                    joint += fma(x, load(terms, (at + 1, c), F64), load(terms, (at, c), F64))
            for j in range(numbers, len(layout)):
                joint += load(terms, (_level_term(X, i, layout, j), c), F64)
            store(shares, (i, c), maximum(joint, -1e300) + load(terms, (0, c), F64))
    # Short loops over the rows let the processor work on several rows at once.
    for i in range(len(X)):
        best = load(shares, (i, 0), F64)
        for c in range(F64, terms.shape[1], F64):
            best = maximum(load(shares, (i, c), F64), best)
        density[i] = highest(best)
    for c in range(0, terms.shape[1], F64):
        for i in range(len(X)):
            store(shares, (i, c), exp(load(shares, (i, c), F64) - density[i]))
    for i in range(len(X)):
        evidence = 0.0
        for c in range(0, terms.shape[1], F64):
            evidence += total(load(shares, (i, c), F64))
        for c in range(0, terms.shape[1], F64):
            store(shares, (i, c), load(shares, (i, c), F64) * (1 / evidence))
        density[i] += math.log(evidence)


@kernel
def add_sums(
    X: np.ndarray,
    weight: np.ndarray,
    layout: np.ndarray,
    terms: np.ndarray,
    shares: np.ndarray,
    sums: np.ndarray,
) -> None:
    """What the M-step needs from these rows. Deviations are from the means in `terms`."""
    numbers = _count_numbers(layout)
    for c in range(0, terms.shape[1], F64):
        for i in range(len(X)):
            share = load(shares, (i, c), F64) * weight[i]
            store(sums, (0, c), load(sums, (0, c), F64) + share)
            for j in range(numbers):
                x, at = X[i, layout[j, COLUMN]], layout[j, FIRST_TERM]
                if layout[j, KIND] == CONTINUOUS and x == x:
                    deviation = x - load(terms, (at + 1, c), F64)
                    weighted = share * deviation
                    store(sums, (at + 2, c), fma(weighted, deviation, load(sums, (at + 2, c), F64)))
                elif x >= 0:
                    weighted = share * x
                else:
                    continue
                store(sums, (at, c), load(sums, (at, c), F64) + share)
                store(sums, (at + 1, c), load(sums, (at + 1, c), F64) + weighted)
            for j in range(numbers, len(layout)):
                term = _level_term(X, i, layout, j)
                store(sums, (term, c), load(sums, (term, c), F64) + share)


@lean
def _count_numbers(layout: np.ndarray) -> int:
    numbers = 0
    for j in range(len(layout)):
        numbers += layout[j, KIND] <= COUNT
    return numbers


@lean
def _level_term(X: np.ndarray, i: int, layout: np.ndarray, j: int) -> np.uintp:
    """The term of a row's level. Whatever is no level's code is missing."""
    row = np.uintp(j)
    x = X[i, np.uintp(layout[row, COLUMN])]
    code = np.intp(x if x >= 0 else -1.0) + 1
    return np.uintp(layout[row, FIRST_TERM] + (code if np.uintp(code) <= np.uintp(layout[row, WIDTH]) else 0))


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
