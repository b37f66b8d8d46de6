"""k-means as plain functions."""

from typing import NamedTuple

import numpy as np

from covey.cluster.kmeans.nearest import nearest_centres
from covey.cluster.kmeans.seeding import seed_centres
from covey.engine.checks import RandomState, generator
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows


class Partition(NamedTuple):
    """A k-means solution."""

    centres: np.ndarray
    labels: np.ndarray
    inertia: float


def _sums(block: Block, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels, squared = nearest_centres(block.X, centres)
    columns = [block.weight, squared * block.weight, *(block.X - centres[labels]).T * block.weight]
    mass, within, *sums = (np.bincount(labels, column, len(centres)) for column in columns)
    return mass, within, np.transpose(sums)


def lloyd(rows: Rows, centres: np.ndarray, max_iter: int = 300) -> tuple[np.ndarray, float, int]:
    """Lloyd's iterations."""
    for step in range(1, max_iter + 1):
        mass, within, sums = rows.reduce(_sums, centres)
        moved = centres + sums / np.maximum(mass, 1e-300)[:, None]
        if (mass == 0).any():
            far = rows.apply(lambda block, c: nearest_centres(block.X, c)[1] * (block.weight > 0), centres)
            moved[mass == 0] = rows.take(np.argsort(-far)[: (mass == 0).sum()])
        elif (mass @ ((moved - centres) ** 2)).sum() <= 1e-20 * within.sum() or step == max_iter:
            break
        centres = moved
    return centres, float(within.sum()), step


def kmeans_centres(rows: Rows, k: int, rng: np.random.Generator, *, refine: bool = True) -> np.ndarray:
    """The centres of a k-means fit."""
    fits = [lloyd(rows, seed_centres(rows, k, rng)) for _ in range(10 if refine else 1)]
    return min(fits, key=lambda fit: fit[1])[0]


def kmeans(
    X: np.ndarray,
    k: int,
    random_state: RandomState = 0,
    *,
    weight: np.ndarray | None = None,
    init: np.ndarray | None = None,
    refine: bool = True,
) -> Partition:
    """k-means on a finite array, without the estimator's checks."""
    rows = LocalRows(frozen(X), frozen(np.ones(len(X)) if weight is None else weight))
    if init is None:
        centres = kmeans_centres(rows, k, generator(random_state), refine=refine)
    else:
        centres = lloyd(rows, init)[0]
    labels, squared = nearest_centres(X, centres)
    return Partition(centres, labels, float(rows.weight @ squared))
