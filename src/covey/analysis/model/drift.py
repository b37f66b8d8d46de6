"""How new rows differ from the table that a model was fitted to.

A column's shift is its population stability index, over its deciles or its levels, and its missing values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from covey.engine.checks import malformed
from covey.explain.profiles import Profiles
from covey.explain.summaries import WHOLE, Numbers
from covey.prepare.preparation import Preparation
from covey.tables.table import Column, Role, Table
from covey.text import in_own_language, say
from covey.text.wording import date, duration, fine_percent, number, percent, shorten

_MOST_ROWS = 50_000  # a share is then within half a point
_MOVED = 0.1  # the customary mark for the index
_UNLIKELY = 3.3  # standard deviations, so that a small table does not move by chance
_MOST_SHOWN = 5


@dataclass(frozen=True)
class Histogram:
    """A column's `counts` in bins that end at the `edges`, or by level, and then of other and missing values."""

    column: str
    edges: tuple[float, ...]
    levels: tuple[str, ...]
    counts: tuple[int, ...]
    mean: float | None

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.levels or self.edges) + 2:
            raise malformed("counts")

    def count(self, table: Table) -> np.ndarray:
        """The counts of another table's column."""
        last = len(self.counts) - 1
        if self.levels:
            words = table.words(self.column)
            known = words.cast(pl.Enum(self.levels), strict=False).to_physical().cast(pl.Int64)
            bins = np.where(words.is_null().to_numpy(), last, known.fill_null(last - 1).to_numpy())
        else:
            values = table.numbers(self.column)
            bins = np.where(np.isnan(values), last, np.searchsorted(self.edges, values))
        return np.bincount(bins, minlength=last + 1)


class Census(NamedTuple):
    """Some rows: the `sizes` of noise and each cluster, and each column's counts, and its sum and its values."""

    sizes: np.ndarray
    counts: list[np.ndarray]
    sums: np.ndarray


@dataclass(frozen=True, repr=False, eq=False)
class Drift:
    """New rows against the fitted table.

    Attributes
    ----------
    rows : the number of new rows.
    clusters : each `cluster`, its `name`, and its share `then` and `now`. Noise, if there is any, is -1.
    columns : each `column` by falling `shift`, and whether it `moved`, which takes a shift above 0.1 and
        beyond chance. `then` and `now` are the `measure` that changed: its "mean", or the share of a
        "level" (named in `level`), of "other" levels or of "missing" values.
    fitted : how the model reads each of those columns.
    """

    rows: int
    clusters: pl.DataFrame
    columns: pl.DataFrame
    fitted: dict[str, Column]
    lang: str

    @property
    def moved(self) -> list[str]:
        """The columns that moved, furthest first."""
        return self.columns.filter("moved")["column"].to_list()

    @in_own_language
    def findings(self) -> list[str]:
        """A sentence for each of the columns that moved most, or one that says that none did."""
        lines = []
        for row in self.columns.filter("moved").head(_MOST_SHOWN).iter_rows(named=True):
            column = self.fitted[row["column"]]
            mean = date if column.role is Role.DATE else duration if column.is_duration else number
            write = mean if row["measure"] == "mean" else fine_percent
            then, now = write(row["then"]), write(row["now"])
            code = "drift.spread" if then == now else f"drift.{row['measure']}"
            lines.append(
                say(code, column=row["column"], level=row["level"], then=then, now=now, shift=row["shift"])
            )
        more = len(self.moved) - len(lines)
        return [*lines, *[say("drift.more", count=more)] * bool(more)] or [say("drift.none")]

    @in_own_language
    def __repr__(self) -> str:
        shares = [
            f"{cluster:>4}  {percent(then):>4} → {percent(now):>4}  {shorten(name, 80)}"
            for cluster, name, then, now in self.clusters.iter_rows()
        ]
        return "\n".join([say("drift.heading", rows=self.rows), *shares, *self.findings()])


@dataclass(frozen=True)
class Baseline:
    """The fitted table: the `sizes` of noise and of each cluster, and the histogram of each used column."""

    sizes: np.ndarray
    histograms: tuple[Histogram, ...]

    @classmethod
    def of(cls, table: Table, preparation: Preparation, profiles: Profiles) -> "Baseline":
        """Sizes and means are those of the `profiles`, which are exact even if `table` is a sample."""
        table, histograms = _sample(table), []
        encodings = [None] * preparation.n_numeric + [*preparation.encodings]
        for column, encoding in zip(preparation.columns, encodings, strict=True):
            summary, levels = profiles.summaries.get(column.name), (encoding or column).levels
            edges = () if levels else _edges(table.numbers(column.name))
            mean = summary[WHOLE].mean if isinstance(summary, Numbers) else math.nan
            if table.weighted_by and math.isfinite(mean):  # new rows are counted without weights
                mean = float(np.nanmean(table.numbers(column.name)))
            zeros = (0,) * (len(levels or edges) + 2)
            empty = Histogram(column.name, edges, levels, zeros, mean if math.isfinite(mean) else None)
            histograms.append(replace(empty, counts=tuple(empty.count(table).tolist())))
        return cls(np.array([profiles.noise, *(profile.size for profile in profiles)]), tuple(histograms))

    def census(self, table: Table, labels: np.ndarray) -> Census:
        """Count a labelled table, or a part of one."""
        sample, counts, sums = _sample(table), [], np.zeros((len(self.histograms), 2))
        for at, histogram in enumerate(self.histograms):
            counts.append(histogram.count(sample) * (table.n_rows / max(sample.n_rows, 1)))
            if not histogram.levels:
                present = ~np.isnan(values := table.numbers(histogram.column))
                sums[at] = values.sum(where=present), present.sum()
        return Census(np.bincount(labels + 1, minlength=len(self.sizes)), counts, sums)

    def compare(
        self, parts: Sequence[Census], names: Sequence[str], preparation: Preparation, lang: str
    ) -> Drift:
        """The drift of a table with these `parts`."""
        sizes = np.sum([part.sizes for part in parts], axis=0)
        sums = np.sum([part.sums for part in parts], axis=0)
        shares = {"then": self.sizes / self.sizes.sum(), "now": sizes / sizes.sum()}
        named = {"cluster": range(-1, len(names)), "name": [say("profiles.noise"), *names]}
        clusters = pl.DataFrame(named | shares)
        rows = [
            (then.column, *_shift(then, np.sum([part.counts[at] for part in parts], axis=0), *sums[at]))
            for at, then in enumerate(self.histograms)
        ]
        schema = {"column": str, "shift": float, "moved": bool, "measure": str, "level": str}
        columns = pl.DataFrame(rows, schema | {"then": float, "now": float}, orient="row")
        return Drift(
            int(sizes.sum()),
            pl.concat([clusters[1:], clusters[: int(sizes[0] + self.sizes[0] > 0)]]),
            columns.sort("shift", descending=True, maintain_order=True),
            {column.name: column for column in preparation.columns},
            lang,
        )


def _sample(table: Table) -> Table:
    if table.n_rows <= _MOST_ROWS:
        return table
    rows = np.sort(np.random.default_rng(0).choice(table.n_rows, _MOST_ROWS, replace=False))
    return replace(table, frame=table.frame[rows])


def _edges(values: np.ndarray) -> tuple[float, ...]:
    """Deciles, each moved to halfway to the next value, so that it is no row's own and ties stay together."""
    values = np.sort(values[np.isfinite(values)])
    if len(values) < 2 or values[0] == values[-1]:
        return ()
    deciles = values[np.arange(1, 10) * len(values) // 10]
    above = values.searchsorted(deciles, "right")
    above = np.unique(np.where(above < len(values), above, values.searchsorted(values[-1])))
    return tuple((values[above - 1] / 2 + values[above] / 2).tolist())


def _shift(
    then: Histogram, counts: np.ndarray, total: float, present: float
) -> tuple[float, bool, str, str | None, float, float]:
    """The index, whether it counts, and the measure that shows it best."""
    fitted = np.array(then.counts)
    n, m, used = fitted.sum(), counts.sum(), fitted + counts > 0
    before, after = fitted / n, counts / m
    pooled = (fitted + counts)[used] / (n + m)  # a row's worth of it keeps an empty bin finite
    p, q = (fitted[used] + pooled) / (n + 1), (counts[used] + pooled) / (m + 1)
    shift, df = float((q - p) @ np.log(q / p)), max(used.sum() - 1, 1)
    # Wilson and Hilferty's approximation to a high quantile of chi-squared.
    chance = df * (1 - 2 / (9 * df) + _UNLIKELY * math.sqrt(2 / (9 * df))) ** 3
    pearson = ((after - before)[used] ** 2 / pooled).sum() / (1 / n + 1 / m)
    found, at = (shift, bool(shift > _MOVED and pearson > chance)), int(np.argmax(np.abs(after - before)))
    shares = float(before[at]), float(after[at])
    if at == len(counts) - 1 or not (then.levels or present):
        return *found, "missing", None, float(before[-1]), float(after[-1])
    if not then.levels:
        return *found, "mean", None, math.nan if then.mean is None else then.mean, total / present
    if at < len(then.levels):
        return *found, "level", then.levels[at], *shares
    return *found, "other", None, *shares
