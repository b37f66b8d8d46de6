"""Which columns of a table are categories, which levels they have, and rows as the kernels see them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.distances.columns import Columns, level_name, narrowest
from covey.engine.jit import frozen
from covey.tables.role import Role

Levels = dict[int, dict[str, Any]]


@dataclass(frozen=True)
class MixedColumns:
    """A table of `width` columns. `levels` maps each category's position to its levels, by name."""

    width: int
    names: list[str] | None
    levels: Levels

    @classmethod
    def merge(cls, header: Columns, parts: list[Levels]) -> "MixedColumns":
        """Levels from all the parts of a table, in the order of their names."""
        levels: Levels = {at: {} for part in parts for at in part}
        for part in parts:
            for at, found in part.items():
                levels[at] |= found
        in_order = {at: dict(sorted(levels[at].items())) for at in sorted(levels)}
        return cls(header.shape[1], header.names, in_order)

    @property
    def order(self) -> list[int]:
        """The columns as the kernels see them: numbers first."""
        return [*(at for at in range(self.width) if at not in self.levels), *self.levels]

    def encode(self, X: Any) -> np.ndarray:
        """Numbers and then codes. An unseen level matches none."""
        columns = X if isinstance(X, Columns) else Columns(X, self.names)
        parts = [
            columns[at].codes(list(self.levels[at])) if at in self.levels else columns[at].numbers()
            for at in self.order
        ]
        return frozen(columns.stacked(parts))

    def decode(self, points: np.ndarray) -> np.ndarray:
        """Prototypes with the table's own columns and levels."""
        cells = points[:, np.argsort(self.order)].astype(object)
        for at, levels in self.levels.items():
            values = list(levels.values()) or [None]
            cells[:, at] = [values[int(code)] for code in cells[:, at]]
        return narrowest(cells)


def find_levels(columns: Columns, categorical: Any) -> Levels:
    """The levels of the columns that `categorical` names, or if it is None, of those that are not numbers."""
    if categorical is None:
        categorical = [column.role is not Role.NUMERIC for column in columns]
    keys: list[Any] = [categorical] if np.isscalar(categorical) else list(categorical)
    if keys == ["all"] and "all" not in (columns.names or []):
        keys = list(range(columns.shape[1]))
    elif keys and all(isinstance(key, bool | np.bool_) for key in keys):
        keys = np.flatnonzero(columns.spread("categorical", keys, False)).tolist()
    return {
        at: {level_name(level): level for level in columns[at].categories().levels or []}
        for at in map(columns.position, keys)
    }


def partitioned_layout(X: Any, header: Columns, categorical: Any) -> MixedColumns:
    """The layout of a Dask collection, from one pass over its partitions."""
    import dask

    from covey.engine.distributed import partitions_of

    found = dask.compute(*(dask.delayed(_levels_of_part)(part, categorical) for part in partitions_of(X)))
    found = [levels for levels in found if levels is not None]
    layout = MixedColumns.merge(header, found)
    if any(len(levels) < len(layout.levels) for levels in found):  # some part saw no words there
        return partitioned_layout(X, header, list(layout.levels))
    return layout


def _levels_of_part(part: Any, categorical: Any) -> Levels | None:
    return find_levels(Columns(part), categorical) if len(part) else None
