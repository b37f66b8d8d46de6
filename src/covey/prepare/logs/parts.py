"""A log beyond memory. Dask brings each customer's lines together, and only the totals come back."""

from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl

from covey.engine.distributed import current_client, task
from covey.prepare.logs.lines import sampled
from covey.prepare.logs.recipe import Recipe
from covey.prepare.logs.totals import Census, lines_of, totals, with_places
from covey.tables.files.frames import from_memory
from covey.tables.files.parquet import rows_within
from covey.tables.files.parts import Part, Parts, PlacedDoubt, doubts, gather, merge_doubts
from covey.tables.files.sheet import Sheet
from covey.text import Decision, Message, say

_PIECE_CELLS = 6_000_000  # every part sends lines to every piece, so pieces are few and large


class PartitionedLines:
    """Parquet files or a Dask collection, with the methods of `Lines`."""

    def __init__(self, source: Any, reading: dict[str, Any]) -> None:
        self.parts, self.reading = Parts(source), reading
        self.name, self.columns = self.parts.name, list(self.parts.schema)

    def sample(self, by: str) -> Sheet:
        tasks = self.parts.map(partial(_sample, by, sum(self.parts.sizes)))
        return from_memory(pl.concat(gather(tasks, Message("progress.sampling")), how="vertical_relaxed"))

    def census(self, recipe: Recipe, as_of: int | None) -> tuple[Census, list[Decision]]:
        self.parts.require(recipe.columns, self.reading)
        tasks = self._map(_census, recipe, as_of)
        if not (found := list(filter(None, gather(tasks, Message("progress.counting"))))):
            raise ValueError(say("unreadable.no_rows"))
        censuses, empties, doubted = zip(*found, strict=True)
        # One part's numbers may all be whole.
        self._schema = pl.concat(empties, how="vertical_relaxed").schema
        return Census.merged(censuses), merge_doubts(doubt for some in doubted for doubt in some)

    def totals(self, recipe: Recipe, as_of: int | None) -> pl.DataFrame:
        empty = with_places(pl.DataFrame(schema=self._schema), recipe).collect()
        tasks = self._map(partial(_lines, empty), recipe, as_of)
        with dask.config.set({"dataframe.convert-string": False}):
            lines = dd.from_delayed(tasks, meta=_to_pandas(empty), verify_meta=False)
            way = "p2p" if current_client() else "disk"  # both keep what waits on disk
            count = sum(self.parts.sizes) // rows_within(_PIECE_CELLS, empty.width, _PIECE_CELLS) + 1
            pieces = lines.shuffle(
                "customer", ignore_index=True, npartitions=count, shuffle_method=way
            ).to_delayed()
        tasks = [task(partial(_totals, recipe, empty.schema), piece) for piece in pieces]
        return pl.concat(gather(tasks, Message("progress.summing")))

    def _map(self, function: Any, recipe: Recipe, as_of: int | None) -> list[Any]:
        return self.parts.map(partial(function, recipe, as_of, self.reading), recipe.columns)


def _sample(by: str, n_lines: int, part: Part) -> pl.DataFrame:
    return part.frame[sampled(part.frame[by], n_lines)]


def _census(
    recipe: Recipe, as_of: int | None, reading: dict[str, Any], part: Part
) -> tuple[Census, pl.DataFrame, list[PlacedDoubt]] | None:
    if not part.frame.height:
        return None
    table = part.read(recipe.columns, reading)
    lines, census = lines_of(table, recipe, as_of)
    return census, lines.clear(), doubts(part, table)


def _lines(
    empty: pl.DataFrame, recipe: Recipe, as_of: int | None, reading: dict[str, Any], part: Part
) -> pd.DataFrame:
    if not part.frame.height:
        return _to_pandas(empty)
    lines = lines_of(part.read(recipe.columns, reading), recipe, as_of)[0]
    return _to_pandas(with_places(lines, recipe).cast(empty.schema).collect())


def _totals(recipe: Recipe, schema: pl.Schema, lines: pd.DataFrame) -> pl.DataFrame:
    return totals(pl.from_pandas(lines).cast(schema).lazy(), recipe)


def _to_pandas(lines: pl.DataFrame) -> pd.DataFrame:
    return lines.to_pandas(use_pyarrow_extension_array=True)
