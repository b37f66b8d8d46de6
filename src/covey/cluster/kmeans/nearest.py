"""Exact assignment of rows to their nearest centres."""

import numpy as np

from covey.engine.jit import frozen, kernel


def nearest_centres(X: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre (the first, on a tie) and its squared distance."""
    labels, squared = np.empty(len(X), np.int32), np.empty(len(X))
    _nearest(frozen(X), frozen(centres), labels, squared)
    return labels, squared


@kernel
def _nearest(X: np.ndarray, centres: np.ndarray, labels: np.ndarray, squared: np.ndarray) -> None:
    for i in range(len(X)):
        labels[i], squared[i] = 0, np.inf
        for c in range(len(centres)):
            distance = 0.0
            for j in range(X.shape[1]):
                distance += (X[i, j] - centres[c, j]) ** 2
            if distance < squared[i]:
                labels[i], squared[i] = c, distance
