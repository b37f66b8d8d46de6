"""The arithmetic of EM for Gaussian mixtures, on strips of rows.

Per-component matrices have the shape (k, d, d), or (k, 1, d) when only their diagonals are kept.
A whitener is the inverse of a covariance's lower Cholesky factor.
"""

import math
from typing import Any

import numpy as np

from covey.engine.jit import kernel, lean, summing_kernel
from covey.engine.simd import (
    F64,
    bits,
    count_bits,
    first_bit,
    fma,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    total,
    where,
)
from covey.engine.strips import WIDTH
from covey.engine.vectormath import exp, log

LOG_DENSITY, LOG_CERTAINTY, LABEL = range(3)  # what `expect` says of each row
BATCH = 256 + F64  # rows whose products are summed at a time; not a power of two, to spread over the cache
_NEGLIGIBLE = 1e-18  # a smaller responsibility is lost in the rounding of the sums
_FARTHEST = 1e300


@kernel
def expect(
    strips: np.ndarray,
    means: np.ndarray,
    whiteners: np.ndarray,
    log_peaks: np.ndarray,
    deviations: np.ndarray,
    responsibilities: np.ndarray,
    summary: np.ndarray,
) -> None:
    """The E-step. `log_peaks` is the log of each component's weighted density at its own mean."""
    for s in range(len(strips)):
        best, label = splat(-np.inf, WIDTH), splat(0.0, WIDTH)
        for c in range(len(means)):
            distance = minimum(_squared_mahalanobis(strips, s, means, whiteners, c, deviations), _FARTHEST)
            log_joint = fma(distance, -0.5, log_peaks[c])
            store(responsibilities, (s, c, 0), log_joint)
            label = where(log_joint > best, c, label)
            best = maximum(log_joint, best)
        evidence = splat(0.0, WIDTH)
        for c in range(len(means)):
            joint = exp(load(responsibilities, (s, c, 0), WIDTH) - best)
            store(responsibilities, (s, c, 0), joint)
            evidence += joint
        certainty = 1.0 / evidence
        for c in range(len(means)):
            store(responsibilities, (s, c, 0), load(responsibilities, (s, c, 0), WIDTH) * certainty)
        log_evidence = log(evidence)
        store(summary, (s, LOG_DENSITY, 0), best + log_evidence)
        store(summary, (s, LOG_CERTAINTY, 0), -log_evidence)
        store(summary, (s, LABEL, 0), label)


@lean
def _squared_mahalanobis(
    strips: np.ndarray, s: int, means: np.ndarray, whiteners: np.ndarray, c: int, deviations: np.ndarray
) -> Any:
    d = means.shape[1]
    distance = splat(0.0, WIDTH)
    if whiteners.shape[1] == 1:
        for j in range(d):
            z = (load(strips, (s, j, 0), WIDTH) - means[c, j]) * whiteners[c, 0, j]
            distance = fma(z, z, distance)
        return distance
    for j in range(d):
        store(deviations, (j, 0), load(strips, (s, j, 0), WIDTH) - means[c, j])
    for a in range(d % 2, d, 2):  # two rows of the triangle share each load
        y = z = splat(0.0, WIDTH)
        for j in range(a + 2):
            deviation = load(deviations, (j, 0), WIDTH)
            y = fma(deviation, whiteners[c, np.uintp(a), j], y)
            z = fma(deviation, whiteners[c, np.uintp(a + 1), j], z)
        distance = fma(y, y, fma(z, z, distance))
    if d % 2:
        z = load(deviations, (0, 0), WIDTH) * whiteners[c, 0, 0]
        distance = fma(z, z, distance)
    return distance


@kernel
def transform(strips: np.ndarray, origin: np.ndarray, whitener: np.ndarray, white: np.ndarray) -> None:
    """``whitener @ (x - origin)`` for every row, where `whitener` is lower triangular."""
    for s in range(len(strips)):
        for a in range(len(origin)):
            z = splat(0.0, WIDTH)
            for j in range(a + 1):
                z = fma(load(strips, (s, j, 0), WIDTH) - origin[j], whitener[a, j], z)
            store(white, (s, a, 0), z)


@kernel
def add_moments(
    strips: np.ndarray,
    weight: np.ndarray,
    responsibilities: np.ndarray,
    origins: np.ndarray,
    batch: np.ndarray,
    moments: np.ndarray,
) -> None:
    """The sums of the M-step: for each component, of ``v v'`` with ``v = sqrt(r) * (1, x - origin)``.

    Rows that matter to the component are packed into `batch`, so the cost follows the overlap and not k.
    """
    k, d = origins.shape
    for c in range(k):
        count = 0
        for s in range(len(strips)):
            share = load(responsibilities, (s, c, 0), WIDTH)
            matters = share > _NEGLIGIBLE
            lanes = bits(matters)
            if count_bits(lanes) > WIDTH // 4:
                roots = sqrt(where(matters, share, 0.0) * load(weight, (s, 0), WIDTH))
                store(batch, (0, count), roots)
                for j in range(d):
                    store(batch, (j + 1, count), (load(strips, (s, j, 0), WIDTH) - origins[c, j]) * roots)
                count += WIDTH
            else:
                while lanes:
                    lane, at = np.uintp(first_bit(lanes)), np.uintp(count)
                    root = batch[0, at] = math.sqrt(responsibilities[s, c, lane] * weight[s, lane])
                    for j in range(d):
                        batch[j + 1, at] = (strips[s, j, lane] - origins[c, j]) * root
                    count += 1
                    lanes &= lanes - 1
            if count > BATCH - WIDTH - F64 or (s == len(strips) - 1 and count > 0):
                for j in range(d + 1):
                    store(batch, (j, count), splat(0.0, F64))
                if moments.shape[1] == 2:
                    _add_squares(batch, count, moments, c)
                else:
                    _add_products(batch, count, moments, c)
                count = 0


@lean
def _add_squares(batch: np.ndarray, count: int, moments: np.ndarray, c: int) -> None:
    for j in range(len(batch)):
        first = second = splat(0.0, F64)
        for i in range(0, count, F64):
            value = load(batch, (j, i), F64)
            first, second = fma(value, load(batch, (0, i), F64), first), fma(value, value, second)
        moments[c, 0, j] += total(first)
        moments[c, 1, j] += total(second)


@lean
def _add_products(batch: np.ndarray, count: int, moments: np.ndarray, c: int) -> None:
    """The upper triangle of ``batch @ batch.T``, three rows by three at a time."""
    for a in range(0, len(batch), 3):
        for b in range(a, len(batch), 3):
            zero = splat(0.0, F64)
            top = middle = bottom = (zero, zero, zero)
            for i in range(0, count, F64):
                right = load(batch, (b, i), F64), load(batch, (b + 1, i), F64), load(batch, (b + 2, i), F64)
                top = _add_three(load(batch, (a, i), F64), right, top)
                middle = _add_three(load(batch, (a + 1, i), F64), right, middle)
                bottom = _add_three(load(batch, (a + 2, i), F64), right, bottom)
            for j in range(3):
                moments[c, a, b + j] += total(top[j])
                moments[c, a + 1, b + j] += total(middle[j])
                moments[c, a + 2, b + j] += total(bottom[j])


@lean
def _add_three(left: Any, right: Any, sums: Any) -> Any:
    return fma(left, right[0], sums[0]), fma(left, right[1], sums[1]), fma(left, right[2], sums[2])


@summing_kernel
def whiten(covariances: np.ndarray, factor: np.ndarray, whiteners: np.ndarray) -> bool:
    """Invert each covariance's lower Cholesky factor into zeroed `whiteners`. False if one is singular.

    Only the upper triangles are read.
    """
    k, d, _ = covariances.shape
    for c in range(k):
        inverse = whiteners[c]
        for a in range(d):
            for b in range(a + 1):
                rest = covariances[c, b, a]
                for j in range(b):
                    rest -= factor[a, j] * factor[b, j]
                if b < a:
                    factor[a, b] = rest * inverse[b, b]
                elif 0 < rest < np.inf:
                    inverse[a, a] = 1 / math.sqrt(rest)
                else:
                    return False
            for b in range(a):
                scale = factor[a, b] * inverse[a, a]
                for j in range(b + 1):
                    inverse[a, j] -= scale * inverse[b, j]
    return True
