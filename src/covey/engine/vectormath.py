"""`exp` and `log` of float64 vectors inside kernels, good to a few units in the last place.

LLVM would call the C library once a lane. These are polynomials, so all lanes advance together.
"""

import math
from typing import Any

import numpy as np

from covey.engine.jit import lean
from covey.engine.simd import convert, fma, maximum, reinterpret, where

_LOG2_E = 1 / math.log(2)
# log 2 in two parts. The first is short enough for its product with an exponent to be exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's low bits
_UNDERFLOW = -708.0
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])
_ATANH_SERIES = np.array([2 / power for power in range(19, 0, -2)])


@lean
def exp(x: Any) -> Any:
    """e to the power of each lane, for lanes up to 709. What would be subnormal is 0."""
    clamped = maximum(x, _UNDERFLOW)
    rounded = fma(clamped, _LOG2_E, _ROUNDER)
    exponent = rounded - _ROUNDER
    rest = fma(exponent, -_LOG_2_LOW, fma(exponent, -_LOG_2_HIGH, clamped))
    scaled = reinterpret(_polynomial(rest, _EXP_SERIES), np.int64) + (reinterpret(rounded, np.int64) << 52)
    return where(x < _UNDERFLOW, 0.0, reinterpret(scaled, np.float64))


@lean
def log(x: Any) -> Any:
    """The natural logarithm of each lane, for positive, finite, normal lanes."""
    word = reinterpret(x, np.int64)
    power = (word - _SQRT_HALF_BITS) >> 52
    mantissa = reinterpret(word - (power << 52), np.float64)  # between sqrt(1/2) and sqrt(2)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    exponent = convert(convert(power, np.int32), np.float64)  # AVX2 converts only 32-bit integers
    rest = ratio * _polynomial(ratio * ratio, _ATANH_SERIES)
    return fma(exponent, _LOG_2_HIGH, fma(exponent, _LOG_2_LOW, rest))


@lean
def _polynomial(x: Any, coefficients: np.ndarray) -> Any:
    value = fma(x, coefficients[0], coefficients[1])
    for term in range(2, len(coefficients)):
        value = fma(value, x, coefficients[term])
    return value
