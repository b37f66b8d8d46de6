"""Figures that say how far to trust the clusters, and their number."""

import numpy as np

from covey.plots import theme
from covey.plots.clustering import Key
from covey.plots.theme import Spec, listed
from covey.selection.results import DISSOLVED, RECOVERED, KChoice
from covey.text.wording import number

_STEPS = 60  # points on each cluster's silhouette


def elbow_figure(choice: KChoice, k: int) -> Spec:
    """The within-cluster sum of squares by number of clusters."""
    y = theme.axis("Within-cluster sum of squares", rangemode="tozero")
    return theme.figure([_curve(choice.ks, choice.within, k)], 280, xaxis=_k_axis(choice.ks), yaxis=y)


def index_figure(choice: KChoice, index: str) -> Spec:
    """One index by number of clusters, with its pick marked."""
    curve = _curve(choice.ks, choice.values[index], choice.picks.get(index))
    return theme.figure(
        [curve], 150, xaxis=theme.axis(showgrid=False, tickformat="d"), yaxis=theme.axis(nticks=4)
    )


def votes_figure(choice: KChoice, k: int) -> Spec:
    """How many indices vote for each number of clusters."""
    ks = sorted({*choice.ks, *choice.votes})
    voters = [[index for index, pick in choice.picks.items() if pick == each] for each in ks]
    hover = ["<br>".join([f"<b>{each} clusters</b>", *names]) for each, names in zip(ks, voters, strict=True)]
    marker = {"color": [theme.INK if each == k else theme.FAINT for each in ks]}
    votes = [len(names) for names in voters]
    bars = theme.trace("bar", hover, x=ks, y=votes, marker=marker)
    y = theme.axis("Indices in favour", dtick=1 + max(votes) // 6)
    return theme.figure([bars], 280, xaxis=_k_axis(ks), yaxis=y, bargap=0.3)


def null_figure(strength: float, simulated: np.ndarray, threshold: float) -> Spec:
    """The table's strength of clustering beside that of simulated tables without clusters."""
    spread = 0.22 * np.sin(2.4 * np.arange(len(simulated)))
    hover = [f"Simulated: {number(value)}" for value in simulated]
    grey = {"color": theme.NOISE, "size": 9, "opacity": 0.7}
    black = {"color": theme.INK, "size": 15}
    dots = [
        theme.trace("scatter", hover, x=listed(simulated), y=listed(1 + spread), mode="markers", marker=grey),
        theme.trace("scatter", number(strength), x=listed([strength]), y=[0], mode="markers", marker=black),
    ]
    low, high = min(strength, threshold, *simulated), max(strength, threshold, *simulated)
    room, above = (high - low) / 20 or 1, {"yref": "y domain", "yanchor": "bottom"}
    words, side = (
        ("beyond chance →", "left") if threshold < (low + high) / 2 else ("← within chance", "right")
    )
    return theme.figure(
        dots,
        190,
        xaxis=theme.axis("Strength of the gaps", range=listed([low - room, high + room]), tickangle=0),
        yaxis=theme.rows_axis(["<b>This table</b>", "Simulated, with<br>no clusters"]),
        shapes=[theme.upright(float(threshold))],
        annotations=[theme.note(words, float(threshold), 1, xanchor=side, **above)],
    )


def stability_figure(jaccard: np.ndarray, key: Key) -> Spec:
    """Each cluster's bootstrap Jaccard similarity, against Hennig's marks."""
    count = len(key.tags)
    hover = [f"{title}<br>Jaccard {value:.2f}" for title, value in zip(key.titles, jaccard, strict=False)]
    marker = {"color": [theme.colour(cluster) for cluster in range(count)]}
    bars = theme.trace(
        "bar", hover, x=listed(jaccard[:count]), y=list(range(count)), marker=marker, orientation="h"
    )
    above = {"yref": "y domain", "yanchor": "bottom"}
    return theme.figure(
        [bars],
        max(190, theme.rows_height(count)),
        xaxis=theme.axis(
            "Overlap with its match in a resample", range=[0, 1.02], tickformat=".0%", dtick=0.25
        ),
        yaxis=theme.rows_axis(key.tags),
        bargap=0.4,
        shapes=[theme.upright(DISSOLVED), theme.upright(RECOVERED)],
        annotations=[
            theme.note("← dissolves", DISSOLVED, 1, xanchor="right", **above),
            theme.note("stable →", RECOVERED, 1, xanchor="left", **above),
        ],
    )


def silhouette_figure(widths: np.ndarray, labels: np.ndarray, key: Key) -> Spec:
    """Each cluster's silhouette widths, from its best row down to its worst, in bands of equal height."""
    measured = np.isfinite(widths) & (labels >= 0)
    traces = []
    for cluster, title in enumerate(key.titles):
        own = np.sort(widths[measured & (labels == cluster)])[::-1]
        steps = own[np.linspace(0, len(own) - 1, min(len(own), _STEPS)).round().astype(int)]
        x, y = (
            np.pad(np.repeat(steps, 2), 1),
            cluster + np.repeat(np.linspace(-0.42, 0.42, len(steps) + 1), 2),
        )
        hover = f"{title}<br>Mean silhouette {own.mean():.2f}" if len(own) else title
        look = {"fill": "toself", "fillcolor": theme.colour(cluster), "mode": "lines", "line": {"width": 0}}
        traces.append(theme.trace("scatter", hover, x=listed(x), y=listed(y), text=hover, name=title, **look))
    mean = float(widths[measured].mean()) if measured.any() else 0.0
    lowest = float(widths[measured].min(initial=0))
    return theme.figure(
        traces,
        max(190, theme.rows_height(len(key.tags))),
        xaxis=theme.axis(
            "Silhouette width", range=[lowest - 0.03, 1.02], zeroline=True, zerolinecolor=theme.FAINT
        ),
        yaxis=theme.rows_axis(key.tags),
        shapes=[theme.upright(mean)],
        annotations=[theme.note(f"mean {mean:.2f}", mean, 1, yref="y domain", yanchor="bottom")],
    )


def _curve(ks: list[int], values: np.ndarray, marked: int | None) -> Spec:
    marker = {
        "color": [theme.INK if k == marked else theme.NOISE for k in ks],
        "size": [11 if k == marked else 5 for k in ks],
        "opacity": 1,
    }
    hover = [f"{k} clusters: {number(value)}" for k, value in zip(ks, values, strict=True)]
    line = {"color": theme.FAINT, "width": 2}
    return theme.trace(
        "scatter", hover, x=ks, y=listed(values), mode="lines+markers", marker=marker, line=line
    )


def _k_axis(ks: list[int]) -> Spec:
    step = 1 if ks[-1] - ks[0] < 16 else 5 * (1 + (ks[-1] - ks[0]) // 60)
    return theme.axis("Number of clusters", showgrid=False, dtick=step, tickangle=0)
