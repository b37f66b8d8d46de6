"""What a column is for, from its values and its name. Each role comes with a key of the section ``role_reason``."""

import re

import numpy as np
import polars as pl

from covey.tables.cells.levels import absent_then_present, answers, in_order
from covey.tables.names import suggests
from covey.tables.table import Role, present

FEW = 12  # levels that a set of codes or a rating may have
ENOUGH_ROWS = 20  # to tell few values from few rows
_RARE_FLAG = 0.2
EMAIL = re.compile(r"[^@ ]@[^@ ]+\.[^\W\d]")
_STREET = re.compile(
    r"(?i)\d+\w?,? .*\b(st|street|rd|road|ave|avenue|drive|lane|blvd)\b|.*[路街巷道]\d+号(?!线)"
)


def number_role(column: pl.Series, name: str, first: bool) -> tuple[Role, str]:
    """The role of a column of numbers. `first` says that it stands where a row's name would."""
    whole = column.dtype != pl.Float64
    if not whole and len({f"{value:.9g}" for value in column.head(2 * FEW).to_list() if value}) > FEW:
        return Role.NUMERIC, "numbers"
    if (n := len(x := present(column))) == 0:
        return Role.CONSTANT, "empty"
    # Floats may differ only by rounding, as shares that add up to 1 do.
    if x.min() == x.max() or (not whole and np.ptp(x) <= 16 * np.spacing(abs(x[0]))):
        return Role.CONSTANT, "one_value"
    counter = whole and first and n >= 10 and int(x.max()) - int(x.min()) < n
    is_plain = not (counter or suggests(name, "id", "serial", "code", "phone", "number", "category", "rank"))
    if is_plain and x.max() < 1e15 and len(set(x[:256].tolist())) > FEW:
        return Role.NUMERIC, "numbers"
    values, counts = np.unique(x, return_counts=True)
    if whole and (why := _why_id(values, counts, name, first)):
        return Role.ID, why
    if whole and suggests(name, "id", "code"):
        return Role.NOMINAL, "named_code"
    if len(values) == 2 and (n >= ENOUGH_ROWS or values.tolist() == [0, 1]):
        return flag_role(counts[1] / n) if values[0] == 0 else (Role.NOMINAL, "two_values")
    is_few = len(values) <= min(n / 2, 60 if whole else FEW)
    if is_few and suggests(name, "category") and not suggests(name, "measure"):
        return Role.NOMINAL, "named_category"
    if whole and n >= ENOUGH_ROWS and values[0] in (0, 1) and values[-1] <= 7:
        return Role.ORDINAL, "small_numbers"
    return Role.NUMERIC, "numbers"


def _why_id(values: np.ndarray, counts: np.ndarray, name: str, first: bool) -> str:
    """Why distinct whole `values` with these `counts` name things and measure nothing, if they do."""
    n, distinct, (low, high) = counts.sum(), len(values), values[[len(values) // 20, -1 - len(values) // 20]]
    many, nearly_all = distinct > min(FEW, n / 2), distinct >= 0.9 * n
    if many and suggests(name, "id"):
        return "named_id"
    if low >= 1e6 and suggests(name, "phone"):
        return "contact"
    if not many or suggests(name, "measure"):
        return ""
    # Serial numbers fill their range evenly, however often each repeats. Counts thin out, and scores heap up.
    span = int(values[-1]) - int(values[0]) + 1
    thirds = np.histogram(values.astype(float), 3, weights=counts)[0] / n
    is_serial = distinct > FEW and not 1 < values[0] < 100 and distinct >= 0.8 * span and thirds.min() > 0.24
    is_even = counts.min() == counts.max() and distinct == span
    signs = suggests(name, "number", "serial"), first and is_even and values[0] == 1, distinct > 2 * FEW
    tests = {
        "counter": first
        and n >= 10
        and ((is_even and n == span) or (values[0] == 1 and suggests(name, "rank"))),
        "distinct_codes": nearly_all and n >= 5 and suggests(name, "code", "number"),
        "fixed_length": low >= 1000
        and len(str(low)) == len(str(high))
        and suggests(name, "number", "thing", "phone"),
        "named_thing": first and suggests(name, "thing"),
        "long_numbers": values[0] >= 1e15 and nearly_all,
        "serial": is_serial and sum(signs) > 1,
    }
    return next((why for why, holds in tests.items() if holds), "")


def word_role(words: pl.Series, levels: list[str], distinct: int, first: bool) -> tuple[Role, str]:
    """The role of a column of words. `levels` has its `distinct` values, or a sample."""
    n, name = words.count(), words.name
    if distinct < 2:
        return Role.CONSTANT, "one_value" if n else "empty"
    phones = suggests(name, "phone") and np.median([sum(map(str.isdigit, level)) for level in levels]) >= 7
    emails, streets = (sum(map(bool, map(finds, levels))) for finds in (EMAIL.search, _STREET.match))
    # Even one address would reach the summary as a level.
    if phones or emails > (len(levels) / 4 if distinct > n / 2 else 0) or streets > max(3, len(levels) / 4):
        return Role.ID, "contact"
    few = distinct <= min(2 * FEW, max(FEW, n / 2)) and not "".join(levels).isdecimal()
    if few and len(steps := answers(levels)) > 2 and in_order(steps):
        return Role.ORDINAL, "ordered_levels"
    if distinct == 2 and (flag := absent_then_present(levels)):
        return flag_role(int((words.str.to_lowercase() == flag[1].lower()).sum()) / n)
    if distinct > min(FEW, n / 2) and suggests(name, "id", "address"):
        return Role.ID, "named_id" if suggests(name, "id") else "contact"
    # A Chinese character says about as much as three letters, and takes three bytes.
    long = np.mean([len(level.encode()) for level in levels]) > 45 and re.search("[ ，]", "".join(levels))
    if (suggests(name, "prose") or long) and distinct > min(n / 2, 2 * FEW):
        return Role.TEXT, "prose"
    uniform = len({len(level) for level in levels}) == 1
    if distinct >= 0.9 * n and n > 2:
        coded = uniform or all(" " not in level and any(map(str.isdigit, level)) for level in levels)
        is_id = first or coded or suggests(name, "code", "number", "label")
        return Role.ID if is_id else Role.TEXT, "all_differ"
    if distinct > max(n / 2, 2 * FEW) and not uniform:
        return Role.ID if suggests(name, "label") else Role.TEXT, "most_differ"
    return Role.NOMINAL, "words"


def flag_role(share: float) -> tuple[Role, str]:
    """The role of a flag that is set in this share of the rows."""
    return (Role.ASYMMETRIC, "rare_flag") if share < _RARE_FLAG else (Role.NOMINAL, "yes_or_no")
