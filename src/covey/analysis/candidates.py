"""Fit candidate partitions, choose one by its gaps, and weigh the evidence for it (steps 5 to 7, and 11).

The pipeline uses `search`, `judge` and `cluster_stability`. Of a `Search` it reads only `chosen`, `has_gaps`,
`methods`, `sweep` and `alternative`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from covey.analysis.final_fit import Partition, Solution
from covey.analysis.methods import METHODS, pool
from covey.analysis.methods.density import absorb_noise
from covey.analysis.methods.fit import Fit
from covey.analysis.options import Options
from covey.analysis.result import Candidate, Evidence
from covey.analysis.sample import Sample
from covey.cluster.base import TooFewDistinctError, count_distinct, number_by_first_row
from covey.engine.threads import map_tasks
from covey.metrics import silhouettes
from covey.selection.gaps import Gaps, Terrain, least_share
from covey.selection.resampling import bootstrap_jaccard
from covey.selection.results import DISSOLVED, RECOVERED
from covey.selection.verdict import Chance, simulate, verdict
from covey.selection.vote import vote
from covey.text import Message, say

FIRST_KS = range(2, 11)
MOST_K = 100
_NEAR_EDGE = 0.8
_ROWS_PER_CLUSTER = 8  # on average, at the largest k that is tried unasked
_STRAY_ROWS = 5  # the fewest in any cluster
_SMALLEST_SLICE, _SMALLEST_ALTERNATIVE = 0.05, 0.02
_HANDICAP = 0.93  # methods that can draw any boundary fit chance gaps better, so they must win by a margin
_FEW, _RESAMPLES, _VOTING_ROWS = 5, 20, 2000
_CLOSE, _SHORTLIST, _MOST_REPEATED = 0.85, 4, 20
_MOST_SEGMENTS = 8  # that people can still tell apart and act on


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate partition, and its gaps."""

    method: str
    asked: int
    sample: Sample
    fit: Fit
    gaps: Gaps

    @property
    def partition(self) -> Partition:
        return Partition(self.method, self.asked, self.sample, self.fit)

    @property
    def name(self) -> Message:
        return Message("reason.candidate", method=METHODS[self.method].title, k=self.k)

    @cached_property
    def sizes(self) -> np.ndarray:
        counts = np.bincount(self.fit.labels[self.fit.labels >= 0])
        return counts[counts > 0]

    @property
    def k(self) -> int:
        return len(self.sizes)

    @property
    def smallest(self) -> float:
        return float(self.sizes.min(initial=len(self.fit.labels)) / len(self.fit.labels))

    @property
    def has_strays(self) -> bool:
        """Whether some cluster is only a few stray rows."""
        n = len(self.fit.labels)
        return (
            self.smallest * n < min(_STRAY_ROWS, n // 8)
            or self.sizes.max(initial=0) > (1 - least_share(n)) * n
        )


class Search:
    """The partitions of a sample's rows by several `methods`, for each of `ks` or for a range that widens.

    Given a `solution`, that is the only partition.
    """

    def __init__(
        self,
        sample: Sample,
        methods: Sequence[str],
        ks: Sequence[int] | None,
        solution: Solution | None = None,
    ) -> None:
        distinct = count_distinct(sample.matrix, max(MOST_K, *(ks or [0])))
        ks = ks and [k for k in ks if k <= distinct]
        self.sample, self.methods, self.ks = sample, methods, ks
        self.terrain = Terrain(sample.blurred)
        self.trials: list[Trial] = []
        self._gaps: dict[bytes, Gaps] = {}
        self._most = max(2, min(MOST_K, distinct, max(sample.n // _ROWS_PER_CLUSTER, min(4, sample.n // 3))))
        if solution is not None:
            self.trials = [Trial(*solution.partition, self.gaps(solution.clusters.held.labels[sample.rows]))]
        elif not METHODS[methods[0]].takes_k:
            self._try([1])
        elif ks is not None:
            self._try(ks)
        else:
            self._widen()

    def _widen(self) -> None:
        """Try larger k, in growing steps, while the best is near the edge. Then fill in around the best."""
        edge, most = FIRST_KS[-1], self._most
        self._try([k for k in FIRST_KS if k <= most])
        while edge < most and self._improving(edge):
            steps = np.geomspace(edge, min(most, 1.6 * edge), 4)[1:].round().astype(int).tolist()
            self._try(steps)
            edge = steps[-1]
        while self._try(
            [k for step in (-2, -1, 1, 2) if FIRST_KS[-1] < (k := self.ranked[0].k + step) <= most]
        ):
            pass

    def _improving(self, edge: int) -> bool:
        """Whether the best partition is near the largest k tried, or real gaps are still being added there."""
        near = [trial.gaps for trial in self.trials if trial.k >= _NEAR_EDGE * edge]
        before = max((trial.gaps.gain for trial in self.trials if trial.k < _NEAR_EDGE * edge), default=0)
        adding = any(gaps.gain > max(1.05 * before, gaps.loss / 2) for gaps in near)
        return adding or self.ranked[0].k >= _NEAR_EDGE * edge

    def _try(self, ks: Sequence[int]) -> bool:
        """Fit every method for each k that is new, and say whether any was."""
        new = sorted(set(ks) - {trial.asked for trial in self.trials})
        if new:  # the first k builds what the others share, and so is given all threads
            first = [self._trial(method, new[0]) for method in self.methods] if not self.trials else []
            rest = map_tasks(
                lambda k: [self._trial(method, k) for method in self.methods],
                new[bool(first) :][::-1],
                self.sample.n_jobs,
                Message("progress.candidates"),
            )
            self.trials += [*first, *(trial for trials in rest[::-1] for trial in trials)]
        return bool(new)

    def _trial(self, method: str, k: int) -> Trial:
        try:
            fit = METHODS[method].fit(self.sample, k)
        except TooFewDistinctError:  # a method's own distance may tell fewer rows apart than the matrix does
            if method == self.methods[0] and k <= min(self.ks or [2]):
                raise
            fit = self._trial(method, k - 1).fit
        return Trial(method, k, self.sample, fit, self.gaps(fit.labels))

    def gaps(self, labels: np.ndarray) -> Gaps:
        """The gaps of a partition of the sample's rows. Methods often agree, so the answers are kept."""
        labels = absorb_noise(self.sample.space, labels) if labels.min() < 0 else labels
        key = number_by_first_row(labels)
        if (gaps := self._gaps.get(key.tobytes())) is None:
            gaps = self._gaps[key.tobytes()] = self.terrain.gaps(key)
        return replace(gaps, depths=gaps.depths[key[np.unique(labels, return_index=True)[1]]])

    def merit(self, trial: Trial) -> float:
        """The score, after the handicap. With k fixed every candidate must cut somewhere, so loss is no guide."""
        gain = trial.gaps.gain * (
            1 if METHODS[trial.method].is_plain or len(self.methods) == 1 else _HANDICAP
        )
        return gain if self.ks is not None and len(self.ks) == 1 else gain - trial.gaps.loss

    @property
    def ranked(self) -> list[Trial]:
        """Every distinct partition with a k that was asked for, best first."""
        allowed = [trial for trial in self.trials if self.ks is None or trial.k in self.ks] or self.trials
        distinct = {(trial.method, trial.k, trial.gaps.score): trial for trial in allowed[::-1]}.values()
        return sorted(
            distinct,
            key=lambda trial: (trial.has_strays, -self.merit(trial), self.methods.index(trial.method)),
        )

    @cached_property
    def best(self) -> Trial:
        """Of the first few partitions that come back on resampling, the best once discounted by how well.

        The cells into which k-means chops one cloud of many dimensions show shallow valleys, but never recur.
        """
        distinct = {trial.gaps.score: trial for trial in self.ranked[::-1] if not trial.has_strays}.values()
        close: list[Trial] = []
        for trial in sorted(distinct, key=self.merit, reverse=True)[:_MOST_REPEATED]:
            if (
                self.merit(trial) <= (_CLOSE * self.merit(close[0]) if close else 0)
                or len(close) == _SHORTLIST
            ):
                break
            if self.recurrence(trial) >= DISSOLVED:
                close.append(trial)
        return max(
            close, key=lambda trial: self.merit(trial) * self.recurrence(trial), default=self.ranked[0]
        )

    def recurrence(self, trial: Trial) -> float:
        """The stability of the average row's cluster, on a few resamples."""
        return float(np.average(_stability(trial, trial.fit.labels, _FEW), weights=trial.sizes))

    @cached_property
    def chance(self) -> Chance:
        return simulate(self.sample.blurred, self.best.k, self.sample.seed)

    @property
    def has_gaps(self) -> bool:
        best = self.best
        return not (best.has_strays or self.chance.explains(best.gaps) or self.recurrence(best) < DISSOLVED)

    @cached_property
    def chosen(self) -> Trial:
        """The best partition, or slices where there are no gaps."""
        return self.best if self.has_gaps else self.slices()

    @property
    def sweep(self) -> list[Trial]:
        """The first method's trials, by k."""
        return sorted(
            (trial for trial in self.trials if trial.method == self.methods[0]), key=lambda t: t.asked
        )

    def slices(self) -> Trial:
        """The first method's most compact partition without a tiny cluster, for a table without gaps."""
        trials = [trial for trial in self.sweep if self.ks is not None or trial.asked <= _MOST_SEGMENTS]
        trials = [trial for trial in trials if trial.sizes.max(initial=0) <= 0.9 * self.sample.n] or trials
        trials = [trial for trial in trials if trial.smallest >= _SMALLEST_SLICE] or trials
        if len(trials) == 1:
            return trials[0]
        widths = silhouettes(self.sample.plain_space, [trial.fit.labels for trial in trials])
        return trials[np.nan_to_num(widths, nan=-1).mean(axis=1).argmax()]

    def sweep_for_indices(self) -> list[Trial]:
        """The first method's trials for the usual run of k, which the classic indices vote on."""
        if not METHODS[self.methods[0]].takes_k:
            return []
        ks = (
            self.ks
            if self.ks is not None and len(self.ks) > 1
            else range(2, min(FIRST_KS[-1], self._most) + 1)
        )
        tried = {trial.asked: trial for trial in self.sweep}
        return [
            *map_tasks(lambda k: tried.get(k) or self._trial(self.methods[0], k), [k for k in ks if k > 1])
        ]

    def alternative(self) -> Trial | None:
        """A stable solution at another level of detail: coarser if there are many clusters, or else finer."""
        chosen = self.chosen
        if chosen.k > 4:
            options = [t for t in self.ranked if 2 <= t.k <= min(chosen.k / 2, 4) and t.gaps.score > 0][:3]
        else:
            options = [t for t in self.sweep[::-1] if chosen.k < t.k <= _MOST_SEGMENTS]
        options = [
            trial for trial in options if trial.smallest >= _SMALLEST_ALTERNATIVE and not trial.has_strays
        ]
        return next((trial for trial in options if self._is_stable(trial)), None)

    def _is_stable(self, trial: Trial) -> bool:
        """Whether every cluster comes back. Most options fail at once, so a few resamples go first."""
        labels = number_by_first_row(trial.fit.labels)
        return all(_stability(trial, labels, count).min() >= RECOVERED for count in (_FEW, _RESAMPLES))


def _stability(trial: Trial, labels: np.ndarray, count: int) -> np.ndarray:
    """The mean Jaccard of each cluster in `labels`, when the trial is repeated on `count` resamples."""
    sample, settings = trial.sample, {**trial.fit.settings, **trial.sample.params}
    for name in {"min_cluster_size", "min_samples"} & set(settings):  # a resample holds only 63% of the rows
        settings[name] = min(settings[name], max(2, round(0.63 * settings[name])))

    def refit(rows: np.ndarray) -> np.ndarray:
        def fit() -> np.ndarray:
            return METHODS[trial.method].fit(sample.take(rows, settings), trial.asked).labels

        try:
            return sample.shared((trial, rows.tobytes()), fit)
        except ValueError:  # the resample has too few distinct rows, so it recovers nothing
            return np.full(len(rows), -1)

    return bootstrap_jaccard(labels, refit, count, sample.seed).jaccard


class Judgement(NamedTuple):
    """What the analysis concludes. A `warning` is the part of the `reason` that belongs beside the verdict."""

    verdict: str
    reason: str
    warning: str
    evidence: Evidence
    candidates: list[Candidate]


def search(sample: Sample, options: Options) -> Search:
    """Try the user's method, or else the pool."""
    return Search(sample, pool(sample) if options.method == "auto" else [options.method], options.ks)


def judge(found: Search, solution: Solution, options: Options) -> Judgement:
    """Measure the chosen candidate's final clusters on the sample, and give the verdict."""
    if not METHODS[
        found.chosen.method
    ].takes_k:  # it counts neighbours, and saw another density in the sample
        found = Search(found.sample, found.methods, found.ks, solution)
    chosen, held = found.chosen, solution.clusters.held.labels
    gaps, evidence = _evidence(found, solution)
    judged, warning = "none", ""
    if found.has_gaps:
        sizes = np.bincount(held + 1)[1:]
        judged = verdict(gaps, found.chance, sizes, evidence.separation, evidence.stability)
    if judged == "none" and (missed := _unrestricted(found.sample, options)):
        judged, warning = "weak", say("reason.missed", best=missed.name)
        evidence = replace(evidence, strength=missed.gaps.strength)
    candidates = [
        Candidate(one.method, one.k, one.gaps.score, float(one.gaps.depths.min()), one.smallest)
        for one in [chosen, *(trial for trial in found.ranked if trial is not chosen)]
    ]
    return Judgement(
        judged, " ".join(filter(None, [*_reason(found), warning])), warning, evidence, candidates
    )


def cluster_stability(found: Search, trial: Trial, solution: Solution) -> np.ndarray:
    """The bootstrap Jaccard of each cluster of a trial's solution."""
    labels = solution.clusters.held.labels[trial.sample.rows]
    jaccard = _stability(trial, labels, _RESAMPLES if trial.sample is found.sample else _FEW)
    return _for_each_cluster(jaccard, labels, solution)


def _evidence(found: Search, solution: Solution) -> tuple[Gaps, Evidence]:
    sample, chosen = found.sample, found.chosen
    labels = solution.clusters.held.labels[sample.rows]
    gaps, sweep = found.gaps(labels), {trial.asked: trial.fit.labels for trial in found.sweep_for_indices()}
    poll = partial(vote, sample_size=_VOTING_ROWS, random_state=sample.seed)
    usual_linkage = "average" if sample.space.coordinates is None else "ward"
    return gaps, Evidence(
        rows=sample.rows,
        points=sample.matrix,
        silhouettes=silhouettes(sample.plain_space, [labels])[0],
        stability=cluster_stability(found, chosen, solution),
        separation=_for_each_cluster(gaps.depths, labels, solution),
        strength=gaps.strength,
        simulated=found.chance.strengths,
        threshold=found.chance.threshold,
        sweep=poll(sample.plain_space, sweep) if len(sweep) > 1 else None,
        tree=sample.linkage(usual_linkage) if chosen.fit.tree is None else chosen.fit.tree,
    )


def _for_each_cluster(values: np.ndarray, labels: np.ndarray, solution: Solution) -> np.ndarray:
    """Values for the clusters that occur in a sample's `labels`, with 0 for any that it missed."""
    present, filled = np.unique(labels[labels >= 0]), np.zeros(len(solution.clusters.profiles))
    filled[present] = values[: len(present)]
    return filled


def _unrestricted(sample: Sample, options: Options) -> Trial | None:
    """The gaps that the user's method, metric or k hid, if any: a poor fit is no sign that a table has no groups."""
    if options.method == options.metric == "auto" and options.k is None:
        return None
    free = search(replace(sample, metric=None, params={}, metric_params={}), Options())
    return free.best if free.has_gaps else None


def _reason(found: Search) -> list[str]:
    """Why the chosen partition won, and what came second."""
    chosen, ranked, best = found.chosen, found.ranked, found.best
    tell = partial(say, count=len(ranked), chosen=chosen.name, method=METHODS[chosen.method].title)
    if not METHODS[chosen.method].takes_k:
        return [tell("reason.sets_k")]
    if found.ks == [1] or len(ranked) == 1:
        return [tell("reason.one_cluster" if found.ks == [1] else "reason.only")]
    if not found.has_gaps:
        fault = "chance" if found.chance.explains(best.gaps) else "strays" if best.has_strays else "dissolves"
        slices = (
            "plainest"
            if len(found.sweep) == 1
            else "tiny"
            if chosen.smallest < _SMALLEST_SLICE
            else "compact"
        )
        return [tell(f"reason.best_{fault}"), tell(f"reason.slices_{slices}")]
    others = [trial for trial in ranked if trial is not chosen]
    same = [trial for trial in others if trial.k == chosen.k and trial.gaps.score == chosen.gaps.score]
    second = next((trial for trial in others if trial not in same), None)
    return [
        tell("reason.won"),
        say("reason.same", methods=[METHODS[trial.method].title for trial in same]) if same else "",
        say(f"reason.second_{_shortfall(found, second)}", second=second.name) if second else "",
    ]


def _shortfall(found: Search, second: Trial) -> str:
    chosen = found.chosen
    if second.has_strays:
        return "strays"
    if found.merit(second) > found.merit(chosen):
        return "unstable"
    if second.gaps.loss > chosen.gaps.loss:
        return "dense"
    if second.gaps.gain > chosen.gaps.gain:
        return "freer"
    return "coarser" if second.k < chosen.k else "shallower"
