"""Find the blanks that are answers: boxes that were not ticked, and the zeros of a pivot table."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from covey.tables.cells.levels import NO, YES
from covey.tables.names import name_key, question, stems, suggests
from covey.tables.schema.apply import derived_from
from covey.tables.schema.choices import new_flag
from covey.tables.schema.proposal import Proposal, Support
from covey.tables.table import Column, Role, Table
from covey.tables.words import word_lists

BLANK = "blank"  # the code that says that an empty cell is missing, and never "no" or 0
_FEWEST_ROWS, _COMPARED_ROWS = 10, 5000
_PER_UNIT = re.compile(r"(?i)[%％]|(g|mol|\bi?u)[/_ ][dm]?l\b")  # as in "mg/dL"


def find_ticks(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """Of columns with one value, those whose blanks are answers. A constant with missing values is none."""
    columns = [one for one in _with_blanks(table, columns) if one.role is Role.CONSTANT]
    marks, n = {*word_lists("answers")["ticks"], *YES}, table.n_rows
    blanks = {one.name: table.frame[one.name].is_null().to_numpy().tobytes() for one in columns}
    patterns, questions = Counter(blanks.values()), Counter(question(one.name) for one in columns)
    varied = [one for one in columns if one.missing >= n / 10 and patterns[blanks[one.name]] == 1]
    is_set = len(varied) > 2 and any(one.missing >= n * 0.4 for one in varied)

    def is_box(column: Column) -> bool:
        value = table.words(column.name).drop_nulls()[0].lower()
        if value in NO or table.frame[column.name].dtype.is_temporal():
            return False
        has_siblings = question(column.name) and questions[question(column.name)] > 1
        is_worded = len(value) > 1 and value in re.sub(r"\d", "", column.label or column.name).lower()
        if value in marks:
            return len(varied) > 1 or (column.missing >= n / 10 and value != "1")
        return bool(((has_siblings or is_worded) and len(varied) > 1) or (is_set and column in varied))

    if boxes := [replace(one, role=Role.TEXT) for one in columns if is_box(one)]:
        flags = [new_flag(table, one, one.name, "ticked") for one in boxes]
        yield Proposal("ticked", Support.DECISIVE, flags, f"--missing {BLANK}", _about(boxes), _kept(boxes))


def find_pivot(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """Amounts or counts of one kind that are often blank and never 0."""
    numeric = [one for one in _with_blanks(table, columns) if table.frame[one.name].dtype.is_numeric()]
    if asked := [one for one in numeric if "blank_is_zero" in one.fixed]:
        yield _zeroed(asked, Support.DECISIVE)
    positive = [one for one in numeric if one.role is not Role.ID and table.frame[one.name].gt(0).all()]
    often = [one for one in numeric if one.missing >= table.n_rows * 0.15]
    amounts = [one for one in positive if one.missing >= table.n_rows * 0.15 and not one.missing_codes]
    readings = [
        one
        for one in amounts
        if suggests(one.name, "bounded", "reading") or _PER_UNIT.search(one.name + one.unit)
    ]
    if asked or len(amounts) < max(3, 0.9 * len(often), 3 * len(readings)):
        return
    X = table.frame[[one.name for one in amounts]].gather_every(table.n_rows // _COMPARED_ROWS + 1).to_numpy()
    blank = np.isnan(X[:, np.argsort(np.isnan(X).sum(axis=0))])
    # Those who drop out of a study, or skip a section, leave blanks that nest.
    is_nested = np.mean(blank[:, :-1] & ~blank[:, 1:]) < 0.02
    if blank.mean() < 0.35 or is_nested or not _are_amounts(X[:, ~np.isnan(X).all(axis=0)]):
        return
    kinds, names = {_kind(one.name) for one in amounts}, {one.name for one in amounts}
    n_others = sum(one.role.is_quantity and one.name not in names for one in table.columns.values())
    columns = [one for one in positive if _kind(one.name) in kinds or not suggests(one.name, "measure")]
    # A row is in a pivot table because it has some amount, and each has its own choice of them.
    is_whole = n_others <= len(amounts) and (len(columns) > len(amounts) or blank.all(axis=1).mean() < 0.005)
    is_sure = is_whole and 3 < len(amounts) < len(np.unique(blank, axis=0)) and blank.mean() > 0.45
    is_sure = is_sure and (len(kinds) == 1 or not _are_random(blank))
    yield _zeroed(columns, Support.DECISIVE if is_sure else Support.PLAUSIBLE)


def _are_random(blank: np.ndarray) -> bool:
    """Whether the blanks of the columns are independent, as those of lost readings are and purchases are not."""
    related = np.corrcoef(blank.T)[np.triu_indices(blank.shape[1], 1)]
    return bool(len(blank) * related @ related < len(related) + 4 * np.sqrt(2 * len(related)))


def _are_amounts(X: np.ndarray) -> bool:
    """Ratings and most measurements seldom reach down towards 0, and have no long upper tail."""
    middles, pooled = np.nanmedian(X, axis=0), X[~np.isnan(X)]
    if (pooled % 1 == 0).all() and np.quantile(pooled, 0.99) <= 10:
        ones, twos, threes = (np.mean(pooled == count) for count in (1, 2, 3))
        return bool(ones > max(0.3, twos) and twos > threes and pooled.max() > 2)
    low, high = np.nanquantile(X / middles, [0.05, 0.95])
    alike = np.quantile(middles, 0.9) <= 10 * np.quantile(middles, 0.1)
    return bool(alike and high > 2.5 * low and high - 1 > 1.15 * (1 - low))


def _zeroed(columns: list[Column], evidence: Support) -> Proposal:
    sources = [replace(one, role=Role.NUMERIC, levels=()) for one in columns]
    zeroed = [derived_from([one], one.name, one.role, "blank_is_zero", unit=one.unit) for one in sources]
    option, remedy = f"--missing {BLANK}", _kept(columns)
    if evidence is Support.PLAUSIBLE:
        option, remedy = (
            "--types NAME=blank_is_zero",
            {"types": {one.name: "blank_is_zero" for one in columns}},
        )
    return Proposal("blank_is_zero", evidence, zeroed, option, _about(columns), remedy)


def _kept(columns: list[Column]) -> dict[str, dict[str, Any]]:
    """The option that keeps their blanks missing."""
    return {"missing": {one.name: [BLANK] for one in columns}}


def _with_blanks(table: Table, columns: list[Column]) -> list[Column]:
    open_ = (one for one in columns if 0 < one.missing < table.n_rows and not one.sources)
    return [one for one in open_ if BLANK not in one.missing_codes and table.n_rows >= _FEWEST_ROWS]


def _about(columns: list[Column]) -> dict[str, object]:
    return {"columns": [one.name for one in columns], "count": sum(one.missing for one in columns)}


def _kind(name: str) -> str:
    return next(iter(stems(name)), re.sub(r"\d+", "", name_key(name)))
