"""k-means as the textbook writes it."""

import numpy as np


def squared_distances(X, centres):
    X = np.asarray(X, np.float64)
    return np.stack([((X - centre) ** 2).sum(axis=1) for centre in centres], axis=1)


def lloyd(X, centres, iterations, weight=None):
    """Centres and labels after `iterations`. No cluster may become empty."""
    X = np.asarray(X, np.float64)
    weight = np.ones(len(X)) if weight is None else weight
    labels = squared_distances(X, centres).argmin(axis=1)
    for _ in range(iterations):
        centres = [
            np.average(X[labels == c], axis=0, weights=weight[labels == c]) for c in range(len(centres))
        ]
        labels = squared_distances(X, centres).argmin(axis=1)
    return np.array(centres), labels


def inertia(X, labels):
    """The within sum of squares of a partition."""
    return sum(((X[labels == c] - X[labels == c].mean(axis=0)) ** 2).sum() for c in np.unique(labels))
