"""Columns that were held back: each cluster's rate or mean with its interval, and whether they differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from covey.explain.profiles import Profiles
from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.tables.cells.levels import absent_then_present
from covey.text import in_own_language, say
from covey.text.wording import fine_percent, shorten, spoken_name

_Z = 1.959963984540054  # of a 95% interval
_MOST_LEVELS = 4


class Comparison(NamedTuple):
    """A test of whether the clusters differ on a column. Its `kind` is "F" or "chi-squared"."""

    kind: str
    statistic: float
    df: tuple[int, ...]
    p: float


@dataclass(frozen=True, repr=False, eq=False)
class Outcome:
    """The mean of a column, or the rate of its `level`, with a 95% interval from `low` to `high`.

    Each array has an entry for each cluster and then one for the whole table, and NaN where it is unknown.
    """

    summary: Numbers | Levels
    level: str | None
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    lang: str

    @property
    def test(self) -> Comparison | None:
        """Whether the clusters differ on the column by more than chance."""
        return compare(self.summary)

    @property
    @in_own_language
    def label(self) -> str:
        """What is measured, such as "churn rate"."""
        column = shorten(spoken_name(self.summary.name), 40)
        if self.level is None:
            return say("outcome.mean", column=column)
        code = "outcome.rate" if self.level == _yes(self.summary) else "outcome.share"
        return say(code, column=column, level=shorten(self.level, 30))

    def text(self, value: float) -> str:
        """One of its values, as a reader sees it."""
        return self.summary.text(value) if isinstance(self.summary, Numbers) else fine_percent(value)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values. A date is in days since 1970."""
        rows = np.column_stack([self.values, self.low, self.high]).tolist()
        *clusters, overall = (
            {name: None if np.isnan(x) else x for name, x in zip(("value", "low", "high"), row, strict=True)}
            for row in rows
        )
        named = {"column": self.summary.name, "level": self.level}
        test = self.test
        return named | {"clusters": clusters, "overall": overall, "test": test and test._asdict()}

    @in_own_language
    def __repr__(self) -> str:
        own = self.values[:WHOLE]
        least, most = (int(np.argmin(np.nan_to_num(sign * own, nan=np.inf))) for sign in (1, -1))
        low, high, overall = (self.text(self.values[group]) for group in (least, most, WHOLE))
        code = "outcome.range" if low != high else "outcome.same"
        return say(code, outcome=self.label, low=low, least=least, high=high, most=most, overall=overall)


def outcomes(profiles: Profiles, columns: Sequence[str], known: str | None = None) -> dict[str, Outcome]:
    """The outcomes by column, or as ``column=level`` for the commonest levels of a category with several.

    Two `known` groups, such as those who left and those who stayed, count as an outcome too.
    """
    groups = profiles.summaries.get(known or "")
    found = {}
    for name in [
        *columns,
        *([groups.name] if isinstance(groups, Levels) and len(groups.levels) == 2 else []),
    ]:
        summary = profiles.summaries[name]
        if isinstance(summary, Numbers):
            found[name] = Outcome(summary, None, *_mean(summary), profiles.lang)
            continue
        for level in (levels := _levels(summary)):
            rate = _rate(_effective_counts(summary)[:, summary.levels.index(level)], summary.effective)
            key = name if len(levels) == 1 else f"{name}={level}"
            found[key] = Outcome(summary, level, *rate, profiles.lang)
    return found


def compare(summary: Numbers | Levels) -> Comparison | None:
    """One-way analysis of variance for a number, and Pearson's test for a category, if either is defined."""
    from scipy.special import chdtrc, fdtrc

    if isinstance(summary, Numbers):
        groups = np.column_stack([summary.effective, summary.values[:, 1:3]])[:WHOLE]
        n, means, sds = groups[groups[:, 0] > 0].T
        df = len(n) - 1, round(n.sum()) - len(n)
        with np.errstate(all="ignore"):
            means = means - means[:1]
            statistic = n @ (means - n @ means / n.sum()) ** 2 / df[0] / ((n - 1) @ sds**2 / df[1])
        if min(df) < 1 or not np.isfinite(statistic):
            return None
        return Comparison("F", float(statistic), df, float(fdtrc(*df, statistic)))
    counts = _effective_counts(summary)[:WHOLE]
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)].astype(float)
    if min(counts.shape) < 2:
        return None
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic, free = ((counts - expected) ** 2 / expected).sum(), (len(counts) - 1) * (counts.shape[1] - 1)
    return Comparison("chi-squared", float(statistic), (free,), float(chdtrc(free, statistic)))


def _effective_counts(summary: Levels) -> np.ndarray:
    """The counts of each level and then of the unlisted, in rows of equal weight."""
    unlisted = summary.mass - summary.counts.sum(axis=1)
    counts = np.column_stack([summary.counts, unlisted * (unlisted > 1e-9 * summary.mass)])
    return counts * (summary.effective / np.where(summary.mass > 0, summary.mass, 1))[:, None]


def _yes(summary: Numbers | Levels) -> str | None:
    """The level of a flag that means yes."""
    levels = sorted(summary.levels) if isinstance(summary, Levels) else []
    flag = levels if levels == ["0", "1"] else absent_then_present(levels)
    return flag[1] if flag else None


def _levels(summary: Levels) -> list[str]:
    """Of two levels, the one that means yes, or else the rarer. Of more, the commonest."""
    levels = summary.levels
    if len(levels) == 2:
        return [_yes(summary) or levels[1]]
    return [levels[at] for at in sorted(np.argsort(-summary.counts[WHOLE], kind="stable")[:_MOST_LEVELS])]


def _mean(summary: Numbers) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With Student's interval."""
    from scipy.special import stdtrit

    n, (mean, sd) = summary.effective, summary.values[:, 1:3].T
    with np.errstate(all="ignore"):
        margin = np.where(n > 1, stdtrit(np.maximum(n - 1, 1), 0.975) * sd / np.sqrt(n), np.nan)
    return mean, mean - margin, mean + margin


def _rate(count: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With Wilson's interval, which holds for small clusters and rare events."""
    with np.errstate(all="ignore"):
        rate = np.minimum(count / n, 1)
        centre, margin = count + _Z**2 / 2, _Z * np.sqrt(count * (1 - rate) + _Z**2 / 4)
    low, high = (centre - margin) / (n + _Z**2), (centre + margin) / (n + _Z**2)
    return rate, np.where(rate == 0, 0, low), np.where(rate == 1, 1, high)
