import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from covey.distances.graph import neighbour_graph


@pytest.mark.parametrize("k", [0, 1, 5])
def test_the_graph_is_the_mean_of_both_directions(k):
    neighbours = np.random.default_rng(k).random((30, 30)).argsort()[:, :k]
    matrix = np.zeros((30, 30))
    np.put_along_axis(matrix, neighbours, 1, 1)
    matrix = (matrix + matrix.T) / 2 * (1 - np.eye(30))
    graph = neighbour_graph(neighbours)
    assert_allclose(graph.to_sparse().toarray(), matrix)
    assert_allclose(graph.degrees(), matrix.sum(axis=1))
    assert adjusted_rand_score(graph.components(), connected_components(matrix)[1]) == 1
    edges = np.array([[29, 0], [3, 29], [3, 4]])
    matrix[*edges.T] = matrix[*edges.T[::-1]] = matrix[*edges.T] + [5, 6, 7]
    assert_allclose(graph.with_edges(edges, np.array([5.0, 6, 7])).to_sparse().toarray(), matrix)


def test_an_edge_without_weight_connects_nothing():
    graph = neighbour_graph(np.array([[1], [0], [3], [2]]))
    assert graph.with_edges(np.array([[1, 2]]), np.zeros(1)).components().tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize("position", [-1, 2])
def test_neighbours_outside_the_table_are_refused(position):
    with pytest.raises(ValueError, match="positions"):
        neighbour_graph(np.array([[1], [position]]))
