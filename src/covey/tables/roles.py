"""Decide what a column is for, from its name and its values."""

import numpy as np
import polars as pl

from covey.tables.levels import absent_then_present, in_order

_FEW = 12  # levels that a set of codes or a rating may have
_RARE_FLAG = 0.2
_ENOUGH_ROWS = 20  # to tell few values from few rows


def number_role(column: pl.Series, hints: frozenset[str], first: bool) -> tuple[str, str]:
    """The role of a column of numbers, and the reason. `first` says that it is the first of several."""
    if column.dtype == pl.Float64 and column.head(64).n_unique() > _FEW + 1:
        return "numeric", "numbers"
    if (n := len(x := present(column))) == 0:
        return "constant", "no values"
    whole = column.dtype != pl.Float64
    counter = whole and n >= 10 and x.max() - x.min() == n - 1
    if not counter and not hints - {"measure"} and x.max() < 1e15 and len(set(x[:256].tolist())) > _FEW:
        return "numeric", "numbers"
    values, counts = np.unique(x, return_counts=True)
    distinct = len(values)
    if distinct < 2:
        return "constant", "the same value in every row"
    if whole:
        if "id" in hints and (distinct > _FEW or distinct > n / 2):
            return "id", "its name says so"
        if hints & {"id", "code", "number"} and "measure" not in hints and distinct >= 0.9 * n and n >= 5:
            return "id", "named like a code, and nearly every value differs"
        if values[0] >= 1e15 and "measure" not in hints and distinct >= 0.9 * n:
            return "id", "too many digits for a measurement"
        if counter and distinct == n and first and "measure" not in hints:
            return "id", "it counts the rows"
        if hints & {"id", "code"}:
            return "nominal", "named like a code"
    if distinct == 2 and (n >= _ENOUGH_ROWS or values.tolist() == [0, 1]):
        return _flag_role(counts[1] / n) if values[0] == 0 else ("nominal", "two values")
    if "category" in hints and "measure" not in hints and distinct <= min(n / 2, 60 if whole else _FEW):
        return "nominal", "numbers that stand for categories, by its name"
    if whole and n >= _ENOUGH_ROWS and values[0] in (0, 1) and values[-1] <= 7:
        return "ordinal", "a few small whole numbers"
    return "numeric", "numbers"


def word_role(
    words: pl.Series, levels: list[str], distinct: int, hints: frozenset[str], first: bool
) -> tuple[str, str]:
    """The role of a column of words and the reason. `levels` has its `distinct` values, or a sample."""
    n = words.count()
    if distinct < 2:
        return "constant", "the same value in every row" if n else "no values"
    if 2 < distinct <= 2 * _FEW and not "".join(levels).isdecimal() and in_order(levels):
        return "ordinal", "its levels have an order"
    if distinct == 2 and (flag := absent_then_present(levels)):
        return _flag_role(int((words == flag[1]).sum()) / n)
    if "id" in hints and (distinct > _FEW or distinct > n / 2):
        return "id", "its name says so"
    # A Chinese character says about as much as three letters, and takes three bytes.
    long = np.mean([len(level.encode()) for level in levels]) > 45 and " " in "".join(levels).replace(
        "，", " "
    )
    if ("prose" in hints or long) and distinct > min(n / 2, 2 * _FEW):
        return "text", "free text"
    uniform = len({len(level) for level in levels}) == 1
    if distinct >= 0.9 * n and n > 2:
        coded = uniform or all(" " not in level and any(map(str.isdigit, level)) for level in levels)
        if first or coded or hints & {"code", "number", "label"}:
            return "id", "nearly every value differs"
        return "text", "nearly every value differs"
    if distinct > max(n / 2, 2 * _FEW) and not uniform:
        return ("id" if "label" in hints else "text"), "most values differ"
    return "nominal", f"{distinct:,} levels"


def present(column: pl.Series) -> np.ndarray:
    """The numbers that are not null."""
    if column.dtype == pl.Float64:
        x = column.to_numpy()
        return x[~np.isnan(x)] if column.has_nulls() else x
    column = column.drop_nulls() if column.has_nulls() else column
    return (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_numpy()


def _flag_role(share: float) -> tuple[str, str]:
    return ("asymmetric", "a flag that is rarely set") if share < _RARE_FLAG else ("nominal", "yes or no")
