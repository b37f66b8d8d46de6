"""What the models built on centres share: their input, their start, and checks on stored centres."""

from typing import Any

import numpy as np

from covey.cluster.kmeans import kmeans_centres, seed_centres
from covey.engine.checks import check_choice
from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows


def rows_of(X: Any, n_columns: int | None = None) -> Rows:
    """A finite matrix as `Rows`, or `Rows` as they are, refusing any width but `n_columns`."""
    if not hasattr(X, "n_columns"):
        X = frozen(X)
        if X.ndim != 2 or X.size == 0:
            raise ValueError(f"X must be a matrix with at least one row and column, not of shape {X.shape}.")
        X = LocalRows(X, frozen(np.ones(len(X))))
    if n_columns not in (None, X.n_columns):
        raise ValueError(f"X has {X.n_columns} columns, but the model has {n_columns}.")
    return X


def check_shape(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A float64 copy of `value`, if it is finite and has this shape."""
    array = np.array(value, dtype=np.float64, order="C")
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold only finite numbers.")
    return array


def check_centres(centres: np.ndarray) -> None:
    """Refuse stored centres that no fit could have produced."""
    if centres.ndim != 2 or centres.size == 0 or not np.isfinite(centres).all():
        raise ValueError("The centres must be a matrix of finite numbers, with a row for each centre.")


def starting_centres(rows: Rows, k: int, init: Any, rng: np.random.Generator) -> np.ndarray:
    """The given centres, those of a k-means fit ("kmeans"), or rows chosen by "k-means++" or at "random"."""
    if not isinstance(init, str):
        return check_shape("init", init, (k, rows.n_columns))
    if check_choice("init", init, ("kmeans", "k-means++", "random")) == "kmeans":
        return kmeans_centres(rows, k, rng)
    if init == "random":
        drawn = rows.reduce(_draw, k, int(rng.integers(2**32)), merge=_earliest)[:, 1:]
        first = np.sort(np.unique(drawn, axis=0, return_index=True)[1])[:k]
        if len(first) == k:  # or else the draw met too many duplicates, which k-means++ avoids
            return drawn[first]
    return seed_centres(rows, k, rng)


def _draw(block: Block, k: int, seed: int) -> np.ndarray:
    """Rows after a first column of random waiting times, which are shorter for heavier rows."""
    present = np.flatnonzero(block.weight)
    times = np.random.default_rng([seed, block.start]).exponential(1 / block.weight[present])
    first = np.argsort(times)[: 4 * k]
    return np.column_stack([times[first], block.X[present[first]]])


def _earliest(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    both = np.concatenate([a, b])
    return both[np.argsort(both[:, 0])[: max(len(a), len(b))]]
