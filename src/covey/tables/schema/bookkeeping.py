"""Find the columns that describe the clusters but should not form them: records, weights, classes and outcomes."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from covey.tables.files.exported import RESULT_COLUMNS
from covey.tables.names import suggests
from covey.tables.schema.roles import ENOUGH_ROWS, FEW
from covey.tables.table import Column, Role, Table

_RESULT = re.compile(rf"({'|'.join(RESULT_COLUMNS)}|membership_\d+)(_input)*")
_COMPARED_ROWS, _COMPARED_COLUMNS, _FEWEST_MOMENTS = 2000, 100, 7


def find_bookkeeping(table: Table, columns: list[Column]) -> dict[str, str]:
    """Each such column and the reason, which is a key of the catalogue's section ``left_out``."""
    names, usable = list(table.columns), [one for one in table.columns.values() if one.role.is_usable]
    n_tools = sum(suggests(name, "tool") for name in names)
    questions = sum(suggests(name, "question") or name.endswith(("?", "？")) for name in names)
    is_form = n_tools > 1 or questions >= max(2, len(names) / 4)
    are_answers = sum(one.role is not Role.NUMERIC for one in usable) > max(3, len(usable) * 0.75)
    records = ("tool", "form") * is_form + ("beside_tool",) * (n_tools > 1) + ("timestamp",) * are_answers

    def reason(column: Column) -> str:
        name, role = column.name, column.role
        if suggests(name, *records):
            return "bookkeeping"
        if role.is_quantity and not column.is_asked and _is_timestamp(table, column):
            return "timestamp"
        if role.is_quantity and suggests(name, "weight") and _weighs_rows(table, column, is_form):
            return "sampling_weight"
        if suggests(name, "outcome"):
            return "likely_outcome"
        if role is not Role.NUMERIC and suggests(name, "class"):
            return "class"
        if suggests(name, "clustering") and _follows_from_others(table, column):
            return "earlier"
        return "postal" * (len(column.levels) > 2 and not column.is_asked and suggests(name, "postal"))

    found = {one.name: why for one in columns if (why := reason(one))}
    found = dict.fromkeys(_other_names(table, columns), "names") | found | _unnamed_class(table, usable)
    # A table of nothing else is clustered as it is, but never on earlier results.
    return (found if len(found) < len(usable) else {}) | dict.fromkeys(_earlier_results(names), "earlier")


def _is_timestamp(table: Table, column: Column) -> bool:
    """Whether it says when each row was recorded: at even steps in any order, or ever later down the file."""
    values, is_named = table.frame.get_column(column.name), suggests(column.name, "timestamp", "clock")
    is_epoch = values.dtype.is_numeric() and (is_named or values.dtype.is_integer()) and _is_epoch(values)
    if not (column.role is Role.DATE or is_named or is_epoch):
        return False
    moments, counts = np.unique(x := _known(table, column.name), return_counts=True)
    if len(moments) < _FEWEST_MOMENTS:
        return False
    steps, moves = np.diff(moments), np.sign(np.diff(x))
    has_even_steps = np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) > 0.7
    is_regular = has_even_steps and np.mean(counts == np.median(counts)) > 0.9
    is_sorted = min(np.mean(moves < 0), np.mean(moves > 0)) < 0.01
    # Either sign is enough for many moments in the calendar. A number may be a time that was measured.
    is_moment = is_epoch or (column.role is Role.DATE and not -1 < moments[0] <= moments[-1] < 2)
    if not is_moment or len(moments) < ENOUGH_ROWS:
        return bool(is_regular and is_sorted and (is_moment or len(moments) >= ENOUGH_ROWS))
    # Customers may be sorted by the day on which they joined.
    return bool(is_regular or (is_sorted and (is_named or is_epoch or (moments % 1).any())))


def _is_epoch(values: pl.Series) -> bool:
    """Whether they could count the seconds since 1970, or thousandths and so on, over some years."""
    low, high = (float(end or 0) for end in (values.min(), values.max()))  # type: ignore[arg-type]
    return high < 1.2 * low and any(1e9 < low / 1000**power < 2.2e9 for power in range(4))


def _weighs_rows(table: Table, column: Column, is_form: bool) -> bool:
    """Sampling weights average 1, or else vary far more than what people weigh, and go with no measure of size."""
    name, x = column.name, _known(table, column.name)
    if suggests(name, "sampling_weight"):
        return True
    if column.role is Role.ORDINAL or column.unit or x.min() < 0 or suggests(name, "physical_weight"):
        return False
    if is_form and not 2.5 < x.mean() < 400:
        return True
    varies = x.std() > (0.5 if 2.5 < x.mean() < 400 else 0.3) * x.mean() and suggests(
        name, "maybe_sampling_weight"
    )
    Z, rows = _other_numbers(table, name)
    is_unrelated = np.abs(Z.T @ _ranks(table.numbers(name)[rows, None])).max(initial=0) < 0.8
    return bool(
        abs(x.mean() - 1) < 0.01 or (is_unrelated and (varies or abs(x.mean() - 1) < min(0.11, x.std() / 3)))
    )


def _known(table: Table, name: str) -> np.ndarray:
    return (x := table.numbers(name))[~np.isnan(x)]


def _follows_from_others(table: Table, column: Column) -> bool:
    """Whether the nearest mean in the other columns mostly gives a row's level, as it does for a cluster."""
    levels = table.frame[column.name].rank("dense").fill_null(0).to_numpy()
    if not 2 <= levels.max() <= 2 * FEW:
        return False
    Z, rows = _other_numbers(table, column.name)
    members = levels[rows] == np.unique(levels[rows])[:, None]
    means = members @ Z / members.sum(axis=1, keepdims=True)
    nearest = (Z @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)
    recall = np.mean([np.mean(nearest[own] == at) for at, own in enumerate(members)])
    return bool(recall > 0.6 + 0.4 / len(members))


def _other_numbers(table: Table, name: str) -> tuple[np.ndarray, slice]:
    """The ranks of the other quantities in some rows, and those rows."""
    rows = slice(None, None, table.n_rows // _COMPARED_ROWS + 1)
    others = [one.name for one in table.columns.values() if one.role.is_quantity and one.name != name]
    X = [table.numbers(other)[rows] for other in others[:_COMPARED_COLUMNS] if not suggests(other, "weight")]
    return _ranks(np.reshape(X, (-1, len(range(table.n_rows)[rows]))).T), rows


def _ranks(X: np.ndarray) -> np.ndarray:
    """Centred ranks of unit length, with 0 for a missing value."""
    if not X.size:
        return X
    ranks = pl.DataFrame(X, nan_to_null=True, orient="row").select(pl.all().rank() - pl.all().rank().mean())
    Z = ranks.fill_null(0).to_numpy()
    return Z / np.linalg.norm(Z, axis=0).clip(1e-12)


def _other_names(table: Table, columns: list[Column]) -> Iterator[str]:
    """Words that only name again what a repeating id names, as a surname does a customer."""
    words = [
        table.frame[one.name] for one in columns if one.role is Role.NOMINAL and len(one.levels) > 2 * FEW
    ]
    for ids in (table.frame[one.name] for one in table.columns.values() if words and one.role is Role.ID):
        if (distinct := ids.n_unique()) < table.n_rows / 2:
            alike = (one for one in words if one.n_unique() >= 0.7 * distinct)
            yield from (one.name for one in alike if pl.DataFrame([ids, one]).n_unique() <= 1.05 * distinct)


def _earlier_results(names: list[str]) -> Iterable[str]:
    """The columns that an earlier clustering added. One name such as "confidence" may well be the user's own."""
    found = {name for name in names if suggests(name, "cluster") and len(names) > 1}
    # Those of a run before that were renamed, like a user's column of the same name, but still follow "cluster_name".
    follows = False
    for name in names if sum(map(bool, map(_RESULT.fullmatch, names))) >= 3 else ():
        match = _RESULT.fullmatch(name)
        follows = bool(match and (follows or match[1] == "cluster_name"))
        if match and (follows or match[1] == "cluster" or not match[2]):
            found.add(name)
    return found


def _unnamed_class(table: Table, columns: list[Column]) -> dict[str, str]:
    """Among measurements without names, the one column of codes that follows or leads them."""
    codes = [one for one in columns if one.role is not Role.NUMERIC]
    if not table.headerless or len(codes) != 1 or len(columns) < 3 or codes[0].sources:
        return {}
    name, has_known = codes[0].name, any(one.left_out == "known" for one in table.columns.values())
    at_an_end = codes[0] is columns[-1] or (name == "column_1" and table.frame[name].dtype.is_numeric())
    is_open = not (has_known or codes[0].fixed) and codes[0].role in (Role.ORDINAL, Role.NOMINAL)
    return {name: "class"} if at_an_end and is_open else {}
