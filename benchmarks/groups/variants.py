"""Sparse, mini-batch and bisecting k-means, OPTICS, mean shift and Ward with connectivity, against scikit-learn."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph

import covey
from benchmarks import data
from benchmarks.race import Race
from covey.engine.threads import thread_count
from covey.metrics import adjusted_rand_score

ITERATIONS = 30


def races() -> Iterator[Race]:
    documents = cache(partial(data.documents, 100_000, 50_000))
    start = cache(lambda: {"init": documents()[:50].toarray()})
    name, lloyd = (
        "100,000 x 50,000 with 60 words a row, k = 50",
        {"n_clusters": 50, "max_iter": ITERATIONS, "tol": 0},
    )
    yield _race(f"Sparse Lloyd, {name}", "KMeans", documents, 4, start, **lloyd)
    yield _seeded_sparse(f"Sparse k-means++ and Lloyd, {name}", documents, lloyd)
    large, seeded = cache(partial(data.groups, 1_000_000, 16, 100)), {"n_clusters": 100, "random_state": 0}
    yield _race("Mini-batch k-means, 1,000,000 x 16, k = 100", "MiniBatchKMeans", large, 3, **seeded)
    yield _race("Bisecting k-means, 1,000,000 x 16, k = 100", "BisectingKMeans", large, 3, **seeded)
    yield _race("OPTICS, 10,000 x 16", "OPTICS", cache(partial(data.groups, 10_000, 16)), 30)
    yield _race("Mean shift, 2,000 x 4", "MeanShift", cache(partial(data.groups, 2_000, 4)), 100)
    rows = cache(partial(data.groups, 100_000, 3))
    graph = cache(lambda: {"connectivity": kneighbors_graph(rows(), 10)})
    yield _race(
        "Ward along 10 neighbours, 100,000 x 3", "AgglomerativeClustering", rows, 3, graph, n_clusters=10
    )


def _race(
    job: str,
    estimator: str,
    table: Callable[[], Any],
    target: float,
    made: Callable[[], dict] = dict,
    **params: Any,
) -> Race:
    """The same estimator of both libraries. Parameters that take time are `made` once, when first needed."""

    def fit(library: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return getattr(library, estimator)(**params, **made()).fit(table())

    return Race(job, partial(fit, covey), {"scikit-learn": partial(fit, cluster)}, _agree, target)


def _agree(ours: Any, theirs: Any) -> bool | str:
    if (index := adjusted_rand_score(ours.labels_, theirs.labels_)) == 1:
        return True
    if hasattr(ours, "inertia_"):
        return f"our inertia {ours.inertia_ / theirs.inertia_ - 1:+.1%}"
    return f"adjusted Rand {index:.4f}"


def _seeded_sparse(job: str, table: Callable[[], Any], params: dict[str, Any]) -> Race:
    """sparsekmeans cannot be given a start, so here each library draws its own."""

    def ours() -> Any:
        with warnings.catch_warnings(action="ignore"):
            return covey.KMeans(random_state=0, **params).fit(table()).labels_

    def theirs() -> Any:
        from sparsekmeans import LloydKmeans

        return LloydKmeans(n_threads=thread_count(), random_state=0, **params).fit(table())

    def inertia(labels: np.ndarray) -> float:
        X, members = table(), sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        return X.data @ X.data - ((members @ X).toarray() ** 2).sum(axis=1) @ (
            1 / np.bincount(labels).clip(1)
        )

    return Race(
        job, ours, {"sparsekmeans": theirs}, lambda a, b: f"our inertia {inertia(a) / inertia(b) - 1:+.1%}"
    )
