"""What the page shows of one solution: the chosen one, or another that the reader switches to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.analysis.methods import METHODS
from covey.analysis.result import Alternative, Result, with_typical_rows
from covey.explain.members import members
from covey.explain.outcomes import Outcome, outcomes
from covey.explain.profiles import Profiles, profile_clusters
from covey.plots import columns, theme
from covey.plots.clustering import Legend
from covey.plots.projection import LABELLED_ROWS, Picture, scatter_figure, separating
from covey.plots.theme import Spec
from covey.report.cards import Card, make_cards
from covey.report.statistics import statistics
from covey.text.wording import text_width

LISTED_ROWS = 500
_LEADING_COLUMNS, _BOXES_OF_OTHERS = 16, 4
_COLUMNS_OF_OTHERS = 40
_BESIDE = 5  # up to this many clusters, the heat map leaves room for another figure
_BESIDE_WIDTH = 60  # and up to this many letters across its cells


@dataclass(frozen=True, eq=False)
class View:
    """A solution's `profiles`, and the `labels` of the table's rows, of which only `rows` may be known.

    Any but the result has the `flag` that would make it the result.
    """

    result: Result
    method: str
    profiles: Profiles
    labels: np.ndarray
    rows: int
    flag: str = ""

    @classmethod
    def chosen(cls, result: Result) -> "View":
        return cls(result, result.method, result.profiles, result.labels, result.profiles.rows)

    @property
    def is_chosen(self) -> bool:
        return self.profiles is self.result.profiles

    @property
    def is_other_goal(self) -> bool:
        return self.flag.startswith("--goal")

    @property
    def are_segments(self) -> bool:
        """Whether its clusters were cut for use, and not found."""
        if self.is_other_goal:
            return self.result.goal == "groups"
        return self.result.goal == "segments" or self.result.verdict == "none"

    @property
    def is_sample(self) -> bool:
        return self.rows < self.result.profiles.rows

    @property
    def is_beside(self) -> bool:
        longest = max((text_width(text) for row in self.heat for text in row.texts), default=0)
        return len(self.profiles) <= _BESIDE and longest * (len(self.profiles) + 1) <= _BESIDE_WIDTH

    @cached_property
    def outcomes(self) -> list[Outcome]:
        options = self.result.options
        return list(outcomes(self.profiles, options.outcome or (), options.known).values())

    @cached_property
    def cards(self) -> list[Card]:
        result, found = self.result, self.result.evidence
        if not self.is_chosen:
            return make_cards(result.table, self.profiles, self.outcomes)
        scores = {"stability": found.stability, "separation": found.separation}
        return make_cards(result.table, self.profiles, self.outcomes, result.model.rules, **scores)

    @cached_property
    def members(self) -> dict[int, list[str]]:
        """Each cluster's rows, if they are few enough to list."""
        is_short = self.rows <= LISTED_ROWS and not self.is_sample
        return members(self.result.table, self.labels) if is_short else {}

    @property
    def members_first(self) -> bool:
        """Whether the list is the result, as it is of a few named rows."""
        return self.rows <= LABELLED_ROWS and self.result.table.row_ids is not None

    @cached_property
    def leading(self) -> list[str]:
        return columns.leading_columns(self.profiles, _LEADING_COLUMNS)

    @cached_property
    def heat(self) -> list[columns.HeatRow]:
        return list(columns.heat_rows(self.profiles, self.leading))

    @property
    def importance(self) -> Spec:
        return columns.importance_figure(self.profiles, self.leading if self.is_beside else self.leading[:8])

    @cached_property
    def boxes(self) -> dict[str, Spec]:
        shown = self.leading if self.is_chosen else self.leading[:_BOXES_OF_OTHERS]
        return {name: columns.column_figure(self.profiles, name) for name in shown}

    @cached_property
    def statistics(self) -> dict[str, list[list[str]]]:
        return statistics(self.profiles, None if self.is_chosen else _LEADING_COLUMNS)

    def scatter(self, picture: Picture, names: list[str]) -> dict[str, Any]:
        """The picture without its dots, their `labels`, and the `separated` picture with its own places."""
        picture, legend = replace(picture, labels=self.labels[picture.rows]), Legend.named(self.profiles)
        outline = None if METHODS[self.method].is_free_form else "ellipse"
        separated: Spec | None = None
        if other := separating(picture):
            x, y = other.xy.T.astype(int).tolist()
            separated = scatter_figure(legend, other, outline, names, with_dots=False) | {"x": x, "y": y}
        labels = np.minimum(picture.labels, theme.MAX_CLUSTERS).tolist()
        return scatter_figure(legend, picture, outline, names, with_dots=False) | {
            "labels": labels,
            "separated": separated,
        }


def other_views(result: Result) -> dict[int | str, View]:
    """The other solutions by their k, and then the other goal's by its name."""
    views: dict[int | str, View] = {
        k: _view(result, solution, f"--k {k}") for k, solution in result.solutions.items() if k != result.k
    }
    if (other := result.other_goal) and other.is_offered:
        views[other.goal] = _view(result, other.solution, f"--goal {other.goal}")
    return views


def _view(result: Result, solution: Alternative, flag: str) -> View:
    """Profiled without rules on the rows that it was compared on, which is quick.

    A table that is short enough to list gets it in full, so that its unusual rows are listed too.
    """
    table, whole, rows = result.table, result.profiles, result.evidence.rows
    if len(rows) < whole.rows <= LISTED_ROWS:
        return View(result, solution.method, solution.profiles, solution.labels, whole.rows, flag)
    wanted = {*columns.leading_columns(whole, _COLUMNS_OF_OTHERS), *list(whole.amounts)[:2]}
    wanted |= {outcome.summary.name for outcome in result.outcomes.values()}
    kept = {name: column for name, column in table.columns.items() if name in wanted}
    # The sample was drawn by weight, so it needs none.
    sample = replace(table, frame=table.frame[list(kept)][rows], columns=kept, weighted_by=None)
    used = [c for c in result.used if c in kept]
    profiles = profile_clusters(
        sample, solution.sample_labels, used, seed=result.options.seed, with_rules=False
    )
    profiles = with_typical_rows(profiles, rows.__getitem__)
    amounts = {name: profiles.amounts[name] for name in whole.amounts if name in profiles.amounts}
    labels = np.full(table.n_rows, -1, np.int16)
    labels[rows] = solution.sample_labels
    profiles = replace(profiles, amounts=amounts, captions=whole.captions)
    return View(result, solution.method, profiles, labels, len(rows), flag)
