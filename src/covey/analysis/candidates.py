"""Fit candidate partitions, and choose the best for each k and the best of all (steps 5 to 7)."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from covey.analysis.final_fit import Partition, Solution
from covey.analysis.methods import METHODS, Method, pool
from covey.analysis.methods.density import absorb_noise
from covey.analysis.options import Options
from covey.analysis.sample import Sample
from covey.cluster.base import TooFewDistinctError, count_distinct, number_by_first_row
from covey.engine.threads import map_tasks
from covey.selection import score
from covey.selection.constants import (
    ALIKE,
    BACKING,
    DEEP,
    IMPROVEMENT,
    MOST_K,
    NEAR_EDGE,
    ROWS_A_CLUSTER,
    SEGMENT_KS,
    SMALLEST_SEGMENT,
    TRUSTED_MODEL,
    TWIN_BAR,
    USUAL_KS,
    WIDENING,
)
from covey.selection.gaps import Gaps
from covey.selection.gaps.steps import telling_column
from covey.selection.score import Measures
from covey.selection.verdict import are_apart, are_real
from covey.text import Message


class Recipe(NamedTuple):
    """A method, and the parameters that make it one kind of candidate."""

    method: Method
    variant: Mapping[str, Any]

    def fit(self, sample: Sample, k: int) -> Partition:
        """Both goals try some of the same candidates, so each is kept."""
        own = sample.using(self.variant)
        key = self.method.fit, str(self.variant), k
        return sample.shared(key, lambda: Partition(self.method, k, own, self.method.fit(own, k)))


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate partition, and what it shows on the sample."""

    recipe: Recipe
    partition: Partition
    measures: Measures

    @property
    def method(self) -> Method:
        return self.partition.method

    @property
    def k(self) -> int:
        return len(self.measures.sizes)

    @property
    def gaps(self) -> Gaps:
        return self.measures.gaps

    @property
    def smallest(self) -> float:
        return float(self.measures.sizes.min() / len(self.measures.labels))

    @property
    def name(self) -> Message:
        return Message("reason.candidate", method=self.method.title, k=self.k)


@dataclass(frozen=True, eq=False)
class Search:
    """The `trials` of some `methods` on a sample. The user allows `ks` clusters, or else any number."""

    sample: Sample
    methods: Sequence[str]
    ks: Sequence[int] | None
    trials: list[Trial]
    widest_gaps: Trial  # of the trials that the user's k had no say in
    goal: ClassVar[str] = "groups"

    @cached_property
    def has_gaps(self) -> bool:
        """Whether rows lie apart in the columns of measurements. Between levels they always do."""
        best = self.widest_gaps
        if best.measures.has_strays or not are_real(best.gaps):
            return False
        tests = self.sample.tests_in(self.sample.measurements)
        return tests is not None and are_real(tests.gaps(best.measures.labels))

    @cached_property
    def has_mixture(self) -> bool:
        """Whether a model explains the table by groups that the twins could not have."""
        trials = [one for one in self.trials if one.partition.asked in USUAL_KS]
        trust = score.best_model([one.partition.fit.likelihood for one in trials])
        is_trusted = bool(trust.max(initial=0) > TRUSTED_MODEL)
        return is_trusted and self.sample.is_mixture(trials[trust.argmax()].measures.labels)

    @property
    def groups(self) -> "Search":
        """The search that says whether the table has groups."""
        return self

    @cached_property
    def has_groups(self) -> bool:
        return self.sample.twins.strength > TWIN_BAR or self.has_gaps or self.has_mixture

    def parts(self, measures: Measures) -> bool:
        """Whether deep gaps part these clusters, and some are left without the column that tells them best."""
        if not are_apart(measures):
            return False
        if (telling := telling_column(self.sample.levels, measures.labels)) is None:
            return True
        tests = self.sample.tests_in(set(self.sample.sources.tolist()) - {telling})
        return tests is not None and tests.gaps(measures.labels).gain > 0

    def backs(self, measures: Measures) -> bool:
        """Whether a search among other rows would come to these clusters too.

        A choice fails to come back if it won a near tie, or if it rests on a lucky fit, which the other methods did
        not find. Both show without a second search, which would double the time.
        """
        agreement = score.agreements([measures, *(trial.measures for trial in self.trials)])[0, 1:]
        finders = {one.method.name for one, own in zip(self.trials, agreement, strict=True) if own >= ALIKE}
        # Deep gaps count as one more method that found them.
        share = (len(finders) + (measures.depth >= DEEP)) / len(self.methods)
        support = self.contest.support(self._scores, self.ks, agreement)
        return any(share > of_methods and support >= least for of_methods, least in BACKING)

    @cached_property
    def agreement(self) -> np.ndarray:
        return score.agreements([trial.measures for trial in self.trials])

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        measures = [trial.measures for trial in self.trials]
        models = [trial.partition.fit.likelihood for trial in self.trials]
        return score.features(measures, models, self.agreement, self.sample.blurred.shape[1])

    @cached_property
    def _scores(self) -> np.ndarray:
        return score.scores(self.features)

    @cached_property
    def scores(self) -> dict[Trial, float]:
        return dict(zip(self.trials, self._scores.tolist(), strict=True))

    @cached_property
    def contest(self) -> score.Contest:
        """Without evidence of groups, those that are few and large enough to act on go first."""
        k, faults = np.array([(one.k, 2 * one.measures.has_strays) for one in self.trials]).T
        if not self.has_groups:
            faults += [one.smallest < SMALLEST_SEGMENT or one.k > SEGMENT_KS[-1] for one in self.trials]
        return score.Contest(self.agreement, k, faults)

    @cached_property
    def solutions(self) -> dict[int, Trial]:
        """The best trial for each k that was tried. It does not depend on the k that was asked for."""
        return {k: self.trials[at] for k, at in self.contest.best_by_k(self._scores).items()}

    @cached_property
    def chosen(self) -> Trial:
        """The best of the solutions that the user allows. If the methods fell short of those, of what they gave."""
        ks = self.ks
        if ks and self.solutions.keys().isdisjoint(ks):
            ks = [trial.k for trial in self.trials if trial.partition.asked in ks]
        return self.trials[self.contest.best(self._scores, ks)]

    @cached_property
    def listed(self) -> list[Trial]:
        """The chosen trial and then the others by falling score, without repeats or those that divide nothing."""
        others = sorted((one for one in self.trials if one.k > 1), key=lambda one: -self.scores[one])
        distinct: dict[Hashable, Trial] = {}
        for trial in (self.chosen, *others):
            distinct.setdefault((trial.method.name, id(trial.measures)), trial)
        return list(distinct.values())

    @cached_property
    def unasked(self) -> "Search":
        """The same, as if the user had given no k."""
        return self if self.ks is None else replace(self, ks=None)

    @property
    def sweep(self) -> dict[int, Trial]:
        """The first method's trials, by the k that it was asked for."""
        own = {one.partition.asked: one for one in self.trials if one.method.name == self.methods[0]}
        return dict(sorted(own.items()))

    def of_solution(self, solution: Solution) -> "Search":
        """The search whose only trial is a fit to more rows, as it labels those of the sample."""
        measures = measure(self.sample, solution.clusters.held.labels[self.sample.rows])
        trial = Trial(self.chosen.recipe, solution.partition, measures)
        return Search(self.sample, self.methods, self.ks, [trial], trial)


def search(sample: Sample, options: Options) -> Search:
    """Try the user's method, or else the pool, for the usual k, for more while that pays, and for the user's."""
    is_auto = options.method == "auto"
    names = pool(sample) if is_auto else [options.method]
    methods, trials = [METHODS[name] for name in names], Trials(sample, options.ks)
    recipes = [Recipe(one, variant) for one in methods for variant in (one.variants if is_auto else [{}])]
    if methods[0].takes_k:
        trials.add(trials.usual, recipes)
        if is_auto:
            trials.widen([Recipe(one, one.variants[0]) for one in methods if not one.is_slow])
        elif not trials.asked:
            trials.widen(recipes)
    widest_gaps = trials.widest_gaps
    trials.add(trials.asked or [1] * (widest_gaps is None), recipes)
    return trials.search(names, widest_gaps)


def measure(sample: Sample, labels: np.ndarray) -> Measures:
    """Measure a partition of the sample, with noise in the nearest cluster. Methods often agree, so it is kept."""
    labels = number_by_first_row(absorb_noise(sample.space, labels) if labels.min() < 0 else labels)
    labels = labels.astype(np.int16)
    return sample.shared(labels.tobytes(), lambda: score.measure(labels, sample.tests))


class Trials:
    """The trials that have been `made` on a sample, which has enough distinct rows for the `usual` and `asked` k."""

    def __init__(self, sample: Sample, ks: Sequence[int] | None) -> None:
        distinct, n = count_distinct(sample.matrix, max(MOST_K, *(ks or [0]))), sample.n
        self.sample, self.asked = sample, ks and [k for k in ks if k <= distinct]
        self.usual = range(2, max(2, min(USUAL_KS[-1], distinct, n // 2)) + 1)
        self.most = max(2, min(MOST_K, distinct, max(n // ROWS_A_CLUSTER, min(4, n // 3))))
        self.made: list[Trial] = []

    @property
    def widest_gaps(self) -> Trial | None:
        return max(self.made, key=lambda one: (not one.measures.has_strays, one.gaps.net), default=None)

    def search(self, methods: Sequence[str], widest_gaps: Trial | None) -> Search:
        in_order = sorted(self.made, key=lambda trial: methods.index(trial.method.name))
        return Search(self.sample, methods, self.asked, in_order, widest_gaps or self.made[0])

    def widen(self, recipes: Sequence[Recipe]) -> None:
        """Try larger k, in growing steps, while gaps are being added. Then fill in around the widest."""
        edge = USUAL_KS[-1]
        while edge < self.most and self._improving(edge):
            steps = np.geomspace(edge, min(self.most, WIDENING * edge), 4)[1:].round().astype(int).tolist()
            self.add(steps, recipes)
            edge = steps[-1]
        while (best := self.widest_gaps) and self.add(
            range(max(best.k - 2, USUAL_KS.stop), min(best.k + 2, self.most) + 1), recipes
        ):
            pass

    def _improving(self, edge: int) -> bool:
        near = [trial.gaps for trial in self.made if trial.k >= NEAR_EDGE * edge]
        before = [trial.gaps for trial in self.made if trial.k < NEAR_EDGE * edge]
        gain, net = max((one.gain for one in before), default=0), max((one.net for one in before), default=0)
        return any(one.gain > max(IMPROVEMENT * gain, one.loss / 2) or one.net > max(net, 0) for one in near)

    def add(self, ks: Iterable[int], recipes: Sequence[Recipe]) -> bool:
        """Fit each k that is new, and say whether any was. The first recipe must manage the least that will do."""
        new = sorted(set(ks) - {trial.partition.asked for trial in self.made})

        def fit_all(k: int) -> list[Trial]:
            made = []
            for recipe in recipes:
                try:
                    partition = recipe.fit(self.sample, k)
                except TooFewDistinctError:
                    # A method's own distance may tell fewer rows apart than the matrix.
                    if recipe is recipes[0] and k <= min(self.asked or [2]):
                        raise
                else:
                    made.append(Trial(recipe, partition, measure(self.sample, partition.fit.labels)))
            return made

        if new and not self.made:  # the first k builds what the others share, and so is given all threads
            self.made, new = fit_all(new[0]), new[1:]
        found = map_tasks(fit_all, new[::-1], self.sample.n_jobs, Message("progress.candidates"))
        self.made += [trial for trials in found[::-1] for trial in trials]
        return any(found)
