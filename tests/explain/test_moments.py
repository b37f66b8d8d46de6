"""Moments give the textbook's mean and deviation, however the rows are parted."""

from functools import reduce

import numpy as np
import pytest

from covey.explain.moments import merge, moments, summed_up


@pytest.mark.parametrize("offset", [0, 2.0**50])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("cuts", [[], [0, 1, 40, 40, 170]])
def test_parts_merge_without_losing_digits(offset, is_weighted, cuts):
    rng = np.random.default_rng(0)
    x, weights = (
        rng.integers(40, size=200) / 4,
        rng.integers(4, size=200) / 3 if is_weighted else np.ones(200),
    )
    block = offset + np.array([x, np.full(200, 0.25), np.full(200, np.nan)])
    block[:, :10] = np.nan
    parts = (
        moments(X, np.fmin.reduce(X, axis=1, initial=np.inf), own * ~np.isnan(X) if is_weighted else None)
        for X, own in zip(np.split(block, cuts, axis=1), np.split(weights, cuts), strict=True)
    )
    _, _, count, mean, sd = summed_up(reduce(merge, parts))
    x, weights = x[10:], weights[10:]
    assert count.tolist() == [190, 190, 0]
    np.testing.assert_allclose(mean, offset + np.array([np.average(x, weights=weights), 0.25, np.nan]), 1e-15)
    np.testing.assert_allclose(sd, [np.sqrt(np.cov(x, aweights=weights)), 0, np.nan], 1e-14)
