"""Neighbour questions for the Euclidean, Manhattan and maximum norms, answered on the kd-tree."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from covey.distances import kdradius
from covey.distances.boruvka import boruvka
from covey.distances.duplicates import core_distances
from covey.distances.kdsearch import MIXED, find_nearest, find_ranked
from covey.distances.kdtree import LEAF, KDTree, build_tree, thin_tree
from covey.distances.metric import arcs
from covey.distances.space import Space
from covey.distances.stream import StreamSearch
from covey.distances.unionfind import roots
from covey.engine.threads import map_ranges
from covey.text import Message

# Each metric is (factor * reduced distance) ** power in some norm: (norm, factor, power).
NORMS = {
    "euclidean": (2.0, 1.0, 0.5),
    "mahalanobis": (2.0, 1.0, 0.5),
    "sqeuclidean": (2.0, 1.0, 1.0),
    "cosine": (2.0, 0.5, 1.0),
    "correlation": (2.0, 0.5, 1.0),
    "manhattan": (1.0, 1.0, 1.0),
    "chebyshev": (np.inf, 1.0, 1.0),
}
_LONGEST_LIST = 64  # beyond it, selecting a rank beats keeping a sorted list


class TreeSearch:
    """A `NeighbourSearch` that skips whole boxes of rows. Its kernels work by position, and in reduced distances."""

    def __init__(self, space: Space, n_jobs: int | None) -> None:
        self.space, self.n_jobs = space, n_jobs
        self.norm, self._factor, self._power = NORMS.get(space.metric.name, NORMS["euclidean"])
        self.tree = build_tree(self._coordinates(space), n_jobs)

    def nearest(self, k: int, queries: Space | None = None) -> tuple[np.ndarray, np.ndarray]:
        asking = self.tree if queries is None else build_tree(self._coordinates(queries), self.n_jobs)
        n = len(asking.order)
        distances, indices = np.empty((n, k)), np.empty((n, k), np.int64)

        def search(first: int, last: int) -> None:
            rows = asking.order[first * LEAF : last * LEAF]
            found = self._lists(asking, first, last, k)
            lengths, positions = (part.transpose(0, 2, 1).reshape(-1, k)[: len(rows)] for part in found)
            distances[rows], indices[rows] = self._restore(lengths), self.tree.order[positions]

        self._map(search, asking)
        return distances, indices

    def core(self, rank: int, counts: np.ndarray) -> np.ndarray:
        return self._by_row(self._restore(self._core_and_lists(rank, counts, 1)[0]))

    def regions(self, radius: float, weight: np.ndarray, enough: float) -> tuple[np.ndarray, np.ndarray]:
        tree, reduced, weights = self.tree, float(self._reduce(radius)), self._by_position(weight, 0)
        lacking = np.where(weights > 0, enough, 0.0)
        weigh = partial(kdradius.weigh_neighbourhoods, tree, self.norm, reduced, weights)
        trial, tiles = lacking.copy(), range(0, len(tree.tiles), len(tree.tiles) // 6 + 1)
        share = sum(weigh(trial, tile, tile + 1) for tile in tiles) / (len(tiles) * LEAF * self.space.n)
        # In many dimensions the boxes may spare so little that meeting each pair once is cheaper.
        if share > 0.2 + 6 / tree.tiles.shape[1]:
            return StreamSearch(self.space, self.n_jobs).regions(radius, weight, enough)
        self._map(partial(weigh, lacking))
        dense = (lacking <= 0) & (weights > 0)
        thin = thin_tree(tree, dense)
        region = self._link(thin, np.where(dense, reduced, -1))

        bounds = np.where(dense, 0.0, np.nextafter(reduced, np.inf)).reshape(-1, 1, LEAF)
        found = np.full(bounds.shape, -1, np.int32)
        self._map(lambda a, b: find_nearest(thin, self.norm, tree.tiles[a:b], -1, bounds[a:b], found[a:b]))
        anchor = found.ravel()[~dense]
        region[~dense] = np.where(anchor < 0, -1, region[anchor])
        return self._by_row(dense), self._by_row(region)

    def components(self, radii: np.ndarray) -> np.ndarray:
        return self._by_row(self._link(self.tree, self._by_position(self._reduce(radii), -1)))

    def span(self, rank: int, counts: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        # Longer lists save searches, which cost the more the more columns there are.
        n_listed = min(max(rank - 1, 3 * self.tree.tiles.shape[1]), 12, self.space.n - 1)
        core, listed_lengths, listed = self._core_and_lists(rank, counts, n_listed)
        scaled = self._stretch(core, alpha)
        edges, lengths = boruvka(self.tree, self.norm, scaled, listed_lengths, listed, self._map)
        core = self._by_row(self._restore(core)) if rank > 1 else np.zeros(self.space.n)
        return self.tree.order.take(edges), self._restore(lengths), core

    def _link(self, tree: KDTree, radii: np.ndarray) -> np.ndarray:
        parent, widest = np.arange(len(radii)), np.empty(len(tree.start))
        owner = np.full(len(widest), MIXED)
        kdradius.widest_radii(tree, radii, widest)
        self._map(partial(kdradius.link_neighbours, tree, self.norm, radii, widest, parent, owner))
        return roots(parent)

    def _core_and_lists(self, rank: int, counts: np.ndarray, n_listed: int) -> tuple[np.ndarray, ...]:
        """Core distances, and the first `n_listed` neighbours' lengths and positions, all by tile."""
        shape = len(self.tree.tiles), n_listed, LEAF
        core, listed_lengths, listed = np.zeros(shape[::2]), np.empty(shape), np.empty(shape, np.int32)
        if rank > _LONGEST_LIST:
            ranked = partial(find_ranked, self.tree, self.norm, rank, self._by_position(counts, 1))
            self._map(partial(ranked, core.ravel()), longest=rank)
            rank = 1  # the lists have nothing to add
        copies = self._by_position(counts, 1) if rank > 1 and counts.max() > 1 else None
        k = max(min(rank, self.space.n) - 1, n_listed)

        def search(first: int, last: int) -> None:
            lengths, positions = self._lists(self.tree, first, last, k)
            listed_lengths[first:last], listed[first:last] = lengths[:, :n_listed], positions[:, :n_listed]
            if copies is not None:
                own = copies.reshape(-1, LEAF)[first:last]
                core[first:last] = core_distances(lengths, copies[positions], own, rank)
            elif rank > 1:
                core[first:last] = lengths[:, rank - 2]

        self._map(search, longest=k)
        return core, listed_lengths, listed

    def _lists(self, asking: KDTree, first: int, last: int, k: int) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.full((last - first, k, LEAF), np.inf)
        positions = np.zeros(lengths.shape, np.int32)
        own_start = first * LEAF if asking is self.tree else -1
        find_nearest(self.tree, self.norm, asking.tiles[first:last], own_start, lengths, positions)
        return lengths, positions

    def _map(
        self, function: Callable[[int, int], Any], asking: KDTree | None = None, longest: int = 1
    ) -> None:
        """Run `function` on ranges of tiles, short enough for Ctrl-C even if nothing can be skipped."""
        n_tiles, width = len((asking or self.tree).tiles), self.tree.tiles.shape[1]
        rows_met = min(self.space.n, 3 ** min(width, 20) * (LEAF + longest))
        size = min(max((1 << 23) // (rows_met * width), 1), 512)
        map_ranges(function, n_tiles, size, self.n_jobs, Message("progress.neighbours"))

    def _coordinates(self, space: Space) -> np.ndarray:
        weights = space.metric.weights[space.metric.weights > 0]
        if self.norm != 1 or (weights == 1).all():
            return space.values
        return (space.values - self.space.values[0]) * weights

    def _reduce(self, distances: Any) -> Any:
        """Negative distances stay negative, and none becomes so large that it takes in the padding."""
        with np.errstate(over="ignore"):
            return np.minimum(distances * np.abs(distances) ** (1 / self._power - 1) / self._factor, 1e308)

    def _restore(self, reduced: np.ndarray) -> np.ndarray:
        return np.sqrt(reduced) if self._power == 0.5 else reduced * self._factor

    def _stretch(self, reduced: np.ndarray, factor: float) -> np.ndarray:
        return reduced * factor ** (1 / self._power)

    def _by_position(self, values: np.ndarray, padding: Any) -> np.ndarray:
        result = np.empty(len(self.tree.tiles) * LEAF, values.dtype)
        values.take(self.tree.order, out=result[: self.space.n], mode="clip")
        result[self.space.n :] = padding
        return result

    def _by_row(self, values: np.ndarray) -> np.ndarray:
        result = np.empty(self.space.n, values.dtype)
        result[self.tree.order] = values.ravel()[: self.space.n]
        return result


class GlobeSearch(TreeSearch):
    """The same for the haversine metric, whose rows are points on the unit sphere. Arcs rise with their chords."""

    def _reduce(self, distances: Any) -> Any:
        chords = 2 * np.sin(np.minimum(distances, np.pi) / 2)
        return super()._reduce(np.where(distances < np.pi, chords, distances))

    def _restore(self, reduced: np.ndarray) -> np.ndarray:
        return arcs(np.sqrt(reduced))

    def _stretch(self, reduced: np.ndarray, factor: float) -> np.ndarray:
        return reduced if factor == 1 else self._reduce(self._restore(reduced) * factor)
