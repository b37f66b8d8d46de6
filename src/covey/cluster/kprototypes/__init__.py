"""k-prototypes: k-means for the numbers of a table and k-modes for its categories, in one cost."""

from covey.cluster.kprototypes.prototypes import Prototypes, nearest_prototypes
from covey.cluster.kprototypes.solve import PrototypeFit, kprototypes

__all__ = ["PrototypeFit", "Prototypes", "kprototypes", "nearest_prototypes"]
