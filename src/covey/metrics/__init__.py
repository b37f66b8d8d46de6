"""Indices that judge a partition, against another one or against the data."""

from covey.metrics.cophenetic import cophenetic_correlation
from covey.metrics.external import (
    adjusted_mutual_info_score,
    adjusted_rand_score,
    completeness_score,
    contingency_matrix,
    fowlkes_mallows_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    pair_jaccard_score,
    rand_score,
    v_measure_score,
)
from covey.metrics.internal import (
    calinski_harabasz_score,
    davies_bouldin_score,
    dunn_score,
    silhouette_samples,
    silhouette_score,
    silhouettes,
)
from covey.metrics.labels import noise_share
from covey.metrics.separation import Separation, cluster_separation

__all__ = [
    "Separation",
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "cluster_separation",
    "completeness_score",
    "contingency_matrix",
    "cophenetic_correlation",
    "davies_bouldin_score",
    "dunn_score",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "mutual_info_score",
    "noise_share",
    "normalized_mutual_info_score",
    "pair_jaccard_score",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
    "silhouettes",
    "v_measure_score",
]
