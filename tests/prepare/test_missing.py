"""Filling missing values, and the averages that they are filled from."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from covey.prepare.missing import fill_missing, make_donors
from covey.prepare.outliers import find_outliers
from tests.prepare.test_preparation import prepare


def donors_of(X):
    X = np.asarray(X, dtype=float)
    return make_donors(X, tuple(map(str, range(X.shape[1]))), X.shape[1])[0]["donors"]


def with_missing(X, share=0.2):
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.nan, X)


@pytest.mark.parametrize("neighbours", [1, 3, 5])
def test_filling_matches_a_plain_search(neighbours):
    X = np.random.default_rng(2).normal(size=(80, 3))
    X[::7, 0], X[::5, 2] = np.nan, np.nan
    fill_missing(filled := X.copy(), np.arange(80), X, neighbours)
    places = np.where(np.isnan(X), np.nanmean(X, axis=0), X)
    for i, j in np.argwhere(np.isnan(X)):
        nearest = np.argsort(np.nansum((places - X[i]) ** 2, axis=1))
        assert filled[i, j] == np.median(X[nearest, j][~np.isnan(X[nearest, j])][:neighbours])


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1, 1e7), (1e-30, 0), (1e19, 0), (1e90, 0), (1e-9, 1)])
@pytest.mark.parametrize("step", [1e-12, 1])
def test_donors_that_float32_cannot_tell_apart_are_ranked_exactly(unit, offset, step):
    rng = np.random.default_rng(4)
    donors = (rng.integers(3, size=(300, 4)) + step * rng.normal(size=(300, 4))) * unit + offset
    X = with_missing(rng.integers(3, size=(100, 4)) * float(unit) + offset + unit / 4)
    fill_missing(filled := X.copy(), np.arange(100), donors, 3)
    for i, j in np.argwhere(np.isnan(X)):
        nearest = np.argsort(np.nansum((donors - X[i]) ** 2, axis=1), kind="stable")
        assert filled[i, j] == np.median(donors[nearest[:3], j])


@pytest.mark.parametrize("n", [2, 3, 4, 7, 30, 400, 5000])
@pytest.mark.parametrize("kind", ["normal", "missing", "line", "whole", "copies"])
def test_no_donor_is_a_row(kind, n):
    rng = np.random.default_rng(n)
    X = {
        "normal": rng.normal(size=(n, 3)),
        "missing": with_missing(rng.normal(size=(n, 3)), 0.2 * (n > 4)),
        "line": np.arange(n)[:, None] * [1.0, 2.0],
        "whole": np.r_[np.eye(3)[:2], rng.integers(6, size=(n - 2, 3))],
        "copies": np.eye(3)[np.arange(n) % 3],
    }[kind]
    complete = X[~np.isnan(X).any(axis=1)]
    assert cdist(donors_of(X), complete).min() > 1e-4


def test_each_donor_is_the_mean_of_three_rows_that_no_other_has():
    X = np.eye(30) * np.arange(1, 31)
    shares = donors_of(X) / np.arange(1, 31)
    np.testing.assert_allclose(np.sort(shares)[:, -4:], np.tile([0, 1 / 3, 1 / 3, 1 / 3], (10, 1)), atol=1e-4)
    np.testing.assert_allclose(shares.sum(axis=0), 1 / 3, atol=1e-4)


@pytest.mark.parametrize(("n", "k"), [(12, 2), (18, 3), (60, 6), (3000, 20)])
def test_incomplete_rows_stay_in_their_groups(n, k):
    rng, group = np.random.default_rng(0), np.arange(n) % k
    centres = np.c_[np.arange(k), rng.permutation(k), rng.permutation(k)] * 12.0
    X = centres[group] + rng.normal(size=(n, 3))
    X[::7, 0], X[3::7, 1] = np.nan, np.nan
    assert np.abs(prepare(X, scale="none")[1].matrix - centres[group]).max() < 6


@pytest.mark.parametrize("n", [60, 4000])
def test_ratings_are_filled_with_ratings_in_any_order_of_rows_and_columns(n):
    rng = np.random.default_rng(3)
    frame = pl.DataFrame(with_missing(rng.integers(1, 6, (n, 5)), 0.1), list("abcde"), orient="row")
    frame = frame.with_columns(f=pl.Series(rng.choice(["x", "y", "z", None], n).tolist()))
    order, expected = rng.permutation(n), prepare(frame)[1]
    assert all(len(np.unique(column)) == 5 for column in expected.matrix.T[:5])
    moved = prepare(frame[order].select(*"edfcba"))[1]
    np.testing.assert_allclose(moved.matrix[:, [4, 3, 2, 1, 0, 5, 6, 7]], expected.matrix[order], atol=1e-9)


def test_the_outlier_screen_holds_no_row():
    X = np.random.default_rng(1).normal(size=(200, 2))
    X[-8:] += 30
    prepared = prepare(X)[1]
    screen = find_outliers(prepared).screen
    assert len(screen.far_groups) and cdist(screen.centre + screen.far_groups, prepared.matrix).min() > 1e-3
