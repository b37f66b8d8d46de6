"""Where results go if the user names no folder."""

import json
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from covey.report.outputs import SUMMARY
from covey.tables.files.parquet import as_path, base_name

WORK = "covey-app.json"  # what the app keeps beside the results


def results_folder(table: str, sheet: str | int | None, kept: Collection[Path] = ()) -> Path:
    """The folder with this table's earlier results, or else the first that has no other table's. Some are `kept`."""
    name, wanted = f"{base_name(table)}-clusters", (as_path(table).resolve(), sheet)
    numbered = (
        one for one in sorted(Path().iterdir()) if re.fullmatch(rf"{re.escape(name)}(-\d+)?", one.name)
    )
    own = (folder for folder in numbered if _analysed(folder) == wanted and folder.resolve() not in kept)
    return next(own, None) or next(folder for folder in _numbered(name) if _analysed(folder) is None)


def new_folder(table: str, kind: str) -> Path:
    """A folder that is not there yet, for a table's "clusters" or its "labelled" rows."""
    return next(folder for folder in _numbered(f"{base_name(table)}-{kind}") if not folder.exists())


def _numbered(name: str) -> Iterator[Path]:
    return (Path(name if number == 1 else f"{name}-{number}") for number in count(1))


def _analysed(folder: Path) -> tuple[Path | None, str | None] | None:
    """The file and the sheet of a folder's results, if it has any, or any work of the app."""
    if (run := recorded_run(folder)) and run.table:
        return as_path(run.table).resolve(), dict(pairwise(run.flags)).get("--sheet")
    return (None, None) if run or (folder / WORK).exists() else None


class Run(NamedTuple):
    """The `table` of some results unless it was in memory, their command's `flags`, and their clusters' `sizes`."""

    table: str | None
    flags: list[str]
    sizes: list[int]


def recorded_run(folder: Path) -> Run | None:
    """The run whose results are in a folder."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # any other program may write a summary.json
        summary = json.loads((folder / SUMMARY).read_bytes())
        if not (command := str(summary["command"])).startswith("covey analyze "):
            return Run(None, [], [])
        _, _, table, *flags = shlex.split(command)
        return Run(table, flags, summary.get("sizes", []))
    return None
