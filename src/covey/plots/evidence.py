"""Figures that say how far to trust the clusters, and their number."""

import numpy as np

from covey.plots import theme
from covey.plots.clustering import Legend
from covey.plots.theme import Spec, json_numbers
from covey.selection.results import DISSOLVED, RECOVERED, KChoice
from covey.text import say
from covey.text.wording import number

_STEPS = 60  # points on each cluster's silhouette


def elbow_figure(choice: KChoice, k: int) -> Spec:
    """The within-cluster sum of squares by number of clusters."""
    y = theme.numbers_axis(choice.within, say("figure.elbow"), rangemode="tozero")
    return theme.figure([_curve(choice.ks, choice.within, k)], 280, xaxis=_k_axis(choice.ks), yaxis=y)


def index_title(index: str) -> str:
    """What a reader calls the index that options know by this code."""
    return say(f"index_title.{index}")


def index_figure(choice: KChoice, index: str) -> Spec:
    """One index by number of clusters, with its pick marked."""
    curve = _curve(choice.ks, choice.values[index], choice.picks.get(index))
    x = theme.axis(showgrid=False, tickformat="d")
    return theme.figure([curve], 150, xaxis=x, yaxis=theme.numbers_axis(choice.values[index], nticks=4))


def votes_figure(choice: KChoice, k: int) -> Spec:
    """How many indices vote for each number of clusters."""
    ks = sorted({*choice.ks, *choice.votes})
    voters = [[index_title(index) for index, pick in choice.picks.items() if pick == each] for each in ks]
    headings = [f"<b>{say('plot.clusters', k=each)}</b>" for each in ks]
    hover = ["<br>".join([heading, *names]) for heading, names in zip(headings, voters, strict=True)]
    marker = {"color": [theme.INK if each == k else theme.FAINT for each in ks]}
    votes = [len(names) for names in voters]
    bars = theme.trace("bar", hover, x=ks, y=votes, marker=marker)
    y = theme.axis(say("plot.votes"), dtick=1 + max(votes) // 6)
    return theme.figure([bars], 280, xaxis=_k_axis(ks), yaxis=y, bargap=0.3)


def null_figure(strength: float, simulated: np.ndarray, threshold: float) -> Spec:
    """The table's strength of clustering beside that of simulated tables without clusters."""
    spread = 0.22 * np.sin(2.4 * np.arange(len(simulated)))
    hover = [say("plot.simulated", strength=number(value)) for value in simulated]
    dots = [
        theme.scatter(simulated, 1 + spread, hover, marker={"color": theme.NOISE, "size": 9, "opacity": 0.7}),
        theme.scatter([strength], [0], number(strength), marker={"color": theme.INK, "size": 15}),
    ]
    low, high = min(strength, threshold, *simulated), max(strength, threshold, *simulated)
    room, is_low = (high - low) / 20 or 1, threshold < (low + high) / 2
    words = say("plot.beyond_chance" if is_low else "plot.within_chance")
    return theme.figure(
        dots,
        190,
        xaxis=theme.axis(say("plot.strength"), range=json_numbers([low - room, high + room]), tickangle=0),
        yaxis=theme.rows_axis([say("plot.this_table"), say("plot.simulations")]),
        shapes=[theme.vertical_line(float(threshold))],
        annotations=[theme.note(words, float(threshold), xanchor="left" if is_low else "right")],
    )


def stability_figure(jaccard: np.ndarray, legend: Legend) -> Spec:
    """Each cluster's bootstrap Jaccard similarity, against Hennig's marks."""
    shown = jaccard[: len(legend.tags)]
    hover = [say("plot.jaccard", cluster=legend.hover(at), value=value) for at, value in enumerate(shown)]
    return theme.figure(
        [theme.bars(shown, hover, [theme.colour(cluster) for cluster in range(len(shown))])],
        max(190, theme.rows_height(len(shown))),
        xaxis=theme.axis(say("plot.overlap"), range=[0, 1.02], tickformat=".0%", dtick=0.25),
        yaxis=theme.rows_axis(legend.tags),
        bargap=0.4,
        shapes=[theme.vertical_line(DISSOLVED), theme.vertical_line(RECOVERED)],
        annotations=[
            theme.note(say("plot.dissolves"), DISSOLVED, xanchor="right"),
            theme.note(say("plot.stable"), RECOVERED, xanchor="left"),
        ],
    )


def silhouette_figure(widths: np.ndarray, labels: np.ndarray, legend: Legend) -> Spec:
    """Each cluster's silhouette widths, from its best row down to its worst, in bands of equal height."""
    measured = np.isfinite(widths) & (labels >= 0)
    traces = []
    for cluster in range(len(legend.tags)):
        title = legend.hover(cluster)
        own = np.sort(widths[measured & (labels == cluster)])[::-1]
        steps = own[np.linspace(0, len(own) - 1, min(len(own), _STEPS)).round().astype(int)]
        y = cluster + np.repeat(np.linspace(-0.42, 0.42, len(steps) + 1), 2)
        hover = say("plot.mean_width", cluster=title, value=own.mean()) if len(own) else title
        look: Spec = {
            "fill": "toself",
            "fillcolor": theme.colour(cluster),
            "line": {"width": 0},
            "name": title,
        }
        traces.append(theme.scatter(np.pad(np.repeat(steps, 2), 1), y, hover, text=hover, **look))
    mean = float(widths[measured].mean()) if measured.any() else 0.0
    span = [float(widths[measured].min(initial=0)) - 0.03, 1.02]
    return theme.figure(
        traces,
        max(190, theme.rows_height(len(legend.tags))),
        xaxis=theme.axis(say("plot.width"), range=span, zeroline=True, zerolinecolor=theme.FAINT),
        yaxis=theme.rows_axis(legend.tags),
        shapes=[theme.vertical_line(mean)],
        annotations=[theme.note(say("plot.mean", value=mean), mean)],
    )


def _curve(ks: list[int], values: np.ndarray, marked: int | None) -> Spec:
    marker = {
        "color": [theme.INK if k == marked else theme.NOISE for k in ks],
        "size": [11 if k == marked else 5 for k in ks],
        "opacity": 1,
    }
    hover = [
        say("plot.pair", name=say("plot.clusters", k=k), value=number(value))
        for k, value in zip(ks, values, strict=True)
    ]
    return theme.scatter(ks, values, hover, marker=marker, line={"color": theme.FAINT, "width": 2})


def _k_axis(ks: list[int]) -> Spec:
    step = 1 if ks[-1] - ks[0] < 16 else 5 * (1 + (ks[-1] - ks[0]) // 60)
    return theme.axis(say("plot.k"), showgrid=False, dtick=step, tickangle=0)
