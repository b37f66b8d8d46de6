"""Metrics written in Python."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.distances.precomputed import check_distances
from covey.text import InputError, say


def takes_table(function: Callable[..., Any]) -> bool:
    """Whether it is ``f(X)`` and gives a square matrix, as scikit-learn's trees want, and not ``f(u, v)``."""
    try:
        (signature := inspect.signature(function)).bind(None)
    except (TypeError, ValueError):
        return False
    return all(one.kind is not one.VAR_POSITIONAL for one in signature.parameters.values())


def fill(
    function: Callable[..., Any], rows: np.ndarray, others: np.ndarray, shrink: int, out: np.ndarray
) -> None:
    """Write the distances from `rows` to `others` into the flat `out`. Row i skips `i * shrink` others.

    Equal rows are at 0, whatever rounding would make the function say.
    """
    wanted = np.arange(len(others)) >= shrink * np.arange(len(rows))[:, None]
    differ = wanted & np.array([(row != others).any(axis=1) for row in rows])
    block = np.zeros(wanted.shape)
    if takes_table(function):
        matrix = np.asarray(function(table := np.vstack([rows, others])))
        if matrix.shape != (len(table), len(table)):
            raise InputError(say("metric.function_shape"))
        block[differ] = matrix[: len(rows), len(rows) :][differ]
    else:
        for row, line, measured in zip(rows, block, differ, strict=True):
            line[measured] = np.ravel([function(row, other) for other in others[measured]])
    try:
        out[:] = check_distances(block[wanted])
    except InputError:
        raise InputError(say("metric.function_value")) from None
