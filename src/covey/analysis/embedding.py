"""The coordinates in which gaps between clusters are looked for.

Any category splits a table perfectly, and so does any rounded number, but neither is a cluster. So a category
counts only as far as the other columns predict it, and tied values are spread over their rounding step.
And a z-score squeezes the very column that holds the gaps, since they widen its spread, so each direction is
measured against its spread among near neighbours (after Art, Gnanadesikan and Kettenring, 1982).
"""

import numpy as np

from covey.analysis.model.projection import Projection
from covey.distances.space import Space
from covey.prepare.prepared import Prepared
from covey.prepare.ties import within_step

MOST_DIMENSIONS = 30
_STRETCH_ROWS, _STRETCH_PROBES, _STRETCH_ROUNDS = 1500, 300, 8
_LEAST_STRETCH, _MOST_STRETCH = 2.5, 4  # less than the least is mostly sampling noise
_UNEXPLAINED_BLUR = 0.5  # the share of a category's unpredictable spread that returns as noise


def fit_projection(
    prepared: Prepared, rng: np.random.Generator, stretch: bool
) -> tuple[Projection, np.ndarray]:
    """The projection for these rows, and the rows seen through it with their ties and categories blurred."""
    centre = prepared.matrix.mean(axis=0)
    points = prepared.matrix - centre
    axes = _predictors(points, prepared) if prepared.n_numeric < len(centre) else None
    seen = points if axes is None else points @ axes
    noise = _UNEXPLAINED_BLUR * (points - seen).std(axis=0) * rng.standard_normal(points.shape)
    for column in range(prepared.n_numeric):
        noise[:, column] = within_step(points[:, column], rng)
    if len(centre) > MOST_DIMENSIONS:
        leading = _principal_axes(seen, rng)
        axes, noise = leading if axes is None else axes @ leading, noise @ leading
    projection = Projection(centre, np.eye(len(centre)) if axes is None else axes)
    blurred = projection.view(prepared.matrix) + noise
    factors = np.ones(blurred.shape[1])
    if stretch and len(centre) <= MOST_DIMENSIONS:
        factors[: prepared.n_numeric] = _stretch(blurred, rng)[: prepared.n_numeric]
    return Projection(centre, projection.axes * factors), blurred * factors


def _stretch(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Factors under which a neighbourhood holds the same share of each column's spread."""
    points = points[rng.permutation(len(points))[:_STRETCH_ROWS]]
    size, spread = min(max(len(points) // 50, 8), len(points)), points.std(axis=0)
    factors = np.ones(len(spread))
    for _ in range(_STRETCH_ROUNDS):
        distances = Space(points * factors).block(slice(_STRETCH_PROBES))
        local = np.sqrt(points[np.argpartition(distances, size - 1)[:, :size]].var(axis=1).mean(axis=0))
        share = np.divide(local, spread, out=np.ones(len(spread)), where=local > 0)
        factors = np.minimum(share.max() / share, _MOST_STRETCH)
    return factors if factors.max() >= _LEAST_STRETCH else np.ones(len(spread))


def _predictors(points: np.ndarray, prepared: Prepared) -> np.ndarray:
    """The map that keeps numbers, and replaces each category by its ridge regression on all other columns."""
    n, width = points.shape
    covariance = points.T @ points / n
    ridge = (0.02 + width / n) * (np.trace(covariance) / width or 1)
    precision = np.linalg.inv(covariance + ridge * np.eye(width))
    axes, sources = np.eye(width), np.array(prepared.sources)
    for source in dict.fromkeys(prepared.sources[prepared.n_numeric :]):
        own = np.flatnonzero(sources == source)
        # A trace of the category stays, so that distinct rows stay distinct.
        axes[:, own] -= 0.999 * precision[:, own] @ np.linalg.inv(precision[np.ix_(own, own)])
    return axes


def _principal_axes(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(points, MOST_DIMENSIONS, n_iter=4, random_state=rng.integers(2**31))[2].T
