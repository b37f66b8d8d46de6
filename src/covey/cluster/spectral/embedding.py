"""The smoothest eigenvectors of a graph's normalised Laplacian.

They are found together, by subspace iteration under a Chebyshev filter (Zhou and Saad, 2007). Unlike Lanczos'
method it is not misled by equal eigenvalues, and its one step, a product with a block of vectors, fills the vector
lanes. A long, thin graph would need thousands of such steps, but is cheap to factorise, so it is inverted instead.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covey.distances.graph import Graph
from covey.engine.jit import frozen, kernel
from covey.engine.progress import Progress
from covey.engine.simd import fma, load, splat, store
from covey.engine.strips import aligned
from covey.engine.threads import map_ranges
from covey.text import InputError, Message, say

TOLERANCE, _REGULARISED_TOLERANCE = 1e-4, 1e-2
_LANES = 16
_SPARE = 5  # vectors beyond those wanted, which set the pace of convergence
_GROWTH = 9.0  # the log of how far one filter may spread the vectors' lengths, which costs as many digits
_ROUNDS, _LONGEST_FILTER = 40, 1000
_TASK_EDGES = 100_000
_WORTH_INVERTING = 30_000_000  # edges in one filter. With the filters to come, that outlasts loading SciPy.
_SHIFT, _LEAST_RESIDUAL = 1e-12, 1e-11


class Spectrum(NamedTuple):
    """The lowest eigenvalues in rising order, and a column of the embedding for each."""

    values: np.ndarray
    vectors: np.ndarray
    converged: bool
    n_parts: int = 1  # that the graph falls into; of a matrix, only single rows are told from the rest


def embed(graph: Graph | np.ndarray, m: int, tol: float = TOLERANCE, n_jobs: int | None = None) -> Spectrum:
    """The `m` lowest solutions of ``(D - W) v = value * D v``, for a graph or a symmetric matrix of weights.

    The first is constant. If a graph falls apart, the next ones split off its parts, largest first. `tol` bounds
    the residuals, as a share of the highest eigenvalue at hand.
    """
    laplacian = _SparseLaplacian(graph, n_jobs) if isinstance(graph, Graph) else _DenseLaplacian(graph)
    if not 1 <= m <= (n := len(laplacian.roots)):
        raise InputError(say("param.eigenvectors", count=m, rows=n))
    known = _null_vectors(laplacian.parts, laplacian.roots, m)
    values, vectors, converged, _ = _lowest(laplacian, known, m - known.shape[1], tol)
    vectors = np.column_stack([known, vectors]) / laplacian.roots[:, None]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(m)])
    values = np.append(np.zeros(known.shape[1]), values)
    return Spectrum(values, vectors, converged, len(np.unique(laplacian.parts)))


def regularised_embedding(graph: Graph, m: int, share: float) -> np.ndarray:
    """The `m` leading eigenvectors once a `share` of the mean degree is added to each (Qin and Rohe, 2013).

    Without that, the first ones go to small parts that dangle from the graph.

    >>> from covey.distances.graph import neighbour_graph
    >>> graph = neighbour_graph(np.array([[1], [2], [0], [4], [3]]))
    >>> np.abs(regularised_embedding(graph, 2, 0.05)).sum(axis=1).round(2)
    array([0.58, 0.58, 0.58, 0.71, 0.71])
    """
    laplacian = _SparseLaplacian(graph, None, share * graph.weights.sum() / graph.n)
    return _lowest(laplacian, np.empty((graph.n, 0)), m, _REGULARISED_TOLERANCE).vectors


def _roots(degrees: np.ndarray) -> np.ndarray:
    return np.sqrt(np.where(degrees > 0, degrees, 1))


class _SparseLaplacian:
    """``I - M``, where M is the graph's weights divided by the `roots` of both ends' degrees."""

    def __init__(self, graph: Graph, n_jobs: int | None, added: float = 0) -> None:
        self.roots, self.parts, self.n_jobs = _roots(graph.degrees() + added), graph.components(), n_jobs
        scaled = graph.weights / self.roots[graph.sources()] / self.roots[graph.targets]
        self.graph = graph._replace(weights=frozen(scaled))

    def step(self, x: np.ndarray, y: np.ndarray, a: float, b: float, c: float) -> None:
        """Set `y` to ``a M x + b x + c y``."""
        n, tasks = len(x), 1 + len(self.graph.targets) // _TASK_EDGES
        x = frozen(x)
        map_ranges(lambda *span: _step(*self.graph, x, y, a, b, c, *span), n, -(-n // tasks), self.n_jobs)

    def inverse(self, degree: int) -> Callable[[np.ndarray], np.ndarray] | None:
        """A solver, if making one is cheaper than filters of this `degree`."""
        visits = degree * len(self.graph.targets)
        slow = visits > _WORTH_INVERTING or degree == _LONGEST_FILTER
        return self._solver if slow and self._factoring_cost < 30 * visits else None

    @cached_property
    def _factoring_cost(self) -> float:
        """That of Cholesky's method, with the nodes in an order that keeps edges short."""
        from scipy.sparse.csgraph import reverse_cuthill_mckee

        place = np.argsort(reverse_cuthill_mckee(self.graph.to_sparse(), symmetric_mode=True))
        earliest = place.copy()
        np.minimum.at(earliest, self.graph.sources(), place[self.graph.targets])
        return float(np.square(place - earliest, dtype=np.float64).sum())

    @cached_property
    def _solver(self) -> Callable[[np.ndarray], np.ndarray]:
        from scipy.sparse import identity
        from scipy.sparse.linalg import splu

        shifted = (1 + _SHIFT) * identity(self.graph.n) - self.graph.to_sparse()
        return splu(shifted.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve


class _DenseLaplacian:
    """The same for a matrix, whose diagonal is ignored."""

    def __init__(self, weights: np.ndarray) -> None:
        self.matrix = np.array(weights, np.float64)
        np.fill_diagonal(self.matrix, 0)
        degrees = self.matrix.sum(axis=1)
        self.roots, self.parts = _roots(degrees), np.where(degrees > 0, -1, np.arange(len(degrees)))
        self.matrix /= self.roots
        self.matrix /= self.roots[:, None]

    def step(self, x: np.ndarray, y: np.ndarray, a: float, b: float, c: float) -> None:
        y[:] = a * (self.matrix @ x) + b * x + c * y

    def inverse(self, degree: int) -> Callable[[np.ndarray], np.ndarray] | None:
        return self._solver if 100 * degree > len(self.matrix) + 2000 else None

    @cached_property
    def _solver(self) -> Callable[[np.ndarray], np.ndarray]:
        from scipy.linalg import cho_factor, cho_solve

        shifted = -self.matrix
        np.fill_diagonal(shifted, 1 + _SHIFT)
        factor = cho_factor(shifted.T, overwrite_a=True, check_finite=False)
        return lambda x: cho_solve(factor, x, check_finite=False)


_Laplacian = _SparseLaplacian | _DenseLaplacian


def _null_vectors(parts: np.ndarray, roots: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` eigenvectors of eigenvalue 0: the whole graph, and then each part against all smaller ones."""
    _, part, sizes = np.unique(parts, return_inverse=True, return_counts=True)
    rank = np.argsort(np.argsort(-sizes, kind="stable"))[part]
    vectors = np.ones((len(parts), min(len(sizes), most)))
    volumes = np.bincount(rank, roots * roots)
    for at in range(vectors.shape[1] - 1):
        vectors[:, at + 1] = (rank == at) / volumes[at] - (rank > at) / volumes[at + 1 :].sum()
        vectors[:, at + 1] /= np.abs(vectors[:, at + 1]).max()
    vectors *= roots[:, None]
    return vectors / np.linalg.norm(vectors, axis=0)


def _lowest(laplacian: _Laplacian, known: np.ndarray, m: int, tol: float) -> Spectrum:
    """The `m` lowest eigenpairs besides the `known` ones."""
    n, width = len(known), -(-(m + _SPARE) // _LANES) * _LANES
    if not m:
        return Spectrum(np.empty(0), np.empty((n, 0)), True)
    if n <= 8 * width + known.shape[1]:
        unit = np.eye(n, -(-n // _LANES) * _LANES)
        values, vectors = np.linalg.eigh(_times(laplacian, unit)[:, :n] + 3 * known @ known.T)
        return Spectrum(values[:m], vectors[:, :m], True)
    x = np.random.default_rng(0).random((n, width)) - 0.5
    with Progress(Message("progress.eigenvectors"), _ROUNDS) as progress:
        for done in range(_ROUNDS):
            x = _orthonormal(x - known @ (known.T @ x))
            image = _times(laplacian, x)
            values, rotation = np.linalg.eigh(x.T @ image)
            x = x @ rotation
            errors = image @ rotation[:, :m] - x[:, :m] * values[:m]
            residual = math.sqrt(np.einsum("ij,ij->j", errors, errors).max())
            enough = max(tol * values[-1], _LEAST_RESIDUAL)
            if residual <= enough:
                break
            if done + 1 < _ROUNDS:
                x = _improve(
                    laplacian, x, values[m - 1], min(max(values[-1], residual), 1.5), residual / enough
                )
            progress.reach(done + 1)
    return Spectrum(values[:m].clip(0), x[:, :m], residual <= enough)


def _times(laplacian: _Laplacian, x: np.ndarray) -> np.ndarray:
    image = np.zeros(x.shape)
    laplacian.step(x, image, -1.0, 1.0, 0.0)
    return image


def _orthonormal(x: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns. The second pass repairs what the first one loses to rounding."""
    for _ in range(2):
        gram = x.T @ x
        scale = 1 / np.sqrt(gram.diagonal())
        values, axes = np.linalg.eigh(gram * scale * scale[:, None])
        x = x @ (scale[:, None] * axes / np.sqrt(np.maximum(values, 1e-15)))
        if values[0] > 1e-3:
            break
    return x


def _improve(laplacian: _Laplacian, x: np.ndarray, wanted: float, cut: float, gain: float) -> np.ndarray:
    """Damp the eigenvalues from `cut` to 2, by up to `gain` times against the highest that is `wanted`."""
    centre, radius = 1 + cut / 2, 1 - cut / 2
    needed = math.log(4 * gain) / math.acosh(max((centre - wanted) / radius, 1 + 1e-12))
    degree = math.ceil(min(needed, _GROWTH / math.acosh(centre / radius), _LONGEST_FILTER))
    if solve := laplacian.inverse(degree):
        return solve(x)
    older, newer = aligned(*x.shape), aligned(*x.shape)
    older[:], newer[:] = 0, x
    for step in range(degree):
        scale = (2 if step else 1) / radius
        laplacian.step(newer, older, scale, scale * (centre - 1), -1.0)
        older, newer = newer, older
    return newer


@kernel
def _step(
    starts: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    a: float,
    b: float,
    c: float,
    start: int,
    stop: int,
) -> None:
    for lane in range(0, x.shape[1], _LANES):
        for i in range(start, stop):
            product = splat(0.0, _LANES)
            for edge in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                product = fma(load(x, (targets[edge], lane), _LANES), weights[edge], product)
            rest = fma(load(x, (i, lane), _LANES), b, load(y, (i, lane), _LANES) * c)
            store(y, (i, lane), fma(product, a, rest))
