"""What the methods share: counting distinct rows, and numbering clusters."""

import numpy as np

from covey.engine.rows import Block, LocalRows, Rows


def require_distinct(rows: Rows | np.ndarray, k: int) -> None:
    """Refuse to form `k` clusters from fewer distinct rows. Rows of zero weight do not count."""
    if (found := count_distinct(rows, k)) < k:
        raise too_few_distinct(k, found, len(rows) if isinstance(rows, np.ndarray) else rows.n_rows)


def count_distinct(rows: Rows | np.ndarray, most: int) -> int:
    """The number of distinct rows that have weight, counting no further than `most`."""
    if isinstance(rows, np.ndarray):
        rows = LocalRows(rows, np.ones(len(rows)))
    return min(most, len(rows.reduce(_distinct, most, merge=lambda a, b: a if len(a) >= most else a | b)))


def too_few_distinct(k: int, found: int, n_rows: int) -> ValueError:
    """The error for asking for more clusters than there are distinct rows."""
    return ValueError(
        f"Cannot form {k} clusters from only {found} distinct row{'s' * (found != 1)} (n_samples={n_rows})."
    )


def _distinct(block: Block, k: int) -> set[bytes]:
    """The block's distinct rows, stopping once there are `k`."""
    seen: set[bytes] = set()
    start, size = 0, 2 * k
    while start < len(block.X) and len(seen) < k:
        part = block.X[start : start + size][block.weight[start : start + size] > 0]
        part = np.ascontiguousarray(part + 0.0)  # -0.0 becomes 0.0
        seen.update(part.view(f"V{part.shape[1] * part.itemsize}").ravel().tolist())
        start, size = start + size, 4 * size
    return seen


def number_by_first_row(labels: np.ndarray) -> np.ndarray:
    """Renumber clusters 0, 1, ... in order of first appearance. Negative labels become noise, -1.

    >>> number_by_first_row(np.array([7, 7, -1, 2, 7]))
    array([ 0,  0, -1,  1,  0])
    """
    n = len(labels)
    shifted = np.maximum(labels, -1) + 1
    first = np.full(shifted.max(initial=0) + 1, n)
    np.minimum.at(first, shifted, np.arange(n))
    present = np.flatnonzero(first[1:] < n) + 1
    number = np.full(len(first), -1)
    number[present[np.argsort(first[present])]] = np.arange(len(present))
    return number[shifted]
