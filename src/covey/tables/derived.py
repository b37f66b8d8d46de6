"""Columns that are worked out from written ones, by a rule that is stored with them and so can be replayed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import polars as pl

from covey.tables.table import Column, Role, Table
from covey.text import Decision


def is_set(column: Column) -> pl.Expr:
    """Where a column of 0 and 1, or of false and true, has the second. It is null where it has neither."""
    word = pl.col(column.name).cast(pl.String).str.to_lowercase().str.strip_suffix(".0")
    return word.replace_strict({"0": False, "false": False, "1": True, "true": True}, default=None)


def _one_hot(column: Column) -> pl.Expr:
    """The term of the one source that is set. A further term is the level of the rows in which none is."""
    flags, terms = [is_set(source) for source in column.sources], column.terms
    level = pl.coalesce(pl.when(flag).then(pl.lit(term)) for flag, term in zip(flags, terms, strict=False))
    rest = pl.lit(terms[-1] if len(terms) > len(flags) else None, pl.String)
    return pl.when(pl.sum_horizontal(flags) == 1).then(level).when(~pl.any_horizontal(flags)).then(rest)


_RULES: dict[str, Callable[[Column], pl.Expr]] = {"one_hot": _one_hot}


def written(columns: Iterable[Column]) -> list[Column]:
    """The columns of the input that these are read from."""
    return list({one.name: one for column in columns for one in column.sources or [column]}.values())


def derive(frame: pl.DataFrame, columns: Iterable[Column]) -> pl.DataFrame:
    """The written columns in `frame`, and those of the `columns` that are derived from them."""
    rules = [_RULES[column.rule](column).alias(column.name) for column in columns if column.sources]
    return frame.with_columns(rules) if rules else frame


def with_derived(table: Table, columns: Sequence[Column], decisions: Iterable[Decision]) -> Table:
    """The table with new columns after its own, so that positions hold. A source's own name replaces it."""
    if not columns:
        return table
    frame = derive(table.frame, columns)
    used = {
        source.name: replace(table.columns[source.name], role=Role.SOURCE, reason=column.rule)
        for column in columns
        for source in column.sources
    }
    new = {column.name: replace(column, missing=frame[column.name].null_count()) for column in columns}
    return replace(
        table, frame=frame, columns=table.columns | used | new, decisions=[*table.decisions, *decisions]
    )


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name for a new column that no other has, and that Polars does not take for a pattern."""
    name, taken = name.lstrip("^*") or "_", set(taken)
    while name in taken:
        name += "_"
    return name
