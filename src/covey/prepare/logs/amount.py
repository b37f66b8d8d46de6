"""Find a log's amount. Names propose columns, and the arithmetic between them decides."""

from collections.abc import Callable

import numpy as np
import polars as pl

from covey.prepare.logs.sample import NEARLY_ALL, Sample, is_named, is_plain, is_unlike, rank, share
from covey.tables.names import suggests
from covey.tables.table import Role
from covey.text import Decision, say

_MOST, _FEW, _FEWEST_LINES = 0.9, 5, 20


def find_amount(log: Sample) -> None:
    """Give a column the part of the amount or the price, and perhaps another that of the quantity."""
    frame, parts = log.frame, log.parts
    log.find("quantity", log.numbers)
    counts = [name for name in log.numbers if _is_count(frame[name]) and name not in log.attributes]
    if any(is_named("price", name) for name in log.numbers):  # then an "amount" may be a number of items
        log.take("quantity", (name for name in counts if name.lower() == "amount"))
    if parts.keys() & {"amount", "price"} or not (names := _candidates(log, counts)):
        return
    ways = {name: "price" if _is_per_unit(log, name) else "amount" for name in names}
    if not (names := [name for name in names if ways[name] not in log.settings]):
        return
    quantity = pl.col(parts["quantity"]).abs() if "quantity" in parts else 1
    lines = frame.select(
        pl.col(one).cast(pl.Float64).abs() * (quantity if ways.get(one) == "price" else 1)
        for one in log.numbers
    )
    name = _choose(log, lines, names)
    log.take(ways[name], [name])
    _doubt_quantity(log, counts)


def _doubt_quantity(log: Sample, counts: list[str]) -> None:
    """Suggest a count beside a price, or that an amount which does not grow with the quantity is a price."""
    amount, price, quantity = map(log.parts.get, ("amount", "price", "quantity"))
    rest = [name for name in counts if log.frame[name].min() == 1 and not suggests(name, "id")]
    if price and len(rest) == 1 and "quantity" not in (*log.parts, *log.settings):
        log.doubts.append(Decision("doubt.no_quantity", "--log quantity=COLUMN", column=price, other=rest[0]))
    if amount and quantity and not is_named("total", amount) and log.frame.height > 10 * _FEWEST_LINES:
        is_flat = log.frame.select(pl.corr(amount, quantity, method="spearman") < 0.1).item()
        doubt = Decision("doubt.per_unit", "--log price=COLUMN", column=amount, other=quantity)
        log.doubts += [doubt] if is_flat else []


def _candidates(log: Sample, counts: list[str]) -> list[str]:
    """The columns that are named as money, with any in cents that dwarf them. No flag is among them."""
    frame = log.frame
    names = [name for name in log.numbers if log.table.columns[name].role is not Role.ID]
    names = [name for name in names if not frame[name].drop_nulls().cast(pl.Float64).is_in([0.0, 1.0]).all()]
    named = [name for name in names if any(is_named(part, name) for part in ("amount", "price", "cost"))]
    others = [name for name in names if name not in (*named, *counts, *log.attributes)]
    if not named:  # then it takes a product, or the only number there is
        counts = [log.parts["quantity"]] if "quantity" in log.parts else counts
        products = [name for name in others if any(_is_multiple(frame, name, count) for count in counts)]
        return products or (others if len(others) == 1 and "quantity" not in log.parts else [])
    if any(_is_plain(name) or _is_price(name) or is_named("total", name) for name in named):
        return named
    largest = max(frame[name].abs().sum() for name in named)
    in_cents = [one for one in frame[others] if one.dtype.is_float() and (one.round(2) == one).all()]
    larger = [one.name for one in in_cents if one.sum() > 2 * largest]
    return named + [name for name in larger if not is_unlike("amount", name)]


def _choose(log: Sample, lines: pl.DataFrame, names: list[str]) -> str:
    """The best of these columns, whose `lines` hold what each would make of a line's amount."""

    def prefer(test: Callable[[str], bool]) -> list[str]:
        return list(filter(test, names)) or names

    def is_minor(name: str) -> bool:
        """Such as a tax, a fee or a coupon. Beside a column without a name of money, it may yet be the amount."""
        named = (one for one in names if is_named("amount", one) or _is_price(one))
        return any(share(lines[name].fill_null(0) < lines[one] / 2) > _MOST for one in named)

    names = prefer(lambda name: share(lines[name] == 0) < 0.5)
    names = prefer(lambda name: name not in log.attributes)
    names = prefer(lambda name: _is_plain(name) or not is_minor(name))
    names = prefer(lambda name: not is_named("cost", name))
    names = prefer(_is_plain)
    names = prefer(lambda name: not log.is_invoice_total(name))
    names = prefer(lambda name: not _is_plain(name) or _order(name) == min(map(_order, names)))
    best = max(names, key=lambda name: (is_named("total", name), lines[name].sum(), name))
    if not all(_agree(lines, best, name) for name in names if name != best):
        raise ValueError(say("refusal.log_amounts", columns=names))
    return best


def _is_plain(name: str) -> bool:
    return is_plain("amount", name) or is_plain("price", name)


def _is_price(name: str) -> bool:
    return (is_named("price", name) or is_named("cost", name)) and not is_named("total", name)


def _order(name: str) -> tuple[bool, bool, int | None]:
    """What was paid, then a total, then a subtotal, and any of them before a price."""
    return _is_price(name), not is_named("amount", name), rank("amount", name)


def _is_count(values: pl.Series) -> bool:
    return values.dtype.is_integer() and share(values.abs() <= _FEW) > 0.5


def _is_per_unit(log: Sample, name: str) -> bool:
    """A price is, unless it is always a multiple of the quantity. So is an amount that each product fixes."""
    if (quantity := log.parts.get("quantity")) is None:
        return _is_price(name)
    if is_named("total", name):
        return False
    if _is_price(name) or not is_named("amount", name):
        return not _is_multiple(log.frame, name, quantity)
    products = [one for one in log.free if is_named("category", one) and one not in log.numbers]
    return any(log.is_constant(name, one) and log.is_constant(quantity, one) is False for one in products)


def _is_multiple(frame: pl.DataFrame, name: str, count: str) -> bool:
    """Whether a column's cents can nearly always be divided by a count, and not just because they are round."""
    cents, units = frame.select((pl.col(name) * 100.0).round(), count).filter(pl.col(count) > 1)
    is_chance = len(units) < _FEWEST_LINES or share(cents % units.reverse() == 0) > _MOST
    return not is_chance and share(cents % units == 0) >= NEARLY_ALL


def _agree(lines: pl.DataFrame, one: str, other: str) -> bool:
    """Whether two columns differ only by a few rates, or by other columns such as tax, shipping and discount."""
    known = lines.drop_nulls([one, other]).fill_null(0)
    rates = (known[other] / known[one]).round(2)
    at_few_rates = rates.filter(rates > 0).unique_counts().top_k(_FEW).sum()
    if len(rates) >= _FEWEST_LINES and at_few_rates > _MOST * len(rates):
        return True
    left, rest = (known[one] - known[other]).to_numpy(), known.drop(one, other).to_numpy()
    if rest.size:
        left = left - rest @ np.linalg.lstsq(rest, left)[0]
    return share(pl.Series(np.abs(left)) <= known[one] / 100) > _MOST
