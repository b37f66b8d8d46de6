import numpy as np
import pytest
from sklearn import metrics as peer

from covey import metrics
from tests.naive.indices import pair_jaccard

SHARED = ["rand_score", "adjusted_rand_score", "fowlkes_mallows_score", "normalized_mutual_info_score"]
SHARED += [f"{name}_score" for name in ("adjusted_mutual_info", "homogeneity", "completeness", "v_measure")]


@pytest.mark.parametrize("name", [*SHARED, "mutual_info_score"])
@pytest.mark.parametrize(("n", "ka", "kb"), [(2, 2, 2), (50, 3, 7), (300, 200, 250), (40, 1, 4), (40, 1, 1)])
def test_agrees_with_scikit_learn(name, n, ka, kb):
    rng = np.random.default_rng(n)
    a, b = rng.integers(ka, size=n) - 1, rng.integers(kb, size=n) * 10**12
    assert getattr(metrics, name)(a, b) == pytest.approx(getattr(peer, name)(a, b), abs=1e-12)


@pytest.mark.parametrize("name", SHARED)
@pytest.mark.parametrize(("a", "b"), [([0], [0]), ([0, 1, 2], [5, 4, 3]), ([0, 0, 0], [0, 1, 2])])
def test_degenerate_partitions(name, a, b):
    assert getattr(metrics, name)(a, b) == getattr(peer, name)(a, b)


@pytest.mark.parametrize("average", ["min", "max", "geometric"])
def test_averages_of_mutual_information(average):
    a, b = np.random.default_rng(0).integers([[3], [6]], size=(2, 80))
    expected = peer.normalized_mutual_info_score(a, b, average_method=average)
    assert metrics.normalized_mutual_info_score(a, b, average_method=average) == pytest.approx(expected)


@pytest.mark.parametrize("kind", [np.int8, np.uint8, np.float32, str, object])
def test_pair_jaccard_on_labels_of_any_type(kind):
    a, b = np.random.default_rng(0).choice([0, 3, 127], size=(2, 90))
    assert metrics.pair_jaccard_score(a.astype(kind), list(b)) == pytest.approx(pair_jaccard(a, b))


def test_pair_counts_do_not_overflow():
    i = np.arange(200_000)
    a, b = (i >= 100_000).astype("int32"), (i >= 120_000).astype("int32")
    assert metrics.rand_score(a, b) == pytest.approx(0.8199990999955, rel=1e-13)
    assert metrics.adjusted_rand_score(a, b) == pytest.approx(0.6399982719830655, rel=1e-13)
    assert metrics.fowlkes_mallows_score(a, b) == pytest.approx(0.823686040232872, rel=1e-13)
    assert metrics.pair_jaccard_score(a, b) == pytest.approx(0.6999974999791665, rel=1e-13)


def test_many_labels_need_no_square_table():
    i = np.arange(400_000)
    assert metrics.pair_jaccard_score(i // 2, i // 4) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("a", "message"),
    [([0, 1], "same rows"), ([0, np.nan, 1], "missing"), (["a", None, "b"], "missing"), (np.eye(3), "shape")],
)
def test_bad_labels(a, message):
    with pytest.raises(ValueError, match=message):
        metrics.adjusted_rand_score(a, [0, 1, 1])


@pytest.mark.parametrize("average", ["min", "max", "geometric", "arithmetic"])
def test_adjusted_mutual_information_of_many_rows(average):
    rng = np.random.default_rng(0)
    a = rng.geometric(0.3, 20_000)
    b = np.where(rng.random(20_000) < 0.02, a, rng.geometric(0.5, 20_000))
    expected = peer.adjusted_mutual_info_score(a, b, average_method=average)
    assert metrics.adjusted_mutual_info_score(a, b, average_method=average) == pytest.approx(expected)


def test_contingency_tables_and_the_weight_of_completeness():
    a, b = list("bacabbca"), [7, -1, 7, 2, 2, 7, 7, -1]
    table = peer.cluster.contingency_matrix(a, b)
    np.testing.assert_array_equal(metrics.contingency_matrix(a, b), table, strict=True)
    np.testing.assert_array_equal(metrics.contingency_matrix(a, b, eps=0.5), table + 0.5)
    np.testing.assert_array_equal(metrics.contingency_matrix(a, b, sparse=True).toarray(), table)
    assert metrics.mutual_info_score(None, None, contingency=table) == pytest.approx(
        peer.mutual_info_score(a, b)
    )
    assert metrics.v_measure_score(a, b, beta=3) == pytest.approx(peer.v_measure_score(a, b, beta=3))
