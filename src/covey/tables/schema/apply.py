"""Put columns into force: the one place where a parsed value changes, in a fit, in new rows, in logs and on Dask.

A derived column is worked out from written ones, by a rule that is stored with it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import tau
from typing import Any

import numpy as np
import polars as pl

from covey.tables.cells.levels import NO, YES, merge_spellings
from covey.tables.cells.values import as_integers, without_codes
from covey.tables.findings import Finding, Unread
from covey.tables.names import flag
from covey.tables.table import Column, Role, Table, locate
from covey.text import Decision, remedy

DAY = 86_400
WITHIN = ("centre", "zscore", "share")  # rules that all the columns which have one follow together


def apply(table: Table, columns: Sequence[Column]) -> Table:
    """The table with these columns' missing codes, levels and rules in force. Doing it twice changes nothing more."""
    frame, decisions, described = table.frame, list[Decision](), list[Column]()
    coded = (one for one in written(columns) if one.missing_codes or one.role is not Role.NUMERIC)
    if changed := [_coded(frame.get_column(column.name), column, table, decisions) for column in coded]:
        frame = frame.with_columns(changed)
    derived = [column for column in columns if column.sources]
    frame = _derive(replace(table, frame=frame), derived).frame
    for column in derived:
        sources = (table.columns[source.name] for source in column.sources if source.name in table.columns)
        described += [
            replace(one, role=Role.SOURCE, reason=column.rule, left_out="source") for one in sources
        ]
    replaced = {source.name for column in derived for source in column.sources if source.name != column.name}
    for column in columns:
        if column.sources and column.name in replaced:  # it stays, to describe the clusters
            column = replace(column, left_out="source")
        count = frame.get_column(column.name).null_count()
        described.append(column if count == column.missing else replace(column, missing=count))
    return replace(table, frame=frame).with_columns(described, *decisions)


def _derive(table: Table, columns: Sequence[Column]) -> Table:
    """Sources that are derived themselves come first."""
    if inner := {one.name: one for column in columns for one in column.sources if one.sources}:
        table = _derive(table, list(inner.values()))
    single = [RULES[one.rule](one).alias(one.name) for one in columns if one.rule not in WITHIN]
    joint = sorted((one for one in columns if one.rule in WITHIN), key=lambda one: one.name)
    values = [*single, *(_within(table, joint) if joint else ())]
    return replace(table, frame=table.frame.with_columns(values)) if values else table


def _within(table: Table, columns: list[Column]) -> pl.DataFrame:
    """Each column's source, set against those of the others in the same row."""
    X = np.ma.masked_invalid(np.stack([table.numbers(one.sources[0].name) for one in columns], axis=1))
    if (rule := columns[0].rule) == "share":
        X = X / np.abs(X).sum(axis=1, keepdims=True)
    else:
        is_level = X.max(axis=1, keepdims=True) == X.min(axis=1, keepdims=True)
        X = (X - X.mean(axis=1, keepdims=True)) * ~is_level  # without what rounding leaves
        X = X / (X.std(axis=1, ddof=1, keepdims=True) + is_level) if rule == "zscore" else X
    return pl.DataFrame(X.filled(np.nan), [one.name for one in columns], orient="row").fill_nan(None)


def _coded(values: pl.Series, column: Column, table: Table, decisions: list[Decision]) -> pl.Series:
    """A written column without its missing codes, and with one spelling and any order for its levels."""
    if values.dtype != pl.String:
        if not column.missing_codes or not values.dtype.is_numeric():
            return values
        values = without_codes(values, column.missing_codes)
        return as_integers(values) if values.dtype.is_float() else values
    words = values if "NA" in column.levels else values.set(values.eq_missing("NA"), None)
    if column.role in (Role.ID, Role.TEXT):
        return words
    merged = merge_spellings(words, column.levels)[0]
    if count := merged.ne(words).sum():
        undo = flag("--types", column.name, "as_written")
        note: Finding = Finding("changed.spellings", undo, column=column.name, count=count)
        decisions.append(note.remedied(remedy("remedy.as_written", types={column.name: "as_written"})))
    if column.role is not Role.ORDINAL or not column.levels:
        return merged
    ranked = merged.cast(pl.Enum(column.levels), strict=False)
    if (unknown := (ranked.is_null() & merged.is_not_null()).to_numpy()).any():
        where, fact = locate(merged, unknown, table.place), Unread.of(merged, unknown)
        decisions.append(Finding("doubt.unranked_level", "--types", fact, column=column.name, where=where))
    return ranked


def is_set(column: Column) -> pl.Expr:
    """Where a written column says yes, or null if it does not say. A tick box is text, and its blank is no."""
    word = pl.col(column.name).cast(pl.String).str.to_lowercase().str.strip_suffix(".0")
    if column.role is Role.TEXT:
        return word.is_not_null() & ~word.is_in(list(NO))
    return word.replace_strict(dict.fromkeys(NO, False) | dict.fromkeys(YES, True), default=None)


def _one_hot(column: Column) -> pl.Expr:
    """The term of the one source that is set. A further term is the level of the rows in which none is."""
    flags, terms = [is_set(source) for source in column.sources], column.terms
    level = pl.coalesce(pl.when(flag).then(pl.lit(term)) for flag, term in zip(flags, terms, strict=False))
    rest = pl.lit(terms[-1] if len(terms) > len(flags) else None, pl.String)
    return pl.when(pl.sum_horizontal(flags) == 1).then(level).when(~pl.any_horizontal(flags)).then(rest)


def chosen_options(cells: pl.Expr, mark: str) -> pl.Expr:
    """The list of options in each cell. A mark in brackets is part of one, and a write-in in 〖〗 is not."""
    option = rf"(?:\([^)]*\)|（[^）]*）|[^{pl.escape_regex(mark)}])+"
    parts = cells.str.replace_all("〖[^〗]*〗", "").str.extract_all(option)
    return parts.list.eval(pl.element().str.strip_chars().replace("", None).drop_nulls())


def position(column: Column) -> pl.Expr:
    """A written column's place in its cycle. For a time that is in seconds."""
    values = pl.col(column.name)
    return values.dt.epoch("us") / 1e6 if column.role is Role.DATE else values.cast(pl.Float64)


def _source(column: Column) -> pl.Expr:
    return pl.col(column.sources[0].name)


def _no_or_yes(column: Column, yes: pl.Expr) -> pl.Expr:
    return yes.replace_strict([False, True], list(column.levels), return_dtype=pl.String)


def _chosen(column: Column) -> pl.Expr:
    """The terms are the mark between options, and this column's option."""
    mark, option = column.terms
    options = chosen_options(_source(column).cast(pl.String).str.to_lowercase(), mark)
    return _no_or_yes(column, options.list.contains(option.lower()))


def _wrapped(column: Column) -> pl.Expr:
    """The terms are the period, and the value from which it now runs."""
    period, start = map(float, column.terms)
    value = position(column.sources[0])
    value -= period * ((value - start) / period).floor()
    return (value * 1e6).round().cast(pl.Datetime("us")) if column.role is Role.DATE else value


def _nearness(column: Column) -> pl.Expr:
    """From 1 at the second term, to -1 half of the period away."""
    period, value = map(float, column.terms)
    return ((position(column.sources[0]) - value) * (tau / period)).cos()


RULES: dict[str, Callable[[Column], pl.Expr]] = {
    "one_hot": _one_hot,
    "ticked": lambda column: _no_or_yes(column, is_set(column.sources[0])),
    "chosen": _chosen,
    "blank_is_zero": lambda column: _source(column).fill_null(0),
    "wrapped": _wrapped,
    "nearness": _nearness,
}


def can_derive(table: Table, column: Column) -> bool:
    """Whether a derived column that a user wrote has the terms, the sources and the role that its rule needs."""
    terms, rule = column.terms, column.rule
    if rule in ("wrapped", "nearness"):
        numbers = pl.Series(terms, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
        if len(terms) != 2 or not np.isfinite(numbers).all() or numbers[0] <= 0:
            return False
    if (rule == "chosen" and len(terms) != 2) or (rule == "one_hot" and len(terms) < len(column.sources)):
        return False
    try:
        values = RULES[rule](column)
        table.frame.head(100).select(values.cast(pl.Float64) if column.role.is_quantity else values)
    except pl.exceptions.PolarsError:
        return False
    return True


def written(columns: Iterable[Column]) -> list[Column]:
    """The columns of the input that these are read from."""
    found = (one for column in columns for one in (written(column.sources) if column.sources else [column]))
    return list({one.name: one for one in found}.values())


def derived_from(sources: Sequence[Column], name: str, role: Role, rule: str, **fields: Any) -> Column:
    """A new column, which is put to the same use as its first source. One that replaces it keeps its label."""
    kept = ("left_out", "weight", "fixed", "label")[: 4 if name == sources[0].name else 3]
    fields = {key: getattr(sources[0], key) for key in kept} | fields
    return Column(name, role, reason=rule, rule=rule, sources=tuple(sources), **fields)


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name for a new column that no other has, and that Polars does not take for a pattern."""
    name, taken = name.lstrip("^*") or "_", set(taken)
    while name in taken:
        name += "_"
    return name
