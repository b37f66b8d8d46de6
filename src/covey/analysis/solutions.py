"""The best partition for each k, and for the other goal. Each is carried to all the rows when first looked at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.analysis.candidates import Search, Trial
from covey.analysis.dataset import Dataset
from covey.analysis.final_fit import Partition, Solution, labels_of, solve
from covey.analysis.goals import Answer
from covey.analysis.result import Alternative, OtherGoal, Worked
from covey.analysis.source import Clusters, Source
from covey.analysis.validation import Judgement, as_candidate, cluster_stability, verdict
from covey.engine.blas import one_blas_thread
from covey.metrics import adjusted_rand_score
from covey.selection.constants import USUAL_KS


def solutions(
    source: Source, answer: Answer, chosen: Solution, judgement: Judgement
) -> dict[int, Alternative]:
    """Those for the usual k, and the `chosen` one."""
    found, evidence, clusters = answer.search, judgement.evidence, chosen.clusters
    others = found.solutions if found.chosen.method.takes_k else {}
    by_k = {k: _lazily(source, answer, one, evidence.rows) for k, one in others.items() if k in USUAL_KS}
    worked = Worked(clusters, evidence.stability)
    own = Alternative(judgement.candidates[0], clusters.held.labels[evidence.rows], worked)
    return dict(sorted((by_k | {len(clusters.profiles): own}).items()))


def other_goal(source: Source, own: Answer, other: Answer) -> OtherGoal:
    """The `other` answer, on the rows of the result's `own` evidence."""
    found, rows = other.search, np.sort(own.search.sample.rows)
    solution = _lazily(source, other, found.chosen, rows)
    same = adjusted_rand_score(solution.sample_labels, _labels(own.search.chosen, rows)) == 1
    return OtherGoal(found.goal, verdict(found), solution, same)


def _lazily(source: Source, answer: Answer, trial: Trial, rows: np.ndarray) -> Alternative:
    labels = np.unique(_labels(trial, rows), return_inverse=True)[1]
    by_size = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))  # with ties as `solve` breaks them
    deferred = _Deferred(source, *answer, trial.partition)
    return Alternative(as_candidate(answer.search, trial), by_size[labels].astype(np.int16), deferred)


def _labels(trial: Trial, rows: np.ndarray) -> np.ndarray:
    """For the table's `rows`, in rising order, as the fit numbers its clusters. Other columns draw another sample."""
    partition = trial.partition
    if np.array_equal(np.sort(partition.sample.rows), rows):
        return partition.fit.labels[np.argsort(partition.sample.rows)]
    return labels_of(partition, rows)


@dataclass(frozen=True, eq=False)
class _Deferred:
    """What `Worked` holds, when it is first asked for. A pickle holds the results, and not the search."""

    source: Source
    dataset: Dataset
    search: Search
    partition: Partition

    @cached_property
    def _solution(self) -> Solution:
        return solve(self.source, self.dataset, self.partition)

    @property
    def clusters(self) -> Clusters:
        return self._solution.clusters

    @cached_property
    def stability(self) -> np.ndarray:
        with one_blas_thread():
            return cluster_stability(self.search, self.partition, self._solution)

    def __reduce__(self) -> tuple[type[Worked], tuple[Clusters, np.ndarray]]:
        return Worked, (self.clusters, self.stability)
