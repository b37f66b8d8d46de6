"""Each page, from the session and the parts of its address."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from covey.analysis.methods import METHODS
from covey.app import changes, review, rows
from covey.app.examples import examples
from covey.app.rendering import render
from covey.app.session import Session
from covey.app.storage import earlier_work
from covey.app.work import Work
from covey.distances.metric import METRICS
from covey.prepare import scaling
from covey.prepare.logs.recipe import PARTS
from covey.report.outputs import CSV, MODEL, REPORT, SUMMARY, WORKBOOK
from covey.tables.read import as_codes
from covey.tables.schema.apply import WITHIN
from covey.tables.table import Role

Query = Mapping[str, str]
FILES = (REPORT, WORKBOOK, CSV, MODEL, SUMMARY)
_COLUMNS_A_PAGE, _RECENT = 60, 8


def available(session: Session) -> list[str]:
    """The pages that have something to show, in the order of the job."""
    return list(PAGES)[: 5 if session.shown else 2 if session.work else 1]


def latest(session: Session) -> str:
    """The page at which the work stands."""
    return "open" if not session.work else "clusters" if session.work.is_current else "columns"


def page(name: str, session: Session, query: Query) -> str:
    """A whole page."""
    work, shown, is_busy = session.work, session.shown, any(job.label for job in list(session.worker.jobs))
    frame = {"page": name, "pages": PAGES, "available": available(session), "is_busy": is_busy}
    own = PAGES[name](work, query)
    return render(f"{name}.html", **frame, **own, work=work, shown=shown, query=dict(query))


def _open(_: Work | None, __: Query) -> dict[str, Any]:
    return {"examples": examples(), "recent": list(earlier_work().items())[:_RECENT]}


def _columns(work: Work, query: Query) -> dict[str, Any]:
    options = work.asked
    context: dict[str, Any] = {
        "options": options,
        "log": None,
        "typed": lambda name: changes.typed(options, name),
        "by_columns": [],
        "choices": {
            "method": METHODS,
            "metric": METRICS,
            "scale": [*scaling.METHODS[1:], "none"],
            "within": WITHIN,
        },
    }
    if not work.candidates:
        return context
    table, log = work.reviewed, work.candidates.source.log
    names, start = review.matching(table, query.get("search", "")), _number(query, "start") or 0
    others = (name for one in table.decisions for name in one.columns if name not in table.columns)
    missing = options.missing if isinstance(options.missing, Mapping) else {}
    return context | {
        "table": table,
        "matching": len(names),
        "start": start,
        "size": _COLUMNS_A_PAGE,
        "reviews": review.review(table, names[start : start + _COLUMNS_A_PAGE]),
        "general": review.general(table),
        "usable": [name for name, column in table.columns.items() if column.role.is_usable],
        "positions": {name: at for at, name in enumerate(table.columns)},
        "missing_codes": lambda name: as_codes(codes) if (codes := missing.get(name)) else [],
        "all_roles": [role for role in Role if role not in (Role.CONSTANT, Role.SOURCE)],
        "all_uses": changes.USES,
        "use_of": changes.use_of,
        "log": log,
        "log_parts": PARTS,
        "by_columns": list(
            dict.fromkeys([*(one.name for one in log.columns), *others] if log else table.columns)
        ),
    }


def _rows(work: Work, query: Query) -> dict[str, Any]:
    assert work.result
    cluster, start = _number(query, "cluster"), _number(query, "start") or 0
    cluster = None if cluster is None or cluster >= work.result.k else cluster
    order = query.get("sort", ""), "descending" in query
    found = rows.find_rows(work.result, cluster, query.get("search", ""), *order, start)
    return {"result": work.result, "cluster": cluster, "found": found, "start": start, "size": rows.PAGE}


def _files(work: Work, _: Query) -> dict[str, Any]:
    assert work.result
    call = work.result.options.call(repr(work.table))
    python, stored = f"import covey\n\nfound = {call}", work.result.model.predictor.stored_rows
    return {
        "result": work.result,
        "files": FILES,
        "python": python,
        "stored_rows": stored,
        "here": Path.cwd(),
    }


def _number(query: Query, name: str) -> int | None:
    text = query.get(name, "")
    return int(text) if text.removeprefix("-" * (name == "cluster")).isdecimal() and len(text) < 12 else None


PAGES: dict[str, Callable[[Any, Query], dict[str, Any]]] = {
    "open": _open,
    "columns": _columns,
    "clusters": lambda work, query: {},
    "rows": _rows,
    "files": _files,
}
