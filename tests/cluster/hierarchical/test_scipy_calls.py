"""`linkage` and `cut_tree`, called as SciPy's are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from covey import cut_tree, linkage

X = np.random.default_rng(0).normal(size=(30, 3))


@pytest.mark.parametrize("y", [X, pdist(X), X[:2]])
@pytest.mark.parametrize("ordered", [False, True])
def test_linkage(y, ordered):
    expected = hierarchy.linkage(y, "average", "cityblock", ordered)
    assert_allclose(linkage(y, "average", "cityblock", ordered), expected)
    assert_allclose(linkage(y=y, method="average", metric="cityblock", optimal_ordering=ordered), expected)


@pytest.mark.parametrize("where", [{}, {"n_clusters": 4}, {"n_clusters": [5, 2]}, {"height": [1, 3]}])
def test_cut_tree(where):
    Z = hierarchy.ward(X)
    assert_array_equal(cut_tree(Z, **where), hierarchy.cut_tree(Z, **where), strict=True)
