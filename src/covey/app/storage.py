"""The work in its results folder: how a table gets one, and how the work is kept there and opened again."""

import filecmp
import os
import re
import shutil
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Literal

import msgspec

from covey.analysis.options import Options
from covey.app.work import Step, Work
from covey.engine.progress import Progress
from covey.report.folders import WORK, new_folder, recorded_run, results_folder
from covey.report.outputs import SUMMARY
from covey.tables.files.parquet import as_path, is_partitioned
from covey.text import InputError, Message, say
from covey.text.mistakes import MISTAKES
from covey.text.wording import one_line

_NAMING_FILES = ("--like", "--schema")


class _Stored(msgspec.Struct):
    """What the file holds. Paths start from its folder, so that the folder can be moved."""

    format: Literal[1]
    table: str
    lang: str
    at: int
    steps: list[Step]


def keep(work: Work) -> None:
    """Write the history, whole or not at all."""
    steps = [_moved(step, Path(), work.folder) for step in work.steps]
    stored = _Stored(1, _path(work.table, Path(), work.folder), work.lang, work.at, steps)
    work.folder.mkdir(parents=True, exist_ok=True)
    (new := work.folder / f"{WORK}.new").write_bytes(msgspec.json.encode(stored))
    new.replace(work.folder / WORK)


def earlier_work() -> dict[Path, Path]:
    """The folders here that hold work, with their tables. The latest comes first."""
    found = {}
    for file in sorted(Path().glob(f"*/{WORK}"), key=_written, reverse=True):
        with suppress(InputError, OSError):
            found[file.parent] = Path(_stored(file.parent).table)
    return found


def open_path(path: str, lang: str) -> Work:
    """The work in a results folder, or that on a table, which may be new."""
    if (as_path(path) / WORK).is_file() or recorded_run(as_path(path)):
        return _reopen(Path(_path(as_path(path), Path(), Path())), lang)
    path = _path(as_path(path), Path(), Path())
    own = (folder for folder, table in earlier_work().items() if table.resolve() == Path(path).resolve())
    folder = next(own, None) or results_folder(path, None)
    has_work = (folder / WORK).exists() or recorded_run(folder)
    return _reopen(folder, lang) if has_work else _opened(Work(path, folder), lang)


def open_copy(file: Path, name: str, lang: str) -> Work:
    """The work on a table that a browser has handed over. It is copied to its folder, to be there next time.

    A new version of an earlier table, going by its name, starts from the work on that.
    """
    name = file_name(name)
    namesakes = {folder: table for folder, table in earlier_work().items() if table.name == name}
    for folder, table in namesakes.items():
        if table.is_file() and filecmp.cmp(table, file, shallow=False):
            return _reopen(folder, lang)
    folder = new_folder(name, "clusters")
    (folder / "table").mkdir(parents=True)
    try:
        with Progress(Message("job.reading"), 1) as progress:
            work = _opened(Work(str(shutil.copyfile(file, folder / "table" / name)), folder), lang)
            for last in list(namesakes)[:1]:
                with suppress(*MISTAKES):
                    earlier = _stored(last).speaking(lang)
                    work = work.following(earlier, Message("app.new_version", folder=last))
            progress.reach(1)  # the last chance to cancel
        keep(work)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return work


def file_name(name: str) -> str:
    """A name that any system takes for one plain file, and no command for a flag.

    >>> file_name("../-a:b*.csv"), file_name("..")
    ('a_b_.csv', 'table')
    """
    name = re.sub(r'[<>:"|?*]', "_", one_line(re.split(r"[/\\]", name)[-1])).strip(" .-~")
    return name.encode(errors="replace")[-200:].decode(errors="ignore") or "table"


def _opened(work: Work, lang: str) -> Work:
    if is_partitioned(work.table):
        raise InputError(say("app.in_parts", path=work.table))
    return work.speaking(lang).resume()


def _reopen(folder: Path, lang: str) -> Work:
    """Results that the command has written there since become the last step."""
    work, run = _stored(folder) if (folder / WORK).exists() else None, recorded_run(folder)
    if run and run.table and not (work and _has_run(work, run.flags)):
        # Its paths start from where it was run, which was most likely here, or else beside the folder.
        start = Path() if as_path(run.table).exists() else folder.resolve().parent
        work = work or Work(_path(run.table, start, Path()), folder)
        with suppress(LookupError, *MISTAKES):  # it names a flag or a file that is not there
            work = work.with_run(_moved(Step(run.flags), start, Path()).asked, run.sizes)
    if work is None:
        raise InputError(say("app.no_table", folder=folder))
    return _opened(work, lang)


def _has_run(work: Work, flags: list[str]) -> bool:
    """Whether the results in its folder, which have these flags, are older than its history or a part of it."""

    def bare(flags: list[str]) -> list[str]:
        pairs = (pair for pair in pairwise(["", *flags]) if "--lang" not in pair)
        return [Path(word).name if before in _NAMING_FILES else word for before, word in pairs]

    is_older = _written(work.folder / SUMMARY) <= _written(work.folder / WORK)
    return is_older or bare(flags) in (bare(step.shown) for step in work.steps if step.shown is not None)


def _written(file: Path) -> float:
    return file.stat().st_mtime


def _stored(folder: Path) -> Work:
    try:
        stored = msgspec.json.decode((folder / WORK).read_bytes(), type=_Stored)
        steps = tuple(_moved(step, folder, Path()) for step in stored.steps)
        Options.parse(steps[stored.at].asked)
    except (msgspec.DecodeError, LookupError) as error:
        raise InputError(say("app.damaged", path=folder / WORK)) from error
    return Work(_path(stored.table, folder, Path()), folder, stored.lang, steps, stored.at)


def _moved(step: Step, old: Path, new: Path) -> Step:
    """The step, with its paths starting from another folder."""

    def move(flags: list[str]) -> list[str]:
        pairs = pairwise(["", *flags])
        return [_path(word, old, new) if before in _NAMING_FILES else word for before, word in pairs]

    return step._replace(asked=move(step.asked), shown=step.shown and move(step.shown))


def _path(path: str | Path, old: Path, new: Path) -> str:
    """A path that starts from the folder `old`, as one from `new`."""
    place = (old / os.path.expanduser(path)).resolve()  # noqa: PTH111
    with suppress(ValueError):  # it is on another drive
        return os.path.relpath(place, new.resolve())
    return str(place)
