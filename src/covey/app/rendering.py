"""The app's templates, which may use any of the report's."""

import json
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from covey.report.page import environment


def render(template: str, /, **context: Any) -> Markup:
    return Markup(_environment().get_template(template).render(context))


@cache
def _environment() -> jinja2.Environment:
    report = environment()
    assert report.loader
    own = report.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader("covey.app"), report.loader]))
    own.filters = report.filters | {"exact": _exact, "json": json.dumps, "query": _query}
    return own


def _exact(text: str) -> Markup:
    """Text for an attribute, in which a browser would otherwise drop a carriage return."""
    return Markup.escape(text).replace("\r", Markup("&#13;"))


def _query(parts: dict[str, Any], /, **changes: Any) -> str:
    """The end of an address, without the parts that are empty."""
    return "?" + urlencode(
        {name: value for name, value in (parts | changes).items() if value not in ("", None)}
    )
