"""k-prototypes: k-means for the numbers of a table and k-modes for its categories, in one cost."""

from covey.cluster.kprototypes.estimator import KPrototypes
from covey.cluster.kprototypes.prototypes import Prototypes, nearest_prototypes
from covey.cluster.kprototypes.solve import PrototypeFit, kprototypes

__all__ = ["KPrototypes", "PrototypeFit", "Prototypes", "kprototypes", "nearest_prototypes"]
