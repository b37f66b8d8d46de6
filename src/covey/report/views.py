"""What the page shows of one solution: the chosen one, or another that the reader switches to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.analysis.result import Result
from covey.explain.members import members
from covey.explain.outcomes import Outcome
from covey.explain.profiles import Profile, Profiles
from covey.plots import columns, evidence, theme
from covey.plots.clustering import Legend
from covey.plots.projection import LABELLED_ROWS, Picture, scatter_figure, separating
from covey.plots.theme import Spec
from covey.report.cards import Card, make_cards
from covey.report.statistics import statistics
from covey.selection.results import RECOVERED
from covey.text.wording import text_width

LISTED_ROWS = 500
_LEADING_COLUMNS, _BOXES_OF_OTHERS = 16, 4
_BESIDE = 5  # up to this many clusters, the heat map leaves room for another figure
_BESIDE_WIDTH = 60  # and up to this many letters across its cells


@dataclass(frozen=True, eq=False)
class View:
    """The `result` of the analysis, or the one that another `flag` would give."""

    result: Result
    flag: str = ""

    def controls(self, profile: Profile) -> str:
        """What a cluster's card offers to do. A report offers nothing."""
        return ""

    @property
    def profiles(self) -> Profiles:
        return self.result.profiles

    @property
    def is_chosen(self) -> bool:
        return not self.flag

    @property
    def is_other_goal(self) -> bool:
        return self.flag.startswith("--goal")

    @property
    def are_segments(self) -> bool:
        """Whether its clusters were cut for use, and not found."""
        result = self.result
        return result.reproduced is None and (result.goal == "segments" or result.verdict == "none")

    @property
    def n_stable(self) -> int:
        return int(np.sum(self.result.evidence.stability > RECOVERED))

    @property
    def stability(self) -> Spec:
        return evidence.stability_figure(self.result.evidence.stability, Legend.named(self.profiles))

    @property
    def is_beside(self) -> bool:
        longest = max((text_width(text) for row in self.heat for text in row.texts), default=0)
        return len(self.profiles) <= _BESIDE and longest * (len(self.profiles) + 1) <= _BESIDE_WIDTH

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return list(self.result.outcomes.values())

    @cached_property
    def cards(self) -> list[Card]:
        result, found = self.result, self.result.evidence
        scores = {"stability": found.stability, "separation": found.separation}
        return make_cards(result.table, self.profiles, self.outcomes, result.model.rules, **scores)

    @cached_property
    def members(self) -> dict[int, list[str]]:
        """Each cluster's rows, if they are few enough to list."""
        return members(self.result.table, self.result.labels) if self.profiles.rows <= LISTED_ROWS else {}

    @property
    def members_first(self) -> bool:
        """Whether the list is the result, as it is of a few named rows."""
        return self.profiles.rows <= LABELLED_ROWS and self.result.table.row_ids is not None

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
        picture, legend = (
            replace(picture, labels=self.result.labels[picture.rows]),
            Legend.named(self.profiles),
        )
        outline = None if self.result.algorithm.is_free_form else "ellipse"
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
    shown = {k: one.brief for k, one in result.solutions.items() if one.is_shown and k != result.k}
    views: dict[int | str, View] = {
        k: View(one.on_table(), f"--k {k}") for k, one in shown.items() if one.k == k
    }
    if (other := result.other_goal) and other.is_offered and other.solution.is_shown:
        views[other.goal] = View(other.solution.brief.on_table(), f"--goal {other.goal}")
    return views
