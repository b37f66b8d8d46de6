"""From the lines of a log to each customer's totals. All of it works on a part of a log as on the whole."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.prepare.logs.recipe import PARTS, Recipe, amount_columns
from covey.tables.table import as_words

# The types of line. Those up to RETURN count. RETURNED is a sale that came back, and like VOID counts for nothing.
# ITEM has no amount, since another line has that of the whole invoice.
PURCHASE, NEGATIVE, CREDIT, RETURN, RETURNED, VOID, NO_CUSTOMER, LATER, ITEM = range(9)
_type, _amount, _refund, _day = map(pl.col, ("type", "amount", "refund", "day"))
COUNTED, OF_CUSTOMER = _type <= RETURN, _type <= VOID
CAME_BACK = _type.is_between(NEGATIVE, RETURNED) | ((_type == PURCHASE) & (_refund > 0))


class LineCounts(NamedTuple):
    """The number and worth of the `lines` of each type, category and currency, and how many count on all `days`."""

    lines: pl.DataFrame
    days: pl.DataFrame


def matches(values: pl.Series, pattern: str) -> pl.Series:
    """Which cells, as words, have this pattern."""
    if values.dtype == pl.String:
        return values.str.contains(pattern).fill_null(False)
    if values.dtype.is_numeric() and not re.search("[0-9]", pattern):
        return pl.repeat(False, len(values), eager=True)
    distinct = values.unique()
    return values.is_in(distinct.filter(as_words(distinct).str.contains(pattern)).implode()).fill_null(False)


def signed_amount(parts: dict[str, str], sign: int) -> pl.Expr:
    """A line's amount, which is negative if that or the quantity is. In a log without any, it is 1."""
    factors = (pl.col(name).cast(pl.Float64) for name in amount_columns(parts))
    amount = math.prod(factors, start=pl.lit(float(sign)))
    if "quantity" not in parts:
        return amount
    return pl.when(pl.col(parts["quantity"]) < 0).then(-amount.abs()).otherwise(amount)


def typed_lines(frame: pl.DataFrame, recipe: Recipe, as_of: int | None) -> pl.DataFrame:
    """Each line's type and parts, with its attributes and outcomes by number."""
    cells = {part: frame[name] for part, name in recipe.parts.items()}
    others = {str(at): frame[name] for at, name in enumerate([*recipe.attributes, *recipe.outcomes])}
    marks = {
        f"marked {key}": matches(cells["status" if key == "returned" else key], pattern)
        for key, pattern in recipe.patterns.items()
    }
    absent = {part: pl.lit(None, pl.Int8) for part in PARTS if part not in cells}
    marked = defaultdict(lambda: pl.lit(False), {key: pl.col(f"marked {key}") for key in recipe.patterns})
    day = pl.col("date").cast(pl.Date).to_physical()
    tests = {
        ITEM: _amount.is_null() & recipe.amount_once,
        NO_CUSTOMER: pl.col("customer").is_null() | marked["customer"],
        LATER: day > pl.lit(as_of),
        NEGATIVE: (_amount < 0) | (pl.col("quantity") < 0),
        CREDIT: marked["invoice"],
        RETURN: marked["kind"],
        RETURNED: marked["status"] & marked["returned"],
        VOID: marked["status"],
    }
    line_type = pl.lit(PURCHASE, pl.Int8)
    for code, test in reversed(tests.items()):
        line_type = pl.when(test).then(pl.lit(code, pl.Int8)).otherwise(line_type)
    is_return = (tests[NEGATIVE] | tests[CREDIT] | tests[RETURN]).fill_null(
        False
    )  # a log may lack quantities
    sold = _amount - _refund.abs().fill_null(0) if "refund" in cells else _amount
    amount = signed_amount({part: part for part in cells}, recipe.sign)
    lines = pl.LazyFrame(cells | marks | others).with_columns(**absent | {"amount": amount})
    added = {
        "day": day,
        "invoice": _invoice(cells.get("invoice")),
        "type": line_type,
        "amount": pl.when(is_return).then(-_amount.abs()).otherwise(sold),
        "refund": pl.when(~is_return & (_refund != 0)).then(_refund.abs()),
    }
    return lines.select("customer", "category", "currency", *others, **added).collect()


def count_lines(lines: pl.DataFrame) -> LineCounts:
    """Count some `typed_lines`."""
    counts = {"lines": pl.len(), "unpriced": _amount.null_count(), "refunded": _refund.count()}
    sums = [count.cast(pl.Int64).alias(name) for name, count in counts.items()]
    types = lines.lazy().group_by("type", "category", "currency").agg(*sums, _amount.sum(), _refund.sum())
    days = lines.lazy().filter(COUNTED).group_by("day").agg(sums[0]).collect()
    found = types.collect()
    return LineCounts(found.with_columns(map(as_words, found["category", "currency"])), days)


def of_customers(lines: pl.DataFrame, recipe: Recipe) -> pl.LazyFrame:
    """The lines that belong to a customer, each with its category as a place among the main ones from 1, or 0."""
    words, places = as_words(lines["category"]), {key: at for at, key in enumerate(recipe.shares, 1)}
    distinct = words.unique().drop_nulls()
    found = pl.Series([places.get(word.lower(), 0) for word in distinct], dtype=pl.Int8)
    place = found.gather(words.cast(pl.Enum(distinct)).to_physical()).fill_null(0)
    own = lines.lazy().with_columns(category=place).drop("currency").filter(OF_CUSTOMER)
    if recipe.ignore_case:
        return own.with_columns(pl.col("customer").cast(pl.String).str.to_lowercase(), spelling="customer")
    return own


def totals(lines: pl.LazyFrame, recipe: Recipe) -> pl.DataFrame:
    """One row for each customer, whose lines must all be here."""
    bought, invoice, spelling = _type == PURCHASE, pl.col("invoice"), pl.col("spelling")
    others = [str(at) for at in range(len(recipe.attributes) + len(recipe.outcomes))]
    attributes, outcomes = others[: len(recipe.attributes)], others[len(recipe.attributes) :]
    if recipe.per_invoice:
        copies = pl.when(invoice.is_null()).then(1).otherwise(pl.len().over("customer", "invoice", "type"))
        lines = lines.with_columns(_amount / copies, _refund / copies)
    returned = pl.when(~bought).then(_amount.abs()).fill_null(0) + _refund.fill_null(0)
    returns = lines.filter(CAME_BACK).group_by("customer").agg(returned=returned.sum())
    lines = lines.with_columns(pl.when(COUNTED).then(pl.col("amount", *outcomes)).otherwise(0.0))
    frame = lines.with_columns(priced=_amount.is_not_null()).collect()

    # Most lines differ from the one above only in what is added up, and need no looking up.
    rest = pl.exclude("amount", "refund", "category", *outcomes)
    is_new = invoice.is_null() | pl.any_horizontal(rest.ne_missing(rest.shift()))
    firsts = frame.lazy().select(rest, line=pl.int_range(pl.len()), new=is_new).filter("new").collect()
    day = pl.when(bought & _day.is_between(*recipe.period or (0, 0))).then(_day)
    measures = [
        *(pl.col(name).max() for name in (*attributes, "priced")),
        *[spelling.max(), spelling.n_unique().alias("spellings")] * recipe.ignore_case,
        day.min().alias("first"),
        day.max().alias("last"),
        (bought & invoice.is_null()).sum().alias("lone"),
        pl.when(bought).then(invoice).drop_nulls().n_unique().alias("invoices"),
    ]
    found = firsts.lazy().group_by("customer").agg(measures).join(returns, "customer", "left").collect()
    n, width = found.height, len(recipe.shares) + 1
    owners = firsts["customer"].replace_strict(found["customer"], np.arange(n), return_dtype=pl.Int64)
    owner = np.repeat(owners.to_numpy(), np.diff(firsts["line"].to_numpy(), append=frame.height))
    sums = {name: np.bincount(owner, frame[name].fill_null(0), n) for name in outcomes}
    owner *= width
    owner += frame["category"].to_numpy()
    spent = np.bincount(owner, frame["amount"].fill_null(0), n * width)
    sums |= {f"spent {at}": spent[at::width] for at in range(width)}
    return found.hstack(pl.DataFrame(sums).cast(pl.Float64))


def _invoice(values: pl.Series | None) -> pl.Expr:
    """A number for each invoice, which is the same in every part of a log, however that part was typed."""
    invoice = pl.col("invoice")
    if values is None or values.dtype.is_integer():
        return invoice.cast(pl.Int64, wrap_numerical=True)
    if values.dtype.is_temporal():
        return invoice.cast(pl.Datetime("us")).to_physical()
    return pl.when(invoice.is_not_null()).then(invoice.hash().reinterpret(signed=True))
