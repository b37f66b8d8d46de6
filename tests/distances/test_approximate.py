import numpy as np
import pytest
from scipy.spatial.distance import cdist

from covey.distances.approximate import approximate_neighbours
from covey.distances.space import Space

RNG, N = np.random.default_rng(0), 5000
GROUPS = RNG.normal(RNG.normal(0, 2, (8, 14))[np.arange(N) % 8])
TABLES = {
    "groups": GROUPS,
    "noise": RNG.random((N, 50)),
    "heavy tails": RNG.standard_cauchy((N, 13)),
    "offset and unit": GROUPS * 1e-9 + 1e-3,
    "distant groups": GROUPS + 1e7 * (np.arange(N) % 3)[:, None],
    "a huge outlier": np.vstack([GROUPS[1:], np.full(14, 1e30)]),
    "ties": RNG.integers(2, size=(N, 14)),
    "copies": GROUPS[RNG.integers(40, size=N)],
}


@pytest.mark.parametrize(
    ("name", "metric", "k", "recall"),
    [(name, "euclidean", 15, 0.95) for name in TABLES]
    + [("groups", "cosine", 1, 0.95), ("groups", "correlation", 40, 0.99)],
)
def test_recall_holds(name, metric, k, recall):
    X, rows = TABLES[name], np.arange(0, N, 5)
    found = approximate_neighbours(Space(X, metric), k, recall)
    assert (found != np.arange(N)[:, None]).all() and found.min() >= 0
    assert np.diff(np.sort(found)).all()
    distances = cdist(X[rows], X, metric)
    reach = np.partition(distances, k)[:, k, None]
    assert (np.take_along_axis(distances, found[rows], 1) <= reach).mean() >= recall
