"""How covey writes a cell to CSV where it cannot go as it is, and how it reads its own files back."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from covey.tables.files.sheet import Sheet

RESULT_COLUMNS = ("cluster", "cluster_name", "confidence", "outlier")  # covey adds them to the rows it labels
_FORMULA = r"^'*(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"[.,]?\d[\d.,'’]*(\s\d{3})*([.,]\d+)?([eE][+-]?\d+)?"
_SIGNED_NUMBER = rf"^'*\s*[+\-－]\s*\p{{Sc}}?\s*({_NUMBER})?\s*[\p{{Sc}}%万亿元]*\s*$"


def escaped(text: pl.Expr) -> pl.Expr:
    """An apostrophe before each cell that a spreadsheet would run as a formula.

    A cell that looks escaped already gets one more, so that taking one away always gives the cell back.
    """
    return pl.when(_is_formula(text)).then("'" + text).otherwise(text)


def unescaped(sheet: Sheet) -> Sheet:
    """The cells as they were before `escaped`, if this is a file of covey's results."""
    if not set(RESULT_COLUMNS) <= set(sheet.frame.columns):
        return sheet
    return replace(sheet, frame=_restored(sheet.frame), cell_batches=partial(_batches, sheet.cell_batches))


def as_clock(duration: pl.Expr) -> pl.Expr:
    """Durations as a spreadsheet writes them, such as 26:03:00. CSV has no form of its own for them."""
    length = duration.dt.total_microseconds().abs()
    hours, rest = length // 3_600_000_000, (length % 3_600_000_000 * 1000).cast(pl.Time)
    sign = pl.when(duration.dt.total_microseconds() < 0).then(pl.lit("-")).otherwise(pl.lit(""))
    return (sign + hours.cast(pl.String) + rest.dt.to_string(":%M:%S%.f")).name.keep()


def _is_formula(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)


def _restored(frame: pl.DataFrame) -> pl.DataFrame:
    text = pl.col(pl.String)
    cells = pl.when(_is_formula(text)).then(text.str.strip_prefix("'")).otherwise(text)
    names = pl.DataFrame({"name": frame.columns}).select(cells).to_series()
    return frame.with_columns(cells).rename(dict(zip(frame.columns, names, strict=True)))


def _batches(batches: Callable[[], Iterable[pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    return map(_restored, batches())
