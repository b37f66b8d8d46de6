"""Fit candidate partitions, and choose the best for each k and the best of all (steps 5 to 7)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import ClassVar, NamedTuple, Self

import numpy as np

from covey.analysis.methods import METHODS, Method, pool
from covey.analysis.methods.density import absorb_noise
from covey.analysis.methods.fit import Fit
from covey.analysis.sample import Sample, shared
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
from covey.text import InputError, Message


class Variant(NamedTuple):
    """A method, with the parameters at some `position` among its variants, or with only the user's."""

    method: Method
    position: int | None = None


@dataclass(frozen=True, eq=False)
class Partition:
    """A method's `fit` to a `sample`, when it was `asked` for that many clusters."""

    method: Method
    asked: int
    sample: Sample
    fit: Fit
    _refits: dict[bytes, np.ndarray] = field(default_factory=dict)

    def again(self, rows: np.ndarray) -> np.ndarray:
        """The labels that the method gives to a resample: some `rows` of the sample."""
        if (key := rows.tobytes()) not in self._refits:
            self._refits[key] = self.refit(self.sample, rows, self.fit.labels)
        return self._refits[key]

    def refit(self, sample: Sample, rows: np.ndarray, *earlier: np.ndarray) -> np.ndarray:
        """The same for some rows of any sample. A fit may start from `earlier` labels of that."""
        settings = {**self.fit.settings, **self.sample.params}
        for name in {"min_cluster_size", "min_samples"} & set(settings):  # a resample holds 63% of the rows
            settings[name] = min(settings[name], max(2, round(0.63 * settings[name])))
        try:
            return self.method.fit(sample.take(rows, settings, *earlier), self.asked).labels
        except InputError:  # the method finds nothing in so few rows
            return np.full(len(rows), -1)


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate partition, and what it shows on the sample."""

    variant: Variant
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
    """The `trials` of some `variants` on a sample. The user allows `ks` clusters, or else any number."""

    sample: Sample
    variants: Sequence[Variant]
    trials: tuple[Trial, ...]
    ks: Sequence[int] | None = field(default=None, kw_only=True)
    free: "Search | None" = field(default=None, kw_only=True)  # the same before the user's k had a say
    least_share: float = field(default=0, kw_only=True)  # that the user wants of each cluster
    goal: ClassVar[str] = "groups"

    def adding(self, ks: Sequence[int], variants: Sequence[Variant] = ()) -> Self:
        """With trials for each k that is new. Unless some `variants` are named, the first must manage the least."""

        def fit_all(k: int) -> Iterator[Trial]:
            for variant in variants or self.variants:
                try:
                    yield _trial(self.sample, variant, k)
                except TooFewDistinctError:  # a method's own distance may tell fewer rows apart
                    if not variants and variant is self.variants[0] and k == ks[0]:
                        raise

        new = sorted(set(ks) - {trial.partition.asked for trial in self.trials}, reverse=True)
        found = map_tasks(lambda k: list(fit_all(k)), new, self.sample.n_jobs, Message("progress.candidates"))
        trials = chain(self.trials, *found[::-1])
        return replace(self, trials=tuple(sorted(trials, key=lambda one: self.methods.index(one.method))))

    def asking(self, ks: Sequence[int] | None) -> Self:
        """The same search, with the choice among these numbers of clusters."""
        if ks is None:
            return self
        distinct = count_distinct(self.sample.matrix, max(ks))
        return replace(self.adding(ks := [k for k in ks if k <= distinct]), ks=ks, free=self)

    @property
    def widest_gaps(self) -> Trial:
        by_k = sorted((self.free or self).trials, key=lambda one: one.partition.asked)
        return max(by_k, key=lambda one: (not one.measures.has_strays, one.gaps.net))

    @cached_property
    def methods(self) -> list[Method]:
        return list(dict.fromkeys(one.method for one in self.variants))

    @property
    def has_gaps(self) -> bool:
        return _shows_gaps(self.sample, self.widest_gaps)

    @property
    def has_mixture(self) -> bool:
        """Whether a model explains the table by groups that the twins could not have."""
        trials = [one for one in self.trials if one.partition.asked in USUAL_KS]
        trust = score.best_model([one.partition.fit.likelihood for one in trials])
        return bool(trust.max(initial=0) > TRUSTED_MODEL) and _is_mixture(self.sample, trials[trust.argmax()])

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
        tests = self.sample.tests_in(frozenset(self.sample.sources.tolist()) - {telling})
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

    @property
    def agreement(self) -> np.ndarray:
        return _agreement(self.sample, self.trials)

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
        distinct: dict[tuple[Method, bytes], Trial] = {}
        for trial in (self.chosen, *others):
            distinct.setdefault((trial.method, trial.measures.labels.tobytes()), trial)
        return list(distinct.values())

    @property
    def sweep(self) -> dict[int, Trial]:
        """The first method's trials, by the k that it was asked for."""
        own = {one.partition.asked: one for one in self.trials if one.method is self.methods[0]}
        return dict(sorted(own.items()))


def search(sample: Sample, method: str) -> Search:
    """Try the user's method, or else the pool, for the usual k, and for more while that pays."""
    variants = variants_of(pool(sample)) if method == "auto" else [Variant(METHODS[method])]
    return widened(usual_search(sample, variants))


def variants_of(methods: Iterable[Method]) -> list[Variant]:
    return [Variant(one, at) for one in methods for at in range(len(one.variants))]


def usual_search(sample: Sample, variants: Sequence[Variant]) -> Search:
    """For as many of the usual k as the sample has rows for."""
    last = max(2, min(count_distinct(sample.matrix, USUAL_KS[-1]), sample.n // 2))
    first, *ks = range(2, last + 1) if variants[0].method.takes_k else [1]
    # The first k builds what the others share, and so is given all threads.
    return Search(sample, variants, ()).adding([first]).adding(ks, variants)


def widened(found: Search) -> Search:
    """With larger k, in growing steps, while gaps are being added. Then it fills in around the widest."""
    sample, edge = found.sample, USUAL_KS[-1]
    most = min(count_distinct(sample.matrix, MOST_K), sample.n // ROWS_A_CLUSTER)
    most *= found.methods[0].takes_k
    quick = [one for one in found.variants if not (one.position or one.method.is_slow)] or found.variants
    while edge < most and _is_improving(found.trials, edge):
        steps = np.geomspace(edge, min(most, WIDENING * edge), 4)[1:].round().astype(int).tolist()
        found, edge = found.adding(steps, quick), steps[-1]
    while True:
        k = found.widest_gaps.k
        wider = found.adding(range(max(k - 2, USUAL_KS.stop), min(k + 2, most) + 1), quick)
        if wider.trials == found.trials:
            return found
        found = wider


def _is_improving(trials: Sequence[Trial], edge: int) -> bool:
    near = [trial.gaps for trial in trials if trial.k >= NEAR_EDGE * edge]
    before = [trial.gaps for trial in trials if trial.k < NEAR_EDGE * edge]
    gain, net = max((one.gain for one in before), default=0), max((one.net for one in before), default=0)
    return any(one.gain > max(IMPROVEMENT * gain, one.loss / 2) or one.net > max(net, 0) for one in near)


def measure(sample: Sample, labels: np.ndarray) -> Measures:
    """Measure a partition of the sample, with noise in the nearest cluster. Methods often agree, so it is kept."""
    labels = number_by_first_row(absorb_noise(sample.space, labels) if labels.min() < 0 else labels)
    return _measure(sample, labels.astype(np.int16).tobytes())


@shared
def _measure(sample: Sample, labels: bytes) -> Measures:
    return score.measure(np.frombuffer(labels, np.int16).copy(), sample.tests)


@shared
def _trial(sample: Sample, variant: Variant, k: int) -> Trial:
    """Both goals try some of the same candidates, so each is kept."""
    method, at = variant
    own = sample.using({} if at is None else method.variants[at])
    partition = Partition(method, k, own, method.fit(own, k))
    return Trial(variant, partition, measure(sample, partition.fit.labels))


@shared
def _agreement(sample: Sample, trials: tuple[Trial, ...]) -> np.ndarray:
    return score.agreements([trial.measures for trial in trials])


@shared
def _shows_gaps(sample: Sample, trial: Trial) -> bool:
    """Whether rows lie apart in the columns of measurements. Between levels they always do."""
    if trial.measures.has_strays or not are_real(trial.gaps):
        return False
    tests = sample.tests_in(frozenset(sample.measurements))
    return tests is not None and are_real(tests.gaps(trial.measures.labels))


@shared
def _is_mixture(sample: Sample, trial: Trial) -> bool:
    return sample.is_mixture(trial.measures.labels)
