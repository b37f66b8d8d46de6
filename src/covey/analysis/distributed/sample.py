"""A fair sample of a partitioned table, however its rows are ordered."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from covey.tables.files.parquet import rows_within
from covey.tables.files.parts import Part, Parts, gather
from covey.tables.table import Table
from covey.text import InputError, Message, say

SAMPLE_ROWS = 100_000
_SAMPLE_CELLS = 10_000_000
_FEW_LEVELS = 64  # with more, a category pools its rare levels, and a new one joins the pool


@dataclass(frozen=True, eq=False)
class SampledTable(Table):
    """Rows that go by their `positions` in the whole table, unless they have ids."""

    positions: np.ndarray = field(kw_only=True)

    @property
    def row_ids(self) -> pl.Series:
        ids = super().row_ids
        return "row " + pl.Series("row", self.positions + 1).cast(pl.String) if ids is None else ids

    def take(self, indices: np.ndarray) -> Table:
        part = super().take(indices)
        assert isinstance(part, SampledTable)
        return replace(part, positions=self.positions[indices])


def draw_sample(parts: Parts, seed: int) -> tuple[pl.DataFrame, np.ndarray]:
    """Rows drawn with equal chances, and their rising positions. How the table is split has no say.

    A row is added for each level that they missed, so that no column is taken for simpler than it is.
    """
    edges = np.cumsum([0, *parts.sizes])
    if not edges[-1]:
        raise InputError(say("unreadable.no_rows"))
    size = min(edges[-1], rows_within(_SAMPLE_CELLS, len(parts.schema), SAMPLE_ROWS))
    drawn = np.sort(np.random.default_rng(seed).choice(edges[-1], size, replace=False))
    found = [
        rows
        for rows in gather(parts.map(partial(_draw, drawn, edges)), Message("progress.sampling"))
        if len(rows[1])
    ]
    frame = pl.concat([frame for frame, _ in found], how="vertical_relaxed")
    positions = np.concatenate([positions for _, positions in found])
    kept = np.isin(positions, drawn)
    for values in frame:
        seen = values.filter(kept)
        if not kept.all() and _has_few_levels(seen):
            both = seen.append(values.filter(~kept)).arg_unique().to_numpy()
            missed = both[both >= kept.sum()][:_FEW_LEVELS] - kept.sum()
            kept[np.flatnonzero(~kept)[missed]] = True
    return frame.filter(kept), positions[kept]


def _draw(drawn: np.ndarray, edges: np.ndarray, part: Part) -> tuple[pl.DataFrame, np.ndarray]:
    """The part's share of the rows `drawn`, and the first row of each of its levels."""
    start, stop = edges[part.number : part.number + 2]
    own = drawn[slice(*drawn.searchsorted([start, stop]))] - start
    firsts = [
        values.arg_unique().to_numpy()[:_FEW_LEVELS] for values in part.frame if _has_few_levels(values)
    ]
    rows = np.unique(np.concatenate([own, *firsts]))
    return part.frame[rows], rows + start


def _has_few_levels(values: pl.Series) -> bool:
    return (
        not values.dtype.is_nested()
        and values.gather_every(len(values) // 2000 + 1).n_unique() <= _FEW_LEVELS
    )
