import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics as peer

import covey
from covey import metrics
from tests.naive import indices as naive

SCORES = [
    metrics.silhouette_score,
    metrics.dunn_score,
    metrics.calinski_harabasz_score,
    metrics.davies_bouldin_score,
]


def table(n, d=3, k=4):
    rng = np.random.default_rng(n)
    labels = rng.integers(k, size=n)
    return rng.normal(scale=3, size=(k, d))[labels] + rng.normal(size=(n, d)), labels


@pytest.mark.parametrize(
    ("n", "d", "k"), [(9, 1, 2), (257, 3, 130), (700, 40, 5), (2305, 2, 100), (2305, 2, 900), (8300, 2, 7)]
)
def test_agrees_with_scikit_learn(n, d, k):
    X, labels = table(n, d, k)
    assert metrics.silhouette_samples(X, labels) == pytest.approx(
        peer.silhouette_samples(X, labels), abs=1e-7
    )
    assert metrics.calinski_harabasz_score(X, labels) == pytest.approx(
        peer.calinski_harabasz_score(X, labels)
    )
    assert metrics.davies_bouldin_score(X, labels) == pytest.approx(peer.davies_bouldin_score(X, labels))


@pytest.mark.parametrize(
    ("metric", "params"), [("cityblock", {}), ("cosine", {}), ("chebyshev", {}), ("minkowski", {"p": 3})]
)
def test_other_metrics_and_precomputed_distances(metric, params):
    X, labels = table(60)
    condensed = pdist(X, metric, **params)
    expected = naive.from_distances(squareform(condensed), labels)
    for score, name in ((metrics.silhouette_score, "silhouette"), (metrics.dunn_score, "dunn")):
        assert score(X, labels, metric=metric, **params) == pytest.approx(expected[name])
        assert score(condensed, labels, metric="precomputed") == pytest.approx(expected[name])
        assert score(squareform(condensed), labels, metric="precomputed") == pytest.approx(expected[name])


def test_mixed_frame_with_missing_values():
    frame = pl.DataFrame({"x": [0, 1, None, 9, 8, 7], "kind": list("aabbba"), "y": [1, 2, 1, 5, 6, 9]})
    labels = np.array(list("uuuvvv"))
    expected = naive.silhouettes(squareform(covey.pdist(frame, "gower")), labels)
    assert metrics.silhouette_samples(frame, labels, metric="gower") == pytest.approx(expected)


@pytest.mark.parametrize(("n", "count"), [(500, 8), (2100, 2)])
def test_many_labelings_in_one_pass(n, count):
    X, _ = table(n)
    rng = np.random.default_rng(0)
    labelings = [rng.integers(-(at % 2), 2 + at, size=n) for at in range(count)]
    *found, one_cluster, all_noise = metrics.silhouettes(X, [*labelings, np.zeros(n), np.full(n, -1)])
    for widths, labels in zip(found, labelings, strict=True):
        kept = labels >= 0
        assert widths[kept] == pytest.approx(peer.silhouette_samples(X[kept], labels[kept]), abs=1e-9)
        assert np.isnan(widths[~kept]).all()
    assert np.isnan([one_cluster, all_noise]).all()


@pytest.mark.parametrize("n", [900, 3000])
def test_threads_change_no_bit(n):
    X, labels = table(n)
    one, two, five = (metrics.silhouette_samples(X, labels, n_jobs=n_jobs) for n_jobs in (1, 2, 5))
    assert np.array_equal(one, two) and np.array_equal(one, five)


@pytest.mark.parametrize("score", SCORES)
def test_offsets_units_layouts_and_row_order(score):
    X, labels = table(120)
    X = np.round(X * 16)
    expected = pytest.approx(score(X, labels), rel=1e-12)
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for same in (X + 1.7e9, X * 1e-9, X * 1e9, X.astype(np.float32), X.astype(int), X.T.copy().T, strided):
        assert score(same, labels) == expected
    assert score(X[::-1], labels[::-1]) == expected
    assert score(pl.DataFrame(X), [f"group {label}" for label in labels]) == expected


@pytest.mark.parametrize("score", SCORES)
def test_noise_is_left_out(score):
    X, labels = table(80)
    labels[::5] = -1
    assert score(X, labels) == pytest.approx(score(X[labels >= 0], labels[labels >= 0]))


def test_known_answers():
    timestamps = 1.7e9 + np.array([[0], [1], [2], [10], [11], [12]])
    assert metrics.silhouette_score(timestamps, [0, 0, 0, 1, 1, 1]) == pytest.approx(0.8656565656565657)
    assert metrics.silhouette_score([[0], [2], [10]], [0, 0, 1]) == pytest.approx(0.5166666666666667)
    noisy = [0, 0, 1, 1, -1, -1]
    assert metrics.silhouette_score([[0], [1], [10], [11], [-40], [60]], noisy) == pytest.approx(0.8997493734)
    assert metrics.noise_share(noisy) == pytest.approx(1 / 3)


@pytest.mark.filterwarnings("error")
def test_degenerate_partitions_get_the_limit():
    halves = [0, 0, 0, 1, 1, 1]
    assert metrics.davies_bouldin_score([[-1], [1], [-5], [5]], [0, 0, 1, 1]) == np.inf
    for low, high in ((2, 7), (0.1, 0.7)):
        assert [score([[low]] * 3 + [[high]] * 3, halves) for score in SCORES] == [1, np.inf, np.inf, 0]
    assert [score(np.full((6, 2), 0.1), halves) for score in SCORES] == [0, 0, 0, np.inf]


@pytest.mark.parametrize(
    ("spread", "function"),
    [("rms", lambda part: np.sqrt(part.var(axis=0).sum())), ("pairwise", lambda part: pdist(part).mean())],
)
def test_davies_bouldin_variants(spread, function):
    X, labels = table(70)
    expected = naive.davies_bouldin(X, labels, function)
    assert metrics.davies_bouldin_score(X, labels, spread=spread) == pytest.approx(expected)


def test_sampled_silhouette():
    X, labels = table(2000)
    first, again, other = (
        metrics.silhouette_score(X, labels, sample_size=500, random_state=seed) for seed in (0, 0, 1)
    )
    assert first == again != other
    assert first == pytest.approx(metrics.silhouette_score(X, labels), abs=0.03)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(
    ("first", "labels", "message"),
    [
        (0, [0, 0, 0, 0], "at least 2 clusters"),
        (0, [0, 1, 2, 3], "fewer clusters than rows"),
        (0, [0, 0, -1, -1], "at least 2 clusters"),
        (0, [0, 1, 1], "3 labels for 4 rows"),
        (np.inf, [0, 0, 1, 1], "infinity"),
        (np.nan, [0, 0, 1, 1], "NaN"),
    ],
)
def test_bad_input(score, first, labels, message):
    with pytest.raises(ValueError, match=message):
        score([[first], [1], [5], [6]], labels)


def test_separation_of_each_cluster():
    line = np.array([0, 1, 9, 10, 21, 22, 40, 44, 48, 49, 53, 57, 200, -9])[:, None]
    found = metrics.cluster_separation(line, [5, 5, 5, 5, 6, 6, 7, 7, 7, 8, 8, 8, 9, -1])
    assert found.clusters.tolist() == [5, 6, 7, 8, 9]
    assert found.sizes.tolist() == [4, 2, 3, 3, 1]
    assert found.neighbour.tolist() == [6, 5, 8, 7, 8]
    assert found.gap.tolist() == [11, 11, 1, 1, 143]
    assert found.diameter.tolist() == [10, 1, 8, 8, 0]
    assert found.misplaced.tolist() == [0, 0, 1 / 3, 1 / 3, 0]
    assert found.isolated.tolist() == found.well_separated.tolist() == [True, True, False, False, False]


def test_a_seeded_sample_is_scikit_learns():
    X, labels = table(200)
    expected = peer.silhouette_score(X, labels, metric="manhattan", sample_size=50, random_state=3)
    found = metrics.silhouette_score(X, labels, "manhattan", sample_size=50, random_state=3)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("score", SCORES)
def test_values_too_small_to_square_are_refused(score):
    X, labels = table(20)
    with pytest.raises(ValueError, match="too small"):
        score(X * 1e-170, labels)
