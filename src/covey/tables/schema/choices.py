"""Find multiple choice: cells such as "tea;juice", and the yes-or-no columns of one question."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from covey.tables.cells.levels import absent_then_present
from covey.tables.names import flag, question
from covey.tables.schema.apply import RULES, chosen_options, derived_from, free_name
from covey.tables.schema.proposal import Proposal, Support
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
        cells, colon = table.frame.get_column(column.name), ": " if column.name.isascii() else "："
        if cells.dtype == pl.String and (found := _options(cells, "chosen" in column.fixed)):
            mark, options, is_sure = found
            source, flags = replace(column, role=Role.TEXT, levels=()), list[Column]()
            for option in options:
                name = free_name(column.name + colon + option, [*table.columns, *(one.name for one in flags)])
                about = {"label": column.label and column.label + colon + option, "share": _share(options)}
                flags.append(new_flag(table, source, name, "chosen", terms=(mark, option), **about))
            evidence, kind = (Support.DECISIVE, "nominal") if is_sure else (Support.PLAUSIBLE, "chosen")
            about = {"column": column.name, "options": options}
            option, remedy = flag("--types", column.name, kind), {"types": {column.name: kind}}
            yield Proposal("chosen", evidence, flags, option, about, remedy)


def _options(cells: pl.Series, is_asked: bool) -> tuple[str, list[str], bool] | None:
    """The mark between the options, the options, and whether it is sure that they are such."""
    some = cells.drop_nulls().gather_every(cells.count() // _SCREENED_ROWS + 1).to_list()
    for mark in _LIST_MARKS if is_asked or len(some) >= _FEWEST_ROWS else ():
        is_common = sum(mark in cell for cell in some) > (0 if is_asked else 0.15 * len(some))
        if (
            not is_common
            or len({part.strip() for cell in some for part in cell.split(mark)}) > 2 * _MOST_OPTIONS
        ):
            continue
        answers = tally(cells).with_columns(option=chosen_options(pl.col("level"), mark))
        uses = answers.explode("option").drop_nulls().group_by("option").agg(pl.sum("count"), n=pl.len())
        common = uses.filter(pl.col("count") >= max(3, cells.count() / 100)).sort("option")
        options, lists = common["option"].to_list(), [one for one in answers["option"].to_list() if one]
        if is_asked and options:
            return mark, options, True
        is_free = 3 <= len(options) <= _MOST_OPTIONS and np.median(common["n"].to_numpy()) >= 3
        if not is_free or common["count"].sum() < 0.85 * uses["count"].to_numpy().sum():
            continue
        lengths = np.bincount(answers["option"].list.len(), answers["count"])
        pairs = {pair for one in lists for pair in combinations(one, 2)}
        repeats, has_order = any(a == b for a, b in pairs), any(pair[::-1] in pairs for pair in pairs)
        varies = lengths.max() < 0.95 * lengths.sum()
        # Where each person picks three, an option comes first in some answers and last in others.
        moves = len({one[0] for one in lists} & {one[-1] for one in lists}) >= len(options) / 4
        if varies or (moves and (lengths.argmax() > 2 or not has_order)):
            return mark, options, not repeats and (mark not in _OTHER_USES or (varies and not has_order))
    return None


def new_flag(table: Table, source: Column, name: str, rule: str, **fields: Any) -> Column:
    """A derived column of no and yes."""
    levels = ("否", "是") if language_of([source.name]) == "zh" else ("no", "yes")
    column = derived_from([source], name, Role.NOMINAL, rule, levels=levels, **fields)
    share = table.frame.select((RULES[rule](column) == levels[1]).mean()).item()
    return replace(column, role=flag_role(share)[0])


def find_questions(table: Table, columns: list[Column]) -> Iterator[Proposal]:
    """Let the yes-or-no columns of each question count once together."""
    questions = defaultdict(list)
    for column in columns:
        if column.role.is_category and column.rule != "chosen" and absent_then_present(column.levels):
            questions[question(column.name) or question(column.label)].append(column)
    for wording, flags in questions.items():
        if wording and (share := _share(flags)) < 1:
            shared = [replace(one, share=share) for one in flags]
            about = {"question": wording, "count": len(flags)}
            types = {one.name: str(one.role) for one in flags}
            yield Proposal("one_question", Support.HARMLESS, shared, "--types", about, {"types": types})


def _share(flags: Sequence[object]) -> float:
    """A flag has at most a quarter of the variance of a scaled number, so four count as much as one number."""
    return min(1, 4 / len(flags))
