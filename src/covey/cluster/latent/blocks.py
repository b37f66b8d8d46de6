"""The two passes of EM over one block of rows.

Columns with few levels are taken together. Their combination of levels in a row is a pattern, so one look-up
serves several columns.
"""

from typing import NamedTuple

import numpy as np

from covey.cluster.latent.kernels import COLUMN, COUNT, FIRST_TERM, KIND, WIDTH, add_sums, expect
from covey.engine.jit import frozen
from covey.engine.rows import Block
from covey.engine.strips import aligned

BLOCK_ROWS = 8192  # fewer would be over before another thread could start
_MOST_PATTERNS, _MOST_COLUMNS, _ROWS_A_PATTERN = 256, 8, 16


class _Coded(NamedTuple):
    """The layout of the `numbers`, each row's `patterns`, and `pairs` of a pattern and a term that it has."""

    numbers: np.ndarray
    patterns: np.ndarray
    pairs: np.ndarray


def expected(
    block: Block, layout: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows' shares in the classes, their sums, and the log densities but for `log_factorials`."""
    (coded, count), (peak, evidence) = _coded(block, layout), np.empty((2, len(block.X)))
    shares, table = aligned(len(block.X), terms.shape[1]), np.zeros((count, terms.shape[1]))
    expect(block.X, *coded, frozen(terms), table, shares, peak, evidence)
    return shares, evidence, peak + np.log(evidence)


def summed(
    block: Block, layout: np.ndarray, terms: np.ndarray, shares: np.ndarray, totals: np.ndarray | float
) -> np.ndarray:
    """The sums of the M-step, for rows whose memberships are `shares` over `totals`."""
    (coded, count), sums = _coded(block, layout), np.zeros(terms.shape)
    add_sums(
        block.X, *coded, frozen(terms), np.zeros((count, terms.shape[1])), shares, block.weight / totals, sums
    )
    return sums


def log_factorials(block: Block, layout: np.ndarray) -> np.ndarray:
    """The part of each row's Poisson likelihood that is the same in every class."""
    counts = block.X[:, layout[layout[:, KIND] == COUNT, COLUMN]]
    if not counts.size:
        return np.zeros(len(counts))
    from scipy.special import gammaln

    return gammaln(np.fmax(counts, 0) + 1).sum(axis=1)


def _coded(block: Block, layout: np.ndarray) -> tuple[_Coded, int]:
    """The block as the kernels read it, and the number of patterns."""
    key, found = block.scratch.get("patterns", (None, None))
    if key != layout.tobytes():
        block.scratch["patterns"] = layout.tobytes(), (found := _code(block.X, layout))
    return found


def _code(X: np.ndarray, layout: np.ndarray) -> tuple[_Coded, int]:
    categories = layout[layout[:, KIND] > COUNT]
    values = X.T[categories[:, COLUMN]]
    with np.errstate(invalid="ignore"):
        known = (values >= 0) & (values < categories[:, WIDTH, None])
        codes = np.multiply(values.astype(np.int32, order="C") + 1, known, order="C")  # 0 if missing
    lowest = codes.min(axis=1)
    sizes, most = codes.max(axis=1) - lowest + 1, min(_MOST_PATTERNS, len(X) // _ROWS_A_PATTERN)
    groups: list[list[int]] = []
    product = most + 1
    for j, size in enumerate(sizes.tolist()):
        product *= size
        if product > most or (groups and len(groups[-1]) == _MOST_COLUMNS):
            groups.append([])
            product = size
        groups[-1].append(j)

    patterns, pairs, count = np.empty((len(X), len(groups)), np.uint32), [np.empty((0, 2), np.intp)], 0
    for at, group in enumerate(groups):
        pattern = 0
        for j in group:
            pattern = pattern * sizes[j] + (codes[j] - lowest[j])
        patterns[:, at] = pattern + count
        terms = (
            np.indices(sizes[group]).reshape(len(group), -1).T + (categories[:, FIRST_TERM] + lowest)[group]
        )
        pairs.append(np.column_stack([np.arange(terms.size) // len(group) + count, terms.ravel()]))
        count += len(terms)
    numbers = frozen(layout[layout[:, KIND] <= COUNT], np.intp)
    return _Coded(numbers, patterns, np.concatenate(pairs)), count
