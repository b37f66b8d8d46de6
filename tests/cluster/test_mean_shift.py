import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import cluster
from sklearn.datasets import make_blobs

from covey import MeanShift

X = make_blobs(130, 3, centers=4, random_state=0)[0]


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"bandwidth": 1.2, "cluster_all": False},
        {"bandwidth": 2, "max_iter": 1},
        {"bandwidth": 2, "bin_seeding": True, "min_bin_freq": 3},
        {"bandwidth": 3, "seeds": [*X[:5], [99, 99, 99]]},
    ],
)
def test_equals_scikit_learn(params):
    ours, theirs = MeanShift(**params).fit(X), cluster.MeanShift(**params).fit(X)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X + 1), theirs.predict(X + 1))
    assert ours.n_iter_ == theirs.n_iter_


def test_the_default_bandwidth_is_scikit_learn_s():
    many = make_blobs(900, 2, random_state=0)[0]
    assert MeanShift(bin_seeding=True).fit(many).bandwidth_ == pytest.approx(cluster.estimate_bandwidth(many))


def test_at_no_bandwidth_each_distinct_row_is_a_cluster():
    model = MeanShift().fit(np.repeat([[0.1], [0.7], [0.3]], [4, 3, 3], axis=0))
    assert model.bandwidth_ == 0
    assert_array_equal(model.labels_, np.repeat([0, 1, 2], [4, 3, 3]))


@pytest.mark.parametrize(
    "params",
    [
        {"bandwidth": 0},
        {"seeds": [[0, 0]]},
        {"seeds": [[99] * 3], "bandwidth": 1},
        {"bin_seeding": True, "min_bin_freq": 200},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=list(params)[-1]):
        MeanShift(**params).fit(X)
