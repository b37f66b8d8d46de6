"""Principal components."""

import numpy as np


def centred(X: np.ndarray) -> np.ndarray:
    """`X` minus its column means. A constant column becomes exactly 0."""
    X = X - X[0]
    return X - X.mean(axis=0)


def principal_components(X: np.ndarray, *, by_svd: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The falling variances of centred rows along their principal axes, and a column for each axis.

    The covariance matrix is quickest unless the table is wide. `by_svd` also keeps the digits of tiny variances.

    >>> principal_components(np.array([[2.0, 0], [-2, 0], [0, 1], [0, -1]]))[0]
    array([2. , 0.5])
    """
    if by_svd:
        _, roots, axes = np.linalg.svd(X, full_matrices=False)
        return roots**2 / len(X), axes.T
    variances, axes = np.linalg.eigh(X.T @ X / len(X))
    return variances[::-1], axes[:, ::-1]
