"""The look that every figure shares.

Figures are built as plain dicts, because Plotly's classes take longer to import than a report takes to write.
"""

import html
import math
import re
from functools import cache, lru_cache
from typing import Any

import numpy as np

from covey.text import chosen_language, say
from covey.text.wording import magnitudes, shorten, text_width, wrap

Spec = dict[str, Any]

INK, MUTED, FAINT, GRID, NOISE = "#1c2430", "#5b6573", "#b9c0ca", "#e9ecf0", "#9aa1ab"
FONT = (
    '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, "Helvetica Neue", Arial, '
    '"PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", sans-serif'
)
_HOVER_WIDTH = 20
_WORD_BREAK = re.compile(r"[ _]|(?<=[a-z])(?=[A-Z])")
MILLISECONDS_A_DAY = 86_400_000
LONGEST_NAME = 100  # of a column, wherever it can wrap
MAX_CLUSTERS = 60  # figures with a row or a trace for each cluster show no more than this many

# Okabe and Ito's colours, then four of Paul Tol's: both sets were made for colour-blind readers.
_HUES = ("0072b2", "e69f00", "009e73", "cc79a7", "56b4e9", "d55e00", "332288", "999933", "882255", "ddcc77")
_TINTS = (0, -0.35, 0.35, -0.18, 0.18, -0.5)
_SYMBOLS = ("circle", "diamond", "square", "triangle-up", "triangle-down", "pentagon")


@cache
def colour(cluster: int) -> str:
    """A cluster's colour in every output. After ten clusters the hues return, darker or lighter.

    >>> colour(0), colour(10), colour(-1)
    ('#0072b2', '#004a74', '#9aa1ab')
    """
    if cluster < 0:
        return NOISE
    lap, hue = divmod(cluster, len(_HUES))
    tint = _TINTS[lap % len(_TINTS)]
    channels = bytes.fromhex(_HUES[hue])
    return "#" + bytes(round(c + tint * (255 - c if tint > 0 else c)) for c in channels).hex()


def ink_on(cluster: int) -> str:
    """Black or white, whichever is easier to read on a cluster's colour."""
    channels = np.array(list(bytes.fromhex(colour(cluster)[1:]))) / 255
    return "#111111" if channels**2.2 @ [0.2126, 0.7152, 0.0722] > 0.2 else "#ffffff"


def wash(cluster: int, opacity: float) -> str:
    """A cluster's colour, partly transparent."""
    red, green, blue = bytes.fromhex(colour(cluster)[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def symbol(cluster: int) -> str:
    """A marker that tells apart clusters of the same hue."""
    return "x-thin-open" if cluster < 0 else _SYMBOLS[cluster // len(_HUES) % len(_SYMBOLS)]


def literal(text: Any, width: int = 80) -> str:
    """Users' text, such that Plotly shows it as written and not as a tag, a template or a formula.

    >>> literal("<b>%{x} $a$")
    '&lt;b&gt;&#37;{x} &#36;a&#36;'
    """
    escaped = html.escape(shorten(str(text), width), quote=False).replace("%{", "&#37;{")
    return escaped.replace("$", "&#36;") if escaped.count("$") > 1 else escaped


@lru_cache(maxsize=256)
def lines(text: str, most: int = LONGEST_NAME) -> str:
    """`literal` text in short lines. Plotly cuts off a hover label that is wider than half a phone."""
    return "<br>".join(map(literal, wrap(shorten(text, most), _HOVER_WIDTH)))


def broken(text: str, width: int, most: int = LONGEST_NAME) -> str:
    """A `literal` name in lines, broken between its words even if no spaces part them.

    >>> broken("PURCHASES_INSTALLMENTS_FREQUENCY", 22), broken("MntMeatProducts", 10)
    ('PURCHASES_<br>INSTALLMENTS_FREQUENCY', 'MntMeat<br>Products')
    """
    text, done = shorten(text, most), []
    while text_width(text) > width:
        fitting = max(at for at in range(1, width + 1) if text_width(text[:at]) <= width)
        breaks = (found.end() for found in _WORD_BREAK.finditer(text, fitting // 3 + 1))
        at = max((at for at in breaks if len(text[:at].rstrip()) <= fitting), default=fitting)
        done.append(text[:at])
        text = text[at:]
    return "<br>".join(map(literal, [*done, text]))


def json_numbers(values: Any, significant: int = 8) -> list[float | None]:
    """Numbers with None for NaN, and only the digits that a picture of their range can show."""
    values = np.asarray(values, dtype=float)
    finite = np.isfinite(values)
    span = float(np.ptp(values[finite])) if finite.any() else 0
    digits = min(significant - 1 - math.floor(math.log10(span)), 300) if 0 < span < math.inf else 300
    return [round(value, digits) if math.isfinite(value) else None for value in values.tolist()]


def axis(title: str = "", **settings: Any) -> Spec:
    """An axis with a light grid."""
    heading = {"text": title, "standoff": 8, "font": {"size": 12}}
    return {"title": heading, "gridcolor": GRID, "zeroline": False, "automargin": True} | settings


def numbers_axis(values: Any, title: str = "", **settings: Any) -> Spec:
    """An axis for `values`. Plotly knows only k, M and B, so in Chinese each round number gets an alias."""
    values = np.asarray(values, dtype=float)
    values = values[np.isfinite(values)]
    largest = np.abs(values).max(initial=0)
    if chosen_language() != "zh":
        return axis(title, **settings)
    if not 1e-4 < largest < 1e15:
        return axis(title, exponentformat="e", **settings)
    aliases = {}
    if unit := next((unit for unit in magnitudes() if largest >= unit[0]), None):
        low, high = min(values.min(), 0) if "rangemode" in settings else values.min(), values.max()
        span = high - low or largest
        step = 10 ** max(math.floor(math.log10(span / settings.get("nticks", 20))), 0)
        for tick in range(int((low - span / 4) // step) * step, int(high + span / 4) + 1, step):
            alias = f"{tick / unit[0]:.15g}{unit[1]}" if tick else "0"
            aliases[str(tick).replace("-", "−")] = alias.replace("-", "−")
    return axis(title, exponentformat="none", labelalias=aliases, **settings)


def dates_axis(**settings: Any) -> Spec:
    """An axis of dates, as the language writes them."""
    formats = [
        ([1000, MILLISECONDS_A_DAY - 1], say("plot.times")),
        ([MILLISECONDS_A_DAY, 27 * MILLISECONDS_A_DAY], say("plot.days")),
        (["M1", "M11"], say("plot.months")),
    ]
    stops = [{"dtickrange": steps, "value": pattern} for steps, pattern in formats]
    return axis(type="date", tickformatstops=stops, **settings)


def labelled_axis(labels: list[str], **settings: Any) -> Spec:
    """An axis with `labels` at 0, 1, ... Positions, unlike Plotly's categories, never merge equal labels."""
    ticks = {"ticks": "", "tickmode": "array", "tickvals": list(range(len(labels))), "ticktext": labels}
    return axis(showgrid=False, fixedrange=True, ticklabelstandoff=6) | ticks | settings


def rows_axis(labels: list[str], **settings: Any) -> Spec:
    """A `labelled_axis` that reads from the top down."""
    return labelled_axis(labels, range=[len(labels) - 0.5, -0.5], **settings)


def rows_height(count: int) -> int:
    """The height in pixels of a figure with `count` rows."""
    return 64 + min(30 * count, 240 + 11 * count)


def note(text: str, x: Any, y: Any = None, **settings: Any) -> Spec:
    """A small annotation. Without a `y`, it stands above the plot."""
    place = {"y": 1, "yref": "y domain", "yanchor": "bottom"} if y is None else {"y": y}
    return {"text": text, "x": x, "showarrow": False, "font": {"size": 11, "color": MUTED}} | place | settings


def badge(tag: str, cluster: int, x: Any, y: Any = None, **settings: Any) -> Spec:
    """A cluster's number on its colour."""
    look = {"bgcolor": colour(cluster), "bordercolor": "#ffffff", "borderpad": 2}
    font = {"size": 11, "color": ink_on(cluster)}
    return note(f"<b>\u2009{tag}\u2009</b>", x, y, font=font) | look | settings


def vertical_line(x: float) -> Spec:
    """A dotted line across the whole height of a figure."""
    ends = {"type": "line", "x0": x, "x1": x, "yref": "y domain", "y0": 0, "y1": 1}
    return ends | {"line": {"color": MUTED, "width": 1, "dash": "dot"}}


def trace(kind: str, hover: str | list[Any] | None = None, /, **settings: Any) -> Spec:
    """A trace whose `hover` is ready-made text, so that no template is ever filled with users' words."""
    pointing = {"hoverinfo": "skip"} if hover is None else {"hoverinfo": "text", "hovertext": hover}
    return {"type": kind, "showlegend": False} | pointing | settings


def scatter(
    x: Any, y: Any, hover: str | list[str] | None = None, significant: int = 8, **settings: Any
) -> Spec:
    """Points, drawn with the `marker` or joined by the `line` among the settings, or both."""
    mode = "+".join(f"{part}s" for part in ("line", "marker") if part in settings)
    return trace(
        "scatter",
        hover,
        x=json_numbers(x, significant),
        y=json_numbers(y, significant),
        mode=mode,
        **settings,
    )


def bars(lengths: Any, hover: list[str], colours: str | list[str], **settings: Any) -> Spec:
    """Horizontal bars, by default one a row."""
    place = {"x": json_numbers(lengths), "y": list(range(len(lengths))), "orientation": "h"}
    return trace("bar", hover, marker={"color": colours}, cliponaxis=False) | place | settings


def figure(traces: list[Spec], height: int, **layout: Any) -> Spec:
    """A figure in the house style."""
    style = {
        "height": height,
        "font": {"family": FONT, "size": 12, "color": MUTED},
        "paper_bgcolor": "#ffffff",
        "plot_bgcolor": "#ffffff",
        "margin": {"l": 8, "r": 12, "t": 20, "b": 8},
        "separators": ".",  # and none for thousands, which would spoil years
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#ffffff", "bordercolor": FAINT, "font": {"color": INK}, "align": "left"},
    }
    return {"data": traces, "layout": style | layout}
