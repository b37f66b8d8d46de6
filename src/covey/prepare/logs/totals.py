"""From the lines of a log to each customer's totals. All of it works on a part of a log as on the whole."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.prepare.logs.recipe import MONEY, Recipe
from covey.tables.table import Table, as_words

# What a line is. Each but the first is reported.
PURCHASE, NEGATIVE, CREDIT, RETURN, VOID, NO_CUSTOMER, LATER = range(7)
_DIGITS = 9
_fate, _amount, _day = pl.col("fate"), pl.col("amount"), pl.col("day")


class Census(NamedTuple):
    """Of all the lines: the `counts` of each fate in each category, and some `cells` that marked a fate."""

    counts: pl.DataFrame
    cells: dict[int, set[str]]

    @classmethod
    def merged(cls, parts: Sequence["Census"]) -> "Census":
        cells = {fate: set().union(*(part.cells[fate] for part in parts)) for fate in parts[0].cells}
        return cls(pl.concat([part.counts for part in parts], how="vertical_relaxed"), cells)

    def of(self, *fates: int) -> pl.DataFrame:
        return self.counts.filter(_fate.is_in(fates))

    @property
    def decimals(self) -> int:
        """How far to round totals, so that the order in which lines were added leaves no trace."""
        usual = float(self.counts["amount"].abs().sum()) / float(self.counts["lines"].sum())
        return max(0, _DIGITS - math.ceil(math.log10(usual or 1)))


def lines_of(table: Table, recipe: Recipe, as_of: int | None) -> tuple[pl.DataFrame, Census]:
    """Each line's customer, day, invoice, category, signed amount and fate, and then the attributes."""
    cells = {part: table.frame[name] for part, name in recipe.parts.items()}
    marked = {part: _matches(cells[part], pattern, part) for part, pattern in recipe.patterns.items()}
    named = cells | {f"marked {part}": values for part, values in marked.items()}
    attributes = {str(at): table.frame[name] for at, name in enumerate(recipe.attributes)}
    never = pl.lit(False)
    marks = defaultdict(lambda: never, {part: pl.col(f"marked {part}") for part in marked})

    money = [pl.col(part).cast(pl.Float64) for part in MONEY if part in cells]
    amount = money[0] if "amount" in cells else math.prod(money, start=pl.lit(1.0))
    amount = amount if recipe.sign > 0 else -amount
    negative = (amount < 0) | (pl.col("quantity") < 0 if "quantity" in cells else never)
    day = pl.col("date").cast(pl.Date).to_physical() if "date" in cells else pl.lit(None, pl.Int32)
    tests = {
        NO_CUSTOMER: pl.col("customer").is_null() | marks["customer"],
        LATER: never if as_of is None else day > as_of,
        CREDIT: marks["invoice"],
        RETURN: marks["kind"],
        NEGATIVE: negative,
        VOID: marks["status"],
    }
    fate = pl.lit(PURCHASE, pl.Int8)
    for code, test in reversed(tests.items()):
        fate = pl.when(test).then(pl.lit(code, pl.Int8)).otherwise(fate)
    amount = pl.when(tests[CREDIT] | tests[RETURN] | negative).then(-amount.abs()).otherwise(amount)
    if "refund" in cells:
        amount = pl.when(amount >= 0).then(amount - pl.col("refund").abs().fill_null(0)).otherwise(amount)
    added = {
        "day": day,
        "amount": amount,
        "fate": fate,
        "invoice": _invoice(cells.get("invoice")),
        "category": pl.col("category") if "category" in cells else pl.lit(None, pl.String),
    }
    lines = (
        pl.LazyFrame(named | attributes)
        .with_columns(**added)
        .select("customer", *added, *attributes)
        .collect()
    )
    counts = (
        lines.lazy()
        .group_by("fate", "category")
        .agg(
            _amount.sum(),
            lines=pl.len().cast(pl.Int64),
            priced=_amount.count().cast(pl.Int64),
            dated=_day.count().cast(pl.Int64),
            first=_day.min(),
            last=_day.max(),
        )
        .collect()
    )
    examples = {
        code: set(as_words(cells[part].filter(marked[part]).unique()) if part in marked else ())
        for code, part in ((RETURN, "kind"), (VOID, "status"))
    }
    return lines, Census(counts.with_columns(as_words(counts["category"])), examples)


def with_places(lines: pl.DataFrame, recipe: Recipe) -> pl.LazyFrame:
    """The lines that belong to a customer, each with its category as a place among the main ones from 1, or 0."""
    places = {category: at for at, category in enumerate(recipe.shares, 1)}
    distinct = lines["category"].unique().drop_nulls()
    found = pl.Series([places.get(word.lower(), 0) for word in as_words(distinct)], dtype=pl.Int8)
    place = pl.col("category").replace_strict(distinct, found, default=0) if places else pl.lit(0)
    return lines.lazy().with_columns(category=place.cast(pl.Int8)).filter(_fate < NO_CUSTOMER)


def totals(lines: pl.LazyFrame, recipe: Recipe) -> pl.DataFrame:
    """One row for each customer, whose lines must all be here."""
    bought, invoice, amount = _fate == PURCHASE, pl.col("invoice"), _amount
    if recipe.per_invoice:
        copies = pl.len().over("customer", "invoice", "fate")
        amount = amount / pl.when(invoice.is_null()).then(1).otherwise(copies)
    frame = lines.with_columns(amount=pl.when(_fate == VOID).then(0.0).otherwise(amount)).collect()

    # Most lines differ from the one above only in their amount and category, and need no looking up.
    rest = pl.exclude("amount", "category")
    is_new = invoice.is_null() | pl.any_horizontal(rest.ne_missing(rest.shift()))
    firsts = frame.lazy().with_columns(line=pl.int_range(pl.len()), new=is_new).filter("new").collect()
    found = (
        firsts.lazy()
        .group_by("customer")
        .agg(
            pl.when(bought).then(_day).max().alias("day"),
            *(pl.col(str(at)).max() for at in range(len(recipe.attributes))),
            lone=(bought & invoice.is_null()).sum(),
            invoices=pl.when(bought).then(invoice).drop_nulls().n_unique(),
        )
        .collect()
    )
    n, width = found.height, len(recipe.shares) + 1
    owners = firsts["customer"].replace_strict(found["customer"], np.arange(n), return_dtype=pl.Int64)
    owner = np.repeat(owners.to_numpy(), np.diff(firsts["line"].to_numpy(), append=frame.height))
    priced = np.zeros(n, bool)
    priced[
        owner[frame["amount"].is_not_null().to_numpy()] if frame["amount"].has_nulls() else slice(None)
    ] = True
    owner *= width
    owner += frame["category"].to_numpy()
    spent = (
        np.bincount(owner, frame["amount"].fill_null(0).to_numpy(), n * width).reshape(n, width).astype(float)
    )
    shares = {f"share {at}": own for at, own in enumerate(spent.T)}
    return found.with_columns(amount=spent.sum(axis=1), priced=priced, **shares)


def _matches(values: pl.Series, pattern: str, part: str) -> pl.Series:
    if values.dtype.is_numeric() and (part == "invoice" or not re.search("[0-9]", pattern)):
        return pl.repeat(False, len(values), eager=True)
    if values.dtype == pl.String:
        return values.str.contains(pattern).fill_null(False)
    distinct = values.unique()
    return values.is_in(distinct.filter(as_words(distinct).str.contains(pattern)).implode()).fill_null(False)


def _invoice(values: pl.Series | None) -> pl.Expr:
    """A number for each invoice, which is the same in every part of a log, however that part was typed."""
    invoice = pl.col("invoice")
    if values is None:
        return pl.lit(None, pl.Int64)
    if values.dtype.is_temporal():
        return invoice.cast(pl.Datetime("us")).to_physical()
    if values.dtype.is_integer():
        return invoice.cast(pl.Int64, wrap_numerical=True)
    return pl.when(invoice.is_not_null()).then(invoice.hash().reinterpret(signed=True))
