"""What the models built on centres share: their input, their start, and checks on stored centres."""

from typing import Any

import numpy as np

from covey.cluster.base import count_distinct, out_of_range
from covey.cluster.kmeans import kmeans_centres, nearest_centres, seed_centres
from covey.cluster.kmeans.seeding import random_seeds
from covey.engine.checks import RandomState, check_choice, check_integer, generator, malformed, validated
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows
from covey.text import InputError, say


def rows_of(X: Any, n_columns: int | None = None) -> Rows:
    """A finite matrix as `Rows`, or `Rows` as they are, refusing any width but `n_columns`."""
    if not hasattr(X, "n_columns"):
        X = frozen(X)
        if X.ndim != 2 or X.size == 0:
            raise InputError(say("input.not_a_matrix", shape=X.shape))
        X = LocalRows(X, frozen(np.ones(len(X))))
    if n_columns not in (None, X.n_columns):
        raise InputError(say("input.width", count=X.n_columns, fitted=n_columns))
    return X


def check_shape(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A float64 copy of `value`, if it is finite and has this shape."""
    array = validated(np.array, value, dtype=np.float64, order="C")
    if array.shape != shape:
        raise InputError(say("param.shape", name=name, wanted=shape, shape=array.shape))
    if not np.isfinite(array).all():
        raise InputError(say("param.finite", name=name))
    return array


def check_centres(centres: np.ndarray) -> None:
    """Refuse stored centres that no fit could have produced."""
    if centres.ndim != 2 or centres.size == 0 or not np.isfinite(centres).all():
        raise malformed("centres")


def require_no_overflow(squares: float | np.ndarray) -> None:
    """Refuse a table whose sums of squares are not finite."""
    if not np.isfinite(squares).all():
        raise out_of_range()


def nearest(X: Any, centres: np.ndarray) -> np.ndarray:
    """The position of each row's nearest centre."""
    return rows_of(X, centres.shape[1]).apply(_nearest, centres)


def _nearest(block: Block, centres: np.ndarray) -> np.ndarray:
    return nearest_centres(block.X, centres)[0]


def starts(rows: Rows, k: int, init: Any, n_init: int, random_state: RandomState) -> list[np.ndarray]:
    """The starting centres of each run: `init` once if it is an array, or `n_init` draws by that method."""
    n_init, rng = check_integer("n_init", n_init), generator(random_state)
    if isinstance(init, str):
        return [starting_centres(rows, k, init, rng, run) for run in range(n_init)]
    return [check_shape("init", init, (k, rows.n_columns))]


def starting_centres(rows: Rows, k: int, init: str, rng: np.random.Generator, run: int) -> np.ndarray:
    """The centres of a k-means fit ("kmeans"), or rows chosen by "k-means++" or at "random"."""
    if check_choice("init", init, ("kmeans", "k-means++", "random")) == "kmeans":
        return kmeans_centres(rows, k, rng, refine=run == 0)  # refined, every run would start alike
    if init == "random":
        drawn = frozen(random_seeds(rows, k, rng))
        if count_distinct(drawn, k) == k:  # equal centres would never part
            return drawn
    return seed_centres(rows, k, rng)
