"""The coordinates in which mixtures are fitted, and those in which neighbours and gaps are found.

Any category splits a table perfectly, and so does any rounded number, but neither is a cluster. So a category
counts only as far as the other columns predict it, and tied values are spread over their rounding step.

Neighbours need more. One trait that many columns measure would drown the rest, so the axes are half whitened.
And a z-score squeezes the very column that holds the gaps, since they widen its spread, so each direction is
measured against its spread among near neighbours (after Art, Gnanadesikan and Kettenring, 1982).
"""

from typing import NamedTuple

import numpy as np

from covey.analysis.model.projection import Projection
from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.selection.constants import (
    CATEGORY_RIDGE,
    COMPARED_ROWS,
    LEAST_STRETCH,
    MOST_DIMENSIONS,
    MOST_STRETCH,
    STRETCH_NEIGHBOURS,
    STRETCH_PROBES,
    STRETCH_ROUNDS,
    STRETCH_SHARE,
    THINNEST,
    UNEXPLAINED_BLUR,
)


class Embedding(NamedTuple):
    """Two views of some rows. The second stretches the first one's axes by the `factors`, after half whitening."""

    principal: Projection
    least_variance: np.ndarray  # the narrowest that a cluster can honestly be in each principal direction
    projection: Projection
    blurred: np.ndarray  # the rows in the projection, with their ties and categories blurred
    factors: np.ndarray


def embed(matrix: np.ndarray, sources: np.ndarray, offsets: np.ndarray, rescale: bool) -> Embedding:
    """Embed prepared rows that are in random order, with `offsets` that spread the ties among their numbers.

    Unless it may `rescale`, both views are the same.
    """
    rng, centre, n_numeric = np.random.default_rng(1), matrix.mean(axis=0), offsets.shape[1]
    seen = points = matrix - centre
    axes, noise = None, np.empty(points.shape)
    if n_numeric < len(centre):
        axes = _predictors(points, sources, n_numeric)
        seen = points @ axes
        noise = UNEXPLAINED_BLUR * (points - seen).std(axis=0) * rng.standard_normal(points.shape)
    noise[:, :n_numeric] = offsets
    if is_wide := len(centre) > MOST_DIMENSIONS:
        leading = principal_axes(seen)
        axes, seen, noise = leading if axes is None else axes @ leading, seen @ leading, noise @ leading
    principal = Projection(centre, np.eye(len(centre)) if axes is None else axes)
    blurred = seen + noise
    spread = blurred.var(axis=0)
    least_variance = noise.var(axis=0) + 1e-3 * spread + 1e-9 * (spread.max() or 1)

    whitening, factors = np.eye(len(spread)), np.ones(len(spread))
    if rescale and spread.any():
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(blurred.T)))
        whitening = directions / np.maximum(variances / variances.mean(), THINNEST) ** 0.25 @ directions.T
        if n_numeric > 1 and not is_wide:
            factors = _stretch(blurred[:COMPARED_ROWS] @ whitening, n_numeric)
    projection = Projection(centre, principal.axes @ whitening * factors)
    blurred = (blurred - blurred.mean(axis=0)) @ whitening * factors
    return Embedding(principal, least_variance, projection, blurred, factors)


def _stretch(points: np.ndarray, n_numeric: int) -> np.ndarray:
    """Factors under which a neighbourhood holds the same share of each number's spread."""
    size = min(max(int(STRETCH_SHARE * len(points)), STRETCH_NEIGHBOURS), len(points))
    spread = points.std(axis=0)
    factors = np.ones(len(spread))
    for _ in range(STRETCH_ROUNDS):
        space = Space(points * factors)
        neighbours = nearest_neighbours(space, size, space.take(slice(STRETCH_PROBES)))[1]
        local = np.sqrt(points[neighbours].var(axis=1).mean(axis=0))
        share = np.divide(local, spread, out=np.ones(len(spread)), where=local > 0)
        factors[:n_numeric] = np.minimum(share[:n_numeric].max() / share[:n_numeric], MOST_STRETCH)
    return factors if factors.max() >= LEAST_STRETCH else np.ones(len(spread))


def _predictors(points: np.ndarray, sources: np.ndarray, n_numeric: int) -> np.ndarray:
    """The map that keeps numbers, and replaces each category by its ridge regression on all other columns."""
    n, width = points.shape
    covariance = points.T @ points / n
    ridge = (CATEGORY_RIDGE + width / n) * (np.trace(covariance) / width or 1)
    precision, axes = np.linalg.inv(covariance + ridge * np.eye(width)), np.eye(width)
    for source in np.unique(sources[n_numeric:]):
        own = np.flatnonzero(sources == source)
        # A trace of the category stays, so that distinct rows stay distinct.
        axes[:, own] -= 0.999 * precision[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])
    return axes


def principal_axes(points: np.ndarray) -> np.ndarray:
    """The leading axes, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    basis = np.random.default_rng(0).standard_normal((points.shape[1], MOST_DIMENSIONS + 15))
    for _ in range(4):
        basis = np.linalg.qr(points.T @ (points @ basis))[0]
    scores = points @ basis
    return basis @ np.linalg.eigh(scores.T @ scores)[1][:, : -MOST_DIMENSIONS - 1 : -1]
