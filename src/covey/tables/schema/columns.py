"""The first description of each column: parse its cells, and give it a role and levels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from covey.tables.cells.levels import absent_then_present, answers, in_order, merge_spellings
from covey.tables.cells.values import SAMPLE, Parser
from covey.tables.files.sheet import Sheet
from covey.tables.schema.declared import declared_entry
from covey.tables.schema.roles import number_role, word_role
from covey.tables.table import Column, Role, as_words, tally
from covey.text import Decision, say

Entry = Mapping[str, Any]  # those fields of a `Column` that the user or the file gives
PARSED = ("role", "levels", "decimal", "day_first", "unit", "multiples", "missing_codes", "value_labels")
_STORED_LEVELS, _MANY_LEVELS = 200, 2000
_COMMON_NA = 0.1


def describe(
    sheet: Sheet, name: str, entry: Entry, first: bool, given: tuple[str | None, bool | None]
) -> tuple[pl.Series, Column, list[Decision]]:
    """A column's parsed values and their description. `first` says that it stands where a row's name would."""
    notes: list[Decision] = []
    if name in sheet.declared:
        entry, notes = declared_entry(sheet, name, entry)
    parser = Parser(sheet, name, given=given, **{key: entry[key] for key in PARSED if key in entry})
    if parser.role and "role" not in entry.get(
        "fixed", ()
    ):  # a file's word gives way to what the values show
        parser.role, parser.levels = None, ()
    values = parser.read().alias(name)
    if parser.missing_codes and "role" not in entry.get("fixed", ()) and name not in sheet.declared:
        uncoded = describe(sheet, name, {**entry, "missing_codes": ()}, first, given)
        if uncoded[1].role is Role.ID:  # an id of 99 is no code
            return uncoded
    role, reason, levels = _role_and_levels(values, entry, first, sheet, parser.decisions)
    read = {key: getattr(parser, key) for key in ("day_first", "unit", "multiples")}
    mark = parser.decimal or given[0] or sheet.decimal or sheet.usual_decimal or "."
    fields = {**entry, **read, "decimal": mark, "role": role, "reason": reason, "levels": tuple(levels)}
    return values, Column(name, **fields), notes + parser.decisions


def with_own_role(column: Column, values: pl.Series) -> Column:
    """A column of numbers, with the role that it has for these values unless the user or the file gave one."""
    role, reason = column.role, column.reason
    if "role" not in column.fixed and reason != "declared":
        role, reason = number_role(values, column.name, False)
    return replace(column, role=role, reason=reason, levels=tuple(code_levels(values, role)))


def _role_and_levels(
    values: pl.Series, entry: Entry, first: bool, sheet: Sheet, decisions: list[Decision]
) -> tuple[Role, str, list[str]]:
    name, asked, given, found = values.name, entry.get("role"), list(entry.get("levels", ())), list[str]()
    source, is_fixed = sheet.frame.get_column(name).dtype, "role" in entry.get("fixed", ())
    is_unnamed = first and sheet.unnamed == {name}  # how pandas and R save row names
    if is_fixed and not (asked.is_usable and values.dtype == pl.String):  # type: ignore[union-attr]
        role, reason = entry["role"], ""
    elif values.dtype == pl.String:
        keeps_na = "NA" in given or "missing" in entry.get("fixed", ()) or source in (pl.Enum, pl.Categorical)
        role, reason, found = _of_words(
            values, first, asked, keeps_na and not (given and "NA" not in given), decisions
        )
    elif values.dtype.is_temporal():
        role, reason = (Role.DATE, "dates") if values.min() != values.max() else (Role.CONSTANT, "one_date")
    else:
        role, reason = number_role(
            values, "id" if is_unnamed else name, first and name == sheet.frame.columns[0]
        )
        reason = "times_of_day" if source == pl.Time and role is Role.NUMERIC else reason
    if isinstance(source, pl.Enum) and role is not Role.CONSTANT and asked in (None, Role.ORDINAL):
        role, reason = Role.ORDINAL, "ordered_category"
        given = given or list(dict.fromkeys(level.strip() for level in source.categories))
    if asked and (is_fixed or (role.is_usable and role is not Role.DATE)):
        role, reason = asked, entry["reason"]
    if not is_fixed and role is not Role.ID and (why := _why_row_names(values, first, is_unnamed, sheet)):
        role, reason = Role.ID, why
    if given or not (role.is_category or (role is Role.ORDINAL and found)):
        return role, reason, given
    if role is not Role.ORDINAL:
        return role, reason, code_levels(values, role, found)
    if not (order := in_order(answers(found))):
        decisions.append(
            Decision("doubt.alphabetical", "--types", column=name, levels=(order := sorted(found)))
        )
    return role, reason, order


def _of_words(
    values: pl.Series, first: bool, asked: Role | None, keeps_na: bool, decisions: list[Decision]
) -> tuple[Role, str, list[str]]:
    """The role of a column of words, the reason, and its levels by falling count."""
    name, is_na = values.name, values.eq_missing("NA")
    words = values.filter(~is_na).drop_nulls()
    # Merging spellings is slow where there are many, and then hardly changes their number.
    if asked is None and (distinct := words.n_unique()) > _MANY_LEVELS:
        role, reason = word_role(
            words, words.gather_every(len(words) // SAMPLE).to_list(), distinct, name, first
        )
        if not role.is_usable:
            return role, reason, []
    levels = merge_spellings(words)[1]
    role, reason = word_role(words, levels[:SAMPLE], len(levels), name, first)
    # Among abbreviations, NA is North America or Namibia.
    are_short = 2 * sum(bool(re.fullmatch("[A-Z]{2,5}|[A-Z][a-z]?[A-Z]", one)) for one in levels) > len(
        levels
    )
    if (count := is_na.sum()) and levels and (keeps_na or (are_short and reason in ("words", "one_value"))):
        levels = ["NA", *levels]
        return *word_role(values, levels[:SAMPLE], len(levels), name, first), levels
    if count >= _COMMON_NA * len(values) and role is Role.NOMINAL:
        decisions.append(Decision("changed.na", "--missing NAME=none", column=name, count=count))
    return role, reason, levels


def _why_row_names(values: pl.Series, first: bool, is_unnamed: bool, sheet: Sheet) -> str:
    """Why a column names the rows, by where it stands and whatever its type."""
    if values.name in sheet.labels:
        return "index"
    if is_unnamed and values.n_unique() == len(values):
        return "first_unnamed"
    if first and sheet.headerless and sheet.frame.width > 5 and values.dtype.is_integer():
        typical = (column.head(SAMPLE).cast(pl.Float64, strict=False).median() for column in sheet.frame)
        long = [isinstance(middle, float) and middle >= 1e5 for middle in typical]
        if long[0] and sum(long) == 1 and values.n_unique() >= 0.9 * len(values):
            return "first_long"
    return ""


def code_levels(values: pl.Series, role: Role, words: Sequence[str] = ()) -> list[str]:
    """A category's commonest levels. A flag's are absent and then present: by their meaning, or else the second."""
    if role is not Role.ASYMMETRIC:
        return (
            (list(words) or as_words(tally(values)["level"]).to_list())[:_STORED_LEVELS]
            if role.is_category
            else []
        )
    if len(levels := list(words) or as_words(values.drop_nulls().unique().sort()).to_list()) > 2:
        raise ValueError(say("unreadable.not_a_flag", column=values.name, count=len(levels)))
    return absent_then_present(levels) or levels
