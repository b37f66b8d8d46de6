"""The table of customers, and the record of what became of every line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from covey.prepare.logs import totals as fates
from covey.prepare.logs.guess import guess_recipe, lettered_invoices
from covey.prepare.logs.lines import Lines
from covey.prepare.logs.recipe import Recipe
from covey.prepare.logs.totals import Census
from covey.tables.cells.dates import dates_from_numbers
from covey.tables.files.parquet import is_partitioned
from covey.tables.files.sheet import unique_names
from covey.tables.language import language_of_table
from covey.tables.names import find_column
from covey.tables.read import load_table
from covey.tables.schema.missing_codes import NO_GUESS, named_codes
from covey.tables.table import Column, Role, Table
from covey.text import Decision, Message, chosen_language, in_language, say
from covey.text.wording import date, number

if TYPE_CHECKING:
    from covey.prepare.logs.parts import PartitionedLines

_MOST_CATEGORIES, _LEAST_SHARE = 8, 0.02
_COUNTED = (fates.PURCHASE, fates.NEGATIVE, fates.CREDIT, fates.RETURN)
_OTHER_LENGTH = 1.5
# Doubts that the sample settles for the other lines, which therefore do not raise them.
_SETTLED = ("doubt.day_first", "doubt.month_first", "doubt.marks_decimals", "doubt.marks_thousands")


def open_log(source: Any, reading: dict[str, Any]) -> "Lines | PartitionedLines":
    """A log, in memory or on Dask."""
    if not is_partitioned(source):
        return Lines(source, reading)
    from covey.tables.files import parts  # noqa: F401, I001  (without Dask, it says how to install it)
    from covey.prepare.logs.parts import PartitionedLines

    return PartitionedLines(source, reading)


def summarise_log(
    source: Any,
    by: Any,
    settings: Mapping[str, Any] | None = None,
    as_of: Any = None,
    types: Mapping[Any, Any] | None = None,
    **reading: Any,
) -> tuple[Table, Recipe]:
    """One row for each value of the column `by`, in their order, and the recipe that made it.

    >>> log = {"customer": ["a", "b", "a"], "date": ["2024-01-01", "2024-01-03", "2024-01-09"], "amount": [5, 7, 3]}
    >>> summarise_log(log, "customer")[0].frame.rows()
    [('a', 0, 2, 8, 4), ('b', 6, 1, 7, 7)]
    """
    lines = open_log(source, reading)
    by = find_column(by, lines.columns)
    types = dict(types or {})
    of_log = {name: role for name, role in types.items() if name in lines.columns}
    sample = _sample(lines, by, of_log)
    with in_language(chosen_language() or language_of_table(sample)):
        recipe, guesses = guess_recipe(sample, by, settings or {})
        last = _day(as_of, recipe)
        census, read = lines.census(recipe, last)
        recipe = _with_own_names(replace(recipe, shares=_main_categories(census)))
    recipe = replace(recipe, period=_period(recipe, census, last))
    frame = _customers(lines.totals(recipe, last), recipe, census)

    names = {column.name for column in recipe.columns}
    read = read + [one for one in sample.decisions if one.code in _SETTLED and one.fields["column"] in names]
    summary, *rest = _decisions(recipe, census, frame)
    given = {name: role for name, role in types.items() if name not in of_log or name in recipe.attributes}
    return _table(frame, recipe, given, lines.name, [*read, summary, *guesses, *rest]), recipe


def summarise_new_log(
    source: Any, recipe: Recipe, like: Sequence[Column], as_of: Any = None, **reading: Any
) -> Table:
    """The customers of another log, with the columns that a model needs read `like` its own."""
    lines, last, fitted = open_log(source, reading), _day(as_of, recipe), recipe.period
    census, read = lines.census(recipe, last)
    period = _period(recipe, census, last)
    if fitted and period and last is None and fitted[0] <= period[0] and period[1] <= fitted[1]:
        period = fitted  # a part of the fitted log
    recipe = replace(recipe, period=period)
    frame = _customers(lines.totals(recipe, last), recipe, census)
    decisions = [*read, *_decisions(recipe, census, frame)]
    if fitted and period:
        now, then = (end - start + 1 for start, end in (period, fitted))
        if max(now / then, then / now) > _OTHER_LENGTH:
            decisions.append(Decision("doubt.other_period", now=now, then=then))
    table = load_table(frame, like=[Column(frame.columns[0], Role.ID), *like])
    return replace(table, name=lines.name, decisions=decisions + table.decisions)


def place_of_customer(table: Table, row: int) -> Message:
    """How a message points to a row of a summary, which is on no line of the log."""
    return Message("place.customer", column=table.frame.columns[0], name=table.frame[row, 0])


def _sample(lines: "Lines | PartitionedLines", by: str, types: dict[str, Any]) -> Table:
    """The typed sample. No number is guessed to be a code, since a quantity of -1 is real."""
    cells, codes = lines.sample(by), named_codes(lines.reading.get("missing"), lines.columns)
    reading: dict[str, Any] = {"missing": {name: [*codes.get(name, ()), NO_GUESS] for name in lines.columns}}
    roles = dict.fromkeys(lettered_invoices(cells.frame), Role.ID) | types | {by: Role.ID}
    return load_table(cells, types=roles, **lines.reading | reading)


def _day(as_of: Any, recipe: Recipe) -> int | None:
    if as_of is None:
        return None
    if recipe.counts_days:
        if not str(as_of).isdecimal():
            raise ValueError(say("refusal.as_of_number", text=as_of, column=recipe.parts["date"]))
        return int(as_of)
    days = load_table({"day": [str(as_of)]}).frame.to_series()
    days = dates_from_numbers(days) if days.dtype.is_integer() and days[0] > 1e7 else days
    if not days.dtype.is_temporal() or days.has_nulls():
        raise ValueError(say("refusal.as_of", text=as_of))
    return int(days.cast(pl.Date).to_physical()[0])


def _period(recipe: Recipe, census: Census, as_of: int | None) -> tuple[int, int] | None:
    """From the first line to the last, or to the day that was asked for."""
    if not census.of(*_COUNTED).height:
        code = "refusal.log_later" if census.of(fates.LATER).height else "refusal.log_empty"
        raise ValueError(say(code, column=recipe.parts["customer"]))
    if as_of is not None and "date" not in recipe.parts:
        raise ValueError(say("refusal.log_needs", setting="--as-of", part="date"))
    first, last = census.of(*_COUNTED).select(pl.col("first").min(), pl.col("last").max()).row(0)
    return None if first is None else (first, last if as_of is None else as_of)


def _main_categories(census: Census) -> dict[str, str]:
    """The name of each main category's column, by the category in lower case, largest first."""
    counts = census.of(*_COUNTED)
    spellings = counts.drop_nulls("category").group_by("category").agg(pl.col("amount", "lines").sum())
    merged = (
        spellings.sort("lines", "category", descending=[True, False])
        .group_by(key=pl.col("category").str.to_lowercase())
        .agg(pl.col("category").first(), pl.col("amount").sum().round(census.decimals))
        .filter(pl.col("amount") >= _LEAST_SHARE * abs(float(counts["amount"].sum())))
        .sort("amount", "key", descending=[True, False])
    )
    return {key: say("measure.share", category=word) for key, word, _ in merged[:_MOST_CATEGORIES].rows()}


def _with_own_names(recipe: Recipe) -> Recipe:
    """The log's own columns keep their names."""
    own = [recipe.parts["customer"], *recipe.attributes]
    names = iter(unique_names([*own, *recipe.measures.values(), *recipe.shares.values()])[0][len(own) :])
    measures = {measure: next(names) for measure in recipe.measures}
    return replace(recipe, measures=measures, shares={category: next(names) for category in recipe.shares})


def _customers(totals: pl.DataFrame, recipe: Recipe, census: Census) -> pl.DataFrame:
    def rounded(name: str) -> pl.Expr:
        return pl.col(name).round(census.decimals) + 0.0

    frequency = (pl.col("lone") + pl.col("invoices")).cast(pl.Int64)
    total = pl.when(pl.col("priced")).then(rounded("amount"))
    measures = {
        "recency": (recipe.period or (0, 0))[1] - pl.col("day").cast(pl.Int64),
        "frequency": frequency,
        "total": total,
        "mean": pl.when(frequency > 0).then(total / frequency).round(census.decimals),
    }
    spent = [rounded(f"share {at}").clip(0) for at in range(len(recipe.shares) + 1)]
    shares = [(own / pl.sum_horizontal(spent)).fill_nan(0).round(6) for own in spent[1:]]
    customer = pl.col("customer")
    order = [customer.cast(pl.Float64, strict=False)] * (totals["customer"].dtype == pl.String) + [customer]
    ordered = totals.lazy().sort(order, nulls_last=True)
    return ordered.select(
        customer.alias(recipe.parts["customer"]),
        *(measures[measure].alias(name) for measure, name in recipe.measures.items()),
        *(share.alias(name) for share, name in zip(shares, recipe.shares.values(), strict=True)),
        *(pl.col(str(at)).alias(name) for at, name in enumerate(recipe.attributes)),
    ).collect()


def _table(
    frame: pl.DataFrame, recipe: Recipe, types: dict[Any, Any], name: str, decisions: list[Decision]
) -> Table:
    """The measures are numbers, whatever their names and however few their values."""
    measures = [*recipe.measures.values(), *recipe.shares.values()]
    varied = [one for one in measures if frame[one].drop_nulls().n_unique() > 1]
    roles = {frame.columns[0]: Role.ID} | dict.fromkeys(varied, Role.NUMERIC)
    table = load_table(frame, types=roles | types, missing=dict.fromkeys(measures, NO_GUESS))
    columns = table.columns | {
        one: replace(table.columns[one], reason="of_log") for one in roles if one not in types
    }
    return replace(table, columns=columns, name=name, decisions=decisions + table.decisions)


def _decisions(recipe: Recipe, census: Census, frame: pl.DataFrame) -> Iterator[Decision]:
    """What became of the lines."""
    parts, measures, counted = recipe.parts, recipe.measures, census.of(*_COUNTED)
    n_lines = int(census.counts["lines"].sum())
    yield Decision("log.summary", "--by", lines=n_lines, rows=frame.height, column=parts["customer"])
    if recipe.period:
        last = recipe.period[1]
        day = Message("log.day", number=last) if recipe.counts_days else date(last)
        about: dict[str, Any] = {"name": measures["recency"], "column": parts["date"], "day": day}
        yield Decision("log.recency", "--log date=COLUMN, --as-of DATE", **about)
    if recipe.shares:
        yield Decision(
            "log.shares", "--log category=COLUMN", column=parts["category"], count=len(recipe.shares)
        )
    for fate, code, option, part in (
        (fates.NO_CUSTOMER, "doubt.no_customer", "--log guest=WORD", "customer"),
        (fates.LATER, "log.later", "--as-of", "date"),
        (fates.NEGATIVE, "log.negative_lines", "--log sign=-1", "amount"),
        (fates.CREDIT, "log.credit_notes", "--log credit=none", "invoice"),
        (fates.RETURN, "log.returns", "--log kind=none", "kind"),
        (fates.VOID, "log.void", "--log status=none", "status"),
    ):
        if count := int((own := census.of(fate))["lines"].sum()):
            amount = number(abs(float(own["amount"].sum())))
            worth = Message("log.worth", amount=amount) if recipe.has_amounts else None
            about = {"count": count, "share": count / n_lines, "worth": worth, "column": parts.get(part)}
            yield Decision(code, option, **about, cells=sorted(census.cells.get(fate, ())))
    for known, code in (("priced", "doubt.unpriced"), ("dated", "doubt.undated")):
        if (count := int((counted["lines"] - counted[known]).sum())) and (
            known == "priced" or "date" in parts
        ):
            yield Decision(code, count=count)
    if count := int((frame[measures["frequency"]] == 0).sum()):
        yield Decision("log.no_purchase", count=count)
