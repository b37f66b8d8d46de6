"""The order in which OPTICS visits the rows (Ankerst, Breunig, Kriegel and Sander 1999)."""

from typing import NamedTuple

import numpy as np

from covey.distances.neighbours import ROUNDING, search
from covey.distances.space import Space
from covey.engine.jit import kernel
from covey.engine.progress import Progress
from covey.engine.simd import bits, load, maximum, store, where
from covey.engine.strips import WIDTH, first_lowest
from covey.text import Message


class Ordering(NamedTuple):
    """The `order` of the visits, and for each row what is infinite, or -1, if it is beyond the radius."""

    order: np.ndarray
    core: np.ndarray
    reachability: np.ndarray
    predecessor: np.ndarray


def order_rows(space: Space, min_samples: int, radius: float, n_jobs: int | None) -> Ordering:
    """Always visit the row that is easiest to reach from those visited, and the first on a tie.

    A row reaches another at their distance, or at its own core distance if that is more.

    >>> order_rows(Space([[0], [9], [1], [3]]), 2, np.inf, 1).order
    array([0, 2, 3, 1])
    """
    n, radius = space.n, radius * ROUNDING
    core = search(space, n_jobs).core(min_samples, np.ones(n, np.int64))
    core[core > radius] = np.inf
    found = Ordering(np.empty(n, np.int64), core, np.full(n, np.inf), np.full(n, -1))
    waiting, done, row = np.arange(n), 0, 0
    with Progress(Message("progress.linking"), n) as progress:
        while done < n:  # the rows that have been visited are dropped now and then
            rest, at = space.take(waiting), int(np.searchsorted(waiting, row))
            distances, reach = np.full((2, rest.n + -rest.n % WIDTH), np.nan)
            source = np.full(len(reach), -1)
            reach[: rest.n], source[: rest.n] = found.reachability[waiting], found.predecessor[waiting]
            for _ in range(min(rest.n, 64 + rest.n // 8)):
                found.order[done] = row = waiting[at]
                found.reachability[row], reach[at] = reach[at], np.nan
                if core[row] < np.inf:
                    rest.block(slice(at, at + 1), out=distances)
                at, done = _offer(distances, core[row], radius, row, reach, source), done + 1
            left = np.flatnonzero(reach == reach)
            found.predecessor[waiting], found.reachability[waiting[left]] = source[: rest.n], reach[left]
            waiting, row = waiting[left], waiting[at]
            progress.reach(done)
    return found


@kernel
def _offer(
    distances: np.ndarray, core: float, radius: float, row: int, reach: np.ndarray, source: np.ndarray
) -> int:
    """Let a row lower the `reach` of the others, and find the next. NaN marks those that have been visited."""
    for at in range(0, len(reach), WIDTH):
        distance, current = load(distances, at, WIDTH), load(reach, at, WIDTH)
        offer = maximum(distance, core)
        lower = (offer < current) & (distance <= radius)
        if bits(lower):
            store(reach, at, where(lower, offer, current))
            store(source, at, where(lower, row, load(source, at, WIDTH)))
    return first_lowest(reach)
