"""The table of solutions, which the page and the workbook share."""

from typing import NamedTuple

from covey.analysis.evidence import Candidate
from covey.analysis.result import Result


class SolutionRow(NamedTuple):
    """A k's `candidate`, and the `flag` that makes it the result, which the chosen one does not need."""

    k: int
    candidate: Candidate
    stability: float | None  # of its least stable cluster, if the report shows it
    flag: str


def solution_rows(result: Result) -> list[SolutionRow]:
    """One for each k that the options can give."""
    rows = []
    for k, one in result.solutions.items():
        if k == result.k:
            rows.append(SolutionRow(k, one.candidate, float(result.evidence.stability.min()), ""))
        elif not one.is_shown:
            rows.append(SolutionRow(k, one.candidate, None, f"--k {k}"))
        elif one.brief.k == k:
            candidate = one.brief.solutions[k].candidate  # a least share may have changed it
            rows.append(SolutionRow(k, candidate, float(one.stability.min()), f"--k {k}"))
    return rows
