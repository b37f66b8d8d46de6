"""The methods that fit a model: of densities, of memberships or of rules."""

import numpy as np

import covey
from covey.analysis.methods.fit import AllRows, Fit, stopping
from covey.analysis.model.predictors import ByFuzzyCentre, ByMixture, ByOverlap, ByRule
from covey.analysis.sample import Sample
from covey.cluster.fuzzy import fit_fuzzy
from covey.cluster.mixture import fit_mixture
from covey.cluster.rules.tree import rule_clusters

_ROWS_PER_PARAMETER = 10  # with fewer, simpler covariances compete with full ones on BIC
_FUZZY_TOL = 1e-5  # a refit would otherwise spend most of its passes on digits that move almost no row


def fit_gaussians(sample: Sample, k: int) -> Fit:
    points, params = sample.projected, {"reg_covar": sample.least_variance, **sample.params}
    d = points.shape[1]
    ample = sample.n >= _ROWS_PER_PARAMETER * k * d * (d + 3) / 2
    kinds = ["full"] if ample else ["full", "tied", "diag"]
    if "covariance_type" in params:
        kinds = [params.pop("covariance_type")]
    models = [fit_mixture(points, sample.kmeans(k).labels, kind, **params).model for kind in kinds]
    best = min(models, key=lambda model: model.scores(points).bic)
    settings = {"covariance_type": best.covariance_type}
    return Fit(best.predict(points), ByMixture(best, sample.projection), settings=settings)


def refit_gaussians(start: ByMixture, sample: Sample, all_rows: AllRows) -> ByMixture:
    projection, floor = sample.projection, sample.params.get("reg_covar", sample.least_variance)
    rows = all_rows(lambda prepared: projection.view(prepared.matrix))
    fit = fit_mixture(rows, start.mixture, start.mixture.covariance_type, reg_covar=floor, **stopping(sample))
    return ByMixture(fit.model, projection)


def fit_cmeans(sample: Sample, k: int) -> Fit:
    # In many columns the usual m = 2 draws every centre to the mean.
    params = {"m": round(float(np.clip(1 + 15 / sample.matrix.shape[1], 1.1, 2)), 2), **sample.params}
    model = covey.FuzzyCMeans(k, random_state=sample.seed, **params).fit(sample.matrix)
    return Fit(model.labels_, ByFuzzyCentre(model.model_), settings=params)


def refit_cmeans(start: ByFuzzyCentre, sample: Sample, all_rows: AllRows) -> ByFuzzyCentre:
    rows = all_rows(lambda prepared: prepared.matrix)
    return ByFuzzyCentre(fit_fuzzy(rows, start.centres, **{"tol": _FUZZY_TOL, **stopping(sample)}).model)


def fit_overlapping(sample: Sample, k: int) -> Fit:
    model = covey.OverlappingKMeans(k, random_state=sample.seed, **sample.params).fit(sample.matrix)
    return Fit(model.labels_, ByOverlap(model.model_))


def fit_rules(sample: Sample, k: int) -> Fit:
    table, names = sample.table.take(sample.rows), sample.prepared.names
    found = rule_clusters(table, names, sample.matrix, k, random_state=sample.seed, **sample.params)
    return Fit(found.labels, ByRule(found.model))
