"""Dates in their usual spellings, with or without a time of day."""

import re

import numpy as np
import polars as pl

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_YEAR = r"(?P<year>[12][0-9]{3})"
_ANY_YEAR = r"(?P<year>[12][0-9]{3}|[0-9]{2})"
_DAY = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?:^|t|,? )(?P<early>[上下]午)? ?(?P<hour>[01]?[0-9]|2[0-3])[:时](?P<minute>[0-5][0-9])分?"
    r"(?::?(?P<second>[0-5][0-9](?:\.[0-9]+)?)秒?)? ?(?P<half>[ap]m)? ?(?:z|utc|gmt|[ecmp][sd]t)?"
    r"(?:(?P<zone>[-+][0-9]{1,2}):?(?P<zone_minute>[0-9]{2})?)?$"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |[ (（]+(?:星期|周)[一二三四五六日天][)）]?"
_DAY_FIRST = r"(?P<day>[0-9]{1,2})[-/.](?P<month>[0-9]{1,2})[-/.]" + _ANY_YEAR
_MONTH_FIRST = r"(?P<month>[0-9]{1,2})[-/.](?P<day>[0-9]{1,2})[-/.]" + _ANY_YEAR
_SPELLINGS = (
    rf"{_YEAR} ?[-/.年] ?(?P<month>[0-9]{{1,2}}) ?[-/.月] ?{_DAY} ?[日号]?",
    rf"{_YEAR}[-/年](?P<month>[0-9]{{1,2}})月?",
    rf"{_DAY}[-/ .]*(?P<month>{_MONTH})[-/ .,]*{_ANY_YEAR}",
    rf"(?P<month>{_MONTH})[-/ .]+{_DAY}[-/ ,]+{_ANY_YEAR}",
    rf"(?P<month>{_MONTH})[-/ .,]+{_ANY_YEAR}",
    rf"(?P<month>[0-9]{{1,2}})/{_YEAR}",
    rf"{_YEAR}[- ]?(?P<month>q[1-4])",
    rf"{_YEAR}-(?P<month>[0-9]{{2}})-{_DAY}/[-0-9]{{10}}",  # a week, as pandas writes it
)
_ISO = re.compile(r"[12]\d{3}-\d\d-\d\d((?P<mark>[ T])\d\d:\d\d(?P<seconds>:\d\d)?)?")
_AROUND = re.compile(f"{_WEEKDAY}|{_CLOCK}")
_SHAPES = re.compile("|".join(re.sub(r"\?P<\w+>", "?:", one) for one in (*_SPELLINGS, _DAY_FIRST, "")))


def is_date(cell: str) -> bool:
    """Whether one cell has the shape of a date or a time."""
    text = cell.strip().lower()
    return 0 < len(text) < 64 and _SHAPES.fullmatch(_AROUND.sub("", text)) is not None


def parse_dates(cells: pl.Series, day_first: bool, utc: bool = False) -> pl.Series:
    """The moment that each tidy cell names, or null. A time is as the local clock shows it, or in `utc`.

    >>> cells = pl.Series(["2024年1月31日", "31 Jan 2024", "31/1/24 0:00"])
    >>> parse_dates(cells, day_first=True).unique().item()
    datetime.datetime(2024, 1, 31, 0, 0)
    """
    if cells.str.contains(r"^[12]\d{3}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?$").all():  # what programs write
        written = cells.str.replace("T", " ", literal=True)
        return written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    text = cells.str.to_lowercase()
    rest = text.str.replace_all(f"{_WEEKDAY}|{_CLOCK}", "").replace("", "1970-01-01")
    days = pl.Series(dtype=pl.Date).extend_constant(None, len(cells))
    for spelling in (_DAY_FIRST if day_first else _MONTH_FIRST, *_SPELLINGS, _YEAR):
        if days.null_count() > cells.null_count() and rest.str.contains(f"^{spelling}$").any():
            days = days.fill_null(_days(rest.str.extract_groups(f"^{spelling}$").struct.unnest()))
    return (days.cast(pl.Datetime("us")) + _time_of_day(text, utc)).alias(cells.name)


def iso_dates(cells: pl.Series, first: str) -> pl.Series | None:
    """The moments, in one quick step, if every cell is in the ISO form that the `first` has."""
    if not (shape := _ISO.fullmatch(first)):
        return None
    form = (
        "%Y-%m-%d" + (f"{shape['mark']}%H:%M" if shape["mark"] else "") + (":%S" if shape["seconds"] else "")
    )
    dates = cells.str.to_datetime(form, time_unit="us", strict=False)
    is_whole = dates.null_count() == cells.null_count() and (cells.str.len_bytes() == len(first)).all()
    return dates if is_whole else None


def spans_zones(cells: pl.Series) -> bool:
    """Whether times are at offsets that differ by more than summer time, so that only UTC puts them in order."""
    hours = cells.str.extract(r":\d\d[^-+]*([-+]\d\d?)(?::?\d\d)?$").fill_null("0").cast(pl.Int8).to_numpy()
    return len(hours) > 0 and bool(np.ptp(hours) > 1)


def dates_from_numbers(values: pl.Series) -> pl.Series:
    """Dates written as 20240131, as a spreadsheet's count of days or as Unix time in s or ms. Others give null."""
    number = pl.first().cast(pl.Float64)
    packed = number.cast(pl.Int64, strict=False).cast(pl.String).str.to_datetime("%Y%m%d", strict=False)
    counted = ((number - 25_569) * 86_400).round().mul(1e6).cast(pl.Datetime("us"), strict=False)
    dates = pl.when(number.is_between(1e7, 3e7)).then(packed).when(number.is_between(1e4, 8e4)).then(counted)
    dates = dates.when(number.is_between(3e8, 4e9)).then((number * 1e6).cast(pl.Datetime("us"), strict=False))
    dates = dates.when(number.is_between(3e11, 4e12)).then(
        (number * 1e3).cast(pl.Datetime("us"), strict=False)
    )
    return values.to_frame().select(dates.alias(values.name)).to_series()


def _days(parts: pl.DataFrame) -> pl.Series:
    year = pl.col("year").cast(pl.Int32)
    year = pl.when(year > 99).then(year).otherwise(year + pl.when(year < 50).then(2000).otherwise(1900))
    month, day = (pl.col(name) if name in parts.columns else pl.lit("1") for name in ("month", "day"))
    month = month.str.head(3).replace(
        (*_MONTHS, "q1", "q2", "q3", "q4"), [*map(str, (*range(1, 13), 1, 4, 7, 10))]
    )
    written = pl.concat_str(year, month, day, separator="-")
    return parts.select(written.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _time_of_day(text: pl.Series, utc: bool) -> pl.Series:
    hour, minute, second, zone, zone_minute = (
        pl.col(name).cast(pl.Float64).fill_null(0)
        for name in ("hour", "minute", "second", "zone", "zone_minute")
    )
    half = pl.coalesce("half", "early")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * half.is_in(["pm", "下午"]))
    seconds = hour * 3600 + minute * 60 + second - int(utc) * (zone * 3600 + zone.sign() * zone_minute * 60)
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select((seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))).to_series()


def without_midnights(moments: pl.Series) -> pl.Series:
    """Dates, unless some moment has a time of day."""
    starts = moments.head(64), moments  # the first rows mostly settle it
    are_days = all(some.cast(pl.Date).cast(moments.dtype).equals(some) for some in starts)
    return moments.cast(pl.Date) if are_days else moments
