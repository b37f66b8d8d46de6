import numba
import numpy as np
import pytest

from covey.engine import simd
from covey.engine.jit import lean
from covey.engine.simd import F32

WIDE = 2 * F32


@lean
def squared(v):
    return v * v


@numba.njit
def arithmetic(X, out):
    a, b = simd.load(X, (0, 1), WIDE), simd.load(X, (1, 1), WIDE)
    running = simd.splat(X[0, 0], WIDE)
    for _ in range(2):
        running += squared(a)
    simd.store(out, (0, 0), running)
    simd.store(out, (1, 0), simd.fma(a, 2, b) / (1 + abs(-b)))
    simd.store(out, (2, 0), simd.where((a < b) & ~(a > 0.5), simd.minimum(a, 0), simd.maximum(a, b)))
    simd.store(out, (3, 0), simd.sqrt(abs(a - b)))
    word = simd.bits(a < b)
    return simd.total(a), simd.lowest(a), simd.highest(a), simd.count_bits(word), simd.first_bit(word)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vector_arithmetic_matches_numpy(dtype):
    X = np.random.default_rng(0).normal(size=(2, WIDE + 1)).astype(dtype)
    out = np.empty((4, WIDE), dtype)
    folded = arithmetic(X, out)
    a, b = X[:, 1:]
    expected = [
        X[0, 0] + 2 * a * a,
        (2 * a + b) / (1 + abs(b)),
        np.where((a < b) & (a <= 0.5), np.minimum(a, 0), np.maximum(a, b)),
        np.sqrt(abs(a - b)),
    ]
    np.testing.assert_allclose(out, expected, atol=1e-5)
    np.testing.assert_allclose(
        folded, [a.sum(), a.min(), a.max(), (a < b).sum(), np.argmax(a < b)], atol=1e-5
    )


def test_conversions_match_numpy():
    @numba.njit
    def convert(x, wide, whole, exponent):
        v = simd.load(x, 0, F32)
        simd.store(wide, 0, simd.convert(v, np.float64))
        simd.store(whole, 0, simd.convert(v, np.int32) + simd.convert(v > 0, np.int32))
        simd.store(exponent, 0, (simd.reinterpret(abs(v), np.int32) >> 23) - 126)

    x = np.linspace(-9.5, 9.5, F32, dtype=np.float32)
    wide, whole, exponent = np.empty(F32), np.empty(F32, np.int32), np.empty(F32, np.int32)
    convert(x, wide, whole, exponent)
    np.testing.assert_array_equal(wide, x)
    np.testing.assert_array_equal(whole, x.astype(np.int32) + (x > 0))
    np.testing.assert_array_equal(exponent, np.frexp(x)[1])


def test_bounds_checking_covers_the_last_lane():
    read = numba.njit(lambda x, i: simd.total(simd.load(x, i, F32)), boundscheck=True)
    assert read(np.ones(F32), 0) == F32
    with pytest.raises(IndexError):
        read(np.ones(F32), 1)
