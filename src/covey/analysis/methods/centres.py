"""The methods that stand for a cluster by a mean, a medoid or a prototype."""

import numpy as np

import covey
from covey.analysis.methods.fit import AllRows, Fit, stopping
from covey.analysis.model.predictors import ByCentre, ByPrototype, weighted_numbers
from covey.analysis.sample import Sample
from covey.cluster.kmeans import moved_means
from covey.cluster.kmedoids import kmedoids
from covey.cluster.kprototypes import kprototypes
from covey.cluster.kprototypes.prototypes import join
from covey.cluster.kprototypes.solve import fit_rows
from covey.distances.metric import Metric
from covey.text import Decision, InputError, say

_PROTOTYPE_PASSES = 30  # later ones move almost no row


def by_means(centres: np.ndarray, labels: np.ndarray | None = None) -> ByCentre:
    """The predictor that gives a row the label of its nearest centre."""
    return ByCentre(Metric.fit(centres), centres, np.arange(len(centres)) if labels is None else labels)


def fit_kmeans(sample: Sample, k: int) -> Fit:
    if sample.params:
        model = covey.KMeans(k, random_state=sample.seed, **sample.params).fit(sample.matrix)
        return Fit(model.labels_, by_means(model.cluster_centers_))
    found = sample.kmeans(k)
    return Fit(found.labels, by_means(found.centres))


def refit_kmeans(start: ByCentre, sample: Sample, all_rows: AllRows) -> ByCentre:
    return by_means(moved_means(all_rows(lambda prepared: prepared.matrix), start.points, **stopping(sample)))


def fit_kmedoids(sample: Sample, k: int, method: str) -> Fit:
    space = sample.space
    found = kmedoids(space, k, random_state=sample.seed, **{"method": method, **sample.params})
    points = space.take(found.medoids).stored
    return Fit(found.labels, ByCentre(space.metric, points, np.arange(k), are_rows=True))


def fit_kprototypes(sample: Sample, k: int) -> Fit:
    prepared, params = sample.prepared, {"n_init": 4, **sample.params}
    numbers, weights = weighted_numbers(prepared), prepared.weights[prepared.n_numeric :]
    found = kprototypes(numbers, prepared.codes, k, random_state=sample.seed, weights=weights, **params)
    kind = "levels" if not prepared.n_numeric else "both" if prepared.codes.size else "numbers"
    decisions = [Decision(f"distance.prototypes_{kind}", "--method")]
    if any(column.missing for column in sample.preparation.columns):
        decisions.append(Decision("distance.skips_missing", "--method"))
    settings = {"gamma": found.prototypes.gamma}
    return Fit(found.labels, ByPrototype(found.prototypes), None, settings, tuple(decisions))


def refit_kprototypes(start: ByPrototype, sample: Sample, all_rows: AllRows) -> ByPrototype:
    rows = all_rows(lambda prepared: join(weighted_numbers(prepared), prepared.codes))
    n_levels = [len(one.levels) + one.pooled for one in sample.preparation.encodings]
    old = start.prototypes
    settings = start.k, old.gamma, sample.seed, old.weights
    found = fit_rows(rows, n_levels, *settings, max_iter=_PROTOTYPE_PASSES, start=old.points)
    return ByPrototype(found.prototypes)


def fit_lvq(sample: Sample, k: int) -> Fit:
    if sample.known is None:
        raise InputError(say("refusal.lvq_needs_known"))
    X, taught = sample.matrix, sample.known >= 0
    model = covey.LVQ(random_state=sample.seed, **sample.params).fit(X[taught], sample.known[taught])
    predictor = by_means(model.model_.prototypes, model.prototype_labels_)
    return Fit(model.predict(X), predictor, decisions=(Decision("method.learned_known", "--method"),))
