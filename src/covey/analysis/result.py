"""Everything that an analysis found. Plots and the report read this and nothing else."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from covey.analysis.option_checks import checked_names
from covey.engine.blas import one_blas_thread
from covey.explain.members import members
from covey.explain.outcomes import Outcome, outcomes
from covey.text import InputError, Message, chosen_language, in_language, in_own_language, say

if TYPE_CHECKING:
    from covey.analysis.distributed.labelling import Labelling
    from covey.analysis.model import Labelled, Model
    from covey.analysis.options import Options
    from covey.analysis.source import Clusters
    from covey.explain.known import KnownComparison
    from covey.explain.profiles import Profiles
    from covey.selection.results import KChoice
    from covey.tables.table import Table
    from covey.text import Decision

Value = TypeVar("Value")


class Lazy(Generic[Value]):
    """A value that is worked out when it is first used. A pickle holds the value, and not the way to it."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make, self._lang = make, chosen_language()

    @cached_property
    def value(self) -> Value:
        with one_blas_thread(), in_language(self._lang):
            return self._make()

    def __getstate__(self) -> dict[str, Value]:
        return {"value": self.value}


@dataclass(frozen=True)
class Candidate:
    """One partition that was tried.

    `score` weighs the evidence for it against the other candidates: higher is better. `depth` is how empty its
    weakest boundary is, from 0 (as crowded as the clusters beside it) to 1 (no rows at all). `smallest` is its
    smallest cluster's share. A mixture or latent classes have a `bic`, for which lower is better. Segments have
    the share of the variance that they have `explained`, and their score is that less a cost for each.
    """

    method: str
    k: int
    score: float
    depth: float
    smallest: float
    bic: float | None = None
    explained: float | None = None


@dataclass(frozen=True)
class Evidence:
    """What the verdict rests on, measured on the table's `rows` (all of them, or a seeded sample)."""

    rows: np.ndarray
    points: np.ndarray  # those rows as the methods saw them: scaled numbers, then category indicators
    stability: np.ndarray  # bootstrap Jaccard, one for each cluster
    separation: np.ndarray  # depth of each cluster's weakest boundary, from 0 to 1
    # How much tighter than its twins without groups the table clusters, in standard errors: for this table,
    # for each twin, and the least that counts as real.
    strength: float
    simulated: np.ndarray
    threshold: float
    gap_strength: float | None  # that of the widest gap between rows, if one is beyond chance
    is_sample: bool  # whether the rows were drawn at random, and are not just the ordinary, distinct ones
    _silhouettes: Lazy[np.ndarray] = field(repr=False)
    _sweep: Lazy[KChoice | None] = field(repr=False)
    _tree: Lazy[np.ndarray] = field(repr=False)

    @property
    def silhouettes(self) -> np.ndarray:
        """One for each of the `rows`, NaN for noise."""
        return self._silhouettes.value

    @property
    def sweep(self) -> KChoice | None:
        """The classic indices and their vote over k, where several k were tried."""
        return self._sweep.value

    @property
    def tree(self) -> np.ndarray:
        """A SciPy linkage matrix over the `rows`: the method's own, or else a standard one."""
        return self._tree.value


class Worked(NamedTuple):
    """A solution's clusters among all the rows, and the stability of each."""

    clusters: Clusters
    stability: np.ndarray


@dataclass(frozen=True, eq=False)
class Alternative:
    """The best partition into `k` clusters, which asking for that k gives too. It is worked out when first used."""

    candidate: Candidate
    sample_labels: np.ndarray = field(repr=False)  # for `Evidence.rows`, at no cost
    _worked: Any = field(repr=False)  # a `Worked`, or what gives the same on demand
    _place: Callable[[int], Any] | None = field(default=None, repr=False)

    @property
    def method(self) -> str:
        return self.candidate.method

    @property
    def k(self) -> int:
        return self.candidate.k

    @property
    def labels(self) -> np.ndarray:
        return self._clusters.found.labels

    @property
    def profiles(self) -> Profiles:
        return self._clusters.profiles

    @property
    def stability(self) -> np.ndarray:
        return self._worked.stability

    def with_profiles(self, profiles: Profiles) -> Alternative:
        """The same clusters under other names."""
        return replace(
            self, _worked=Worked(self._worked.clusters._replace(profiles=profiles), self.stability)
        )

    def on_table(self, place: Callable[[int], Any]) -> Alternative:
        """The same, with the labels and typical rows of the sample of a table beyond memory."""
        return replace(self, _place=place)

    @property
    def _clusters(self) -> Clusters:
        found = self._worked.clusters
        if self._place is None:
            return found
        return found._replace(found=found.held, profiles=with_typical_rows(found.profiles, self._place))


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


@dataclass(frozen=True)
class Distributed:
    """Of an input too large to hold: where the sample's rows are in it, and their results."""

    labelling: Labelling  # of all the rows
    positions: np.ndarray
    found: Labelled


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """The chosen clusters, numbered by falling size, with one entry per input row in each row array.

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
    method_title: str  # in words, such as "Gaussian mixture"
    verdict: str  # "clear", "weak" or "none"
    headline: str  # the verdict as one plain sentence
    reason: str  # why this method and k won, and what came second
    warning: str  # the part of the reason, if any, that a reader must see beside the verdict
    profiles: Profiles
    candidates: list[Candidate]  # every partition tried: the chosen one, then the rest by falling score
    evidence: Evidence
    solutions: dict[int, Alternative]  # for k from 2 to 10, and the chosen k
    _alternative_k: Lazy[int]
    _other_goal: Lazy[OtherGoal | None]
    known: KnownComparison | None
    decisions: list[Decision]
    options: Options
    model: Model
    n_outliers: int
    distributed: Distributed | None = None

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

    @in_own_language
    def rename(self, names: Mapping[int, str] | Sequence[str]) -> Self:
        """The same analysis with these names for some clusters, in its profiles, its model and all its files.

        >>> import covey
        >>> covey.analyze({"size": [1.1, 1.3, 1.2, 9.1, 9.4]}, k=2).rename({1: "Giants"}).profiles.names
        ['low size', 'Giants']
        """
        given = checked_names(names)
        if unknown := [cluster for cluster in given if cluster >= self.k]:
            raise InputError(say("refusal.no_such_cluster", cluster=unknown[0], last=self.k - 1))
        every = tuple(given.get(one.cluster, one.name) for one in self.profiles)
        if shared := [name for name in given.values() if every.count(name) > 1]:
            raise InputError(say("refusal.same_name", name=shared[0]))
        clusters = [replace(one, name=name) for one, name in zip(self.profiles, every, strict=True)]
        profiles = replace(self.profiles, clusters=clusters)
        return replace(
            self,
            profiles=profiles,
            solutions=self.solutions | {self.k: self.solutions[self.k].with_profiles(profiles)},
            model=replace(self.model, names=every),
            options=replace(self.options, names={**(self.options.names or {}), **given} or None),
        )

    @property
    def labelled_name(self) -> str:
        """Where the saved results have the labelled rows."""
        return "clusters.csv" if self.distributed is None else "clusters/"

    def on_table(self) -> Result:
        """The same findings, with the row arrays and the typical rows as they are in `table`."""
        if self.distributed is None or isinstance(self.labels, np.ndarray):
            return self
        place = self.distributed.positions.searchsorted
        solutions = {k: one.on_table(place) for k, one in self.solutions.items()}
        found = replace(
            self, **self.distributed.found._asdict(), profiles=with_typical_rows(self.profiles, place)
        )

        def other_on_table() -> OtherGoal | None:
            other = self.other_goal
            return other and other._replace(solution=other.solution.on_table(place))

        return replace(found, solutions=solutions, _other_goal=Lazy(other_on_table))

    def predict(self, table: Any, force: bool = False, **reading: Any) -> np.ndarray:
        """The cluster of each row of a new table, as `Model.predict` gives it."""
        return self.model.predict(table, force, **reading)


def with_typical_rows(profiles: Profiles, place: Callable[[int], Any]) -> Profiles:
    """The same profiles, with each typical row at another position."""
    clusters = [replace(one, typical_row=int(place(one.typical_row))) for one in profiles]
    return replace(profiles, clusters=clusters)
