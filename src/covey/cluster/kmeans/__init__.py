"""k-means, and the parts of it that other methods start from."""

from covey.cluster.kmeans.nearest import nearest_centres
from covey.cluster.kmeans.seeding import seed_centres
from covey.cluster.kmeans.solve import KMeansFit, kmeans, kmeans_centres, moved_means

__all__ = ["KMeansFit", "kmeans", "kmeans_centres", "moved_means", "nearest_centres", "seed_centres"]
