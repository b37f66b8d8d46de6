"""Know a source by what it holds, and read its cells."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.tables.files.delimited import split
from covey.tables.files.exported import unescaped
from covey.tables.files.formats import read_other_format
from covey.tables.files.frames import from_memory
from covey.tables.files.parquet import read_columnar
from covey.tables.files.reshaped import all_cells, transposed, with_names_on_top
from covey.tables.files.rows import Pieces, read_rows
from covey.tables.files.sheet import Sheet, check_size
from covey.tables.files.text import TextFile
from covey.tables.files.workbook import read_workbook
from covey.tables.table import Role, Table
from covey.text import Decision, say


@cache
def _first_process() -> int:
    """The process that first read a table. Only a forked child remembers another one than itself."""
    return os.getpid()


def load_sheet(
    source: Any,
    expected: Sequence[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    transpose: bool = False,
) -> tuple[str, Sheet]:
    """The name of `source`, and its cells before they are given types. A model `expected` these columns."""
    if _first_process() != os.getpid():  # Polars would wait for ever on its parent's threads
        raise RuntimeError(
            "Polars, which holds covey's tables, cannot run in a forked child once the parent has used it. "
            'Start processes with multiprocessing.get_context("spawn"), or use joblib.'
        )
    if decimal is not None:
        check_choice("decimal mark", decimal, (".", ","))
    if isinstance(source, Sheet):
        name, raw = "table", source
    elif isinstance(source, Table):
        ids = frozenset(name for name, column in source.columns.items() if column.role is Role.ID)
        name, raw = (
            source.name,
            Sheet(source.frame, source.cell_batches, decisions=source.decisions, labels=ids),
        )
    elif isinstance(source, str | os.PathLike):
        name = Path(source).name
        raw = _read_file(Path(source), sheet, encoding, separator, header, decimal, bool(expected), transpose)
        transpose = False
    else:
        name, raw = "table", from_memory(source, expected)
    if transpose and not raw.frame.is_empty():
        raw = _turned(raw, header, decimal)
    if raw.frame.is_empty():
        raise ValueError(say("unreadable.no_rows"))
    return name, raw


def _read_file(
    path: Path,
    sheet: str | int | None,
    encoding: str | None,
    separator: str | None,
    header: bool | None,
    decimal: str | None,
    keep_empty: bool,
    transpose: bool,
) -> Sheet:
    """Go by what the file holds, because its extension is often wrong."""
    path = path.expanduser().absolute()
    if path.exists() and not path.is_file():
        raise OSError(say("unreadable.not_a_file", path=path))
    with path.open("rb") as file:
        start = file.read(64)
    try:
        if start.startswith((b"PAR1", b"ARROW1")):
            found = from_memory(read_columnar(path))
            return _turned(found, header, decimal) if transpose else found
        if start.startswith(b"\xd0\xcf\x11\xe0") or (start.startswith(b"PK\x03\x04") and _is_workbook(path)):
            return unescaped(read_workbook(path, sheet, header, decimal, keep_empty, transpose))
        if sheet is not None:
            raise ValueError(say("unreadable.no_sheets", file=path.name))
        text = TextFile(path, encoding)
        if other := read_other_format(text):
            return _turned(other, header, decimal) if transpose else other
        pieces: Pieces = partial(split, text, separator)
        if transpose:
            pieces = [transposed(all_cells(pieces()))].copy
        found = read_rows(pieces, header, decimal, keep_empty)
    except UnicodeError:
        raise ValueError(say("unreadable.wrong_encoding", file=path.name, encoding=text.encoding)) from None
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise ValueError(say("unreadable.damaged", file=path.name)) from error
    if encoding is None and not (text.encoding or "utf").lower().startswith(("utf", "ascii")):
        found.decisions.insert(0, Decision("reading.encoding", "--encoding", encoding=text.encoding))
    return unescaped(found)


def _turned(sheet: Sheet, header: bool | None, decimal: str | None) -> Sheet:
    """A table with its columns as rows. Where its first column holds numbers, that is data too."""
    named = not sheet.frame.dtypes[0].is_numeric() or sheet.frame.columns[0] in sheet.labels
    piece = transposed(with_names_on_top(sheet))
    return read_rows([piece].copy, named if header is None else header, decimal or ".", keep_empty=True)


def _is_workbook(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        check_size(0, sum(member.file_size for member in archive.infolist()))
        if "word/document.xml" in archive.namelist():
            raise ValueError(say("unreadable.format", file=path.name, format="Word"))
        return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())
