"""Read the files of SPSS, Stata and SAS, with what they declare about each column."""

import io
import re
from dataclasses import replace
from datetime import date
from typing import Any

import polars as pl

from covey.engine.memory import budget
from covey.tables.cells.dates import without_midnights
from covey.tables.files.frames import from_memory
from covey.tables.files.sheet import Declared, Sheet, check_size
from covey.tables.files.text import TextFile
from covey.tables.table import Role, as_words

_MEASURES = {"scale": Role.NUMERIC, "ordinal": Role.ORDINAL, "nominal": Role.NOMINAL}
_SPSS = {"second": "[AEJS]?DATE|DATETIME|YMDHMS|(Q|MO|WK)YR", "clock": "TIME", "duration": "[DM]TIME"}
_SAS = {
    "second": r"DATE(TIME|AMPM)|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|\w+8601(D[NTXZ]|LX)|NLDATM\w*|EURDFDT",
    "clock": r"TIME(AMPM)?|TOD|HHMM|HOUR|MMSS|\w+8601(T[MXZ]|LZ)|NLTIM\w+",
    "day": r"(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|(WEEK|WORD)DAT[EX]|(WEEK|JUL)?DAY|(DOW|MON)NAME|DATE"
    r"|MONYY|YYMON|MONTH|QTRR?|YEAR|JULIAN|WEEK[UVW]|MINGUO|NENGO|\w+8601DA|NLDATE\w*|EURDF\w+",
}
_STATA = {"clock": "%-?t[cC].*", "day": "%-?t?d.*", **{unit: f"%-?t{unit}.*" for unit in "wmqh"}}
# For each of pyreadstat's readers, the display formats that show a number as a time, by what it counts.
_FORMATS = {"sav": _SPSS, "por": _SPSS, "dta": _STATA, "sas7bdat": _SAS, "xport": _SAS}
_MONTHS = {"m": 1, "q": 3, "h": 6}
_XPORT_ROWS = re.compile(rb"HEADER RECORD\*{7}OBS.{5}HEADER RECORD!{7}([ \d]{15}).{17}")
_POR_WEIGHT = re.compile(rb"4\w+/5\w+/6([1-8])/(.{8})")


def read_statistics(file: TextFile, kind: str) -> Sheet:
    """Codes stay as they are stored. Stata's and SAS's own marks for missing values come as None."""
    content = file.unpacked()
    columns, about = _parse(content, kind, file.encoding)
    if kind == "xport" and _is_cut(content, about):
        raise EOFError
    weight, series, declared = _weight(content, kind, about), {}, []
    for name, cells in columns.items():
        values = _tidy(pl.Series(cells, strict=False))
        labels = about.variable_value_labels.get(name, {})
        codes = sorted(code for code in labels if isinstance(code, str) == (values.dtype == pl.String))
        ranges = about.missing_ranges.get(name, ())
        held = {*values.drop_nulls().unique(), *codes, *(one["lo"] for one in ranges)} if ranges else ()
        missing = sorted(code for code in held if any(one["lo"] <= code <= one["hi"] for one in ranges))
        if values.dtype.is_numeric() and (unit := _unit(kind, about.original_variable_types[name] or "")):
            values = values.cast(pl.Float64).replace(missing, [None] * len(missing))
            values, codes, missing = _times(values, unit, kind), [], []
        label, series[name] = about.column_names_to_labels.get(name) or "", values
        role = _MEASURES.get(about.variable_measure.get(name)) if values.dtype.is_numeric() else None
        pairs = tuple((_code(code), text) for code in codes if (text := labels[code].strip()))
        purpose = "row_weights" if name == weight else ""
        absent = tuple(map(_code, missing))
        declared.append(Declared(label * (label != name), role, pairs, absent, purpose, by_default=True))
    sheet = from_memory(series)
    return replace(sheet, declared=dict(zip(sheet.frame.columns, declared, strict=True)))


def _parse(content: bytes, kind: str, encoding: str | None) -> Any:
    """The columns and their metadata. Rows may be packed a thousandfold, and not every file states their number."""
    import pyreadstat

    options: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    options |= {"user_missing": True} if kind == "sav" else {}
    options |= {"encoding": encoding} if encoding and kind != "por" else {}

    def read(**limit: int) -> Any:
        try:
            return getattr(pyreadstat, f"read_{kind}")(io.BytesIO(content), **options, **limit)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise (UnicodeError if "encoding" in str(error) else EOFError) from error
        except TypeError as error:  # how it fails on names that are nothing in the given encoding
            raise (UnicodeError if encoding else EOFError) from error

    first, _ = read(row_limit=10)
    texts = ([cell for cell in cells if isinstance(cell, str)] for cells in first.values())
    row_bytes = 1 + sum(20 + max(map(len, text), default=0) for text in texts)
    check_size(len(first), row_bytes * (read(metadataonly=True)[1].number_rows or 0))
    too_many = int(0.6 * budget() + 2e6) // row_bytes + 1  # well past what the check lets through
    columns, about = read(row_limit=min(too_many, 2**31 - 1))
    check_size(len(first), row_bytes * about.number_rows)
    return columns, about


def _is_cut(content: bytes, about: Any) -> bool:
    """A transport file fills its last 80 bytes with spaces. From version 8 it also states its number of rows."""
    if len(content) % 80 or not (header := _XPORT_ROWS.search(content)):
        return True
    rest = content[header.end() + about.number_rows * sum(about.variable_storage_width.values()) :]
    return bool(rest.strip(b" \0")) or int(b"0" + header[1].replace(b" ", b"")) > about.number_rows


def _weight(content: bytes, kind: str, about: Any) -> str:
    """The column of SPSS's WEIGHT BY. The library leaves it out, so it is taken from the file's header."""
    if kind == "por" and (found := _POR_WEIGHT.search(re.sub(rb"[\r\n]", b"", content[:1000]))):
        return found[2][: int(found[1])].decode(errors="replace")
    slot = int.from_bytes(content[76:80], "little" if content[64] else "big") if kind == "sav" else 0
    for name, width in about.variable_storage_width.items():
        if slot == 1:
            return name
        # A slot has 8 bytes, and text beyond 255 takes 32 slots for every 252.
        full = (width - 1) // 252 if width > 255 else 0
        slot -= 32 * full + (width - 252 * full + 7) // 8
    return ""


def _unit(kind: str, display: str) -> str:
    formats = _FORMATS[kind].items()
    return next((unit for unit, names in formats if re.fullmatch(rf"(?:{names})[\d.]*", display)), "")


def _times(values: pl.Series, unit: str, kind: str) -> pl.Series:
    """The dates, times of day or durations that these numbers count. A clock may show any of the three."""
    count, months = pl.first().cast(pl.Int64), _MONTHS.get(unit, 0)
    if months or unit == "w":  # Stata's years have 52 weeks
        month = pl.date(1960 + count * months // 12, count * months % 12 + 1, 1)
        week = pl.date(1960 + count // 52, 1, 1) + pl.duration(weeks=count % 52)
        return values.to_frame().select(month if months else week).to_series()
    seconds = values * (86_400 if unit == "day" else 1e-3 if kind == "dta" else 1)
    if unit == "duration" or (unit == "clock" and (seconds.abs() < 1e7).all()):
        span = (seconds * 1e6).round().cast(pl.Int64, strict=False)
        within_a_day = unit == "clock" and seconds.is_between(0, 86_400, "left").all()
        return (span * 1000).cast(pl.Time) if within_a_day else span.cast(pl.Duration("us"))
    start = date(1582, 10, 14) if _FORMATS[kind] is _SPSS else date(1960, 1, 1)
    seconds -= (date(1970, 1, 1) - start).total_seconds()
    return without_midnights((seconds * 1e6).round().cast(pl.Datetime("us"), strict=False))


def _tidy(values: pl.Series) -> pl.Series:
    """These formats store every number as a float, and a missing word as an empty one."""
    if values.dtype.is_float():
        values = values.fill_nan(None)
        return values.cast(pl.Int64) if ((values % 1 == 0) & (values.abs() < 2**53)).all() else values
    return values.replace("", None) if values.dtype == pl.String else values


def _code(code: Any) -> str:
    return as_words(pl.Series([code])).item()
