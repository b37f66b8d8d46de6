"""Figures of the columns, cluster by cluster."""

import re

import numpy as np

from covey.explain.profiles import Profiles
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.explain.traits import NOTABLE
from covey.plots import theme
from covey.plots.clustering import Key
from covey.plots.theme import Spec, listed, literal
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
    bars = theme.trace(
        "bar",
        [f"{literal(name)}: {percent(share)}" for name, share in zip(columns, shares, strict=True)],
        x=listed(shares),
        y=list(range(len(columns))),
        orientation="h",
        marker={"color": [theme.MUTED if name in profiles.used else theme.FAINT for name in columns]},
        text=[literal(percent(share)) for share in shares],
        textposition="outside",
        cliponaxis=False,
    )
    return theme.figure(
        [bars],
        40 + 31 * len(columns),
        xaxis=theme.axis(range=[0, 1], visible=False),
        yaxis=theme.rows_axis([_label(profiles, name) for name in columns], tickfont=_LABEL_FONT),
        bargap=0.5,
        margin={"l": 8, "r": 44, "t": 32, "b": 8},
    )


def heat_figure(profiles: Profiles, columns: list[str]) -> Spec:
    """Each cluster's median or share in each column, coloured by how far it is from the whole table's."""
    key = Key.named(profiles)
    groups = [*range(len(key.tags)), WHOLE]
    labels, shades, cells, hovers = [], [], [], []
    for name in columns:
        for level, shade, texts in _heat_rows(profiles, name):
            labels.append(_label(profiles, name, level))
            shades.append(listed(shade[groups]))
            cells.append([literal(texts[group], 14) for group in groups])
            what = literal(name) + ("" if level is None else f": {literal(level, 40)}")
            hovers.append(
                [
                    f"<b>{what}</b><br>{title}<br>{literal(texts[group])}"
                    for group, title in zip(groups, [*key.titles, "All rows"], strict=True)
                ]
            )
    written = {"text": cells, "texttemplate": "%{text}", "textfont": {"size": 12, "color": theme.INK}}
    scale = [[at / 4, shade] for at, shade in enumerate(LOW_TO_HIGH)]
    gap = 2 if len(key.tags) <= 12 else 1
    tiles = theme.trace(
        "heatmap", z=shades, zmin=-1, zmax=1, colorscale=scale, showscale=False, xgap=gap, ygap=2
    )
    tiles |= {"hoverinfo": "text", "hovertext": hovers} | (written if len(key.tags) <= 12 else {})
    above = {"yref": "y domain", "yanchor": "bottom", "yshift": 3}
    tight = {"borderpad": 0} if len(key.tags) > 24 else {}
    heads = [theme.badge(tag, cluster, cluster, 1, **above, **tight) for cluster, tag in enumerate(key.tags)]
    return theme.figure(
        [tiles],
        40 + 31 * len(labels),
        xaxis=theme.axis(visible=False, fixedrange=True),
        yaxis=theme.rows_axis(labels, tickfont=_LABEL_FONT),
        annotations=[*heads, theme.note("All", len(key.tags), 1, **above)],
        margin={"l": 8, "r": 4, "t": 32, "b": 8},
    )


def column_figure(profiles: Profiles, name: str) -> Spec:
    """One column in each cluster and in all rows: boxes for a number, shares for a category."""
    summary, key = profiles.summaries[name], Key.named(profiles)
    groups = list(enumerate([*range(len(key.tags)), WHOLE]))
    titles = [*key.titles, "All rows"]
    if isinstance(summary, Numbers):
        traces = [_box(summary, at, group, titles[at]) for at, group in groups if summary.present[group]]
        x = theme.axis(type="date" if summary.role == "date" else "linear", nticks=6, tickangle=0)
    else:
        shown = sorted(np.argsort(-summary.counts[WHOLE], kind="stable")[:_LEVELS_IN_FIGURE].tolist())
        traces = [_bars(summary, shown, at, group, titles[at]) for at, group in groups]
        ticks = [literal(summary.levels[level], 50 // len(shown)) for level in shown]
        x = theme.labelled_axis(ticks, range=[-0.5, len(shown) - 0.5], tickfont={"size": 11})
    y = theme.rows_axis([*key.tags, "All"], tickfont={"size": 11})
    margin = {"l": 8, "r": 12, "t": 4, "b": 8}
    height = theme.rows_height(len(groups)) - 28
    return theme.figure(traces, height, xaxis=x, yaxis=y, barmode="overlay", margin=margin)


def _label(profiles: Profiles, name: str, level: str | None = None) -> str:
    """At most two short lines, so that a figure keeps room for its data on a phone."""
    parts = [name] if level is None else [f"{shorten(name, _LINE - 1)}:", level]
    if text_width(whole := shorten(" ".join(parts), 2 * _LINE)) <= _LINE:
        parts = [whole]
    elif level is None:
        fitting = len(shorten(whole, _LINE)) - 1
        breaks = [found.end() for found in _WORD_BREAK.finditer(whole, fitting // 3, fitting + 1)]
        parts = [whole[: (at := max(breaks, default=fitting))], whole[at:]]
    label = "<br>".join(literal(part, _LINE + 2) for part in parts)
    return label if name in profiles.used else f"{label} {UNUSED_MARK}"


def _heat_rows(profiles: Profiles, name: str) -> list[tuple[str | None, np.ndarray, list[str]]]:
    """A row for a number, or for each of a category's most telling levels: shades from -1 to 1, and text."""
    summary = profiles.summaries[name]
    if name in profiles.positions:
        if isinstance(summary, Numbers):
            texts = [summary.text(median) for median in summary.medians]
        else:
            texts = [summary[group].mode or "–" for group in range(len(summary.present))]
        return [(None, np.append(2.4 * (profiles.positions[name] - 0.5), 0).clip(-1, 1), texts)]
    assert isinstance(summary, Levels)
    excess = summary.shares - summary.shares[WHOLE]
    ranked = np.argsort(-(summary.present @ excess**2), kind="stable")[:_LEVELS_IN_HEAT_MAP]
    telling = [*ranked[:1], *(level for level in ranked[1:] if np.abs(excess[:, level]).max() > NOTABLE)]
    return [
        (
            summary.levels[level],
            (1.5 * excess[:, level]).clip(-1, 1),
            list(map(percent, summary.shares[:, level])),
        )
        for level in ([1] if len(summary.levels) == 2 else sorted(telling))
    ]


def _box(summary: Numbers, at: int, group: int, title: str) -> Spec:
    own = summary.quantiles[group]
    low, q1, median, q3, high = listed(own * (_MILLISECONDS_A_DAY if summary.role == "date" else 1))
    return {
        "type": "box",
        "name": title,
        "orientation": "h",
        "y": [at],
        **{"lowerfence": [low], "q1": [q1], "median": [median], "q3": [q3], "upperfence": [high]},
        "width": 0.55,
        "whiskerwidth": 0,
        "line": {"color": theme.colour(group), "width": 1.5},
        "fillcolor": theme.wash(group, 0.3),
        "hoverinfo": "x",
        "showlegend": False,
    }


def _bars(summary: Levels, shown: list[int], at: int, group: int, title: str) -> Spec:
    shares = summary.shares[group, shown]
    texts = [literal(percent(share)) for share in shares]
    hover = [f"{title}<br>{literal(summary.levels[j])}: {text}" for j, text in zip(shown, texts, strict=True)]
    return theme.trace(
        "bar",
        hover,
        name=title,
        orientation="h",
        y=[at] * len(shown),
        x=listed(0.9 * shares),
        base=listed(np.arange(len(shown)) - 0.45 * shares),
        width=0.65,
        marker={"color": theme.colour(group)},
        text=[text if share else "" for text, share in zip(texts, shares, strict=True)],
        textfont={"size": 11},
        insidetextfont={"color": theme.ink_on(group)},
        insidetextanchor="middle",
        textangle=0,
        cliponaxis=False,
    )
