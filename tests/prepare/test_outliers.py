import json
from pathlib import Path

import numpy as np
import pytest

from covey.prepare import generalized_esd, grubbs, iqr_outliers, pcout, robust_mahalanobis, robust_z
from covey.prepare.classical import adaptive_cutoff
from covey.prepare.outliers import find_outliers
from covey.prepare.preparation import fit_preparation
from covey.tables.read import load_table

R = json.loads((Path(__file__).parents[1] / "reference/outliers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", R["univariate"].values(), ids=R["univariate"])
def test_one_variable_against_r(case):
    x = np.array(case["x"])
    found = grubbs(x)
    assert (found.statistic, found.pvalue) == pytest.approx(
        (case["statistic"], min(1, 2 * case["one_sided"]))
    )
    assert found.index == np.abs(case["zscore"]).argmax()
    np.testing.assert_allclose(robust_z(x).scores, case["mad"], atol=1e-10)
    first, third = case["quartiles"]
    assert iqr_outliers(x).upper == pytest.approx(third + 1.5 * (third - first))
    assert grubbs(x * 1e-9).statistic == pytest.approx(grubbs(x + 1e9).statistic)


def test_grubbs_edges():
    assert grubbs(np.arange(1, 31)).pvalue == 1
    assert (grubbs([0.1] * 30).statistic, grubbs([0.1] * 30).pvalue) == (0, 1)
    assert grubbs([np.nan, 1, 1, 1, 9]).index == 4 and grubbs([1, 1, 1, 9]).pvalue < 1e-12
    for bad in ([1, 2], [1, 2, np.inf], np.ones((3, 2))):
        with pytest.raises(ValueError):
            grubbs(bad)


def test_esd_finds_outliers_that_mask_each_other():
    x = np.r_[np.random.default_rng(0).normal(size=20), 7, 7.1, 7.2, 7.3]
    found = generalized_esd(x, 6)
    assert grubbs(x).pvalue > 0.05 and found.flagged.nonzero()[0].tolist() == [20, 21, 22, 23]
    # Each step is Grubbs's test on what is left, so at that test's p-value the statistic is just critical.
    rest = grubbs(np.delete(x, found.indices[:3]))
    assert generalized_esd(x, 6, alpha=rest.pvalue).critical[3] == pytest.approx(rest.statistic)


@pytest.mark.parametrize("case", R["mahalanobis"].values(), ids=R["mahalanobis"])
def test_robust_distances_against_r(case):
    X, squared = np.array(case["X"]), np.array(case["squared"])
    assert adaptive_cutoff(squared, X.shape[1], 0.025) == pytest.approx(float(case["cutoff"]))
    found = robust_mahalanobis(X)
    assert np.corrcoef(found.distances, np.sqrt(squared))[0, 1] > 0.97
    # The two search for the covariance at random, and R also corrects it for small samples. So they may
    # differ on a row near the cut-off, but not on one that R puts well outside it or well inside.
    assert found.flagged[squared > 2 * float(case["cutoff"])].all()
    assert not found.flagged[squared < X.shape[1] + np.sqrt(2 * X.shape[1])].any()


def test_robust_distances_with_ten_rows_a_column():
    samples = np.random.default_rng(0).normal(size=(4, 120, 12))
    assert np.mean([robust_mahalanobis(X).flagged for X in samples]) < 0.03
    samples[0, :12] += 2
    assert robust_mahalanobis(samples[0]).flagged[:12].all()


def test_robust_distances_on_hard_input():
    X = np.array(R["mahalanobis"]["shifted"]["X"])
    expected = robust_mahalanobis(X)
    assert expected.flagged[:15].all()
    for same in (X + 1e9, X * 1e-9, X * [1e9, 1, 1e-9], np.c_[X, np.ones(150)]):
        np.testing.assert_allclose(robust_mahalanobis(same).distances, expected.distances, rtol=1e-4)
    np.testing.assert_allclose(robust_mahalanobis(X[::-1]).distances[::-1], expected.distances)
    assert robust_mahalanobis(np.c_[X, X.sum(axis=1)]).flagged[:15].all()
    assert robust_mahalanobis(np.r_[X, [[1e9, 0, 0], [np.nan, 0, 0]]]).flagged[-2:].tolist() == [True, False]
    for bad in (X[:5], np.c_[X, np.arange(150) < 5]):
        with pytest.raises(ValueError, match="pcout"):
            robust_mahalanobis(bad)


@pytest.mark.parametrize("case", R["pcout"].values(), ids=R["pcout"])
def test_pcout_against_r(case):
    found = pcout(case["X"])
    np.testing.assert_allclose(found.location_weights, case["location"], atol=1e-8)
    np.testing.assert_allclose(found.scatter_weights, case["scatter"], atol=1e-8)
    np.testing.assert_allclose(found.weights, case["weights"], atol=1e-8)
    assert found.flagged.tolist() == case["flagged"]


def screened(X, scale="auto"):
    table = load_table(X)
    prepared = fit_preparation(table, scale=scale)[0].transform(table)
    mask, screen, *_ = find_outliers(prepared)
    rows = np.arange(0, len(X), 3)
    np.testing.assert_array_equal(screen.flag(table.take(rows), prepared.take(rows)), mask[::3])
    return mask.nonzero()[0].tolist()


@pytest.mark.parametrize("d", [1, 2, 10, 100])
@pytest.mark.parametrize("n", [40, 1000])
def test_the_screen_flags_the_extreme_rows_only(n, d):
    X = np.random.default_rng(0).normal(size=(n, d)) + 6 * (np.arange(n) % 2)[:, None]
    assert screened(X) == []
    X[3], X[7, 0] = -40, 1e6
    assert screened(X) == screened(X * 1e-9) == screened(X + 1e9, "none") == [3, 7]


@pytest.mark.parametrize(("n", "small"), [(200, 8), (1000, 10), (60_000, 2500)])
@pytest.mark.parametrize("d", [2, 16])
def test_the_screen_spares_a_small_far_cluster(n, small, d):
    X = np.random.default_rng(1).normal(size=(n, d))
    X[-small:] += 30
    X[0] -= 30
    assert screened(X) == [0]


def test_ignored_rows_take_no_part_in_the_screen():
    X = np.random.default_rng(3).normal(size=(400, 2))
    X[:20], X[30], X[-10:] = 500, -30, X[-10:] + 30
    table = load_table(X)
    found = find_outliers(fit_preparation(table, scale="none")[0].transform(table), np.arange(400) < 20)
    assert found.mask.nonzero()[0].tolist() == [30] and found.far.tolist() == [30, *range(390, 400)]
    assert set().union(*found.isolated.values()) == set(range(390, 400)) and found.telling


def test_the_screen_spares_rings_skew_and_ties():
    rng = np.random.default_rng(2)
    angle = rng.uniform(0, 7, 2000)
    assert screened(np.c_[np.cos(angle), np.sin(angle)]) == []
    assert screened(np.repeat([[0.5, 1.5], [7.5, 2.5]], [97, 3], axis=0)) == []
    money = rng.lognormal(0, 1.5, size=(5000, 10))
    assert len(screened(money)) < 10 and len(screened(money, "none")) <= 250
