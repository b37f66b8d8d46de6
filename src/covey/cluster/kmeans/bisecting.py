"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000)."""

import heapq
from typing import Any, NamedTuple, Self

import numpy as np

from covey.cluster.base import count_distinct, refuse
from covey.cluster.inputs import in_memory
from covey.cluster.kmeans.family import KMeansFamily, nearest_labels, some_rows
from covey.cluster.kmeans.lloyd import Stop, lloyd
from covey.cluster.kmeans.nearest import reblock
from covey.cluster.kmeans.solve import block_labels
from covey.engine.checks import RandomState, check_choice, check_integer, check_number, generator
from covey.engine.progress import Progress
from covey.text import InputError, Message, say


class _Cluster(NamedTuple):
    """Clusters sort by their claim to be split next."""

    rank: float
    path: tuple[int, ...]  # the side that it took at each split
    members: np.ndarray
    centre: np.ndarray
    inertia: float


class BisectingKMeans(KMeansFamily):
    """Split one cluster in two by k-means, again and again, until there are `n_clusters`.

    Parameters
    ----------
    n_clusters, max_iter, tol, random_state, n_jobs
        As in `KMeans`.
    init : "random", "k-means++", "box" or a function
        How each split starts.
    n_init : int
        Runs for each split, of which the best is kept.
    verbose : int
        Print each split.
    bisecting_strategy : "biggest_inertia" or "largest_cluster"
        Which cluster to split next. The largest is that of most weight.
    copy_x, algorithm
        Accepted as in scikit-learn. They change nothing.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_ : as in scikit-learn. The clusters of one branch have adjacent numbers.

    Examples
    --------
    >>> model = BisectingKMeans(3, random_state=0).fit([[0], [1], [10], [11], [50]])
    >>> np.sort(model.cluster_centers_.ravel())
    array([ 0.5, 10.5, 50. ])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: RandomState = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of `X`."""
        k, n_init = check_integer("n_clusters", self.n_clusters), check_integer("n_init", self.n_init)
        stop = Stop(check_integer("max_iter", self.max_iter), check_number("tol", self.tol, minimum=0))
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_choice("bisecting_strategy", self.bisecting_strategy, ("biggest_inertia", "largest_cluster"))
        if not (isinstance(self.init, str) or callable(self.init)):
            raise InputError(say("start.bisecting"))
        rows, rng = self._rows(in_memory(X), sample_weight, reset=True), generator(self.random_state)
        if count_distinct(rows, k) < k:
            refuse(rows, k)
        whole = _Cluster(0, (), np.arange(rows.n_rows), rows.take(np.array([0]))[0], 0)
        if k == 1:
            fit = lloyd(reblock(rows, 1), whole.centre[None], stop)
            whole = whole._replace(centre=fit.centres.points[0], inertia=fit.inertia)
        waiting, uniform, splits = [whole], list[_Cluster](), {}
        with Progress(Message("progress.kmeans"), k) as progress:
            while len(waiting) + len(uniform) < k:
                cluster = heapq.heappop(waiting)
                part = reblock(some_rows(rows, cluster.members) if cluster.path else rows, 2)
                if count_distinct(part, 2) < 2:
                    uniform.append(cluster)
                    continue
                fit = self._solve(part, 2, stop, rng, n_init)
                sides, within = part.apply(block_labels, fit.centres), fit.totals.within
                claims = within if self.bisecting_strategy == "biggest_inertia" else fit.totals.mass
                splits[cluster.path] = fit.centres.points
                for side, centre in enumerate(fit.centres.points):
                    path, members = (*cluster.path, side), cluster.members.compress(sides == side)
                    heapq.heappush(waiting, _Cluster(-claims[side], path, members, centre, within[side]))
                if self.verbose:
                    print(f"Split {part.n_rows} rows into halves with inertia {fit.inertia:.10g}.")
                progress.reach(len(splits))

        clusters = sorted(waiting + uniform, key=lambda cluster: cluster.path)
        self.labels_ = np.empty(rows.n_rows, np.int32)
        for label, cluster in enumerate(clusters):
            self.labels_[cluster.members] = label
        self.cluster_centers_ = np.array([cluster.centre for cluster in clusters])
        self.inertia_ = float(sum(cluster.inertia for cluster in clusters))
        self._splits, self._labels = splits, {cluster.path: label for label, cluster in enumerate(clusters)}
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster that each row comes to by taking the nearer centre at every split."""
        rows = self._rows(in_memory(X))
        labels = np.empty(rows.n_rows, np.int32)
        waiting: list[tuple[tuple[int, ...], np.ndarray]] = [((), np.arange(rows.n_rows))]
        while waiting:
            path, members = waiting.pop()
            if path in self._labels:
                labels[members] = self._labels[path]
            elif len(members):
                sides = nearest_labels(some_rows(rows, members) if path else rows, self._splits[path])
                waiting += [((*path, side), members.compress(sides == side)) for side in (0, 1)]
        return labels
