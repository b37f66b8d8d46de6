"""Figures of the columns, cluster by cluster."""

import re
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
from covey.text.wording import percent, shorten, text_width

UNUSED_MARK = "†"
# Purple to brown: safe for colour-blind readers, pale enough for dark text, and no cluster's colour.
LOW_TO_HIGH = ("#a99bd0", "#dad4ec", "#fafafa", "#f3dcc0", "#dca66e")
_LEVELS_IN_HEAT_MAP = 3
_LEVELS_IN_FIGURE = 5
_LABEL_FONT = {"size": 11, "color": theme.INK}
_WORTH_A_PLACE = 0.1  # the importance at which a column that was not clustered on displaces one that was
_LINE = 20
_WORD_BREAK = re.compile(r"[ _]|(?<=[a-z])(?=[A-Z])")
_MILLISECONDS_A_DAY = 86_400_000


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
    return theme.figure(
        [theme.bars(shares, hover, colours, text=texts, textposition="outside")],
        40 + 31 * len(columns),
        xaxis=theme.axis(range=[0, 1], visible=False),
        yaxis=theme.rows_axis([_label(profiles, name) for name in columns], tickfont=_LABEL_FONT),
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
        caption = profiles.captions[row.column]
        what = theme.lines(caption if row.level is None else f"{caption}: {row.level}", 120)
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
    return theme.figure(
        [theme.trace("heatmap", hovers, z=[row.shades for row in rows], zmin=-1, zmax=1, **look, **written)],
        40 + 31 * len(rows),
        xaxis=theme.axis(visible=False, fixedrange=True),
        yaxis=theme.rows_axis(
            [_label(profiles, row.column, row.level) for row in rows], tickfont=_LABEL_FONT
        ),
        annotations=[*heads, theme.note(say("plot.all"), len(legend.tags), yshift=3)],
        margin={"l": 8, "r": 4, "t": 32, "b": 8},
    )


def column_figure(profiles: Profiles, name: str) -> Spec:
    """One column in each cluster and in all rows: boxes for a number, shares for a category."""
    summary, legend = profiles.summaries[name], Legend.named(profiles)
    groups = list(enumerate([*range(len(legend.tags)), WHOLE]))
    titles = [*map(legend.hover, range(len(legend.tags))), say("plot.all_rows")]
    if isinstance(summary, Numbers):
        traces = [_box(summary, at, group, titles[at]) for at, group in groups if summary[group].present]
        x = theme.axis(type="date" if summary.role is Role.DATE else "linear", nticks=6, tickangle=0)
    else:
        shown = sorted(np.argsort(-summary.counts[WHOLE], kind="stable")[:_LEVELS_IN_FIGURE].tolist())
        traces = [_bars(summary, shown, at, group, titles[at]) for at, group in groups]
        ticks = [_two_lines(summary.levels[level], 50 // len(shown)) for level in shown]
        x = theme.labelled_axis(ticks, range=[-0.5, len(shown) - 0.5], tickfont={"size": 10}, tickangle=0)
    y = theme.rows_axis([*legend.tags, say("plot.all")], tickfont={"size": 11})
    margin = {"l": 8, "r": 12, "t": 4, "b": 8}
    height = theme.rows_height(len(groups)) - 20
    return theme.figure(traces, height, xaxis=x, yaxis=y, barmode="overlay", margin=margin)


def _label(profiles: Profiles, name: str, level: str | None = None) -> str:
    """At most two short lines, so that a figure keeps room for its data on a phone."""
    caption = profiles.captions[name]
    parts = [caption] if level is None else [f"{shorten(caption, _LINE - 1)}:", level]
    if level is None or text_width(" ".join(parts)) <= _LINE:
        label = _two_lines(" ".join(parts), _LINE)
    else:
        label = "<br>".join(literal(part, _LINE + 2) for part in parts)
    return label if name in profiles.used else f"{label} {UNUSED_MARK}"


def _two_lines(text: str, width: int) -> str:
    """Broken between words if it is wider than one line."""
    if text_width(text := shorten(text, 2 * width)) <= width:
        return literal(text)
    fitting = len(shorten(text, width)) - 1
    at = max(
        (found.end() for found in _WORD_BREAK.finditer(text, fitting // 3, fitting + 3)), default=fitting
    )
    return f"{literal(text[:at], width + 2)}<br>{literal(text[at:], width + 1)}"


def _box(summary: Numbers, at: int, group: int, title: str) -> Spec:
    own = summary.quantiles[group]
    low, q1, median, q3, high = json_numbers(own * (_MILLISECONDS_A_DAY if summary.role is Role.DATE else 1))
    box = {"lowerfence": [low], "q1": [q1], "median": [median], "q3": [q3], "upperfence": [high]}
    paint = {"line": {"color": theme.colour(group), "width": 1.5}, "fillcolor": theme.wash(group, 0.3)}
    shape = {"orientation": "h", "y": [at], "width": 0.55, "whiskerwidth": 0}
    # Plotly's own labels would call the whiskers' ends the least and the greatest value.
    values = dict(zip(("p5", "q1", "median", "q3", "p95"), map(summary.text, own.tolist()), strict=True))
    hover = f"<b>{title}</b><br>{say('plot.quantiles', **values)}"
    point = {"hoveron": "points", "boxpoints": "all", "pointpos": 0, "jitter": 0, "marker": {"opacity": 0}}
    return theme.trace(
        "box", hover, name=title, x=[[low, q1, median, q3, high]], **point, **box, **paint, **shape
    )


def _bars(summary: Levels, shown: list[int], at: int, group: int, title: str) -> Spec:
    shares = summary.shares[group, shown]
    texts = [literal(percent(share)) for share in shares]
    hover = [f"{title}<br>{literal(summary.levels[j])}: {text}" for j, text in zip(shown, texts, strict=True)]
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
