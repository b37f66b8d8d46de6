"""Spectral clustering and Leiden, from the rows to the labels."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

import covey
from benchmarks import data
from benchmarks.race import Race

Maker = Callable[[], np.ndarray]


def races() -> Iterator[Race]:
    yield spectral("20,000 x 16", cache(partial(data.groups, 20_000, 16)), 10, target=5)
    yield spectral("spirals 20,000 x 2", cache(partial(_spirals, 20_000)), 4, ("arpack", "amg"))
    yield spectral("uniform 5,000 x 3", cache(partial(data.uniform, 5000, 3)), 8, ("arpack", "amg"))
    yield spectral("digits 1,797 x 64", cache(data.real), 10, ("arpack", "lobpcg", "amg"))
    yield leiden("200,000 x 30", cache(partial(data.groups, 200_000, 30)), target=4)
    yield leiden("uniform 50,000 x 30", cache(partial(data.uniform, 50_000, 30)))
    yield leiden("digits 1,797 x 64", cache(data.real))


def _spirals(n: int) -> np.ndarray:
    turn = np.linspace(2, 14, n // 2)
    arm = np.column_stack([turn * np.cos(turn), turn * np.sin(turn)])
    return np.vstack([arm, -arm]) + np.random.default_rng(0).normal(0, 0.01, (n, 2))


def spectral(
    name: str, make: Maker, k: int, solvers: tuple[str, ...] = ("lobpcg", "amg"), target: float = 1
) -> Race:
    """ARPACK factorises the graph, which is quick only in few dimensions."""
    from sklearn.cluster import SpectralClustering

    def fit(estimator: type, solver: str | None = None) -> Any:
        with warnings.catch_warnings(action="ignore"):
            settings = {"affinity": "nearest_neighbors", "random_state": 0, "n_jobs": -1}
            return estimator(k, eigen_solver=solver, **settings).fit(make())

    def cut(model: Any) -> float:
        members = np.eye(k)[model.labels_]
        between = members.T @ (model.affinity_matrix_ @ members)
        return float((1 - between.diagonal() / between.sum(axis=1)).sum())

    return Race(
        f"Spectral clustering on 10 neighbours, k = {k}, {name}",
        partial(fit, covey.SpectralClustering),
        {f"scikit-learn, {solver}": partial(fit, SpectralClustering, solver) for solver in solvers},
        lambda ours, theirs: f"normalised cut {cut(ours):.3g} against {cut(theirs):.3g}",
        target,
    )


def leiden(name: str, make: Maker, target: float = 1) -> Race:
    def peer(X: np.ndarray) -> np.ndarray:
        import igraph
        from pynndescent import NNDescent

        neighbours = NNDescent(X, n_neighbors=16, n_jobs=-1).neighbor_graph[0][:, 1:]
        graph = igraph.Graph(len(X), _edges(neighbours))
        return np.array(graph.community_leiden("modularity").membership)

    @cache
    def exact() -> np.ndarray:
        from covey.distances.neighbours import nearest_neighbours
        from covey.distances.space import Space

        return _edges(nearest_neighbours(Space(make()), 15)[1])

    def modularity(labels: np.ndarray) -> float:
        ends = labels[exact()]
        return float(
            (ends[:, 0] == ends[:, 1]).mean() - np.square(np.bincount(ends.ravel()) / ends.size).sum()
        )

    return Race(
        f"Leiden on 15 neighbours, {name}",
        lambda: covey.Leiden(random_state=0).fit(make()).labels_,
        {"pynndescent and igraph": lambda: peer(make())},
        lambda ours, theirs: (
            f"modularity on the exact graph {modularity(ours):.4f} against {modularity(theirs):.4f}"
        ),
        target,
        warm_up=lambda: peer(make()[:1000]),
    )


def _edges(neighbours: np.ndarray) -> np.ndarray:
    """Each pair of neighbours once."""
    n, rows = len(neighbours), np.arange(len(neighbours))[:, None]
    keys = np.sort(np.minimum(rows, neighbours) * n + np.maximum(rows, neighbours), axis=None)
    return np.column_stack(np.divmod(keys[np.append(True, keys[1:] != keys[:-1])], n))
