"""What sets each cluster apart, column by column.

Numbers are compared by rank, so that a few huge values cannot hide that a cluster is low on a skewed column.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from covey.explain.summaries import WHOLE, Levels, Numbers
from covey.tables.table import Table

NOTABLE = 0.2  # a weaker trait says nothing about a cluster
_ROWS_FOR_REPEATS = 1000
_MIDDLE = 0.15  # a cluster whose mean rank is this close to one half is neither high nor low
# What a trait's merit is multiplied by, where the cluster is above all others, below all, or between them.
_FIRST, _LAST, _BETWEEN = 2.0, 1.2, 0.8
_USUAL_VALUE = 0.5  # and where its usual answer, or the value that most of it has, is the whole table's too


@dataclass(frozen=True)
class Trait:
    """One cluster against the other rows, on one column.

    `kind` is its place among the clusters: "very high", "high", "upper middle", "middle", "lower middle",
    "low", "very low", "unclear" if its values bear out none of these or, for a category, "level".
    `strength` runs from 0 (like the others) to 1 (no overlap with them). `rank` is the cluster's mean rank
    from 0 to 1, or its share of the level. `value` is its median or level, as text. It `leads` if it is
    clearly above every other cluster.
    """

    column: str
    kind: str
    strength: float
    rank: float
    value: str
    leads: bool = False


class Contrasts:
    """The clusters against each other on every summarised column, with ranks from a `sample` of the rows.

    `ranks[row, column]` runs from 0 to 1; for a category it is the position of the row's level instead.
    `positions[cluster, column]` is a cluster's mean rank, and `kinds` and `strengths` are laid out the same
    way, as are `merits`, by which a cluster's traits are chosen.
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
        spread = 12 * squares / np.maximum(totals, 1)  # of the ranks: 1 without ties, and less with them
        # Sitting on a value that most rows share, such as zero, is narrow but says little.
        narrowness *= spread > 0.9
        self._middling = (np.abs(means) < _MIDDLE) & (narrowness > np.abs(lean))
        leaning = np.maximum(np.abs(lean), np.minimum(narrowness, 2 * np.abs(lean)) * 0.75)
        self.strengths = np.where(self._middling, narrowness, leaning).clip(0, 1)
        self.importance = _share_between(counts, means, variances)
        self.levels = np.zeros(self.strengths.shape, dtype=np.intp)
        numeric = {j: s for j, s in enumerate(self.summaries) if isinstance(s, Numbers)}
        if numeric:
            self._heed_values(list(numeric), list(numeric.values()))
        quantiles = np.full((5, k + 1, len(self.summaries)), np.nan)
        for j, summary in enumerate(self.summaries):
            if self.ordered[j]:
                quantiles[:, :, j] = np.where(summary.mass > 0, summary.quantiles.T, np.nan)
            elif isinstance(summary, Levels):
                self._compare_levels(j, summary)
        self._above, self._below = self._count_others(*quantiles[1:4, :WHOLE])
        self.kinds = np.where(self.ordered, self._kinds(quantiles[2, :WHOLE], quantiles[:, WHOLE]), "level")
        self.strengths[self.kinds == "unclear"] = 0
        self.merits = self._merits(spread, *quantiles[1:4])

    def _count_others(self, q1: np.ndarray, median: np.ndarray, q3: np.ndarray) -> np.ndarray:
        """For each cluster and column, how many clusters are clearly above it, and how many clearly below.

        Mean ranks must differ, but less so for each median that lies outside the other's quartiles: a small,
        far cluster differs little in rank.
        """
        counts = np.zeros((2, *median.shape), dtype=np.intp)
        for cluster, own in enumerate(median):
            outside = (median > q3[cluster]) * 1 + (q1 > own)
            apart = self.positions - self.positions[cluster]
            is_above = (apart > 0) & (apart >= _MIDDLE * (1 - outside / 2)) & (median >= own)
            counts[0, cluster] = is_above.sum(axis=0)
            counts[1] += is_above
        return counts

    def _kinds(self, median: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """Each word needs both the cluster's place among the others, and its `median` beside the `whole` table's.

        High means that hardly any cluster is higher, or that hardly any row is.
        """
        floor, q1, centre, q3, ceiling = whole
        above, below, lean = self._above, self._below, self.positions - 0.5
        least, most = np.fmin.reduce(median, initial=np.inf), np.fmax.reduce(median, initial=-np.inf)
        is_central = self._middling & (above + below == 0) & (q1 <= median) & (median <= q3)
        is_between = (above > 0) & (below > 0) & (least < median) & (median < most)
        is_middle = (is_central | is_between) & (floor < median) & (median < ceiling)
        up, down = (lean > 0) & (median >= centre), (lean < 0) & (median <= centre)
        high = up & (
            (~is_middle & (above == 0)) | (median >= ceiling) | ((below >= 3 * above) & (lean > _MIDDLE))
        )
        low = down & (
            (~is_middle & (below == 0)) | (median <= floor) | ((above >= 3 * below) & (lean < -_MIDDLE))
        )
        off_centre = is_middle & (np.abs(lean) > _MIDDLE / 2)
        kinds = {
            # Too many are high for none of them to be among those that are clearly below it.
            "very high": high & (median == most) & (median > q3) & (high.sum(axis=0) + below > len(median)),
            "very low": low & (median == least) & (median < q1) & (low.sum(axis=0) + above > len(median)),
            "high": high,
            "low": low,
            "upper middle": off_centre & up & (below > above),
            "lower middle": off_centre & down & (above > below),
            "middle": is_middle,
        }
        return np.select(list(kinds.values()), list(kinds), "unclear")

    def _merits(self, spread: np.ndarray, q1: np.ndarray, median: np.ndarray, q3: np.ndarray) -> np.ndarray:
        # Importance settles near ties, so that clusters tend to be described by the same columns.
        merits = self.strengths * (1 + self.importance / 4)
        # Ties hold a strength down: rain on half of its days is much, where no other cluster has any.
        others = len(merits) - 1
        merits /= np.where(self._below == others, spread.clip(0.3, 1), 1)
        in_words = np.array([isinstance(summary, Levels) for summary in self.summaries], dtype=bool)
        is_usual = (median == median[WHOLE]) & (in_words | (q1 == q3))
        merits[is_usual[:WHOLE]] *= _USUAL_VALUE
        if others > 1:
            places = [self._below == others, self._above == others, (self._above > 0) & (self._below > 0)]
            merits *= np.select(places, [_FIRST, _LAST, _BETWEEN], 1)
        return merits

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
        disagree = (np.sign(means) != np.sign(self.positions[:, columns] - 0.5)) & ~self._middling[:, columns]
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
        summary, kind = self.summaries[j], str(self.kinds[cluster, j])
        value = summary.typical(cluster)
        if isinstance(summary, Levels) and kind == "level":
            kind, value = (
                (kind, summary.levels[self.levels[cluster, j]]) if summary.levels else ("unclear", value)
            )
        strength, rank = float(self.strengths[cluster, j]), float(self.positions[cluster, j])
        leads = bool(self._below[cluster, j] == len(self.kinds) - 1 > 1)
        return Trait(summary.name, kind, strength, rank, value, leads)

    def traits(self, cluster: int, columns: np.ndarray, count: int) -> list[Trait]:
        """The strongest traits among `columns`, passing over one that only repeats an earlier one."""
        merits = self.merits[cluster]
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
