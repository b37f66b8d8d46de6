"""The app's templates, which may use any of the report's."""

import json
import re
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from covey.report.page import environment
from covey.text import say
from covey.text.catalogue import catalogue
from covey.text.wording import run_on, spoken_name

_FLAG = re.compile(r"(?<![-'“0-9A-Za-z])--([a-z][a-z-]*)(?: [a-z_]+=(?:'[^']*'|“[^”]*”|[\w=,]*\w))?")
# The labels of the controls that are not a flag's own field.
_CONTROLS = {
    **dict.fromkeys(("columns", "exclude"), "field.use"),
    "types": "field.role",
    "log": "review.log",
    "known": "use.known",
    "force": "files.force",
    "no-header": "field.header",
}


def render(template: str, /, **context: Any) -> Markup:
    return Markup(_environment().get_template(template).render(context))


@cache
def _environment() -> jinja2.Environment:
    report = environment()
    assert report.loader
    own = report.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader("covey.app"), report.loader]))
    own.filters = report.filters | {
        "exact": _exact,
        "without_flags": without_flags,
        "json": json.dumps,
        "query": _query,
    }
    own.globals = report.globals | {"spoken_name": spoken_name}
    return own


def without_flags(text: str, has_buttons: bool = False) -> str:
    """A message that names controls and not flags. Beside buttons, a later sentence with a flag is left out.

    >>> without_flags("It is odd. Set --types day=date."), without_flags("It is odd. Set --types.", True)
    ('It is odd. Set “Role”.', 'It is odd.')
    """
    first, *others = re.split(r"(?<=\.) (?=[A-Z])|(?<=。)", text)
    text = run_on([first, *(one for one in others if not (has_buttons and _FLAG.search(one)))])

    def control(flag: re.Match[str]) -> str:
        code = _CONTROLS.get(flag[1], f"field.{flag[1].replace('-', '_')}")
        return f"“{say(code)}”" if code in catalogue("en") else flag[0]

    return re.sub(r"(?<=[\u3400-\u9fff]) (?=“)|(?<=”) (?=[\u3400-\u9fff])", "", _FLAG.sub(control, text))


def _exact(text: str) -> Markup:
    """Text for an attribute, in which a browser would otherwise drop a carriage return."""
    return Markup.escape(text).replace("\r", Markup("&#13;"))


def _query(parts: dict[str, Any], /, **changes: Any) -> str:
    """The end of an address, without the parts that are empty."""
    return "?" + urlencode(
        {name: value for name, value in (parts | changes).items() if value not in ("", None)}
    )
