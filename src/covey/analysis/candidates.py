"""Fit candidate partitions, and choose the best for each k and the best of all (steps 5 to 7)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.analysis.final_fit import Partition, Solution
from covey.analysis.methods import METHODS, pool
from covey.analysis.methods.density import absorb_noise
from covey.analysis.options import Options
from covey.analysis.sample import Sample
from covey.cluster.base import TooFewDistinctError, count_distinct, number_by_first_row
from covey.engine.threads import map_tasks
from covey.selection import score
from covey.selection.constants import SMALLEST_SLICE, TWIN_BAR
from covey.selection.gaps import Gaps
from covey.selection.score import Measures
from covey.selection.verdict import are_real
from covey.text import Message

USUAL_KS = range(2, 11)
MOST_K, MOST_SEGMENTS = 100, 8  # that are tried unasked, and that people can still tell apart and act on
_ROWS_PER_CLUSTER = 8  # on average, at the largest k that is tried unasked
_NEAR_EDGE = 0.8
_ROWS_FOR_THREE = 500  # with so many, two halves are surely no groups, and say no more than a median does


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate partition, and what it shows on the sample."""

    partition: Partition
    measures: Measures

    @property
    def method(self) -> str:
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
        return Message("reason.candidate", method=METHODS[self.method].title, k=self.k)


@dataclass(frozen=True, eq=False)
class Search:
    """The `trials` of some `methods` on a sample. The user allows `ks` clusters, or else any number."""

    sample: Sample
    methods: Sequence[str]
    ks: Sequence[int] | None
    trials: list[Trial]
    widest_gaps: Trial  # of the trials that the user's k had no say in

    @cached_property
    def has_gaps(self) -> bool:
        """Whether rows lie apart in the columns of measurements. Between levels they always do."""
        best = self.widest_gaps
        if best.measures.has_strays or not are_real(best.gaps):
            return False
        tests = self.sample.tests_of_measurements
        return tests is not None and are_real(tests.gaps(best.measures.labels))

    @cached_property
    def has_groups(self) -> bool:
        return self.sample.twins.strength > TWIN_BAR or self.has_gaps

    @cached_property
    def agreement(self) -> np.ndarray:
        return score.agreements([trial.measures for trial in self.trials])

    @cached_property
    def features(self) -> dict[str, np.ndarray]:
        measures = [trial.measures for trial in self.trials]
        models = [trial.partition.fit.likelihood for trial in self.trials]
        return score.features(measures, models, self.agreement, self.sample.blurred.shape[1])

    @cached_property
    def scores(self) -> dict[Trial, float]:
        return dict(zip(self.trials, score.scores(self.features).tolist(), strict=True))

    @cached_property
    def contest(self) -> score.Contest:
        """Without groups, only the plainest methods' slices compete, and those that one can act on go first."""
        k = np.array([trial.k for trial in self.trials])
        plain = {self.methods[0]}
        if self.sample.prepared.codes.size:
            plain |= {name for name in self.methods if METHODS[name].slices_categories}
        eligible = np.array([self.has_groups or trial.method in plain for trial in self.trials])
        # The graver a fault, the more it counts: more than all lesser ones together.
        faults = 4 * np.array([trial.measures.has_strays for trial in self.trials])
        if not self.has_groups:
            faults += 8 * np.array(
                [trial.measures.sizes.max() > 0.9 * self.sample.n for trial in self.trials]
            )
            faults += 2 * np.array([trial.smallest < SMALLEST_SLICE for trial in self.trials])
            faults += (k < 2 + (self.sample.n >= _ROWS_FOR_THREE)) | (k > MOST_SEGMENTS)
        return score.Contest(self.agreement, k, eligible, faults)

    @cached_property
    def solutions(self) -> dict[int, Trial]:
        """The best trial for each k that was tried. It does not depend on the k that was asked for."""
        scores = np.array(list(self.scores.values()))
        return {k: self.trials[at] for k, at in self.contest.best_by_k(scores).items()}

    @cached_property
    def chosen(self) -> Trial:
        """The best of the solutions that the user allows. If the methods fell short of those, of what they gave."""
        ks = self.ks
        if ks and self.solutions.keys().isdisjoint(ks):
            ks = [trial.k for trial in self.trials if trial.partition.asked in ks]
        return self.trials[self.contest.best(np.array(list(self.scores.values())), ks)]

    @property
    def sweep(self) -> dict[int, Trial]:
        """The first method's trials, by the k that it was asked for."""
        own = {one.partition.asked: one for one in self.trials if one.method == self.methods[0]}
        return dict(sorted(own.items()))

    def of_solution(self, solution: Solution) -> "Search":
        """The search whose only trial is a fit to more rows, as it labels those of the sample."""
        measures = measure(self.sample, solution.clusters.held.labels[self.sample.rows])
        trial = Trial(solution.partition, measures)
        return Search(self.sample, self.methods, self.ks, [trial], trial)


def search(sample: Sample, options: Options) -> Search:
    """Try the user's method, or else the pool, for the usual k, for more while that pays, and for the user's."""
    is_auto = options.method == "auto"
    methods = pool(sample) if is_auto else [options.method]
    distinct = count_distinct(sample.matrix, max(MOST_K, *(options.ks or [0])))
    asked = options.ks and [k for k in options.ks if k <= distinct]
    trials = _Trials(sample, methods, is_auto, min(asked or [2]))
    most = max(2, min(MOST_K, distinct, max(sample.n // _ROWS_PER_CLUSTER, min(4, sample.n // 3))))
    if METHODS[methods[0]].takes_k:
        trials.add(range(2, max(2, min(USUAL_KS[-1], distinct, sample.n // 2)) + 1))
        if is_auto or not asked:
            trials.widen(most)
    widest_gaps = trials.widest_gaps
    trials.add(asked or [1] * (widest_gaps is None))
    in_order = sorted(trials.made, key=lambda trial: methods.index(trial.method))
    return Search(sample, methods, asked, in_order, widest_gaps or trials.made[0])


def measure(sample: Sample, labels: np.ndarray) -> Measures:
    """Measure a partition of the sample, with noise in the nearest cluster. Methods often agree, so it is kept."""
    labels = number_by_first_row(absorb_noise(sample.space, labels) if labels.min() < 0 else labels)
    labels = labels.astype(np.int16)
    return sample.shared(labels.tobytes(), lambda: score.measure(labels, sample.tests))


class _Trials:
    """The trials that have been `made`. The first method must manage the `least` k that will do."""

    def __init__(self, sample: Sample, methods: Sequence[str], in_variants: bool, least: int) -> None:
        self.sample, self.methods, self.in_variants, self.least = sample, methods, in_variants, least
        self.made: list[Trial] = []

    @property
    def widest_gaps(self) -> Trial | None:
        return max(self.made, key=lambda one: (not one.measures.has_strays, one.gaps.net), default=None)

    def widen(self, most: int) -> None:
        """Try larger k, in growing steps, while gaps are being added. Then fill in around the widest."""
        edge = USUAL_KS[-1]
        while edge < most and self._improving(edge):
            steps = np.geomspace(edge, min(most, 1.6 * edge), 4)[1:].round().astype(int).tolist()
            self.add(steps, quickly=True)
            edge = steps[-1]
        while (best := self.widest_gaps) and self.add(
            range(max(best.k - 2, USUAL_KS.stop), min(best.k + 2, most) + 1), quickly=True
        ):
            pass

    def _improving(self, edge: int) -> bool:
        near = [trial.gaps for trial in self.made if trial.k >= _NEAR_EDGE * edge]
        before = [trial.gaps for trial in self.made if trial.k < _NEAR_EDGE * edge]
        gain, net = max((one.gain for one in before), default=0), max((one.net for one in before), default=0)
        return any(one.gain > max(1.05 * gain, one.loss / 2) or one.net > max(net, 0) for one in near)

    def add(self, ks: Iterable[int], quickly: bool = False) -> bool:
        """Fit every variant, or the quick methods' first, for each k that is new, and say whether any was."""
        new = sorted(set(ks) - {trial.partition.asked for trial in self.made})
        methods = [name for name in self.methods if not (quickly and METHODS[name].is_slow)] or self.methods
        variants = [
            (name, variant)
            for name in methods
            for variant in (METHODS[name].variants[: 1 if quickly else None] if self.in_variants else [{}])
        ]

        def fit_all(k: int) -> list[Trial]:
            return [trial for variant in variants if (trial := self._trial(*variant, k))]

        if new and not self.made:  # the first k builds what the others share, and so is given all threads
            self.made, new = fit_all(new[0]), new[1:]
        found = map_tasks(fit_all, new[::-1], self.sample.n_jobs, Message("progress.candidates"))
        self.made += [trial for trials in found[::-1] for trial in trials]
        return any(found)

    def _trial(self, method: str, variant: Mapping[str, Any], k: int) -> Trial | None:
        sample = self.sample.using(variant)
        try:
            fit = METHODS[method].fit(sample, k)
        except TooFewDistinctError:  # a method's own distance may tell fewer rows apart than the matrix does
            if method == self.methods[0] and k <= self.least:
                raise
            return None
        return Trial(Partition(method, k, sample, fit), measure(self.sample, fit.labels))
