"""The rows in two dimensions, with an outline around each cluster."""

from dataclasses import dataclass, replace

import numpy as np

from covey.engine.components import centred, principal_components
from covey.explain.profiles import sample_rows
from covey.plots import theme
from covey.plots.clustering import MAX_POINTS, Clustering, Legend
from covey.plots.theme import Spec, literal
from covey.tables.table import Role
from covey.tables.titles import captions
from covey.text import say
from covey.text.wording import plain_name, text_width

OUTLINES = ("ellipse", "hull")
_RADIUS = np.sqrt(-2 * np.log(1 - 0.9))  # of the ellipse that holds 90% of a normal cloud
_EXACT_SIDE = 150
_TITLE_LINE = 40  # letters across a phone
_COMPONENTS, _DRAWN_COMPONENTS = 12, 4
_ROWS_A_COMPONENT = 8  # with fewer, some direction would separate any groups
LABELLED_ROWS = 60
_PIXELS, _RAISED = np.array([840, 380]), 15  # about what the dots span, and a badge's height above its dot


@dataclass(frozen=True)
class Picture:
    """Places for some `rows`.

    If the axes are not columns, `variance` is the share that they keep, `scores` are the rows' leading principal
    components, and `loadings` are those components' correlations with the `columns`.
    """

    rows: np.ndarray
    labels: np.ndarray
    xy: np.ndarray
    titles: tuple[str, str]
    variance: float | None
    jittered: bool
    scores: np.ndarray
    columns: list[str]
    loadings: np.ndarray


def project(clustering: Clustering) -> Picture:
    """One or two numeric columns as they are, and anything else by two principal components."""
    shown = sample_rows(clustering.labels[clustering.rows], MAX_POINTS)
    rows = clustering.rows[shown]
    table, variance, scores = clustering.table, None, np.empty((len(rows), 0))
    numeric = [name for name in clustering.used if table.frame[name].dtype.is_numeric()]
    numeric = [name for name in numeric if table.columns[name].role in (Role.NUMERIC, Role.ORDINAL)]
    values = table.frame[numeric][rows].to_numpy().astype(float) if numeric else np.empty((len(rows), 0))
    loadings, called = (
        np.empty((0, len(numeric))),
        [*map(captions(table.columns.values()).__getitem__, numeric)],
    )
    if len(numeric) == len(clustering.used) <= 2 and _fill_a_picture(values):
        xy, titles = (
            np.pad(values, ((0, 0), (0, 2 - len(numeric)))),
            [*(theme.broken(name, _TITLE_LINE) for name in called), ""],
        )
    else:
        scores, shares = component_scores(clustering.points[shown], _COMPONENTS)
        axes = _best_axes(scores[:, :_DRAWN_COMPONENTS], clustering.labels[rows])
        xy, variance = scores[:, axes], float(shares[axes].sum())
        loadings = _correlations(scores, values)
        plain = [say("plot.component", number=axis + 1, share=shares[axis]) for axis in axes]
        titles = _titles(plain, loadings[axes], called)
    spans = np.ptp(xy, axis=0)
    jittered = spans[1] == 0 or 2 * len(np.unique(xy[:, 0] + 1j * xy[:, 1])) < len(xy)
    if jittered:  # or else many rows would hide behind one dot
        xy = _jitter(xy)
    titles = [title if span > 0 else "" for title, span in zip(titles, spans, strict=False)]
    return Picture(
        rows,
        clustering.labels[rows],
        xy,
        (titles[0], titles[1]),
        variance,
        bool(jittered),
        scores,
        called,
        loadings,
    )


def separating(picture: Picture) -> Picture | None:
    """The same rows on Fisher's two directions that best tell their clusters apart, scaled from 0 to 999.

    None if the picture has nothing more to show. Two clusters have one such direction, and then the other is
    that of most variance.
    """
    inside = picture.labels >= 0
    labels = np.unique(picture.labels[inside], return_inverse=True)[1]
    count = min(int(picture.scores.any(axis=0).sum()), int(inside.sum()) // _ROWS_A_COMPONENT)
    if count < 3 or not labels.any():
        return None
    scores = picture.scores[:, :count] / np.abs(picture.scores).max()
    points = scores[inside] - scores[inside].mean(axis=0)
    sizes = np.bincount(labels)[:, None]
    means = np.column_stack([np.bincount(labels, column) for column in points.T]) / sizes
    total, between = points.T @ points, means.T @ (sizes * means)
    whiten = np.linalg.inv(np.linalg.cholesky(total - between + 1e-3 * np.trace(total) * np.eye(count)))
    wanted = between + 1e-4 * total @ total / np.trace(total)
    directions = whiten.T @ np.linalg.eigh(whiten @ wanted @ whiten.T)[1][:, :-3:-1]
    directions *= np.where(directions.sum(axis=0) < 0, -1, 1)
    parts = directions * np.linalg.norm(scores, axis=0)[:, None]  # the components are uncorrelated
    correlations = (parts / np.linalg.norm(parts, axis=0)).T @ picture.loadings[:count]
    first, second = _titles(
        [say("plot.direction", number=at) for at in (1, 2)], correlations, picture.columns
    )
    xy = _jitter(scores @ directions) if picture.jittered else scores @ directions
    return replace(
        picture, xy=(999 * (xy - xy.min(axis=0)) / np.ptp(xy, axis=0)).round(), titles=(first, second)
    )


def component_scores(points: np.ndarray, count: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Scores on the first `count` components, and the share of the variance in each.

    >>> component_scores(np.array([[2.0, 0], [-2, 0], [0, 1], [0, -1]]))[1].round(2)
    array([0.8, 0.2])
    """
    X = centred(points)
    xy = np.zeros((len(X), count))
    if not X.any():
        return xy, np.zeros(count)
    if min(X.shape) <= _EXACT_SIDE:
        directions = principal_components(X, by_svd=True)[1].T[:count]
    else:
        from scipy.sparse.linalg import svds

        directions = svds(X, k=count, tol=1e-6, random_state=0)[2][::-1]
    xy[:, : len(directions)] = X @ (directions.T * np.where(directions.sum(axis=1) < 0, -1, 1))
    shares = (xy**2).sum(axis=0) / np.vdot(X, X)
    return xy * (shares > 1e-20), shares


def scatter_figure(
    legend: Legend, picture: Picture, outline: str | None, names: list[str], with_dots: bool = True
) -> Spec:
    """A dot for each row, with its name on hover or beside it, and each cluster's number at its middle.

    Each trace has its cluster as `meta`. Unless `with_dots`, the dots' traces are empty, for a page to fill.
    """
    xy = picture.xy
    groups = np.minimum(picture.labels, len(legend.tags))
    size = float(np.clip(40 / len(xy) ** 0.28, 4, 11).round(1))
    places = _label_places(xy, names) if len(xy) <= LABELLED_ROWS else []
    nudge = {"yshift": _RAISED * bool(places), "borderpad": 2 * (len(legend.tags) <= 20)}
    outlines, dots, texts, badges = [], [], [], []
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
        group: Spec = {"legendgroup": title, "meta": cluster}
        style: Spec = {"marker": marker, "name": title, "showlegend": True} | group
        caption = legend.hover(cluster)
        if with_dots:
            hover = [f"<b>{theme.lines(names[at], 60)}</b><br>{caption}" for at in members]
            dots.append(theme.scatter(own[:, 0], own[:, 1], hover, **style))
        else:
            dots.append(theme.scatter([], [], caption, **style))
        if places:
            words = {
                "text": [literal(names[at], 16) for at in members],
                "textposition": [places[at] for at in members],
            }
            look = {"mode": "markers+text", "textfont": {"size": 11, "color": theme.INK}, "cliponaxis": False}
            texts.append(
                theme.scatter(own[:, 0], own[:, 1], marker={"size": size + 2, "opacity": 0}, **group)
                | words
                | look
            )
        if not shown:
            continue
        middle = _badge_place(own, xy, is_labelled=bool(places))
        badges.append(
            theme.badge(legend.tags[cluster], cluster, *middle.tolist(), name=str(cluster), **nudge)
        )
        if outline and len(own) > 2 and all(picture.titles):
            path = (_ellipse if outline == "ellipse" else _hull)(own)
            line = {"color": theme.wash(cluster, 0.55), "width": 1}
            style = {"line": line, "fill": "toself", "fillcolor": theme.wash(cluster, 0.08)}
            outlines.append(
                theme.scatter(path[:, 0], path[:, 1], significant=8 if with_dots else 4, **group, **style)
            )
    x, y = (
        theme.numbers_axis(
            values, title, showticklabels=bool(title) and picture.variance is None, showgrid=bool(title)
        )
        for title, values in zip(picture.titles, xy.T, strict=True)
    )
    return theme.figure(outlines + dots + texts, 520, xaxis=x, yaxis=y, annotations=badges)


def _badge_place(own: np.ndarray, xy: np.ndarray, is_labelled: bool) -> np.ndarray:
    """A central member, because the centre of a ring or a crescent may lie in another cluster.

    Among labelled dots the badge stands above it, so it is the one with most room there.
    """
    spans = np.ptp(xy, axis=0)
    spans = np.where(spans > 0, spans, 1)
    central = own[np.argsort((((own - np.median(own, axis=0)) / spans) ** 2).sum(axis=1), kind="stable")]
    if not is_labelled:
        return central[0]
    central = central[: len(own) // 2 + 1]
    offsets = _PIXELS * (central[:, None] - xy) / spans + [0, _RAISED]
    room = np.where((central[:, None] == xy).all(axis=2), np.inf, np.linalg.norm(offsets, axis=2))
    return central[np.argmax(room.min(axis=1))]


def _label_places(xy: np.ndarray, names: list[str]) -> list[str]:
    """For each dot, the side on which its name covers least of the dots and of the names before it."""
    spans = np.ptp(xy, axis=0)
    dots = _PIXELS * (xy - xy.min(axis=0)) / np.where(spans > 0, spans, 1)
    taken, places = np.hstack([dots - 5, dots + 5]), []
    sides = {"middle right": (1, 0), "middle left": (-1, 0), "bottom center": (0, -1), "top center": (0, 1)}
    for dot, name in zip(dots, names, strict=True):
        half = np.array([3 * min(text_width(name), 16), 6])
        centres = dot + np.array(list(sides.values())) * (half + 6)
        boxes = np.hstack([centres - half, centres + half])[:, None]
        shared = np.minimum(boxes[..., 2:], taken[:, 2:]) - np.maximum(boxes[..., :2], taken[:, :2])
        beyond = (centres[:, 0] < 0) | (centres[:, 0] > _PIXELS[0])
        best = int(np.argmin(shared.clip(0).prod(axis=2).sum(axis=1) + 100 * beyond))
        taken = np.vstack([taken, boxes[best]])
        places.append(list(sides)[best])
    return places


def _jitter(xy: np.ndarray) -> np.ndarray:
    spans = np.ptp(xy, axis=0)
    return xy + np.random.default_rng(0).normal(size=xy.shape) * np.where(spans > 0, spans / 100, 1)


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


def _correlations(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of each component with each column."""
    with np.errstate(all="ignore"):
        values = np.nan_to_num(values - np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))
        norms = np.outer(np.linalg.norm(scores, axis=0), np.linalg.norm(values, axis=0))
        return np.nan_to_num(scores.T @ values / norms)


def _titles(titles: list[str], correlations: np.ndarray, names: list[str]) -> list[str]:
    """Axis titles that say what grows along each, if some column follows it closely.

    A column names only the axis that it follows best.
    """
    titles, closeness = list(titles), np.abs(correlations)
    plain = np.array([*map(plain_name, names)])
    while closeness.max(initial=0) >= 0.5:
        axis, closest = np.unravel_index(closeness.argmax(), closeness.shape)
        column = theme.broken(str(plain[closest]), _TITLE_LINE)
        heading = say("plot.rising" if correlations[axis, closest] > 0 else "plot.falling", column=column)
        titles[axis] = f"{heading}<br>{titles[axis]}"
        closeness[axis] = closeness[:, plain == plain[closest]] = 0
    return titles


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
