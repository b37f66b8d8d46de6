"""Numbers as people write them: with separators, currency signs, units and many ways to say "missing"."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from covey.tables.cells.units import QUALIFIER, conversion, in_full, is_money, unit_name
from covey.tables.words import word_lists

MISSING = tuple(word_lists("cells")["missing"])
MISSING_NUMBER = (*MISSING, *word_lists("cells")["missing_number"])

NOTHING = ("none", "无")  # among a few counts these are an answer, and among measurements they are missing
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₫฿]|USD|EUR|GBP|CNY|RMB|JPY|INR|CHF|AUD|CAD|Rs\.?|Rp\.?)"
# Alone after a number, these may be multiples or units: 2m is two million, or two metres.
_LETTERS = {"k": 1e3, "K": 1e3, "m": 1e6, "M": 1e6, "b": 1e9, "B": 1e9, "G": 1e9, "T": 1e12}
_TIMES = {
    **dict.fromkeys(("k", "K", "thousand", "千"), 1e3),
    **dict.fromkeys(("M", "mn", "Mn", "million", "Million", "百万"), 1e6),
    **dict.fromkeys(("B", "bn", "Bn", "billion", "Billion"), 1e9),
    **dict.fromkeys(("trillion", "Trillion", "万亿"), 1e12),
    **{"万": 1e4, "千万": 1e7, "亿": 1e8},
}
_MULTIPLE = "|".join(word + r"\b" * word.isascii() for word in sorted(_TIMES, key=len, reverse=True))
_NUMBER = (
    rf"^(?P<open>\()? ?(?P<sign>[-+])? ?(?P<currency>{_CURRENCY})? ?(?P<inner>[-+(])?"
    r"(?P<digits>[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf" ?(?P<times>{_MULTIPLE})? ?"
    rf"(?P<unit>(?i:{QUALIFIER})?[%‰°$€£¥\p{{L}}][\p{{L}}/°.]{{0,9}}(?:\^?[23])?)??(?P<close>[-)])?$"
)
_DURATION = (
    r"^(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?"
    r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>[0-5]\d(?:\.\d+)?)$"
)
_HEIGHT = r"""^(?P<feet>\d)' ?(?P<inches>\d\d?)(?:"|'')?$"""
_COMPOUND = re.compile(f"{_DURATION}|{_HEIGHT}")
_PARTS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "feet": 12, "inches": 1}
_PLAIN = re.compile(rf"[-+−(]* ?{_CURRENCY}? ?[-(]?([.,]?\d[\d.,'’\s]*?)(?:[eE][-+]?\d+)?\s?[%€$£元]?[-)]?")
_START = re.compile(rf"[-+( ]*{_CURRENCY}?[-+( .,]*[0-9]")
AMBIGUOUS = r"[1-9][0-9]{0,2}[.,][0-9]{3}"


def _digits(decimal: str) -> str:
    """The pattern of a number with this decimal mark, in groups of three or the Indian twos."""
    mark, group = re.escape(decimal), "[,' ]" if decimal == "." else "[.' ]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return rf"^(?:{whole})(?:{mark}[0-9]*)?$"


_DIGITS = {mark: re.compile(_digits(mark)) for mark in ".,"}


def is_number(cell: str) -> bool:
    """Whether one cell looks like a number, under either decimal mark."""
    return len(cell) < 64 and _PLAIN.fullmatch(cell.strip()) is not None


def starts_like_number(cell: str) -> bool:
    """Whether a tidy cell could be a number with a unit after it."""
    return _START.match(cell) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these cells require, or None if they can all be read both ways.

    >>> decimal_mark(["1,234", "0,5"]), decimal_mark(["1,234", "$1,234,567"]), decimal_mark(["1,234", "7"])
    (',', '.', None)
    """
    lead = 0
    for cell in cells:
        if len(cell) < 64 and (found := re.fullmatch(r"\D{0,5}?([.,]?\d[\d.,]*)\D{0,8}", cell.strip())):
            lead += bool(_DIGITS["."].match(found[1])) - bool(_DIGITS[","].match(found[1]))
    return None if lead == 0 else "." if lead > 0 else ","


def may_be_thousands(values: pl.Series, start: Iterable[str]) -> bool:
    """Whether numbers, of which the first were written as `start`, could be like 3.771 beside 318."""
    if values.dtype != pl.Float64 or any(
        "." in cell and not re.search(rf"\b{AMBIGUOUS}$", cell) for cell in start
    ):
        return False
    if (values.head(1000).abs() >= 1000).any():  # which settles a long column at once
        return False
    size = np.abs(values.drop_nulls().to_numpy())
    whole = size == np.rint(size)
    if whole.all() or size.max() >= 1000 or size[~whole].min() < 1:
        return False
    return bool(whole[size.argmax()] or np.count_nonzero(size[whole]) > len(size) / 400)


def tidy(cells: pl.Series) -> pl.Series:
    """Cells with ordinary digits, signs and single spaces, and without padding or control characters."""
    if not cells.str.contains(r"[^ -~]|^ | $|  ").any():
        return cells
    text = pl.first().str.normalize("NFKC").str.replace_many(["−", "’"], ["-", "'"])
    text = text.str.replace_all(r"[\s\x00-\x1f\u200b\ufeff]+", " ").str.strip_chars()
    return cells.to_frame().select(text).to_series()


def are_among(cells: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """Which cells are one of these words, in any case."""
    return cells.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, words))})$").fill_null(False)


def is_compound(cell: str) -> bool:
    """Whether a tidy cell is a duration such as 26:04:02, or a height such as 5'11"."""
    return _COMPOUND.fullmatch(cell) is not None


def parse_compounds(cells: pl.Series) -> tuple[pl.Series, str]:
    """Durations in seconds and heights in inches, or null, and their unit.

    >>> parse_compounds(pl.Series(["59:30", "1:02:10", "1 day, 0:00:05", "5'11"]))[0].to_list()
    [3570.0, 3730.0, 86405.0, 71.0]
    """
    parts = [pl.col(name).cast(pl.Float64, strict=False) * size for name, size in _PARTS.items()]
    size = pl.when(pl.coalesce(parts).is_not_null()).then(pl.sum_horizontal(parts))
    value = pl.when(pl.col("minus").is_null()).then(size).otherwise(-size).alias(cells.name)
    found = cells.str.extract_groups(_COMPOUND.pattern).struct.unnest()
    return found.select(value).to_series(), "in" if found["feet"].count() else "s"


def parse_numbers(cells: pl.Series, decimal: str, multiples: bool = True) -> tuple[pl.Series, pl.Series]:
    """The value of each tidy cell or null, and its unit. A percentage keeps its face value.

    A lone letter is a unit, unless it follows a currency or letters are `multiples`.

    >>> values, units = parse_numbers(pl.Series(["$1,200.50", "($3)", "$2m", "7-", "5 kg", "1,2"]), ".")
    >>> values.to_list(), units.to_list()
    ([1200.5, -3.0, 2000000.0, -7.0, 5.0, None], ['$', '$', '$', None, 'kg', None])
    """
    part = pl.col
    parts = cells.str.extract_groups(_NUMBER).struct.unnest()
    suffix = pl.concat_str("times", "unit", ignore_nulls=True)
    is_letter = suffix.is_in(list(_LETTERS))
    multiplies = is_letter & (part("currency").is_not_null() | multiples)
    compass = part("unit").str.contains("^°[NSEW]$")
    parts = parts.with_columns(
        times=pl.when(multiplies).then(suffix).when(~is_letter).then("times"),
        unit=pl.when(compass).then(pl.lit("°")).when(~is_letter).then("unit").when(~multiplies).then(suffix),
        sign=pl.when(part("unit").is_in(["°S", "°W"])).then(pl.lit("-")).otherwise("sign"),
    )
    digits = part("digits").str.replace_all(f"[^0-9{decimal}]", "").str.replace(",", ".", literal=True)
    size = (digits + part("exponent").fill_null("")).cast(pl.Float64, strict=False)
    size *= part("times").replace_strict(_TIMES | _LETTERS, default=1.0, return_dtype=pl.Float64)
    negative = pl.any_horizontal(part("sign", "inner").eq_missing("-"), part("close").is_not_null())
    opened = part("open").is_not_null() | part("inner").eq_missing("(")
    valid = part("digits").str.contains(_digits(decimal)) & (opened == part("close").eq_missing(")"))
    valid &= ~pl.lit(cells).str.contains("^[0-9]{5,}[A-Z]$")  # a code such as 84406B
    unit = pl.concat_str("currency", "unit", ignore_nulls=True).replace("", None)
    value = pl.when(negative).then(-size).otherwise(size)
    values, units = parts.select(value=pl.when(valid).then(value), unit=pl.when(valid).then(unit))
    names = {one: unit_name(one) for one in units.drop_nulls().unique()}
    return values.alias(cells.name), units.replace(names)


def are_multiples(cells: pl.Series, decimal: str) -> bool | None:
    """Whether the lone letters in a column are multiples. None if it has no such letter.

    People pick a suffix that keeps a number short, so the right reading brings the values closer together.

    >>> [are_multiples(pl.Series(cells), ".") for cells in (["2.0m", "500k"], ["800m", "5k"], ["1 M", "2 M"])]
    [True, False, False]
    """
    if not (lettered := cells.str.contains(rf"^[-+]?[\d.,]+ ?[{''.join(_LETTERS)}]$")).any():
        return None
    (multiplied, others), (values, units) = (parse_numbers(cells, decimal, way) for way in (True, False))
    if others.count():  # as in 800m beside 5km, or 1B beside 1A
        return bool(others.drop_nulls().map_elements(is_money, pl.Boolean).all())
    measured = in_one_unit(values, units)[0]
    if measured.count() < multiplied.count():
        return True
    sizes = (np.log10(one.filter(one != 0).abs().to_numpy()) for one in (measured, multiplied))
    as_units, as_multiples = (round(np.ptp(size), 9) if len(size) else 0 for size in sizes)
    is_spaced = cells.filter(lettered).str.contains(" |m").any()  # as units are written
    return bool(as_multiples < as_units or (as_multiples == as_units and not is_spaced))


def near_size(cells: pl.Series, decimal: str, size: float) -> pl.Series:
    """The cells without each lone letter that, as a multiple, would take its number further from `size`.

    >>> near_size(pl.Series(["800m", "5k", "900"]), ".", 3000).to_list()
    ['800', '5k', '900']
    """
    multiplied, plain = (parse_numbers(cells, decimal, way)[0] for way in (True, False))
    is_unit = (multiplied != plain) & ((multiplied * plain).sqrt() > size)
    return cells.str.replace(f" ?[{''.join(_LETTERS)}]", "").zip_with(is_unit.fill_null(False), cells)


def in_one_unit(values: pl.Series, units: pl.Series, expected: str = "") -> tuple[pl.Series, str]:
    """The values in their commonest unit, and that unit. Those that cannot be converted to it are null.

    >>> values, unit = in_one_unit(pl.Series([3.0, 4, 2, 5, 6]), pl.Series(["g", "g", "kg", "cm", None]))
    >>> values.to_list(), unit
    ([3.0, 4.0, 2000.0, None, None], 'g')
    """
    written = units.drop_nulls().unique().sort().to_list()
    units = units.replace({unit: in_full(unit, [*written, expected]) for unit in written})
    usual = str(units.drop_nulls().mode().min() or "")
    if len(found := units.drop_nulls().unique()) < 2:
        return values, usual
    known = {unit: way for unit in found if (way := conversion(unit, usual))}
    if set(known.values()) == {(1, 0)}:  # only then is the unit of a bare number beyond doubt
        units = units.fill_null(usual)
    factor, offset = (
        units.replace_strict(list(known), part, default=None, return_dtype=pl.Float64)
        for part in zip(*known.values(), strict=True)
    )
    return values * factor + offset, usual


def are_codes(text: pl.Series, sample: list[str], named: bool) -> bool:
    """Whether the cells are digits that a number would not keep, as in 007 or a card number."""
    digits = [cell for cell in map(str.strip, sample) if cell.isdecimal()]
    if len(digits) <= len(sample) / 2:
        return False
    long = named or max(map(len, digits)) - min(map(len, digits)) <= 4  # amounts vary more in length
    code = r"^\s*(0[0-9]+|[0-9]{16,})\s*$" if long else r"^\s*0[0-9]+\s*$"
    return text.str.contains(code).any() and not text.str.contains(r"\d[.,]\d").any()
