"""What each form does: it gives the next work, from the present one and the form's fields."""

import json
from collections.abc import Callable
from typing import NamedTuple

from starlette.datastructures import ImmutableMultiDict

from covey.app import changes, review
from covey.app.work import Work
from covey.text import InputError, say

Form = ImmutableMultiDict[str, str]


class Action(NamedTuple):
    """What it does, the key of the `job` that the user waits for, and any `page` that it leads to."""

    act: Callable[[Work, Form], Work]
    job: str
    page: str | None = None


def _columns(work: Work, form: Form) -> Work:
    names = review.matching(work.reviewed, form["every"]) if "every" in form else form.getlist("column")
    names = [name for name in names if name not in form.getlist("except")]
    return changes.with_columns(work, names, form)


def _step(offset: int) -> Callable[[Work, Form], Work]:
    return lambda work, _: work.go_to(at) if (at := work.at + offset) in range(len(work.steps)) else work


def _choose(work: Work, form: Form) -> Work:
    return work.edit(goal=form["goal"], k=None) if "goal" in form else work.edit(k=_whole(form["k"]))


def _whole(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 9:
        raise InputError(say("app.whole_number"))
    return int(text)


ACTIONS = {
    "options": Action(changes.with_fields, "reading"),
    "remedy": Action(lambda work, form: changes.with_remedy(work, json.loads(form["options"])), "reading"),
    "columns": Action(_columns, "reading"),
    "run": Action(lambda work, form: changes.with_fields(work, form).run(), "running", "clusters"),
    "undo": Action(_step(-1), "moving"),
    "redo": Action(_step(1), "moving"),
}
# These name clusters by number, so they hold only for the result that the page showed.
EDITS = {
    "choose": Action(_choose, "editing"),
    "merge": Action(
        lambda work, form: work.edit(merge=list(map(_whole, form.getlist("cluster")))), "editing"
    ),
    "split": Action(
        lambda work, form: work.edit(split={_whole(form["cluster"]): _whole(form["k"])}), "editing"
    ),
    "rename": Action(lambda work, form: work.edit(names={_whole(form["cluster"]): form["name"]}), "editing"),
}
