"""The record of how a log was read, and of what became of its lines."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from covey.prepare.logs import totals as types
from covey.prepare.logs.recipe import Recipe, amount_columns
from covey.prepare.logs.totals import COUNTED, LineCounts
from covey.text import Decision, Message, Remedy, remedy
from covey.text.wording import date


def of_recipe(recipe: Recipe, names: Sequence[str]) -> Iterator[Decision]:
    """What each of the columns with these `names` was taken for."""
    parts, measures = recipe.parts, recipe.measures
    dates, invoice = parts.get("date"), parts.get("invoice")
    yield Decision("log.recency" if dates else "log.no_date", "--log date=COLUMN", column=dates)
    way = "line" if invoice is None else "moment" if invoice == dates else "invoice"
    yield Decision(f"log.by_{way}", "--log invoice=COLUMN", column=invoice, name=measures["frequency"])
    if not parts.keys() & {"amount", "price"}:
        yield Decision("doubt.no_amount", "--log amount=COLUMN")
    if recipe.sign < 0:
        option, remedies = _undo("sign", 1)
        yield Decision("changed.log_sign", option).about((), *remedies)
    if count := len(recipe.shares):
        yield Decision("log.shares", "--log category=COLUMN", column=parts["category"], count=count)
    if recipe.attributes:
        yield Decision("log.attributes", columns=recipe.attributes)
    if unused := [name for name in names if all(name != column.name for column in recipe.columns)]:
        yield Decision("log.unused", "--log", columns=unused).about(unused)


def of_lines(recipe: Recipe, counts: LineCounts, frame: pl.DataFrame, joined: int) -> Iterator[Decision]:
    """What the lines come to in the summary `frame`, and each kind that was left out or taken off."""
    parts, amounts, lines = recipe.parts, amount_columns(recipe.parts), counts.lines
    total = float(frame[recipe.measures["total"]].sum()) if amounts else 0.0
    about: dict[str, Any] = {"lines": int(lines["lines"].sum()), "amounts": amounts, "total": total}
    money = Message("log.product" if amounts[1:] else "log.amount", **about) if amounts else None
    first, last = recipe.period or (0, 0)
    day = Message("log.day", number=last) if recipe.counts_days else date(last)
    about |= {"money": money, "until": recipe.period and Message("log.until", day=day)}
    flags = "--by, --as-of DATE" if recipe.period else "--by"
    yield Decision("log.summary", flags, rows=frame.height, column=parts["customer"], **about)

    def of(*codes: int, count: str = "lines", amount: str = "amount") -> tuple[int, float | None]:
        own = lines.filter(pl.col("type").is_in(codes))
        return int(own[count].sum()), None if recipe.per_invoice else float(own[amount].sum())

    frequency, counted = frame[recipe.measures["frequency"]], lines.filter(COUNTED)
    repeats = recipe.per_invoice * (of(types.PURCHASE)[0] - int(frequency.sum()))
    repeated = float(counted["amount"].sum()) - total
    refunds = of(types.PURCHASE, count="refunded", amount="refund")
    undated = counts.days.filter(pl.col("day").is_null())["lines"].sum() if recipe.period else 0
    strays = counts.days.filter(~pl.col("day").is_between(first, last))["lines"].sum()
    for code, option, remedies, part, count, amount in (
        ("changed.log_stray_dates", *_undo("stray_dates"), "date", strays, None),
        ("doubt.no_customer", "--log guest=WORD", [], "customer", *of(types.NO_CUSTOMER)),
        ("changed.log_void", *_undo("status"), "status", *of(types.VOID, types.RETURNED)),
        ("changed.log_returns", *_undo("kind"), "kind", *of(types.RETURN)),
        ("changed.log_credit_notes", *_undo("credit"), "invoice", *of(types.CREDIT)),
        ("changed.log_negative", *_undo("sign", -recipe.sign), "amount", *of(types.NEGATIVE)),
        ("changed.log_refund", *_undo("refund"), "refund", *refunds),
        ("changed.log_repeats", *_undo("per_invoice", False), "amount", repeats, repeated),
        ("changed.log_case", *_undo("ignore_case", False), "customer", joined, None),
        ("changed.log_items", "--log price=COLUMN", [], "amount", *of(types.ITEM)),
        ("doubt.unpriced", "", [], "amount", counted["unpriced"].sum(), None),
        ("doubt.undated", "", [], "date", undated, None),
        ("log.later", "--as-of", [], "date", *of(types.LATER)),
        ("log.no_purchase", "", [], "customer", (frequency == 0).sum(), None),
    ):
        worth = Message("log.worth", amount=abs(amount)) if amounts and amount else None
        fields = {"count": count, "share": count / about["lines"], "worth": worth, "flag": option}
        if count:
            yield Decision(code, option, column=parts.get(part), **fields).about((), *remedies)


def _undo(setting: str, value: Any = None) -> tuple[str, list[Remedy]]:
    """The flag and the remedy that give a setting this value."""
    return f"--log {setting}={str(value).lower()}", [remedy("remedy.undo", log={setting: value})]
