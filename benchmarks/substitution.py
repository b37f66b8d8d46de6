"""A pytest plugin that puts covey in a peer's place, for the peer's own installed tests.

It writes one line of JSON for each test to the file in ``COVEY_OUTCOMES``: whether it passed, whether it called
covey, and the kind of its failure.
"""

import json
import os
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest

import covey

# Beside the public modules are those whose functions, such as `dbscan`, make an estimator.
ESTIMATOR_HOMES = ["cluster", "mixture", *(f"cluster._{name}" for name in ("kmeans", "dbscan", "mean_shift"))]
SCORE_HOMES = ["metrics", "metrics.cluster"]
TREE_FUNCTIONS = ["linkage", "cut_tree"]
_calls: list[str] = []


def _noted(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        _calls.append(function.__name__)
        return function(*args, **kwargs)

    return call


def pytest_configure(config: pytest.Config) -> None:
    """scikit-learn's names change before its tests are imported, because their parameters hold the classes.

    Scores change only in their own tests. Elsewhere they are the judge, and must stay independent.
    """
    if not config.args[0].startswith("sklearn"):
        return
    scores = config.args[0].startswith("sklearn.metrics")
    ours = covey.metrics if scores else covey
    homes = [import_module(f"sklearn.{home}") for home in (SCORE_HOMES if scores else ESTIMATOR_HOMES)]
    for name in ours.__all__:
        if places := [home for home in homes if hasattr(home, name)]:
            found = getattr(ours, name)
            for method in {"fit", "partial_fit"} & set(vars(found)):
                setattr(found, method, _noted(getattr(found, method)))
            for home in places:
                setattr(home, name, _noted(found) if scores else found)


def pytest_collection_modifyitems(config: pytest.Config, items: list[Any]) -> None:
    """SciPy's change afterwards, because its decorators look the original functions up."""
    if config.args[0].startswith("scipy"):
        for home in {import_module("scipy.cluster.hierarchy"), *(item.module for item in items)}:
            for name in TREE_FUNCTIONS:
                setattr(home, name, _noted(getattr(covey, name)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
    report = yield
    if (call.when == "call" and not report.skipped) or report.failed:
        kind = _kind(call.excinfo.value) if report.failed and call.excinfo else None
        outcome = {"test": item.name, "passed": report.passed, "called": bool(_calls), "kind": kind}
        with Path(os.environ["COVEY_OUTCOMES"]).open("a", encoding="utf-8") as file:
            print(json.dumps(outcome), file=file)
    if call.when == "teardown":
        _calls.clear()
    return report


def _kind(error: BaseException) -> str:
    text = str(error)
    if "Regex pattern did not match" in text or (
        "DID NOT WARN" in text and "Emitted warnings: []" not in text
    ):
        return "wording"
    if "DID NOT RAISE" in text or "DID NOT WARN" in text:
        return "accepted"
    return "private" if isinstance(error, AttributeError) and "attribute '_" in text else "other"
