import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster import hierarchy

import covey
from covey.cluster.base import number_by_first_row
from covey.cluster.hierarchical import METHODS, leaf_order
from tests.naive.hierarchical import cut

X = np.random.default_rng(0).normal(size=(60, 4)).round()


@pytest.mark.parametrize("method", METHODS)
def test_every_k_gives_k_clusters_despite_ties_and_inversions(method):
    Z = hierarchy.linkage(X, method)
    labels = covey.cut_tree(Z, range(1, 61))
    assert_array_equal(labels.max(axis=0), np.arange(60))
    assert_array_equal(labels.T, [cut(Z, k) for k in range(1, 61)])
    assert_array_equal(covey.cut_tree(Z, np.int32(7)), labels[:, 6])


def test_tied_heights():
    assert len(set(covey.cut_tree(covey.linkage([[0], [1], [10], [11]], "single"), 3))) == 3


@pytest.mark.parametrize("method", METHODS)
def test_cut_by_height_is_scipys(method):
    Z = hierarchy.linkage(X, method)
    expected = [number_by_first_row(hierarchy.fcluster(Z, height, "distance")) for height in Z[:, 2]]
    assert_array_equal(covey.cut_tree(Z, height=Z[:, 2]).T, expected)
    assert_array_equal(covey.cut_tree(Z, height=-1), np.arange(60))


@pytest.mark.parametrize("method", METHODS)
def test_leaf_order_is_scipys(method):
    Z = hierarchy.linkage(X, method)
    assert_array_equal(leaf_order(Z), hierarchy.leaves_list(Z))


def test_a_deep_tree_needs_no_recursion():
    Z = covey.linkage((np.arange(1500.0) ** 2)[:, None], "single")
    assert Z[-1, 2] == 2997
    assert_array_equal(leaf_order(Z), [*range(1499, 1, -1), 0, 1])


def test_one_row():
    assert_array_equal(covey.cut_tree(np.empty((0, 4)), 1), [0])
    assert_array_equal(leaf_order(np.empty((0, 4))), [0])


@pytest.mark.parametrize(
    "Z",
    [
        [0, 1, 1, 2],
        [[0, 1, 1]],
        [[0, 1, np.nan, 2]],
        [[0, 0, 1, 2]],
        [[0, 2, 1, 2]],
        [[-1, 1, 1, 2]],
        [[0.5, 1, 1, 2]],
        [[0, 1, 1, 2], [1, 3, 2, 3]],
    ],
)
def test_refuses_what_is_no_tree(Z):
    with pytest.raises(ValueError, match=r"linkage matrix|not a tree"):
        covey.cut_tree(Z, 1)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"k": 1, "n_clusters": 1}, "either"),
        ({"k": 1, "height": 1}, "either"),
        ({"k": 0}, "at least 1"),
        ({"k": 1.5}, "whole number"),
        ({"k": [2, 3]}, "3 clusters from a tree of 2"),
        ({"height": np.nan}, "finite"),
    ],
)
def test_refuses_an_impossible_cut(where, message):
    with pytest.raises(ValueError, match=message):
        covey.cut_tree([[0, 1, 1, 2]], **where)
