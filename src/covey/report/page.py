"""The report: one HTML page that needs no network, and its short form for a notebook."""

import shlex
from functools import cache, partial
from string import Formatter
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from covey import __version__
from covey.analysis.methods import METHODS
from covey.analysis.model.predictors import ByRule
from covey.analysis.result import Alternative, Result
from covey.cluster.rules.rule import Rule
from covey.explain.members import row_names
from covey.plots import columns, evidence, theme
from covey.plots.clustering import Clustering, as_clustering
from covey.plots.projection import Picture, project, scatter_figure
from covey.plots.tree import dendrogram_figure
from covey.report.cards import make_cards
from covey.report.statistics import statistics
from covey.selection.results import RECOVERED
from covey.text import Decision, in_own_language, wording
from covey.text.catalogue import Filler, sentence

_LEADING_COLUMNS = 16
_BESIDE = 5  # up to this many clusters, the heat map leaves room for another figure
_SKETCH_POINTS = 1000


@in_own_language
def render_report(result: Result) -> str:
    """The whole report, with its figures and Plotly inside it."""
    clustering = as_clustering(result)
    picture = project(clustering)
    other, widths = result.alternative, result.evidence.silhouettes
    steps: dict[str, list[Decision]] = {}
    for decision in result.decisions:
        steps.setdefault(decision.step, []).append(decision)
    return _render(
        "report.html",
        result,
        picture,
        figures=_figures(result, clustering, picture),
        statistics=statistics(result.profiles),
        other_cards=other and make_cards(result.table, other.profiles),
        other_flags=other and _flags(result, other, any(one.section == "noise" for one in result.decisions)),
        stable=int(np.sum(result.evidence.stability > RECOVERED)),
        fitting=np.sum(widths > 0) / max(np.isfinite(widths).sum(), 1),
        beside=len(result.profiles) <= _BESIDE,
        steps=steps,
        methods=METHODS,
        from_tree=METHODS[result.method].is_tree,
        plotly=get_plotlyjs(),
    )


@in_own_language
def render_notebook(result: Result) -> str:
    """The verdict, the cards and a still picture, without scripts and with styles that touch nothing else."""
    return _render("notebook.html", result, project(as_clustering(result)))


def _render(template: str, result: Result, picture: Picture, **more: Any) -> str:
    found = result.evidence
    every = -(-len(picture.xy) // _SKETCH_POINTS)
    xy = picture.xy - picture.xy.min(axis=0)
    xy = xy / np.maximum(xy.max(axis=0), np.finfo(float).tiny)
    scores = {"stability": found.stability, "separation": found.separation}
    page = _environment().get_template(template)
    return page.render(
        result=result,
        profiles=result.profiles,
        cards=make_cards(result.table, result.profiles, _definitions(result), **scores),
        warning=result.warning,
        picture=picture,
        dots=zip(xy[::every].tolist(), picture.labels[::every].tolist(), strict=True),
        **more,
    )


def _definitions(result: Result) -> list[Rule]:
    predictor = result.model.predictor
    return [predictor.rules.rules[at] for at in result.model.order] if isinstance(predictor, ByRule) else []


def _flags(result: Result, other: Alternative, set_aside: bool) -> str:
    """The options for an alternative. A named method would use the columns that were set aside."""
    words = ["--method", other.method, "--k", str(other.k)]
    unused = [name for name in result.profiles.summaries if name not in result.used]
    return shlex.join([*words, "--exclude", ",".join(unused)] if set_aside else words)


def _figures(result: Result, clustering: Clustering, picture: Picture) -> dict[str, Any]:
    """Each figure by name. "columns" and "indices" hold several, each under its own heading."""
    profiles, found, legend = result.profiles, result.evidence, clustering.legend
    labels = clustering.labels[found.rows]
    leading = columns.leading_columns(profiles, _LEADING_COLUMNS)
    outline = None if METHODS[result.method].is_free_form else "ellipse"
    names = partial(row_names, clustering.table)
    figures: dict[str, Any] = {
        "clusters": scatter_figure(clustering, picture, outline, names(picture.rows)),
        "dendrogram": dendrogram_figure(found.tree, labels, legend, lambda some: names(found.rows[some])),
        "columns": {name: columns.column_figure(profiles, name) for name in leading},
    }
    if len(profiles) > 1:
        figures["heatmap"] = columns.heatmap_figure(profiles, leading)
        ranked = leading if len(profiles) <= _BESIDE else leading[:8]
        figures["importance"] = columns.importance_figure(profiles, ranked)
        figures["stability"] = evidence.stability_figure(found.stability, legend)
        figures["silhouettes"] = evidence.silhouette_figure(found.silhouettes, labels, legend)
    if len(found.simulated):
        figures["null_comparison"] = evidence.null_figure(found.strength, found.simulated, found.threshold)
    if sweep := found.sweep:
        figures["votes"] = evidence.votes_figure(sweep, result.k)
        figures["indices"] = {index: evidence.index_figure(sweep, index) for index in sweep.picks}
        if np.isfinite(sweep.within).any():
            figures["elbow"] = evidence.elbow_figure(sweep, result.k)
    return figures


class _Escaping(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return escape(Filler().format_field(value, format_spec))


def _say(code: str, /, **fields: Any) -> Markup:
    """A sentence as HTML. It may hold tags, but every field is text."""
    return Markup(_Escaping().vformat(sentence(code), (), fields))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("covey.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"count": "{:,}".format, "percent": wording.percent, "shorten": wording.shorten}
    environment.globals |= {"say": _say, "theme": theme, "columns": columns, "version": __version__}
    return environment
