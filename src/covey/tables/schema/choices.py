"""Find multiple choice: cells such as "tea;juice", and the yes-or-no columns of one question."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from covey.tables.cells.levels import absent_then_present
from covey.tables.names import question
from covey.tables.schema.apply import RULES, chosen_options, derived_from, free_name
from covey.tables.schema.proposal import Evidence, Proposal
from covey.tables.schema.roles import flag_role
from covey.tables.table import Column, Role, Table, tally
from covey.text.wording import language_of

_FEWEST_ROWS, _SCREENED_ROWS, _MOST_OPTIONS = 10, 200, 60
_LIST_MARKS, _OTHER_USES = "┋|;；、,，\n/+", "/+"  # the latter also write routes, scores and paths


def find_choices(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """A flag for each option. Unlike the parts of an address, options combine freely and in any number."""
    for column in columns:
        is_words = column.role in (Role.NOMINAL, Role.TEXT) or column.reason == "all_differ"
        if not is_words or column.left_out in ("known", "outcome"):
            continue
        cells, is_asked = table.frame.get_column(column.name), "chosen" in column.fixed
        if cells.dtype == pl.String and (found := _options(cells, is_asked)):
            mark, options, evidence = found
            source, colon = (
                replace(column, role=Role.TEXT, levels=()),
                ": " if column.name.isascii() else "：",
            )
            flags: list[Column] = []
            for option in options:
                name = free_name(column.name + colon + option, [*table.columns, *(one.name for one in flags)])
                about = {"label": column.label and column.label + colon + option, "share": _share(options)}
                flags.append(new_flag(table, source, name, "chosen", terms=(mark, option), **about))
            flag = "--types NAME=" + ("nominal" if evidence is Evidence.DECISIVE else "chosen")
            yield Proposal("chosen", evidence, flags, flag, {"column": column.name, "options": options})


def _options(cells: pl.Series, is_asked: bool) -> tuple[str, list[str], Evidence] | None:
    """The mark between the options, the options, and how sure it is that they are such."""
    some = cells.drop_nulls().gather_every(cells.count() // _SCREENED_ROWS + 1).to_list()
    for mark in _LIST_MARKS:
        if sum(mark in cell for cell in some) <= (0 if is_asked else max(0.15 * len(some), 1)):
            continue
        if len({part.strip() for cell in some for part in cell.split(mark)}) > 2 * _MOST_OPTIONS:
            continue
        answers = tally(cells).with_columns(option=chosen_options(pl.col("level"), mark))
        uses = (
            answers.explode("option").drop_nulls().group_by("option").agg(pl.sum("count"), answers=pl.len())
        )
        common = uses.filter(pl.col("count") >= max(3, cells.count() / 100)).sort("option")
        if is_asked and len(common):
            return mark, common["option"].to_list(), Evidence.DECISIVE
        is_free = 3 <= len(common) <= _MOST_OPTIONS and np.median(common["answers"].to_numpy()) >= 3
        if (
            len(some) < _FEWEST_ROWS
            or not is_free
            or common["count"].sum() < 0.85 * uses["count"].to_numpy().sum()
        ):
            continue
        lists = answers["option"].to_list()
        lengths = np.bincount([len(one) for one in lists], answers["count"].to_numpy())
        varies, pairs = (
            lengths.max() < 0.95 * lengths.sum(),
            {p for one in lists for p in combinations(one, 2)},
        )
        # Where each person picks three, an option comes first in some answers and last in others.
        moves = len({one[0] for one in lists if one} & {one[-1] for one in lists if one}) >= len(common) / 4
        has_order = any(pair[::-1] in pairs for pair in pairs)  # A/B is not B/A, or an option comes twice
        if varies or (moves and lengths.argmax() > 2):
            is_sure = not (has_order and (mark in _OTHER_USES or any(a == b for a, b in pairs)))
            return mark, common["option"].to_list(), Evidence.DECISIVE if is_sure else Evidence.PLAUSIBLE
        if moves and not has_order:
            return (
                mark,
                common["option"].to_list(),
                Evidence.PLAUSIBLE if mark in _OTHER_USES else Evidence.DECISIVE,
            )
    return None


def new_flag(table: Table, source: Column, name: str, rule: str, **fields: Any) -> Column:
    """A derived column of no and yes."""
    levels = ("否", "是") if language_of([source.name]) == "zh" else ("no", "yes")
    flag = derived_from([source], name, Role.NOMINAL, rule, levels=levels, **fields)
    return replace(
        flag, role=flag_role(table.frame.select((RULES[rule](flag) == levels[1]).mean()).item())[0]
    )


def find_questions(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """Let the yes-or-no columns of each question count once together."""
    questions = defaultdict(list)
    for column in columns:
        if column.role.is_category and column.rule != "chosen" and absent_then_present(column.levels):
            questions[question(column.name) or question(column.label)].append(column)
    for wording, flags in questions.items():
        if wording and (share := _share(flags)) < 1:
            shared, about = (
                [replace(one, share=share) for one in flags],
                {"question": wording, "count": len(flags)},
            )
            yield Proposal("one_question", Evidence.HARMLESS, shared, "--types", about)


def _share(flags: Sequence[object]) -> float:
    """A flag has at most a quarter of the variance of a scaled number, so four count as much as one number."""
    return min(1, 4 / len(flags))
