"""Which columns of a table are categories, which levels they have, and rows as the kernels see them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey.distances.columns import Columns, narrowest, of_parts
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
    def fit(cls, X: Any, header: Columns, categorical: Any) -> "MixedColumns":
        """Levels from all the parts of a table, in the order of their names."""
        parts = of_parts(partial(find_levels, categorical=categorical), X, header)
        levels: Levels = {at: {} for part in parts for at in part}
        if any(len(part) < len(levels) for part in parts):  # some part saw no words there
            return cls.fit(X, header, list(levels))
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
        return frozen(columns.stacked([columns[at].encoded(self.levels.get(at)) for at in self.order]))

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
    return {at: columns[at].named_levels() for at in map(columns.position, keys)}
