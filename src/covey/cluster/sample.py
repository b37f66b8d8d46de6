"""A few rows out of all the blocks, to try starts on or to fill an empty cluster.

They depend on the table and the seed alone, so a fit is the same however the table is split up.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covey.engine.jit import frozen
from covey.engine.rows import Block, LocalRows, Rows, stack
from covey.text import InputError, say


def every_row(rows: Rows) -> LocalRows:
    """The rows that have weight, sorted so that neither their order nor copies in place of weights matter."""
    table = rows.reduce(_weighted_rows, merge=stack)
    order = table[:, 0].argsort()
    return _local(table[order if (np.diff(table[order, 0]) > 0).all() else np.lexsort(table.T[::-1])])


def draw_rows(rows: Rows, size: int, rng: np.random.Generator) -> LocalRows:
    """One row from each of `size` runs of equal weight, with the weight of its run."""
    masses = rows.reduce(_mass, merge=operator.or_)
    edges = np.cumsum([0, *masses.values()])
    marks = (np.arange(size) + rng.random(size)) / size * edges[-1]
    shares = np.split(marks, np.searchsorted(marks, edges[1:-1]))
    by_block = {start: share - edge for start, share, edge in zip(masses, shares, edges, strict=False)}
    drawn = rows.reduce(_marked_rows, by_block, merge=stack)
    return _local(np.column_stack([drawn, np.full(len(drawn), edges[-1] / size)]))


def extend(sample: LocalRows, table: np.ndarray) -> LocalRows:
    """The sample with more rows, from a `table` whose last column is their weight."""
    return _local(stack(np.column_stack([sample.X, sample.weight]), table))


def highest_rows(rows: Rows, size: int, describe: Callable[..., Any], *args: Any) -> np.ndarray:
    """The `size` rows with the highest positive keys, highest first, and earliest first on a tie.

    ``describe(block, *args)`` gives the keys and any other columns, which precede the row's own values.
    """
    return rows.reduce(_highest_in_block, size, describe, args, merge=partial(_highest_of_both, size))


def _highest_in_block(block: Block, size: int, describe: Callable[..., Any], args: Any) -> np.ndarray:
    columns = describe(block, *args)
    keys = columns[0]
    floor = np.partition(keys, -size)[-size] if size < len(keys) else 0
    taken = np.flatnonzero(keys >= floor if floor > 0 else keys > 0)
    taken = taken[np.argsort(-keys[taken], kind="stable")[:size]]
    return np.column_stack([values[taken] for values in (*columns, block.X)])


def _highest_of_both(size: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    both = stack(a, b)
    return both[np.argsort(-both[:, 0], kind="stable")[:size]]


def _local(table: np.ndarray) -> LocalRows:
    if not len(table):
        raise InputError(say("param.sample_weight"))
    return LocalRows(frozen(table[:, :-1]), frozen(table[:, -1]), n_jobs=1)


def _weighted_rows(block: Block) -> np.ndarray:
    return np.column_stack([block.X, block.weight])[block.weight > 0]


def _mass(block: Block) -> dict[int, float]:
    return {block.start: block.weight.sum()}


def _marked_rows(block: Block, marks: dict[int, np.ndarray]) -> np.ndarray:
    mass = np.cumsum(block.weight)
    return block.X[np.searchsorted(mass, marks[block.start][marks[block.start] < mass[-1]], "right")]
