"""What the user asked for, checked before any work is done."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from covey.analysis.earlier import Earlier
from covey.analysis.methods import METHODS, method_name
from covey.analysis.option_syntax import COLUMN, COLUMN_PAIRS, PAIRS
from covey.analysis.options import Edit, Options, declared, least_share
from covey.distances.metric import PYTHON, metric_name
from covey.engine.checks import check_choice, check_integer, check_number
from covey.tables.schema.apply import WITHIN
from covey.text import InputError, Message, asked_language, in_language, say

MOST_CLUSTERS = 1000
EDITS = [option.name for option in declared(Options) if option.flag.panel == "edits"]
# The parameters that go straight to a fitting function. An estimator checks the others.
_CHECKS: dict[str, Callable[[str, Any], object]] = {
    **dict.fromkeys(
        ("n_init", "n_draws", "sample_size", "min_samples", "min_cluster_size", "n_neighbors"), check_integer
    ),
    **dict.fromkeys(("tol", "reg_covar", "prior", "resolution"), partial(check_number, minimum=0)),
    **dict.fromkeys(("gini_threshold", "min_cluster_factor"), partial(check_number, minimum=0, maximum=1)),
    "max_iter": partial(check_integer, minimum=0),
}


def checked_options(keywords: Mapping[str, Any], edits: Iterable[Edit] = ()) -> Options:
    """The options in their standard spelling, if they make sense together. Keywords may add to the `edits`."""
    with in_language(asked_language(keywords.get("lang"))):
        others = {name: value for name, value in keywords.items() if name not in EDITS}
        asked = [*edits, *(Edit(*pair) for pair in keywords.items() if pair[0] in EDITS)]
        options = _checked_options(others).then(edit for one in asked for edit in checked_edits(one))
        check_together(options)
        return options


def check_together(options: Options) -> None:
    """Refuse a k, a goal or a method that the other options rule out."""
    method = METHODS.get(options.method)
    if method and not method.takes_k and options.k is not None:
        raise InputError(say("refusal.takes_no_k", method=method.title))
    for option, _ in options.given():
        if options.labels is not None and option.name in ("k", "goal", "method"):
            raise InputError(say("refusal.labels_decide", option=option.spelling))
    share = least_share(options.first_edits)
    if (k := min(options.ks or [1])) * share > 1:
        raise InputError(say("refusal.share_of_k", k=k, share=share))


def checked_edits(edit: Edit) -> list[Edit]:
    """One for each merge or split that an option's value holds."""
    name, value = edit
    if value is None:
        return []
    if name == "like":
        return [Edit(name, Earlier.of(value))]
    if name == "min_share":
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 0.5:
            raise InputError(say("refusal.share_range", share=value))
        return [Edit(name, float(value))]
    items = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    if name == "split":
        pairs = value.items() if isinstance(value, Mapping) else ((one, 2) for one in items)
        return [Edit(name, (check_integer(name, one, 0), _checked_parts(k))) for one, k in pairs]
    is_nested = all(np.iterable(one) and not isinstance(one, str) for one in items)
    groups = [
        sorted({check_integer(name, one, 0) for one in own}) for own in (items if is_nested else [items])
    ]
    if any(len(group) < 2 for group in groups):
        raise InputError(say("refusal.merge_one"))
    return [Edit(name, tuple(group)) for group in groups]


def _checked_parts(k: Any) -> int:
    if (k := check_integer("k", k, 2)) > MOST_CLUSTERS:
        raise InputError(say("refusal.k_too_large", most=MOST_CLUSTERS, k=k))
    return k


def _checked_options(keywords: Mapping[str, Any]) -> Options:
    for name in keywords:
        check_choice("option", name, [option.name for option in declared(Options)])
    asked = Options(**keywords)
    for option, value in asked.given():
        if option.flag.syntax in (PAIRS, COLUMN_PAIRS) and not isinstance(value, Mapping):
            raise InputError(say("refusal.not_a_dict", option=option.name))
        if option.flag.syntax is COLUMN and not isinstance(value, str | Integral):
            raise InputError(say("refusal.one_column", option=option.name))
        if option.flag.panel == "log" and asked.by is asked.schema is None:
            raise InputError(say("refusal.needs_by", option=option.spelling))
    if asked.metric != "auto" and metric_name(asked.metric) == PYTHON:
        raise InputError(say("refusal.metric_function"))
    options = replace(
        asked,
        k=None if asked.k is None else _checked_k(asked.k),
        method=check_choice(Message("choice.method"), method_name(asked.method), ["auto", *METHODS]),
        goal=check_choice(Message("choice.goal"), asked.goal, ("auto", "groups", "segments")),
        metric="auto" if asked.metric == "auto" else metric_name(asked.metric),
        outliers=check_choice(Message("choice.outliers"), asked.outliers, ("flag", "remove", "keep")),
        repeats=check_choice("repeats", asked.repeats, ("thin", "keep")),
        rare_levels=check_choice("rare_levels", asked.rare_levels, ("pool", "keep")),
        names=None if asked.names is None else checked_names(asked.names),
        seed=check_integer("seed", asked.seed, 0),
    )
    if options.within is not None:
        way, mark, named = str(options.within).partition("=")
        way = check_choice("within", way.replace("center", "centre"), WITHIN)
        options = replace(options, within=way + mark + named)
    method = METHODS.get(options.method)
    if method and not method.takes_metric and options.metric not in ("auto", "euclidean"):
        raise InputError(say("refusal.takes_no_metric", method=method.title, metric=options.metric))
    return replace(options, params=_checked_params(options))


def checked_names(names: Any) -> dict[int, str]:
    """Clusters' names by number, from a mapping or from a list that starts at cluster 0."""
    if isinstance(names, str) or not np.iterable(names):
        raise InputError(say("refusal.names_not_a_dict"))
    checked = {}
    for cluster, name in names.items() if hasattr(names, "items") else enumerate(names):
        if not str(cluster).isdecimal():
            raise InputError(say("refusal.names_not_a_dict"))
        if not isinstance(name, str) or not name.strip():
            raise InputError(say("refusal.name_empty", cluster=cluster))
        checked[int(cluster)] = " ".join(name.split())
    return checked


def _checked_params(options: Options) -> dict[str, Any] | None:
    """A parameter that is None keeps its default."""
    params, method = options.params or {}, METHODS.get(options.method)
    for name, value in params.items():
        if name == "p":
            if options.metric not in ("minkowski", "vdm", "minkovdm"):
                raise InputError(say("refusal.stray_p"))
            continue
        if not (method and method.parameters):
            raise InputError(say("refusal.no_parameters", method=options.method, name=name))
        check_choice(f"{method.name} parameter", name, method.parameters.split())
        if name in _CHECKS and value is not None:
            _CHECKS[name](name, value)
    return {name: value for name, value in params.items() if value is not None} or None


def _checked_k(k: Any) -> int | Sequence[int]:
    ks = []
    for value in k if np.iterable(k) and not isinstance(k, str) else [k]:
        ks.append(check_integer("k", value))
        if value > MOST_CLUSTERS:
            raise InputError(say("refusal.k_too_large", most=MOST_CLUSTERS, k=value))
    if not ks:
        raise InputError(say("refusal.k_empty"))
    ks = sorted(set(ks))
    return ks[0] if len(ks) == 1 else range(ks[0], ks[-1] + 1) if len(ks) == ks[-1] - ks[0] + 1 else ks
