import numpy as np

from covey.engine.jit import frozen, kernel
from covey.engine.rows import Block
from covey.engine.simd import F64, load, store
from covey.engine.strips import WIDTH, by_row, chunks
from covey.engine.vectormath import exp, log


@kernel
def apply(x, result, logarithm):
    for i in range(0, len(x), F64):
        value = log(load(x, i, F64)) if logarithm else exp(load(x, i, F64))
        store(result, i, value)


def test_exp_is_good_to_a_few_units_in_the_last_place():
    x, result = np.linspace(-708, 709, 2**16), np.empty(2**16)
    apply(x, result, False)
    np.testing.assert_array_max_ulp(result, np.exp(x), 4)


def test_exp_is_exact_at_its_ends():
    x, result = np.resize([0.0, -np.inf, -1e300, -750.0], 8), np.empty(8)
    apply(x, result, False)
    assert result.tolist() == [1, 0, 0, 0] * 2


def test_log_is_good_to_a_few_units_in_the_last_place():
    x = np.concatenate([np.geomspace(3e-308, 1e308, 2**15), np.linspace(0.5, 2, 2**15 - 1), [1.0]])
    result = np.empty(len(x))
    apply(x, result, True)
    np.testing.assert_array_max_ulp(result, np.log(x), 4)
    assert result[-1] == 0


def test_strips_hold_every_row_once():
    X = np.random.default_rng(0).random((2048 + WIDTH + 1, 3))
    parts = [by_row(strips, place) for place, strips, _ in chunks(Block(frozen(X), np.ones(len(X)), 0), 1000)]
    assert len(parts) == 3
    np.testing.assert_array_equal(np.concatenate(parts), X)
