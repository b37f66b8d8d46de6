"""Everything that an analysis found. Plots and the report read this and nothing else."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from covey.analysis import edits
from covey.analysis.candidates import Candidates
from covey.analysis.evidence import Candidate, Evidence, Lazy
from covey.analysis.methods import Method
from covey.analysis.model import Model
from covey.analysis.options import Options
from covey.analysis.solution import Solution
from covey.analysis.source import Distributed
from covey.analysis.validation import Judgement
from covey.explain.known import KnownComparison
from covey.explain.members import members
from covey.explain.outcomes import Outcome, outcomes
from covey.explain.profiles import Profiles
from covey.tables.table import Table
from covey.text import Decision, InputError, Message, in_own_language, say
from covey.text.wording import run_on


@dataclass(frozen=True, eq=False)
class Alternative:
    """The best partition into `k` clusters. Its `result`, which asking for it gives too, is made when first used."""

    candidate: Candidate
    is_shown: bool  # whether the table has few enough rows for a report to make that result
    sample_labels: np.ndarray = field(repr=False)  # of the candidate, in numbers of its own
    _result: "Lazy[Result]" = field(repr=False)
    _brief: "Lazy[Result]" = field(repr=False)

    @property
    def method(self) -> str:
        return self.candidate.method

    @property
    def k(self) -> int:
        return self.candidate.k

    @property
    def result(self) -> "Result":
        return self._result.value

    @property
    def brief(self) -> "Result":
        """The same at less cost, for a report: without rules or a baseline, and with only the leading columns."""
        return self._brief.value

    @property
    def labels(self) -> np.ndarray:
        return self.brief.labels

    @property
    def profiles(self) -> Profiles:
        return self.result.profiles

    @property
    def stability(self) -> np.ndarray:
        return self.brief.evidence.stability


class OtherGoal(NamedTuple):
    """The `solution` that the other `goal` gives, with its `verdict`. It may be the `same` as the result."""

    goal: str
    verdict: str
    solution: Alternative
    same: bool

    @property
    def is_offered(self) -> bool:
        """Whether it is worth a look: it has other clusters, and they are not groups without evidence."""
        return not self.same and (self.goal, self.verdict) != ("groups", "none")

    @property
    def summary(self) -> Message:
        """What the other goal gives, in a sentence."""
        if (self.goal, self.verdict) == ("groups", "none"):
            return Message("other_goal.no_groups")
        kind = "same" if self.same else "segments" if self.goal == "segments" else self.verdict
        return Message(f"other_goal.{kind}", goal=self.goal, k=self.solution.k)


class Stages(NamedTuple):
    """What a result was made from, and what another k or another name goes on from."""

    candidates: Candidates
    solution: Solution
    judgement: Judgement


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The chosen clusters, with one entry per input row in each row array.

    If the input was partitioned, the row arrays are lazy Dask arrays, and `table` is a sample.
    """

    table: Table
    source: Path | None  # the file that it came from
    path: str | None  # the same, as the user wrote it
    used: list[str]  # the columns that were clustered on
    labels: np.ndarray  # -1 is noise, or a removed outlier
    confidence: np.ndarray  # from 0 (on a boundary) to 1
    outliers: np.ndarray  # a mask
    memberships: np.ndarray | None  # rows x clusters, from mixture, latent, fuzzy and overlapping methods
    goal: str  # "groups" or "segments"
    k: int
    method: str  # as `--method` takes it
    verdict: str  # "clear", "weak" or "none"
    profiles: Profiles
    candidates: list[Candidate]  # every partition tried: the chosen one, then the rest by falling score
    evidence: Evidence
    solutions: dict[int, Alternative]  # for k from 2 to 10, and the chosen k
    known: KnownComparison | None
    decisions: list[Decision]
    options: Options
    model: Model
    n_outliers: int
    distributed: Distributed | None
    stages: Stages
    _alternative_k: Lazy[int]
    _other_goal: Lazy[OtherGoal | None]

    @property
    def algorithm(self) -> Method:
        """The record of the method."""
        return self.stages.solution.partition.method

    @property
    @in_own_language
    def method_title(self) -> str:
        """The method in words, such as "Gaussian mixture"."""
        return str(self.algorithm.title)

    @property
    @in_own_language
    def headline(self) -> str:
        """The verdict as one plain sentence."""
        return str(self.stages.judgement.headline)

    @property
    @in_own_language
    def reason(self) -> str:
        """Why this method and k won, and what came second."""
        return run_on(map(str, [*self.stages.judgement.reasons, *self.stages.judgement.warnings]))

    @property
    @in_own_language
    def warning(self) -> str:
        """The end of the reason, if a reader must see it beside the verdict."""
        return run_on(map(str, self.stages.judgement.warnings))

    @property
    def alternative(self) -> Alternative | None:
        """A stable one of the `solutions` that is coarser or finer than these groups."""
        return self.solutions.get(self._alternative_k.value)

    @property
    def other_goal(self) -> OtherGoal | None:
        """What the other goal gives. There is none for one cluster, or if the method sets k by itself."""
        return self._other_goal.value

    @property
    def command(self) -> str:
        """The command, or the Python call, that repeats the run."""
        return self.options.command(self.path)

    @property
    def reproduced(self) -> float | None:
        """If the clusters were given as `labels`, the share of held-out rows to which the model gives their own."""
        own = self.stages.solution.reproduced
        return own.share(self.stages.solution.labels) if own else None

    @property
    def matches(self) -> dict[int, int] | None:
        """With `like`, the earlier cluster that each matches. Those that it leaves out are new."""
        earlier = dict(self.options.edits).get("like")
        return earlier and {
            now: one.cluster for now, one in edits.matches(self.stages.solution, earlier).items()
        }

    @property
    def lang(self) -> str:
        """The language of everything that it says: "en" or "zh"."""
        return self.model.lang

    @property
    def outcomes(self) -> dict[str, Outcome]:
        """Each cluster's rate or mean of every outcome, and of a known column of two groups."""
        return outcomes(self.profiles, self.options.outcome or (), self.options.known)

    @property
    @in_own_language
    def members(self) -> dict[int, list[str]]:
        """The ids of each cluster's rows, or else their numbers from 1."""
        if self.table.n_rows < self.profiles.rows:
            raise InputError(say("refusal.members_in_parts"))
        return members(self.table, self.on_table().labels)

    @property
    def labelled_name(self) -> str:
        """Where the saved results have the labelled rows."""
        return "clusters.csv" if self.distributed is None else "clusters/"

    def on_table(self) -> "Result":
        """The same findings, with the row arrays and the typical rows as they are in `table`."""
        if self.distributed is None or isinstance(self.labels, np.ndarray):
            return self
        profiles = self.profiles.with_typical_rows(self.distributed.positions.searchsorted)
        return replace(self, **self.stages.solution.clusters.held._asdict(), profiles=profiles)

    def predict(self, table: Any, force: bool = False, **reading: Any) -> np.ndarray:
        """The cluster of each row of a new table, as `Model.predict` gives it."""
        return self.model.predict(table, force, **reading)
