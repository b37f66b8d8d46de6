"""Indices that judge a partition, against another one or against the data."""

from covey.metrics.external import (
    adjusted_rand_score,
    fowlkes_mallows_score,
    normalized_mutual_info_score,
    pair_jaccard_score,
    rand_score,
)
from covey.metrics.labels import noise_share

__all__ = [
    "adjusted_rand_score",
    "fowlkes_mallows_score",
    "noise_share",
    "normalized_mutual_info_score",
    "pair_jaccard_score",
    "rand_score",
]
