import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from covey.metrics.cophenetic import cophenetic_correlation


@pytest.mark.parametrize(("method", "n"), [("single", 3), ("average", 1500), ("centroid", 80), ("ward", 80)])
def test_matches_scipy_in_any_form_and_unit(method, n):
    distances = pdist(np.random.default_rng(0).normal(size=(n, 3)))
    Z = hierarchy.linkage(distances, method)
    expected = pytest.approx(hierarchy.cophenet(Z, distances)[0], rel=1e-9)
    assert cophenetic_correlation(Z, distances) == expected
    assert cophenetic_correlation(Z, squareform(distances)) == expected
    assert cophenetic_correlation(Z, distances + 1e6) == expected
    for unit in (1e-200, 1e200):
        assert cophenetic_correlation(Z * [1, 1, unit, 1], distances * unit) == expected


def test_is_undefined_without_variation():
    assert np.isnan(cophenetic_correlation([[0, 1, 1, 2]], [1]))
    assert np.isnan(cophenetic_correlation([[0, 1, 1, 2], [2, 3, 1, 3]], [1, 2, 1]))
    assert np.isnan(cophenetic_correlation([[0, 1, 1, 2], [2, 3, 2, 3]], [0.1, 0.1, 0.1]))


def test_refuses_distances_of_other_rows():
    with pytest.raises(ValueError, match="2 rows, but the distances are between 3"):
        cophenetic_correlation([[0, 1, 1, 2]], [1, 2, 3])
