"""What each form does: it gives the next work, from the present one and the form's fields."""

import json
from collections.abc import Callable
from typing import NamedTuple

from starlette.datastructures import ImmutableMultiDict

from covey.analysis.option_syntax import plain_value
from covey.app import changes, review
from covey.app.work import Work

Form = ImmutableMultiDict[str, str]


class Action(NamedTuple):
    """What it does, the key of the `job` that the user waits for, and any `page` that it leads to."""

    act: Callable[[Work, Form], Work]
    job: str
    page: str | None = None


def _columns(work: Work, form: Form) -> Work:
    names = review.matching(work.reviewed, form["every"]) if "every" in form else form.getlist("column")
    unticked = set(form.getlist("except"))
    return changes.with_columns(work, [name for name in names if name not in unticked], form)


def _step(offset: int) -> Callable[[Work, Form], Work]:
    return lambda work, _: work.go_to(at) if (at := work.at + offset) in range(len(work.steps)) else work


def _choose(work: Work, form: Form) -> Work:
    return work.edit(goal=form["goal"], k=None) if "goal" in form else work.edit(k=plain_value(form["k"]))


def _merge(work: Work, form: Form) -> Work:
    return work.edit(merge=list(map(plain_value, form.getlist("cluster"))))


def _split(work: Work, form: Form) -> Work:
    return work.edit(split={plain_value(form["cluster"]): plain_value(form["k"])})


def _rename(work: Work, form: Form) -> Work:
    return work.edit(names={form["cluster"]: form["name"]})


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
    "merge": Action(_merge, "editing"),
    "split": Action(_split, "editing"),
    "rename": Action(_rename, "editing"),
}
