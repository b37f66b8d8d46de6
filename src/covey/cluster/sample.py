"""The rows on which starts are tried.

They depend on the table and the seed alone, so a fit is the same however the table is split up.
"""

import operator

import numpy as np

from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows


def every_row(rows: Rows) -> LocalRows:
    """The rows that have weight, sorted so that neither their order nor copies in place of weights matter."""
    table = rows.reduce(_weighted_rows, merge=_stack)
    order = table[:, 0].argsort()
    return _local(table[order if (np.diff(table[order, 0]) > 0).all() else np.lexsort(table.T[::-1])])


def draw_rows(rows: Rows, size: int, rng: np.random.Generator) -> LocalRows:
    """One row from each of `size` runs of equal weight, with the weight of its run."""
    masses = rows.reduce(_mass, merge=operator.or_)
    edges = np.cumsum([0, *masses.values()])
    marks = (np.arange(size) + rng.random(size)) / size * edges[-1]
    shares = np.split(marks, np.searchsorted(marks, edges[1:-1]))
    by_block = {start: share - edge for start, share, edge in zip(masses, shares, edges, strict=False)}
    drawn = rows.reduce(_marked_rows, by_block, merge=_stack)
    return _local(np.column_stack([drawn, np.full(len(drawn), edges[-1] / size)]))


def extend(sample: LocalRows, table: np.ndarray) -> LocalRows:
    """The sample with more rows, from a `table` whose last column is their weight."""
    return _local(_stack(np.column_stack([sample.X, sample.weight]), table))


def _local(table: np.ndarray) -> LocalRows:
    if not len(table):
        raise ValueError("sample_weight must have no negative weight, and not every weight may be zero.")
    return LocalRows(frozen(table[:, :-1]), frozen(table[:, -1]), n_jobs=1)


def _stack(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.concatenate([a, b])


def _weighted_rows(block: Block) -> np.ndarray:
    return np.column_stack([block.X, block.weight])[block.weight > 0]


def _mass(block: Block) -> dict[int, float]:
    return {block.start: block.weight.sum()}


def _marked_rows(block: Block, marks: dict[int, np.ndarray]) -> np.ndarray:
    mass = np.cumsum(block.weight)
    return block.X[np.searchsorted(mass, marks[block.start][marks[block.start] < mass[-1]], "right")]
