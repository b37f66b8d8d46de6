"""Equal rows, which a search need only visit once."""

from typing import NamedTuple

import numpy as np

from covey.distances.space import Space


class Distinct(NamedTuple):
    """The `space` of distinct rows, the `first` row and the `counts` of each, and each row's `group`."""

    space: Space
    first: np.ndarray
    counts: np.ndarray
    group: np.ndarray

    def with_copies(self, edges: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A tree of the distinct rows as one of all rows: each copy first joins its original, at length 0."""
        copies = np.flatnonzero(self.first[self.group] != np.arange(len(self.group)))
        to_original = np.column_stack([self.first[self.group[copies]], copies])
        return np.vstack([to_original, self.first[edges]]), np.append(np.zeros(len(copies)), lengths)


def distinct_rows(space: Space) -> Distinct:
    """Gather the rows with equal values, in order of first appearance. Precomputed rows stay as they are.

    >>> distinct_rows(Space([[5, 1], [0, 0], [5, 1]]))[1:]
    (array([0, 1]), array([2, 1]), array([0, 1, 0]))
    """
    rows = np.arange(space.n)
    if not space.precomputed:
        words = (space.values + 0.0).view(np.uint64)  # -0.0 becomes 0.0
        words ^= words >> np.uint64(29)
        hashes = words @ _multipliers(words.shape[1])
        ordered = np.sort(hashes)
        opens = np.append(True, ordered[1:] != ordered[:-1])
        if not opens.all():
            order, original = np.argsort(hashes), np.empty_like(rows)
            original[order] = np.minimum.reduceat(order, np.flatnonzero(opens))[np.cumsum(opens) - 1]
            collisions = np.flatnonzero(words.take(original, axis=0) != words) // words.shape[1]
            original[collisions] = collisions
            first = np.flatnonzero(original == rows)
            group = (np.cumsum(original == rows) - 1)[original]
            return Distinct(space.take(first), first, np.bincount(group), group)
    return Distinct(space, rows, np.ones(space.n, np.int64), rows)


def _multipliers(count: int) -> np.ndarray:
    powers = np.cumprod(np.full(count, 0x9E3779B97F4A7C15, np.uint64))
    return powers ^ (powers >> np.uint64(32)) | np.uint64(1)


def core_distances(lengths: np.ndarray, copies: np.ndarray, own_copies: np.ndarray, rank: int) -> np.ndarray:
    """The distance to the row of the given rank, counting each row itself and every copy.

    The nearest distinct rows run along axis 1, with their `lengths` and their numbers of `copies`.
    """
    before = np.cumsum(copies, axis=1) - copies + own_copies[:, None]
    return np.where(before < rank, lengths, 0).max(axis=1, initial=0)
