"""Fit candidate partitions, rank them by their gaps, and fall back on slices where there are no gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covey.analysis.methods import METHODS, Fit, absorb_noise
from covey.analysis.sample import Sample
from covey.cluster.base import TooFewDistinctError, count_distinct, number_by_first_row
from covey.engine.threads import map_tasks
from covey.metrics import silhouettes
from covey.selection.gaps import Gaps, Terrain, least_share
from covey.selection.resampling import bootstrap_jaccard
from covey.selection.results import DISSOLVED, RECOVERED
from covey.selection.verdict import Chance, simulate

FIRST_KS = range(2, 11)
MOST_K = 100
_NEAR_EDGE = 0.8
_ROWS_PER_CLUSTER = 8  # on average, at the largest k that is tried unasked
_STRAY_ROWS = 5  # the fewest in any cluster
_SMALLEST_SLICE, _SMALLEST_ALTERNATIVE = 0.05, 0.02
# Methods that can draw any boundary fit chance gaps better, so they must win by a margin.
_PLAIN_METHODS, _HANDICAP = ("kmeans", "kprototypes", "kmedoids", "mixture"), 0.93
FEW, RESAMPLES = 5, 20
_CLOSE, _SHORTLIST, _MOST_REPEATED = 0.85, 4, 20
_MOST_SEGMENTS = 8  # that people can still tell apart and act on


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's partition of a job's rows, when `asked` for that many clusters."""

    method: str
    asked: int
    job: Sample
    fit: Fit
    gaps: Gaps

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
    """The partitions of a job's rows by several `methods`, for each of `ks` or for a range that widens."""

    def __init__(self, job: Sample, methods: Sequence[str], ks: Sequence[int] | None) -> None:
        distinct = count_distinct(job.matrix, max(MOST_K, *(ks or [0])))
        ks = ks and [k for k in ks if k <= distinct]
        self.job, self.methods, self.ks = job, methods, ks
        self.terrain = Terrain(job.blurred)
        self.trials: list[Trial] = []
        self._gaps: dict[bytes, Gaps] = {}
        self._most = max(2, min(MOST_K, distinct, max(job.n // _ROWS_PER_CLUSTER, min(4, job.n // 3))))
        if not METHODS[methods[0]].takes_k:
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
                self.job.n_jobs,
                "Trying candidates",
            )
            self.trials += [*first, *(trial for trials in rest[::-1] for trial in trials)]
        return bool(new)

    def _trial(self, method: str, k: int) -> Trial:
        try:
            fit = METHODS[method].fit(self.job, k)
        except TooFewDistinctError:  # a method's own distance may tell fewer rows apart than the matrix does
            if method == self.methods[0] and k <= min(self.ks or [2]):
                raise
            fit = self._trial(method, k - 1).fit
        return Trial(method, k, self.job, fit, self.gaps(fit.labels))

    def adopt(self, job: Sample, fit: Fit, labels: np.ndarray) -> Trial:
        """Replace the one trial by its method's `fit` to a larger `job`, which gave the sample these `labels`."""
        self.trials = [replace(self.trials[0], job=job, fit=fit, gaps=self.gaps(labels))]
        for cached in ("best", "chance"):
            vars(self).pop(cached, None)
        return self.trials[0]

    def gaps(self, labels: np.ndarray) -> Gaps:
        """The gaps of a partition of the job's rows. Methods often agree, so the answers are kept."""
        labels = absorb_noise(self.job.space, labels) if labels.min() < 0 else labels
        key = number_by_first_row(labels)
        if (gaps := self._gaps.get(key.tobytes())) is None:
            gaps = self._gaps[key.tobytes()] = self.terrain.gaps(key)
        return replace(gaps, depths=gaps.depths[key[np.unique(labels, return_index=True)[1]]])

    def merit(self, trial: Trial) -> float:
        """The score, after the handicap. With k fixed every candidate must cut somewhere, so loss is no guide."""
        gain = trial.gaps.gain * (
            1 if trial.method in _PLAIN_METHODS or len(self.methods) == 1 else _HANDICAP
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
        return float(np.average(stability(trial, trial.fit.labels, FEW), weights=trial.sizes))

    @cached_property
    def chance(self) -> Chance:
        return simulate(self.job.blurred, self.best.k, self.job.seed)

    @property
    def has_gaps(self) -> bool:
        best = self.best
        return not (best.has_strays or self.chance.explains(best.gaps) or self.recurrence(best) < DISSOLVED)

    @property
    def sweep(self) -> list[Trial]:
        """The first method's trials, by k."""
        return sorted(
            (trial for trial in self.trials if trial.method == self.methods[0]), key=lambda t: t.asked
        )

    def slices(self) -> Trial:
        """The first method's most compact partition without a tiny cluster, for a table without gaps."""
        trials = [trial for trial in self.sweep if self.ks is not None or trial.asked <= _MOST_SEGMENTS]
        trials = [trial for trial in trials if trial.sizes.max(initial=0) <= 0.9 * self.job.n] or trials
        trials = [trial for trial in trials if trial.smallest >= _SMALLEST_SLICE] or trials
        if len(trials) == 1:
            return trials[0]
        widths = silhouettes(self.job.plain_space, [trial.fit.labels for trial in trials])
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

    def alternative(self, chosen: Trial) -> Trial | None:
        """A stable solution at another level of detail: coarser if there are many clusters, or else finer."""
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
        return all(stability(trial, labels, count).min() >= RECOVERED for count in (FEW, RESAMPLES))


def stability(trial: Trial, labels: np.ndarray, count: int) -> np.ndarray:
    """The mean Jaccard of each cluster in `labels`, when the trial is repeated on `count` resamples."""
    job, settings = trial.job, {**trial.job.params, **trial.fit.settings}
    for name in {"min_cluster_size", "min_samples"} & set(settings):  # a resample holds only 63% of the rows
        settings[name] = min(settings[name], max(2, round(0.63 * settings[name])))

    def refit(rows: np.ndarray) -> np.ndarray:
        def fit() -> np.ndarray:
            return METHODS[trial.method].fit(job.take(rows, settings), trial.asked).labels

        try:
            return job.shared((trial, rows.tobytes()), fit)
        except ValueError:  # the resample has too few distinct rows, so it recovers nothing
            return np.full(len(rows), -1)

    return bootstrap_jaccard(labels, refit, count, job.seed).jaccard
