"""The table of every column's statistics in every cluster."""

from dataclasses import dataclass

from covey.explain.profiles import Profiles
from covey.explain.summaries import WHOLE, Numbers
from covey.plots.columns import leading_columns
from covey.plots.theme import MAX_CLUSTERS
from covey.text.wording import percent, shorten

_MAX_COLUMNS = 1000
_MAX_PAIRS = 8000  # of a column and a cluster: each is a few cells
_MAX_LEVELS = 8


@dataclass(frozen=True)
class Entry:
    """A column's `rows`: a heading, then one cell a cluster and one for all rows."""

    name: str
    used: bool
    rows: list[list[str]]


def make_sheet(profiles: Profiles) -> list[Entry]:
    """Entries for the columns, those that differ most first, for as many as a page can hold."""
    groups = [*range(min(len(profiles), MAX_CLUSTERS)), WHOLE]
    used, entries = set(profiles.used), []
    for name in leading_columns(profiles, min(_MAX_COLUMNS, _MAX_PAIRS // len(groups))):
        summary = profiles.summaries[name]
        if isinstance(summary, Numbers):
            rows = [
                [heading, *map(summary.text, values[groups].tolist())]
                for heading, values in (("mean", summary.means), ("median", summary.medians))
            ]
        else:
            rows = [["commonest", *(shorten(summary[group].mode or "–", 24) for group in groups)]]
            shares = summary.shares[groups].T.tolist()
            for level, own in zip(summary.levels[:_MAX_LEVELS], shares, strict=False):
                rows.append([shorten(level, 30), *map(percent, own)])
        entries.append(Entry(shorten(name, 80), name in used, rows))
    return entries
