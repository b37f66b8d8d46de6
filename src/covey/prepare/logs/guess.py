"""Find the recipe of a log from a sample."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from covey.engine.checks import check_choice
from covey.prepare.logs.amount import find_amount, follows_money
from covey.prepare.logs.recipe import MEASURES, NUMBERS, PARTS, Recipe, amount_columns
from covey.prepare.logs.returns import Returns
from covey.prepare.logs.sample import CELLS, NEARLY_ALL, LogSample, is_named, is_plain, qualifier, rank, share
from covey.tables.cells.dates import dates_from_numbers
from covey.tables.names import name_key
from covey.tables.table import Column, Role, Table
from covey.text import Decision, InputError, Message, remedy, say

_WORD_SETTINGS = {"guest": "customer", "credit": "invoice", "returns": "kind", "void": "status"}
_SETTINGS = (*PARTS, *_WORD_SETTINGS, "sign", "per_invoice", "ignore_case", "stray_dates")
_FIRST_YEAR = 1900
_MOST_PRODUCTS = 30  # with more, products are too many to stand in for categories
_REPEATS, _FEWEST_CUSTOMERS = 2.5, 10


def guess_recipe(
    sample: Table, by: str, settings: Mapping[str, Any], outcomes: Sequence[str]
) -> tuple[Recipe, list[Decision]]:
    """The recipe but for what takes all the lines, and any doubts. In `settings`, None leaves a part out."""
    for name in settings:
        check_choice(Message("choice.log_setting"), name, _SETTINGS)
    log = LogSample(sample, by, settings)
    frame, parts = log.frame, log.parts
    dates = [name for name in frame.columns if name in (*log.free, parts.get("invoice"))]  # it may be both
    log.find("date", (name for name in dates if _holds_dates(frame[name])))
    log.take("date", (name for name in dates if _numbers_days(log, name)))
    invoices = (name for name in log.free if is_named("invoice", name) and _holds_invoices(frame[name]))
    log.find("invoice", (name for name in invoices if not follows_money(log, name)))
    find_amount(log)
    if "date" in parts and _joins_lines(log, parts["date"]):
        log.take("invoice", [parts["date"]])
    amounts = frame[parts["amount"]] if "amount" in parts else pl.Series([0])
    sign = -1 if (amounts < 0).sum() > 2 * (amounts > 0).sum() else 1
    sign = int(check_choice("sign", str(settings.get("sign", sign)), ("1", "-1")))
    patterns = _patterns(log, {"customer": CELLS["guest"]} | Returns(log, sign).patterns)
    _find_currency(log)
    if not (amount_once := _has_amounts_once(log)):
        log.find("category", (name for name in log.free if _holds_categories(log, name)))

    attributes = tuple(name for name in log.attributes if name in log.free and frame[name].count())
    outcomes = tuple(name for name in outcomes if name not in (by, *attributes))
    for name in outcomes:
        if not frame[name].dtype.is_numeric() and frame[name].dtype != pl.Boolean:
            raise InputError(say("refusal.log_outcome", column=name))
    names = dict.fromkeys([*parts.values(), *attributes, *outcomes])
    columns = tuple(_column(log, name, outcomes) for name in names)
    repeated = _switch(settings, "per_invoice", "amount" in parts and log.is_invoice_total(parts["amount"]))
    emails = _switch(settings, "ignore_case", share(sample.words(by).str.contains("@")) > 0.5)
    recipe = Recipe(columns, parts, attributes, patterns, sign, repeated, _measures(parts), {})
    return replace(recipe, outcomes=outcomes, amount_once=amount_once, ignore_case=emails), log.doubts


def advise(table: Table, n_rows: int) -> list[Decision]:
    """The advice to use ``--by``, if an id repeats many times in a table, or in a sample of its `n_rows`."""
    ids = [name for name, column in table.columns.items() if column.role is Role.ID]
    named = [name for name in table.columns if is_named("customer", name)]
    customers = [name for name in named if name in ids or table.columns[name].role is Role.NOMINAL]
    repeats = {}
    for name in customers or ids:
        values = table.frame[name].drop_nulls()
        if (distinct := values.n_unique()) >= (_FEWEST_CUSTOMERS if name in ids else 2 * _FEWEST_CUSTOMERS):
            repeats[name] = 1 + (len(values) / distinct - 1) * n_rows / table.n_rows
    if not repeats or min(repeats.values()) < _REPEATS:  # then some id does name the rows
        return []
    by = next(iter(repeats))
    return [
        Decision("doubt.log", "--by", column=by).about((), remedy(Message("remedy.by", column=by), by=by))
    ]


def _switch(settings: Mapping[str, Any], name: str, guess: bool) -> bool:
    return check_choice(name, str(settings.get(name, guess)).lower(), ("true", "false")) == "true"


def _patterns(log: LogSample, found: dict[str, str]) -> dict[str, str]:
    """The patterns of whole cells, or of the start of an invoice's number. The user's words go first."""
    for setting, part in _WORD_SETTINGS.items():
        if (given := log.settings.get(setting)) is not None:
            if part not in log.parts:
                raise InputError(say("refusal.log_needs", setting=setting, part=part))
            words = given if isinstance(given, list | tuple) else str(given).split("|")
            found[part] = "|".join(pl.escape_regex(str(word)) for word in words)
        elif setting in log.settings:
            found[part] = ""
    ends = {"invoice": r"[-_/ ]?\d"}
    return {part: f"(?i)^(?:{words}){ends.get(part, '$')}" for part, words in found.items() if words}


def _measures(parts: dict[str, str]) -> dict[str, str]:
    """The name of each measure that a log with these parts may have."""
    unit = "amount" if parts.keys() & {"amount", "price"} else "quantity"
    absent = ("recency", "tenure") * ("date" not in parts) + ("total", "mean") * (not amount_columns(parts))
    words = {"total": f"total_{unit}", "mean": f"mean_{unit}"}
    return {key: say(f"measure.{words.get(key, key)}") for key in MEASURES if key not in absent}


def _column(log: LogSample, name: str, outcomes: Sequence[str]) -> Column:
    """How to read a column in all the lines. Words get their role once there is one row a customer."""
    dtype = log.frame[name].dtype
    if name in (*outcomes, *map(log.parts.get, NUMBERS)):
        role = Role.NUMERIC
    elif name == log.parts.get("date"):
        role = Role.NUMERIC if _counts_days(log.frame[name]) else Role.DATE
    elif name in log.parts.values():
        role = Role.ID
    else:
        role = Role.NUMERIC if dtype.is_numeric() else Role.DATE if dtype.is_temporal() else Role.TEXT
    column = log.table.columns[name]
    return replace(column, role=role, levels=("NA",) * ("NA" in column.levels), missing=0, reason="")


def _holds_dates(values: pl.Series) -> bool:
    values = values.drop_nulls()
    if values.dtype.is_temporal():
        return bool((values.cast(pl.Date).to_physical() != 0).any())  # or it is a time of day
    # The surest names may hold a spreadsheet's count of days too.
    surely = rank("date", values.name)
    is_long = values.dtype.is_numeric() and surely in (0, 1) and (values > (1e7 if surely else 3e4)).all()
    return is_long and len(values) > 0 and not dates_from_numbers(values).has_nulls()


def _counts_days(values: pl.Series) -> bool:
    """Whether a column of dates counts days from some start. Larger numbers are years or dates."""
    return values.dtype.is_numeric() and bool((values.cast(pl.Float64) < _FIRST_YEAR).any())


def _numbers_days(log: LogSample, name: str) -> bool:
    """Such as 1 to 700, and not a day of the week, or of the month in another column."""
    cycle = 31 if any(is_named("month", other) for other in log.free) else 7
    return is_named("day", name) and _counts_days(log.frame[name]) and bool((log.frame[name] > cycle).any())


def _holds_invoices(values: pl.Series) -> bool:
    """Each customer may count their own orders from 1, but these are no amounts, dates or kinds."""
    return values.dtype.is_integer() or (values.dtype == pl.String and values.n_unique() > len(values) ** 0.4)


def _joins_lines(log: LogSample, date: str) -> bool:
    """Whether the lines that a customer has at one time are one purchase."""
    pairs = log.frame.select(log.parts["customer"], date).drop_nulls()
    has_no_time = log.frame[date].dtype == pl.Date or _counts_days(log.frame[date])
    return pairs.n_unique() < (0.7 if has_no_time else NEARLY_ALL) * pairs.height


def _has_amounts_once(log: LogSample) -> bool:
    """Whether one line of each invoice has its amount, and the others only list its items."""
    if not log.parts.keys() >= {"amount", "invoice"}:
        return False
    keys, amounts = [log.parts["customer"], log.parts["invoice"]], log.parts["amount"]
    counts = log.frame.drop_nulls(keys).group_by(keys).agg(pl.col(amounts).count())[amounts]
    return share(counts == 1) >= NEARLY_ALL and share(log.frame[amounts].is_null()) > 1 - NEARLY_ALL


def _find_currency(log: LogSample) -> None:
    """Amounts that are named for one currency have been converted to it."""
    words = name_key(" ".join(amount_columns(log.parts)))
    if not re.search(rf"\b({CELLS['currency']})\b", words):
        counts = {name: log.frame[name].n_unique() for name in log.free if _holds_currencies(log, name)}
        own = [name for name in counts if qualifier("currency", name) in words]  # as in billing_amount
        log.take("currency", sorted(own or counts, key=lambda name: (-counts[name], name)))


def _holds_currencies(log: LogSample, name: str) -> bool:
    """Airports and countries have three letters too, so such codes need a known currency among them."""
    if (dtype := log.frame[name].dtype).is_numeric() or dtype.is_temporal():
        return is_plain("currency", name)
    known, are_codes = log.marked(name, "currency"), log.table.words(name).str.contains("^[A-Z]{3}$").all()
    is_so_named = is_named("currency", name) and not log.marked(name, "yes").any()
    return is_so_named or share(known) > 0.5 or (are_codes and known.any())


def _holds_categories(log: LogSample, name: str) -> bool:
    distinct = log.frame[name].drop_nulls().n_unique()
    is_count = log.frame[name].dtype.is_numeric() and log.table.columns[name].role.is_quantity
    return distinct > 1 and not is_count and (rank("category", name) == 0 or distinct <= _MOST_PRODUCTS)
