"""The rows of a partitioned table with their clusters, as one Parquet file for each part."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from covey.analysis.distributed.labelling import Labelling, Reader
from covey.analysis.model.drift import Census
from covey.report.labelled import write_parquet
from covey.tables.files.parts import Part, PlacedDoubt, doubts, gather, merge_doubts
from covey.text import Decision, InputError, Message, say


class Written(NamedTuple):
    """How many rows were written and flagged, what was doubtful in reading them, and each part's census."""

    n_rows: int
    n_outliers: int
    doubts: list[Decision]
    censuses: list[Census]


def write_parts(folder: Path, labelling: Labelling, names: Sequence[str]) -> Written:
    """Have the workers fill a new `folder`. Its files, sorted by name, keep the input's order."""
    folder.mkdir()
    digits = max(5, len(str(len(labelling.parts))))
    tasks = labelling.map(partial(_write, folder.absolute(), digits, names), every_column=True)
    try:
        found = [part for part in gather(tasks, Message("progress.writing")) if part]
    except BaseException:  # a task cannot be stopped, so take the folder from under those that still run
        folder.rename(folder.with_name(folder.name + "-abandoned"))
        raise
    if not found:
        raise InputError(say("unreadable.no_rows"))
    rows, outliers, doubted, censuses = zip(*found, strict=True)
    merged = merge_doubts(doubt for some in doubted for doubt in some)
    return Written(sum(rows), sum(outliers), merged, list(filter(None, censuses)))


def _write(
    folder: Path, digits: int, names: Sequence[str], reader: Reader, part: Part
) -> tuple[int, int, list[PlacedDoubt], Census | None] | None:
    if not part.frame.height:
        return None
    table = replace(reader.read(part), cell_batches=[part.frame].copy)
    found = reader.label(table)
    with (folder / f"part-{part.number:0{digits}}.parquet").open("wb") as file:
        write_parquet(file, table, found, names)
    census = reader.model.baseline.census(table, found.labels) if reader.model.baseline else None
    return table.n_rows, int(found.outliers.sum()), doubts(part, table), census
