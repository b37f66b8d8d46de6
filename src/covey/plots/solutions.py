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
    ticks = [f"<b>[{k}]</b>" if k == result.k else str(k) for k in ks]
    x_axis = theme.labelled_axis(
        ticks, range=[-0.3, len(ks) - 0.7], title={"text": say("plot.k"), "font": {"size": 12}}
    )
    y_axis = theme.axis(visible=False, fixedrange=True, range=[1.01 + _SPACES, -0.01])
    even = {"minsize": 9, "mode": "hide"}
    return theme.figure(traces, 400, xaxis=x_axis, yaxis=y_axis, barmode="overlay", uniformtext=even)


def _stacked(shares: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Where each bar starts, if they stand in this order."""
    steps, tops = shares[order] + _SPACES / max(len(order) - 1, 1), np.empty(len(order))
    tops[order] = np.cumsum(steps) - steps
    return tops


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
        text=list(map(str, clusters)),
        textposition="inside",
        textangle=0,
        insidetextanchor="middle",
        insidetextfont={"size": 11, "color": list(map(theme.ink_on, clusters))},
        **bars,
    )
