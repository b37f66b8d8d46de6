"""Indices that place the distances inside clusters among all distances."""

from functools import cached_property

import numpy as np

from covey.distances.space import Space
from covey.engine.jit import frozen, kernel
from covey.engine.memory import require
from covey.metrics.pairs import Pairs

_CHUNK = 1 << 14
_BYTES_A_RANKED_PAIR = 32


class Distances:
    """All distances among some rows. They are sorted once, for every partition of those rows."""

    def __init__(self, space: Space) -> None:
        self._space = space

    @cached_property
    def _sorted(self) -> np.ndarray:
        distances = self._space.condensed()
        distances.sort()
        return distances

    @cached_property
    def _chunk_sums(self) -> np.ndarray:
        return np.add.reduceat(self._sorted, np.arange(0, len(self._sorted), _CHUNK))

    @cached_property
    def variance(self) -> float:
        """The variance of the distances."""
        values = self._sorted
        mean = self._chunk_sums.sum() / len(values)
        chunks = (values[at : at + _CHUNK] - mean for at in range(0, len(values), _CHUNK))
        return np.sum([np.square(chunk).sum() for chunk in chunks]) / len(values)

    def _smallest(self, count: int) -> float:
        whole = count // _CHUNK
        return self._chunk_sums[:whole].sum() + self._sorted[whole * _CHUNK : count].sum()

    def c_index(self, pairs: Pairs) -> float:
        """Hubert and Levin's C: the sum inside clusters, from the least (0) to the most (1) it could be."""
        least = self._smallest(pairs.n_within)
        most = self._smallest(pairs.n_all) - self._smallest(pairs.n_all - pairs.n_within)
        # Rounding must not rank perfect partitions, whose sums differ only in their order.
        return np.clip(np.round((pairs.own.sum() / 2 - least) / (most - least), 13), 0, 1)

    @cached_property
    def _ranked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The two rows of each pair by rising distance, and whether the next pair is farther apart."""
        n = self._space.n
        require(_BYTES_A_RANKED_PAIR * n * n // 2, "memory.ranks", rows=n)
        order = self._space.condensed().argsort()
        first, second = (side[order] for side in _pair_rows(n))
        return first, second, np.append(self._sorted[1:] > self._sorted[:-1], True)

    def concordance(self, codes: np.ndarray) -> tuple[float, float]:
        """How often a distance inside a cluster is below one across clusters, and how often above."""
        below, above = _count_orders(*self._ranked, frozen(codes, np.int32))
        return np.float64(below), np.float64(above)


def _pair_rows(n: int) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(n, dtype=np.int32)
    return np.repeat(rows, rows[::-1]), np.concatenate([rows[row + 1 :] for row in range(n)])


@kernel
def _count_orders(
    first: np.ndarray, second: np.ndarray, ends_tie: np.ndarray, codes: np.ndarray
) -> tuple[float, float]:
    below = above = 0.0  # floats, because the counts grow as the fourth power of the rows
    earlier_within = earlier_between = within = between = 0
    for pair in range(len(first)):
        same = codes[first[pair]] == codes[second[pair]]
        within += same
        between += not same
        if ends_tie[pair]:
            below += float(between) * earlier_within
            above += float(within) * earlier_between
            earlier_within += within
            earlier_between += between
            within = between = 0
    return below, above
