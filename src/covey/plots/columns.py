"""Figures of the columns, cluster by cluster."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covey.explain.profiles import Profiles
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.explain.traits import NOTABLE
from covey.plots import theme
from covey.plots.clustering import Legend
from covey.plots.theme import Spec, json_numbers, literal
from covey.tables.table import Role
from covey.text import say
from covey.text.wording import percent

UNUSED_MARK = "†"
# Purple to brown: safe for colour-blind readers, pale enough for dark text, and no cluster's colour.
LOW_TO_HIGH = ("#a99bd0", "#dad4ec", "#fafafa", "#f3dcc0", "#dca66e")
_LEVELS_IN_HEAT_MAP = 3
_LEVELS_IN_FIGURE = 5
_LABEL_FONT = {"size": 11, "color": theme.INK}
_WORTH_A_PLACE = 0.1  # the importance at which a column that was not clustered on displaces one that was
_LINE = 22  # letters across a label, so that a figure keeps room for its data on a phone
_LINE_HEIGHT = 16
_POINTS_ACROSS = 14  # Plotly hovers only within 20 pixels of a point


def leading_columns(profiles: Profiles, count: int) -> list[str]:
    """The `count` columns that differ most, with those that were clustered on first."""
    used = set(profiles.used)
    inside = [name for name in profiles.importance if name in used]
    outside = [name for name in profiles.importance if name not in used]
    room = count - min(sum(profiles.importance[name] > _WORTH_A_PLACE for name in outside), count // 4)
    return [*inside[:room], *outside][:count]


def importance_figure(profiles: Profiles, columns: list[str]) -> Spec:
    """The share of each column's variation that lies between the clusters."""
    shares = [profiles.importance[name] for name in columns]
    texts = [literal(percent(share)) for share in shares]
    hover = [
        f"{theme.lines(profiles.captions[name])}<br>{text}" for name, text in zip(columns, texts, strict=True)
    ]
    colours = [theme.MUTED if name in profiles.used else theme.FAINT for name in columns]
    labels = [_label(profiles, name) for name in columns]
    return theme.figure(
        [theme.bars(shares, hover, colours, text=texts, textposition="outside")],
        _height(labels),
        xaxis=theme.axis(range=[0, 1], visible=False),
        yaxis=theme.rows_axis(labels, tickfont=_LABEL_FONT),
        bargap=0.5,
        margin={"l": 8, "r": 44, "t": 32, "b": 8},
    )


class HeatRow(NamedTuple):
    """A column, or one `level` of it, in each cluster shown and in all rows: `shades` from -1 to 1, and text."""

    column: str
    level: str | None
    shades: list[float]
    texts: list[str]


def heat_rows(profiles: Profiles, columns: list[str]) -> Iterator[HeatRow]:
    """A row for a number, or for each of a category's most telling levels. A cell like that of all rows is 0."""
    groups = [*range(min(len(profiles), theme.MAX_CLUSTERS)), WHOLE]
    for name in columns:
        summary = profiles.summaries[name]
        if name in profiles.positions:
            texts, lean = profiles.averages(name)
            yield HeatRow(name, None, (1.2 * lean[groups]).clip(-1, 1).tolist(), [texts[at] for at in groups])
            continue
        assert isinstance(summary, Levels)
        excess = summary.shares - summary.shares[WHOLE]
        ranked = np.argsort(-(summary.present @ excess**2), kind="stable")[:_LEVELS_IN_HEAT_MAP]
        telling = [*ranked[:1], *(level for level in ranked[1:] if np.abs(excess[:, level]).max() > NOTABLE)]
        for level in [1] if len(summary.levels) == 2 else sorted(telling):
            texts = [percent(share) for share in summary.shares[groups, level]]
            shades = (1.5 * excess[groups, level]).clip(-1, 1) * [text != texts[WHOLE] for text in texts]
            yield HeatRow(name, summary.levels[level], shades.tolist(), texts)


def heat_colour(shade: float) -> str:
    """The colour of a shade from -1 to 1.

    >>> heat_colour(-1), heat_colour(0)
    ('#a99bd0', '#fafafa')
    """
    step = min(int(at := 2 * shade + 2), 3)
    ends = zip(*(bytes.fromhex(colour[1:]) for colour in LOW_TO_HIGH[step : step + 2]), strict=True)
    return "#" + bytes(round(low + (at - step) * (high - low)) for low, high in ends).hex()


def heatmap_figure(profiles: Profiles, columns: list[str]) -> Spec:
    """Each cluster's average or share in each column, coloured by how far it is from the whole table's."""
    legend, rows = Legend.named(profiles), list(heat_rows(profiles, columns))
    titles, hovers = [*map(legend.hover, range(len(legend.tags))), say("plot.all_rows")], []
    for row in rows:
        what = theme.lines(_caption(profiles, row.column, row.level), 120)
        cells = zip(titles, row.texts, strict=True)
        hovers.append([f"<b>{what}</b><br>{title}<br>{literal(text)}" for title, text in cells])
    font = {"size": int(np.clip(170 // len(titles), 7, 12)), "color": theme.INK}
    texts = [[literal(text, 14) for text in row.texts] for row in rows]
    scale = [[at / 4, shade] for at, shade in enumerate(LOW_TO_HIGH)]
    ticks = {
        "tickvals": [-0.9, 0, 0.9],
        "ticktext": [say("plot.lower"), say("plot.usual"), say("plot.higher")],
    }
    look = {
        "colorscale": scale,
        "colorbar": ticks | {"thickness": 10, "outlinewidth": 0},
        "xgap": 2,
        "ygap": 2,
    }
    written = {"text": texts, "texttemplate": "%{text}", "textfont": font}
    tight = {"borderpad": 0} if len(legend.tags) > 24 else {}
    heads = [theme.badge(tag, cluster, cluster, yshift=3, **tight) for cluster, tag in enumerate(legend.tags)]
    labels = [_label(profiles, row.column, row.level) for row in rows]
    return theme.figure(
        [theme.trace("heatmap", hovers, z=[row.shades for row in rows], zmin=-1, zmax=1, **look, **written)],
        _height(labels),
        xaxis=theme.axis(visible=False, fixedrange=True),
        yaxis=theme.rows_axis(labels, tickfont=_LABEL_FONT),
        annotations=[*heads, theme.note(say("plot.all"), len(legend.tags), yshift=3)],
        margin={"l": 8, "r": 4, "t": 32, "b": 8},
    )


def column_figure(profiles: Profiles, name: str) -> Spec:
    """One column in each cluster and in all rows: boxes for a number, shares for a category."""
    summary, legend = profiles.summaries[name], Legend.named(profiles)
    groups = list(enumerate([*range(len(legend.tags)), WHOLE]))
    titles = [*map(legend.hover, range(len(legend.tags))), say("plot.all_rows")]
    if isinstance(summary, Numbers):
        present = [(at, group) for at, group in groups if summary[group].present]
        ends = summary.quantiles[[group for _, group in present]].ravel()
        traces = [_box(summary, at, group, titles[at], np.ptp(ends)) for at, group in present]
        few: Spec = {"nticks": 6, "tickangle": 0}
        x = (
            theme.dates_axis(**few)
            if summary.role is Role.DATE
            else theme.numbers_axis(ends, type="linear", **few)
        )
    else:
        shown = sorted(np.argsort(-summary.counts[WHOLE], kind="stable")[:_LEVELS_IN_FIGURE].tolist())
        traces = [_bars(summary, shown, at, group, titles[at]) for at, group in groups]
        ticks = [theme.broken(summary.levels[level], 50 // len(shown), 150 // len(shown)) for level in shown]
        x = theme.labelled_axis(ticks, range=[-0.5, len(shown) - 0.5], tickfont={"size": 10}, tickangle=0)
    y = theme.rows_axis([*legend.tags, say("plot.all")], tickfont={"size": 11})
    margin = {"l": 8, "r": 12, "t": 4, "b": 8}
    # Plotly drops a hover label that is taller than its figure.
    tallest = max((np.ravel(trace["hovertext"])[0].count("<br>") for trace in traces), default=0)
    height = max(theme.rows_height(len(groups)) - 20, _LINE_HEIGHT * (tallest + 2))
    return theme.figure(traces, height, xaxis=x, yaxis=y, barmode="overlay", margin=margin)


def _caption(profiles: Profiles, name: str, level: str | None) -> str:
    caption = profiles.captions[name]
    return caption if level is None else say("plot.pair", name=caption, value=level)


def _label(profiles: Profiles, name: str, level: str | None = None) -> str:
    label = theme.broken(_caption(profiles, name, level), _LINE, theme.LONGEST_NAME + 30 * bool(level))
    return label if name in profiles.used else f"{label} {UNUSED_MARK}"


def _height(labels: list[str]) -> int:
    """Of a figure whose rows all have room for the tallest label."""
    breaks = max((label.count("<br>") for label in labels), default=0)
    return 40 + len(labels) * (_LINE_HEIGHT * max(breaks + 1, 2) - 1)


def _box(summary: Numbers, at: int, group: int, title: str, span: float) -> Spec:
    """A cluster's box on an axis of this `span`."""
    own = summary.quantiles[group]
    unit = theme.MILLISECONDS_A_DAY if summary.role is Role.DATE else 1
    along = np.linspace(own[0], own[-1], 2 + int(_POINTS_ACROSS * np.nan_to_num(np.ptp(own) / (span or 1))))
    low, q1, median, q3, high = json_numbers(own * unit)
    box = {"lowerfence": [low], "q1": [q1], "median": [median], "q3": [q3], "upperfence": [high]}
    paint = {"line": {"color": theme.colour(group), "width": 1.5}, "fillcolor": theme.wash(group, 0.3)}
    shape = {"orientation": "h", "y": [at], "width": 0.55, "whiskerwidth": 0}
    # Plotly's own labels would call the whiskers' ends the least and the greatest value.
    values = dict(zip(("p5", "q1", "median", "q3", "p95"), map(summary.text, own.tolist()), strict=True))
    hover = f"<b>{title}</b><br>{say('plot.quantiles', **values)}"
    point = {"hoveron": "points", "boxpoints": "all", "pointpos": 0, "jitter": 0, "marker": {"opacity": 0}}
    return theme.trace(
        "box", hover, name=title, x=[json_numbers(along * unit, 4)], **point, **box, **paint, **shape
    )


def _bars(summary: Levels, shown: list[int], at: int, group: int, title: str) -> Spec:
    shares = summary.shares[group, shown]
    texts = [literal(percent(share)) for share in shares]
    hover = [
        f"{title}<br>{say('plot.pair', name=literal(summary.levels[j]), value=text)}"
        for j, text in zip(shown, texts, strict=True)
    ]
    return theme.bars(
        0.9 * shares,
        hover,
        theme.colour(group),
        name=title,
        y=[at] * len(shown),
        base=json_numbers(np.arange(len(shown)) - 0.45 * shares),
        width=0.65,
        text=[text if share else "" for text, share in zip(texts, shares, strict=True)],
        textfont={"size": 11},
        insidetextfont={"color": theme.ink_on(group)},
        insidetextanchor="middle",
        textangle=0,
    )
