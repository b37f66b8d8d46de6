"""Find a log's amount. Names propose columns, and the arithmetic between them decides."""

from collections.abc import Callable

import numpy as np
import polars as pl

from covey.prepare.logs.sample import (
    NEARLY_ALL,
    LogSample,
    as_part,
    is_named,
    is_plain,
    is_unlike,
    rank,
    share,
)
from covey.tables.names import suggests
from covey.tables.table import Role
from covey.text import Decision, Question, say

_MOST, _FEW, _FEWEST_LINES, _RELATED = 0.9, 5, 20, 0.5


def find_amount(log: LogSample) -> None:
    """Give a column the part of the amount or the price, and perhaps another that of the quantity."""
    log.find("quantity", log.numbers)
    wholes = (one for one in log.frame[log.numbers] if one.dtype.is_integer())
    counts = [one.name for one in wholes if share(one.abs() <= _FEW) > 0.5 and one.name not in log.attributes]
    if any(map(_is_price, log.numbers)):
        log.take("quantity", (name for name in counts if is_named("count", name)))
    if log.parts.keys() & {"amount", "price"}:
        return
    ways = {name: "price" if _is_per_unit(log, name) else "amount" for name in log.numbers}
    units = {"amount": 1, "price": pl.col(log.parts["quantity"]) if "quantity" in log.parts else 1}
    lines = log.frame.select((pl.col(name).cast(pl.Float64) * units[ways[name]]).abs() for name in ways)
    if not (names := [name for name in _candidates(log, lines, counts) if ways[name] not in log.settings]):
        return
    name = _choose(log, lines, names)
    log.take(ways[name], [name])
    if ways[name] == "amount":
        _check_amount(log, name)
    elif "quantity" not in (*log.parts, *log.settings):
        _check_counts(log, name)
    if not _is_money(name) and (ways[name] == "price" or any(map(_is_money, names))):
        log.doubts.append(Decision("doubt.unnamed_amount", "--log amount=COLUMN", column=name))


def follows_money(log: LogSample, name: str) -> bool:
    """Whether a column grows with one of money, as a bill's total does and its number does not."""
    is_open = name in log.numbers and not suggests(name, "id", "number")
    return is_open and any(_correlation(log, name, one) > _RELATED for one in filter(_is_money, log.numbers))


def _check_amount(log: LogSample, amount: str) -> None:
    """An amount that does not grow with the quantity may be a price."""
    quantity, is_long = log.parts.get("quantity"), log.frame.height > 10 * _FEWEST_LINES
    if quantity and is_long and not is_named("total", amount) and _correlation(log, amount, quantity) < 0.1:
        doubt = Decision("doubt.per_unit", "--log price=COLUMN", column=amount, other=quantity)
        log.doubts.append(doubt.about((), as_part("price", amount)))


def _check_counts(log: LogSample, price: str) -> None:
    """Any count may be a price's quantity. One that thins out from 1, as no rating or weekday does, is a rival."""
    for name in log.numbers:
        values = log.frame[name].abs()
        is_code = suggests(name, "id", "number", "serial", "category") or is_named("month", name)
        is_count = values.dtype.is_integer() and values.min() == 1 and name not in log.attributes
        if is_count and not (is_code or is_named("day", name)) and not _is_multiple(log.frame, price, name):
            thins = share(values == 1) > 1.5 * share(values == 2) > 2 * share(values == 3) > 0
            if thins and _correlation(log, price, name) < _RELATED:
                answers = as_part("quantity", name), as_part("quantity", None)
                raise Question(say("refusal.log_quantity", column=price, other=name), *answers)
            doubt = Decision("doubt.no_quantity", "--log quantity", column=price, other=name)
            log.doubts.append(doubt.about((), as_part("quantity", name)))


def _candidates(log: LogSample, lines: pl.DataFrame, counts: list[str]) -> list[str]:
    """The columns that are named as money. Unless one is plainly so, also those of which they may be a part."""
    frame = log.frame
    names = [name for name in log.numbers if log.table.columns[name].role is not Role.ID]
    names = [name for name in names if not frame[name].drop_nulls().cast(pl.Float64).is_in([0.0, 1.0]).all()]
    named = list(filter(_is_money, names))
    others = [name for name in names if name not in (*named, *counts, *log.attributes)]
    others = [name for name in others if not is_unlike("amount", name)]
    in_cents = [one.name for one in frame[others] if one.dtype.is_float() and (one.round(2) == one).all()]
    if not named:  # then it takes a product, or the only number there is
        counts = [log.parts["quantity"]] if "quantity" in log.parts else counts
        products = [name for name in others if any(_is_multiple(frame, name, count) for count in counts)]
        return products or (in_cents if "quantity" in log.parts else others) * (len(others) == 1)

    def is_whole_of(name: str, part: str) -> bool:
        """A cost may be most of a price. So may a reduced price, which is the amount all the same."""
        whole, own, is_cost = lines[name], lines[part], is_named("cost", part) and _is_price(part)
        is_larger = whole.sum() > own.sum() * (1 if is_cost else 2) and share(whole > own) > 0.5
        error = (whole * (own / whole).round(2) - own).abs()
        is_rounded = frame[part].dtype.is_integer() and _at_few_rates(whole, own)
        is_percentage = share(error < (0.51 if is_rounded else 0.006)) > _MOST
        return is_larger and (name in in_cents or is_percentage or (is_cost and is_named("price", part)))

    if any(map(_is_plain, named)):
        return named
    return named + [name for name in others if all(is_whole_of(name, part) for part in named)]


def _choose(log: LogSample, lines: pl.DataFrame, names: list[str]) -> str:
    """The best of these columns, whose `lines` hold what each would make of a line's amount."""

    def prefer(test: Callable[[str], bool]) -> list[str]:
        return list(filter(test, names)) or names

    def is_minor(name: str) -> bool:
        """Such as a tax, a fee or a coupon."""
        return any(share(lines[name].fill_null(0) < lines[one] / 2) > _MOST for one in names)

    names = prefer(lambda name: share(lines[name] == 0) < 0.5)
    names = rivals = prefer(lambda name: name not in log.attributes)
    names = prefer(lambda name: _is_plain(name) or not is_minor(name))
    names = prefer(lambda name: not is_named("cost", name))
    names = prefer(_is_plain)
    names = prefer(lambda name: not log.is_invoice_total(name))
    names = prefer(lambda name: not _is_plain(name) or _order(name) == min(map(_order, names)))
    best = max(names, key=lambda name: (is_named("total", name), lines[name].sum(), name))
    # Only arithmetic speaks for a column without a name of money, and a cost is as often a rate times kWh or miles.
    rivals = names if _is_money(best) else rivals
    is_open = not _is_money(best) and any(_is_price(one) or is_named("total", one) for one in rivals)
    if is_open or not all(_agree(lines, best, name) for name in rivals if name != best):
        parts = ("amount", "price") if "quantity" in log.parts else ("amount",)
        answers = (as_part(part, name) for part in parts for name in rivals)
        raise Question(say("refusal.log_amounts", columns=rivals), *answers)
    return best


def _correlation(log: LogSample, one: str, other: str) -> float:
    return float(log.frame.select(pl.corr(one, other, method="spearman").fill_null(np.nan)).item())


def _is_money(name: str) -> bool:
    return any(is_named(part, name) for part in ("amount", "price", "cost"))


def _is_plain(name: str) -> bool:
    return is_plain("amount", name) or is_plain("price", name)


def _is_price(name: str) -> bool:
    return (is_named("price", name) or is_named("cost", name)) and not is_named("total", name)


def _order(name: str) -> tuple[bool, bool, int | None]:
    """What was paid, then a total, then a subtotal, and any of them before a price."""
    return _is_price(name), not is_named("amount", name), rank("amount", name)


def _is_per_unit(log: LogSample, name: str) -> bool:
    """A price is, unless it is always a multiple of the quantity. So is an amount that each product fixes."""
    if (quantity := log.parts.get("quantity")) is None:
        return _is_price(name)
    if is_named("total", name) or (is_unlike("amount", name) and not _is_price(name)):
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


def _at_few_rates(whole: pl.Series, part: pl.Series) -> bool:
    rates = (part / whole).round(2)
    commonest = rates.filter(rates > 0).unique_counts().top_k(_FEW).sum()
    return len(rates) >= _FEWEST_LINES and commonest > _MOST * len(rates)


def _agree(lines: pl.DataFrame, one: str, other: str) -> bool:
    """Whether two columns differ only by a few rates, or by other columns such as tax, shipping and discount."""
    known = lines.drop_nulls([one, other]).fill_null(0)
    if _at_few_rates(known[one], known[other]):
        return True
    left, rest = (known[one] - known[other]).to_numpy(), known.drop(one, other).to_numpy()
    if rest.size:
        left = left - rest @ np.linalg.lstsq(rest, left)[0]
    return share(pl.Series(np.abs(left)) <= known[one] / 100) > _MOST
