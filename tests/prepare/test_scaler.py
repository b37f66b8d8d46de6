import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from covey import Scaler
from covey.engine.rows import LocalRows
from covey.prepare.scaling import METHODS
from covey.prepare.statistics import columns_of, order_statistics

R = json.loads((Path(__file__).parents[1] / "reference/outliers.json").read_text(encoding="utf-8"))


def table(n=300):
    rng = np.random.default_rng(0)
    skewed = rng.lognormal(size=(n, 2))
    X = np.c_[rng.normal(size=n), skewed[:, 0], -skewed[:, 1], rng.integers(5, size=n), rng.random(n) < 0.05]
    X[rng.random(X.shape) < 0.05] = np.nan
    return X


def test_definitions():
    X = table(50_000)
    mean, low = np.nanmean(X, axis=0), np.nanmin(X, axis=0)
    mad = 1.4826 * stats.median_abs_deviation(X, nan_policy="omit")
    expected = {
        "zscore": stats.zscore(X, ddof=1, nan_policy="omit"),
        "minmax": (X - low) / (np.nanmax(X, axis=0) - low),
        "max": X / np.nanmax(np.abs(X), axis=0),
        "meanad": (X - mean) / np.nanmean(np.abs(X - mean), axis=0),
        "mad": (X - np.nanmedian(X, axis=0)) / np.where(mad > 0, mad, np.nanstd(X, axis=0, ddof=1)),
    }
    for method, Z in expected.items():
        np.testing.assert_allclose(Scaler(method).fit_transform(X), Z, atol=1e-9)
    uncentred = Scaler("zscore", with_mean=False).fit_transform(X)
    np.testing.assert_allclose(uncentred, X / np.nanstd(X, axis=0, ddof=1))


@pytest.mark.parametrize("method", ["zscore", "mad"])
def test_against_r(method):
    for case in R["univariate"].values():
        np.testing.assert_allclose(
            Scaler(method).fit_transform(np.c_[case["x"]]).ravel(), case[method], atol=1e-10
        )


def test_mean_absolute_deviation_is_not_the_median_one():
    assert Scaler("meanad").fit_transform(np.c_[[4, 4, 4, 4, 9]]).ravel().tolist() == [-0.625] * 4 + [2.5]


@pytest.mark.parametrize("method", METHODS)
def test_inverse_and_new_rows(method):
    X = table()
    scaler = Scaler(method).fit(X)
    new = np.r_[X, X * 50 - 20]
    np.testing.assert_allclose(scaler.inverse_transform(scaler.transform(new)), new, atol=1e-9)
    np.testing.assert_array_equal(scaler.transform(X[7:8]), scaler.transform(X)[7:8])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [1, 30])
def test_constant_and_empty_columns(method, n):
    Z = Scaler(method).fit_transform(np.c_[np.full(n, 0.1), np.zeros(n), np.full(n, np.nan)])
    np.testing.assert_array_equal(Z, np.tile([method == "max", 0, np.nan], (n, 1)))


@pytest.mark.parametrize("method", [method for method in METHODS if method != "max"])
@pytest.mark.parametrize(("unit", "offset"), [(1, 1e9), (1e-9, 0), (1e9, 0), (1e200, 0), (1e-200, 0)])
def test_offsets_and_units_change_nothing(method, unit, offset):
    X = table()
    np.testing.assert_allclose(
        Scaler(method).fit_transform(X * unit + offset), Scaler(method).fit_transform(X), atol=1e-5
    )


def test_threads_layouts_and_types_change_nothing():
    X = np.nan_to_num(table(40_000) * 100).round()
    Z = Scaler(n_jobs=1).fit_transform(X)
    for same in (X, np.asfortranarray(X), X.astype(np.float32), X.astype(int), pd.DataFrame(X)):
        np.testing.assert_array_equal(Scaler(n_jobs=3).fit_transform(same), Z)


def test_auto_removes_skew():
    rng = np.random.default_rng(1)
    money = rng.lognormal(6, 1.2, size=(1000, 3))
    X = np.c_[money[:, 0], -money[:, 1], money[:, 2] * (rng.random(1000) < 0.6), rng.exponential(size=1000)]
    Z = Scaler().fit_transform(X)
    assert np.abs(stats.skew(X)).min() > 1.5 and np.abs(stats.skew(Z)).max() < 0.8
    np.testing.assert_allclose([Z.mean(axis=0), Z.std(axis=0, ddof=1) - 1], 0, atol=1e-12)


@pytest.mark.parametrize("sizes", [(900, 100), (700, 300), (100, 900), (600, 150, 100, 80, 70)])
def test_auto_leaves_separate_groups_alone(sizes):
    x = np.repeat(10.0 * np.arange(len(sizes)), sizes) + np.random.default_rng(2).normal(size=1000)
    np.testing.assert_allclose(
        Scaler().fit_transform(x[:, None]).ravel(), stats.zscore(x, ddof=1), atol=1e-12
    )


def test_auto_is_not_misled_by_a_wild_value_or_a_rare_flag():
    x = np.random.default_rng(3).normal(size=1000)
    Z = Scaler().fit_transform(np.c_[np.r_[1e9, x[1:]], np.arange(1000) < 10])
    assert Z[1:, 0].std(ddof=1) == pytest.approx(1)
    assert np.ptp(Z[:, 1]) == pytest.approx(2)


def test_bad_input():
    with pytest.raises(ValueError, match="1e300"):
        Scaler("zscore").fit([[1e308], [-1e308], [1e308], [1e308]])
    with pytest.raises(ValueError, match="Did you mean 'zscore'"):
        Scaler("z-score").fit([[1.0]])
    with pytest.raises(ValueError, match="infinity"):
        Scaler().fit([[1.0], [np.inf]])


@pytest.mark.parametrize("method", METHODS)
def test_dask_is_exact_and_lazy(method):
    da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")
    X = table()
    local = Scaler(method).fit(X)
    for lazy in (da.from_array(X, chunks=((100, 0, 200), 2)), dd.from_pandas(pd.DataFrame(X), npartitions=2)):
        scaler = Scaler(method).fit(lazy)
        Z = scaler.transform(lazy)
        assert isinstance(Z, da.Array)
        np.testing.assert_allclose(Z.compute(), local.transform(X), atol=1e-12)
        np.testing.assert_allclose(scaler.inverse_transform(Z).compute(), X, atol=1e-12)
        np.testing.assert_array_equal(scaler.scaling_.log_scale, local.scaling_.log_scale)


@pytest.mark.parametrize("kind", ["skewed", "wild", "rounded", "sorted", "rarely_known", "rare_flag", "tiny"])
def test_order_statistics_of_a_long_column_are_exact(kind):
    rng = np.random.default_rng(4)
    x = rng.normal(size=50_000)
    x = {
        "skewed": np.where(x > 2, np.nan, -np.exp(3 * x)),
        "wild": np.r_[1e299, -1e299, x],
        "rounded": x.round(1),
        "sorted": np.sort(x),
        "rarely_known": np.where(np.arange(len(x)) % 1000 == 7, x, np.nan),
        "rare_flag": np.sign(x) * (np.arange(len(x)) % 1000 == 7),
        "tiny": x * 1e-320,
    }[kind]
    X = np.c_[x[::-1], x]
    ranks = np.linspace(0, np.count_nonzero(x == x) - 1, 201).astype(int)
    found = order_statistics(LocalRows(X, np.ones(len(X))), columns_of, np.arange(2), np.array([ranks] * 2))
    np.testing.assert_array_equal(found, [np.sort(x)[ranks]] * 2)
    np.testing.assert_array_equal(X[:, 1], x)
