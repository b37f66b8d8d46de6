"""Arrow's types that Polars reads only in part: fixed offsets, pandas' periods and ordered categories."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_SWITCH = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_lock, _readers = threading.Lock(), list[bool]()  # for each reader, whether the user had set the switch

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_DAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_MICROSECONDS = {"h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}


@contextmanager
def any_time_zone() -> Iterator[None]:
    """Let Polars read a zone such as +05:30, for which its only switch is in the environment.

    The last thread to finish leaves the environment as the first one found it.
    """
    with _lock:
        _readers.append(_readers[0] if _readers else _SWITCH in os.environ)
        os.environ.setdefault(_SWITCH, "1")
    try:
        yield
    finally:
        with _lock:
            if not _readers.pop() and not _readers:
                os.environ.pop(_SWITCH, None)


def rare_dates(frame: Frame) -> tuple[Frame, Frame]:
    """With periods as their first moment and times at a fixed offset as local ones, and then with both as text."""
    plain, written = {}, {}
    for at, (name, dtype) in enumerate(frame.collect_schema().items()):
        if hasattr(dtype, "ext_name") and dtype.ext_name() == "pandas.period":
            frequency = json.loads(dtype.ext_metadata())["freq"]  # type: ignore[attr-defined]
            plain[name], written[name] = _period(pl.nth(at).ext.storage(), frequency)
        elif isinstance(dtype, pl.Datetime) and (zone := dtype.time_zone or "").startswith(("+", "-")):
            minutes = int(zone[:3]) * 60 + int(zone[0] + zone[-2:])
            local = pl.nth(at).to_physical().cast(pl.Datetime(dtype.time_unit)) + pl.duration(minutes=minutes)
            plain[name], written[name] = local, local.dt.to_string(f"%F %T%.f{zone}")
    return (frame.with_columns(**plain), frame.with_columns(**written)) if plain else (frame, frame)


def ordered_types(batches: Iterable[Any]) -> dict[Any, Any]:
    """An Enum for each ordered category in some of PyArrow's record batches."""
    levels: dict[str, list[str]] = {}
    for batch in batches:
        for field, values in zip(batch.schema, batch.columns, strict=True):
            if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type):
                levels.setdefault(field.name, []).extend(values.dictionary.to_pylist())
    return {name: pl.Enum(list(dict.fromkeys(found))) for name, found in levels.items()}


def _period(count: pl.Expr, frequency: str) -> tuple[pl.Expr, pl.Expr]:
    """A period's start and its name. pandas counts them from 1970, and Q-MAR says when the year ends."""
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if months := {"M": 1, "Q": 3, "Y": 12, "A": 12}.get(unit):
        month = count * months + _MONTHS.index(end or "DEC") - 11
        start, year = pl.date(1970 + month // 12, month % 12 + 1, 1), 1970 + count * months // 12
        names = {"M": start.dt.to_string("%Y-%m"), "Q": pl.format("{}Q{}", year, count % 4 + 1)}
        return start, names.get(unit, year.cast(pl.String))
    if unit == "W":
        day = count * 7 - 10 + _DAYS.index(end or "SUN")
        return day.cast(pl.Date), pl.format("{}/{}", day.cast(pl.Date), (day + 6).cast(pl.Date))
    if unit in _MICROSECONDS:
        start = (count * _MICROSECONDS[unit]).cast(pl.Datetime("us"))
        return start, start.dt.to_string("%F %T%.f")
    start = count.cast(pl.Date) if unit == "D" else count
    return start, start
