"""Know a source by what it holds, and read its cells."""

import codecs
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from covey.engine.checks import check_choice
from covey.tables.files.arff import read_arff
from covey.tables.files.delimited import split
from covey.tables.files.exported import unescaped
from covey.tables.files.frames import from_memory
from covey.tables.files.json import COMMENTS, read_json
from covey.tables.files.parquet import POLARS_ERRORS, as_path, read_columnar
from covey.tables.files.rows import Opening, read_rows, turned
from covey.tables.files.sheet import Sheet
from covey.tables.files.statistics import read_statistics
from covey.tables.files.text import TextFile, other_encodings
from covey.tables.files.workbook import is_workbook, read_workbook
from covey.tables.table import Role, Table
from covey.text import Decision, InputError, Message, Question, say

_STATISTICS = {
    "sav": rb"\$FL[23]@",
    "por": rb".{0,120}ASCII SPSS PORT FILE",
    "dta": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_TEXTS = {
    "arff": rb"(?i:(\s*+%[^\n]*+)*+\s*@(relation|attribute)\s)|(\s*+%[^\n]*+){200}",
    "json": COMMENTS.encode() + rb'((\[\s*)?\{\s*["}]|\[\s*\[\s*([-\d"]|null|true|false))',
}
_NOT_READ = {
    "PDF": rb"%PDF",
    "HTML": rb"(?i:\s*<(!doctype|html|table))",
    "XML": rb"\s*<\?xml",
    "RTF": rb"\{\\rtf",
    "R": rb"RD[ABX]\d\n|[BX]\n\x00\x00\x00",
    "SQLite": rb"SQLite format",
    "DuckDB": rb".{8}DUCK\x40",
    "Access": rb"\x00\x01\x00\x00Standard",
    "dBase": rb"[\x03\x30\x83].[\x01-\x0c][\x01-\x1f].{3}\x00",
    "HDF5": rb"\x89HDF",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "MATLAB": rb"MATLAB \d\.\d MAT-file",
    "NumPy": rb"\x93NUMPY",
    "pickle": rb"\x80[\x04\x05]\x95|\x80[\x02\x03][c\]}]",
    "ORC": rb"ORC[\x00-\x08\x0b\x0e-\x1f]|ORC\n[\x00-\x08]",
    "Avro": rb"Obj\x01",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
}


@cache
def _first_process() -> int:
    """The process that first read a table. Only a forked child remembers another one than itself."""
    return os.getpid()


def load_sheet(source: Any, expected: Sequence[str] = (), **options: Any) -> tuple[str, Sheet]:
    """The name of `source`, and its cells before they are given types. The rest is an `Opening`."""
    if _first_process() != os.getpid():  # Polars would wait for ever on its parent's threads
        raise RuntimeError(say("unreadable.forked"))
    if (reading := Opening(expected, **options)).decimal is not None:
        check_choice(Message("choice.decimal"), reading.decimal, (".", ","))
    if isinstance(source, Table):
        ids = frozenset(name for name, column in source.columns.items() if column.role is Role.ID)
        raw = Sheet(source.frame, source.cell_batches, decisions=source.decisions, labels=ids)
        name, raw = source.name, replace(raw, is_triangle=source.is_triangle)
    elif isinstance(source, str | os.PathLike):
        if (path := as_path(source)).exists() and not path.is_file():
            raise OSError(say("unreadable.not_a_file", path=path))
        try:
            name, raw = path.name, _read_file(path, reading)
        except UnicodeError as error:
            raise Question(say("unreadable.wrong_encoding", file=path.name), *other_encodings()) from error
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, *POLARS_ERRORS) as error:
            if getattr(error, "filename", None):  # it could not be opened
                raise
            raise InputError(say("unreadable.damaged", file=path.name)) from error
    else:
        name, raw = "table", source if isinstance(source, Sheet) else from_memory(source, expected)
    if raw.frame.is_empty():
        raise InputError(say("unreadable.no_rows"))
    is_turned = raw is not source and raw.lines is not None  # as a page of text was while it was read
    return name, turned(raw, reading) if reading.transpose and not is_turned else raw


def _read_file(path: Path, reading: Opening) -> Sheet:
    """Go by what the file holds, because its extension is often wrong."""
    with path.open("rb") as stream:
        start = stream.read(8)
    if start.startswith((b"PAR1", b"ARROW1")):
        return from_memory(read_columnar(path))
    if is_workbook(path, start):
        return unescaped(read_workbook(path, reading))
    if reading.sheet is not None:
        raise InputError(say("unreadable.no_sheets", file=path.name))
    file = TextFile(path, start, reading.encoding)
    if (kind := _format(file.start)) in _NOT_READ:
        raise InputError(say("unreadable.format", file=path.name, format=kind))
    if kind in _STATISTICS:
        return read_statistics(file, kind)
    if kind == "arff":
        found = read_arff(file.text(), path.name)
    elif kind == "json":
        found = read_json(file.text(), path.name, () if reading.transpose else reading.expected)
    else:
        found = unescaped(read_rows(partial(split, file, reading.separator), reading))
    if reading.encoding is None and not (file.encoding or "utf").lower().startswith(("utf", "ascii")):
        found.decisions.insert(0, Decision("reading.encoding", "--encoding", encoding=file.encoding))
    return found


def _format(start: bytes) -> str:
    """The format of a file that starts like this, or "" for delimited text."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "ignore").encode()
    start, signatures = start.removeprefix(codecs.BOM_UTF8), _STATISTICS | _TEXTS | _NOT_READ
    return next((kind for kind, signature in signatures.items() if re.match(signature, start, re.DOTALL)), "")
