"""Carry the partition chosen on a sample over to all rows (step 8)."""

from typing import Any

import numpy as np

from covey.analysis.methods import METHODS, Fit, by_means
from covey.analysis.model import predictors
from covey.analysis.model.predictors import ByExemplar, Labeller
from covey.analysis.sample import Sample
from covey.cluster.fuzzy import fit_fuzzy
from covey.cluster.kmeans import moved_means
from covey.cluster.kprototypes.prototypes import join
from covey.cluster.kprototypes.solve import fit_rows
from covey.cluster.mixture import fit_mixture
from covey.distances.neighbours import nearest_neighbours
from covey.engine.jit import frozen
from covey.engine.rows import LocalRows, Rows, is_dask
from covey.prepare.preparation import Preparation
from covey.prepare.prepared import Prepared

_FIRST_EXEMPLARS, _MOST_EXEMPLARS = 20_000, 50_000
# The methods whose fit to a sample is a good start on all rows.
REFINED = ("kmeans", "kprototypes", "mixture", "fuzzy")
# Left alone, these two would spend most of their passes on digits that move almost no row.
_FUZZY_TOL, _PROTOTYPE_PASSES = 1e-5, 30


def capacity(method: str, job: Sample) -> int:
    """The most rows that a method is fitted to. Some take time that grows with the square of the rows."""
    if not METHODS[method].takes_metric or method in ("kmedoids", "clara"):
        return 2_000_000
    if job.space.coordinates is not None and job.space.metric.width <= 4:
        return {"average": 200_000, "complete": 200_000}.get(
            method, 20_000 if "pam" in method or method == "weighted" else 1_000_000
        )
    return (
        20_000
        if method in ("average", "complete", "weighted", "centroid", "median", "pam", "fasterpam")
        else 50_000
    )


def fitted_values(labeller: Labeller, prepared: Prepared) -> np.ndarray:
    """The rows as the labeller's method, one of the `REFINED`, is fitted to them."""
    if isinstance(labeller, predictors.ByMixture):
        return labeller.lens.view(prepared.matrix)
    if isinstance(labeller, predictors.ByPrototype):
        return join(predictors.weighted_numbers(prepared), prepared.codes)
    return prepared.matrix


def refine(labeller: Labeller, job: Sample, preparation: Preparation, X: Any, weight: Any) -> Labeller:
    """Go on from a fit to the rows of `job`, over all the `fitted_values` `X`, in NumPy or in Dask."""
    rows = _rows(X, weight)
    params = {name: value for name, value in job.params.items() if name in ("max_iter", "tol")}
    if isinstance(labeller, predictors.ByMixture):
        kind, floor = labeller.mixture.covariance_type, job.params.get("reg_covar", job.least_variance)
        fit = fit_mixture(rows, labeller.mixture, kind, reg_covar=floor, **params)
        return predictors.ByMixture(fit.model, labeller.lens)
    if isinstance(labeller, predictors.ByFuzzyCentre):
        fuzzy = fit_fuzzy(rows, labeller.centres, **{"tol": _FUZZY_TOL, **params})
        return predictors.ByFuzzyCentre(fuzzy.model)
    if isinstance(labeller, predictors.ByPrototype):
        start, n_levels = labeller.prototypes, [len(one.levels) + one.pooled for one in preparation.encodings]
        settings = labeller.k, start.gamma, job.seed, start.weights
        found = fit_rows(rows, n_levels, *settings, max_iter=_PROTOTYPE_PASSES, start=start.points)
        return predictors.ByPrototype(found.prototypes)
    assert isinstance(labeller, predictors.ByCentre)
    return by_means(moved_means(rows, labeller.points, **params))


def _rows(X: Any, weight: Any) -> Rows:
    if is_dask(X):
        from covey.engine.distributed import DaskRows

        return DaskRows(X, weight)
    return LocalRows(frozen(X), frozen(weight))


def exemplars(job: Sample, fit: Fit, has_noise: bool) -> ByExemplar:
    """Fitted rows that give the rest their labels: all, or a sample and the rows that it would get wrong."""
    lens = job.lens if job.metric is None else None
    kept = np.arange(job.n)
    if job.n > _FIRST_EXEMPLARS:
        rng = np.random.default_rng(job.seed)
        kept = np.union1d(
            rng.choice(job.n, _FIRST_EXEMPLARS, replace=False), np.unique(fit.labels, return_index=True)[1]
        )
        while (room := _MOST_EXEMPLARS - len(kept)) > 0:  # Hart's condensing, a batch at a time
            nearest = nearest_neighbours(job.space.take(kept), 1, job.space)[1][:, 0]
            wrong = np.setdiff1d(np.flatnonzero(fit.labels[kept[nearest]] != fit.labels), kept)
            if len(wrong) <= job.n // 1000:
                break
            kept = np.union1d(kept, rng.permutation(wrong)[: min(room, _FIRST_EXEMPLARS // 2)])
    space, labels = job.space.take(kept), fit.labels[kept].astype(np.int64)
    labeller = ByExemplar(space.metric, predictors.stored_points(space), labels, lens)
    if has_noise and space.n > 1:  # a new row is noise if it is lonelier than any row in a cluster was
        loneliest = nearest_neighbours(space, 1)[0][labels >= 0].max(initial=0)
        return ByExemplar(labeller.metric, labeller.points, labels, lens, 2 * float(loneliest))
    return labeller
