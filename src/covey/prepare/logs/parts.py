"""A log beyond memory. Dask brings each customer's lines together, and only the totals come back."""

from typing import Any

import dask
import dask.dataframe as dd
import polars as pl

from covey.engine.distributed import current_client, task
from covey.prepare.logs.lines import sampled
from covey.prepare.logs.recipe import Recipe
from covey.prepare.logs.totals import LineCounts, count_lines, of_customers, totals, typed_lines
from covey.tables.files.frames import from_memory
from covey.tables.files.parquet import rows_within
from covey.tables.files.parts import Part, Parts, doubts, gather, merge_doubts
from covey.tables.files.sheet import Sheet
from covey.text import Decision, InputError, Message, say

_PIECE_CELLS = 6_000_000  # every part sends lines to every piece, so pieces are few and large


class PartitionedLines:
    """Parquet files or a Dask collection, with the methods of `Lines`. No task refers to `self`, which is large."""

    def __init__(self, source: Any, reading: dict[str, Any]) -> None:
        self.parts, self.reading = Parts(source), reading
        self.name, self.columns = self.parts.name, list(self.parts.schema)

    def sample(self, by: str) -> Sheet:
        n_lines = sum(self.parts.sizes)
        tasks = self.parts.map(lambda part: part.frame[sampled(part.frame[by], n_lines)])
        return from_memory(pl.concat(gather(tasks, Message("progress.sampling")), how="vertical_relaxed"))

    def count(self, recipe: Recipe, as_of: int | None) -> tuple[LineCounts, list[Decision]]:
        def of_part(part: Part) -> tuple[Any, ...]:
            table = part.read(recipe.columns, reading)
            lines = typed_lines(table.frame, recipe, as_of)
            return doubts(part, table), lines.clear(), *count_lines(lines)

        self.parts.require(recipe.columns, reading := self.reading)
        tasks = self.parts.map(lambda part: part.frame.height and of_part(part), recipe.columns)
        if not (found := list(filter(None, gather(tasks, Message("progress.counting"))))):
            raise InputError(say("unreadable.no_rows"))
        doubted, *frames = zip(*found, strict=True)
        # One part's numbers may all be whole.
        self._empty, *counts = (pl.concat(some, how="vertical_relaxed") for some in frames)
        return LineCounts(*counts), merge_doubts(doubt for some in doubted for doubt in some)

    def totals(self, recipe: Recipe, as_of: int | None) -> pl.DataFrame:
        def of_part(part: Part) -> Any:
            lines = typed_lines(part.read(recipe.columns, reading).frame, recipe, as_of).cast(schema)
            return of_customers(lines, recipe).collect().to_pandas(use_pyarrow_extension_array=True)

        def of_piece(lines: Any) -> pl.DataFrame:
            return totals(pl.from_pandas(lines).cast(empty.schema).lazy(), recipe)

        reading, schema, empty = self.reading, self._empty.schema, of_customers(self._empty, recipe).collect()
        meta = empty.to_pandas(use_pyarrow_extension_array=True)
        tasks = self.parts.map(lambda part: of_part(part) if part.frame.height else meta, recipe.columns)
        way = "p2p" if current_client() else "disk"  # both keep what waits on disk
        count = sum(self.parts.sizes) // rows_within(_PIECE_CELLS, empty.width, _PIECE_CELLS) + 1
        with dask.config.set({"dataframe.convert-string": False}):
            lines = dd.from_delayed(tasks, meta=meta, verify_meta=False)
            lines = lines.shuffle("customer", ignore_index=True, npartitions=count, shuffle_method=way)
            tasks = [task(of_piece, piece) for piece in lines.to_delayed()]
        return pl.concat(gather(tasks, Message("progress.summing")))
