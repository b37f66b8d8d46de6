"""k-medoids: PAM, FasterPAM and CLARA, on any metric."""

from covey.cluster.kmedoids.pam import Medoids, kmedoids

__all__ = ["Medoids", "kmedoids"]
