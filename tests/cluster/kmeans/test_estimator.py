"""`KMeans` as its users meet it."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from covey import KMeans

X = make_blobs(300, 5, centers=4, random_state=0)[0].round(2)
INITS = ["k-means++", "random", "box"]


def test_reports_what_r_does():
    model = KMeans(4, random_state=0).fit(X)
    groups = [X[model.labels_ == c] for c in range(4)]
    assert model.cluster_sizes_.tolist() == [len(group) for group in groups]
    assert_allclose(model.within_ss_, [group.var(axis=0).sum() * len(group) for group in groups])
    assert model.total_ss_ == pytest.approx(X.var(axis=0).sum() * len(X))
    assert model.between_ss_ + model.inertia_ == pytest.approx(model.total_ss_)
    assert_allclose(model.transform(X), cdist(X, model.cluster_centers_))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)


@pytest.mark.parametrize("algorithm", ["auto", "lloyd", "elkan"])
@pytest.mark.parametrize("init", [*INITS, lambda X, k, random_state: X[random_state.permutation(len(X))[:k]]])
def test_every_start_finds_plain_groups(init, algorithm):
    model = KMeans(4, init=init, n_init=10, algorithm=algorithm, random_state=0).fit(X)
    assert model.cluster_sizes_.tolist() == [75] * 4


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1e9,
        lambda X: X * 1e-9,
        lambda X: X * 1e9,
        lambda X: (X * 100).round().astype(np.int16),
        lambda X: X.astype(np.float32),
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        pd.DataFrame,
    ],
)
def test_offsets_units_types_and_layouts_change_nothing(change):
    changed = change(X)
    before = np.array(changed)
    assert_array_equal(
        KMeans(6, random_state=0).fit_predict(changed), KMeans(6, random_state=0).fit_predict(X)
    )
    assert_array_equal(changed, before)


def test_timestamps():
    times = 1_700_000_000.0 + np.array([[0], [1], [2], [10], [11], [12]])
    model = KMeans(2, n_init=10).fit(times)
    assert model.labels_.tolist() == model.predict(times).tolist() == [0, 0, 0, 1, 1, 1]
    assert model.cluster_centers_.tolist() == [[1_700_000_001], [1_700_000_011]]
    assert model.inertia_ == 4


def test_same_bits_from_the_same_seed():
    noise = np.random.default_rng(1).normal(size=(5000, 4))
    fits = [KMeans(6, random_state=0, n_jobs=n_jobs).fit(noise) for n_jobs in (1, 2, 4)]
    assert len({(fit.cluster_centers_.tobytes(), fit.labels_.tobytes(), fit.inertia_) for fit in fits}) == 1


@pytest.mark.parametrize("init", INITS)
def test_a_row_of_zero_weight_changes_nothing(init):
    for seed in range(10):
        model = KMeans(2, init=init, random_state=seed)
        model.fit([[0], [1], [10], [11], [500]], sample_weight=[1, 1, 1, 1, 0])
        assert_allclose(model.cluster_centers_, [[0.5], [10.5]])
        assert model.inertia_ == pytest.approx(1)


def test_weights_are_repeats():
    weight = np.random.default_rng(0).integers(4, size=len(X))
    weighted = KMeans(4, random_state=0).fit(X, sample_weight=weight)
    repeated = KMeans(4, random_state=1).fit(np.repeat(X, weight, axis=0))
    for name in ("cluster_centers_", "cluster_sizes_", "within_ss_", "total_ss_"):
        assert_allclose(getattr(weighted, name), getattr(repeated, name))


@pytest.mark.parametrize(
    ("table", "k"), [([[3, 4]], 1), (np.ones((9, 2)), 1), (np.eye(4, 50), 4), ([[0], [0], [1]], 2)]
)
def test_degenerate_tables(table, k):
    model = KMeans(k).fit(table)
    assert model.inertia_ == 0
    assert_array_equal(model.cluster_centers_[model.labels_], table)


@pytest.mark.parametrize("init", [*INITS, [[0], [1], [2]]])
def test_fewer_distinct_rows_than_clusters(init):
    with pytest.raises(ValueError, match="only 2 distinct rows"):
        KMeans(3, init=init).fit([[2.1], [2.1], [2.1], [0.7], [0.7], [0.7]])


@pytest.mark.parametrize("algorithm", ["auto", "lloyd"])
def test_stopping_unconverged_warns(algorithm):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = KMeans(20, max_iter=2, algorithm=algorithm, random_state=0).fit(X)
    assert model.n_iter_ == 2


@pytest.mark.parametrize(
    ("options", "table", "message"),
    [
        ({"n_clusters": 0}, X, "n_clusters"),
        ({"n_clusters": 10**12}, X, "only 300 distinct rows"),
        ({"init": "kmeans++"}, X, "Did you mean 'k-means"),
        ({"init": X[:3]}, X, r"shape \(8, 5\)"),
        ({"n_init": 0}, X, "n_init"),
        ({"tol": -1}, X, "tol"),
        ({"algorithm": "hartigan"}, X, "algorithm"),
        ({"n_jobs": 0}, X, "n_jobs"),
        ({}, X * [1, 1, 1, 1, np.nan], "NaN"),
        ({}, X + np.inf, "infinity"),
        ({}, X * 1e200, "Scale the data"),
        ({}, X * 1e-200, "Scale the data"),
        ({"init": "random"}, X * 1e200, "Scale the data"),
        ({"init": "random"}, X * 1e-200, "Scale the data"),
    ],
)
def test_bad_input(options, table, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(table)


def test_new_rows_are_checked():
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    with pytest.raises(ValueError, match="5 features"):
        KMeans().fit(X).predict(X[:, :4])


def test_dask_is_not_imported():
    code = (
        "import sys, covey; covey.KMeans(2).fit([[0], [1]]).predict([[2]]); sys.exit('dask' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
