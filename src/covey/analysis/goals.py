"""Which question an analysis answers: which natural groups there are, or which segments to use."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from covey.analysis import candidates, validation
from covey.analysis.candidates import Search
from covey.analysis.dataset import Dataset
from covey.analysis.methods import METHODS
from covey.analysis.people import sign_of_people
from covey.analysis.segments import segment
from covey.selection import score
from covey.selection.constants import (
    DIFFERING_COLUMN,
    LARGEST_OF_TWO,
    LARGEST_SEGMENT,
    SEGMENT_KS,
    SMALLEST_SEGMENT,
)
from covey.text import Decision, InputError, say


class Answer(NamedTuple):
    """The columns that suit a goal, and the search among them."""

    dataset: Dataset
    search: Search


class Goal(NamedTuple):
    """The `answer` to a goal, how to get the `other` goal's if there is one, and any `decision` between them."""

    answer: Answer
    other: Callable[[], Answer] | None
    decision: Decision | None = None


def pursue(datasets: Sequence[Dataset]) -> Goal:
    """Answer the user's goal, or else the one that suits the table. The user's k has no say in that."""
    options = datasets[0].options
    if options.method != "auto" and not METHODS[options.method].takes_k:
        if options.goal == "segments":
            raise InputError(say("refusal.segments_need_k", method=METHODS[options.method].title))
        return Goal(find_groups(datasets), None)
    if options.k == 1:
        return Goal((find_segments if options.goal == "segments" else find_groups)(datasets), None)
    if options.goal == "segments":
        return Goal(find_segments(datasets), lambda: find_groups(datasets))
    if options.goal == "auto" and options.by is not None:
        return Goal(
            find_segments(datasets), lambda: find_groups(datasets), Decision("goal.log", "--goal groups")
        )
    groups = find_groups(datasets)
    goal, decision = ("groups", None) if options.goal == "groups" else _default(groups)
    if goal == "groups":
        return Goal(groups, lambda: find_segments(datasets), decision)
    return Goal(find_segments(datasets, groups.search), lambda: groups, decision)


def find_groups(datasets: Sequence[Dataset]) -> Answer:
    """In the first set of columns that shows groups, or else in the last."""
    for dataset in datasets:
        if (found := candidates.search(dataset.sample, dataset.options)).has_groups:
            break
    return Answer(dataset, found)


def find_segments(datasets: Sequence[Dataset], groups: Search | None = None) -> Answer:
    """In the same way. A full search for `groups` is passed on for the verdict."""
    for dataset in datasets:
        if (found := segment(dataset.sample, dataset.options)).has_groups:
            break
    return Answer(dataset, replace(found, full=groups))


def _default(groups: Answer) -> tuple[str, Decision]:
    dataset, free = groups.dataset, groups.search.unasked
    if not (free.has_groups or validation.missed_gaps(free, dataset.options)):
        return "segments", Decision("goal.no_groups", "--goal groups")
    if (sign := sign_of_people(dataset.table.take(dataset.sample.rows), dataset.answers)) is None:
        return "groups", Decision("goal.groups", "--goal segments")
    if not _are_usable(free):
        return "segments", Decision("goal.unusable", "--goal groups", sign=sign)
    if validation.verdict(free) != "clear":
        return "segments", Decision("goal.unclear", "--goal groups", sign=sign)
    return "groups", Decision("goal.usable", "--goal segments", sign=sign)


def _are_usable(found: Search) -> bool:
    """Whether the chosen groups are few and sizeable, and differ in more than one column if there is more."""
    sample, measures = found.sample, found.chosen.measures
    shares, points = measures.sizes / sample.n, sample.matrix - sample.matrix.mean(axis=0)
    columns = range(sample.sources[-1] + 1)
    differing = sum(
        score.explained(points[:, sample.sources == at], measures.labels) >= DIFFERING_COLUMN
        for at in columns
    )
    return bool(
        2 <= len(shares) <= SEGMENT_KS[-1]
        and shares.min() >= SMALLEST_SEGMENT
        and shares.max() <= (LARGEST_OF_TWO if len(shares) == 2 else LARGEST_SEGMENT)
        and differing >= min(2, len(columns))
    )
