"""One record for each method that an analysis can use. It loads no heavy library, since ``--help`` reads it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag, auto
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from covey.text import Message

if TYPE_CHECKING:
    from covey.analysis.methods.fit import AllRows, Fit
    from covey.analysis.model.predictors import Predictor
    from covey.analysis.sample import Sample


class Pool(Flag):
    """The samples on which the automatic choice tries a method."""

    NONE = 0
    EUCLIDEAN = auto()
    OTHER_METRIC = auto()
    ALL = EUCLIDEAN | OTHER_METRIC


@dataclass(frozen=True, eq=False)
class Method:
    """Everything that an analysis knows of a method."""

    name: str
    fit: Callable[[Sample, int], Fit]
    parameters: str = ""  # those that a user may set, separated by spaces
    aliases: str = ""
    refit: Callable[[Any, Sample, AllRows], Predictor] | None = None  # from a sample to all rows
    # The rows that `fit` is given, in up to four columns and beyond.
    most_rows: tuple[int, int] = (2_000_000, 2_000_000)
    grows: bool = True  # without a `refit`, whether `fit` may be given more rows than the sample's
    takes_k: bool = True
    takes_metric: bool = False
    mixed_metric: str | None = "euclidean"  # its default with categories. None is the sample's projection.
    measures_itself: bool = False  # its fit says how, in place of the usual words on the distance
    projects: bool = False  # it always works in that projection
    pool: Pool = Pool.NONE
    variants: tuple[dict[str, Any], ...] = ({},)  # the parameters of each of its candidates in a pool
    is_slow: bool = False  # a pool tries it only for the usual k and the user's
    scouts: bool = False  # the goal of segments looks for natural groups with it
    most_columns: float = math.inf  # of a table whose pool it is in
    is_free_form: bool = False  # its clusters have any shape, which an ellipse would misdescribe
    is_tree: bool = False  # its clusters are cut from a dendrogram

    @property
    def title(self) -> Message:
        """Its name in words."""
        return Message(f"method_title.{self.name}")


def _call(function: str, **fixed: Any) -> Callable[..., Any]:
    """A function of this folder, which is imported when it is first called."""
    return partial(_run, f"{__name__}.{function}", **fixed)


def _run(function: str, *arguments: Any, **keywords: Any) -> Any:
    return resolve_name(function)(*arguments, **keywords)


def _medoids(name: str, **traits: Any) -> Method:
    fit = _call("centres:fit_kmedoids", method=name if name != "kmedoids" else "auto")
    parameters = "method " * (name == "kmedoids") + "max_iter n_draws sample_size"
    return Method(name, fit, parameters, takes_metric=True, mixed_metric="gower", **traits)


def _linkage(name: str, most_rows: tuple[int, int], **traits: Any) -> Method:
    fit = _call("trees:fit_linkage", linkage=name)
    return Method(name, fit, most_rows=most_rows, takes_metric=True, is_tree=True, **traits)


def _free_form(method: Method) -> Method:
    """A method that follows gaps. Gower leaves one between any two levels, and it would find only those."""
    return replace(
        method, most_rows=(1_000_000, 50_000), takes_metric=True, mixed_metric=None, is_free_form=True
    )


def _density(name: str, parameters: str, aliases: str = "") -> Method:
    return _free_form(Method(name, _call(f"density:fit_{name}"), parameters, aliases, takes_k=False))


def _graph_cut(name: str, parameters: str, aliases: str) -> Method:
    method = _free_form(Method(name, _call(f"graphs:fit_{name}"), parameters, aliases))
    candidate = {"unwhitened": True}
    return replace(method, most_rows=(200_000, 50_000), pool=Pool.ALL, variants=(candidate,), is_slow=True)


# A pool keeps this order. Its first method also cuts the segments.
_RECORDS = (
    Method(
        "kmeans",
        _call("centres:fit_kmeans"),
        "init n_init max_iter tol algorithm",
        refit=_call("centres:refit_kmeans"),
        pool=Pool.EUCLIDEAN,
    ),
    _medoids("kmedoids", pool=Pool.OTHER_METRIC),
    _medoids("pam", most_rows=(20_000, 20_000)),
    _medoids("fasterpam", most_rows=(20_000, 20_000)),
    _medoids("clara"),
    Method(
        "kprototypes",
        _call("centres:fit_kprototypes"),
        "gamma n_init",
        aliases="kmodes",
        refit=_call("centres:refit_kprototypes"),
        measures_itself=True,
    ),
    Method(
        "mixture",
        _call("models:fit_gaussians"),
        "covariance_type reg_covar max_iter tol",
        aliases="gmm gaussianmixture",
        refit=_call("models:refit_gaussians"),
        projects=True,
        pool=Pool.EUCLIDEAN,
        variants=(
            {"covariance_type": "tied"},
            {"covariance_type": "full", "shrinkage": (2, 0), "start": "spectral"},
        ),
    ),
    Method(
        "latent",
        _call("latent:fit_latent"),
        "n_init prior max_iter tol",
        aliases="latentclasses latentclass latentclassanalysis lca",
        refit=_call("latent:refit_latent"),
        measures_itself=True,
        pool=Pool.EUCLIDEAN,
        is_slow=True,
        most_columns=120,
        scouts=True,
    ),
    Method(
        "fuzzy",
        _call("models:fit_cmeans"),
        "m n_init max_iter tol",
        aliases="fuzzycmeans cmeans fcm",
        refit=_call("models:refit_cmeans"),
    ),
    Method(
        "overlapping",
        _call("models:fit_overlapping"),
        "max_memberships n_init max_iter tol",
        aliases="overlappingkmeans okm",
    ),
    Method("lvq", _call("centres:fit_lvq"), "n_prototypes method learning_rate max_iter", takes_k=False),
    Method("rules", _call("models:fit_rules"), "max_conditions", "ruleclustering rule", is_free_form=True),
    _linkage(
        "ward",
        (1_000_000, 50_000),
        aliases="hierarchical agglomerative agglomerativeclustering",
        pool=Pool.EUCLIDEAN,
    ),
    _linkage("single", (1_000_000, 50_000), mixed_metric=None, is_free_form=True),
    _linkage("complete", (200_000, 20_000), mixed_metric="gower"),
    _linkage("average", (200_000, 20_000), mixed_metric="gower", pool=Pool.OTHER_METRIC),
    _linkage("weighted", (20_000, 20_000), mixed_metric="gower"),
    _linkage("centroid", (1_000_000, 20_000)),
    _linkage("median", (1_000_000, 20_000)),
    _free_form(Method("genie", _call("trees:fit_genie"), "gini_threshold min_samples", pool=Pool.ALL)),
    _free_form(
        Method(
            "lumbermark",
            _call("trees:fit_lumbermark"),
            "min_cluster_factor min_cluster_size min_samples",
            pool=Pool.ALL,
            scouts=True,
        )
    ),
    _free_form(Method("density", _call("density:fit_dense_regions"), pool=Pool.ALL)),
    _density("dbscan", "eps min_samples"),
    _density(
        "hdbscan",
        "min_cluster_size min_samples cluster_selection_epsilon cluster_selection_method allow_single_cluster",
    ),
    _density("graph", "graph n_neighbors radius min_shared min_cluster_size", "graphclustering"),
    _graph_cut("spectral", "n_neighbors", "spectralclustering"),
    _graph_cut("leiden", "n_neighbors resolution", "leidenclustering"),
)
METHODS = {method.name: method for method in _RECORDS}


def method_name(spelling: str) -> str:
    """A usual spelling of a method as `METHODS` has it. Any other is only made lower case.

    >>> method_name("K-Means"), method_name("GaussianMixture")
    ('kmeans', 'mixture')
    """
    plain = re.sub(r"[-_ ]", "", str(spelling).lower())
    return next((name for name, method in METHODS.items() if plain in method.aliases.split()), plain)


def pool(sample: Sample) -> list[Method]:
    """The methods that the automatic choice tries on a sample."""
    kind = Pool.EUCLIDEAN if sample.metric in (None, "euclidean") else Pool.OTHER_METRIC
    width = len(sample.prepared.names)
    return [method for method in _RECORDS if kind in method.pool and width <= method.most_columns]
