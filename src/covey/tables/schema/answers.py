"""Blanks that are answers, and cells that hold several: tick boxes, pivot tables and multiple choice."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from covey.tables.cells.levels import NO, YES, absent_then_present
from covey.tables.names import SEPARATORS, hints, name_key, stems
from covey.tables.schema.derived import chosen_options, derive, free_name, with_derived
from covey.tables.schema.missing_codes import BLANK
from covey.tables.schema.roles import flag_role, present
from covey.tables.table import Column, Role, Table, tally
from covey.tables.words import word_lists
from covey.text import Decision
from covey.text.wording import language_of

_FEWEST_ROWS = 10
_MOST_OPTIONS = 60
_SCREENED_ROWS, _COMPARED_ROWS = 200, 5000
_LIST_MARKS = "┋|;；、,，\n/+"
# How survey tools name the columns of one question: "Q5_1", "Fruit - Fig", "Fruit [Fig]" and "3、水果(梨)".
_QUESTION = re.compile(
    r"(?i)(q\d+[a-z]?(?=[_.r]\d+$)|\d+(?=、.*[(（])|.+(?= - | \[.*\]$|: |：|:[\u3400-\u9fff])|.+?(?=[(（].*[)）]$))"
)
_PER_UNIT = re.compile(r"(?i)[%％]|(g|mol|\bi?u)[/_ ][dm]?l\b")  # as in "mg/dL"


def fill_blanks(table: Table, names: Sequence[str]) -> Table:
    """Make flags of tick boxes, and zeros of the blanks in a pivot table."""
    columns = [table.columns[name] for name in names]
    open_ = [one for one in columns if 0 < one.missing < table.n_rows and BLANK not in one.missing_codes]
    if table.n_rows < _FEWEST_ROWS or not open_:
        return table
    amounts = _pivoted(table, open_)
    ticks = _ticked(table, [one for one in open_ if one.role is Role.CONSTANT and one not in amounts])
    flags = [_flag(table, one.name, "ticked", replace(one, role=Role.TEXT), label=one.label) for one in ticks]
    zeroed = [
        replace(
            one, role=Role.NUMERIC, reason="blank_is_zero", rule="blank_is_zero", levels=(), sources=(read,)
        )
        for one in amounts
        for read in [replace(one, role=Role.NUMERIC, levels=())]
    ]
    decisions = [
        Decision(f"reading.{found[0].rule}", f"--missing {BLANK}", columns=[one.name for one in found])
        for found in (flags, zeroed)
        if found
    ]
    return with_derived(table, flags + zeroed, decisions)


def _ticked(table: Table, columns: list[Column]) -> list[Column]:
    """Of columns with one value, those whose blanks are answers. A constant with missing values is none."""
    marks = {*word_lists("answers")["ticks"], *YES}
    blanks = {one.name: table.frame[one.name].is_null().to_numpy().tobytes() for one in columns}
    patterns, questions = Counter(blanks.values()), Counter(_question(one.name) for one in columns)
    varied = [one for one in columns if one.missing >= table.n_rows / 10 and patterns[blanks[one.name]] == 1]
    is_set = len(varied) > 2 and any(one.missing >= table.n_rows * 0.4 for one in varied)

    def is_box(column: Column) -> bool:
        values = table.frame[column.name]
        value = table.words(column.name).drop_nulls()[0].lower()
        if value in NO or values.dtype.is_temporal():
            return False
        siblings = _question(column.name) and questions[_question(column.name)] > 1 and len(varied) > 1
        worded = (
            values.dtype == pl.String and len(value) > 1 and value in (column.label or column.name).lower()
        )
        ticked = value in marks and (column.missing >= table.n_rows / 10 or len(varied) > 1)
        return bool(siblings or ticked or (worded and len(varied) > 1) or (is_set and column in varied))

    return list(filter(is_box, columns))


def _pivoted(table: Table, columns: list[Column]) -> list[Column]:
    """The columns of amounts or counts of one kind, which are often blank and never 0.

    Missing measurements and ratings differ: they seldom reach down towards 0, and have no long upper tail.
    Those that do, such as a laboratory's, are known by their names and units.
    """
    numeric = [one for one in columns if one.role is not Role.ID and table.frame[one.name].dtype.is_numeric()]
    often = [one for one in numeric if one.missing >= table.n_rows * 0.15]
    positive = [one for one in often if table.frame[one.name].gt(0).all() and not one.missing_codes]
    readings = sum(
        "reading" in hints(one.name) or bool(_PER_UNIT.search(one.name + one.unit)) for one in positive
    )
    if len(positive) < max(3, 0.9 * len(often), 3 * readings):
        return []
    values = [
        present(table.frame[one.name].gather_every(table.n_rows // _COMPARED_ROWS + 1)).astype(float)
        for one in positive
    ]
    if not (values := [x for x in values if len(x)]):
        return []
    middles, pooled = np.array([np.median(x) for x in values]), np.concatenate(values)
    relative = np.concatenate([x / middle for x, middle in zip(values, middles, strict=True)])
    low, high = np.quantile(relative, [0.05, 0.95])
    if (pooled % 1 == 0).all() and np.quantile(pooled, 0.99) <= 10:
        ones, twos, threes = (np.mean(pooled == count) for count in (1, 2, 3))
        amounts = ones > max(0.3, twos) and twos > threes and pooled.max() > 2
    else:
        amounts = high > 2.5 * low and high - 1 > 1.15 * (1 - low)
    alike = np.quantile(middles, 0.9) <= 20 * np.quantile(middles, 0.1)
    n_numbers = sum(one.role.is_quantity or one in positive for one in table.columns.values())
    blank = np.mean([one.missing for one in positive]) / table.n_rows
    # The columns of a question that some were not asked are blank together.
    together = table.frame.select(pl.all_horizontal(pl.col(one.name).is_null() for one in positive).mean())
    if not (
        amounts and alike and blank >= 0.35 and 2 * len(positive) >= n_numbers and together.item() < blank / 2
    ):
        return []
    kinds = {_kind(one.name) for one in positive}
    nothing_else = not any(one.role.is_usable for one in table.columns.values() if one not in numeric)
    return [
        one
        for one in numeric
        if one in positive
        or (
            table.frame[one.name].gt(0).all()
            and (_kind(one.name) in kinds or (nothing_else and "measure" not in hints(one.name)))
        )
    ]


def _kind(name: str) -> str:
    return next(iter(stems(name)), re.sub(r"\d+", "", name_key(name)))


def split_choices(table: Table, names: Sequence[str]) -> Table:
    """Make a flag of each option in cells such as "tea;juice"."""
    for name in names:
        column, values = table.columns[name], table.frame.get_column(name)
        words = column.role in (Role.NOMINAL, Role.TEXT) or column.reason == "all_differ"
        if words and values.dtype == pl.String and (found := _options(values)):
            mark, options = found
            source, colon = replace(column, role=Role.TEXT, levels=()), ": " if name.isascii() else "："
            flags: list[Column] = []
            for option in options:
                title = free_name(name + colon + option, [*table.columns, *(flag.name for flag in flags)])
                label = column.label and column.label + colon + option
                flags.append(_flag(table, title, "chosen", source, mark, option, label=label))
            decision = Decision("reading.chosen", "--types", column=name, options=options)
            table = with_derived(table, [replace(flag, share=_share(flags)) for flag in flags], [decision])
    return table


def _options(cells: pl.Series) -> tuple[str, list[str]] | None:
    """The mark between the options, and the options. Unlike the parts of an address, they combine freely."""
    some = cells.drop_nulls().gather_every(cells.count() // _SCREENED_ROWS + 1).to_list()
    for mark in _LIST_MARKS:
        if len(some) < _FEWEST_ROWS or sum(mark in cell for cell in some) < 0.15 * len(some):
            continue
        if len({part.strip() for cell in some for part in cell.split(mark)}) > 2 * _MOST_OPTIONS:
            continue
        answers = tally(cells).with_columns(option=chosen_options(pl.col("level"), mark))
        uses = (
            answers.explode("option").drop_nulls().group_by("option").agg(pl.sum("count"), answers=pl.len())
        )
        options = uses.filter(pl.col("count") >= max(3, cells.count() / 100)).sort("option")
        lengths = answers.group_by(pl.col("option").list.len()).agg(pl.sum("count"))["count"].to_numpy()
        if (
            3 <= len(options) <= _MOST_OPTIONS
            and options["count"].sum() >= 0.85 * uses["count"].to_numpy().sum()
            and np.median(options["answers"].to_numpy()) >= 3
            and (lengths.max() < 0.95 * lengths.sum() or _change_places(answers["option"], len(options)))
        ):
            return mark, options["option"].to_list()
    return None


def _change_places(answers: pl.Series, n_options: int) -> bool:
    """Whether options come first in some answers and last in others, as when each person picks three."""
    return len(set(answers.list.first()) & set(answers.list.last())) >= n_options / 4


def _flag(table: Table, name: str, rule: str, source: Column, *terms: str, label: str) -> Column:
    levels = ("否", "是") if language_of([source.name]) == "zh" else ("no", "yes")
    flag = Column(name, Role.NOMINAL, 0, rule, levels, label=label, rule=rule, sources=(source,), terms=terms)
    share = (derive(table.frame[[source.name]], [flag])[name] == levels[1]).mean()
    return replace(flag, role=flag_role(float(share))[0])  # type: ignore[arg-type]


def share_questions(table: Table, names: Sequence[str]) -> Table:
    """Let the yes-or-no columns of each question count once together."""
    questions = defaultdict(list)
    for column in (table.columns[name] for name in names):
        if column.role.is_category and absent_then_present(column.levels):
            questions[_question(column.name) or _question(column.label)].append(column)
    shared: dict[str, Column] = {}
    decisions = []
    for question, flags in questions.items():
        if question and _share(flags) < 1:
            shared |= {flag.name: replace(flag, share=_share(flags)) for flag in flags}
            decisions.append(Decision("reading.one_question", "--types", question=question, count=len(flags)))
    return replace(table, columns=table.columns | shared, decisions=[*table.decisions, *decisions])


def _share(flags: Sequence[Column]) -> float:
    """A flag has at most a quarter of the variance of a scaled number, so four count as much as one number."""
    return min(1, 4 / len(flags))


def _question(name: str) -> str:
    return found[0].strip(SEPARATORS) if (found := _QUESTION.match(name)) else ""
