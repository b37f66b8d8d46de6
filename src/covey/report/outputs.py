"""Write results whole or not at all, and never over a file that covey did not write."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgspec

from covey import __version__
from covey.analysis.archive import write_archive
from covey.analysis.model import Labelled
from covey.analysis.result import Result
from covey.report.labelled import ADDED, write_labelled
from covey.report.page import render_report
from covey.tables.table import Table

SUMMARY = "summary.json"
FILES = ("report.html", "clusters.csv", "model.covey")


def save_results(result: Result, folder: Path) -> Path:
    """Write the `FILES` and the `SUMMARY`, which lists their hashes so that a later run knows them for its own."""
    check_folder(folder, result.source)
    with staging(folder) as stage:
        report, clusters, model = (stage / name for name in FILES)
        report.write_text(render_report(result), encoding="utf-8")
        with clusters.open("wb") as file:
            found = Labelled(result.labels, result.confidence, result.outliers, result.memberships)
            write_labelled(file, result.table, found, result.model.names)
        write_archive(result.model, model)
        content = summary(result) | {"files": {name: _digest(stage / name) for name in FILES}}
        (stage / SUMMARY).write_bytes(
            msgspec.json.format(msgspec.json.encode(content, enc_hook=lambda value: value.tolist())) + b"\n"
        )
    return folder


def check_folder(folder: Path, source: Path | None) -> None:
    """Refuse a folder in which results would replace the `source` table, or anything but earlier results."""
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file. Name a folder for the results.")
    ours: dict[str, Any] = {}
    with suppress(OSError, ValueError, LookupError, TypeError):
        earlier = json.loads((folder / SUMMARY).read_bytes())
        ours = {**earlier["files"], SUMMARY: earlier["covey"]}
    for path in (folder / name for name in (*FILES, SUMMARY)):
        if source and path.exists() and source.exists() and path.samefile(source):
            raise FileExistsError(f"The results would replace the input, {path}. Choose another folder.")
        if path.exists() and not (
            path.name in ours and (path.name == SUMMARY or ours[path.name] == _digest(path))
        ):
            raise FileExistsError(
                f"{path} was not written by covey, or has been edited. Move it, or choose another folder."
            )


def save_labelled(path: Path, table: Table, found: Labelled, names: Sequence[str]) -> None:
    """Write newly labelled rows to a file that has passed `check_file`."""
    with staging(path.parent) as stage, (stage / path.name).open("wb") as file:
        write_labelled(file, table, found, names)


def check_file(path: Path, source: Path) -> None:
    """Refuse to replace the `source` table, or any file whose header does not end as covey writes it."""
    if not path.exists():
        return
    if source.exists() and path.samefile(source):
        raise FileExistsError(f"The labelled rows would replace the input, {path}. Choose another file.")
    with path.open("rb") as file:
        if not re.search(rf",{','.join(ADDED)}(,membership_\d+)*\n".encode(), file.read(1 << 20)):
            raise FileExistsError(f"{path} was not written by covey. Move it, or choose another file.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if all goes well. If one cannot, the others move back."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".covey-", dir=folder) as scratch:
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        yield new
        names = sorted(path.name for path in new.iterdir())
        try:
            for name in names:
                if (folder / name).exists():
                    (folder / name).replace(old / name)
                (new / name).replace(folder / name)
        except BaseException:  # Ctrl-C, or a file that is open in Excel
            for name in names:
                if not (new / name).exists():
                    (folder / name).replace(new / name)
                if (old / name).exists():
                    (old / name).replace(folder / name)
            raise


def summary(result: Result) -> dict[str, Any]:
    """The findings as plain data, without any id or free text."""
    evidence, other = result.evidence, result.alternative
    return {
        "covey": __version__,
        "k": result.k,
        "method": result.method,
        "verdict": result.verdict,
        "rows": result.profiles.rows,
        "sizes": [profile.size for profile in result.profiles],
        "noise": result.profiles.noise,
        "outliers": result.outliers.sum(),
        "headline": result.headline,
        "reason": result.reason,
        "columns": result.used,
        "stability": evidence.stability,
        "separation": evidence.separation,
        "profiles": result.profiles.to_dict(),
        "alternative": other
        and {
            "k": other.k,
            "method": other.method,
            "sizes": [p.size for p in other.profiles],
            "names": other.profiles.names,
        },
        "known": result.known and result.known.to_dict(),
        "candidates": [asdict(candidate) for candidate in result.candidates],
        "decisions": [asdict(decision) for decision in result.decisions],
        "command": result.command,
    }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
