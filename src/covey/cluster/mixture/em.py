"""Expectation-maximisation, written once for threads and for Dask."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.cluster.centres import require_no_overflow, rows_of
from covey.cluster.mixture.kernels import BATCH, LABEL, LOG_DENSITY, add_moments
from covey.cluster.mixture.model import COVARIANCE_TYPES, Components, Mixture
from covey.engine.checks import check_choice
from covey.engine.jit import frozen
from covey.engine.memory import require
from covey.engine.progress import Progress
from covey.engine.rows import Block, Rows, stack
from covey.engine.strips import WIDTH, aligned, by_strip, chunks
from covey.text import InputError, Message, say

_RELATIVE_FLOOR = 1e-6
_OWN_FLOOR = 1e-11  # of a component's own variances, which keeps the widest one invertible too
_SAMPLE_ROWS, _SAMPLE_VALUES = 1024, 50_000

Parameters = tuple[np.ndarray, np.ndarray, np.ndarray]  # weights, means, and covariances as kernels keep them
Shrinkage = tuple[float, float]


@dataclass(frozen=True)
class MixtureFit:
    """The mixture that EM reached, with the mean log-likelihood before each of its steps."""

    model: Mixture
    lower_bounds: list[float]
    converged: bool


def fit_mixture(
    X: np.ndarray | Rows,
    start: np.ndarray | Mixture,
    covariance_type: str = "full",
    *,
    reg_covar: float | np.ndarray | None = None,
    max_iter: int = 100,
    tol: float = 1e-3,
    shrinkage: Shrinkage | None = None,
) -> MixtureFit:
    """Run EM once from `start`: one label a row (-1 for none), a matrix of centres, or a mixture.

    `reg_covar` is added to the variances. It is one number, one a column, or None for `variance_floor`.
    `shrinkage` steadies full covariances in two ways (Friedman, 1989). Each takes in so many rows a column from the
    pooled covariance, and then gains that share of the pooled variances.

    >>> X = np.array([[0.0], [1.0], [10.0], [11.0]])
    >>> fit_mixture(X, np.array([0, 0, 1, 1])).model.means
    array([[ 0.5], [10.5]])
    """
    em = MixtureEM(rows_of(X), covariance_type, reg_covar, shrinkage)
    if not isinstance(start, Mixture):
        start = em.from_labels(start) if start.ndim == 1 else em.from_centres(start)
    return em.run(start, max_iter, tol)


class MixtureEM:
    """The steps of EM on one table."""

    def __init__(
        self,
        rows: Rows,
        covariance_type: str,
        reg_covar: float | np.ndarray | None,
        shrinkage: Shrinkage | None = None,
    ) -> None:
        self.rows, self.shrinkage = rows, shrinkage
        self.covariance_type = check_choice("covariance_type", covariance_type, COVARIANCE_TYPES)
        self.diagonal = covariance_type in ("diag", "spherical")
        self.floor = variance_floor(rows) if reg_covar is None else reg_covar
        self.inflation = 1 + _OWN_FLOOR * (reg_covar is None or np.ndim(reg_covar) > 0)

    def run(self, start: Mixture, max_iter: int, tol: float, bound: float = -np.inf) -> MixtureFit:
        """Iterate until the mean log-likelihood, last seen at `bound`, changes by less than `tol`."""
        rows_of(self.rows, start.means.shape[1])
        n_jobs = getattr(self.rows, "n_jobs", None)
        components, bounds, converged = start.components, [], False
        with Progress(Message("progress.mixture"), max_iter) as progress:
            for step in range(max_iter):
                parameters, new_bound = self._maximise(components.means, _soft_moments, components)
                bounds.append(new_bound)
                if converged := abs(new_bound - bound) < tol:
                    break
                if step + 1 < max_iter:
                    components, bound = Components.of(*parameters, n_jobs), new_bound
                progress.reach(step + 1)
        return MixtureFit(self._mixture(parameters) if bounds else start, bounds, converged)

    def from_labels(self, labels: np.ndarray) -> Mixture:
        """The mixture of the labelled groups."""
        if labels.shape != (self.rows.n_rows,) or labels.max() < 0:
            raise InputError(say("start.labels", rows=self.rows.n_rows))
        members = np.zeros(labels.max() + 2, dtype=np.intp)
        members[np.maximum(labels, -1)] = np.arange(len(labels))
        return self._start(self.rows.take(members[:-1]), _labelled_moments, labels)

    def from_centres(self, centres: np.ndarray) -> Mixture:
        """The mixture of the groups that form when each row joins its nearest centre."""
        rows_of(self.rows, centres.shape[1])
        k, d = centres.shape
        spheres = Components(frozen(centres), frozen(np.ones((k, 1, d))), np.zeros(k))
        return self._start(centres, _nearest_moments, spheres)

    def from_random(self, k: int, seed: int) -> Mixture:
        """The mixture that random responsibilities give."""
        return self._start(self.rows.take(np.zeros(1, dtype=np.intp)).repeat(k, 0), _random_moments, seed)

    def _start(self, origins: np.ndarray, moments_of: Callable[..., Any], source: Any) -> Mixture:
        k, d = origins.shape
        if not self.diagonal and k * d * d > 1e6:
            copies = 6 + min(16, self.rows.n_rows // 2048)
            require(8 * k * d * d * copies, "memory.covariances", k=k, columns=d)
        return self._mixture(self._maximise(origins, moments_of, source)[0])

    def _maximise(
        self, origins: np.ndarray, moments_of: Callable[..., Any], source: Any
    ) -> tuple[Parameters, float]:
        """The M-step, and the mean log-likelihood that its E-step saw."""
        d = self.rows.n_columns
        for _ in range(2):
            moments, log_likelihood = self.rows.reduce(moments_of, frozen(origins), self.diagonal, source)
            counts, shifts, covariances, variances = _central(moments, d, self.diagonal)
            origins = origins + shifts
            # Moments about a distant origin lose digits when centred. So take them again, about the mean.
            if (shifts * shifts <= 1e4 * (variances + self.floor)).all():
                break
        n = counts.sum()
        if self.shrinkage:
            pooled, prior = np.einsum("c,cab->ab", counts / n, covariances), self.shrinkage[0] * d
            covariances += (prior / (counts + prior))[:, None, None] * (pooled - covariances)
            variances += self.shrinkage[1] * pooled.diagonal()
        variances *= self.inflation
        variances += self.floor
        if self.covariance_type == "tied":
            covariances = np.einsum("c,cab->ab", counts / n, covariances)[None]
        elif self.covariance_type == "spherical":
            variances[:] = variances.mean(axis=1, keepdims=True)
        return (counts / n, origins, covariances), float(log_likelihood / n)

    def _mixture(self, parameters: Parameters) -> Mixture:
        weights, means, covariances = parameters
        if self.diagonal:
            covariances = covariances[:, 0] if self.covariance_type == "diag" else covariances[:, 0, 0]
        else:
            upper = np.tri(means.shape[1], dtype=bool).T
            covariances = np.where(upper, covariances, covariances.transpose(0, 2, 1))
        shared = self.covariance_type == "tied"
        return Mixture(self.covariance_type, weights, means, covariances[0] if shared else covariances)


def variance_floor(X: np.ndarray | Rows) -> np.ndarray:
    """The default regularisation: a millionth of each column's variance.

    Where outliers or distant groups make that variance a hundred times the column's local spread or more,
    it is divided by whole powers of a hundred, so that it does not blur the groups.
    """
    rows = rows_of(X)
    step = -(-rows.n_rows // min(_SAMPLE_ROWS, 100 + _SAMPLE_VALUES // rows.n_columns))
    sample = np.sort(rows.reduce(_every, step, merge=stack), axis=0)
    middle = frozen(sample[len(sample) // 2][None])
    moments = rows.reduce(_whole_moments, middle)
    require_no_overflow(moments)
    variance = _central(moments, rows.n_columns, True)[3][0]
    varies = variance > 0
    variance = np.where(varies, variance, variance[varies].min() if varies.any() else 1.0)
    if lag := len(sample) // 20:
        spans = sample[lag:] - sample[:-lag]
        ties = (spans == 0).sum(axis=0)
        # In a normal column, the median span of a twentieth of the rows is about a sixth of the deviation.
        spread = 6 * np.sort(spans, axis=0)[(ties + len(spans) - 1) // 2, np.arange(rows.n_columns)]
        excess = variance / np.where(spread > 0, spread * spread, variance)
        variance /= 100 ** np.floor(np.log10(excess) / 2).clip(0, 7)
    return _RELATIVE_FLOOR * variance


def _central(moments: np.ndarray, d: int, diagonal: bool) -> tuple[np.ndarray, ...]:
    """Counts, the means' shifts from their origins, covariances, and a writable view of the variances."""
    counts = np.maximum(moments[:, 0, 0], 1e-290)  # a component without rows stays where it is
    scaled = moments / counts[:, None, None]
    shifts = scaled[:, 0, 1 : d + 1]
    if diagonal:
        variances = scaled[:, 1, 1 : d + 1] - shifts * shifts
        return counts, shifts, variances[:, None], variances
    covariances = shifts[:, :, None] * -shifts[:, None]
    covariances += scaled[:, 1 : d + 1, 1 : d + 1]
    return counts, shifts, covariances, covariances.reshape(-1, d * d)[:, :: d + 1]


def _moments(parts: Iterable[tuple[np.ndarray, ...]], origins: np.ndarray, diagonal: bool) -> np.ndarray:
    """The moments of chunks, each given as strips of rows, weights and responsibilities."""
    k, d = origins.shape
    size = d + 1 if diagonal else (d + 3) // 3 * 3
    moments, batch = np.zeros((k, 2 if diagonal else size, size)), aligned(size, BATCH)
    batch[d + 1 :] = 0
    for part in parts:
        add_moments(*part, origins, batch, moments)
    return moments


def _soft_moments(
    block: Block, origins: np.ndarray, diagonal: bool, components: Components
) -> tuple[np.ndarray, float]:
    log_likelihoods = []

    def parts() -> Iterable[tuple[np.ndarray, ...]]:
        for (_, strips, weight), responsibilities, summary in components.expect(block, keep=True):
            log_likelihoods.append((summary[:, LOG_DENSITY] * weight).sum())
            yield strips, weight, responsibilities

    return _moments(parts(), origins, diagonal), sum(log_likelihoods)


def _one_hot(labels: np.ndarray, k: int) -> np.ndarray:
    return (labels[:, None] == np.arange(k)[:, None]).astype(np.float64)


def _nearest_moments(
    block: Block, origins: np.ndarray, diagonal: bool, spheres: Components
) -> tuple[np.ndarray, float]:
    parts = (
        (strips, weight, _one_hot(summary[:, LABEL], len(origins)))
        for (_, strips, weight), _, summary in spheres.expect(block, keep=True)
    )
    return _moments(parts, origins, diagonal), 0.0


def _labelled_moments(
    block: Block, origins: np.ndarray, diagonal: bool, labels: np.ndarray
) -> tuple[np.ndarray, float]:
    k, labels = len(origins), labels[block.start :]
    parts = (
        (strips, weight, _one_hot(by_strip(labels[place]), k))
        for place, strips, weight in chunks(block, k, keep=True)
    )
    return _moments(parts, origins, diagonal), 0.0


def _random_moments(block: Block, origins: np.ndarray, diagonal: bool, seed: int) -> tuple[np.ndarray, float]:
    k, rng = len(origins), np.random.default_rng([seed, block.start])

    def parts() -> Iterable[tuple[np.ndarray, ...]]:
        for _, strips, weight in chunks(block, k, keep=True):
            shares = rng.random((len(strips), k, WIDTH))
            yield strips, weight, shares / shares.sum(axis=1, keepdims=True)

    return _moments(parts(), origins, diagonal), 0.0


def _whole_moments(block: Block, origin: np.ndarray) -> np.ndarray:
    parts = ((strips, weight, np.ones((len(strips), 1, WIDTH))) for _, strips, weight in chunks(block, 1))
    return _moments(parts, origin, True)


def _every(block: Block, step: int) -> np.ndarray:
    """One in `step` of the rows that have weight."""
    return block.X[np.flatnonzero(block.weight)[::step]]
