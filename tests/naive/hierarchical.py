"""Agglomerative clustering from the definitions of its linkages, with no update formula."""

import numpy as np
from scipy.spatial.distance import pdist, squareform


def _between(method, X, D, a, b):
    """The linkage of two clusters, each a mapping from its rows to 2 ** -depth."""
    block = D[np.ix_(list(a), list(b))]
    if method in ("single", "complete", "average"):
        return {"single": np.min, "complete": np.max, "average": np.mean}[method](block)
    wa, wb = (np.array(list(c.values())) if method in ("weighted", "median") else None for c in (a, b))
    if method == "weighted":
        return wa @ block @ wb
    gap = np.linalg.norm(np.average(X[list(a)], 0, wa) - np.average(X[list(b)], 0, wb))
    return gap * np.sqrt(2 * len(a) * len(b) / (len(a) + len(b))) if method == "ward" else gap


def assert_valid_tree(Z, X, method):
    """Every merge joins a closest pair, at their distance. With ties, many trees pass."""
    n, D = len(X), squareform(pdist(X))
    assert Z.shape == (n - 1, 4)
    clusters = {row: {row: 1.0} for row in range(n)}
    table = np.full((2 * n - 1, 2 * n - 1), np.inf)
    table[:n, :n] = D + np.diag(np.full(n, np.inf))
    for new, (a, b, height, size) in enumerate(Z, start=n):
        a, b = int(a), int(b)
        assert a < b
        np.testing.assert_allclose([table[a, b], table.min()], height, rtol=1e-9, atol=1e-12)
        merged = {row: weight / 2 for row, weight in (clusters.pop(a) | clusters.pop(b)).items()}
        assert len(merged) == size
        table[[a, b]] = table[:, [a, b]] = np.inf
        for node, cluster in clusters.items():
            table[new, node] = table[node, new] = _between(method, X, D, merged, cluster)
        clusters[new] = merged


def cut(Z, k):
    """Replay all but the last k - 1 merges, and number the clusters by their first row."""
    n = len(Z) + 1
    node = np.arange(n)
    for new, pair in enumerate(Z[: n - k, :2], start=n):
        node[np.isin(node, pair)] = new
    numbers = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in node])
