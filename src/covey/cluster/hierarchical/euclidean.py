"""Merging Euclidean rows without their distance matrix.

While it pays, every pair of clusters that are each other's nearest merges at once, in rounds (Yu et al. 2021,
"ParChain"). When rounds stall, as on a long chain, or heights may fall, the cheapest pair merges each time.
Only clusters whose neighbour has merged search again. Complete, average and weighted linkage cost more to
measure as clusters grow, so they finish on a matrix of the few clusters that are left.
"""

import numpy as np

from covey.cluster.hierarchical.clusters import CentreTree, knows_neighbour, merge, reindex, single_rows
from covey.cluster.hierarchical.matrix import merge_matrix
from covey.cluster.hierarchical.members import Members, member_matrix
from covey.cluster.hierarchical.methods import BY_CENTRES, COMPLETE, WITH_INVERSIONS
from covey.cluster.hierarchical.neighbours import Scratch, new_scratch, search
from covey.distances.kdtree import LEAF
from covey.engine import memory
from covey.engine.jit import frozen, kernel, lean
from covey.engine.progress import Progress
from covey.engine.threads import map_ranges
from covey.text import Message

_STALLED = 1 / 40  # a round must merge this share of the clusters
_SPARSE = 0.7  # the tree is rebuilt when only this share of its positions is in use
_FEW = 512  # a matrix of so few clusters beats any search
_MANY = 12_000  # in up to three columns a search prunes too well to be worth a larger matrix
_PAIR_WORK = 10  # of keeping a pair of clusters in the matrix, in the units of `search`
_TASK_WORK = 1 << 20
_STEP_WORK = 1 << 26


def merge_rows(
    X: np.ndarray, size: np.ndarray, method: int, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Merge rows that come in `size` copies each.

    Returns a row from each side of every merge, and its height, in the order of the merges.
    """
    n = len(X)
    edges, costs = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    clusters, members = single_rows(X, size, method, n_jobs), None
    if method not in BY_CENTRES:
        members = Members(frozen(X), np.full(n, -1), np.ones(n), method == COMPLETE)
    done, in_rounds, work = 0, method not in WITH_INVERSIONS, 0
    if not in_rounds:
        _search_all(clusters, members, work, n_jobs)
    with Progress(Message("progress.merging"), n) as progress:
        while (left := n - done) > 1:
            if max(left, LEAF) < _SPARSE * len(clusters.records):
                clusters = reindex(clusters, n_jobs)
            if in_rounds:
                work = _search_all(clusters, members, work, n_jobs)
                merged = _merge_mutual(clusters, members, method, done, edges, costs)
                in_rounds = merged >= _STALLED * left
            else:
                stop, winners = done + (left + 7) // 8, np.empty(2 * len(clusters.records), np.int64)
                merged, work = _merge_cheapest(
                    clusters, members, method, done, stop, edges, costs, winners, new_scratch()
                )
            done += merged
            progress.reach(done)
            if members is not None and _matrix_is_better(n - done, X.shape[1], merged, work):
                rest = clusters.records[clusters.records["size"] > 0]
                triangle = member_matrix(members, frozen(rest["row"], np.int64), n_jobs)
                pairs, heights = merge_matrix(triangle, rest["size"], method)
                edges[done:], costs[done:] = rest["row"][pairs], heights**2
                break
    return edges, np.sqrt(costs)


def _matrix_is_better(left: int, n_columns: int, merged: int, work: int) -> bool:
    """Whether the last merges took more work than they would have in a matrix, and one fits."""
    if left > _MANY and n_columns <= 3:
        return False
    return left <= _FEW or (work > _PAIR_WORK * left * merged and 4 * left**2 < memory.budget())


def _search_all(clusters: CentreTree, members: Members | None, last_work: int, n_jobs: int | None) -> int:
    """`search` every leaf, in tasks sized by the work that this took last time, or by a guess."""
    n = len(clusters.records)
    tasks = (last_work or 256 * clusters.tiles.size) // _TASK_WORK + 1
    size = -(-n // (tasks * LEAF)) * LEAF
    return sum(
        map_ranges(
            lambda a, b: search(clusters, members, a, b, new_scratch()),
            n,
            size,
            n_jobs,
            Message("progress.neighbours"),
        )
    )


@kernel
def _merge_mutual(
    clusters: CentreTree,
    members: Members | None,
    method: int,
    done: int,
    edges: np.ndarray,
    costs: np.ndarray,
) -> int:
    """Merge each cluster with its neighbour if that has no cheaper partner. Returns how many merged."""
    records, cost, at = clusters.records, clusters.cost, done
    for p in range(len(records)):
        q = records[p].neighbour
        if records[p].size and cost[p] <= cost[q] and knows_neighbour(records, p):
            edges[at, 0], edges[at, 1], costs[at] = records[p].row, records[q].row, cost[p]
            merge(clusters, members, method, p, q)
            at += 1
    return at - done


@kernel
def _merge_cheapest(
    clusters: CentreTree,
    members: Members | None,
    method: int,
    done: int,
    stop: int,
    edges: np.ndarray,
    costs: np.ndarray,
    winners: np.ndarray,
    scratch: Scratch,
) -> tuple[int, int]:
    """Merge the cheapest pair, again and again. Returns how many merged, and the work.

    `winners` is a tournament on the costs, in which match i is between the winners of 2 i and 2 i + 1.
    """
    records, cost, n = clusters.records, clusters.cost, len(clusters.records)
    for match in range(2 * n - 1, 0, -1):
        winners[match] = match - n if match >= n else _winner(cost, winners, match)
    at, work = done, 0
    while at < stop and (work < _STEP_WORK or at == done):
        p = winners[1]
        if knows_neighbour(records, p):
            q = records[p].neighbour
            edges[at, 0], edges[at, 1], costs[at] = records[p].row, records[q].row, cost[p]
            at += 1
            if merge(clusters, members, method, p, q) == q:
                p, q = q, p
            clusters.born[p] = at
            _replay(cost, winners, q)
        work += search(clusters, members, p, p + 1, scratch)
        _replay(cost, winners, p)
    return at - done, work


@lean
def _winner(cost: np.ndarray, winners: np.ndarray, match: int) -> int:
    a, b = winners[2 * match], winners[2 * match + 1]
    return a if cost[a] <= cost[b] else b


@lean
def _replay(cost: np.ndarray, winners: np.ndarray, p: int) -> None:
    """Replay the matches of position `p`, whose cost has changed."""
    match = len(cost) + p
    while match > 1:
        match >>= 1
        winners[match] = _winner(cost, winners, match)
