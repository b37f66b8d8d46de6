"""The spanning tree and the methods built on neighbours: single linkage, DBSCAN, HDBSCAN and Genie."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race
from covey.metrics import adjusted_rand_score

Table = Callable[[], np.ndarray]
WIDE = ("wide 4,000 x 256", "digits")  # too wide for dbscan, and for the exact method of fast_hdbscan


def races() -> Iterator[Race]:
    yield _single("1,000,000 x 2", partial(data.groups, 1_000_000, 2), target=3)
    yield _single("100,000 x 10", partial(data.groups, 100_000, 10), target=2)
    yield _dbscan("1,000,000 x 2", partial(data.groups, 1_000_000, 2), 0.02, target=3)
    yield _dbscan("100,000 x 8", partial(data.groups, 100_000, 8), 1.0, target=2)
    yield _hdbscan("500,000 x 2", partial(data.groups, 500_000, 2), target=2)
    yield _hdbscan("50,000 x 10", partial(data.groups, 50_000, 10), target=2)
    yield _genie("200,000 x 3", partial(data.groups, 200_000, 3))
    for name, table, eps in [
        ("uniform 100,000 x 3", partial(data.uniform, 100_000, 3), 0.028),
        ("separated 30,000 x 5", partial(data.separated, 30_000, 5), 1.0),
        ("duplicated 30,000 x 3", partial(data.duplicates, 30_000, 3), 0.5),
        ("wide 4,000 x 256", partial(data.groups, 4_000, 256), 16.0),
        ("digits", data.real, 21.5),
        ("small 300 x 4", partial(data.groups, 300, 4), 1.5),
    ]:
        yield _single(name, table)
        yield _dbscan(name, table, eps)
        yield _hdbscan(name, table, min_cluster_size=20)


def _single(name: str, table: Table, target: float = 1) -> Race:
    import quitefastmst

    X = cache(table)
    return Race(
        f"Single linkage, {name}",
        lambda: covey.linkage(X(), "single")[:, 2],
        {"quitefastmst": lambda: quitefastmst.mst_euclid(X())[0]},
        np.allclose,
        target,
    )


def _dbscan(name: str, table: Table, eps: float, target: float = 1) -> Race:
    import dbscan
    from sklearn.cluster import DBSCAN

    X = cache(table)

    def fit(model: DBSCAN) -> tuple[np.ndarray, np.ndarray]:
        core = np.zeros(len(X()), bool)
        core[model.fit(X()).core_sample_indices_] = True
        return model.labels_, core

    def agree(ours: tuple, theirs: tuple) -> bool | str:
        """Peers differ on which cluster a border row joins, so compare core rows and noise."""
        if differing := np.count_nonzero(ours[1] != theirs[1]):
            return f"{differing:,} core rows differ"
        same_noise = np.array_equal(ours[0] < 0, theirs[0] < 0)
        return same_noise and adjusted_rand_score(ours[0][ours[1]], theirs[0][ours[1]]) == 1

    peers = {"scikit-learn": lambda: fit(DBSCAN(eps, min_samples=10, n_jobs=-1))}
    if name not in WIDE:
        peers["dbscan"] = lambda: dbscan.DBSCAN(X(), eps, 10)
    return Race(f"DBSCAN, {name}", lambda: fit(covey.DBSCAN(eps, min_samples=10)), peers, agree, target)


def _hdbscan(name: str, table: Table, min_cluster_size: int = 200, target: float = 1) -> Race:
    import fast_hdbscan
    import hdbscan_rs

    X = cache(table)

    def fit(method: type, min_samples: int = 10) -> np.ndarray:
        return np.asarray(method(min_cluster_size=min_cluster_size, min_samples=min_samples).fit_predict(X()))

    peers = {"hdbscan-rs": lambda: fit(hdbscan_rs.HDBSCAN)}
    if name not in WIDE:
        peers["fast_hdbscan"] = lambda: fit(fast_hdbscan.HDBSCAN, 9)  # it does not count the row itself
    return Race(f"HDBSCAN, {name}", lambda: fit(covey.HDBSCAN), peers, _likeness, target)


def _genie(name: str, table: Table) -> Race:
    import genieclust

    X = cache(table)
    peers = {"genieclust": lambda: genieclust.Genie(10).fit_predict(X())}
    return Race(f"Genie, {name}", lambda: covey.Genie(10).fit_predict(X()), peers, _likeness, 2)


def _likeness(ours: np.ndarray, theirs: np.ndarray) -> bool | str:
    index = adjusted_rand_score(ours, theirs)
    return index == 1 or f"adjusted Rand {index:.4f}, {theirs.max() + 1} clusters to our {ours.max() + 1}"
