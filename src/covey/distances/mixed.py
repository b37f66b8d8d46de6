"""What a metric for mixed tables learns about each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.distances.columns import Columns, ColumnValues, from_cells
from covey.engine.checks import check_choice, check_number, malformed
from covey.tables.role import Role
from covey.text import InputError, say


@dataclass(frozen=True, eq=False)
class Variable:
    """One column: its `role`, its `levels` if it has any, and the `extent` of its values.

    An asymmetric column's value for "no" is `absent`. For VDM, `shares` holds the share of each level's rows
    that is in each group, with a last row for unseen levels.
    """

    role: Role
    levels: list[str] | None = None
    extent: float = 1.0
    absent: float = 0.0
    shares: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "role", Role(self.role))
        check_number("extent", self.extent, minimum=0)
        if self.shares is not None and (
            self.levels is None or self.shares.shape[:-1] != (len(self.levels) + 1,) or not self.shares.size
        ):
            raise malformed("Variable")

    @classmethod
    def fit_all(cls, columns: Columns, metric: str, types: Any, labels: Any) -> list["Variable"]:
        """Describe every column, as `types` says or else as its own type suggests."""
        groups = _groups(labels, columns.shape[0]) if metric.endswith("vdm") else None
        variables = []
        for column, given in zip(columns, columns.spread("types", types, None), strict=True):
            role = column.role if given is None else Role(check_choice("type", given, [*map(str, Role)]))
            by_levels = metric == "hamming" or (metric == "vdm" and given is None)
            if (by_levels and role.is_usable) or (role.is_category and groups is not None):
                role = Role.NOMINAL
            variables.append(cls._fit(column, role, groups))
        return variables

    @classmethod
    def _fit(cls, column: ColumnValues, role: Role, groups: np.ndarray | None) -> "Variable":
        if not role.is_usable:
            return cls(role)
        if role is Role.NOMINAL:
            column = column.categories()
            return cls(role, column.level_names(), shares=None if groups is None else _shares(column, groups))
        if role is Role.ASYMMETRIC:
            if column.levels is not None:
                return cls(role, _absent_first(column))
            seen = np.unique(column.values[~np.isnan(column.values)])
            return cls(role, absent=float(seen[0]) if len(seen) == 2 and seen.all() else 0.0)
        levels = level_order(column) if role is Role.ORDINAL else None
        values = column.encoded(levels)
        if np.isinf(values).any():
            raise InputError(say("input.infinite_column", column=column.name))
        return cls(role, levels, float(np.nan_to_num(np.fmax.reduce(values) - np.fmin.reduce(values))))

    @property
    def width(self) -> int:
        """How many encoded columns it becomes."""
        return 1 if self.shares is None else self.shares.shape[1]

    def encode(self, column: ColumnValues) -> np.ndarray:
        """The column as numbers. An unseen level matches no known one, and is missing in an ordered column."""
        values = column.encoded(self.levels)
        if self.levels is not None and self.role is not Role.NOMINAL:
            values = np.where(values < max(len(self.levels), 2 * self.role.is_category), values, np.nan)
        if self.role is Role.ASYMMETRIC:
            return np.abs(np.sign(values - self.absent))
        if self.shares is None:
            return values
        rows = self.shares[np.fmin(values, len(self.shares) - 1).astype(np.intp)]
        return np.where(np.isnan(values)[:, None], np.nan, rows)


def level_order(column: ColumnValues) -> list[str] | None:
    """An ordinal column's levels from low to high, or None if it holds numbers."""
    names = column.level_names()
    if names is None or column.declared:
        return names
    from covey.tables.cells.levels import in_order  # loads Polars

    try:
        return sorted(names, key=float)
    except ValueError:
        return in_order(names) or names


def _absent_first(column: ColumnValues) -> list[str]:
    """An asymmetric column's two levels. Unless they are words for no and yes, the second means present."""
    from covey.tables.cells.levels import absent_then_present  # loads Polars

    names = column.level_names() or []
    if len(names) > 2:
        raise InputError(say("input.not_asymmetric", column=column.name))
    return names if column.declared else absent_then_present(names) or names


def _groups(labels: Any, n_rows: int) -> np.ndarray:
    """Each row's group as a number from 0, or NaN where it is not known."""
    if labels is None or np.shape(labels) != (n_rows,):
        raise InputError(say("metric.labels", rows=n_rows))
    groups = from_cells("labels", np.asarray(labels)).categories()
    if not groups.levels:
        raise InputError(say("metric.missing_labels"))
    return groups.values


def _shares(column: ColumnValues, groups: np.ndarray) -> np.ndarray:
    """m(a, i) / m(a) for each level a and group i. A level without labelled rows gets the overall shares."""
    labelled = ~np.isnan(groups)
    overall = np.bincount(groups[labelled].astype(np.intp))
    known = labelled & ~np.isnan(column.values)
    counts = np.zeros((len(column.levels or []) + 1, len(overall)))
    np.add.at(counts, (column.values[known].astype(np.intp), groups[known].astype(np.intp)), 1)
    counts[~counts.any(axis=1)] = overall
    return counts / counts.sum(axis=1, keepdims=True)
