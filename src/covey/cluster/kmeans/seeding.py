"""Starting centres."""

import numpy as np

from covey.cluster.kmeans.nearest import nearest_centres
from covey.engine.rows import Rows


def seed_centres(rows: Rows, k: int, rng: np.random.Generator) -> np.ndarray:
    """`k` rows chosen by greedy k-means++."""
    X, weight = rows.take(np.arange(rows.n_rows)), rows.apply(lambda block: block.weight)
    chosen = [rng.choice(len(X), p=weight / weight.sum())]
    squared = nearest_centres(X, X[chosen])[1]
    for _ in range(1, k):
        mass = np.cumsum(weight * squared)
        trials = np.searchsorted(mass, rng.random(2 + int(np.log(k))) * mass[-1], "right").clip(0, len(X) - 1)
        after = [np.minimum(squared, nearest_centres(X, X[[trial]])[1]) for trial in trials]
        best = np.argmin([weight @ distances for distances in after])
        chosen.append(trials[best])
        squared = after[best]
    return X[chosen].astype(np.float64)
