"""The methods that cut a dendrogram or a spanning tree."""

from collections.abc import Callable

import numpy as np

from covey.analysis.methods.fit import Fit
from covey.analysis.sample import Sample
from covey.cluster.genie import genie_cuts, lumbermark_cuts
from covey.cluster.hierarchical import cut_tree

SMOOTHING = 6  # Lumbermark's five neighbours, and the row itself


def fit_linkage(sample: Sample, k: int, linkage: str) -> Fit:
    tree = sample.linkage(linkage)
    return Fit(cut_tree(tree, k), tree=tree)


def fit_genie(sample: Sample, k: int) -> Fit:
    return _cut(sample, k, genie_cuts, 1)


def fit_lumbermark(sample: Sample, k: int) -> Fit:
    return _cut(sample, k, lumbermark_cuts, SMOOTHING)


def _cut(sample: Sample, k: int, cuts: Callable[..., np.ndarray], min_samples: int) -> Fit:
    params = dict(sample.params)
    min_samples = params.pop("min_samples", min(min_samples, max(sample.n // 4, 1)))
    return Fit(cuts(sample.spanning_tree(min_samples), [k], **params)[0])
