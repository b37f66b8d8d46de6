"""Give all the columns of a sheet their types and roles: afresh, or as they were in another table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from covey.engine.checks import check_choice
from covey.engine.threads import map_tasks
from covey.tables.files.sheet import Sheet
from covey.tables.names import find_column, name_key
from covey.tables.schema.columns import ColumnReader
from covey.tables.schema.declared import Declared
from covey.tables.schema.derived import derive, written
from covey.tables.schema.missing_codes import NO_GUESS, codes_decision, guess_codes, named_codes
from covey.tables.table import Column, Role
from covey.text import Decision, say

_ASKABLE = [role.value for role in Role if role not in (Role.CONSTANT, Role.SOURCE)]
_LONG = 1_000_000  # rows, from which columns are read side by side
Typed = tuple[pl.DataFrame, dict[str, Column], list[Decision]]


class _Read(NamedTuple):
    values: pl.Series
    column: Column
    decisions: list[Decision]


def read_columns(
    raw: Sheet, types: Mapping[Any, Any], missing: Any, decimal: str | None, day_first: bool | None
) -> Typed:
    """Work out what each column is. One that holds codes for missing values is read again without them."""
    names = dict.fromkeys(raw.frame.columns)
    asked = {find_column(name, names): _role_and_levels(role) for name, role in types.items()}
    named = named_codes(missing, names)

    def read(name: str, codes: Sequence[str] = ()) -> _Read:
        role, levels = asked.get(name, (None, ()))
        reader = ColumnReader(raw, name, role, levels, decimal, day_first, missing_codes=codes)
        if name not in raw.declared:
            return _read(reader)
        guess = NO_GUESS not in named.get(name, ())
        return _read_declared(reader, raw.declared[name].settled(raw.frame.get_column(name), guess))

    def leave_out(codes: Mapping[str, list[str]], guessed: bool) -> list[Decision]:
        before = {name: found[name].column for name in codes if codes[name]}
        found.update({name: read(name, [*old.missing_codes, *codes[name]]) for name, old in before.items()})
        counts = {name: found[name].column.missing - old.missing for name, old in before.items()}
        return codes_decision({name: max(0, count) for name, count in counts.items()}, codes, guessed)

    found = {name: read(name) for name in names}
    notes = _declared_decisions([found[name].column for name in raw.declared])
    notes += leave_out(
        {name: _given(codes) for name, codes in named.items() if found[name].column.role is not Role.ID},
        False,
    )
    frame, columns, decisions = _joined(found.values())
    if codes := guess_codes(frame, (columns[name] for name in names if NO_GUESS not in named.get(name, ()))):
        notes += leave_out(codes, True)
        frame, columns, decisions = _joined(found.values())
    return frame, columns, decisions + notes


def read_like(
    raw: Sheet, like: Sequence[Column], missing: Any, decimal: str | None, day_first: bool | None
) -> Typed:
    """Just these columns, found by name, and read or derived as they were before."""
    sources = written(like)
    names = _matched([column.name for column in sources], raw.frame.columns)
    if isinstance(missing, Mapping):  # it may speak of columns that were not read
        missing = {name: codes for name, codes in missing.items() if name in raw.frame}
    named = named_codes(missing, raw.frame.columns)

    def read(pair: tuple[Column, str]) -> _Read:
        old, name = pair
        role = Role.NUMERIC if old.role is Role.ORDINAL and not old.levels else old.role
        codes = [*old.missing_codes, *_given(named.get(name, ()))]
        labels = old.value_labels
        if name in raw.declared:
            declared = raw.declared[name].settled(raw.frame.get_column(name), guess=False)
            codes += declared.missing_codes
            labels = next(
                (one for one in [declared.value_labels] if {*dict(one).values()} & {*old.levels}), labels
            )
        one = _read(ColumnReader(raw, name, role, old.levels, decimal, day_first, old, codes, labels))
        return one._replace(column=old)

    n_jobs = None if raw.frame.height > _LONG else 1
    found = map_tasks(read, list(zip(sources, names, strict=True)), n_jobs)
    frame, _, decisions = _joined(found)
    frame = derive(frame, like)
    frame = pl.DataFrame([frame.get_column(column.name) for column in like])
    return frame, {old.name: replace(old, missing=frame[old.name].null_count()) for old in like}, decisions


def _read_declared(reader: ColumnReader, declared: Declared) -> _Read:
    """Read a column as its file describes it. The user's word goes first, and an id is known by its values."""
    reader.missing_codes = list(dict.fromkeys([*declared.missing_codes, *reader.missing_codes]))
    if reader.role is not Role.NUMERIC and set(reader.levels).isdisjoint(dict(declared.value_labels)):
        reader.value_labels = declared.value_labels
    if reader.role is Role.ORDINAL and reader.value_labels and not reader.levels:
        reader.levels = replace(declared, role=Role.ORDINAL).levels
    found = _read(replace(reader, decisions=[]))
    column = found.column
    if declared.role and not reader.role and column.role.is_usable and column.role is not Role.DATE:
        found = _read(replace(reader, role=declared.role, levels=declared.levels))
        column = replace(found.column, reason="declared")
    about: Any = {
        "label": declared.label,
        "purpose": declared.purpose,
        "value_labels": tuple(reader.value_labels),
    }
    return found._replace(column=replace(column, **about))


def _declared_decisions(columns: list[Column]) -> list[Decision]:
    found = {
        "question_labels": [one.name for one in columns if one.label],
        "value_labels": [one.name for one in columns if one.value_labels],
        "declared_codes": [one.name for one in columns if one.missing_codes],
    }
    return [Decision(f"reading.{code}", columns=names) for code, names in found.items() if names]


def _given(codes: Iterable[str]) -> list[str]:
    return [code for code in codes if code != NO_GUESS]


def _read(reader: ColumnReader) -> _Read:
    return _Read(*reader.read(), reader.decisions)


def _joined(found: Iterable[_Read]) -> Typed:
    found = list(found)
    frame = pl.DataFrame({one.column.name: one.values for one in found})
    decisions = [decision for one in found for decision in one.decisions]
    return frame, {one.column.name: one.column for one in found}, decisions


def _role_and_levels(asked: Any) -> tuple[Role | None, Sequence[str]]:
    if isinstance(asked, list | tuple):
        return Role.ORDINAL, [str(level) for level in asked]
    return Role(check_choice("type", asked, _ASKABLE)), ()


def _matched(wanted: list[str], names: list[str]) -> list[str]:
    """Each wanted column's name in the new table, which may differ in case and spacing."""
    found = {name: name for name in set(wanted) & set(names)}
    if len(found) < len(wanted):
        spare = {name_key(name).replace(" ", ""): name for name in names if name not in found}
        found = {name: found.get(name) or spare.get(name_key(name).replace(" ", ""), "") for name in wanted}
    if absent := [name for name in wanted if not found[name]]:
        raise ValueError(say("unreadable.absent_columns", absent=absent, columns=names))
    return [found[name] for name in wanted]
