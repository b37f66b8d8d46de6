"""Linkage against fastcluster, from the rows to the linkage matrix."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race

BY_CENTRES = ("ward", "centroid", "median")
KINDS = {
    "groups": data.groups,
    "uniform": data.uniform,
    "separated": data.separated,
    "duplicates": data.duplicates,
    "chain": lambda n, d: np.tile(np.arange(float(n))[:, None] ** 2, d),
    "digits": lambda n, d: data.real(),
}
JOBS = [
    ("ward", "groups", 50_000, 2, 60),
    ("ward", "groups", 30_000, 10, 10),
    ("ward", "groups", 10_000, 64, 5),
    ("centroid", "groups", 20_000, 10, 5),
    ("average", "groups", 20_000, 10, 4),
    ("complete", "groups", 20_000, 10, 4),
    ("median", "groups", 10_000, 10, 2),
    ("weighted", "groups", 10_000, 10, 2),
    *(
        (method, *table, 1)
        for table in [
            ("uniform", 5_000, 10),
            ("uniform", 2_000, 200),
            ("separated", 5_000, 10),
            ("duplicates", 5_000, 10),
            ("chain", 5_000, 2),
            ("digits", 1_797, 64),
            ("groups", 200, 13),
        ]
        for method in ("ward", "centroid", "average")
    ),
]


def races() -> Iterator[Race]:
    for method, kind, n, d, target in JOBS:
        yield _race(method, "euclidean", f"{kind} {n:,} x {d}", partial(KINDS[kind], n, d), target)
    for method in ("average", "complete"):
        yield _race(method, "cityblock", "Manhattan, groups 10,000 x 10", partial(data.groups, 10_000, 10), 2)
    for method in ("average", "ward", "centroid"):
        yield _race(
            method, "precomputed", "precomputed 10,000", lambda: covey.pdist(data.groups(10_000, 10)), 2
        )


def _race(method: str, metric: str, name: str, make: Callable[[], np.ndarray], target: float) -> Race:
    import fastcluster

    table = cache(make)
    peers = {}
    if method in BY_CENTRES and metric == "euclidean":
        peers["fastcluster `linkage_vector`"] = lambda: fastcluster.linkage_vector(table(), method)
    if not peers or target == 1:
        peers["fastcluster `linkage`"] = lambda: fastcluster.linkage(table(), method, metric)
    return Race(
        f"{method.capitalize()}, {name}",
        lambda: covey.linkage(table(), method, metric),
        peers,
        _agree,
        target,
    )


def _agree(ours: np.ndarray, theirs: np.ndarray) -> bool | str:
    if np.allclose(ours, theirs, rtol=1e-9, atol=0):
        return True
    equal = np.isclose(np.sort(ours[:, 2]), np.sort(theirs[:, 2]), rtol=1e-9, atol=1e-12)
    if equal.all():
        return "same heights, ties in another order"
    tied = len(np.unique(theirs[:, 2])) < len(theirs)
    return tied and f"tied distances: {np.count_nonzero(~equal)} of {len(equal):,} sorted heights differ"
