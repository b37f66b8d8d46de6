"""What the methods share: counting distinct rows, and numbering clusters."""

from typing import NoReturn

import numpy as np

from covey.engine.rows import Block, LocalRows, Rows
from covey.text import InputError, say


def require_distinct(rows: Rows | np.ndarray, k: int) -> None:
    """Refuse to form `k` clusters from fewer distinct rows. Rows of zero weight do not count."""
    if (found := count_distinct(rows, k)) < k:
        raise too_few_distinct(k, found, len(rows) if isinstance(rows, np.ndarray) else rows.n_rows)


def count_distinct(rows: Rows | np.ndarray, most: int) -> int:
    """The number of distinct rows that have weight, counting no further than `most`."""
    if isinstance(rows, np.ndarray):
        rows = LocalRows(rows, np.ones(len(rows)))
    found = rows.reduce(_first_of_each, most, merge=lambda a, b: a if len(a) >= most else b | a)
    return min(most, len(found))


def first_distinct(X: np.ndarray, most: int) -> np.ndarray:
    """The positions of the first rows that differ from all before them, up to `most`.

    >>> first_distinct(np.array([[5.0], [5.0], [0.0], [-0.0], [1.0], [2.0]]), 3)
    array([0, 2, 4])
    """
    return np.sort(list(_first_of_each(Block(X, np.ones(len(X)), 0), most).values()))[:most]


class TooFewDistinctError(InputError):
    """More clusters were asked for than there are distinct rows."""


def too_few_distinct(k: int, found: int, n_rows: int) -> TooFewDistinctError:
    """That error, in the same words for every method."""
    return TooFewDistinctError(say("unfit.too_few_distinct", k=k, found=found, rows=n_rows))


def out_of_range() -> InputError:
    """The error for squared distances that overflow or vanish."""
    return InputError(say("unfit.out_of_range"))


def refuse(rows: Rows, k: int) -> NoReturn:
    """Say why `k` centres could not be found."""
    require_distinct(rows, k)
    raise out_of_range()


def _first_of_each(block: Block, most: int) -> dict[bytes, int]:
    """Where each distinct row with weight first occurs in the block, stopping once there are `most`."""
    first: dict[bytes, int] = {}
    start, size = 0, 2 * most
    while start < len(block.X) and len(first) < most:
        at = start + np.flatnonzero(block.weight[start : start + size])[::-1]
        part = np.ascontiguousarray(block.X[at] + 0.0)  # -0.0 becomes 0.0
        keys = part.view(f"V{part.shape[1] * part.itemsize}").ravel().tolist()
        first = dict(zip(keys, at.tolist(), strict=True)) | first
        start, size = start + size, min(4 * size, 65536, 1 + 2**24 // block.X.shape[1])
    return first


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
