"""Three ways to search for medoids, and where they start."""

from typing import Any, NamedTuple

import numpy as np

from covey.cluster.base import too_few_distinct
from covey.cluster.kmedoids.swaps import ROUNDING, STRIP, Swaps
from covey.distances.space import Space
from covey.engine.checks import RandomState, check_choice, check_integer, generator
from covey.engine.memory import budget
from covey.engine.progress import Progress
from covey.text import InputError, Message, say

METHODS = ("auto", "pam", "fasterpam", "clara")

_PAM_ROWS = 3000
_FASTERPAM_ROWS = 30_000
_BATCH = 512  # candidates that FasterPAM prices between swaps
_MOST_BATCHES = 32  # each remembers the state in which it was priced


class Medoids(NamedTuple):
    """The medoids' rows in rising order, each row's cluster, and the sum of distances to the medoids."""

    medoids: np.ndarray
    labels: np.ndarray
    inertia: float
    n_iter: int
    method: str


def kmedoids(
    space: Space,
    k: int,
    method: str = "auto",
    random_state: RandomState = 0,
    *,
    init: Any = "auto",
    max_iter: int | None = None,
    n_draws: int = 5,
    sample_size: int | None = None,
    n_jobs: int | None = None,
) -> Medoids:
    """Choose `k` rows of `space` that are closest to the rest. The parameters are those of `KMedoids`.

    >>> kmedoids(Space([[0], [1], [2], [10], [11], [12]]), 2).medoids
    array([1, 4])
    """
    rng = generator(random_state)
    if k > space.n:
        _draw(space, k, rng, by_distance=False)  # says how many rows are distinct
    limit = np.inf if max_iter is None else check_integer("max_iter", max_iter, 0)
    if check_choice("method", method, METHODS) == "auto":
        fits = space.n * k < 1 << 20 or 24 * space.n * k <= budget()
        method = "clara" if space.n > _FASTERPAM_ROWS or not fits else "fasterpam"
        method = "pam" if space.n <= _PAM_ROWS and fits else method
    start = _start(space, k, init, method, rng)
    if method == "clara":
        size = max(2000, 20 * k) if sample_size is None else check_integer("sample_size", sample_size, k)
        medoids, n_iter = _clara(space, start, check_integer("n_draws", n_draws), size, limit, rng, n_jobs)
    else:
        swaps = Swaps(space, k, n_jobs)
        if start is None:
            _build(swaps, k)
        else:
            for slot, row in enumerate(start):
                swaps.place(slot, row)
        n_iter = _pam(swaps, limit) if method == "pam" else _fasterpam(swaps, limit, rng)
        medoids = swaps.medoids
    medoids = np.sort(medoids)
    labels, distances = space.nearest(space.take(medoids), n_jobs)
    labels[medoids] = np.arange(k)  # with missing values, two medoids can be at distance 0
    return Medoids(medoids, labels, float(distances.sum()), n_iter, method)


def _start(space: Space, k: int, init: Any, method: str, rng: np.random.Generator) -> np.ndarray | None:
    """The first medoids, or None if BUILD is to choose them."""
    if isinstance(init, str):
        check_choice("init", init, ("auto", "build", "k-medoids++", "random"))
        if init == "build" and method == "clara":
            raise InputError(say("start.clara"))
        if init == "build" or (init == "auto" and method == "pam"):
            return None
        return _draw(space, k, rng, by_distance=init != "random")
    rows = np.asarray(init)
    if rows.shape != (k,) or rows.dtype.kind not in "iu" or len(set(rows.tolist()) & set(range(space.n))) < k:
        raise InputError(say("start.medoids", k=k, rows=space.n))
    _draw(space, k, rng, by_distance=False)  # refuses too few distinct rows
    return rows


def _draw(space: Space, k: int, rng: np.random.Generator, by_distance: bool) -> np.ndarray:
    """`k` distinct rows, at random or with chances in proportion to their distance from those drawn."""
    rows = [int(rng.integers(space.n))]
    near = np.full(space.n, np.inf)
    while len(rows) < k:
        np.minimum(near, space.block(slice(rows[-1], rows[-1] + 1))[0], out=near)
        near[rows[-1]] = 0
        mass = np.cumsum(near if by_distance else near > 0)
        if mass[-1] == 0:
            raise too_few_distinct(k, len(rows), space.n)
        rows.append(int(np.searchsorted(mass, (1 - rng.random()) * mass[-1])))
    return np.array(rows)


def _build(swaps: Swaps, k: int) -> None:
    """PAM's start: add the row that lowers the cost most, `k` times. Of tied rows R takes the last."""
    n = swaps.space.n
    near, prices = swaps.closest.near, swaps.prices[-1]
    for slot in range(k):
        free = near > 0
        free[swaps.medoids[:slot]] = False
        if not free.any():
            raise too_few_distinct(k, slot, n)
        swaps.price(range(0, n, STRIP), adding=True)
        lowest = prices[free].min()
        swaps.place(slot, np.flatnonzero(free & (prices <= lowest + ROUNDING * abs(lowest)))[-1])
    swaps.forget_prices()


def _pam(swaps: Swaps, limit: float) -> int:
    """Make the best of all swaps until none helps (Kaufman and Rousseeuw, 1990). Ties go as in R."""
    n_iter = 0
    while n_iter < limit:
        n_iter += 1
        swaps.price(range(0, swaps.space.n, STRIP))
        costs = swaps.prices[:-1].min(axis=0) + swaps.prices[-1]
        good_enough = costs.min() + ROUNDING * swaps.cost
        row = int(np.argmax(costs <= good_enough))
        slots = np.flatnonzero(swaps.prices[:-1, row] + swaps.prices[-1, row] <= good_enough)
        if not swaps.try_candidate(row, slots[swaps.medoids[slots].argmin()]):
            break
    return n_iter


def _fasterpam(swaps: Swaps, limit: float, rng: np.random.Generator) -> int:
    """Swap as soon as that helps, until a round of the rows finds nothing (Schubert and Rousseeuw, 2021).

    Candidates are priced a batch at a time, and each medoid's best replacement is then tried in turn.
    """
    n = swaps.space.n
    starts = rng.permutation(np.arange(0, n, STRIP))
    batches = np.array_split(starts, min(-(-n // _BATCH), _MOST_BATCHES))
    candidates = [np.concatenate([np.arange(at, min(at + STRIP, n)) for at in batch]) for batch in batches]
    step = idle = 0
    with Progress(Message("progress.fasterpam"), len(batches)) as progress:
        while idle < len(batches) and step < limit * len(batches):
            rows = candidates[step % len(batches)]
            swaps.price(batches[step % len(batches)].tolist())
            costs = swaps.prices[:-1, rows] + swaps.prices[-1, rows]
            best, lowest = rows[costs.argmin(axis=1)], costs.min(axis=1)
            promising = np.argsort(lowest, kind="stable")[: np.sum(lowest < swaps.cost * (1 - ROUNDING))]
            swapped = [swaps.try_candidate(row) for row in dict.fromkeys(best[promising].tolist())]
            step, idle = step + 1, 0 if any(swapped) else idle + 1
            progress.reach(idle)
    return -(-step // len(batches))


def _clara(
    space: Space,
    medoids: Any,
    n_draws: int,
    size: int,
    limit: float,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> tuple[np.ndarray, int]:
    """Search samples that hold the best medoids so far, and judge each answer on all the rows."""
    lowest, n_iter = space.nearest(space.take(medoids), n_jobs)[1].sum(), 0
    for _ in range(n_draws if size < space.n else 1):
        drawn = rng.choice(space.n, min(size, space.n), replace=False)
        sample = np.concatenate([medoids, drawn[~np.isin(drawn, medoids)]])[:size]
        swaps = Swaps(space.take(sample), len(medoids), n_jobs)
        for slot in range(len(medoids)):
            swaps.place(slot, slot)
        n_iter += _fasterpam(swaps, limit, rng)
        found = sample[swaps.medoids]
        if (cost := space.nearest(space.take(found), n_jobs)[1].sum()) < lowest:
            medoids, lowest = found, cost
    return medoids, n_iter
