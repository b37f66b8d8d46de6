"""The table of solutions, which the page and the workbook share."""

from covey.analysis.result import Candidate, Result


def solution_rows(result: Result) -> list[tuple[Candidate, str]]:
    """The best candidate for each k, and the flag that makes it the result, which the chosen one does not need."""
    best = {one.k: one for one in result.candidates[::-1]}
    return [(best[k], "" if k == result.k else f"--k {k}") for k in sorted(best)]
