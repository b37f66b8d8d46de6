"""Weigh what a file says about a column, as those of SPSS and of survey tools do, against its values."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from covey.tables.cells.levels import answers, in_order
from covey.tables.files.sheet import Sheet
from covey.tables.names import suggests
from covey.tables.table import Column, Role, as_words
from covey.text import Decision, remedy

# A weight of 99 is no code.
ROW_WEIGHTS = {"role": Role.NUMERIC, "reason": "asked", "fixed": frozenset({"role", "missing"})}


def declared_entry(
    sheet: Sheet, name: str, asked: Mapping[str, Any]
) -> tuple[dict[str, Any], list[Decision]]:
    """The file's description of a column, as far as its values bear it out, under what the user `asked`."""
    declared, notes = sheet.declared[name], []
    entry: dict[str, Any] = {"label": declared.label, "left_out": declared.purpose, "reason": "declared"}
    if declared.purpose == "row_weights":
        return {**entry, **ROW_WEIGHTS, **asked}, []
    missing = [*declared.missing_codes, *asked.get("missing_codes", ())]
    if declared.role or declared.value_labels:
        codes = as_words(sheet.frame.get_column(name)).drop_nulls()
        seen = set(codes.unique()) - set(missing)
        said = {code: label for code, label in declared.value_labels if code not in missing}
        entry["role"], unanswered = _role(sheet, name, said, seen)
        if "missing" not in asked.get("fixed", ()):
            missing, seen = missing + unanswered, seen - set(unanswered)
            about = {"column": name, "labels": [said.pop(code) for code in unanswered]}
            if count := codes.is_in(unanswered).sum():
                note = Decision("changed.no_answer", "--missing none", count=count, **about)
                notes.append(note.about([name], remedy("remedy.as_written", missing={name: ["none"]})))
        role, labels = asked.get("role", entry["role"]), list(said.values())
        are_whole = (role is Role.NOMINAL or seen <= said.keys()) and len(set(labels)) == len(labels)
        if are_whole and role is not Role.NUMERIC and said.keys().isdisjoint(asked.get("levels", ())):
            entry["value_labels"] = tuple(said.items())
            if role is Role.ORDINAL and not asked.get("levels"):  # a known scale may run against its codes
                asked = {**asked, "levels": in_order(labels) or labels}
    return {**entry, **asked, "missing_codes": tuple(dict.fromkeys(missing))}, notes


def declared_decisions(sheet: Sheet, columns: Sequence[Column]) -> list[Decision]:
    """The record of what the file's own descriptions were used for."""
    fields = {"question_labels": "label", "value_labels": "value_labels", "declared_codes": "missing_codes"}
    described = [column for column in columns if column.name in sheet.declared]
    found = {code: [one.name for one in described if getattr(one, field)] for code, field in fields.items()}
    return [Decision(f"reading.{code}", columns=names) for code, names in found.items() if names]


def _role(sheet: Sheet, name: str, said: dict[str, str], seen: set[str]) -> tuple[Role | None, list[str]]:
    """The role, and the codes that stand for no answer. `said` has the labels, and `seen` the codes in use."""
    role, answered = sheet.declared[name].role, set(answers(list(said.values())))
    silent = {code for code, label in said.items() if label not in answered}
    run = _run((said.keys() | seen) - silent)
    if seen <= said.keys() and role is not Role.NUMERIC:
        for steps in (said.keys() - silent, run):  # a known scale may have 9 for "Other" beside it
            if len(steps) > 2 and in_order([said[code] for code in steps]):
                return Role.ORDINAL, sorted(said.keys() - steps)
        if role is not Role.ORDINAL:  # among categories, 3 for "Unknown" is a category like the rest
            silent -= set(_run(said.keys()))
            role = None if len(said) - len(silent) == 2 else Role.NOMINAL
    elif role is Role.NOMINAL and _is_quantity(sheet, name, said.keys() - silent, seen - silent, run):
        role = None
    return role, sorted(silent)


def _is_quantity(sheet: Sheet, name: str, labelled: set[str], seen: set[str], run: list[str]) -> bool:
    """Whether a column is "nominal" only because SPSS calls every new column of few values so."""
    if not sheet.declared[name].by_default:
        return False
    if len(seen) <= 2 or sheet.frame[name].dtype.is_float() or (not labelled and suggests(name, "measure")):
        return True
    if len(run) < 4 or len(seen - set(run)) > 2 or suggests(name, "category"):
        return False
    if labelled:  # a rating may have words at its ends and in its middle
        return labelled <= {run[0], run[-1], run[(len(run) - 1) // 2]}
    nominal = [sheet.frame[other] for other, one in sheet.declared.items() if one.role is Role.NOMINAL]
    alike = sum(values.dtype != pl.String and str(values.max()) == run[-1] for values in nominal)
    never_set = all(one.role is not Role.ORDINAL for one in sheet.declared.values())
    return run[0] == "0" or run[-1] == "10" or alike > 2 or (never_set and run[-1] in "57")


def _run(codes: Any) -> list[str]:
    """The codes that run on from 0 or 1 without a break, upwards and downwards."""
    low, high = 1, 0
    while str(low - 1) in codes:
        low -= 1
    while str(high + 1) in codes:
        high += 1
    return [str(code) for code in range(low, high + 1)]
