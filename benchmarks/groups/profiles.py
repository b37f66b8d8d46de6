"""Profiles against pandas' group-by with a cross-validated scikit-learn tree for each cluster's rule."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import polars as pl

import covey
from benchmarks import data
from benchmarks.race import Race
from covey.explain.profiles import Profiles, profile_clusters
from covey.tables.read import load_table
from covey.tables.table import Table

SHAPES = [(200, 13), (9_000, 17), (1_000_000, 16), (500, 5_000)]


def races() -> Iterator[Race]:
    for n, d in SHAPES:
        yield Race(
            f"Profiles of 10 clusters, {n:,} x {d:,}",
            partial(_ours, n, d),
            {"pandas + scikit-learn": partial(_pandas, n, d)},
            lambda ours, theirs: np.allclose([p.columns[theirs.name].median for p in ours], theirs),
        )


@cache
def _clustered(n: int, d: int) -> tuple[Table, np.ndarray]:
    X = data.groups(n, d)
    return load_table(pl.DataFrame(X)), covey.KMeans(10, random_state=0).fit_predict(X)


def _ours(n: int, d: int) -> Profiles:
    table, labels = _clustered(n, d)
    return profile_clusters(table, labels, list(table.columns))


def _pandas(n: int, d: int) -> Any:
    """The first column's medians, from the same statistics as ours and rules on as small a sample."""
    import pandas as pd
    from sklearn.model_selection import KFold, cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    table, labels = _clustered(n, d)
    frame, quantiles = (
        pd.DataFrame(table.frame.to_numpy(), columns=table.frame.columns),
        [0.05, 0.25, 0.5, 0.75, 0.95],
    )
    groups = frame.groupby(labels)
    frame.mean(), frame.std(), frame.quantile(quantiles), groups.mean(), groups.std()
    sample, tree = frame.to_numpy()[:2000, :16], DecisionTreeClassifier(max_depth=3)
    for cluster in range(10):
        tree.fit(sample, labels[:2000] == cluster)
        cross_val_predict(tree, sample, labels[:2000] == cluster, cv=KFold(5))
    return groups.quantile(quantiles).xs(0.5, level=1).iloc[:, 0]
