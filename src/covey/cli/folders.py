"""Where results go if the user names no folder."""

import json
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path

from covey.report.outputs import SUMMARY
from covey.tables.files.parquet import as_path, base_name


def results_folder(table: str, sheet: str | int | None, kept: Collection[Path] = ()) -> Path:
    """The folder with this table's earlier results, or else the first that has no other table's. Some are `kept`."""
    name, wanted = f"{base_name(table)}-clusters", (as_path(table).resolve(), sheet)
    numbered = (
        one for one in sorted(Path().iterdir()) if re.fullmatch(rf"{re.escape(name)}(-\d+)?", one.name)
    )
    own = (folder for folder in numbered if _analysed(folder) == wanted and folder.resolve() not in kept)
    return next(own, None) or next(folder for folder in _numbered(name) if _analysed(folder) is None)


def labelled_folder(table: str) -> Path:
    """A new folder, since labelled rows do not say which table they came from."""
    return next(folder for folder in _numbered(f"{base_name(table)}-labelled") if not folder.exists())


def _numbered(name: str) -> Iterator[Path]:
    return (Path(name if number == 1 else f"{name}-{number}") for number in count(1))


def _analysed(folder: Path) -> tuple[Path | None, str | None] | None:
    """The file and the sheet in the recorded command of a folder's results, if it has any."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # any other program may write a summary.json
        command = str(json.loads((folder / SUMMARY).read_bytes())["command"])
        if not command.startswith("covey analyze "):  # the table was in memory
            return None, None
        _, _, table, *flags = shlex.split(command)
        return as_path(table).resolve(), dict(pairwise(flags)).get("--sheet")
    return None
