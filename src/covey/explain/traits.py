"""What sets each cluster apart, column by column.

Numbers are compared by rank, so that a few huge values cannot hide that a cluster is low on a skewed column.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.tables.table import Table

NOTABLE = 0.2  # a weaker trait says nothing about a cluster
_ROWS_FOR_REPEATS = 1000
_MIDDLE = 0.15  # a cluster whose mean rank is this close to one half is neither high nor low
_TIER_COLUMNS = 3  # fewer can all be named
_TELLING = 0.3  # of the greatest importance
# What a trait's merit is multiplied by, where the cluster is above all others, below all, or between them.
_FIRST, _LAST, _BETWEEN = 2.0, 1.2, 0.8
_USUAL_ANSWER = 0.5  # and where the cluster's usual answer is the whole table's too


@dataclass(frozen=True)
class Trait:
    """One cluster against the other rows, on one column.

    `kind` is its place among the clusters: "very high", "high", "upper middle", "middle", "lower middle",
    "low", "very low" or, for a category, "level". `strength` runs from 0 (like the others) to 1 (no overlap
    with them). `rank` is the cluster's mean rank from 0 to 1, or its share of the level. `value` is its
    median or level, as text. It `leads` if it is clearly above every other cluster.
    """

    column: str
    kind: str
    strength: float
    rank: float
    value: str
    leads: bool = False


class Tiers(NamedTuple):
    """Clusters in one `order` from the top: on the whole, or by a `column` if some run against it."""

    order: list[int]
    column: str | None


class Contrasts:
    """The clusters against each other on every summarised column, with ranks from a `sample` of the rows.

    `ranks[row, column]` runs from 0 to 1; for a category it is the position of the row's level instead.
    `positions[cluster, column]` is a cluster's mean rank, and `strengths` is laid out the same way.
    `importance[column]` is the share of its variation that lies between the clusters.
    """

    def __init__(
        self, summaries: dict[str, Numbers | Levels], sample: Table, codes: np.ndarray, k: int
    ) -> None:
        self.summaries, self.codes = list(summaries.values()), codes
        self.ordered = np.array([_is_ordered(summary) for summary in self.summaries], dtype=bool)
        self.ranks = _ranks(self.summaries, sample)
        n = len(codes)
        weights = np.ones(n) if sample.weights is None else sample.weights / sample.weights.mean()
        members = csr_array((weights, (codes + 1, np.arange(n))), (k + 1, n))[1:]
        present = ~np.isnan(self.ranks)
        centred = np.where(present, self.ranks - 0.5, 0)
        squares = (centred**2 * weights[:, None]).sum(axis=0)
        with np.errstate(all="ignore"):
            counts, totals = members @ present, weights @ present
            means = members @ centred / counts
            variances = np.maximum(members @ centred**2 / counts - means**2, 0)
            # Somers' D: how much likelier a member is to be above another row than below it.
            lean = np.nan_to_num(2 * means / (1 - counts / totals), posinf=0, neginf=0)
            narrowness = np.nan_to_num(1 - np.sqrt(variances / (squares / totals)))
        self.positions = np.nan_to_num(means) + 0.5
        # Sitting on a value that most rows share, such as zero, is narrow but says little.
        narrowness *= 12 * squares / np.maximum(totals, 1) > 0.9
        self.middling = (np.abs(means) < _MIDDLE) & (narrowness > np.abs(lean))
        leaning = np.maximum(np.abs(lean), np.minimum(narrowness, 2 * np.abs(lean)) * 0.75)
        self.strengths = np.where(self.middling, narrowness, leaning).clip(0, 1)
        self.importance = _share_between(counts, means, variances)
        self.levels = np.zeros(self.strengths.shape, dtype=np.intp)
        numeric = {j: s for j, s in enumerate(self.summaries) if isinstance(s, Numbers)}
        if numeric:
            self._heed_values(list(numeric), list(numeric.values()))
        for j, summary in enumerate(self.summaries):
            if isinstance(summary, Levels) and not self.ordered[j]:
                self._compare_levels(j, summary)
        # A box is a cluster's quartiles. Ordered words have none, and are compared by rank alone.
        self.boxes = np.full((3, *self.positions.shape), np.nan)
        for j, numbers in numeric.items():
            self.boxes[:, :, j] = numbers.values[:WHOLE, 4:7].T
        self.has_values = counts > 0

    def _steps(self, cluster: int, columns: np.ndarray) -> np.ndarray:
        """For each cluster and column: 1 if it is clearly above `cluster`, -1 if clearly below, or else 0.

        Mean ranks must differ, but less so for each median that lies outside the other's box: a small, far
        cluster differs little in rank.
        """
        (q1, median, q3), ranks = self.boxes[:, :, columns], self.positions[:, columns]
        apart = ranks - ranks[cluster]
        outside = np.sign(apart) * (
            (median > q3[cluster]) * 1
            + (q1 > median[cluster])
            - (median < q1[cluster])
            - (q3 < median[cluster])
        )
        clear = np.abs(apart) >= _MIDDLE * (1 - outside / 2)
        compared = self.ordered[columns] & self.has_values[:, columns] & self.has_values[cluster, columns]
        return (np.sign(apart) * clear * compared).astype(int)

    def _kind(self, cluster: int, j: int) -> str:
        """High means that hardly any cluster is higher, whatever the cluster's rank among the rows."""
        steps, lean = self._steps(cluster, np.array([j])), self.positions[cluster, j] - 0.5
        above, below = int((steps > 0).sum()), int((steps < 0).sum())
        if not above and not below:
            return "middle" if self.middling[cluster, j] else "high" if lean > 0 else "low"
        if not above or (below >= 3 * above and lean > _MIDDLE):
            return "high"
        if not below or (above >= 3 * below and lean < -_MIDDLE):
            return "low"
        if abs(lean) > _MIDDLE / 2 and (below - above) * lean > 0:
            return "upper middle" if lean > 0 else "lower middle"
        return "middle"

    def tiers(self, columns: np.ndarray) -> Tiers | None:
        """The clusters as tiers, if several columns tell them apart and all put them in the same order."""
        k, importance = len(self.positions), self.importance[columns]
        telling = columns[importance > _TELLING * importance.max(initial=0)]
        if k < 2 or len(telling) < _TIER_COLUMNS or not self.ordered[telling].all():
            return None
        best = telling[np.argmax(self.importance[telling])]
        order = np.argsort(-self.positions[:, best], kind="stable").tolist()
        signs = np.sign(self.positions[order[0], telling] - self.positions[order[-1], telling])
        for upper, lower in pairwise(order):
            steps = self._steps(lower, telling)[upper] * signs
            if steps.min() < 0 or steps.mean() < 0.5:
                return None
        if signs.min() > 0 and 3 * len(telling) >= 2 * len(columns):
            return Tiers(order, None)
        return Tiers(order, self.summaries[best].name) if k > 2 else None  # any two clusters have an order

    def _heed_values(self, columns: list[int], summaries: list[Numbers]) -> None:
        """Ranks understate a small, far cluster, and must not call "high" one whose mean is low."""
        values = np.stack([one.values for one in summaries], axis=-1)
        mass, counts = np.array([(one.mass, one.effective) for one in summaries])[..., :WHOLE].transpose(
            1, 2, 0
        )
        means, sds = values[:WHOLE, 1] - values[WHOLE, 1], values[:WHOLE, 2]
        with np.errstate(all="ignore"):
            on_values = _share_between(mass, means, sds**2 * (counts - 1) / counts)
        self.importance[columns] = np.maximum(self.importance[columns], on_values)
        disagree = (np.sign(means) != np.sign(self.positions[:, columns] - 0.5)) & ~self.middling[:, columns]
        self.strengths[:, columns] *= np.where(disagree, 0.25, 1)

    def _compare_levels(self, j: int, summary: Levels) -> None:
        """Each cluster's most telling level, and Goodman and Kruskal's tau as the importance."""
        self.strengths[:, j] = self.importance[j] = 0
        counts, present, shares = summary.counts[:WHOLE], summary.mass[:WHOLE], summary.shares[:WHOLE]
        if not counts.any():
            return
        others = summary.mass[WHOLE] - present
        excess = (shares - (summary.counts[WHOLE] - counts) / np.where(others > 0, others, 1)[:, None]).clip(
            0
        )
        best = self.levels[:, j] = np.argmax(excess * shares, axis=1)
        chosen = np.arange(len(best)), best
        self.positions[:, j], self.strengths[:, j] = shares[chosen], excess[chosen] * (others > 0)
        pooled = counts.sum(axis=0) / present.sum()
        if (impurity := 1 - pooled @ pooled) > 0:
            self.importance[j] = present @ ((shares - pooled) ** 2).sum(axis=1) / present.sum() / impurity

    def trait(self, cluster: int, j: int) -> Trait:
        """How `cluster` stands out on column `j`."""
        summary, rank = self.summaries[j], float(self.positions[cluster, j])
        kind, steps = self._kind(cluster, j), self._steps(cluster, np.array([j]))[:, 0]
        passed = np.flatnonzero(steps == {"high": -1, "low": 1}.get(kind, 2))
        nearest = passed[np.argsort(np.abs(self.positions[passed, j] - rank))[:1]]
        if any(self._kind(other, j) == kind for other in nearest):  # beyond another that is high
            kind = f"very {kind}"
        value = summary.typical(cluster)
        if isinstance(summary, Levels) and summary.levels and not self.ordered[j]:
            kind, value = "level", summary.levels[self.levels[cluster, j]]
        leads = len(steps) > 2 and int(steps.sum()) == 1 - len(steps)
        return Trait(summary.name, kind, float(self.strengths[cluster, j]), rank, value, leads)

    def traits(self, cluster: int, columns: np.ndarray, count: int) -> list[Trait]:
        """The strongest traits among `columns`, passing over one that only repeats an earlier one."""
        # Importance settles near ties, so that clusters tend to be described by the same columns.
        merits = self.strengths[cluster] * (1 + self.importance / 4)
        for j in columns[self.ordered[columns]]:
            summary = self.summaries[j]
            if isinstance(summary, Levels) and summary.typical(cluster) == summary.typical(WHOLE):
                merits[j] *= _USUAL_ANSWER
        if (others := len(self.positions) - 1) > 1:
            steps = self._steps(cluster, columns)
            places = [steps.sum(axis=0) == -others, steps.sum(axis=0) == others, np.ptp(steps, axis=0) == 2]
            merits[columns] *= np.select(places, [_FIRST, _LAST, _BETWEEN], 1)
        columns = columns[np.argsort(-merits[columns], kind="stable")[: 4 * count]]
        marks = self.ranks[:: -(-len(self.ranks) // _ROWS_FOR_REPEATS), columns]
        marks = np.where(self.ordered[columns], marks, marks == self.levels[cluster, columns])
        marks = np.nan_to_num(marks, nan=0.5)
        marks -= marks.mean(axis=0)
        marks /= np.maximum(np.linalg.norm(marks, axis=0), 1e-12)
        merits, repeats = merits[columns], np.zeros(len(columns))
        found = []
        for _ in range(min(count, len(columns))):
            best = int(np.argmax(merits * (1 - repeats / 2)))
            found.append(self.trait(cluster, columns[best]))
            merits[best], repeats = -1, np.maximum(repeats, (marks[:, best] @ marks) ** 2)
        return found

    def typical_row(self, cluster: int, columns: np.ndarray) -> int:
        """The member nearest to the cluster's mean ranks and commonest levels. A missing value is far."""
        members = np.flatnonzero(self.codes == cluster)
        ranks = self.ranks[np.ix_(members, columns)]
        offsets = ranks - self.positions[cluster, columns]
        for at in np.flatnonzero(~self.ordered[columns]):
            summary = self.summaries[columns[at]]
            if isinstance(summary, Levels) and summary.levels:
                offsets[:, at] = 0.5 * (ranks[:, at] != np.argmax(summary.counts[cluster]))
        return int(members[np.argmin((np.nan_to_num(offsets, nan=0.5) ** 2).sum(axis=1))])


def _is_ordered(summary: Numbers | Levels) -> bool:
    return isinstance(summary, Numbers) or summary.is_ordered


def _ranks(summaries: list[Numbers | Levels], sample: Table) -> np.ndarray:
    """Mid-ranks scaled to average one half, or level positions, with NaN for missing values."""
    ranks = np.empty((len(summaries), sample.n_rows))
    for row, summary in zip(ranks, summaries, strict=True):
        if isinstance(summary, Levels) and not _is_ordered(summary):
            words, positions = sample.words(summary.name), range(len(summary.levels))
            row[:] = words.replace_strict(summary.levels, positions, default=None, return_dtype=pl.Float64)
        else:
            row[:] = sample.numbers(summary.name)
    ordered, weights = [_is_ordered(summary) for summary in summaries], sample.weights
    if weights is not None:
        for row, present in ((ranks[at], ~np.isnan(ranks[at])) for at in np.flatnonzero(ordered)):
            place = np.unique(row[present], return_inverse=True)[1]
            mass = np.bincount(place, weights[present])
            row[present] = ((mass.cumsum() - mass / 2) / (mass.sum() or 1))[place]
    elif any(ordered):
        ranks[ordered] = _mid_ranks(ranks[ordered])
    return np.ascontiguousarray(ranks.T)


def _mid_ranks(values: np.ndarray) -> np.ndarray:
    """The share of each row's values that lie below each one, counting equal values as half below.

    >>> _mid_ranks(np.array([[7, 1, np.nan, 7, 9]]))
    array([[0.5  , 0.125,   nan, 0.5  , 0.875]])
    """
    ranks = pl.Series(values).arr.to_list().list.eval(pl.element().fill_nan(None).rank()).explode()
    return (ranks.to_numpy().reshape(values.shape) - 0.5) / (~np.isnan(values)).sum(axis=1, keepdims=True)


def _share_between(counts: np.ndarray, means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Eta squared of each column, from each cluster's count, mean and variance."""
    with np.errstate(all="ignore"):
        centre = np.nansum(counts * means, axis=0) / counts.sum(axis=0)
        between = np.nansum(counts * (means - centre) ** 2, axis=0)
        return np.nan_to_num(between / (between + np.nansum(counts * variances, axis=0)))
