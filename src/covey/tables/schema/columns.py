"""The first description of each column: parse its cells, and give it a role and levels."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from covey.tables.cells.levels import absent_then_present, answers, in_order, merge_spellings
from covey.tables.cells.values import SAMPLE, Parser
from covey.tables.files.sheet import Declared, Sheet
from covey.tables.names import flag
from covey.tables.schema.declared import declared_entry
from covey.tables.schema.roles import EMAIL, number_role, word_role
from covey.tables.table import Column, Role, as_words, tally
from covey.text import Decision, InputError, remedy, say

Entry = Mapping[str, Any]  # those fields of a `Column` that the user or the file gives
Given = tuple[str | None, bool | None]  # the options `decimal` and `day_first`
Described = tuple[pl.Series, Column, list[Decision]]
Found = tuple[Role, str, list[str]]
_ABBREVIATION = re.compile("[A-Z]{2,5}|[A-Z][a-z][A-Z]{1,2}")
_PARSED = ("role", "levels", "decimal", "day_first", "unit", "multiples", "missing_codes", "value_labels")
_STORED_LEVELS, _MANY_LEVELS = 200, 2000
_COMMON_NA = 0.1


def describe(sheet: Sheet, name: str, entry: Entry, first: bool, given: Given) -> Described:
    """A column's parsed values and their description. `first` says that it stands where a row's name would."""
    if "value_labels" in entry:  # a codebook's are weighed like a file's own
        entry = dict(entry)
        declared = replace(sheet.declared.get(name, Declared()), value_labels=entry.pop("value_labels"))
        sheet = replace(sheet, declared={**sheet.declared, name: declared})
    entry, notes = declared_entry(sheet, name, entry) if name in sheet.declared else (entry, [])
    is_fixed = "role" in entry.get("fixed", ())  # a file's word on the role gives way to what the values show
    rule = {key: entry[key] for key in _PARSED[0 if is_fixed else 2 :] if key in entry}
    parser = Parser(sheet, name, given=given, decisions=notes, **rule)
    values = parser.read().alias(name)
    if parser.missing_codes and not is_fixed and name not in sheet.declared:
        uncoded = describe(sheet, name, {**entry, "missing_codes": ()}, first, given)
        if uncoded[1].role is Role.ID:  # an id of 99 is no code
            return uncoded
    role, reason, found = _role(values, entry, first, sheet, parser.decisions)
    if entry.get("role") and (is_fixed or (role.is_usable and role is not Role.DATE)):
        role, reason = entry["role"], entry["reason"]
    if not is_fixed and role is not Role.ID and (why := _why_row_names(values, first, sheet)):
        role, reason = Role.ID, why
    levels = entry.get("levels") or levels_of(values, role, found)
    if "as_written" in entry.get("fixed", ()) and found:  # then each spelling is a level
        role, reason = Role.NOMINAL, "asked"
        levels = [level for level in tally(values)["level"] if level != "NA" or "NA" in found]
    if role is Role.ORDINAL and found and not levels:
        levels = found if sheet.frame.get_column(name).dtype == pl.Enum else in_order(answers(found))
        if not levels:
            levels = sorted(found)
            doubt = Decision("doubt.alphabetical", "--types", column=name, levels=levels)
            parser.decisions.append(doubt.about([name]))
    fields = {**entry, **{key: getattr(parser, key) for key in ("day_first", "unit", "multiples")}}
    if "NA" in found[:1] and role is Role.ID:  # Namibia among the codes of countries
        levels = ["NA"]
    fields["decimal"] = parser.decimal or given[0] or sheet.decimal or sheet.usual_decimal or "."
    fields |= {"role": role, "reason": reason, "levels": tuple(levels)}
    return values, Column(name, **fields), parser.decisions


def replay(sheet: Sheet, name: str, entry: Entry, column: Column, given: Given) -> Described:
    """The values under a `name` in new rows, parsed as a model's `column` was."""
    rule = {key: getattr(column, key) for key in _PARSED}
    if column.role is Role.ORDINAL and not column.levels:
        rule["role"] = Role.NUMERIC
    if name in sheet.declared:  # the new file may give the same labels other codes
        entry = declared_entry(sheet, name, {**entry, "fixed": {"missing"}})[0]
        if {label for _, label in entry.get("value_labels", ())} & {*column.levels}:
            rule["value_labels"] = entry["value_labels"]
    rule["missing_codes"] += entry.get("missing_codes", ())
    parser = Parser(sheet, name, replays=True, given=given, size=column.size, **rule)
    return parser.read().alias(column.name), column, parser.decisions


def levels_of(values: pl.Series, role: Role, words: Sequence[str] = ()) -> tuple[str, ...]:
    """A category's commonest levels. A flag's are absent and then present: by their meaning, or else the second."""
    if not role.is_category:
        return ()
    if role is Role.NOMINAL:
        return tuple(words or as_words(tally(values)["level"]))[:_STORED_LEVELS]
    if len(levels := list(words or as_words(values.drop_nulls().unique().sort()))) > 2:
        raise InputError(say("unreadable.not_a_flag", column=values.name, count=len(levels)))
    return tuple(absent_then_present(levels) or levels)


def _role(values: pl.Series, entry: Entry, first: bool, sheet: Sheet, notes: list[Decision]) -> Found:
    """The role that the values show, the reason, and the levels if they are words."""
    name, source = values.name, sheet.frame.get_column(values.name).dtype
    if values.dtype.is_temporal():
        return (Role.DATE, "dates", []) if values.min() != values.max() else (Role.CONSTANT, "one_date", [])
    if values.dtype != pl.String:
        first = first and name == sheet.frame.columns[0]  # only words name the rows after a rank
        role, reason = number_role(values, "id" if first and sheet.unnamed == {name} else name, first)
        return role, "times_of_day" if source == pl.Time and role is Role.NUMERIC else reason, []
    if isinstance(source, pl.Enum) and values.drop_nulls().n_unique() > 1:
        levels = list(dict.fromkeys(level.strip() for level in source.categories))
        is_private = any(map(EMAIL.search, levels))
        return (Role.ID, "contact", []) if is_private else (Role.ORDINAL, "ordered_category", levels)
    words = values.filter(values != "NA")
    # Merging spellings is slow where there are many, and then hardly changes their number.
    if entry.get("role") in (None, Role.ID, Role.TEXT) and (distinct := words.n_unique()) > _MANY_LEVELS:
        role, reason = word_role(words, words.gather_every(len(words) // SAMPLE).to_list(), distinct, first)
        if entry.get("role") or not role.is_usable:
            return role, reason, []
    levels = merge_spellings(words)[1]
    role, reason = word_role(words, levels[:SAMPLE], len(levels), first)
    if not (count := values.count() - len(words)) or not levels:
        return role, reason, levels
    # Among abbreviations, NA is North America or Namibia.
    are_short = 2 * sum(map(bool, map(_ABBREVIATION.fullmatch, levels))) > len(levels)
    is_declared = "missing" in entry.get("fixed", ()) or source == pl.Categorical
    if is_declared or (are_short and reason in ("words", "one_value", "all_differ")):
        return *word_role(values, ["NA", *levels[:SAMPLE]], len(levels) + 1, first), ["NA", *levels]
    if count >= _COMMON_NA * len(values) and role is Role.NOMINAL and not entry.get("levels"):
        note = Decision("changed.na", flag("--missing", name, "none"), column=name, count=count)
        notes.append(note.about([name], remedy("remedy.as_written", missing={name: ["none"]})))
    return role, reason, levels


def _why_row_names(values: pl.Series, first: bool, sheet: Sheet) -> str:
    """Why a column names the rows, by where it stands and whatever its type."""
    if values.name in sheet.labels:
        return "index"
    if first and sheet.unnamed == {values.name} and values.n_unique() == len(values):
        return "first_unnamed"  # as pandas and R save row names
    if first and sheet.headerless and sheet.frame.width > 5 and values.dtype.is_integer():
        typical = (column.head(SAMPLE).cast(pl.Float64, strict=False).median() for column in sheet.frame)
        long = [isinstance(middle, float) and middle >= 1e5 for middle in typical]
        if long[0] and sum(long) == 1 and values.n_unique() >= 0.9 * len(values):
            return "first_long"
    return ""
