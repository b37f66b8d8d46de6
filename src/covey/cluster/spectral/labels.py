"""From a spectral embedding to clusters."""

import numpy as np

from covey.cluster.base import number_by_first_row
from covey.cluster.centres import rows_of
from covey.cluster.kmeans import moved_means, nearest_centres

_MOST_ROTATIONS = 30


def spectral_labels(embedding: np.ndarray, k: int) -> np.ndarray:
    """`k` clusters from the first `k` columns: k-means, started from `pivot_labels`. Nothing is random.

    >>> spectral_labels(np.array([[1, 1.0, 5], [1, 0.9, 0], [1, -1, 5], [1, -0.9, 0]]), 2)
    array([0, 0, 1, 1])
    """
    vectors = np.ascontiguousarray(embedding[:, :k])
    members = pivot_labels(vectors) == np.arange(k)[:, None]
    centres = moved_means(rows_of(vectors), members @ vectors / members.sum(axis=1, keepdims=True))
    return number_by_first_row(nearest_centres(vectors, centres)[0])


def pivot_labels(vectors: np.ndarray) -> np.ndarray:
    """A cluster for each column, by QR with column pivoting (Damle, Minden and Ying, 2019).

    The pivots are the rows that stand out most from the pivots before them. The embedding is turned so that each
    pivot lies near an axis of its own, and each row joins the axis along which it reaches furthest.
    """
    k = vectors.shape[1]
    lengths, axes, pivots = np.einsum("ij,ij->i", vectors, vectors), np.zeros((k, k)), np.empty(k, np.intp)
    for at in range(k):
        pivots[at] = lengths.argmax()
        axis = vectors[pivots[at]] - axes.T @ (axes @ vectors[pivots[at]])
        axes[at] = axis / (np.linalg.norm(axis) or 1)
        lengths -= np.square(vectors @ axes[at])
        lengths[pivots[at]] = -np.inf
    left, _, right = np.linalg.svd(vectors[pivots].T)
    labels = np.abs(vectors @ (left @ right)).argmax(axis=1)
    labels[pivots] = np.arange(k)
    return labels


def rotated_labels(vectors: np.ndarray) -> np.ndarray:
    """The clusters whose indicators are nearest to a rotation of the rows' directions (Yu and Shi, 2003)."""
    directions = vectors / np.linalg.norm(vectors, axis=0)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    labels, k = pivot_labels(vectors), vectors.shape[1]
    for _ in range(_MOST_ROTATIONS):
        left, _, right = np.linalg.svd((labels == np.arange(k)[:, None]) @ directions)
        before, labels = labels, (directions @ (left @ right).T).argmax(axis=1)
        if (labels == before).all() or not np.bincount(labels, minlength=k).all():
            return before
    return labels
