"""k-medoids: PAM, FasterPAM and CLARA, on any metric."""

from covey.cluster.kmedoids.estimator import KMedoids
from covey.cluster.kmedoids.search import Medoids, kmedoids

__all__ = ["KMedoids", "Medoids", "kmedoids"]
