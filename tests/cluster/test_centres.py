"""What mixtures, fuzzy c-means and overlapping k-means must all do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

from covey import FuzzyCMeans, GaussianMixture, OverlappingKMeans

pytestmark = pytest.mark.parametrize("method", [GaussianMixture, FuzzyCMeans, OverlappingKMeans])
X = np.round(make_blobs(300, 3, centers=3, cluster_std=2.5, random_state=0)[0] * 64)


def from_centres(method, centres, **settings):
    return method(
        len(centres), **{"means_init" if method is GaussianMixture else "init": centres}, **settings
    )


def centres_of(fit):
    return fit.means_ if isinstance(fit, GaussianMixture) else fit.cluster_centers_


@pytest.mark.parametrize(
    "changed",
    [X * 1e-9, X * 1e9, X + 1.7e9, X.astype(int), np.asfortranarray(X, np.float32), X.repeat(2, 1)[:, ::2]],
)
def test_units_offsets_and_layouts_change_no_membership(method, changed):
    expected = method(3, random_state=0).fit(X).model_.memberships(X)
    assert_allclose(method(3, random_state=0).fit(changed).model_.memberships(changed), expected, atol=1e-6)


def test_row_order_changes_nothing(method):
    assert_allclose(*(centres_of(from_centres(method, X[:3]).fit(rows)) for rows in (X, X[::-1])))


def test_the_same_bits_on_any_number_of_threads(method):
    big = make_blobs(40_000, 6, centers=4, cluster_std=3, random_state=0)[0]
    assert_array_equal(*(centres_of(method(4, random_state=0, n_jobs=n).fit(big)) for n in (1, 3)))


def test_a_weight_counts_as_that_many_rows(method):
    weight = np.arange(300) % 3
    weighted = from_centres(method, X[:3]).fit(X, sample_weight=weight)
    assert_allclose(
        centres_of(weighted), centres_of(from_centres(method, X[:3]).fit(X.repeat(weight, axis=0)))
    )


@pytest.mark.parametrize("seed", range(5))
def test_an_outlier_without_weight_changes_nothing(method, seed):
    fit = method(2, random_state=seed).fit([[0], [1], [10], [11], [500]], sample_weight=[1, 1, 1, 1, 0])
    assert_allclose(sorted(centres_of(fit).ravel()), [0.5, 10.5], atol=1e-3)


def test_bad_tables_are_refused(method):
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        method(3).fit([[2], [2], [2], [7], [7], [7]])
    with pytest.raises(ValueError, match="infinity"):
        method(1).fit([[2], [np.inf]])
    with pytest.raises(ValueError, match="too large"):
        from_centres(method, [[0.0]]).fit([[-1e200], [1e200]])


def test_one_row(method):
    assert method(1).fit([[3, 4]]).labels_.tolist() == [0]


@pytest.mark.usefixtures("dask_client")
def test_dask_gives_the_local_answer_lazily(method):
    da = pytest.importorskip("dask.array")
    lazy = da.from_array(X, chunks=((100, 0, 163, 37), (2, 1)))
    local, fit = from_centres(method, X[:3]).fit(X), from_centres(method, X[:3]).fit(lazy)
    assert_allclose(centres_of(fit), centres_of(local), rtol=1e-9)
    assert_array_equal(fit.labels_.compute(), local.labels_)
    assert_array_equal(fit.predict(lazy).compute(), local.labels_)
    memberships = fit.predict_proba(lazy) if method is GaussianMixture else fit.memberships_
    assert_allclose(memberships.compute(), local.model_.memberships(X), atol=1e-9)
    assert len(set(method(3, random_state=0).fit_predict(lazy).compute())) == 3
