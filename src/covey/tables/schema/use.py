"""Which columns are clustered on, with what weight, and why each of the others is left out."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from covey.engine.checks import check_number
from covey.tables.cells.levels import common_levels
from covey.tables.names import find_columns, suggests
from covey.tables.table import Column, Role, Table
from covey.text import Decision, InputError, Message, Remedy, remedy, say

_BARRING = {"exclude": "excluded", "outcome": "outcome", "known": "known", "row_weights": "row_weights"}
# The reasons for holding a column back that suggest a use for it.
_HELD = {"class": "--known", "likely_outcome": "--outcome", "sampling_weight": "--row-weights"}
# The reasons for a role or a use that are no guess.
_DECLARED = {"asked", "schema", "declared", "index", "of_log"} | {"attribute", "descriptive", "row_weights"}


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

    def named(names: Any, skipped: Container[str] = ()) -> list[str]:
        found = [] if names is None else find_columns(names, table.columns, False, skipped)
        return [one for name in found for one in table.derived.get(name, [name])]

    if clashes := set(named(uses.row_weights)) & {*named(uses.outcome), *named(uses.known)}:
        raise InputError(say("refusal.weights_in_use", column=clashes.pop()))
    barred = {name: why for option, why in _BARRING.items() for name in named(getattr(uses, option))}
    asked = named(
        uses.columns, {name for name, one in table.columns.items() if one.role in (Role.ID, Role.TEXT)}
    )
    chosen = [name for name in asked or table.columns if name not in barred]
    weights = {name: weight for key, weight in _by_name(uses.weights, table, chosen) for name in named([key])}
    if uses.columns is None:
        reasons = dict.fromkeys(weights if hasattr(uses.weights, "items") else (), "")
    else:
        reasons = {name: one.left_out or "not_asked" for name, one in table.columns.items()}
        reasons |= dict.fromkeys(asked, "")
    columns = dict(table.columns)
    for name, given in weights.items():
        weight = check_number(say("refusal.weight_of", column=name), given, minimum=0)
        columns[name] = replace(columns[name], weight=weight, fixed=columns[name].fixed | {"weight"})
        reasons |= {} if weight else {name: "no_weight"}
    for name, reason in (reasons | barred).items():
        if name not in table.derived:
            columns[name] = replace(columns[name], left_out=reason, fixed=columns[name].fixed | {"use"})
    for name, one in columns.items():
        if one.left_out == "excluded" and suggests(name, "id"):  # with another role it would be profiled
            columns[name] = replace(one, role=Role.ID, reason="named_id", levels=())
    return replace(table, columns=columns)


def _by_name(weights: Any, table: Table, chosen: list[str]) -> Iterable[tuple[Any, Any]]:
    """A list of weights has one for each column that was chosen, for each there is, or for each that is usable."""
    if weights is None or hasattr(weights, "items"):
        return () if weights is None else weights.items()
    values = list(weights) if isinstance(weights, Iterable) else [weights]
    usable = [name for name in chosen if table.columns[name].role.is_usable]
    for names in (chosen, list(table.columns), usable):
        if len(names) == len(values):
            return zip(names, values, strict=True)
    raise InputError(say("refusal.weight_count", count=len(values), columns=chosen))


def find_unusable(table: Table) -> dict[str, str]:
    """The columns that cannot be used, or should not be unless they are asked for, each with the reason."""
    for column in (one for one in table.columns.values() if one.left_out == "outcome"):
        if column.missing == table.n_rows or not column.role.is_usable:
            code = "refusal.outcome_empty" if column.missing == table.n_rows else "refusal.outcome_unusable"
            raise InputError(say(code, column=column.name, role=Message(f"left_out.{column.role}")))
    usable, blank = [name for name in table.used if table.columns[name].role.is_usable], 0
    if usable and all(table.columns[name].missing for name in usable):  # a row without values takes no part
        blank = table.frame.select(pl.all_horizontal(pl.col(usable).is_null()).sum()).item()
    return {name: why for name in table.used if (why := _objection(table, table.columns[name], blank))}


def _objection(table: Table, column: Column, blank: int) -> str:
    is_wanted = "use" in column.fixed
    if column.missing == table.n_rows:
        return "empty"
    if is_wanted and column.role in (Role.ID, Role.TEXT):
        role = say(f"left_out.{column.role}")
        raise InputError(say("refusal.unusable", column=column.name, role=role, why=column.why))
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
    for column in (one for one in columns if one.left_out):
        by_reason[Message(f"left_out.{column.left_out}")].append(column.name)
    return [Message("variables.reason", columns=names, reason=reason) for reason, names in by_reason.items()]


def _other_uses(option: str, names: list[str]) -> Iterator[Remedy]:
    """For columns that are held back: the use that this flag gives, or being clustered on after all."""
    use = option.removeprefix("--").replace("-", "_")
    if use == "outcome" or len(names) == 1:
        yield remedy(f"accept.{use}", **{use: names if use == "outcome" else names[0]})
    yield remedy("remedy.cluster", weights=dict.fromkeys(names, 1))


def use_decisions(table: Table) -> Iterator[Decision]:
    """The record of the columns' uses. Those that a guess left out are said aloud."""
    columns = table.columns.values()
    guessed = [
        one
        for one in columns
        if one.left_out and "use" not in one.fixed and one.left_out not in (*_DECLARED, "source")
    ]
    for reason, option in _HELD.items():
        if names := [one.name for one in guessed if one.left_out == reason]:
            yield Decision(f"changed.held_{reason}", option, columns=names).about(
                names, *_other_uses(option, names)
            )
    guessed = [one for one in guessed if one.role.is_usable or one.reason not in _DECLARED]
    if reasons := left_out(one for one in guessed if one.left_out not in _HELD):
        yield Decision("changed.left_out", "--columns, --types", reasons=reasons)
    code = "variables.some" if (reasons := left_out(columns)) else "variables.all"
    yield Decision(code, "--columns", count=len(table.used), reasons=reasons)
    weighted = [one for one in columns if one.weight != 1 and not one.left_out]
    if weights := [Message("variables.weight", column=one.name, weight=one.weight) for one in weighted]:
        yield Decision("variables.weights", "--weights", weights=weights)
