"""The dendrogram, lying on its side so that row names read from left to right."""

from collections.abc import Callable

import numpy as np

from covey.cluster.hierarchical.cuts import leaf_spans, read_tree
from covey.plots import theme
from covey.plots.clustering import Legend
from covey.plots.theme import Spec, json_numbers, literal
from covey.text import say
from covey.text.wording import percent

NAMED_ROWS = 100  # a larger tree shows only its top, as so many branches:
BRANCHES = 40
_MOST_NAMED = 3
_MIXED = -2


def dendrogram_figure(
    Z: np.ndarray,
    labels: np.ndarray,
    legend: Legend,
    name_rows: Callable[[np.ndarray], list[str]],
    max_leaves: int | None = None,
) -> Spec:
    """Draw the top of the tree `Z`, colouring and boxing the branches that belong to one cluster."""
    children, heights = read_tree(Z)
    n = len(labels)
    count = min(n, max_leaves or (n if n <= NAMED_ROWS else max(BRANCHES, 2 * len(legend.tags))))
    first, size = leaf_spans(children)
    in_order = np.empty(n, dtype=np.intp)
    in_order[first[:n]] = np.arange(n)
    merges = range(n - count, n - 1)
    ends = children[n - count :].ravel() if count > 1 else np.array([2 * n - 2])
    leaves = sorted(ends[ends < 2 * n - count].tolist(), key=first.__getitem__)
    members = [in_order[first[leaf] : first[leaf] + size[leaf]] for leaf in leaves]

    # Each node's place: across the page, down it, the first and last leaf under it, and its cluster.
    nodes = {
        leaf: (0.0, float(at), at, at, _owner(labels[rows]))
        for at, (leaf, rows) in enumerate(zip(leaves, members, strict=True))
    }
    strokes: dict[int, list[tuple[float, float]]] = {}
    for merge in merges:
        a, b = (nodes[child] for child in children[merge].tolist())
        height = float(heights[merge])
        nodes[n + merge] = (height, (a[1] + b[1]) / 2, a[2], b[3], a[4] if a[4] == b[4] else _MIXED)
        corners = [a[:2], (height, a[1]), (height, b[1]), b[:2], (np.nan, np.nan)]
        strokes.setdefault(nodes[n + merge][4], []).extend(corners)

    traces = []
    for cluster, corners in strokes.items():
        x, y = np.transpose(corners)
        line = {"color": _colour(cluster), "width": 1.5}
        traces.append(theme.scatter(x, y, line=line))
    names = iter(name_rows(np.array([rows[0] for rows in members if len(rows) == 1], dtype=np.intp)))
    ticks = [literal(next(names), 24) if n == 1 else say("plot.rows", count=n) for n in map(len, members)]
    owners = [nodes[leaf][4] for leaf in leaves]
    hover = [
        f"<b>{tick}</b><br>{_make_up(labels[rows], legend)}"
        for tick, rows in zip(ticks, members, strict=True)
    ]
    weights = np.sqrt(size[leaves] / size[leaves].max()) * (count < n)
    marker = {"color": list(map(_colour, owners)), "size": json_numbers(7 + 6 * weights), "opacity": 1}
    traces.append(theme.scatter([0] * count, range(count), hover, marker=marker))

    tallest = float(heights.max(initial=0)) or 1.0
    boxed = {}
    for node in sorted(nodes, key=size.__getitem__):
        if 0 <= (cluster := nodes[node][4]) < len(legend.tags):
            boxed[cluster] = nodes[node]  # its largest branch comes last
    inside = max((box[0] for box in boxed.values()), default=0)
    above = min((node[0] for node in nodes.values() if node[4] == _MIXED), default=tallest)
    boxes, badges = [], []
    for cluster, (height, _, top, bottom, _) in boxed.items():
        edge = (inside + above) / 2 if inside < above else height + tallest / 100
        extent = {"x0": -tallest / 50, "x1": edge, "y0": top - 0.42, "y1": bottom + 0.42}
        line = {"color": theme.wash(cluster, 0.7), "width": 1}
        look = {"line": line, "fillcolor": theme.wash(cluster, 0.08)}
        boxes.append({"type": "rect", "layer": "below"} | extent | look)
        badges.append(theme.badge(legend.tags[cluster], cluster, edge, top, xanchor="left", borderpad=0))
    return theme.figure(
        traces,
        max(200, 70 + 17 * count),
        xaxis=theme.numbers_axis([0, tallest], say("plot.height"), range=[-tallest / 40, tallest * 1.04]),
        yaxis=theme.rows_axis(ticks, tickfont={"size": 11}, fixedrange=False),
        shapes=boxes,
        annotations=badges,
    )


def _owner(labels: np.ndarray) -> int:
    """The cluster that has over half of a branch's rows, if one has."""
    counts = np.bincount(labels + 1)
    return int(counts.argmax()) - 1 if 2 * counts.max() > len(labels) else _MIXED


def _colour(cluster: int) -> str:
    return theme.MUTED if cluster == _MIXED else theme.colour(cluster)


def _make_up(labels: np.ndarray, legend: Legend) -> str:
    """A branch's cluster, or the shares of its main clusters if it mixes several."""
    counts = np.bincount(labels + 1)
    groups = [at for at in np.argsort(-counts, kind="stable").tolist() if counts[at]]
    if len(groups) == 1:
        return legend.hover(groups[0] - 1)
    parts = [(percent(counts[at] / len(labels)), legend.hover(at - 1)) for at in groups[:_MOST_NAMED]]
    if rest := counts[groups[_MOST_NAMED:]].sum():
        parts.append((percent(rest / len(labels)), say("plot.other_clusters")))
    return "<br>".join(f"<b>{literal(share)}</b> {cluster}" for share, cluster in parts)
