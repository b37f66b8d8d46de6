"""The clusters against groups that were known beforehand."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from covey.engine.checks import check_choice
from covey.explain.summaries import WHOLE, Levels, count_levels
from covey.metrics import external
from covey.metrics.labels import clusters
from covey.tables.table import Table
from covey.text import InputError, Message, chosen_language, in_own_language, say

_INDICES = {
    "adjusted_rand": external.adjusted_rand_score,
    "rand": external.rand_score,
    "jaccard": external.pair_jaccard_score,
    "fowlkes_mallows": external.fowlkes_mallows_score,
    "nmi": external.normalized_mutual_info_score,
}


@dataclass(frozen=True, repr=False)
class KnownComparison:
    """A cross-table and the external indices, on the `rows` that have a value in `column`.

    ``counts[i, j]`` rows are in cluster ``clusters[i]`` and have ``levels[j]``. Noise comes last, as -1, and
    counts as one more group in the `indices`. Of very many levels the rarer are pooled as "(other)", in the
    cross-table only.
    """

    column: str
    rows: int
    clusters: list[int]
    levels: list[str]
    counts: np.ndarray
    indices: dict[str, float]
    lang: str | None = field(default_factory=chosen_language)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as plain JSON values."""
        plain = {name: value for name, value in vars(self).items() if name != "lang"}
        return plain | {"counts": self.counts.tolist()}

    @in_own_language
    def __repr__(self) -> str:
        lines = [say("profiles.against", column=self.column, rows=self.rows)]
        for cluster, counts in zip(self.clusters, self.counts, strict=True):
            cells = (f"{level} {count:,}" for level, count in zip(self.levels, counts, strict=True) if count)
            lines.append(f"{cluster:>4}  " + ", ".join(cells))
        return "\n".join([*lines, ", ".join(f"{name} {value:.3f}" for name, value in self.indices.items())])


def compare_known(table: Table, labels: np.ndarray, column: str) -> KnownComparison:
    """Compare `labels` with the groups in `column`, leaving out the rows where its value is missing.

    >>> from covey.tables.read import load_table
    >>> compare_known(load_table(pl.DataFrame({"kind": list("aabb")})), [1, 1, 0, 0], "kind").counts
    array([[0, 2],
           [2, 0]])
    """
    words = table.words(check_choice(Message("choice.column"), column, table.columns))
    codes, distinct = clusters(labels, table.n_rows)
    present = words.is_not_null().to_numpy()
    if not present.any():
        raise InputError(say("profiles.none_known", column=column))
    crossed = count_levels(replace(table, weighted_by=None), column, codes, len(distinct))
    known = words.drop_nulls().cast(pl.Categorical).to_physical().to_numpy().astype(np.intp)
    return compare_levels(crossed, distinct.tolist(), known, codes[present])


def compare_levels(
    crossed: Levels, names: list[int], known: np.ndarray, codes: np.ndarray
) -> KnownComparison:
    """The cross-table `crossed` of the clusters `names`, with the indices of two partitions as codes."""
    levels, other = crossed.levels, say("profiles.other_levels")
    counts = np.column_stack([crossed.counts, crossed.present - crossed.counts.sum(axis=1)])
    counts[WHOLE] -= counts[:WHOLE].sum(axis=0)  # what is in no cluster is noise
    names, counts = ([*names, -1], counts) if counts[-1].any() else (names, counts[:-1])
    levels, counts = ([*levels, other], counts) if counts[:, -1].any() else (levels, counts[:, :-1])
    indices = {name: index(known, codes) for name, index in _INDICES.items()}
    return KnownComparison(crossed.name, int(crossed.present[WHOLE]), names, levels, counts, indices)
