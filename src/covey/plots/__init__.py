"""Plotly figures of an `Analysis`, or of any estimator with the rows that it was fitted to.

>>> import covey
>>> X = [[0, 0], [0, 1], [1, 0], [8, 8], [8, 9], [9, 8]]
>>> figure = covey.plots.clusters(covey.KMeans(2, random_state=0).fit(X), X)
>>> [trace.name for trace in figure.data if trace.showlegend]
['Cluster 0', 'Cluster 1']
"""

from covey.plots.figures import (
    clusters,
    dendrogram,
    elbow,
    heatmap,
    importance,
    index_curves,
    null_comparison,
    silhouettes,
    splits,
    stability,
    variables,
    votes,
)

__all__ = [
    "clusters",
    "dendrogram",
    "elbow",
    "heatmap",
    "importance",
    "index_curves",
    "null_comparison",
    "silhouettes",
    "splits",
    "stability",
    "variables",
    "votes",
]
