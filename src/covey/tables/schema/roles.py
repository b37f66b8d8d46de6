"""Decide what a column is for, from its name and its values."""

import re

import numpy as np
import polars as pl

from covey.tables.cells.levels import absent_then_present, answers, in_order
from covey.tables.table import Role

_FEW = 12  # levels that a set of codes or a rating may have
_RARE_FLAG = 0.2
_ENOUGH_ROWS = 20  # to tell few values from few rows
_NAMING = frozenset({"id", "thing", "code", "phone", "number", "category"})  # hints that numbers are names
_ADDRESS = re.compile(r"[^@ ]+@[^@ ]+\.\w+")


def number_role(column: pl.Series, hints: frozenset[str], first: bool) -> tuple[Role, str]:
    """The role of a column of numbers, and the reason. `first` says that it is the first of several."""
    whole = column.dtype != pl.Float64
    if not whole:
        head = column.head(64).to_numpy()
        known = head[~np.isnan(head)]
        if len(set(known.tolist())) + (len(known) < len(head)) > _FEW + 1 and not _is_one_value(known):
            return Role.NUMERIC, "numbers"
    if (n := len(x := present(column))) == 0:
        return Role.CONSTANT, "empty"
    if x.min() == x.max() or (not whole and _is_one_value(x)):
        return Role.CONSTANT, "one_value"
    counter = whole and first and n >= 10 and int(x.max()) - int(x.min()) == n - 1
    if not counter and not hints & _NAMING and x.max() < 1e15 and len(set(x[:256].tolist())) > _FEW:
        return Role.NUMERIC, "numbers"
    values, counts = np.unique(x, return_counts=True)
    distinct = len(values)
    if whole and (found := _code_role(values, n, hints, first, counter)):
        return found
    if distinct == 2 and (n >= _ENOUGH_ROWS or values.tolist() == [0, 1]):
        return flag_role(counts[1] / n) if values[0] == 0 else (Role.NOMINAL, "two_values")
    if "category" in hints and "measure" not in hints and distinct <= min(n / 2, 60 if whole else _FEW):
        return Role.NOMINAL, "named_category"
    if whole and n >= _ENOUGH_ROWS and values[0] in (0, 1) and values[-1] <= 7:
        return Role.ORDINAL, "small_numbers"
    return Role.NUMERIC, "numbers"


def _is_one_value(x: np.ndarray) -> bool:
    """Whether floats differ only by rounding, as shares that add up to 1 do."""
    return len(x) == 0 or bool(np.ptp(x) <= 16 * np.spacing(np.abs(x[0])))


def _code_role(
    values: np.ndarray, n: int, hints: frozenset[str], first: bool, counter: bool
) -> tuple[Role, str] | None:
    """The role of `n` whole numbers with these distinct `values`, if they name things and measure nothing."""
    distinct, low, high = len(values), *values[[len(values) // 20, -1 - len(values) // 20]]
    many, nearly_all = distinct > _FEW or distinct > n / 2, distinct >= 0.9 * n
    if "id" in hints and many:
        return Role.ID, "named_id"
    if "phone" in hints and low >= 1e6:
        return Role.ID, "phones"
    if "measure" not in hints:
        if hints & {"code", "number"} and nearly_all and n >= 5:
            return Role.ID, "distinct_codes"
        if hints & {"number", "thing", "phone"} and many and low >= 1000 and len(str(low)) == len(str(high)):
            return Role.ID, "fixed_length"
        if "thing" in hints and first and many:
            return Role.ID, "named_thing"
        if values[0] >= 1e15 and nearly_all:
            return Role.ID, "long_numbers"
        if counter and distinct == n:
            return Role.ID, "counter"
    return (Role.NOMINAL, "named_code") if hints & {"id", "code"} else None


def word_role(
    words: pl.Series, levels: list[str], distinct: int, hints: frozenset[str], first: bool
) -> tuple[Role, str]:
    """The role of a column of words and the reason. `levels` has its `distinct` values, or a sample."""
    n = words.count()
    if distinct < 2:
        return Role.CONSTANT, "one_value" if n else "empty"
    if all(map(_ADDRESS.fullmatch, levels)):
        return Role.ID, "emails"
    if "phone" in hints and all(sum(map(str.isdigit, level)) >= 7 for level in levels[:3]):
        return Role.ID, "phones"
    few = distinct <= min(2 * _FEW, max(_FEW, n / 2)) and not "".join(levels).isdecimal()
    if few and len(steps := answers(levels)) > 2 and in_order(steps):
        return Role.ORDINAL, "ordered_levels"
    if distinct == 2 and (flag := absent_then_present(levels)):
        return flag_role(int((words == flag[1]).sum()) / n)
    if "id" in hints and (distinct > _FEW or distinct > n / 2):
        return Role.ID, "named_id"
    # A Chinese character says about as much as three letters, and takes three bytes.
    long = np.mean([len(level.encode()) for level in levels]) > 45 and re.search("[ ，]", "".join(levels))
    if ("prose" in hints or long) and distinct > min(n / 2, 2 * _FEW):
        return Role.TEXT, "prose"
    uniform = len({len(level) for level in levels}) == 1
    if distinct >= 0.9 * n and n > 2:
        coded = uniform or all(" " not in level and any(map(str.isdigit, level)) for level in levels)
        if first or coded or hints & {"code", "number", "label"}:
            return Role.ID, "all_differ"
        return Role.TEXT, "all_differ"
    if distinct > max(n / 2, 2 * _FEW) and not uniform:
        return (Role.ID if "label" in hints else Role.TEXT), "most_differ"
    return Role.NOMINAL, "words"


def present(column: pl.Series) -> np.ndarray:
    """The numbers that are not null."""
    if column.dtype == pl.Float64:
        x = column.to_numpy()
        return x[~np.isnan(x)] if column.has_nulls() else x
    column = column.drop_nulls() if column.has_nulls() else column
    return (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_numpy()


def flag_role(share: float) -> tuple[Role, str]:
    """The role of a flag that is set in this share of the rows, and the reason."""
    return (Role.ASYMMETRIC, "rare_flag") if share < _RARE_FLAG else (Role.NOMINAL, "yes_or_no")
