"""The table of solutions, which the page and the workbook share."""

from covey.analysis.result import Candidate, Result


def solution_rows(result: Result) -> list[tuple[Candidate, str]]:
    """Each k's candidate, and the flag that makes it the result, which the chosen one does not need."""
    return [(one.candidate, "" if k == result.k else f"--k {k}") for k, one in result.solutions.items()]
