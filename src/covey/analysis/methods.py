"""Each clustering method as an analysis uses it: rows and k in, labels and a way to label more rows out.

Estimators are named as ``covey.Name``, which loads scikit-learn only for a method that a user asks for.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

import covey
from covey.analysis.model import predictors
from covey.analysis.model.predictors import Labeller, measured
from covey.analysis.sample import Sample
from covey.cluster.condensed import hdbscan_labels
from covey.cluster.genie import genie_cuts, lumbermark_cuts
from covey.cluster.hierarchical import cut_tree
from covey.cluster.kmeans import kmeans
from covey.cluster.kmedoids import kmedoids
from covey.cluster.kprototypes import kprototypes
from covey.cluster.mixture import fit_mixture
from covey.cluster.rules.tree import rule_clusters
from covey.distances.metric import Metric
from covey.distances.neighbours import nearest_neighbours
from covey.distances.space import Space
from covey.engine.checks import check_choice

_SMOOTHING = 6  # Lumbermark's five neighbours, and the row itself
_ROWS_PER_PARAMETER = 10  # with fewer, simpler covariances compete with full ones on BIC


class Fit(NamedTuple):
    """A method's labels for a job's rows. Without a `labeller`, the rows themselves will serve as one."""

    labels: np.ndarray
    labeller: Labeller | None = None
    tree: np.ndarray | None = None
    settings: Mapping[str, Any] = MappingProxyType({})  # the parameters that the method chose for itself


@dataclass(frozen=True)
class Method:
    """`fit(job, k)` ignores k unless the method `takes_k`. `parameters` are those that a user may set."""

    title: str
    fit: Callable[[Sample, int], Fit]
    parameters: tuple[str, ...] = ()
    takes_k: bool = True
    takes_metric: bool = False


def by_means(centres: np.ndarray, labels: np.ndarray | None = None) -> Labeller:
    labels = np.arange(len(centres)) if labels is None else labels
    return predictors.ByCentre(Metric.fit(centres), centres, labels)


def _kmeans(job: Sample, k: int) -> Fit:
    if job.params:
        model = covey.KMeans(k, random_state=job.seed, **job.params).fit(job.matrix)
        return Fit(model.labels_, by_means(model.cluster_centers_))
    found = job.shared(("kmeans", k), lambda: kmeans(job.matrix, k, job.seed))
    return Fit(found.labels, by_means(found.centres))


def _kmedoids(job: Sample, k: int, method: str = "auto") -> Fit:
    found = kmedoids(job.space, k, random_state=job.seed, **{"method": method, **job.params})
    points = predictors.stored_points(job.space.take(found.medoids))
    return Fit(found.labels, predictors.ByCentre(job.space.metric, points, np.arange(k)))


def _kprototypes(job: Sample, k: int) -> Fit:
    prepared, params = job.prepared, {"n_init": 4, **job.params}
    numbers, weights = predictors.weighted_numbers(prepared), prepared.weights[prepared.n_numeric :]
    found = kprototypes(numbers, prepared.codes, k, random_state=job.seed, weights=weights, **params)
    return Fit(
        found.labels, predictors.ByPrototype(found.prototypes), settings={"gamma": found.prototypes.gamma}
    )


def _mixture(job: Sample, k: int) -> Fit:
    points, params = job.viewed, {"reg_covar": job.least_variance, **job.params}
    d = points.shape[1]
    ample = job.n >= _ROWS_PER_PARAMETER * k * d * (d + 3) / 2
    kinds = (
        [params.pop("covariance_type")]
        if "covariance_type" in params
        else ["full", "tied", "diag"][: 1 if ample else 3]
    )
    start = _kmeans(replace(job, params={}) if job.params else job, k).labels
    models = [fit_mixture(points, start, kind, **params).model for kind in kinds]
    best = min(models, key=lambda model: model.scores(points).bic)
    return Fit(
        best.predict(points),
        predictors.ByMixture(best, job.lens),
        settings={"covariance_type": best.covariance_type},
    )


def _fuzzy(job: Sample, k: int) -> Fit:
    # In many columns the usual m = 2 draws every centre to the mean.
    params = {"m": round(float(np.clip(1 + 15 / job.matrix.shape[1], 1.1, 2)), 2), **job.params}
    model = covey.FuzzyCMeans(k, random_state=job.seed, **params).fit(job.matrix)
    return Fit(model.labels_, predictors.ByFuzzyCentre(model.model_), settings=params)


def _overlapping(job: Sample, k: int) -> Fit:
    model = covey.OverlappingKMeans(k, random_state=job.seed, **job.params).fit(job.matrix)
    return Fit(model.labels_, predictors.ByOverlap(model.model_))


def _lvq(job: Sample, k: int) -> Fit:
    if job.known is None:
        raise ValueError("LVQ learns from rows whose class is known: name that column with --known.")
    taught = job.known >= 0
    model = covey.LVQ(random_state=job.seed, **job.params).fit(job.matrix[taught], job.known[taught])
    return Fit(model.predict(job.matrix), by_means(model.model_.prototypes, model.prototype_labels_))


def _rules(job: Sample, k: int) -> Fit:
    table, names = job.table.take(job.rows), job.prepared.names
    found = rule_clusters(table, names, job.matrix, k, random_state=job.seed, **job.params)
    return Fit(found.labels, predictors.ByRule(found.model))


def _hierarchical(job: Sample, k: int, linkage: str) -> Fit:
    tree = job.linkage(linkage)
    return Fit(cut_tree(tree, k), tree=tree)


def _tree_cut(job: Sample, k: int, cuts: Callable[..., np.ndarray], min_samples: int) -> Fit:
    params = dict(job.params)
    min_samples = params.pop("min_samples", min(min_samples, max(job.n // 4, 1)))
    return Fit(cuts(job.spanning_tree(min_samples), [k], **params)[0])


def _dense_regions(job: Sample, k: int) -> Fit:
    """HDBSCAN's clusters at a size that leaves room for about k of them. Noise joins the nearest one."""
    labels = hdbscan_labels(job.spanning_tree(min(_SMOOTHING, max(job.n // 4, 1))), max(job.n // (4 * k), 5))
    return Fit(absorb_noise(job.space, labels))


def absorb_noise(space: Space, labels: np.ndarray) -> np.ndarray:
    """The labels with each noise row in the cluster of its nearest clustered row, or in the only cluster."""
    noise, clustered = np.flatnonzero(labels < 0), np.flatnonzero(labels >= 0)
    whole = labels.clip(0)
    if len(noise) and len(clustered):
        whole[noise] = labels[
            clustered[nearest_neighbours(space.take(clustered), 1, space.take(noise))[1][:, 0]]
        ]
    return whole


def _by_density(job: Sample, k: int, name: str, sizes: tuple[str, ...] = ()) -> Fit:
    """The estimators' own smallest cluster suits no large table, so here it is 2% of the rows."""
    chosen = dict.fromkeys(sizes, max(job.n // 50, min(5, job.n // 2), 2))
    if name == "HDBSCAN":
        chosen["min_samples"] = min((chosen | job.params)["min_cluster_size"], 10)
    estimator = partial(getattr(covey, name), **chosen | job.params)
    if job.space.precomputed:
        model = estimator(metric="precomputed").fit(job.space.matrix())
    else:
        values = job.viewed if job.metric is None else measured(job.prepared, job.metric)
        model = estimator(metric=job.space.metric).fit(values)
    if name == "DBSCAN":
        chosen["eps"] = model.eps_
    return Fit(model.labels_, settings={key: chosen[key] for key in chosen if key not in job.params})


def _density_method(title: str, estimator: str, *parameters: str) -> Method:
    sizes = tuple({"min_cluster_size"} & set(parameters))
    fit = partial(_by_density, name=estimator, sizes=sizes)
    return Method(title, fit, parameters, takes_k=False, takes_metric=True)


_MEDOID_PARAMETERS = ("method", "max_iter", "n_draws", "sample_size")
_LINKAGES = ("single", "complete", "average", "weighted", "centroid", "median")
METHODS = {
    "kmeans": Method("k-means", _kmeans, ("init", "n_init", "max_iter", "tol", "algorithm")),
    "kmedoids": Method("k-medoids", _kmedoids, _MEDOID_PARAMETERS, takes_metric=True),
    **{
        name: Method(title, partial(_kmedoids, method=name), _MEDOID_PARAMETERS[1:], takes_metric=True)
        for name, title in (("pam", "PAM"), ("fasterpam", "FasterPAM"), ("clara", "CLARA"))
    },
    "kprototypes": Method("k-prototypes", _kprototypes, ("gamma", "n_init")),
    "mixture": Method("Gaussian mixture", _mixture, ("covariance_type", "reg_covar", "max_iter", "tol")),
    "fuzzy": Method("fuzzy c-means", _fuzzy, ("m", "n_init", "max_iter", "tol")),
    "overlapping": Method(
        "overlapping k-means", _overlapping, ("max_memberships", "n_init", "max_iter", "tol")
    ),
    "lvq": Method(
        "learning vector quantisation",
        _lvq,
        ("n_prototypes", "method", "learning_rate", "max_iter"),
        takes_k=False,
    ),
    "rules": Method("rule clustering", _rules, ("max_conditions",)),
    **{
        name: Method(
            "Ward's method" if name == "ward" else f"{name} linkage",
            partial(_hierarchical, linkage=name),
            takes_metric=True,
        )
        for name in ("ward", *_LINKAGES)
    },
    "genie": Method(
        "spanning-tree cut (Genie)",
        partial(_tree_cut, cuts=genie_cuts, min_samples=1),
        ("gini_threshold", "min_samples"),
        takes_metric=True,
    ),
    "lumbermark": Method(
        "spanning-tree cut (Lumbermark)",
        partial(_tree_cut, cuts=lumbermark_cuts, min_samples=_SMOOTHING),
        ("min_cluster_factor", "min_cluster_size", "min_samples"),
        takes_metric=True,
    ),
    "density": Method("density clustering", _dense_regions, takes_metric=True),
    "dbscan": _density_method("DBSCAN", "DBSCAN", "eps", "min_samples"),
    "hdbscan": _density_method(
        "HDBSCAN",
        "HDBSCAN",
        "min_cluster_size",
        "min_samples",
        "cluster_selection_epsilon",
        "cluster_selection_method",
        "allow_single_cluster",
    ),
    "graph": _density_method(
        "graph components",
        "GraphClustering",
        "graph",
        "n_neighbors",
        "radius",
        "min_shared",
        "min_cluster_size",
    ),
}
_ALIASES = {
    "kmodes": "kprototypes",
    **dict.fromkeys(("gmm", "gaussianmixture"), "mixture"),
    **dict.fromkeys(("fuzzycmeans", "cmeans", "fcm"), "fuzzy"),
    **dict.fromkeys(("overlappingkmeans", "okm"), "overlapping"),
    **dict.fromkeys(("ruleclustering", "rule"), "rules"),
    **dict.fromkeys(("hierarchical", "agglomerative", "agglomerativeclustering"), "ward"),
    "graphclustering": "graph",
}


def method_name(name: str) -> str:
    """The name in `METHODS`, or "auto", for any usual spelling.

    >>> method_name("K-Means"), method_name("GaussianMixture")
    ('kmeans', 'mixture')
    """
    plain = re.sub(r"[-_ ]", "", str(name).lower())
    return check_choice("method", _ALIASES.get(plain, plain), ["auto", *METHODS])
