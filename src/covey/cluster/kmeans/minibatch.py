"""Mini-batch k-means (Sculley, "Web-scale k-means clustering", 2010)."""

from typing import Any, Self

import numpy as np

from covey.cluster.base import TooFewDistinctError, require_distinct
from covey.cluster.inputs import in_memory
from covey.cluster.kmeans.family import KMeansFamily, check_centres_given, some_rows
from covey.cluster.kmeans.lloyd import Stop, count
from covey.cluster.kmeans.nearest import is_sparse, place, reblock
from covey.cluster.kmeans.seeding import random_seeds
from covey.cluster.kmeans.solve import block_labels
from covey.cluster.kmeans.totals import Step
from covey.engine.checks import RandomState, check_integer, check_number, generator
from covey.engine.progress import Progress
from covey.engine.rows import LocalRows, Rows
from covey.text import Message

_ROWS_A_REVIEW = 10  # for each centre: how many rows pass between looks for starved centres


class MiniBatchKMeans(KMeansFamily):
    """k-means from small random batches. Each centre is the mean of all the rows that it has been given.

    Parameters
    ----------
    n_clusters, init, random_state, n_jobs
        As in `KMeans`.
    max_iter : int
        The most passes over the table.
    batch_size : int
        The rows in a step. They are drawn in proportion to their weights.
    verbose : int
        Print the outcome.
    compute_labels : bool
        Whether to set `labels_` and `inertia_`, which takes a pass over all the rows.
    tol : float
        Stop once the centres' squared moves add up to this share of the mean column variance.
    max_no_improvement : int or None
        Stop after this many steps in which the smoothed inertia reached no new low.
    init_size : int, optional
        The rows from which the start is chosen. By default three batches, and at least three rows a cluster.
    n_init : int or "auto"
        Starts to try, of which the best is run. "auto" is 1 for k-means++, and otherwise 3.
    reassignment_ratio : float
        A centre with less than this share of the busiest one's rows moves to a random row.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_steps_ : as in scikit-learn

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0], [9]]).partial_fit([[0], [10]]).partial_fit([[1], [11]])
    >>> model.cluster_centers_.ravel()
    array([ 0.5, 10.5])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: RandomState = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters of `X`, from a fresh start."""
        passes, tol = check_integer("max_iter", self.max_iter), check_number("tol", self.tol, minimum=0)
        patience = np.inf
        if self.max_no_improvement is not None:
            patience = check_integer("max_no_improvement", self.max_no_improvement, 0)
        rows = self._rows(in_memory(X), sample_weight, reset=True)
        require_distinct(rows, check_integer("n_clusters", self.n_clusters))
        mass = np.cumsum(rows.weight)
        self._start(rows, mass)
        n, size = rows.n_rows, min(self.batch_size, rows.n_rows)
        smoothed, lowest, stale, fading = 0.0, np.inf, 0, min(2 * size / (n + 1), 1)
        with Progress(Message("progress.kmeans"), steps := passes * n // size) as progress:
            while self.n_steps_ < steps and stale < max(patience, 1):
                step, shift = self._step(self._draw(rows, mass, size))
                progress.reach(self.n_steps_)
                if self.n_steps_ == 1:  # its inertia is that of the start
                    continue
                if tol and shift * rows.n_columns * step.mass <= tol * step.total_ss:
                    break
                smoothed += (step.inertia / step.mass - smoothed) * (1 if self.n_steps_ == 2 else fading)
                lowest, stale = (smoothed, 0) if smoothed < lowest else (lowest, stale + 1)
        self.n_iter_ = -(-self.n_steps_ * size // n)
        if self.verbose:
            print(f"Stopped after {self.n_steps_} of at most {steps} steps.")
        return self._label(rows)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Take one step with all of `X` as the batch. The first call also chooses the start from it."""
        is_first = not hasattr(self, "cluster_centers_")
        rows = self._rows(in_memory(X), sample_weight, reset=is_first)
        if is_first:
            self._start(rows, np.cumsum(rows.weight))
        self._step(rows)
        return self._label(rows)

    def _start(self, rows: LocalRows, mass: np.ndarray) -> None:
        k, batch = check_integer("n_clusters", self.n_clusters), check_integer("batch_size", self.batch_size)
        size = 3 * batch if self.init_size is None else check_integer("init_size", self.init_size)
        n_init = None if self.n_init == "auto" else check_integer("n_init", self.n_init)
        check_number("reassignment_ratio", self.reassignment_ratio, minimum=0)
        self._rng = generator(self.random_state)
        if isinstance(self.init, str) or callable(self.init):
            n_init = n_init or (1 if self.init == "k-means++" else 3)
            sample = self._draw(rows, mass, size if size >= k else 3 * k)
            # Batches seldom undo a poor start, and a sample of a large table is cheap to settle.
            is_part = sample.n_rows < rows.n_rows
            stop, refine = Stop(300 if is_part else 0, tol=1e-4), is_part and not is_sparse(rows)
            try:
                start = self._solve(
                    reblock(sample, k), k, stop, self._rng, n_init, refine=refine
                ).centres.points
            except TooFewDistinctError:  # the sample has missed the rare rows
                start = self._solve(reblock(rows, k), k, Stop(0), self._rng, n_init).centres.points
        else:
            start = check_centres_given(self.init, (k, rows.n_columns))
        self.cluster_centers_, self.n_steps_ = start, 0
        self._counts, self._unreviewed = np.zeros(k), 0

    def _draw(self, rows: LocalRows, mass: np.ndarray, size: int) -> LocalRows:
        """A row from each of `size` runs of equal weight, or the whole of a table that is no larger."""
        if size >= rows.n_rows:
            return rows
        marks = (np.arange(size) + self._rng.random(size)) * (mass[-1] / size)
        drawn = np.searchsorted(mass, marks.clip(max=np.nextafter(mass[-1], 0)), "right")
        return some_rows(rows, drawn, np.full(size, mass[-1] / rows.n_rows))

    def _step(self, batch: LocalRows) -> tuple[Step, float]:
        """Move the centres. Returns how they fitted the batch before, and the sum of their squared moves."""
        before, k = self.cluster_centers_, len(self.cluster_centers_)
        totals, step = count(blocks := reblock(batch, k), place(before, blocks), before)
        self._counts = counts = self._counts + totals.mass
        moves = totals.means - before
        moves *= (totals.mass / np.where(counts > 0, counts, 1))[:, None]
        self.cluster_centers_, self.n_steps_ = before + moves, self.n_steps_ + 1
        self._unreviewed += batch.n_rows
        if self._unreviewed >= _ROWS_A_REVIEW * k:
            self._unreviewed = 0
            self._move_starved(batch)
        return step, float(np.einsum("ij,ij->", moves, moves))

    def _move_starved(self, batch: LocalRows) -> None:
        """Put the centres that few rows come to on rows of the batch, and give them time to prove useful."""
        counts = self._counts
        is_starved = counts < min(self.reassignment_ratio, 1) * counts.max()
        if moving := min(np.count_nonzero(is_starved), np.count_nonzero(batch.weight) // 2):
            starved = np.argsort(counts, kind="stable")[:moving]
            self.cluster_centers_[starved] = random_seeds(batch, int(moving), self._rng)
            counts[starved] = counts[~is_starved].min()

    def _label(self, rows: Rows) -> Self:
        if self.compute_labels:
            rows = reblock(rows, len(self.cluster_centers_))
            centres = place(self.cluster_centers_, rows)
            self.inertia_ = count(rows, centres, centres.points)[1].inertia
            self.labels_ = rows.apply(block_labels, centres)
        return self
