import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from covey.distances.graph import neighbour_graph


@pytest.mark.parametrize("k", [0, 1, 5])
def test_the_graph_is_the_mean_of_both_directions(k):
    rng = np.random.default_rng(k)
    neighbours, weights = rng.random((30, 30)).argsort()[:, :k], rng.integers(3, size=(30, k))
    matrix = np.zeros((30, 30))
    np.put_along_axis(matrix, neighbours, weights, 1)
    matrix = (matrix + matrix.T) / 2 * (1 - np.eye(30))
    graph = neighbour_graph(neighbours, weights)
    assert_allclose(graph.to_sparse().toarray(), matrix)
    assert_allclose(graph.degrees(), matrix.sum(axis=1))
    assert adjusted_rand_score(graph.components(), connected_components(matrix)[1]) == 1
    edges = np.array([[29, 0], [3, 29], [3, 4]])
    matrix[*edges.T] = matrix[*edges.T[::-1]] = matrix[*edges.T] + [5, 6, 7]
    assert_allclose(graph.with_edges(edges, np.array([5.0, 6, 7])).to_sparse().toarray(), matrix)


@pytest.mark.parametrize("position", [-1, 2])
def test_neighbours_outside_the_table_are_refused(position):
    with pytest.raises(ValueError, match="positions"):
        neighbour_graph(np.array([[1], [position]]))
