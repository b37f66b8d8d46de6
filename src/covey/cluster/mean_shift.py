"""Mean shift with a flat kernel: seeds climb to the peaks of the density (Comaniciu and Meer 2002)."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags

from covey.cluster.centres import check_shape, nearest
from covey.cluster.inputs import as_array, as_rows, in_memory
from covey.cluster.kmeans import nearest_centres
from covey.distances.duplicates import distinct_rows
from covey.distances.kdsearch import next_leaf
from covey.distances.kdtree import LEAF, MAX_DEPTH, KDTree, build_tree
from covey.distances.neighbours import ROUNDING, search
from covey.distances.space import Space
from covey.engine.checks import check_integer, check_number
from covey.engine.jit import kernel
from covey.engine.progress import Progress
from covey.engine.simd import bits, count_bits, first_bit, load, splat, store, total, where
from covey.engine.strips import aligned
from covey.engine.threads import map_ranges
from covey.text import InputError, Message, say

_QUANTILE = 0.3  # of the rows lie within the default bandwidth of a typical row
_SETTLED = 1e-3  # of the bandwidth
_TASK_TERMS = 1 << 22


class MeanShift(ClusterMixin, BaseEstimator):
    """Move each seed to the mean of the rows within `bandwidth` until it rests. The resting places are the centres.

    Parameters
    ----------
    bandwidth : by default, the mean distance within which a row finds 30% of the rows.
    seeds : where to start; by default, at every row.
    bin_seeding : whether to start from the points of a grid instead, which are `bandwidth` apart.
    min_bin_freq : the fewest rows for which a point of that grid is a seed.
    cluster_all : if False, a row farther than `bandwidth` from every centre is noise, labelled -1.
    n_jobs : the number of threads; by default, all.
    max_iter : the most moves of a seed after its first.

    Attributes
    ----------
    cluster_centers_ : the peaks, from the densest down. A peak within `bandwidth` of a denser one is dropped.
    labels_ : each row's nearest centre.
    bandwidth_ : the bandwidth used.
    n_iter_ : the most moves that a seed needed after its first.

    >>> MeanShift(bandwidth=2).fit_predict([[0], [1], [2], [10], [11]])
    array([0, 0, 0, 1, 1])
    """

    def __init__(
        self,
        *,
        bandwidth: float | None = None,
        seeds: Any = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the peaks of the density of `X`."""
        max_iter = check_integer("max_iter", self.max_iter, 0)
        rows: Any = as_rows(self, in_memory(X), reset=True)
        space = Space(X := rows.X)
        if self.bandwidth is None:
            rank = max(int(_QUANTILE * space.n), 1)
            self.bandwidth_ = float(search(space, self.n_jobs).core(rank, np.ones(space.n, np.int64)).mean())
        else:
            self.bandwidth_ = check_number("bandwidth", self.bandwidth, above=0)
        origin, radius = X[0], self.bandwidth_ * ROUNDING  # means would lose digits to an offset
        peaks, counts, self.n_iter_ = _climb(
            X - origin, self._seeds(X) - origin, radius, max_iter, self.n_jobs
        )
        if not counts.any():
            raise InputError(say("start.seeds", bandwidth=self.bandwidth_))
        self.cluster_centers_ = _highest(peaks[counts > 0], counts[counts > 0], radius) + origin
        labels, squared = nearest_centres(X, self.cluster_centers_)
        self.labels_ = np.where(bool(self.cluster_all) | (squared <= radius**2), labels, -1).astype(np.int64)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre, however far away it is."""
        return nearest(as_rows(self, X, reset=False), self.cluster_centers_).astype(np.int64)

    def _seeds(self, X: np.ndarray) -> np.ndarray:
        least = check_integer("min_bin_freq", self.min_bin_freq)
        if self.seeds is not None:
            seeds = as_array(self.seeds, input_name="seeds")
            return check_shape("seeds", seeds, (len(seeds), X.shape[1]))
        if not (self.bin_seeding and self.bandwidth_):
            return X
        cells, _, counts, _ = distinct_rows(Space.plain(np.round(X / self.bandwidth_)))
        if counts.max() < least:
            raise InputError(say("param.min_bin_freq", least=least))
        return X if cells.n == len(X) else cells.values[counts >= least] * self.bandwidth_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _climb(
    X: np.ndarray, seeds: np.ndarray, radius: float, max_iter: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Where the seeds rest, how many rows each is the mean of, and the most moves after the first."""
    tree, rested, size = build_tree(X, n_jobs), [], 1 + _TASK_TERMS // (LEAF * X.size)
    with Progress(Message("progress.peaks"), n_seeds := len(seeds)) as progress:
        for n_iter in range(max_iter + 1):
            asking = build_tree(distinct_rows(Space.plain(seeds)).space.values, n_jobs)
            sums = np.zeros((len(asking.tiles) * LEAF, X.shape[1] + 1))
            gather = partial(_gather, tree, asking.tiles, radius**2, sums)
            map_ranges(gather, len(asking.tiles), size, n_jobs, Message("progress.neighbours"))
            before = asking.tiles.transpose(0, 2, 1).reshape(-1, X.shape[1])[: len(asking.order)]
            counts = sums[: len(before), -1]
            moves = sums[: len(before), :-1] / counts.clip(1)[:, None]
            is_done = (np.einsum("ij,ij->i", moves, moves) <= (_SETTLED * radius) ** 2) | (n_iter == max_iter)
            rested.append(np.column_stack([before + moves, counts])[is_done])
            if not len(seeds := (before + moves)[~is_done]):
                break
            progress.reach(n_seeds - len(seeds))
    table = np.concatenate(rested)
    return table[:, :-1], table[:, -1], n_iter


def _highest(peaks: np.ndarray, counts: np.ndarray, radius: float) -> np.ndarray:
    """The peaks by falling count and then falling coordinates, without those near one that is kept before."""
    peaks = peaks[np.lexsort((*peaks.T[::-1], counts))[::-1]]
    space, is_kept = Space.plain(peaks), np.ones(len(peaks), bool)
    for at in range(len(peaks)):
        if is_kept[at]:
            is_kept[at + 1 :] &= space.block(slice(at, at + 1), slice(at + 1, None))[0] > radius
    return peaks[is_kept]


def _gather(tree: KDTree, seeds: np.ndarray, squared: float, sums: np.ndarray, first: int, last: int) -> None:
    stack, measured = np.empty(MAX_DEPTH, np.int64), aligned(LEAF, LEAF)
    lanes = aligned(LEAF, seeds.shape[1], LEAF)
    _sum_within(tree, seeds, np.nextafter(squared, np.inf), first, last, stack, measured, lanes, sums)


@kernel
def _sum_within(
    tree: KDTree,
    seeds: np.ndarray,
    bound: float,
    first: int,
    last: int,
    stack: np.ndarray,
    measured: np.ndarray,
    partial_sums: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For some tiles of seeds, add up ``row - seed`` and 1 over the rows at a squared distance below `bound`."""
    d = seeds.shape[1]
    for tile in range(first, last):
        for lane in range(LEAF):
            for j in range(d):
                store(partial_sums, (lane, j, 0), splat(0.0, LEAF))
        stack[0], top = 0, 1
        while top:
            start, lanes, top = next_leaf(tree, 2.0, seeds, tile, splat(bound, LEAF), stack, top, measured)
            while lanes:
                seed, leaf = np.uint64(first_bit(lanes)), np.uint64(start >> 4)
                lanes &= lanes - 1
                inside = load(measured, (seed, 0), LEAF) < bound
                sums[np.uint64(tile * LEAF) + seed, d] += count_bits(bits(inside))
                for column in range(np.uint64(d)):
                    deltas = load(tree.tiles, (leaf, column, 0), LEAF) - seeds[np.uint64(tile), column, seed]
                    so_far = load(partial_sums, (seed, column, 0), LEAF)
                    store(partial_sums, (seed, column, 0), where(inside, so_far + deltas, so_far))
        for lane in range(LEAF):
            for j in range(d):
                sums[tile * LEAF + lane, j] = total(load(partial_sums, (lane, j, 0), LEAF))
