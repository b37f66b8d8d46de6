"""k-prototypes: k-means for the numbers of a table and k-modes for its categories, in one cost."""

from covey.cluster.kprototypes.prototypes import Prototypes
from covey.cluster.kprototypes.solve import PrototypeFit, kprototypes

__all__ = ["PrototypeFit", "Prototypes", "kprototypes"]
