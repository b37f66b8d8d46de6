"""Know a format by its first bytes, and read those that are neither delimited text, Excel nor Parquet."""

import codecs
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from covey.tables.files.frames import from_memory
from covey.tables.files.sheet import Sheet, check_size
from covey.tables.files.text import TextFile
from covey.tables.schema.declared import Declared
from covey.tables.table import Role, as_words
from covey.text import say

# Each is read by the function of pyreadstat that has its key in its name.
_STATISTICS = {
    "sav": rb"\$FL[23]@",
    "por": rb".{0,120}ASCII SPSS PORT FILE",
    "dta": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_TEXTS = {
    "arff": rb"(?i:(\s*+%[^\n]*+\n)*+\s*@relation\s)",
    "json": rb'\s*(\[\s*)?\{\s*["}]|\s*\[\s*\[\s*[-\d"]',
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
_MEASURES = {"scale": Role.NUMERIC, "ordinal": Role.ORDINAL, "nominal": Role.NOMINAL}


def read_other_format(file: TextFile) -> Sheet | None:
    """The table in a file of one of these formats, or None if it is of none. One that is not read is refused."""
    start, name = file.start().removeprefix(codecs.BOM_UTF8), file.path.name
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start = start.decode("utf-16", "ignore").encode()
    signatures = _STATISTICS | _TEXTS | _NOT_READ
    kind = next(
        (kind for kind, signature in signatures.items() if re.match(signature, start, re.DOTALL)), None
    )
    if kind in _NOT_READ:
        raise ValueError(say("unreadable.format", file=name, format=kind))
    if kind in _TEXTS:
        text = b"".join(piece for piece, _ in file.pieces()).decode()
        check_size(0, 4 * len(text))
        return _read_arff(text, name) if kind == "arff" else _read_json(text, name)
    return None if kind is None else _read_statistics(file.path, kind, file.encoding)


def _read_statistics(path: Path, kind: str, encoding: str | None) -> Sheet:
    """Codes stay as they are stored. Stata's and SAS's own marks for missing values come as None."""
    import pyreadstat

    options: dict[str, Any] = {"user_missing": True} if kind == "sav" else {}
    options |= {"encoding": encoding} if encoding and kind != "por" else {}
    try:
        columns, about = getattr(pyreadstat, f"read_{kind}")(path, output_format="dict", **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(say("unreadable.damaged", file=path.name)) from error
    sheet = from_memory({name: _tidy(pl.Series(values, strict=False)) for name, values in columns.items()})
    declared = {}
    for name, values in zip(columns, sheet.frame, strict=True):
        labels = {code: text.strip() for code, text in about.variable_value_labels.get(name, {}).items()}
        codes = [
            code for code in sorted(labels, key=lambda code: (isinstance(code, str), code)) if labels[code]
        ]
        ranges = about.missing_ranges.get(name, ())
        held = {*values.drop_nulls().unique(), *codes} if ranges else set()
        missing = {one["lo"] for one in ranges if one["lo"] == one["hi"]}
        missing |= {code for code in held if any(one["lo"] <= code <= one["hi"] for one in ranges)}
        label = about.column_names_to_labels.get(name) or ""
        declared[values.name] = Declared(
            "" if label == name else label,
            _MEASURES.get(about.variable_measure.get(name)) if values.dtype.is_numeric() else None,
            tuple((_code(code), labels[code]) for code in codes),
            tuple(map(_code, sorted(missing))),
        )
    return replace(sheet, declared=declared)


def _tidy(values: pl.Series) -> pl.Series:
    """These formats store every number as a float, and a missing word as an empty one."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
        return values.cast(pl.Int64) if ((values % 1 == 0) & (values.abs() < 2**53)).all() else values
    return values.replace("", None) if values.dtype == pl.String else values


def _code(code: Any) -> str:
    return as_words(pl.Series([code])).item()


def _read_arff(text: str, file: str) -> Sheet:
    import arff

    # The library has no type for dates, which are known by their cells anyway.
    text = re.sub(r"""(?im)^(\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+)date\b.*""", r"\1string", text)
    try:
        found = arff.loads(text)
    except (arff.ArffException, ValueError) as error:
        raise ValueError(say("unreadable.bad_arff", file=file, line=getattr(error, "line", "?"))) from error
    names = [name for name, _ in found["attributes"]]
    columns = zip(names, zip(*found["data"], strict=True), strict=False)
    sheet = from_memory({name: _tidy(pl.Series(values, strict=False)) for name, values in columns})
    listed = [name for name, kind in found["attributes"] if isinstance(kind, list)]
    coded = [
        name
        for name in listed
        if name in sheet.frame and sheet.frame[name].cast(pl.Int64, strict=False).count()
    ]
    return replace(sheet, declared=dict.fromkeys(coded, Declared(role=Role.NOMINAL)))


def _read_json(text: str, file: str) -> Sheet:
    """A list of records, a record a line, or an object with one such list or with a list for each column."""
    try:
        found = list(_documents(text))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(say("unreadable.bad_json", file=file, line=getattr(error, "lineno", 1))) from error
    rows = found[0] if len(found) == 1 else found
    if isinstance(rows, dict):
        lists = [one for one in rows.values() if isinstance(one, list) and one and isinstance(one[0], dict)]
        if len(lists) == 1:
            rows = lists[0]
        elif not lists and {"columns", "data"} <= rows.keys():  # as pandas splits a frame
            rows = [dict(zip(rows["columns"], row, strict=False)) for row in rows["data"]]
        elif not lists and all(isinstance(one, list) for one in rows.values()):
            return from_memory(rows)
        elif all(isinstance(one, dict) for one in rows.values()):
            by_row = all(key.isdecimal() for one in rows.values() for key in one)  # pandas' default
            keys = dict.fromkeys(key for one in rows.values() for key in one)
            by_column = ({name: one.get(key) for name, one in rows.items()} for key in keys)
            rows = list(by_column) if by_row else [{"id": key, **one} for key, one in rows.items()]
        elif not lists:
            rows = [rows]
    if isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return from_memory(rows)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError(say("unreadable.json_not_a_table", file=file))
    return from_memory([dict(_flattened(row)) for row in rows])


def _documents(text: str) -> Iterator[Any]:
    decoder, start, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while found := start.search(text, end):
        document, end = decoder.raw_decode(text, found.start())
        yield document


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """An inner record gives names such as "address.town", and a list the cell of a multiple choice."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, "; ".join(map(str, value)) or None if isinstance(value, list) else value
