"""What figures need to know about clusters, whether an analysis or a plain estimator found them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.analysis.result import Result
from covey.explain.profiles import Profiles, profile_clusters, sample_rows
from covey.metrics.labels import clusters
from covey.plots.theme import MAX_CLUSTERS, lines, literal
from covey.prepare.preparation import fit_preparation
from covey.tables.read import load_table
from covey.tables.schema.policy import choose_variables
from covey.tables.table import Table
from covey.text import InputError, say

MAX_POINTS = 4000


@dataclass(frozen=True)
class Legend:
    """The clusters that figures show: each one's number as a `tag` in Plotly text, and its plain `name`."""

    tags: list[str]
    names: list[str]

    @classmethod
    def named(cls, profiles: Profiles) -> "Legend":
        shown = profiles[:MAX_CLUSTERS]
        names = [say("plot.pair", name=p.cluster, value=p.name) for p in shown]
        return cls([literal(p.cluster, 12) for p in shown], names)

    @classmethod
    def numbered(cls, labels: Any) -> "Legend":
        shown = clusters(labels, len(labels))[1][:MAX_CLUSTERS]
        return cls(
            [literal(label, 12) for label in shown], [say("plot.cluster", tag=label) for label in shown]
        )

    def title(self, cluster: int) -> str:
        """A cluster's name, or words for noise and for the clusters that are too many to show."""
        return literal(self._name(cluster), 90)

    def hover(self, cluster: int) -> str:
        """The same, in short lines."""
        return lines(self._name(cluster), 90)

    def _name(self, cluster: int) -> str:
        if 0 <= cluster < len(self.names):
            return self.names[cluster]
        return say("plot.noise" if cluster < 0 else "plot.other_clusters")


@dataclass(frozen=True)
class Clustering:
    """A table with `labels` 0, 1, ... or -1, and coordinates as `points` for some of its `rows`."""

    table: Table
    used: list[str]
    labels: np.ndarray
    legend: Legend
    rows: np.ndarray
    points: np.ndarray


def as_clustering(source: Any, X: Any = None) -> Clustering:
    """Read an analysis, or a fitted estimator or labels with the rows `X` that they belong to."""
    if isinstance(source, Result):
        labels = clusters(source.on_table().labels, source.table.n_rows)[0]
        rows, points = source.evidence.rows, source.evidence.points
        return Clustering(source.table, source.used, labels, Legend.named(source.profiles), rows, points)
    table = load_table(require_rows(X), missing=())
    given = _labels(source, X)
    labels = clusters(given, table.n_rows)[0]
    rows = sample_rows(labels, MAX_POINTS)
    frame = table.frame[rows]
    if all(values.dtype.is_numeric() and not values.has_nulls() for values in frame):
        used, points = frame.columns, frame.to_numpy().astype(float)  # as the estimator saw them
    else:
        prepared = fit_preparation(choose_variables(table))[0].transform(table.take(rows))
        used, points = list(prepared.names), prepared.matrix
    return Clustering(table, used, labels, Legend.numbered(given), rows, points)


def as_profiles(source: Any, X: Any = None) -> Profiles:
    """An analysis's profiles, or new ones for a fitted estimator or labels."""
    if isinstance(source, Result | Profiles):
        return source.profiles if isinstance(source, Result) else source
    table = load_table(require_rows(X), missing=())
    return profile_clusters(table, _labels(source, X), list(table.columns))


def require_rows(X: Any) -> Any:
    """`X`, which anything but an analysis must come with."""
    if X is None:
        raise InputError(say("unplotted.no_rows"))
    return X


def _labels(source: Any, X: Any) -> np.ndarray:
    if not hasattr(source, "fit"):
        return np.asarray(source)
    if len(labels := getattr(source, "labels_", ())) == len(X):
        return np.asarray(labels)
    if not hasattr(source, "predict"):
        raise InputError(say("unplotted.no_labels", estimator=type(source).__name__))
    return np.asarray(source.predict(X))
