"""What every estimator promises: scikit-learn's checks, and the same partition however the rows arrive."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import covey

# Some checks fit four distinct rows, and more clusters than distinct rows is an error here.
K = 3
DETERMINISTIC = [
    covey.KMedoids(K, method="pam"),
    *(covey.AgglomerativeClustering(K, linkage=name) for name in ("ward", "single", "average", "centroid")),
    covey.Genie(K),
    covey.Genie(K, cut="lumbermark"),
    covey.DBSCAN(),
    covey.HDBSCAN(),
    covey.GraphClustering(),
    covey.MeanShift(),
]
SEEDED = [
    estimator(K, random_state=0)
    for estimator in (
        covey.KMeans,
        covey.MiniBatchKMeans,
        covey.BisectingKMeans,
        covey.KPrototypes,
        covey.GaussianMixture,
        covey.LatentClasses,
        covey.FuzzyCMeans,
        covey.OverlappingKMeans,
        covey.RuleClustering,
    )
] + [covey.KMedoids(K, method="fasterpam", random_state=0), covey.LVQ(random_state=0)]
SEEDED += [
    covey.SpectralClustering(K, affinity="nearest_neighbors", random_state=0),
    covey.Leiden(random_state=0),
]

ALL = [*DETERMINISTIC, *SEEDED, covey.OPTICS()]  # OPTICS starts from the first row

every_estimator = pytest.mark.parametrize("estimator", ALL, ids=repr)


# scikit-learn excuses its own two from these checks as well.
BY_CHANCE = {
    estimator: dict.fromkeys(
        [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
        "Repeated rows change the random draws, on which the fit depends.",
    )
    for estimator in (covey.MiniBatchKMeans, covey.BisectingKMeans)
}


@parametrize_with_checks(
    [*ALL, covey.Scaler()], expected_failed_checks=lambda estimator: BY_CHANCE.get(type(estimator), {})
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


ESTIMATORS = [
    found
    for found in map(covey.__getattr__, covey.__all__)
    if isinstance(found, type) and hasattr(found, "fit")
]
FEW_DISTINCT = "It fits 4 distinct rows, and the default of 8 clusters is then an error, not a warning."
EXPECTED_FAILURES = {
    estimator: dict.fromkeys(
        ["check_sample_weights_shape", "check_sample_weights_not_overwritten"], FEW_DISTINCT
    )
    | BY_CHANCE.get(estimator, {})
    for estimator in (covey.KMeans, covey.KPrototypes, *BY_CHANCE)
}


@parametrize_with_checks(
    [estimator() for estimator in ESTIMATORS],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES.get(type(estimator), {}),
    xfail_strict=True,
)
def test_scikit_learn_checks_at_default_parameters(estimator, check):
    check(estimator)


def table(seed, n=150):
    """Touching groups, in multiples of 2**-10, so that an offset and float32 both keep every value."""
    rng = np.random.default_rng(seed)
    d, y = rng.integers(2, 6), np.arange(n) % K
    return np.round((rng.normal(size=(n, d)) + rng.normal(0, 3, (K, d))[y]) * 1024) / 1024, y


def partition(estimator, X, y, **params):
    return clone(estimator).set_params(**params).fit(X, y).labels_


def assert_same(a, b):
    assert adjusted_rand_score(a, b) == 1
    np.testing.assert_array_equal(a < 0, b < 0)


@every_estimator
@pytest.mark.parametrize("seed", range(3))
def test_offset_unit_type_and_layout_change_no_partition(estimator, seed):
    X, y = table(seed)
    expected = partition(estimator, X, y)
    read_only = X.copy()
    read_only.flags.writeable = False
    forms = X + 1.7e9, X * 1e-9, X * 1e9, X.astype(np.float32), (X * 1024).astype(np.int32)
    for form in (*forms, np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], read_only):
        before = form.copy()
        assert_same(partition(estimator, form, y), expected)
        np.testing.assert_array_equal(form, before)


@pytest.mark.parametrize("estimator", DETERMINISTIC, ids=repr)
@pytest.mark.parametrize("seed", range(3))
def test_row_order_changes_no_deterministic_partition(estimator, seed):
    X, y = table(seed)
    order = np.random.default_rng(seed).permutation(len(X))
    assert_same(partition(estimator, X[order], y), partition(estimator, X, y)[order])


@every_estimator
def test_threads_and_pickling_change_no_label(estimator):
    X, y = table(0, n=2500)
    one, three = (clone(estimator).set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one.labels_, three.labels_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(one)).predict(X + 0.1), three.predict(X + 0.1))


@every_estimator
def test_columns_are_matched_by_name(estimator):
    X, y = table(0)
    frame = pd.DataFrame(X).add_prefix("c")
    model = clone(estimator).fit(frame, y)
    shuffled = frame.assign(note="text").iloc[:, ::-1]
    for new in (shuffled, pl.DataFrame(shuffled.to_dict("list")), X):
        np.testing.assert_array_equal(model.predict(new), model.predict(frame))
    with pytest.raises(ValueError, match="c1"):
        model.predict(shuffled.drop(columns="c1"))


@every_estimator
def test_unnamed_frames_sparse_rows_and_masks(estimator):
    X, y = table(0)
    expected, tags = partition(estimator, X, y), get_tags(estimator).input_tags
    assert_same(partition(estimator, pd.DataFrame(X), y), expected)
    if tags.sparse:
        assert_same(partition(estimator, sparse.csr_matrix(X), y), expected)
    masked = np.ma.masked_greater(np.where(X[0, 0] == X, 1e6, X), 1e5)
    if tags.allow_nan:
        assert_same(partition(estimator, masked, y), partition(estimator, masked.filled(np.nan), y))
    else:
        with pytest.raises(ValueError, match="NaN"):
            partition(estimator, masked, y)


# OPTICS reaches the first copy of a row from farther off than the rest, so a valley can start between them.
@pytest.mark.parametrize("estimator", DETERMINISTIC + SEEDED, ids=repr)
def test_equal_rows_share_a_cluster(estimator):
    X, y = table(1, n=60)
    labels = partition(estimator, np.tile(X, (3, 1)), np.tile(y, 3)).reshape(3, -1)
    assert (labels == labels[0]).all()


@every_estimator
@pytest.mark.parametrize("shape", [(40, 1), (12, 200)], ids=["one column", "more columns than rows"])
def test_odd_shapes_get_a_label_for_each_row(estimator, shape):
    labels = partition(estimator, np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % K)
    assert labels.shape == shape[:1] and labels.dtype.kind == "i" and labels.min() >= -1


@every_estimator
@pytest.mark.parametrize("n", [1, 30], ids=["one row", "all rows equal"])
def test_one_distinct_row_is_one_group_or_an_error_that_says_so(estimator, n):
    X, y = np.full((n, 2), 0.1), np.arange(n) % K
    if {"n_clusters", "n_components"} & set(estimator.get_params()):
        with pytest.raises(ValueError, match=r"1 distinct row|1 sample"):
            partition(estimator, X, y)
    elif n > 1 and not isinstance(estimator, covey.LVQ):
        assert len(set(partition(estimator, X, y))) == 1


@pytest.mark.parametrize("estimator", SEEDED, ids=repr)
@pytest.mark.parametrize("seed", [-1, 0.5, "a"])
def test_a_bad_seed_is_named(estimator, seed):
    with pytest.raises(ValueError, match="random_state"):
        partition(estimator, *table(0), random_state=seed)


# ruff: disable[NPY002]
def outcomes(function):
    """The results under NumPy's global seeds 0 to 3, and under the same seeds again."""
    state, results = np.random.get_state(), []
    for seed in [*range(4)] * 2:
        np.random.seed(seed)
        results.append(pickle.dumps(function()))
    np.random.set_state(state)
    return results[:4], results[4:]


NOISE = np.random.default_rng(0).random((90, 3))
CLASSES = np.arange(90) % K


@pytest.mark.parametrize(
    "estimator", [e() for e in ESTIMATORS if "random_state" in e().get_params()], ids=repr
)
def test_the_global_seed_governs_an_estimator_without_one(estimator):
    def fit():
        labels = partition(estimator, NOISE, CLASSES, random_state=None)
        return labels.tolist(), np.random.random()

    first, again = outcomes(fit)
    assert first == again
    assert pickle.loads(first[0])[1] != np.random.RandomState(0).random()  # the fit drew from it


# ruff: enable[NPY002]


@pytest.mark.parametrize(
    "function",
    [
        lambda **seed: covey.metrics.silhouette_score(NOISE, CLASSES, sample_size=30, **seed),
        lambda **seed: covey.stability(NOISE, covey.KMeans(K), 2, **seed).resamples,
        lambda **seed: (
            covey.choose_k(NOISE, covey.KMeans(), [2], indices="dunn", sample_size=30, **seed).values
        ),
        lambda **seed: covey.selection.prediction_strength(NOISE, covey.KMeans(), [K], n_splits=1, **seed),
        lambda **seed: covey.selection.column_stability(NOISE, covey.KMeans(algorithm="lloyd"), **seed),
        lambda **seed: covey.GaussianMixture(**seed).fit(NOISE).sample(2),
    ],
)
def test_the_global_seed_governs_a_function_without_one(function):
    first, again = outcomes(lambda: function(random_state=None))
    assert first == again and len(set(first)) > 1


@every_estimator
def test_a_lazy_frame_is_told_to_be_collected(estimator):
    X, y = table(0)
    with pytest.raises(ValueError, match="collect"):
        partition(estimator, pl.LazyFrame(X), y)


def test_rows_that_a_model_keeps_are_as_given_whatever_held_them():
    X = table(0)[0]
    for form in (sparse.coo_array(X), pd.DataFrame(X), pl.DataFrame(X), X.tolist()):
        core, dense = covey.DBSCAN().fit(form), covey.HDBSCAN(store_centers="medoid")
        np.testing.assert_array_equal(core.components_, X[core.core_sample_indices_])
        np.testing.assert_array_equal(clone(dense).fit(form).medoids_, dense.fit(X).medoids_)


@every_estimator
def test_infinity_is_refused(estimator):
    X, y = table(0)
    X[3, 1] = np.inf
    if isinstance(estimator, covey.HDBSCAN):  # it sets the row aside instead, as scikit-learn's does
        assert np.flatnonzero(partition(estimator, X, y) == -2).tolist() == [3]
        return
    with pytest.raises(ValueError, match=r"(?i)inf"):
        partition(estimator, X, y)
