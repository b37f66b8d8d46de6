"""The report: one HTML page that needs no network, and its short form for a notebook."""

import fnmatch
from functools import cache
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from covey import __version__
from covey.analysis.result import Result
from covey.engine.blas import one_blas_thread
from covey.explain.members import row_names
from covey.plots import columns, evidence, theme
from covey.plots.clustering import Clustering, as_clustering
from covey.plots.projection import project
from covey.plots.solutions import flow_figure
from covey.plots.tree import dendrogram_figure
from covey.report.solutions import solution_rows
from covey.report.views import View, other_views
from covey.text import Decision, in_own_language, wording
from covey.text.catalogue import Filler, catalogue, sentence

_SKETCH_POINTS = 1000
_ACROSS = 16  # the most clusters that fit across a printed table


@in_own_language
@one_blas_thread()
def render_report(result: Result) -> str:
    """The whole report, with its figures and Plotly inside it."""
    context = solution_context(View(result)) | evidence_context(result) | {"others": other_views(result)}
    return environment().get_template("report.html").render(context, plotly=get_plotlyjs())


@in_own_language
def render_notebook(result: Result) -> str:
    """The verdict, the cards and a still picture, without scripts and with styles that touch nothing else."""
    return environment().get_template("notebook.html").render(solution_context(View(result)))


def solution_context(view: View) -> dict[str, Any]:
    """What ``opening.html`` and ``solution.html`` show."""
    result = view.result
    picture = project(as_clustering(result))
    names = row_names(result.table, picture.rows)
    x, y = (theme.json_numbers(values, 5) for values in picture.xy.T)
    every = -(-len(picture.xy) // _SKETCH_POINTS)
    xy = picture.xy - picture.xy.min(axis=0)
    xy = xy / np.maximum(xy.max(axis=0), np.finfo(float).tiny)
    return {
        "result": result,
        "profiles": result.profiles,
        "view": view,
        "warning": result.warning,
        "picture": picture,
        "dots": zip(xy[::every].tolist(), picture.labels[::every].tolist(), strict=True),
        "names": names,
        "points": {"x": x, "y": y, "names": [theme.lines(name, 60) for name in names]},
    }


def evidence_context(result: Result) -> dict[str, Any]:
    """What ``solutions.html``, ``evidence.html`` and ``decisions.html`` show, beside the result and its view."""
    widths = result.evidence.silhouettes
    steps: dict[str, list[Decision]] = {}
    for decision in result.decisions:
        steps.setdefault(decision.step, []).append(decision)
    return {
        "figures": _figures(result, as_clustering(result)),
        "solutions": solution_rows(result),
        "fitting": np.sum(widths > 0) / max(np.isfinite(widths).sum(), 1),
        "strength": _beside(result.evidence.strength, result.evidence.threshold),
        "steps": steps,
    }


def _figures(result: Result, clustering: Clustering) -> dict[str, Any]:
    """Each figure of the evidence by name. "indices" holds several, each under its own heading."""
    found, legend = result.evidence, clustering.legend
    labels = clustering.labels[found.rows]
    figures: dict[str, Any] = {
        "dendrogram": dendrogram_figure(
            found.tree, labels, legend, lambda some: row_names(result.table, found.rows[some])
        )
    }
    if len(result.solutions) > 1:
        figures["splits"] = flow_figure(result)
    if result.k > 1:
        figures["silhouettes"] = evidence.silhouette_figure(found.silhouettes, labels, legend)
    if len(found.simulated):
        figures["null_comparison"] = evidence.null_figure(found.strength, found.simulated, found.threshold)
    if sweep := found.sweep:
        figures["votes"] = evidence.votes_figure(sweep, result.k)
        figures["indices"] = {index: evidence.index_figure(sweep, index) for index in sweep.values}
        if np.isfinite(sweep.within).any():
            figures["elbow"] = evidence.elbow_figure(sweep, result.k)
    return figures


def _beside(value: float, bar: float) -> str:
    """A value with enough decimals to show on which side of a bar it lies.

    >>> _beside(2.34, 1.9), _beside(1.874, 1.9)
    ('+2.3', '+1.87')
    """
    decimals = next((count for count in range(1, 9) if round(value, count) != bar), 1)
    return f"{value:+z.{decimals}f}"


def _blocks(count: int) -> list[range]:
    """So many clusters in even runs, each of which fits across a page."""
    size = -(-count // -(-count // _ACROSS))
    return [range(start, min(start + size, count)) for start in range(0, count, size)]


class _Escaping(Filler):
    def written(self, field: str) -> str:
        return escape(field)


def _prose(lines: str) -> Markup:
    """A paragraph from a template's sentences, one to a line."""
    return Markup(wording.run_on(escape(lines).split("\n")))


def _say(code: str, /, **fields: Any) -> Markup:
    """A sentence as HTML. It may hold tags, but every field is text."""
    return Markup(_Escaping().vformat(sentence(code), (), fields))


def _tips() -> dict[str, str]:
    """Plotly's dictionary, which goes by its own English."""
    return {catalogue("en")[code]: sentence(code) for code in fnmatch.filter(catalogue("en"), "tip.*")}


@cache
def environment() -> jinja2.Environment:
    """The report's templates, and what they all may call."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("covey.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters |= {
        "count": "{:,}".format,
        "percent": wording.percent,
        "shorten": wording.shorten,
        "prose": _prose,
    }
    templates.globals |= {
        "say": _say,
        "theme": theme,
        "columns": columns,
        "blocks": _blocks,
        "tips": _tips,
        "index_title": evidence.index_title,
        "version": __version__,
    }
    return templates
