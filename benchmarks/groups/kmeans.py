"""k-means against scikit-learn, scikit-learn-intelex, faiss and superkmeans."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from benchmarks import data
from benchmarks.race import Race
from covey.cluster.kmeans import nearest_centres

ITERATIONS = 30
Table = Callable[[], np.ndarray]


@lru_cache(maxsize=1)
def _made(table: Table) -> np.ndarray:
    return table()


@cache
def _start(table: Table, k: int) -> np.ndarray:
    """Distinct rows, so that no library has an empty cluster to treat in its own way."""
    X = _made(table)
    first = np.sort(np.unique(X[: 20 * k], axis=0, return_index=True)[1])
    return X[first[:k]]


def _lloyd(library: str, table: Table, k: int) -> np.ndarray:
    """The centres after the same iterations from the same start."""
    X, start = _made(table), _start(table, k).copy()
    if library == "faiss":  # float32 only
        import faiss

        model = faiss.Kmeans(
            X.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(X), min_points_per_centroid=1
        )
        model.train(X.astype(np.float32, copy=False), init_centroids=start.astype(np.float32))
        return model.centroids
    with warnings.catch_warnings(action="ignore"):
        model = _estimator(library)(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0, algorithm="lloyd")
        return model.fit(X).cluster_centers_


def _estimator(library: str) -> type:
    module = {"covey": "covey", "scikit-learn": "sklearn.cluster", "intelex": "sklearnex.cluster"}[library]
    return import_module(module).KMeans


def _same_inertia(table: Table, ours: np.ndarray, theirs: np.ndarray) -> bool | str:
    X = _made(table)
    excess = nearest_centres(X, theirs)[1].sum() / nearest_centres(X, ours)[1].sum() - 1
    return True if abs(excess) < 1e-6 else f"inertia {excess:+.0e}"


def _same_start(name: str, table: Table, k: int, target: float = 1.0) -> Race:
    peers = ["scikit-learn", "faiss", *["intelex"] * (find_spec("sklearnex") is not None)]
    return Race(
        f"Lloyd, {name}, k = {k}",
        partial(_lloyd, "covey", table, k),
        {peer: partial(_lloyd, peer, table, k) for peer in peers},
        partial(_same_inertia, table),
        target,
    )


def _random_start(n: int, d: int, k: int, target: float) -> Race:
    """superkmeans cannot be given a start, so each library draws its own. Neither samples nor stops early."""
    table = partial(data.groups, n, d, k, dtype=np.float32)

    def ours() -> np.ndarray:
        options = {"init": "random", "n_init": 1, "max_iter": ITERATIONS, "tol": 0, "algorithm": "lloyd"}
        with warnings.catch_warnings(action="ignore"):
            return _estimator("covey")(k, random_state=0, **options).fit(_made(table)).cluster_centers_

    def theirs() -> np.ndarray:
        from superkmeans import SuperKMeans

        all_rows = {"hierarchical": False, "sampling_fraction": 1.0, "max_points_per_cluster": n}
        return SuperKMeans(k, d, iters=ITERATIONS, early_termination=False, **all_rows).train(_made(table))

    job = f"Lloyd from random rows, {n:,} x {d} float32, k = {k}"
    return Race(job, ours, {"superkmeans": theirs}, partial(_same_inertia, table), target)


def _defaults(name: str, table: Table, k: int, target: float = 1.0, n_init: int | None = 10) -> Race:
    """Against `n_init` starts of scikit-learn, or else its own default, which is one."""

    def inertia(library: str, **options: int | str) -> float:
        return _estimator(library)(k, random_state=0, **options).fit(_made(table)).inertia_

    peer = f"scikit-learn with n_init={n_init}" if n_init else "scikit-learn"
    return Race(
        f"{'Defaults' if n_init else 'Both at defaults'}, {name}, k = {k}",
        partial(inertia, "covey"),
        {peer: partial(inertia, "scikit-learn", n_init=n_init or "auto")},
        lambda ours, theirs: ours <= theirs * (1 + 1e-9) and f"inertia no higher ({ours / theirs - 1:+.0e})",
        target,
    )


def races() -> Iterator[Race]:
    for n, d, k, dtype, target in [
        (1_000_000, 2, 100, np.float64, 5),
        (1_000_000, 16, 10, np.float64, 3),
        (500_000, 32, 100, np.float32, 4),
        (100_000, 128, 1000, np.float32, 4),
        (50_000, 768, 256, np.float32, 3),
    ]:
        yield _same_start(
            f"{n:,} x {d} {dtype.__name__}", partial(data.groups, n, d, k, dtype=dtype), k, target
        )
    yield _random_start(100_000, 128, 1000, 3)
    yield _random_start(50_000, 768, 256, 4)
    for n, d, k in [(200_000, 16, 30), (1_000_000, 8, 10), (5_000, 10, 5)]:
        yield _defaults(f"{n:,} x {d}", partial(data.groups, n, d, k), k, 2, n_init=None)
    yield _defaults("uniform 5,000 x 10", partial(data.uniform, 5_000, 10), 5, n_init=None)
    yield _defaults("200,000 x 16", partial(data.groups, 200_000, 16, 30), 30, 5)
    yield _defaults("200 x 13", partial(data.groups, 200, 13, 3), 3, 2)
    others = [
        ("uniform 100,000 x 8", partial(data.uniform, 100_000, 8), 20),
        ("uniform 20,000 x 128", partial(data.uniform, 20_000, 128), 100),
        ("separated 100,000 x 32", partial(data.separated, 100_000, 32), 50),
        ("duplicated 100,000 x 8", partial(data.duplicates, 100_000, 8), 20),
        ("digits 1,797 x 64", data.real, 10),
    ]
    for name, table, k in others:
        yield _same_start(name, table, k)
    for name, table, k in others[:1] + others[2:]:
        yield _defaults(name, table, k)
