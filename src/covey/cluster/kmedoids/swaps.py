"""What a swap of a medoid for another row would cost, and making one.

With `near` and `second` a row's distances to its two closest medoids, and d its distance to a candidate, the
row costs ``min(d, near)`` once the candidate is in, or ``min(d, second)`` if its own medoid goes out. So one
pass over the rows prices all k swaps of a candidate (Schubert and Rousseeuw, 2021).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from covey.distances.metric import PYTHON
from covey.distances.space import Space
from covey.engine.jit import frozen, kernel
from covey.engine.memory import budget, require
from covey.engine.strips import aligned
from covey.engine.threads import map_tasks
from covey.text import Message

ROUNDING = 1e-12  # a change in cost below this share of it is a tie
STRIP = 128  # candidates that one task prices

_BLOCK = 1 << 17  # distances computed at a time, to be read again from cache
_SMALL_MATRIX = 1500  # rows
_CHEAP_WIDTH = 24  # up to here, computing a distance is about as fast as fetching it from memory


class Closest(NamedTuple):
    """For each row: which medoid is its `own`, and the distances to that one and to the next."""

    own: np.ndarray
    near: np.ndarray
    second: np.ndarray


class Swaps:
    """`k` places for medoids in a space, and the price of changing one.

    ``prices[k, c]`` is the total cost once candidate c is added, and ``prices[m, c]`` what it costs on top of
    that to remove medoid m.
    """

    def __init__(self, space: Space, k: int, n_jobs: int | None) -> None:
        n = space.n
        if k * n > _BLOCK:
            require(24 * k * n, "memory.medoids", k=k, rows=n)
        self.space, self.k, self.n_jobs = space, k, n_jobs
        self.matrix = _matrix_if_it_pays(space, n_jobs)
        self.medoids = np.full(k, -1)
        self.closest = Closest(np.zeros(n, np.int64), np.full(n, np.inf), np.full(n, np.inf))
        self.prices = np.zeros((k + 1, n))
        self.cost = np.inf
        self._to_medoids = np.full((k, n), np.inf)
        self._rows = np.arange(n)
        self._priced: dict[int, tuple[Closest, float]] = {}

    def distances(self, row: int) -> np.ndarray:
        """From one row to all."""
        return frozen(self.space.block(slice(row, row + 1))[0]) if self.matrix is None else self.matrix[row]

    def place(self, slot: int, row: int, distances: np.ndarray | None = None) -> None:
        """Make `row` the medoid in `slot`."""
        self.medoids[slot] = row
        distances = self.distances(row) if distances is None else distances
        self.cost = _place(slot, distances, self._to_medoids, *self.closest)

    def try_candidate(self, row: int, slot: int | None = None) -> bool:
        """Swap `row` into `slot`, by default the best one for it, if that lowers the cost."""
        distances, prices = self.distances(row), np.zeros(self.k + 1)
        _price_one(distances, *self.closest, prices)
        slot = int(prices[:-1].argmin() if slot is None else slot)
        if better := bool(prices[slot] + prices[-1] < self.cost * (1 - ROUNDING)):
            self.place(slot, row, distances)
        return better

    def price(self, starts: Sequence[int], adding: bool = False) -> None:
        """Bring `prices` up to date for the strips of candidates at `starts`, or only those of `adding` one.

        If these strips were priced before, only the rows whose closest medoids have changed are visited.
        """
        own, near, second = (array.copy() for array in self.closest)
        now = Closest(0 * own, near, near) if adding else Closest(own, near, second)
        before, magnitude = self._priced.get(starts[0], (now, np.inf))
        rows = np.flatnonzero(
            (now.near != before.near) | (now.second != before.second) | (now.own != before.own)
        )
        terms = [(before, -1.0), (now, 1.0)]
        # Sums from when the cost was far higher carry rounding errors that would now matter.
        if 3 * len(rows) > 2 * len(near) or not magnitude < 30 * self.cost:
            rows, terms, magnitude = self._rows, terms[1:], self.cost
        self._priced[starts[0]] = now, magnitude
        worth_threads = len(rows) * len(starts) * STRIP > 4 * _BLOCK
        n_jobs = self.n_jobs if worth_threads else 1
        map_tasks(
            lambda start: self._price_strip(start, rows, terms), starts, n_jobs, Message("progress.swaps")
        )

    def forget_prices(self) -> None:
        """Start again, so that the strips may be grouped in another way."""
        self._priced.clear()

    def _price_strip(self, start: int, rows: np.ndarray, terms: list[tuple[Closest, float]]) -> None:
        columns = slice(start, min(start + STRIP, self.space.n))
        if rows is self._rows:
            self.prices[:, columns] = 0
        step = _BLOCK // STRIP if self.matrix is None else self.space.n
        buffer = aligned(_BLOCK) if self.matrix is None else None
        for at in range(0, len(rows), step):
            part = rows[at : at + step]
            if self.matrix is None:
                block = self.space.block(
                    slice(at, at + step) if rows is self._rows else part, columns, out=buffer
                )
                source = frozen(block), self._rows, 0
            else:
                source = self.matrix, part, start
            for closest, sign in terms:
                _price(*source, part, *closest, sign, self.prices, start, columns.stop)


def _matrix_if_it_pays(space: Space, n_jobs: int | None) -> np.ndarray | None:
    n = space.n
    if space.precomputed and space.values.shape == (n, n) and np.array_equal(space.ids, np.arange(n)):
        return space.values
    costly = (
        space.precomputed
        or space.has_missing
        or space.metric.name in (PYTHON, "haversine", "jensenshannon")
        or space.metric.width > _CHEAP_WIDTH
        or space.metric.p not in (1, 2)
    )
    if (costly or n <= _SMALL_MATRIX) and (n * n <= _BLOCK or 16 * n * n <= budget()):
        return frozen(space.matrix(n_jobs))
    return None


@kernel
def _price(
    block: Any,
    lines: Any,
    offset: int,
    rows: Any,
    own: Any,
    near: Any,
    second: Any,
    sign: float,
    prices: Any,
    start: int,
    stop: int,
) -> None:
    """Add what `rows` pay for each candidate. Their distances are in `lines` of `block`, from `offset` on."""
    added, first, shift = len(prices) - 1, np.uint64(start), np.uint64(offset)
    for at in range(len(rows)):
        line, row = lines[at], rows[at]
        medoid, closest, next_closest = own[row], near[row], second[row]
        for c in range(np.uint64(stop - start)):  # unsigned indices let the loop vectorise
            distance = block[line, shift + c]
            stays = distance if distance < closest else closest
            leaves = distance if distance < next_closest else next_closest
            prices[added, first + c] += sign * stays
            prices[medoid, first + c] += sign * (leaves - stays)


@kernel
def _price_one(distances: Any, own: Any, near: Any, second: Any, prices: Any) -> None:
    added = 0.0
    for row in range(len(distances)):
        stays = min(distances[row], near[row])
        added += stays
        prices[own[row]] += min(distances[row], second[row]) - stays
    prices[-1] = added


@kernel
def _place(slot: int, distances: Any, to_medoids: Any, own: Any, near: Any, second: Any) -> float:
    """Replace one medoid's distances, look again for the rows that it affects, and return the cost."""
    cost = 0.0
    for row in range(len(distances)):
        old, new = to_medoids[slot, row], distances[row]
        to_medoids[slot, row] = new
        first, last = slot, slot + 1
        if old <= second[row] and old < np.inf:  # it has lost one of its two closest
            first, last, near[row], second[row] = 0, len(to_medoids), np.inf, np.inf
        for medoid in range(first, last):
            distance = to_medoids[medoid, row]
            if distance < near[row]:
                own[row], near[row], second[row] = medoid, distance, near[row]
            elif distance < second[row]:
                second[row] = distance
        cost += near[row]
    return cost
