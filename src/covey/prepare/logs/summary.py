"""The table of customers."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from covey.prepare.logs.decisions import of_lines, of_recipe
from covey.prepare.logs.guess import guess_recipe
from covey.prepare.logs.lines import Lines
from covey.prepare.logs.recipe import NUMBERS, Recipe
from covey.prepare.logs.sample import is_named, named_parts
from covey.prepare.logs.totals import CAME_BACK, COUNTED, LATER, OF_CUSTOMER, LineCounts
from covey.tables.cells.dates import dates_from_numbers
from covey.tables.files.parquet import is_partitioned
from covey.tables.files.sheet import unique_names
from covey.tables.findings import Ambiguous, findings
from covey.tables.language import language_of_table
from covey.tables.names import by_column, find_column, find_columns
from covey.tables.read import load_table
from covey.tables.table import Column, Role, Table
from covey.text import Decision, InputError, Question, chosen_language, in_language, remedy, say

_MOST_CATEGORIES, _LEAST_SHARE = 8, 0.02
_OTHER_LENGTH = 1.5
_FEWEST_CUSTOMERS = 10  # whose last line shows where a log ends
_DIGITS = 9
# These would make false clusters: the mean follows from total and frequency, one purchase has its recency as
# tenure, and most customers return nothing.
_DESCRIPTIVE = ("mean", "tenure", "returns")


def summarise_log(
    source: Any,
    by: Any,
    settings: Mapping[str, Any] | None = None,
    as_of: Any = None,
    types: Mapping[Any, Any] | None = None,
    outcome: Any = (),
    entries: Mapping[str, Any] | None = None,
    **reading: Any,
) -> tuple[Table, Recipe]:
    """One row for each value of the column `by`, in their order, and the recipe that made it.

    Any columns of the log that `outcome` names are added up too. A schema's `entries` are of the summary.

    >>> log = {"customer": ["a", "b", "a"], "date": ["2024-01-01", "2024-01-03", "2024-01-09"], "amount": [5, 7, 3]}
    >>> summarise_log(log, "customer")[0].frame.rows()
    [('a', 0, 2, 8, 4, 8), ('b', 6, 1, 7, 7, 6)]
    """
    lines, settings, types = _open(source, reading), settings or {}, dict(types or {})
    by = find_column(by, lines.columns)
    of_log = by_column({str(key): role for key, role in types.items()}, lines.columns, strict=False)
    outcomes = find_columns(outcome or (), lines.columns, strict=False)
    named = named_parts(settings, lines.columns)
    if by in named.values():
        raise InputError(say("refusal.log_customer", column=by))
    numbers = {name: Role.NUMERIC for part, name in named.items() if part in NUMBERS}
    sample = _sample(lines, by, of_log | numbers)
    with in_language(chosen_language() or language_of_table(sample)):
        recipe, doubts = guess_recipe(sample, by, settings, outcomes)
        last = _day(as_of, recipe)
        counts, read = lines.count(recipe, last)
        recipe = _with_columns(_checked(recipe, counts, COUNTED), counts)
    recipe = _with_period(recipe, counts, last, settings.get("stray_dates", True) is not None)
    frame, decisions = _customers(lines.totals(recipe, last), recipe, counts)

    names = {column.name for column in recipe.columns}
    # The sample settles these doubts for the other lines, which therefore do not raise them.
    read += [one for one in findings(sample.decisions, Ambiguous) if one.column in names]
    decisions = [*read, *decisions, *doubts, *of_recipe(recipe, lines.columns)]
    # The measures are numbers, whatever their names and however few their values.
    measures = [name for name in frame.columns[1:] if name not in recipe.attributes]
    varied = [one for one in measures if frame[one].min() != frame[one].max()]
    roles = {by: Role.ID} | dict.fromkeys(varied, Role.NUMERIC)
    find_columns(types, [*lines.columns, *frame.columns])  # each names a column of one or the other
    given = by_column(types, frame.columns, strict=False)
    given = {name: role for name, role in given.items() if name not in of_log or name in recipe.attributes}
    typed = {name: one for name, one in lines.reading.get("entries", {}).items() if "role" in one}
    entries = {name: typed[name] for name in recipe.attributes if name in typed} | dict(entries or {})
    table = load_table(frame, entries=entries, types=roles | given, missing=dict.fromkeys(measures, ()))
    table = table.with_columns(replace(table.columns[one], reason="of_log") for one in roles.keys() - given)
    spare = {name: "descriptive" for measure, name in recipe.measures.items() if measure in _DESCRIPTIVE}
    spare |= dict.fromkeys(recipe.attributes, "attribute")
    free = (one for one in table.columns.values() if one.role.is_usable and "use" not in one.fixed)
    table = table.with_columns(replace(one, left_out=spare.get(one.name, "")) for one in free)
    return replace(table, name=lines.name, decisions=decisions + table.decisions), recipe


def summarise_new_log(
    source: Any, recipe: Recipe, like: Sequence[Column], as_of: Any = None, **reading: Any
) -> Table:
    """The customers of another log, with the columns that a model needs read `like` its own."""
    lines, last, fitted = _open(source, reading), _day(as_of, recipe), recipe.period
    counts, read = lines.count(recipe, last)
    own, days = _with_period(_checked(recipe, counts, OF_CUSTOMER), counts, last), counts.days["day"]
    if fitted and (days.is_between(*fitted) | days.is_in(recipe.stray_days)).all():
        # A part of the fitted log counts from the same day as the whole did.
        own = replace(recipe, period=(fitted[0], fitted[1] if last is None else last))
    frame, decisions = _customers(lines.totals(own, last), own, counts)
    if fitted and own.period and own.period != fitted:
        now, then = (end - start + 1 for start, end in (own.period, fitted))
        is_dated = {column.name for column in like} & set(map(recipe.measures.get, ("recency", "tenure")))
        if frame.height < _FEWEST_CUSTOMERS and is_dated and last is None:
            raise InputError(say("refusal.log_end", count=frame.height))
        if frame.height >= _FEWEST_CUSTOMERS and max(now / then, then / now) > _OTHER_LENGTH:
            decisions.append(Decision("doubt.other_period", now=now, then=then))
    table = load_table(frame, like=[Column(frame.columns[0], Role.ID), *like])
    return replace(table, name=lines.name, decisions=read + decisions + table.decisions)


def _open(source: Any, reading: dict[str, Any]) -> Any:
    if not is_partitioned(source):
        return Lines(source, reading)
    from covey.tables.files import parts  # noqa: F401, I001  (without Dask, it says how to install it)
    from covey.prepare.logs.parts import PartitionedLines

    return PartitionedLines(source, reading)


def _sample(lines: Lines, by: str, types: dict[str, Any]) -> Table:
    """The typed sample. A quantity of -1 is no code for a missing value, nor an invoice C123 a stray cell."""
    cells = lines.sample(by)
    invoices = (one for one in cells.frame if one.dtype == pl.String and is_named("invoice", one.name))
    roles = {one.name: Role.ID for one in invoices if one.str.contains(r"^\p{L}+[-_/ ]?\d+$").any()}
    return load_table(cells, types=roles | types | {by: Role.ID}, guesses=False, **lines.reading)


def _day(as_of: Any, recipe: Recipe) -> int | None:
    if as_of is None:
        return None
    if "date" not in recipe.parts:
        raise InputError(say("refusal.log_needs", setting="--as-of", part="date"))
    if recipe.counts_days:
        if not re.fullmatch(r"\d{1,9}", str(as_of)):
            raise InputError(say("refusal.as_of_number", text=as_of, column=recipe.parts["date"]))
        return int(as_of)
    days = load_table({"day": [str(as_of)]}).frame.to_series()
    days = dates_from_numbers(days) if days.dtype.is_integer() and (days[0] or 0) > 1e7 else days
    if not days.dtype.is_temporal() or days.has_nulls():
        raise InputError(say("refusal.as_of", text=as_of))
    return int(days.cast(pl.Date).to_physical()[0])


def _checked(recipe: Recipe, counts: LineCounts, wanted: pl.Expr) -> Recipe:
    """The recipe with the log's currency. A log needs some `wanted` lines, and one currency: the model's, if any."""
    if counts.lines.filter(wanted).is_empty():
        code = "refusal.log_later" if LATER in counts.lines["type"] else "refusal.log_empty"
        raise InputError(say(code, column=recipe.parts["customer"]))
    found = counts.lines.filter(COUNTED)["currency"].drop_nulls().str.to_uppercase()
    if len(currencies := sorted({*found, recipe.currency} - {""})) > 1:
        about = {"column": recipe.parts["currency"], "cells": currencies, "fitted": recipe.currency}
        if found.n_unique() > 1:
            converted = remedy("remedy.converted", log={"currency": None})
            raise Question(say("refusal.log_currencies", **about), converted)
        raise InputError(say("refusal.log_other_currency", **about))
    return replace(recipe, currency="".join(currencies))


def _with_period(recipe: Recipe, counts: LineCounts, as_of: int | None, find_strays: bool = True) -> Recipe:
    """From the first day to the last, or to the one that was asked for.

    Days are strays beyond a gap of a year for each 1% of the lines that they have, and at least one year.
    """
    days, lines = (one.to_numpy() for one in counts.days.drop_nulls().sort("day"))
    if not len(days):
        return replace(recipe, period=None)
    before = lines.cumsum()[:-1] / lines.sum()
    is_gap = find_strays & (np.diff(days) > 365 * np.maximum(1, 100 * np.minimum(before, 1 - before)))
    first = max(days[1:][is_gap & (before < 0.5)], default=days[0])
    last = min(days[:-1][is_gap & (before >= 0.5)], default=days[-1]) if as_of is None else as_of
    strays = np.unique(days[(days < first) | (days > last)])
    return replace(recipe, period=(int(first), int(last)), stray_days=tuple(strays.tolist()))


def _with_columns(recipe: Recipe, counts: LineCounts) -> Recipe:
    """Add a share for each main category, and one of returns if there are any. The log's own keep their names."""
    counted, category, amount = counts.lines.filter(COUNTED), pl.col("category"), pl.col("amount")
    spellings = counted.drop_nulls("category").group_by(category).agg(pl.col("amount", "lines").sum())
    main = (
        spellings.sort("lines", category, descending=[True, False])
        .group_by(key=category.str.to_lowercase())
        .agg(category.first(), amount.sum().round(_decimals(counts)))
        .filter(amount >= _LEAST_SHARE * abs(float(counted["amount"].sum())))
        .sort(amount, "key", descending=[True, False])
    )
    shares = {key: say("measure.share", category=word) for key, word, _ in main[:_MOST_CATEGORIES].rows()}
    has_returns = counts.lines.filter(CAME_BACK).height
    measures = {key: name for key, name in recipe.measures.items() if has_returns or key != "returns"}
    own = list(dict.fromkeys([recipe.parts["customer"], *recipe.attributes, *recipe.outcomes]))
    names = iter(unique_names([*own, *measures.values(), *shares.values()])[0][len(own) :])
    measures = {key: next(names) for key in measures}
    return replace(recipe, measures=measures, shares={key: next(names) for key in shares})


def _decimals(counts: LineCounts) -> int:
    """How far to round totals, so that the order in which lines were added leaves no trace."""
    usual = float(counts.lines["amount"].abs().sum()) / float(counts.lines["lines"].sum())
    return max(0, _DIGITS - math.ceil(math.log10(usual or 1)))


def _customers(
    totals: pl.DataFrame, recipe: Recipe, counts: LineCounts
) -> tuple[pl.DataFrame, list[Decision]]:
    """The summary, and what became of the lines."""
    decimals, end = _decimals(counts), (recipe.period or (0, 0))[1]
    spent = [pl.col(f"spent {at}") for at in range(len(recipe.shares) + 1)]
    total = pl.when("priced").then(pl.sum_horizontal(spent).round(decimals) + 0.0)
    frequency = (pl.col("lone") + pl.col("invoices")).cast(pl.Int64)
    returned = pl.col("returned").fill_null(0)
    measures = {
        "recency": end - pl.col("last").cast(pl.Int64),
        "frequency": frequency,
        "total": total,
        "mean": pl.when(frequency > 0).then(total / frequency).round(decimals),
        "tenure": end - pl.col("first").cast(pl.Int64),
        "returns": (returned / (total.clip(0) + returned)).fill_nan(0).round(6),
    }
    spent = [(one.round(decimals) + 0.0).clip(0) for one in spent]
    shares = [(own / pl.sum_horizontal(spent)).fill_nan(0).round(6) for own in spent[1:]]
    customer = pl.col("customer")
    order = [customer.cast(pl.Float64, strict=False)] * (totals["customer"].dtype == pl.String) + [customer]
    ordered = totals.lazy().sort(order, nulls_last=True)
    frame = ordered.select(
        pl.col("spelling" if recipe.ignore_case else "customer").alias(recipe.parts["customer"]),
        *(measures[measure].alias(name) for measure, name in recipe.measures.items()),
        *(share.alias(name) for share, name in zip(shares, recipe.shares.values(), strict=True)),
        *(pl.col(str(at)).alias(name) for at, name in enumerate([*recipe.attributes, *recipe.outcomes])),
    ).collect()
    joined = int((totals["spellings"] > 1).sum()) if recipe.ignore_case else 0
    return frame, list(of_lines(recipe, counts, frame, joined))
