"""The best partition for each k. Each is carried to all the rows only when it is first looked at."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.analysis.candidates import USUAL_KS, Search, Trial
from covey.analysis.dataset import Dataset
from covey.analysis.final_fit import Partition, Solution, solve
from covey.analysis.methods import METHODS
from covey.analysis.result import Alternative, Worked
from covey.analysis.source import Clusters, Source
from covey.analysis.validation import Judgement, as_candidate, cluster_stability
from covey.engine.blas import one_blas_thread


def solutions(
    source: Source, dataset: Dataset, found: Search, chosen: Solution, judgement: Judgement
) -> dict[int, Alternative]:
    """Those for the usual k, and the `chosen` one."""
    order = np.argsort(found.sample.rows)

    def lazily(trial: Trial) -> Alternative:
        labels, fitted = trial.measures.labels, np.zeros(trial.k, int)
        np.maximum.at(fitted, labels, trial.partition.fit.labels)  # ties go by these numbers in `solve` too
        by_size = np.argsort(np.lexsort((fitted, -trial.measures.sizes)))[labels[order]]
        return Alternative(
            as_candidate(found, trial), by_size, _Deferred(source, dataset, found, trial.partition)
        )

    others = found.solutions if METHODS[found.chosen.method].takes_k else {}
    by_k = {k: lazily(trial) for k, trial in others.items() if k in USUAL_KS}
    evidence, clusters = judgement.evidence, chosen.clusters
    worked = Worked(clusters, evidence.stability)
    own = Alternative(judgement.candidates[0], clusters.held.labels[evidence.rows], worked)
    return dict(sorted((by_k | {len(clusters.profiles): own}).items()))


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
