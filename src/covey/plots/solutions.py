"""How the clusters split as k grows."""

from itertools import pairwise

import numpy as np

from covey.analysis.result import Result
from covey.plots import theme
from covey.plots.clustering import Legend
from covey.plots.theme import Spec, json_numbers
from covey.text import say
from covey.text.wording import percent

_WIDTH, _SPACES = 0.3, 0.14  # of a bar, and between a column's bars in all
_NUMBER = 0.045  # the height of a cluster's number, as a share of the rows
_THINNEST = 0.005  # the least share of the rows that is drawn as a flow
_ALONG = np.linspace(0, 1, 9)
_EASED = _ALONG**2 * (3 - 2 * _ALONG)


def flow_figure(result: Result) -> Spec:
    """A column of bars for each k, and bands for the rows that pass from each cluster to one of the next k.

    A solution that was not carried to all the rows has no numbers or colours, since its run would have others.
    """
    labels, legends = {}, {}
    for k, solution in result.solutions.items():
        labels[k] = solution.sample_labels
        if (own := result if k == result.k else solution.is_shown and solution.brief) and own.k == k:
            labels[k], legends[k] = own.on_table().labels[result.evidence.rows], Legend.named(own.profiles)
    shares = {k: np.bincount(own + 1, minlength=k + 1)[1:] / len(own) for k, own in labels.items()}
    ks = sorted(labels)
    tops, bands = {ks[0]: _stacked(shares[ks[0]], np.arange(ks[0]))}, []
    for at, (k, after) in enumerate(pairwise(ks)):
        flows = np.zeros((k + 1, after + 1))
        np.add.at(flows, (labels[k], labels[after]), 1 / len(labels[k]))
        flows = flows[:-1, :-1]  # noise is last
        # A cluster stands level with where its rows come from, so that few bands cross.
        levels = (tops[k] + shares[k] / 2) @ flows / np.maximum(flows.sum(axis=0), 1e-12)
        tops[after] = _stacked(shares[after], np.argsort(levels, kind="stable"))
        leaving, arriving = tops[k].copy(), tops[after].copy()
        x = at + _WIDTH / 2 + (1 - _WIDTH) * _ALONG
        for a, b in sorted(
            np.argwhere(flows > 0).tolist(), key=lambda ends: (tops[k][ends[0]], tops[after][ends[1]])
        ):
            if flows[a, b] >= _THINNEST:
                y = leaving[a] + (arriving[b] - leaving[a]) * _EASED
                bands.append([np.r_[x, x[::-1], np.nan], np.r_[y, y[::-1] + flows[a, b], np.nan]])
            leaving[a] += flows[a, b]
            arriving[b] += flows[a, b]
    x, y = np.hstack(bands) if bands else np.empty((2, 0))
    look: Spec = {"fill": "toself", "fillcolor": "rgba(154,161,171,0.3)", "line": {"width": 0}}
    traces = [theme.scatter(x, y, significant=4, **look)]
    traces += [_column(at, shares[k], tops[k], legends.get(k)) for at, k in enumerate(ks)]
    traces += [_numbers(at, shares[k], tops[k], legends[k]) for at, k in enumerate(ks) if k in legends]
    ticks = [f"<b>[{k}]</b>" if k == result.k else str(k) for k in ks]
    x_axis = theme.labelled_axis(
        ticks, range=[-0.3, len(ks) - 0.5], title={"text": say("plot.k"), "font": {"size": 12}}
    )
    bottom = max(1 + _SPACES, *((tops[k] + shares[k]).max() for k in ks))
    y_axis = theme.axis(visible=False, fixedrange=True, range=[bottom + _NUMBER / 2, -0.01])
    return theme.figure(traces, round(70 + 290 * bottom), xaxis=x_axis, yaxis=y_axis, barmode="overlay")


def _stacked(shares: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Where each bar starts, if they stand in this order. A thin one has the room that its number needs."""
    gap, tops = _SPACES / max(len(order) - 1, 1), np.empty(len(order))
    room = np.maximum(shares[order], (_NUMBER - gap) * (order < theme.MAX_CLUSTERS))
    tops[order] = np.cumsum(room + gap) - gap - (room + shares[order]) / 2
    return tops


def _numbers(at: int, shares: np.ndarray, tops: np.ndarray, legend: Legend) -> Spec:
    """Each cluster's number on its bar, or beside one that is too thin."""
    count = len(legend.tags)
    fits = shares[:count] >= _NUMBER
    inks = [theme.ink_on(cluster) if inside else theme.INK for cluster, inside in enumerate(fits)]
    return theme.scatter(
        at + np.where(fits, 0, _WIDTH / 2 + 0.03),
        (tops + shares / 2)[:count],
        significant=4,
        text=legend.tags,
        textposition=["middle center" if inside else "middle right" for inside in fits],
        textfont={"size": 11, "color": inks},
        cliponaxis=False,
    ) | {"mode": "text"}


def _column(at: int, shares: np.ndarray, tops: np.ndarray, legend: Legend | None) -> Spec:
    clusters = range(len(shares))
    bars: Spec = {"x": [at] * len(shares), "y": json_numbers(shares.round(4)), "width": _WIDTH}
    bars["base"] = json_numbers(tops.round(4))
    if legend is None:
        return theme.trace("bar", list(map(percent, shares)), marker={"color": theme.colour(-1)}, **bars)
    return theme.trace(
        "bar",
        [say("plot.share", cluster=legend.hover(cluster), share=shares[cluster]) for cluster in clusters],
        marker={"color": list(map(theme.colour, clusters))},
        **bars,
    )
