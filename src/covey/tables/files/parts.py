"""Parquet files and Dask collections alike, as parts that workers read into Polars frames."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call, getitem
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl

from covey.text import Decision, InputError, Message, chosen_language, in_language, say

try:
    import dask.array as da
    import distributed  # noqa: F401
    from dask.dataframe.utils import make_meta
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph
except ImportError as error:
    raise ModuleNotFoundError(say("dask.not_installed")) from error

from covey.engine.distributed import current_client, opaque, task
from covey.engine.progress import Progress
from covey.engine.rows import is_dask
from covey.tables.files.frames import from_memory
from covey.tables.files.parquet import ParquetFiles, Slice, base_name, open_dataset
from covey.tables.findings import Finding
from covey.tables.read import load_table
from covey.tables.schema.apply import written
from covey.tables.table import Column, Table

PlacedDoubt = tuple[str | Message, Finding]


@dataclass(frozen=True)
class Part:
    """Some consecutive rows, and where a user will find them."""

    frame: pl.DataFrame
    number: int
    place: str | Message

    def read(self, like: Sequence[Column], reading: dict[str, Any]) -> Table:
        """These columns, read as they were before. An error names the part."""
        try:
            return load_table(self.frame, like=like, **reading)
        except InputError as error:
            raise InputError(say("dask.in_part", place=self.place, error=error)) from None


class Parts:
    """A partitioned table. Nothing but the footers of its files is read until a task is computed."""

    def __init__(self, source: Any) -> None:
        self.path: str | None = None
        self.files: list[Path] = []
        self.ids: frozenset[str] = frozenset()  # the columns that were a frame's index
        self._pieces: Sequence[Slice | Delayed]
        self._known_sizes: list[int] | None = None
        if not is_dask(source):
            dataset = source if isinstance(source, ParquetFiles) else open_dataset(source)
            self.path, self.files, self.schema = dataset.path, dataset.files, dataset.schema
            self._pieces, self._known_sizes = dataset.slices, [piece.n_rows for piece in dataset.slices]
        elif isinstance(source, da.Array):
            self.schema = dict(_as_frame(np.empty((0, *source.shape[1:]), source.dtype)).schema)
            whole_rows = source.rechunk(dict.fromkeys(range(1, source.ndim), -1))
            self._pieces = whole_rows.to_delayed().ravel().tolist()
            self._known_sizes = None if math.isnan(source.shape[0]) else list(source.chunks[0])
        else:
            empty = make_meta(source)
            self.schema, self.ids = dict(_as_frame(empty).schema), from_memory(empty).labels
            self._pieces = source.to_delayed()
        self.name = "table" if self.path is None else base_name(self.path)

    def __len__(self) -> int:
        return len(self._pieces)

    @cached_property
    def sizes(self) -> list[int]:
        """The number of rows in each part."""
        if self._known_sizes is None:
            counts = [task(len, piece) for piece in self._pieces]
            self._known_sizes = list(gather(counts, Message("progress.counting")))
        return self._known_sizes

    def require(self, like: Sequence[Column], reading: dict[str, Any]) -> None:
        """Refuse a table without these columns at once, and not on a worker."""
        if reading.get("transpose"):
            raise InputError(say("unreadable.transpose_parts"))
        load_table({name: [None] for name in self.schema}, like=like, **reading)

    def apply(
        self, function: Callable[[Table], Any], dtype: type, like: Sequence[Column], reading: dict[str, Any]
    ) -> Any:
        """A value for each row as a lazy array, from parts that are read `like` these columns."""
        self.require(like, reading)
        empty: np.ndarray = np.empty(0, dtype)

        def of_part(part: Part) -> list[np.ndarray]:
            return [function(part.read(like, reading)) if part.frame.height else empty]

        return self.stack(self.map(of_part, like), 0, empty)

    def map(self, function: Callable[[Part], Any], like: Sequence[Column] = ()) -> list[Delayed]:
        """A task for each part. Of a file only what these columns need is read, if it has the same names."""
        schema, columns = self.schema, [column.name for column in written(like)]
        if columns and set(columns) <= set(schema):
            schema = {name: schema[name] for name in columns}
        read = opaque(partial(_read_and_call, chosen_language(), function, schema))
        return [task(call, read, piece, number) for number, piece in enumerate(self._pieces)]

    def stack(self, tasks: list[Any], field: int, like: np.ndarray) -> da.Array:
        """One `field` of the tasks' results as a lazy array, with a row `like` this for each input row."""
        name, columns = f"covey-rows-{uuid4().hex}", like.shape[1:]
        zeros = [0] * len(columns)
        layer: Any = {(name, at, *zeros): (getitem, one.key, field) for at, one in enumerate(tasks)}
        chunks = tuple(self._known_sizes or [math.nan] * len(self)), *((width,) for width in columns)
        return da.Array(HighLevelGraph.from_collections(name, layer, tasks), name, chunks, meta=like[:0])


def gather(tasks: list[Delayed], label: Message) -> Iterator[Any]:
    """The tasks' results in order, from the current client, or else from this process's threads."""
    together = task(list, tasks)  # one graph: Dask would build each task's own, with all the input's in it
    if (client := current_client()) is None:
        yield from together.compute(optimize_graph=False)
        return
    futures = client.get(together.dask, [one.key for one in tasks], sync=False)
    try:
        with Progress(label, len(futures)) as progress:
            for done, future in enumerate(futures, 1):
                yield future.result()
                future.release()
                progress.reach(done)
    finally:
        for future in futures:
            future.release()


def doubts(part: Part, table: Table) -> list[PlacedDoubt]:
    """What was doubtful or changed in reading a part, each with the part's place."""
    return [(part.place, one) for one in table.decisions if isinstance(one, Finding)]


def merge_doubts(found: Iterable[PlacedDoubt], of_sample: Sequence[Decision] = ()) -> list[Decision]:
    """The first doubt on each topic, and how many parts share it. The sample's own follow, if they are new."""
    topics: dict[object, list[PlacedDoubt]] = {}
    said = {one.topic for one in of_sample if isinstance(one, Finding) and not one.is_doubt}
    for place, doubt in (one for one in found if one[1].topic not in said):
        topics.setdefault(doubt.topic, []).append((place, doubt))
    merged = []
    for (place, doubt), *more in topics.values():
        code = "doubt.in_parts" if more else "doubt.in_part"
        merged.append(Decision(code, doubt.option, place=place, doubt=doubt, more=len(more)))
    new = [
        one for one in of_sample if one.is_doubt and not (isinstance(one, Finding) and one.topic in topics)
    ]
    return merged + [Decision("doubt.in_sample", doubt.option, doubt=doubt) for doubt in new]


def _read_and_call(
    language: str | None, function: Callable[[Part], Any], schema: dict[str, Any], piece: Any, number: int
) -> Any:
    with in_language(language):
        if not isinstance(piece, Slice):
            return function(Part(_as_frame(piece), number, Message("place.partition", number=number)))
        place = Message("place.slice", file=piece.name, row=piece.start + 1) if piece.start else piece.name
        return function(Part(piece.read(schema), number, place))


def _as_frame(piece: Any) -> pl.DataFrame:
    """A NumPy or pandas partition. In one part of a table, row numbers cannot be told from ids."""
    if isinstance(piece, np.ndarray):
        return from_memory(piece).frame
    numbered = piece.index.name is None and piece.index.dtype.kind in "iu"
    return from_memory(piece.reset_index(drop=True) if numbered else piece).frame.fill_nan(None)
