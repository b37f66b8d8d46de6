"""k-means on Dask: against dask-ml, against our own threads, and on one worker and two."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial

import numpy as np
import psutil

import covey
from benchmarks import data
from benchmarks.race import Race

ROWS, COLUMNS, PARTITIONS, ITERATIONS = 8_000_000, 10, 8, 30


def _partition(n_rows: int, position: int) -> np.ndarray:
    """The same groups in every partition, with its own noise."""
    X = data.groups(n_rows // PARTITIONS, COLUMNS)
    return X + np.random.default_rng(position).normal(scale=0.3, size=X.shape)


def _fit(estimator: type, X: object, k: int, iterations: int = ITERATIONS) -> np.ndarray:
    # All the starting centres lie in one corner, so that no fit converges within the iterations.
    start = _corner()[:k].copy()
    with warnings.catch_warnings(action="ignore"):
        return estimator(k, init=start, max_iter=iterations, tol=0).fit(X).cluster_centers_


@cache
def _corner() -> np.ndarray:
    X = _partition(80_000, 0)
    return X[np.argsort(X[:, 0])]


def _same(ours: np.ndarray, theirs: np.ndarray) -> bool:
    return np.allclose(ours, theirs, atol=1e-6)


def races() -> Iterator[Race]:
    import dask
    import dask.array as da
    from dask_ml.cluster import KMeans as DaskMLKMeans
    from distributed import Client, LocalCluster, wait

    with ExitStack() as stack:

        @cache
        def client(workers: int) -> Client:
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=f"{4 // workers}GB",
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            )
            return stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))

        @cache
        def table(workers: int, n_rows: int) -> da.Array:
            shape = (n_rows // PARTITIONS, COLUMNS)
            parts = [dask.delayed(_partition)(n_rows, position) for position in range(PARTITIONS)]
            X = client(workers).persist(
                da.concatenate([da.from_delayed(part, shape, float) for part in parts])
            )
            with client(workers).as_current():
                wait(X)
            return X

        def on_cluster(
            estimator: type, workers: int, k: int, n_rows: int = ROWS, **options: int
        ) -> np.ndarray:
            with client(workers).as_current():
                return _fit(estimator, table(workers, n_rows), k, **options)

        @cache
        def in_memory() -> np.ndarray:
            return np.concatenate([_partition(ROWS, position) for position in range(PARTITIONS)])

        def bytes_per_iteration(n_rows: int) -> float:
            """Everything that crosses the loopback interface, as the difference between two fits."""
            sent = []
            for iterations in (1, 5, 25):
                before = psutil.net_io_counters().bytes_sent
                on_cluster(covey.KMeans, 2, 10, n_rows, iterations=iterations)
                sent.append(psutil.net_io_counters().bytes_sent - before)
            return (sent[2] - sent[1]) / 20

        def same_and_traffic(ours: np.ndarray, theirs: np.ndarray) -> bool | str:
            large, small = bytes_per_iteration(ROWS), bytes_per_iteration(ROWS // 100)
            return (
                _same(ours, theirs)
                and f"yes; {large:,.0f} bytes an iteration, {small:,.0f} with 1% of the rows"
            )

        def ours_after(prepare: Callable[[], object]) -> np.ndarray:
            """Our first run is not timed, so it also makes what the peer needs."""
            prepare()
            return ours()

        job = f"{ROWS:,} x {COLUMNS}, k = 10"
        ours = partial(on_cluster, covey.KMeans, 2, 10)
        yield Race(
            f"Two workers, {job}", ours, {"dask-ml": partial(on_cluster, DaskMLKMeans, 2, 10)}, _same, 3
        )
        threads = {"covey on threads": lambda: _fit(covey.KMeans, in_memory(), 10)}
        yield Race(
            f"Two workers against threads, {job}", partial(ours_after, in_memory), threads, _same, 0.67
        )
        in_memory.cache_clear()
        one = {"covey on one worker": partial(on_cluster, covey.KMeans, 1, 10)}
        yield Race(
            f"Two workers against one, {job}",
            partial(ours_after, partial(table, 1, ROWS)),
            one,
            same_and_traffic,
            1.7,
        )
