import numpy as np
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from covey import GaussianMixture
from covey.cluster.mixture import Mixture, fit_mixture, variance_floor

TYPES = ["full", "tied", "diag", "spherical"]
IRIS, SPECIES = load_iris(return_X_y=True)


def same_start(X, k, covariance_type):
    d = X.shape[1]
    unit = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
    return {
        "n_components": k,
        "covariance_type": covariance_type,
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:k],
        "precisions_init": unit.get(covariance_type, np.ones(k)) / X.var(),
        "reg_covar": 1e-3,
    }


@pytest.mark.parametrize("covariance_type", TYPES)
@pytest.mark.parametrize(
    ("n", "d", "k"), [(31, 1, 2), (700, 2, 9), (333, 5, 3), (14_001, 10, 4), (20, 33, 2)]
)
def test_equals_scikit_learn_from_the_same_start(covariance_type, n, d, k):
    X = make_blobs(n, d, centers=k, cluster_std=2.5, random_state=d)[0]
    settings = same_start(X, k, covariance_type)
    ours, theirs = GaussianMixture(**settings).fit(X), sklearn.mixture.GaussianMixture(**settings).fit(X)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bounds_",
    ):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name))
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7, atol=1e-7)
    for method in ("predict", "predict_proba", "score_samples", "score", "aic", "bic"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-9, atol=1e-9)
    assert_allclose(ours.icl(X), theirs.bic(X) - 2 * np.log(theirs.predict_proba(X).max(axis=1)).sum())
    assert (ours.labels_ == theirs.predict(X)).all()


def test_equals_scikit_learn_on_digits():
    X = load_digits().data[:600]
    settings = same_start(X, 5, "full")
    theirs = sklearn.mixture.GaussianMixture(**settings).fit(X)
    assert_allclose(GaussianMixture(**settings).fit(X).covariances_, theirs.covariances_, atol=1e-7)


def test_a_start_from_labels_is_the_mixture_of_the_groups():
    labels = np.where(np.arange(150) % 7 == 0, -1, SPECIES)
    model = fit_mixture(IRIS + 1e6, labels, reg_covar=0.0, max_iter=0).model
    assert_allclose(model.weights, np.bincount(labels + 1)[1:] / (labels >= 0).sum())
    for label in range(3):
        assert_allclose(model.covariances[label], np.cov(IRIS[labels == label].T, ddof=0), atol=1e-9)


def test_shrinkage_draws_each_covariance_towards_the_pooled_one():
    X, labels = (part[20:] for part in load_iris(return_X_y=True))
    own, counts = (
        np.array([np.cov(X[labels == c].T, bias=True) for c in range(3)]),
        np.bincount(labels)[:, None, None],
    )
    pooled = (counts * own).sum(axis=0) / len(X)
    expected = (counts * own + 8 * pooled) / (counts + 8) + 0.1 * np.diag(pooled.diagonal())
    assert_allclose(
        fit_mixture(X, labels, reg_covar=0, max_iter=0, shrinkage=(2, 0.1)).model.covariances, expected
    )


def test_a_distant_start_costs_no_digits():
    X = IRIS + 1e9
    ours = GaussianMixture(
        means_init=np.zeros((1, 4)), precisions_init=[np.eye(4)], weights_init=[1], reg_covar=0
    )
    with pytest.warns(ConvergenceWarning):
        ours.set_params(max_iter=1).fit(X)
    assert_allclose(ours.covariances_[0], np.cov(X.T, ddof=0), rtol=1e-9)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_collinear_columns_in_large_units(covariance_type):
    truth = np.repeat([0, 1], 30)
    t = (np.random.default_rng(0).normal(size=60) + 20 * truth) * 1e6
    labels = GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit_predict(
        np.c_[t, 2 * t, 3 * t]
    )
    assert adjusted_rand_score(truth, labels) == 1


def test_a_constant_column_changes_nothing():
    expected = GaussianMixture(3, random_state=0).fit(IRIS).predict_proba(IRIS)
    X = np.c_[IRIS, np.full(150, 1e9 + 0.1)]
    assert_allclose(GaussianMixture(3, random_state=0).fit(X).predict_proba(X), expected, atol=1e-9)


def test_the_default_floor_follows_each_column():
    X = IRIS * [1e-9, 1, 1e3, 1e9]
    assert_allclose(variance_floor(X), 1e-6 * X.var(axis=0))


def test_an_outlier_or_a_distant_group_does_not_blur_the_others():
    rng = np.random.default_rng(0)
    pair = np.r_[rng.normal(0, 1, (200, 2)), rng.normal(8, 1, (200, 2))]
    for far in (np.full((1, 2), 1e8), rng.normal(1e6, 1, (200, 2))):
        mixture = GaussianMixture(3, means_init=[[0, 0], [8, 8], far[0]]).fit(np.r_[pair, far])
        assert_allclose(mixture.covariances_[0], np.cov(pair[:200].T, ddof=0), atol=0.01)


def test_equal_rows_and_single_rows():
    assert GaussianMixture().fit(np.ones((5, 3))).means_.tolist() == [[1, 1, 1]]
    assert np.isfinite(GaussianMixture(3, random_state=0).fit(np.eye(3)).score(np.eye(3)))


def test_a_row_far_from_everything_has_probabilities():
    assert_allclose(
        GaussianMixture(3, random_state=0).fit(IRIS).predict_proba(np.full((1, 4), 1e200)).sum(), 1
    )


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_finds_separate_groups(init_params):
    X, truth = make_blobs(200, 2, centers=[[0, 0], [9, 9]], random_state=0)
    mixture = GaussianMixture(2, init_params=init_params, n_init=5, tol=1e-9, max_iter=2000, random_state=0)
    assert adjusted_rand_score(truth, mixture.fit_predict(X)) == 1


def test_bic_and_icl_choose_the_true_number():
    X = make_blobs(600, 3, centers=4, random_state=1)[0]
    fits = [GaussianMixture(k, random_state=0).fit(X) for k in range(1, 8)]
    assert np.argmin([fit.bic(X) for fit in fits]) == np.argmin([fit.icl(X) for fit in fits]) == 3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_warm_start_goes_on_where_it_stopped():
    twice = GaussianMixture(3, max_iter=3, tol=0, warm_start=True, random_state=0).fit(IRIS).fit(IRIS)
    assert_allclose(twice.means_, GaussianMixture(3, max_iter=6, tol=0, random_state=0).fit(IRIS).means_)


@pytest.mark.parametrize("covariance_type", TYPES)
def test_samples_follow_the_mixture(covariance_type):
    mixture = GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(IRIS)
    again = fit_mixture(*mixture.sample(40_000), covariance_type, max_iter=0).model
    assert_allclose(again.means, mixture.means_, atol=0.03)
    assert_allclose(again.covariances, mixture.covariances_, atol=0.03)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariance_type": "ful"}, "Did you mean 'full'"),
        ({"reg_covar": -1}, "reg_covar must be at least 0"),
        ({"reg_covar": 0, "n_components": 3}, "singular"),
        ({"weights_init": [0.5]}, "sum to 1"),
        ({"means_init": [[0]]}, r"shape \(1, 2\)"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, "positive definite"),
        ({"precisions_init": [0], "covariance_type": "spherical"}, "positive definite"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**settings).fit([[0, 0], [1, 3], [5, 1]])


def test_a_damaged_mixture_is_refused():
    with pytest.raises(ValueError, match="do not match"):
        Mixture("full", np.ones(2), np.zeros((2, 3)), np.ones((2, 2, 2)))
    with pytest.raises(ValueError, match="2 columns, but the model has 3"):
        Mixture("diag", np.ones(1), np.zeros((1, 3)), np.ones((1, 3))).predict(np.ones((4, 2)))


def test_restarts_explore_other_starts():
    X = load_digits().data[:600]
    once, often = (
        GaussianMixture(10, covariance_type="diag", n_init=n, random_state=0).fit(X) for n in (1, 8)
    )
    assert often.lower_bound_ > once.lower_bound_ + 0.1


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("spread", ["covariances_", "precisions_cholesky_"])
def test_a_mixture_rebuilt_from_its_attributes_predicts(kind, spread):
    X = np.random.default_rng(0).normal(size=(60, 3))
    fitted = sklearn.mixture.GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    rebuilt = GaussianMixture(2, covariance_type=kind)
    for name in ("weights_", "means_", spread):
        setattr(rebuilt, name, getattr(fitted, name).tolist())
    np.testing.assert_allclose(rebuilt.predict_proba(X), fitted.predict_proba(X))
    assert rebuilt._n_parameters() == fitted._n_parameters()
    with pytest.raises(ValueError, match="2 columns"):
        rebuilt.predict(X[:, :2])
