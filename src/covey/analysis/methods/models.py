"""The methods that fit a model: of densities, of memberships or of rules."""

import numpy as np

import covey
from covey.analysis.methods.fit import AllRows, Fit, stopping
from covey.analysis.methods.graphs import fit_spectral
from covey.analysis.model.predictors import ByFuzzyCentre, ByMixture, ByOverlap, ByRule
from covey.analysis.sample import Sample
from covey.cluster.base import number_by_first_row
from covey.cluster.fuzzy import fit_fuzzy
from covey.cluster.mixture import fit_mixture
from covey.cluster.rules.tree import rule_clusters
from covey.selection.score import Likelihood

_ROWS_PER_PARAMETER = 10  # with fewer, simpler covariances compete with full ones on BIC
_FUZZY_TOL = 1e-5  # a refit would otherwise spend most of its passes on digits that move almost no row


def fit_gaussians(sample: Sample, k: int) -> Fit:
    points, embedding = sample.principal, sample.embedding
    params = {
        "reg_covar": embedding.least_variance,
        "max_iter": 100 if sample.thorough else 30,
        **sample.params,
    }
    d = points.shape[1]
    ample = sample.n >= _ROWS_PER_PARAMETER * k * d * (d + 3) / 2
    kinds = ["full"] if ample else ["full", "tied", "diag"]
    if "covariance_type" in params:
        kinds = [params.pop("covariance_type")]
    starts = _start(sample, k, params.pop("start", "")), *sample.earlier
    models = [fit_mixture(points, start, kind, **params).model for kind in kinds for start in starts]
    scores, best = min(((model.scores(points), model) for model in models), key=lambda pair: pair[0].bic)
    values = "columns" if np.array_equal(embedding.principal.axes, np.eye(d)) else "components"
    likelihood = Likelihood(
        best.covariance_type, values, scores.log_likelihood, best.n_parameters, scores.bic
    )
    settings = {"covariance_type": best.covariance_type}
    winners, labels = np.unique(best.predict(points), return_inverse=True)  # the rest are no clusters
    predictor = ByMixture(best.take(winners), embedding.principal)
    return Fit(labels, predictor, settings=settings, likelihood=likelihood)


def _start(sample: Sample, k: int, kind: str) -> np.ndarray:
    """The labels that EM starts from. k-means would rather halve a large group than find a small one."""
    if kind == "spectral" and sample.within is None:  # a resample has the earlier labels instead
        return number_by_first_row(fit_spectral(sample, k).labels)
    return sample.kmeans(k).labels


def refit_gaussians(start: ByMixture, sample: Sample, all_rows: AllRows) -> ByMixture:
    projection, floor = start.projection, sample.params.get("reg_covar", sample.embedding.least_variance)
    rows = all_rows(lambda prepared: projection.view(prepared.matrix))
    params = {"reg_covar": floor, "shrinkage": sample.params.get("shrinkage"), **stopping(sample)}
    fit = fit_mixture(rows, start.mixture, start.mixture.covariance_type, **params)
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
