"""The rows in two dimensions, with an outline around each cluster."""

from dataclasses import dataclass

import numpy as np

from covey.explain.profiles import sample_rows
from covey.metrics.axes import centred
from covey.plots import theme
from covey.plots.clustering import MAX_POINTS, Clustering
from covey.plots.theme import Spec, literal
from covey.tables.table import Role
from covey.text import say
from covey.text.wording import plain_name

OUTLINES = ("ellipse", "hull")
_RADIUS = np.sqrt(-2 * np.log(1 - 0.9))  # of the ellipse that holds 90% of a normal cloud
_EXACT_SIDE = 150
_COMPONENTS = 4


@dataclass(frozen=True)
class Picture:
    """Places for some `rows`. `variance` is the share that the axes keep, or None if they are columns."""

    rows: np.ndarray
    labels: np.ndarray
    xy: np.ndarray
    titles: tuple[str, str]
    variance: float | None
    jittered: bool


def project(clustering: Clustering) -> Picture:
    """One or two numeric columns as they are, and anything else by two principal components."""
    shown = sample_rows(clustering.labels[clustering.rows], MAX_POINTS)
    rows = clustering.rows[shown]
    table, variance = clustering.table, None
    numeric = [name for name in clustering.used if table.frame[name].dtype.is_numeric()]
    numeric = [name for name in numeric if table.columns[name].role in (Role.NUMERIC, Role.ORDINAL)]
    values = table.frame[numeric][rows].to_numpy().astype(float) if numeric else np.empty((len(rows), 0))
    if len(numeric) == len(clustering.used) <= 2 and _fill_a_picture(values):
        xy, titles = np.pad(values, ((0, 0), (0, 2 - len(numeric)))), [*map(literal, numeric), ""]
    else:
        scores, shares = principal_components(clustering.points[shown], _COMPONENTS)
        axes = _best_axes(scores, clustering.labels[rows])
        xy, variance = scores[:, axes], float(shares[axes].sum())
        titles = [_title(axis, shares[axis], scores[:, axis], numeric, values) for axis in axes]
    spans = np.ptp(xy, axis=0)
    jittered = spans[1] == 0 or 2 * len(np.unique(xy[:, 0] + 1j * xy[:, 1])) < len(xy)
    if jittered:  # or else many rows would hide behind one dot
        xy = xy + np.random.default_rng(0).normal(size=xy.shape) * np.where(spans > 0, spans / 100, 1)
    titles = [title if span > 0 else "" for title, span in zip(titles, spans, strict=False)]
    return Picture(rows, clustering.labels[rows], xy, (titles[0], titles[1]), variance, bool(jittered))


def principal_components(points: np.ndarray, count: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Scores on the first `count` components, and the share of the variance in each.

    >>> principal_components(np.array([[2.0, 0], [-2, 0], [0, 1], [0, -1]]))[1].round(2)
    array([0.8, 0.2])
    """
    X = centred(points)
    xy = np.zeros((len(X), count))
    if not X.any():
        return xy, np.zeros(count)
    if min(X.shape) <= _EXACT_SIDE:
        directions = np.linalg.svd(X, full_matrices=False)[2][:count]
    else:
        from scipy.sparse.linalg import svds

        directions = svds(X, k=count, tol=1e-6, random_state=0)[2][::-1]
    xy[:, : len(directions)] = X @ (directions.T * np.where(directions.sum(axis=1) < 0, -1, 1))
    shares = (xy**2).sum(axis=0) / np.vdot(X, X)
    return xy * (shares > 1e-20), shares


def scatter_figure(clustering: Clustering, picture: Picture, outline: str | None, names: list[str]) -> Spec:
    """A dot for each row, with its name on hover, and each cluster's number at its middle."""
    legend, xy, spans = clustering.legend, picture.xy, np.ptp(picture.xy, axis=0)
    groups = np.minimum(picture.labels, len(legend.tags))
    size = float(np.clip(40 / len(xy) ** 0.28, 4, 11).round(1))
    nudge = {"yshift": 14 * (len(xy) <= 60), "borderpad": 2 * (len(legend.tags) <= 20)}
    outlines, dots, badges = [], [], []
    for cluster in np.unique(groups).tolist():
        members = np.flatnonzero(groups == cluster)
        own, title, shown = xy[members], legend.title(cluster), 0 <= cluster < len(legend.tags)
        paint = theme.colour(cluster) if shown or cluster < 0 else theme.FAINT
        edge = {"width": 1.5 if cluster < 0 else 0.5, "color": "#ffffff"}
        marker = {
            "color": paint,
            "symbol": theme.symbol(cluster),
            "size": size,
            "opacity": 0.85,
            "line": edge,
        }
        hover = [f"<b>{literal(names[at], 40)}</b><br>{title}" for at in members]
        style: Spec = {"marker": marker, "name": title, "legendgroup": title, "showlegend": True}
        dots.append(theme.scatter(own[:, 0], own[:, 1], hover, **style))
        if not shown:
            continue
        # At a member, because the centre of a ring or a crescent may lie in another cluster.
        middle = own[
            np.argmin((((own - np.median(own, axis=0)) / np.where(spans > 0, spans, 1)) ** 2).sum(1))
        ]
        badges.append(theme.badge(legend.tags[cluster], cluster, *middle.tolist(), **nudge))
        if outline and len(own) > 2 and all(picture.titles):
            path = (_ellipse if outline == "ellipse" else _hull)(own)
            line = {"color": theme.wash(cluster, 0.55), "width": 1}
            style = {"line": line, "fill": "toself", "fillcolor": theme.wash(cluster, 0.08)}
            outlines.append(theme.scatter(path[:, 0], path[:, 1], legendgroup=title, **style))
    x, y = (
        theme.axis(title, showticklabels=bool(title) and picture.variance is None, showgrid=bool(title))
        for title in picture.titles
    )
    return theme.figure(outlines + dots, 520, xaxis=x, yaxis=y, annotations=badges)


def _best_axes(scores: np.ndarray, labels: np.ndarray) -> list[int]:
    """The first two components, unless the clusters hardly differ on one and clearly do on a later one."""
    sums = np.column_stack([np.bincount(labels + 1, column) for column in scores.T])
    between = (sums**2 / np.maximum(np.bincount(labels + 1), 1)[:, None]).sum(axis=0)
    total = (scores**2).sum(axis=0)
    telling = np.flatnonzero(between > total * np.where(np.arange(len(total)) < 2, 0.05, 0.3)).tolist()
    return sorted(list(dict.fromkeys([*telling, 0, 1]))[:2])


def _fill_a_picture(values: np.ndarray) -> bool:
    """Whether columns can be drawn raw: none missing, and no tail that leaves most rows in a corner."""
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    return bool(np.all(high - low >= np.ptp(values, axis=0) / 10))


def _title(axis: int, share: float, scores: np.ndarray, names: list[str], values: np.ndarray) -> str:
    """An axis title that says what grows along it, if some column follows it closely."""
    title = say("plot.component", number=axis + 1, share=share)
    with np.errstate(all="ignore"):
        values = np.nan_to_num(values - np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
        correlations = np.nan_to_num(
            scores @ values / np.linalg.norm(values, axis=0) / np.linalg.norm(scores)
        )
    if np.abs(correlations).max(initial=0) < 0.5:
        return title
    closest = int(np.argmax(np.abs(correlations)))
    column = literal(plain_name(names[closest]), 32)
    return say("plot.rising" if correlations[closest] > 0 else "plot.falling", column=column) + f"<br>{title}"


def _ellipse(xy: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(np.cov(xy.T))
    angles = np.linspace(0, 2 * np.pi, 49)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return xy.mean(axis=0) + _RADIUS * circle * np.sqrt(variances.clip(0)) @ directions.T


def _hull(xy: np.ndarray) -> np.ndarray:
    from scipy.spatial import ConvexHull

    spans = np.ptp(xy, axis=0)
    unit = (xy - xy.min(axis=0)) / np.where(spans > 0, spans, 1)
    corners = ConvexHull(unit, qhull_options="QJ").vertices if spans.all() else unit.sum(1).argsort()[[0, -1]]
    return xy[[*corners, corners[0]]]
