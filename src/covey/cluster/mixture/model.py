"""A fitted Gaussian mixture, and what it says about rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from covey.cluster.centres import rows_of
from covey.cluster.mixture.kernels import LABEL, LOG_CERTAINTY, LOG_DENSITY, expect, transform, whiten
from covey.engine.checks import check_choice, malformed
from covey.engine.jit import frozen
from covey.engine.rows import Block, Rows
from covey.engine.strips import WIDTH, Chunk, aligned, by_row, chunks
from covey.engine.threads import map_ranges
from covey.text import InputError, say

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
_TASK_OPERATIONS = 3_000_000


class Components(NamedTuple):
    """A mixture in the form that the E-step reads."""

    means: np.ndarray
    whiteners: np.ndarray
    log_peaks: np.ndarray

    @classmethod
    def of(
        cls, weights: np.ndarray, means: np.ndarray, covariances: np.ndarray, n_jobs: int | None = 1
    ) -> "Components":
        """From covariances in the shape (k, d, d), or (1, d, d) if tied, or (k, 1, d) for diagonals."""
        d = means.shape[1]
        if covariances.shape[1] == 1:
            valid = covariances.min() > 0 and covariances.max() < np.inf
            whiteners = covariances**-0.5 if valid else covariances
            diagonals = whiteners[:, 0]
        else:
            whiteners = np.zeros(covariances.shape)
            valid = all(
                map_ranges(
                    lambda a, b: whiten(frozen(covariances[a:b]), np.empty((d, d)), whiteners[a:b]),
                    len(covariances),
                    1 + _TASK_OPERATIONS // d**3,
                    n_jobs,
                )
            )
            diagonals = whiteners.diagonal(axis1=1, axis2=2)
        if not valid:
            raise InputError(say("param.singular"))
        log_peaks = np.log(np.maximum(weights, 1e-300)) + np.log(diagonals).sum(axis=1)
        return cls(frozen(means), frozen(whiteners), log_peaks - d / 2 * math.log(2 * math.pi))

    def expect(self, block: Block, keep: bool = False) -> Iterator[tuple[Chunk, np.ndarray, np.ndarray]]:
        """Each chunk of a block, and as strips its rows' responsibilities and summaries."""
        (means, whiteners, log_peaks), (k, d) = self, self.means.shape
        deviations = aligned(d, WIDTH)
        if tied := len(whiteners) < k:  # whiten the rows once, and every component is a unit sphere
            origin, whitener = means[log_peaks.argmax()], whiteners[0]
            means, whiteners = (
                frozen(np.einsum("aj,cj->ca", whitener, means - origin)),
                frozen(np.ones((k, 1, d))),
            )
        for chunk in chunks(block, k, keep=keep):
            strips, n = chunk.strips, len(chunk.strips)
            if tied:
                strips = aligned(n, d, WIDTH)
                transform(chunk.strips, origin, whitener, strips)
            responsibilities, summary = aligned(n, k, WIDTH), np.empty((n, 3, WIDTH))
            expect(strips, means, whiteners, log_peaks, deviations, responsibilities, summary)
            yield chunk, responsibilities, summary


class Scores(NamedTuple):
    """How well a mixture fits some rows. For the three criteria, lower is better."""

    log_likelihood: float
    aic: float
    bic: float
    icl: float


@dataclass(frozen=True, eq=False)
class Mixture:
    """Weights, means and covariances, in scikit-learn's shapes for the `covariance_type`.

    >>> mixture = Mixture("spherical", np.array([0.5, 0.5]), np.array([[0.0], [4.0]]), np.ones(2))
    >>> mixture.predict([[1], [3]]), mixture.memberships([[2]])
    (array([0, 1]), array([[0.5, 0.5]]))
    """

    covariance_type: str
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    def __post_init__(self) -> None:
        check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        if (
            self.means.ndim != 2
            or self.means.size == 0
            or self.weights.shape != self.means.shape[:1]
            or self.covariances.shape != covariance_shape(self.covariance_type, *self.means.shape)
        ):
            raise malformed("Mixture")

    @property
    def n_parameters(self) -> int:
        """The number of free parameters."""
        k, d = self.means.shape
        triangle = d * (d + 1) // 2
        spread = {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}
        return spread[self.covariance_type] + k * d + k - 1

    @cached_property
    def components(self) -> Components:
        """The mixture as the E-step reads it."""
        k, d = self.means.shape
        if self.covariance_type in ("full", "tied"):
            return Components.of(self.weights, self.means, self.covariances.reshape(-1, d, d))
        return Components.of(self.weights, self.means, self.covariances.reshape(k, 1, -1) * np.ones(d))

    def take(self, components: np.ndarray) -> "Mixture":
        """The mixture of only these components."""
        weights = self.weights[components]
        covariances = self.covariances if self.covariance_type == "tied" else self.covariances[components]
        return Mixture(self.covariance_type, weights / weights.sum(), self.means[components], covariances)

    def predict(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's most probable component."""
        return self._rows(X).apply(_labels, self.components)

    def memberships(self, X: np.ndarray | Rows) -> np.ndarray:
        """Each row's probability of coming from each component."""
        return self._rows(X).apply(_memberships, self.components)

    def log_density(self, X: np.ndarray | Rows) -> np.ndarray:
        """The logarithm of the mixture's density at each row."""
        return self._rows(X).apply(_summary, self.components, LOG_DENSITY)

    def scores(self, X: np.ndarray | Rows) -> Scores:
        """The log-likelihood of the rows, and the criteria that follow from it."""
        n, log_likelihood, log_certainty = self._rows(X).reduce(_totals, self.components).tolist()
        bic = self.n_parameters * math.log(n) - 2 * log_likelihood
        return Scores(log_likelihood, 2 * (self.n_parameters - log_likelihood), bic, bic - 2 * log_certainty)

    def _rows(self, X: np.ndarray | Rows) -> Rows:
        return rows_of(X, self.means.shape[1])


def covariance_shape(covariance_type: str, k: int, d: int) -> tuple[int, ...]:
    """The shape in which scikit-learn keeps covariances and precisions."""
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[covariance_type]


def _summary(block: Block, components: Components, field: int) -> np.ndarray:
    result = np.empty(len(block.X))
    for (place, _, _), _, summary in components.expect(block):
        result[place] = summary[:, field].ravel()[: place.stop - place.start]
    return result


def _labels(block: Block, components: Components) -> np.ndarray:
    return _summary(block, components, LABEL).astype(np.int64)


def _memberships(block: Block, components: Components) -> np.ndarray:
    result = np.empty((len(block.X), len(components.means)))
    for (place, _, _), responsibilities, _ in components.expect(block):
        result[place] = by_row(responsibilities, place)
    return result


def _totals(block: Block, components: Components) -> np.ndarray:
    totals = np.array([block.weight.sum(), 0.0, 0.0])
    for (_, _, weight), _, summary in components.expect(block):
        totals[1:] += (summary[:, LOG_DENSITY] * weight).sum(), (summary[:, LOG_CERTAINTY] * weight).sum()
    return totals
