"""The seven ways to measure the distance between two clusters."""

import numpy as np

from covey.engine.jit import lean

METHODS = ("single", "complete", "average", "weighted", "centroid", "median", "ward")
SINGLE, COMPLETE, AVERAGE, WEIGHTED, CENTROID, MEDIAN, WARD = range(len(METHODS))

# These compare the clusters' centres, and are linear in squared distances.
BY_CENTRES = (CENTROID, MEDIAN, WARD)
# Under any other method a merged cluster is no nearer to a third than one of its parts was. Then heights
# never fall, and two clusters that are each other's nearest can be merged at any time.
WITH_INVERSIONS = (CENTROID, MEDIAN)


def ease(method: int, size: np.ndarray) -> np.ndarray:
    """Two clusters' squared height is the squared distance of their centres over the sum of these."""
    return 0.5 / size if method == WARD else np.full(len(size), 0.5)


@lean
def share(method: int, size: float, other_size: float) -> float:
    """How much a cluster counts for in its merger with another."""
    return 0.5 if method in (WEIGHTED, MEDIAN) else size / (size + other_size)


@lean
def lance_williams(method: int, ax: float, bx: float, ab: float, a: float, b: float, x: float) -> float:
    """The distance to cluster x from the merger of a and b, from the three distances and the three sizes."""
    if method == COMPLETE:
        return np.maximum(ax, bx)
    if method == WEIGHTED:
        return 0.5 * (ax + bx)
    if method == AVERAGE:
        return (a * ax + b * bx) / (a + b)
    if method == WARD:
        return ((a + x) * ax + (b + x) * bx - x * ab) / (a + b + x)
    part = share(method, b, a)
    return ax + part * (bx - ax) - part * (1 - part) * ab
