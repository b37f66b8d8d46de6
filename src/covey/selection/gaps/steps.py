"""The gaps that the steps between a column's values make, which are no evidence of groups."""

from collections.abc import Sequence

import numpy as np

from covey.selection.constants import (
    COMMON_STEP,
    COUNT_LEVELS,
    FEW_VALUES,
    HEAP,
    HEAP_SHARE,
    PICKS_OUT,
    SCALE_STEPS,
    TELLING,
)


def is_scale(values: np.ndarray) -> bool:
    """Whether a column is no measurement: it has few values, or few steps, or its rows lie mostly in heaps.

    >>> is_scale(np.arange(100) % 11), is_scale(np.r_[np.arange(100), [0, 50, 100] * 99]), is_scale(np.arange(100))
    (True, True, False)
    """
    values = values[~np.isnan(values)]
    distinct, counts = np.unique(values, return_counts=True)
    if 2 * len(distinct) > len(values) > 0:
        return False
    if len(distinct) <= FEW_VALUES or np.ptp(distinct) < (SCALE_STEPS + 0.5) * np.diff(distinct).min():
        return True
    beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    heaps = counts[(counts >= HEAP * beside) & (counts >= HEAP_SHARE * len(values))]
    return bool(len(heaps) > 1 and 2 * heaps.sum() > len(values))


def telling_column(codes: np.ndarray, labels: np.ndarray) -> int | None:
    """Of some columns of levels, the one that tells most nearly which rows a cluster holds, if any nearly does."""
    sizes, best, most = np.bincount(labels), None, 0.0
    for at, levels in enumerate(codes.T):
        table = _crosstab(levels, levels.max() + 1, labels)
        own = 2 * table > table.sum(axis=1, keepdims=True)
        jaccard = (table * own).sum(axis=0) / (sizes + table.sum(axis=1) @ own - (table * own).sum(axis=0))
        if jaccard.max() >= PICKS_OUT and jaccard @ sizes > most:
            best, most = at, jaccard @ sizes
    return best


class CountSteps:
    """Counts whose steps show in other columns. A gap that runs between two common values of one is such a step.

    >>> orders = np.random.default_rng(0).geometric(0.5, 500)
    >>> CountSteps([orders]).boundaries(1 * (orders > 1))
    array([[0, 1]])
    """

    def __init__(self, counts: Sequence[np.ndarray]) -> None:
        levels = (np.nan_to_num(one - np.nanmin(one)).clip(max=COUNT_LEVELS - 1) for one in counts)
        self._levels = [one.astype(np.intp) for one in levels]

    def boundaries(self, labels: np.ndarray) -> np.ndarray:
        """The pairs of clusters that a count tells apart, although their common values are only a step apart."""
        k = int(labels.max()) + 1
        made = np.zeros((k, k), bool)
        for levels in self._levels:
            table = _crosstab(levels, COUNT_LEVELS, labels).T
            shares = table / table.sum(axis=1, keepdims=True)
            common = table[:, :-1] >= COMMON_STEP * table[:, :-1].max(axis=1, keepdims=True).clip(1)
            overlap = np.minimum(shares[:, None], shares).sum(axis=2)
            made |= (overlap <= 1 - TELLING) & (common[:, :-1] @ common[:, 1:].T)
        return np.argwhere(made)


def _crosstab(levels: np.ndarray, n_levels: int, labels: np.ndarray) -> np.ndarray:
    """The rows at each level in each cluster, with zeros for a level that no row has."""
    k = int(labels.max()) + 1
    return np.bincount(levels * k + labels, minlength=n_levels * k).reshape(n_levels, k)
