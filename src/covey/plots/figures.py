"""The public figures. Each takes an `Analysis`, or an estimator and its rows `X`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from covey.analysis.result import Result
from covey.cluster.hierarchical import cut_tree
from covey.distances.space import Space
from covey.engine.checks import check_choice, check_integer
from covey.explain.members import row_names
from covey.explain.profiles import Profiles
from covey.metrics import labels as partition
from covey.metrics import silhouette_samples
from covey.plots import columns as by_column
from covey.plots import evidence, theme
from covey.plots.clustering import Legend, as_clustering, as_profiles, require_rows
from covey.plots.projection import OUTLINES, project, scatter_figure, separating
from covey.plots.solutions import flow_figure
from covey.plots.theme import Spec
from covey.plots.tree import dendrogram_figure
from covey.selection import resampling
from covey.selection.choose import choose_k
from covey.selection.results import KChoice, Stability
from covey.tables.read import load_table
from covey.tables.table import Table
from covey.text import InputError, in_own_language, say
from covey.text.wording import spoken_name

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@in_own_language
def clusters(
    source: Any,
    X: Any = None,
    *,
    outline: str | None = "ellipse",
    names: Any = None,
    projection: str = "principal",
) -> Figure:
    """The rows in two dimensions, coloured by cluster.

    Parameters
    ----------
    source : an Analysis, or a fitted estimator or labels for the rows `X`, which may be a mixed table.
    outline : "ellipse" (90% of a normal cloud), "hull" or None.
    names : one name a row, shown on hover. By default the table's ids. Up to 60 rows are labelled.
    projection : "principal" components, or the directions that are best at "separating" the clusters.
    """
    clustering = as_clustering(source, X)
    picture = project(clustering)
    if check_choice("projection", projection, ("principal", "separating")) == "separating":
        picture = separating(picture) or picture
    shown = _namer(names, clustering.table.n_rows, clustering.table)(picture.rows)
    outline = outline and check_choice("outline", outline, OUTLINES)
    return _finish(scatter_figure(clustering.legend, picture, outline, shown), "clusters")


@in_own_language
def dendrogram(
    source: Any, X: Any = None, *, k: int | None = None, names: Any = None, max_leaves: int | None = None
) -> Figure:
    """The tree, with each cluster boxed and the rows named.

    Parameters
    ----------
    source : an Analysis, a fitted hierarchical estimator, or a linkage matrix.
    X : the rows, if their ids should name the leaves.
    k : where to cut. By default the clusters that were found; a linkage matrix has none.
    names : one name a row, instead of the ids.
    max_leaves : show only the top of the tree. By default up to 100 rows are named, and more are shown as
        40 branches.
    """
    Z = _tree(source)
    n = len(Z) + 1
    if isinstance(source, Result):
        clustering = as_clustering(source)
        table, rows, legend = clustering.table, clustering.rows, clustering.legend
        labels, name_rows = clustering.labels[rows], _namer(names, table.n_rows, table)
    else:
        rows, given = np.arange(n), None if X is None else load_table(X)
        if given is not None and given.n_rows != n:
            raise InputError(say("dendrogram.other_rows", rows=n, count=given.n_rows))
        found = getattr(source, "labels_", np.zeros(n, dtype=np.intp))
        labels, name_rows = partition.clusters(found, n)[0], _namer(names, n, given)
        legend = Legend.numbered(found) if hasattr(source, "labels_") else Legend([], [])
    if k is not None:
        legend = Legend.numbered(labels := cut_tree(Z, k))
    most = None if max_leaves is None else check_integer("max_leaves", max_leaves, 2)
    spec = dendrogram_figure(Z, labels, legend, lambda some: name_rows(rows[some]), most)
    return _finish(spec, "dendrogram")


@in_own_language
def elbow(source: Any, X: Any = None) -> Figure:
    """The within-cluster sum of squares by k, for an Analysis, a `KChoice`, or an estimator and `X`."""
    return _finish(evidence.elbow_figure(*_choice(source, X)), "elbow")


@in_own_language
def votes(source: Any, X: Any = None) -> Figure:
    """How many indices vote for each k. It takes what `elbow` takes."""
    return _finish(evidence.votes_figure(*_choice(source, X)), "votes")


@in_own_language
def index_curves(source: Any, X: Any = None, *, indices: Sequence[str] | None = None) -> Figure:
    """The `indices` by k, with their picks marked: by default all that vote. See `elbow` for sources."""
    choice = _choice(source, X)[0]
    names = [check_choice("index", name, choice.values) for name in _several(indices) or choice.picks]
    panels = {evidence.index_title(name): evidence.index_figure(choice, name) for name in names}
    return _grid(panels, 4, "index_curves")


@in_own_language
def null_comparison(analysis: Result) -> Figure:
    """The strength of an Analysis's clusters beside that of simulated tables without any."""
    if not isinstance(analysis, Result):
        raise InputError(say("unplotted.no_twins"))
    found = analysis.evidence
    return _finish(evidence.null_figure(found.strength, found.simulated, found.threshold), "null_comparison")


@in_own_language
def splits(analysis: Result) -> Figure:
    """How the clusters of an Analysis's `solutions` split as k grows."""
    if not isinstance(analysis, Result):
        raise InputError(say("unplotted.no_solutions"))
    return _finish(flow_figure(analysis), "splits")


@in_own_language
def silhouettes(source: Any, X: Any = None) -> Figure:
    """The rows' silhouette widths by cluster, under the estimator's own metric if it has one."""
    clustering = as_clustering(source, X)
    labels = clustering.labels[clustering.rows]
    if isinstance(source, Result):
        widths = source.evidence.silhouettes
    elif hasattr(source, "metric"):
        params = getattr(source, "metric_params", None) or {}
        space = Space(X, getattr(source, "metric_", source.metric), **params)
        widths = silhouette_samples(space.take(clustering.rows), labels)
    else:
        widths = silhouette_samples(clustering.points, labels)
    return _finish(evidence.silhouette_figure(widths, labels, clustering.legend), "silhouettes")


@in_own_language
def stability(source: Any, X: Any = None) -> Figure:
    """Each cluster's bootstrap Jaccard, for an Analysis, a `Stability`, or an estimator and `X`."""
    if isinstance(source, Result):
        jaccard, legend = source.evidence.stability, Legend.named(source.profiles)
    else:
        found = source if isinstance(source, Stability) else resampling.stability(require_rows(X), source)
        jaccard, legend = found.jaccard, Legend.numbered(found.labels)
    return _finish(evidence.stability_figure(jaccard, legend), "stability")


@in_own_language
def heatmap(source: Any, X: Any = None, *, columns: Sequence[str] | None = None) -> Figure:
    """Each cluster's average or share in the `columns`: by default the 30 that differ most."""
    profiles = as_profiles(source, X)
    return _finish(by_column.heatmap_figure(profiles, _columns(profiles, columns, 30)), "heatmap")


@in_own_language
def importance(source: Any, X: Any = None, *, columns: Sequence[str] | None = None) -> Figure:
    """The share of each column's variation that lies between the clusters: by default for the top 30."""
    profiles = as_profiles(source, X)
    spec = by_column.importance_figure(profiles, _columns(profiles, columns, 30))
    return _finish(spec, "importance")


@in_own_language
def variables(source: Any, X: Any = None, *, columns: Sequence[str] | None = None) -> Figure:
    """A panel for each of the `columns` by cluster: by default the 24 that differ most."""
    profiles = as_profiles(source, X)
    panels = {
        spoken_name(name): by_column.column_figure(profiles, name) for name in _columns(profiles, columns, 24)
    }
    return _grid(panels, 2, "variables")


def _finish(spec: Spec, kind: str) -> Figure:
    from plotly.graph_objects import Figure

    layout = spec["layout"]
    place = {"x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 14}}
    heading = {"text": say(f"figure.{kind}"), "font": {"color": theme.INK}} | place
    room = {"height": layout["height"] + 40, "margin": layout["margin"] | {"t": layout["margin"]["t"] + 40}}
    # In the layout, this goes wherever the figure does. A config would hold only for the call that is given it.
    private = {"modebar": {"remove": ["sendChartToCloud"]}}
    return Figure(spec["data"], layout | room | private | {"title": heading, "template": "none"})


def _grid(panels: dict[str, Spec], across: int, kind: str) -> Figure:
    """Small figures of one height, side by side under their names."""
    across = min(across, len(panels))
    down = -(-len(panels) // across)
    height = 50 + max(panel["layout"]["height"] for panel in panels.values())
    grid = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.2, "ygap": 70 / height}
    whole = theme.figure([], down * height, grid=grid, barmode="overlay", annotations=[])
    for at, (name, panel) in enumerate(panels.items()):
        x, y = (f"{letter}{at + 1}" if at else letter for letter in "xy")
        whole["data"] += [trace | {"xaxis": x, "yaxis": y} for trace in panel["data"]]
        for axis in (x, y):
            whole["layout"][f"{axis[0]}axis{axis[1:]}"] = panel["layout"][f"{axis[0]}axis"]
        place = {"xref": f"{x} domain", "yref": f"{y} domain", "xanchor": "left", "yanchor": "bottom"}
        whole["layout"]["annotations"].append(theme.note(f"<b>{theme.literal(name, 50)}</b>", 0, 1, **place))
    return _finish(whole, kind)


def _namer(names: Any, n_rows: int, table: Table | None) -> Callable[[np.ndarray], list[str]]:
    if names is None:
        return lambda rows: row_names(table, rows)
    given = np.asarray(names, dtype=object)
    if given.shape != (n_rows,):
        raise InputError(say("unplotted.names", rows=n_rows, shape=given.shape))
    return lambda rows: [str(name) for name in given[rows]]


def _tree(source: Any) -> np.ndarray:
    if isinstance(source, Result):
        return source.evidence.tree
    if not hasattr(source, "fit"):
        return np.asarray(source)
    if not hasattr(source, "distances_"):
        raise InputError(say("unplotted.no_tree", estimator=type(source).__name__))
    return np.column_stack([source.children_, source.distances_, np.zeros(len(source.distances_))])


def _choice(source: Any, X: Any) -> tuple[KChoice, int]:
    """The indices over k, and the k to mark."""
    if isinstance(source, Result):
        if source.evidence.sweep is None:
            raise InputError(say("unplotted.no_sweep"))
        return source.evidence.sweep, source.k
    choice = source if isinstance(source, KChoice) else choose_k(require_rows(X), source)
    return choice, choice.k


def _columns(profiles: Profiles, columns: Sequence[str] | None, count: int) -> list[str]:
    chosen = [check_choice("column", name, profiles.summaries) for name in _several(columns)]
    return chosen or by_column.leading_columns(profiles, count)


def _several(names: Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)
