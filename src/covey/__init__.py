"""Cluster analysis, from a raw table to groups you can explain and defend.

Names load on first use, so that ``import covey`` costs nothing.

>>> import covey
>>> covey.KMeans(2, random_state=0).fit([[0], [1], [10], [11]]).inertia_
1.0
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "analyze": "api",
    "Analysis": "api",
    "inspect": "api",
    "Schema": "analysis.codebook",
    "InputError": "text",
    "load": "analysis.model",
    "read_table": "tables.read",
    "Scaler": "prepare.scaler",
    "pdist": "distances.pairwise",
    "cdist": "distances.pairwise",
    "linkage": "cluster.hierarchical",
    "cut_tree": "cluster.hierarchical",
    "AgglomerativeClustering": "cluster.hierarchical.estimator",
    "KMeans": "cluster.kmeans.estimator",
    "MiniBatchKMeans": "cluster.kmeans.minibatch",
    "BisectingKMeans": "cluster.kmeans.bisecting",
    "KMedoids": "cluster.kmedoids.estimator",
    "KPrototypes": "cluster.kprototypes.estimator",
    "Genie": "cluster.genie.estimator",
    "DBSCAN": "cluster.dbscan",
    "HDBSCAN": "cluster.hdbscan",
    "OPTICS": "cluster.optics.estimator",
    "MeanShift": "cluster.mean_shift",
    "GraphClustering": "cluster.graph",
    "GaussianMixture": "cluster.mixture.estimator",
    "LatentClasses": "cluster.latent.estimator",
    "SpectralClustering": "cluster.spectral.estimator",
    "Leiden": "cluster.leiden.estimator",
    "FuzzyCMeans": "cluster.fuzzy.estimator",
    "OverlappingKMeans": "cluster.overlapping.estimator",
    "LVQ": "cluster.lvq",
    "RuleClustering": "cluster.rules.estimator",
    "choose_k": "selection.choose",
    "stability": "selection.resampling",
}
_FOLDERS = ("metrics", "plots", "prepare", "selection")

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _FOLDERS:
        return import_module(f"covey.{name}")
    if name in _HOMES:
        return getattr(import_module(f"covey.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'covey' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_FOLDERS]
