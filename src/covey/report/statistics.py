"""The table of every column's statistics in every cluster."""

from covey.explain.profiles import Profiles
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.plots.columns import leading_columns
from covey.plots.theme import MAX_CLUSTERS
from covey.text import say
from covey.text.wording import percent, shorten

_MAX_COLUMNS = 1000
_MAX_PAIRS = 8000  # of a column and a cluster: each is a few cells
_MAX_LEVELS = 8


def statistics(profiles: Profiles, most: int | None = None) -> dict[str, list[list[str]]]:
    """Rows for as many of the most telling columns as a page holds: a heading, each cluster, then all rows."""
    groups = [*range(min(len(profiles), MAX_CLUSTERS)), WHOLE]
    names = leading_columns(profiles, min(most or _MAX_COLUMNS, _MAX_PAIRS // len(groups)))
    return {name: _rows(profiles.summaries[name], groups) for name in names}


def _rows(summary: Numbers | Levels, groups: list[int]) -> list[list[str]]:
    typical = [shorten(summary.typical(group), 24) for group in groups]
    if isinstance(summary, Numbers):
        means = [summary.mean_text(group) for group in groups]
        return [[say("differences.mean"), *means], [say("differences.median"), *typical]]
    shares = zip(summary.levels[:_MAX_LEVELS], summary.shares[groups].T.tolist(), strict=False)
    levels = [[shorten(level, 30), *map(percent, own)] for level, own in shares]
    return [[say("differences.median" if summary.is_ordered else "differences.mode"), *typical], *levels]
