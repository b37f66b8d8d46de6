"""The candidates for both goals: which natural groups there are, and which segments to use.

They are fitted when first needed, and know nothing of the user's k, so another k or goal starts from here.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from covey.analysis import validation
from covey.analysis.dataset import Dataset, prepare_dataset
from covey.analysis.distances import Distances
from covey.analysis.edits import edited
from covey.analysis.given import adopt
from covey.analysis.methods import METHODS
from covey.analysis.options import Edit, Options, least_share
from covey.analysis.people import sign_of_people
from covey.analysis.sample import Sample
from covey.analysis.search import Search, Trial, search
from covey.analysis.segments import segment
from covey.analysis.solution import Solution, solve
from covey.analysis.source import Clusters, Source
from covey.explain.profiles import Profiles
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
    """The columns that suit a goal, the search among them, and any `decision` that led to that goal."""

    dataset: Dataset
    search: Search
    decision: Decision | None = None


class _Path(NamedTuple):
    """All that a solution depends on: a `trial` and some `edits`, and what those heed."""

    trial: Trial
    edits: tuple[Edit, ...] = ()
    comings: tuple[float, ...] = ()  # the least share that comes straight after each, if it is a split
    goal: str = ""
    ks: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Candidates:
    """The searches in a table under the `options` that come before the goal, and the solutions made so far."""

    source: Source
    options: Options
    _solved: dict[_Path, Solution] = field(default_factory=dict)
    _profiled: dict[Clusters, Profiles] = field(default_factory=dict)

    @cached_property
    def datasets(self) -> list[Dataset]:
        """The prepared table (steps 2 to 4), with each set of columns that is worth a search."""
        prepare = Distances.of if self.options.metric == "precomputed" else prepare_dataset
        return prepare(self.source.table, self.options).without_noise()

    @property
    def takes_k(self) -> bool:
        return self.options.method == "auto" or METHODS[self.options.method].takes_k

    @cached_property
    def groups(self) -> Answer:
        return self._search(search)

    @cached_property
    def segments(self) -> Answer:
        if not self.takes_k:
            raise InputError(say("refusal.segments_need_k", method=METHODS[self.options.method].title))
        return self._search(segment)

    def serving(self, options: Options) -> "Candidates":
        """These candidates, unless the k of the options calls for another sample."""
        if all(dataset.serves(options.ks) for dataset in self.datasets):
            return self
        return Candidates(self.source, replace(self.options, k=options.k))

    def answer(self, options: Options) -> Answer:
        """To the user's goal, or else to the one that suits the table. The user's k has no say in that."""
        if options.goal == "auto" and self.takes_k and options.k != 1 and options.labels is None:
            answer = self._default
        else:
            answer = self.segments if options.goal == "segments" else self.groups
        search = answer.search.asking(options.ks)
        if least := least_share(options.first_edits):
            search = replace(search, least_share=least)
        return answer._replace(search=search)

    def solve(self, answer: Answer, edits: tuple[Edit, ...] = ()) -> Solution:
        """The answer's choice among all the rows, after some edits. Each step is kept."""
        dataset, search, _ = answer
        if (key := _Path(search.chosen)) not in self._solved:
            make = solve if self.options.labels is None else adopt
            self._solved[key] = make(self.source, dataset, search)
        solution = replace(self._solved[key], search=search) if self.takes_k else self._solved[key]
        for count in range(1, len(edits) + 1):
            coming = least_share(edits[count : count + 1]) * (edits[count - 1].name == "split")
            comings = (*key.comings, coming)
            key = _Path(search.chosen, edits[:count], comings, search.goal, tuple(search.ks or ()))
            if key not in self._solved:
                self._solved[key] = edited(solution, key.edits, coming)
            solution = replace(self._solved[key], search=solution.search)
        return solution

    def profiles(self, solution: Solution) -> Profiles:
        """Of a solution's clusters, under their automatic names."""
        if (clusters := solution.clusters) not in self._profiled:
            self._profiled[clusters] = self.source.profiles(solution.dataset, clusters)
        return self._profiled[clusters]

    def _search(self, method: Callable[[Sample, str], Search]) -> Answer:
        """In the first set of columns that shows groups, or else in the last."""
        for dataset in self.datasets:
            if (found := method(dataset.sample, self.options.method)).has_groups:
                break
        return Answer(dataset, found)

    @cached_property
    def _default(self) -> Answer:
        if self.options.by is not None:
            return self.segments._replace(decision=Decision("goal.log", "--goal groups"))
        dataset, found, _ = self.groups
        if not (found.has_groups or validation.missed_gaps(found, self.options)):
            decision = Decision("goal.no_groups", "--goal groups")
        elif (sign := sign_of_people(dataset.table.take(dataset.sample.rows), dataset.answers)) is None:
            return Answer(dataset, found, Decision("goal.groups", "--goal segments"))
        elif not _are_usable(found):
            decision = Decision("goal.unusable", "--goal groups", sign=sign)
        elif validation.verdict(found) != "clear":
            decision = Decision("goal.unclear", "--goal groups", sign=sign)
        else:
            return Answer(dataset, found, Decision("goal.usable", "--goal segments", sign=sign))
        segments: Any = self.segments.search
        return Answer(self.segments.dataset, replace(segments, full=found), decision)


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
