"""The best partition for each k. Each is carried to all the rows only when it is first looked at."""

from functools import cache, partial

import numpy as np

from covey.analysis.candidates import USUAL_KS, Search, Trial
from covey.analysis.dataset import Dataset
from covey.analysis.final_fit import Solution, solve
from covey.analysis.methods import METHODS
from covey.analysis.result import Alternative
from covey.analysis.source import Source
from covey.analysis.validation import Judgement, as_candidate, cluster_stability
from covey.engine.blas import one_blas_thread


def solutions(
    source: Source, dataset: Dataset, found: Search, chosen: Solution, judgement: Judgement
) -> dict[int, Alternative]:
    """Those for the usual k, and the `chosen` one."""
    order = np.argsort(found.sample.rows)

    def lazily(trial: Trial) -> Alternative:
        solved = cache(partial(solve, source, dataset, trial.partition))
        stability = one_blas_thread()(lambda: cluster_stability(found, trial.partition, solved()))
        by_size = np.argsort(np.argsort(-trial.measures.sizes, kind="stable"))[trial.measures.labels[order]]
        return Alternative(as_candidate(found, trial), by_size, lambda: solved().clusters, cache(stability))

    others = found.solutions if METHODS[found.chosen.method].takes_k else {}
    by_k = {k: lazily(trial) for k, trial in others.items() if k in USUAL_KS}
    evidence, clusters = judgement.evidence, chosen.clusters
    own = (
        judgement.candidates[0],
        clusters.held.labels[evidence.rows],
        lambda: clusters,
        lambda: evidence.stability,
    )
    return dict(sorted((by_k | {len(clusters.profiles): Alternative(*own)}).items()))
