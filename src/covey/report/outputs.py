"""Write results whole or not at all, and never over a file that covey did not write."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from covey import __version__
from covey.analysis.model import Labelled
from covey.analysis.model.archive import write_archive
from covey.analysis.options import Options
from covey.analysis.result import Result
from covey.report.labelled import write_labelled, write_parquet
from covey.report.page import render_report
from covey.report.staging import staging
from covey.tables.files.exported import RESULT_COLUMNS
from covey.tables.files.parquet import as_path, is_marked
from covey.tables.table import Table
from covey.text import InputError, chosen_language, in_language, in_own_language, say

SUMMARY, REPORT, MODEL, WORKBOOK = "summary.json", "report.html", "model.covey", "results.xlsx"
CSV, PARTS = "clusters.csv", "clusters"
_PARQUET = (".parquet", ".pq")
_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t"}


@in_own_language
def save_results(result: Result, folder: Path) -> Path:
    """Write the results, and a `SUMMARY` with their hashes, so that a later run knows them for its own."""
    from covey.report.workbook import write_workbook  # here, so that labelling new rows does not load it

    if result.distributed:
        rows, sources = PARTS, result.distributed.labelling.parts.files
    else:
        rows, sources = CSV, [result.source] if result.source else []
    with staging(folder, check_folder(folder, sources, rows, result.options), SUMMARY) as stage:
        (stage / REPORT).write_text(render_report(held := result.on_table()), encoding="utf-8")
        write_workbook(held, stage / WORKBOOK)
        if result.distributed:
            from covey.report.parquet import write_parts

            write_parts(stage / rows, result.distributed.labelling, result.model.names)
        else:
            with (stage / rows).open("wb") as file:
                found = Labelled(result.labels, result.confidence, result.outliers, result.memberships)
                write_labelled(file, result.table, found, result.model.names)
        write_archive(result.model, stage / MODEL)
        files = {name: _digest(stage / name) for name in (REPORT, WORKBOOK, rows, MODEL)}
        content = summary(result) | {"files": files}
        (stage / SUMMARY).write_bytes(
            msgspec.json.format(msgspec.json.encode(content, enc_hook=lambda value: value.tolist())) + b"\n"
        )
    return folder


def check_folder(
    folder: Path, sources: Sequence[Path], rows: str, options: Options | None = None
) -> list[str]:
    """Refuse a folder in which results would replace the `sources`, or anything but earlier results.

    `rows` is `CSV` or `PARTS`. If an earlier run left the other, it is returned, as it would be out of date.
    """
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(say("unsaved.not_a_folder", path=folder))
    # A repeat would follow these results instead, and then the same numbers would mean other clusters.
    if options and options.edits != options.first_edits and folder.resolve() in followed(options):
        raise FileExistsError(say("unsaved.results_over_like", path=folder))
    ours = _earlier_results(folder)

    def is_ours(path: Path) -> bool:
        listed = path.name in ours and path.exists()
        return listed and (path.name == SUMMARY or ours[path.name] == _digest(path))

    for path in (folder / name for name in (REPORT, WORKBOOK, rows, MODEL, SUMMARY)):
        if _holds(path, sources):
            raise FileExistsError(say("unsaved.results_over_input", path=path))
        if os.path.lexists(path) and not is_ours(path):
            earlier = "zh" if _earlier_summary(folder).get("lang") == "zh" else None  # the table is unread
            with in_language(chosen_language() or earlier):
                raise FileExistsError(say("unsaved.edited", path=path))
    other = folder / (PARTS if rows == CSV else CSV)
    return [other.name] if is_ours(other) and not _holds(other, sources) else []


def followed(options: Options) -> list[Path]:
    """The folders of the earlier results that the options follow."""
    paths = [as_path(value.path).resolve() for name, value in options.edits if name == "like" and value.path]
    return [path.parent if path.name == MODEL else path for path in paths]


def save_labelled(path: Path, table: Table, found: Labelled, names: Sequence[str]) -> None:
    """Write newly labelled rows to a file that has passed `check_labelled`, in the format that it names."""
    with staging(path.parent) as stage, (stage / path.name).open("wb") as file:
        if _format(path) in _PARQUET:
            write_parquet(file, table, found, names)
        else:
            write_labelled(file, table, found, names, separator=_SEPARATORS[_format(path)])


def check_labelled(path: Path, sources: Sequence[Path], in_parts: bool) -> None:
    """Refuse a format that covey cannot write, and to replace anything but earlier labelled rows."""
    misnamed = in_parts and _format(path) not in ("", *_PARQUET)
    if misnamed or (path.exists() and path.is_dir() != in_parts):
        raise FileExistsError(say("unsaved.needs_folder" if in_parts else "unsaved.needs_file", path=path))
    if _holds(path, sources):
        raise FileExistsError(say("unsaved.rows_over_input", path=path))
    if path.name in _earlier_results(path.parent):
        raise FileExistsError(say("unsaved.result", path=path))
    if _format(path) not in (*_PARQUET, *_SEPARATORS):
        raise InputError(say("unsaved.format", suffix=path.suffix))
    if os.path.lexists(path) and not (is_marked(path) or (path.is_file() and _has_our_header(path))):
        raise FileExistsError(say("unsaved.foreign", path=path))


def summary(result: Result) -> dict[str, Any]:
    """The findings as plain data, without any id or free text."""
    evidence, other, other_goal = result.evidence, result.alternative, result.other_goal
    return {
        "covey": __version__,
        "goal": result.goal,
        "k": result.k,
        "lang": result.lang,
        "method": result.method,
        "verdict": result.verdict,
        "rows": result.profiles.rows,
        "sizes": [profile.size for profile in result.profiles],
        "noise": result.profiles.noise,
        "outliers": result.n_outliers,
        "headline": result.headline,
        "reason": result.reason,
        "columns": result.used,
        "stability": evidence.stability,
        "separation": evidence.separation,
        "profiles": result.profiles.to_dict(),
        # Its sizes and names would need a second fit to all rows, which can take as long as the first.
        "alternative": other and {"k": other.k, "method": other.method},
        "other_goal": other_goal
        and {
            "goal": other_goal.goal,
            "k": other_goal.solution.k,
            "method": other_goal.solution.method,
            "verdict": other_goal.verdict,
        },
        "reproduced": result.reproduced,
        "matches": result.matches,
        "outcomes": [outcome.to_dict() for outcome in result.outcomes.values()],
        "known": result.known and result.known.to_dict(),
        "candidates": [asdict(candidate) for candidate in result.candidates],
        "decisions": [decision.to_dict() for decision in result.decisions],
        "command": result.command,
    }


def _format(path: Path) -> str:
    """The extension that names a format. The end of ``sales-2024.01`` or ``sales.v2-labelled`` is none."""
    return path.suffix.lower() if re.fullmatch(r"\.\d?[A-Za-z][A-Za-z0-9]*", path.suffix) else ""


def _earlier_results(folder: Path) -> dict[str, Any]:
    """The names of the results that the folder's summary lists, with their hashes."""
    earlier = _earlier_summary(folder)
    with suppress(LookupError, TypeError):
        return {**earlier["files"], SUMMARY: earlier["covey"]}
    return {}


def _earlier_summary(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return {**json.loads((folder / SUMMARY).read_bytes())}
    return {}


def _holds(path: Path, sources: Sequence[Path]) -> bool:
    """Whether `path` is one of the `sources`, or a folder with one in it."""
    places = {place for source in sources for place in (source, *source.resolve().parents)}
    return path.exists() and any(place.exists() and path.samefile(place) for place in places)


def _has_our_header(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1 << 20).replace(b"\t", b",")
    return bool(re.search(rf",{','.join(RESULT_COLUMNS)}(,membership_\d+)*\n".encode(), start))


def _digest(path: Path) -> str:
    """A file's hash. A folder of Parquet is too large to read again, so names and sizes stand in."""
    if path.is_dir():
        listing = sorted((file.name, file.stat().st_size, is_marked(file)) for file in path.iterdir())
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
