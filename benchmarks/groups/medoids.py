"""k-medoids against the kmedoids package, and k-prototypes against FasterKModes and kmodes."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race

GAMMA = 1.0


def _compare_costs(ours: float, theirs: float) -> str:
    return f"cost {ours / theirs:.4f} of theirs"


def _medoids(table: str, make: Callable[[], np.ndarray], k: int, target: float = 1.0) -> Race:
    import kmedoids
    from sklearn.metrics import pairwise_distances

    X = cache(make)

    def theirs() -> float:
        # The transpose is the same matrix in the order that the peer reads several times faster.
        return kmedoids.fasterpam(pairwise_distances(X()).T, k, random_state=0).loss

    return Race(
        f"k-medoids, {table}, k = {k}",
        lambda: covey.KMedoids(k, random_state=0).fit(X()).inertia_,
        {"kmedoids": theirs},
        _compare_costs,
        target,
    )


def _cost(numbers: np.ndarray, codes: np.ndarray, labels: np.ndarray) -> float:
    """The k-prototypes cost of a partition, so that every library is judged by the same formula."""
    cost = 0.0
    for members in (labels == label for label in np.unique(labels)):
        cost += ((numbers[members] - numbers[members].mean(axis=0)) ** 2).sum()
        cost += GAMMA * sum(len(column) - np.bincount(column).max() for column in codes[members].T)
    return cost


def _prototypes(table: str, make: Any, peer: str, target: float = 1.0) -> Race:
    """covey makes its usual ten starts, and the peer one."""

    @cache
    def parts() -> tuple[np.ndarray, np.ndarray]:
        numbers, codes = make()  # as z-scores, so that the cost is the same whether or not a library scales
        return (numbers - numbers.mean(axis=0)) / numbers.std(axis=0), codes

    X = cache(lambda: np.hstack(parts()))
    categorical = list(range(8, 14))

    def faster_kmodes() -> Any:
        from FasterKModes import FasterKPrototypes

        model = FasterKPrototypes(6, gamma=GAMMA, random_state=1, print_log=False, n_jobs=2)
        model.fit(X().astype(np.float32), categorical=categorical)
        return lambda: model.predict(X().astype(np.float32))

    def kmodes() -> Any:
        from kmodes.kprototypes import KPrototypes

        model = KPrototypes(6, gamma=GAMMA, n_init=1, max_iter=1, random_state=0)
        model.fit(X(), categorical=categorical)
        return lambda: model.labels_

    return Race(
        f"k-prototypes, {table}, k = 6, against {peer}",
        lambda: covey.KPrototypes(6, GAMMA, categorical, random_state=0).fit(X()).inertia_,
        {"FasterKModes": faster_kmodes} if peer == "FasterKModes" else {"kmodes, one iteration": kmodes},
        lambda ours, labels: _compare_costs(ours, _cost(*parts(), np.asarray(labels()))),
        target,
    )


def _noise(n: int) -> tuple[np.ndarray, np.ndarray]:
    values = data.uniform(n, 14)
    return 6 * values[:, :8], (5 * values[:, 8:]).astype(int)


def _sorted(X: np.ndarray) -> np.ndarray:
    return X[X[:, 0].argsort()]


def races() -> Iterator[Race]:
    for k, target in ((10, 3), (100, 4)):
        yield _medoids("10,000 x 10", partial(data.groups, 10_000, 10), k, target)
    yield _medoids("uniform 5,000 x 10", partial(data.uniform, 5000, 10), 10)
    yield _medoids("separated 5,000 x 10", partial(data.separated, 5000, 10), 10)
    yield _medoids("duplicates 5,000 x 10", partial(data.duplicates, 5000, 10), 10)
    yield _medoids("sorted 5,000 x 2", lambda: _sorted(data.groups(5000, 2)), 10)
    yield _medoids("wide 4,000 x 256", partial(data.groups, 4000, 256), 10)
    yield _medoids("digits", data.real, 10)
    yield _medoids("small 200 x 13", partial(data.groups, 200, 13), 3)
    yield _prototypes("100,000 mixed rows", partial(data.mixed, 100_000), "FasterKModes", 10)
    yield _prototypes("100,000 uniform rows", partial(_noise, 100_000), "FasterKModes")
    yield _prototypes("small 200 mixed rows", partial(data.mixed, 200), "FasterKModes")
    yield _prototypes("100,000 mixed rows", partial(data.mixed, 100_000), "kmodes", 10)
