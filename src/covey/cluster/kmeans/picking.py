"""Picking a few rows out of all the blocks."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import numpy as np

from covey.cluster.base import out_of_range, require_distinct
from covey.engine.rows import Block, Rows

Describe = Callable[..., tuple[np.ndarray, ...]]


def highest_rows(rows: Rows, size: int, describe: Describe, *args: Any) -> np.ndarray:
    """The `size` rows with the highest positive keys, highest first, and earliest first on a tie.

    ``describe(block, *args)`` gives the keys and any other columns, which precede the row's own values.
    """
    return rows.reduce(_highest_in_block, size, describe, args, merge=partial(_highest_of_both, size))


def _highest_in_block(block: Block, size: int, describe: Describe, args: tuple[Any, ...]) -> np.ndarray:
    columns = describe(block, *args)
    keys = columns[0]
    floor = np.partition(keys, -size)[-size] if size < len(keys) else 0
    picked = np.flatnonzero(keys >= floor if floor > 0 else keys > 0)
    picked = picked[np.argsort(-keys[picked], kind="stable")[:size]]
    return np.column_stack([values[picked] for values in (*columns, block.X)])


def _highest_of_both(size: int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    both = np.concatenate([a, b])
    return both[np.argsort(-both[:, 0], kind="stable")[:size]]


def refuse(rows: Rows, k: int) -> NoReturn:
    """Say why `k` centres could not be found."""
    require_distinct(rows, k)
    raise out_of_range()
