"""Fit a preparation and replay it."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.engine.decision import Decision
from covey.prepare.prepared import Prepared
from covey.tables.table import CATEGORIES, QUANTITIES, Column, Table


@dataclass(frozen=True)
class Preparation:
    columns: tuple[Column, ...]
    moments: dict[str, list[float]]
    levels: dict[str, list[str]]

    def without(self, names: Collection[str]) -> "Preparation":
        return Preparation(tuple(c for c in self.columns if c.name not in names), self.moments, self.levels)

    def transform(self, table: Table) -> Prepared:
        parts, sources, codes, gaps = [], [], [], {}
        for at, c in enumerate(self.columns):
            if c.role in QUANTITIES:
                z = (table.numbers(c.name) - self.moments[c.name][0]) / self.moments[c.name][1]
                if np.isnan(z).any():
                    gaps[at] = np.flatnonzero(np.isnan(z))
                parts.append(np.nan_to_num(z))
                sources.append(c.name)
            else:
                levels = self.levels[c.name]
                code = table.words(c.name).replace_strict(levels, range(len(levels)), default=-1).to_numpy()
                codes.append(code)
                parts += [0.7 * (code == i) for i in range(len(levels))]
                sources += [c.name] * len(levels)
        coded = np.ascontiguousarray(np.array(codes, np.int32).reshape(len(codes), table.n_rows).T)
        names, roles = tuple(c.name for c in self.columns), tuple(c.role for c in self.columns)
        return Prepared(
            np.column_stack(parts),
            tuple(sources),
            len(names) - len(codes),
            coded,
            names,
            roles,
            np.ones(len(names)),
            gaps,
        )


def fit_preparation(
    table: Table,
    *,
    columns: Any = None,
    exclude: Any = None,
    weights: Any = None,
    scale: str = "auto",
    known: Any = None,
) -> tuple[Preparation, list[Decision]]:
    chosen = [
        c
        for c in table.columns.values()
        if c.name in (columns or table.columns) and c.name not in (exclude or ()) and c.name != known
    ]
    numbers = [c for c in chosen if c.role in QUANTITIES]
    categories = [c for c in chosen if c.role in CATEGORIES]
    moments = {
        c.name: [float(np.nanmean(x := table.numbers(c.name))), float(np.nanstd(x, ddof=1))]
        if scale != "none"
        else [0.0, 1.0]
        for c in numbers
    }
    levels = {c.name: table.words(c.name).drop_nulls().unique().sort().to_list() for c in categories}
    return Preparation((*numbers, *categories), moments, levels), [
        Decision("Scaling", "Numbers became z-scores.", "--scale")
    ]
