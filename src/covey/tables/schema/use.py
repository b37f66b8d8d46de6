"""Which columns are clustered on, with what weight, and why each of the others is left out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from covey.engine.checks import check_number
from covey.tables.cells.levels import common_levels
from covey.tables.names import by_column, find_columns
from covey.tables.table import Column, Role, Table
from covey.text import Decision, Message, say

# What makes use of a column that is held back, and the reasons for which covey leaves one out unasked.
_HELD = {"class": "--known", "likely_outcome": "--outcome", "sampling_weight": "--row-weights"}
_ASKED = (
    "excluded",
    "not_asked",
    "no_weight",
    "known",
    "outcome",
    "row_weights",
    "source",
    "declared",
    "described",
)


class Uses(NamedTuple):
    """The options of `covey.analyze` that choose columns."""

    columns: Any = None
    exclude: Any = None
    weights: Any = None
    known: Any = None
    outcome: Any = None
    row_weights: Any = None


def with_uses(table: Table, uses: Uses) -> Table:
    """The table with the user's word on each column. A name that it lacks may be of one yet to be derived."""

    def named(names: Any) -> list[str]:
        found = [] if names is None else find_columns(names, table.columns, strict=False)
        return [one for name in found for one in table.derived.get(name, [name])]

    barred = dict.fromkeys(named(uses.exclude), "excluded") | dict.fromkeys(named(uses.outcome), "outcome")
    barred |= dict.fromkeys(named(uses.known), "known")
    for name in named(uses.row_weights):
        if barred.get(name) in ("outcome", "known"):
            raise ValueError(say("refusal.weights_in_use", column=name))
        barred[name] = "row_weights"
    chosen = [name for name in named(uses.columns) or table.columns if name not in barred]
    given = by_column(_by_name(uses.weights, table, chosen), table.columns, strict=False)
    weights = {
        one: check_number(say("refusal.weight_of", column=one), weight, minimum=0)
        for name, weight in given.items()
        for one in named([name])
    }
    if uses.columns is None:
        reasons = dict.fromkeys(weights if hasattr(uses.weights, "items") else (), "")
    else:
        reasons = dict.fromkeys(table.columns, "not_asked") | dict.fromkeys(named(uses.columns), "")
    reasons |= {name: "no_weight" for name, weight in weights.items() if not weight} | barred
    table = table.with_columns(
        replace(table.columns[name], weight=weight, fixed=table.columns[name].fixed | {"weight"})
        for name, weight in weights.items()
    )
    return table.with_columns(
        replace(table.columns[name], left_out=reason, fixed=table.columns[name].fixed | {"use"})
        for name, reason in reasons.items()
        if name not in table.derived
    )


def _by_name(weights: Any, table: Table, chosen: list[str]) -> Any:
    """A list of weights has one for each column that was chosen, for each there is, or for each that is usable."""
    if weights is None or hasattr(weights, "items"):
        return {} if weights is None else weights
    values = list(weights) if isinstance(weights, Iterable) else [weights]
    for names in (
        chosen,
        list(table.columns),
        [name for name in chosen if table.columns[name].role.is_usable],
    ):
        if len(names) == len(values):
            return dict(zip(names, values, strict=True))
    raise ValueError(say("refusal.weight_count", count=len(values), columns=chosen))


def find_unusable(table: Table) -> dict[str, str]:
    """The columns that cannot be used, or should not be unless they are asked for, each with the reason."""
    usable = [table.columns[name] for name in table.used if table.columns[name].role.is_usable]
    blank = 0  # rows that have no value at all, and will take no part
    if usable and all(one.missing for one in usable):
        blank = table.frame.select(
            pl.all_horizontal(pl.col(one.name).is_null() for one in usable).sum()
        ).item()
    for column in table.columns.values():
        if column.left_out == "outcome" and column.missing == table.n_rows:
            raise ValueError(say("refusal.outcome_empty", column=column.name))
        if column.left_out == "outcome" and not column.role.is_usable:
            raise ValueError(
                say("refusal.outcome_unusable", column=column.name, role=say(f"left_out.{column.role}"))
            )
    return {name: why for name in table.used if (why := _objection(table, table.columns[name], blank))}


def _objection(table: Table, column: Column, blank: int) -> str:
    is_wanted = "use" in column.fixed
    if column.missing == table.n_rows:
        return "empty"
    if is_wanted and column.role in (Role.ID, Role.TEXT):
        role = say(f"left_out.{column.role}")
        raise ValueError(say("refusal.unusable", column=column.name, role=role, why=column.why))
    if not column.role.is_usable:
        return column.role.value
    if not is_wanted and column.missing - blank > (table.n_rows - blank) / 2:
        return "mostly_missing"
    if column.role is not Role.NOMINAL:
        return "constant" * (column.role is Role.ASYMMETRIC and len(column.levels) < 2)
    levels, n_rare, share = common_levels(table.words(column.name))
    if len(levels) + n_rare < 2:
        return "constant"
    return "mostly_rare" * (share > 0.5 and not is_wanted and not column.is_asked)


def left_out(columns: Iterable[Column]) -> list[Message]:
    """Those that are left out, by reason."""
    by_reason = defaultdict(list)
    for column in columns:
        by_reason[column.left_out].append(column.name)
    return [
        Message("variables.reason", columns=names, reason=Message(f"left_out.{reason}"))
        for reason, names in by_reason.items()
        if reason
    ]


def use_decisions(table: Table) -> Iterator[Decision]:
    """The record of the columns' uses. Those that a guess left out are said aloud."""
    columns = list(table.columns.values())
    guessed = [one for one in columns if one.left_out not in (*_ASKED, *_HELD) and "role" not in one.fixed]
    if reasons := left_out(
        one for one in guessed if one.reason not in ("index", "of_log") and one.left_out != "attribute"
    ):
        yield Decision("changed.left_out", "--columns", reasons=reasons)
    for reason, option in _HELD.items():
        if names := [one.name for one in columns if one.left_out == reason]:
            yield Decision(f"changed.held_{reason}", option, columns=names)
    reasons = left_out(columns)
    yield Decision(
        "variables.some" if reasons else "variables.all", "--columns", count=len(table.used), reasons=reasons
    )
    weighted = [one for one in columns if one.weight != 1 and not one.left_out]
    if weights := [Message("variables.weight", column=one.name, weight=one.weight) for one in weighted]:
        yield Decision("variables.weights", "--weights", weights=weights)
