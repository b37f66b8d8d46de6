"""How much the clusters depend on each single column (Datta and Datta 2003; Yeung, Haynor and Ruzzo 2001)."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from covey.distances.columns import Columns, is_frame
from covey.distances.metric import Metric
from covey.engine.checks import RandomState, generator
from covey.metrics.external import overlap
from covey.metrics.labels import encode
from covey.metrics.pairs import scan
from covey.metrics.scatter import Scatter
from covey.selection.fitting import Fitter, in_turn
from covey.selection.partitions import Undefined, coordinates
from covey.text import InputError, Message, say

_MEASURES = ("apn", "ad", "adm", "fom")


@dataclass(frozen=True)
class ColumnStability:
    """Four measures, averaged over the columns. Smaller is steadier.

    Attributes
    ----------
    apn : the average share of a row's cluster that it no longer shares a cluster with, from 0 to 1.
    ad : the average distance between the rows of its old cluster and of its new one.
    adm : the average distance between the centroids of those two clusters.
    fom : the figure of merit: the removed column's standard deviation inside the new clusters.
    by_column : each measure's value for the removal of each of `columns`.
    """

    apn: float
    ad: float
    adm: float
    fom: float
    columns: list[Any]
    by_column: dict[str, np.ndarray]


def column_stability(
    X: Any,
    estimator: Any,
    *,
    metric: str | Metric | None = None,
    metric_params: dict[str, Any] | None = None,
    random_state: RandomState = 0,
) -> ColumnStability:
    """Cluster `X` again without each column in turn, and measure the change as clValid does.

    The parameters are those of `covey.choose_k`. Noise counts as one more cluster. ADM and FOM are NaN if
    the table has categories or missing values.

    >>> from covey import KMeans
    >>> X = [[0, 0], [1, 9], [0, 9], [1, 0], [50, 0], [51, 9], [50, 9], [51, 0]]
    >>> column_stability(X, KMeans(2)).by_column["apn"]
    array([0.5, 0. ])
    """
    fitter = Fitter(X, estimator, generator(random_state))
    space = fitter.space(metric, metric_params)
    columns = None if fitter.pairwise or space.precomputed else Columns(fitter.X)
    if columns is None or columns.shape[1] < 2:
        raise InputError(say("refit.few_columns"))
    n, p = columns.shape
    old, names = encode(fitter.fit(fitter.X)[1])
    sums = scan(space, [old], sums=True)[0].sums
    before = None
    with suppress(Undefined):
        before = Scatter(coordinates(space), old, len(names))

    def remove(column: int) -> list[float]:
        new = encode(fitter.refit(_with_constant(fitter.X, column)))[0]
        table, k = overlap(old, new), int(new.max()) + 1
        share, old_size = table.shared / n, table.first_sizes[table.first]
        between = np.array([np.bincount(new, row) for row in sums])[table.first, table.second]
        apn = share @ (1 - table.shared / old_size)
        ad = share @ (between / old_size / table.second_sizes[table.second])
        if before is None:
            return [apn, ad, np.nan, np.nan]
        after = Scatter(before.X, new, k)
        adm = share @ np.linalg.norm(before.centroids[table.first] - after.centroids[table.second], axis=1)
        used = space.metric.weights > 0
        squares = after.squares[:, used[:column].sum()].sum() * used[column]
        return [apn, ad, adm, np.sqrt(squares / max(n - k, 1))]

    found = np.transpose(in_turn(remove, range(p), Message("progress.removing_columns")))
    apn, ad, adm, fom = found.mean(axis=1).tolist()
    by_column = dict(zip(_MEASURES, found, strict=True))
    return ColumnStability(apn, ad, adm, fom, list(columns.names or range(p)), by_column)


def _with_constant(X: Any, column: int) -> Any:
    """`X` with one column made constant, so that settings which refer to columns by position still hold."""
    if not is_frame(X):
        X = X.copy()
        X[:, column] = 0
        return X
    frame = nw.from_native(X, eager_only=True)
    series = frame.get_column(frame.columns[column])
    constant = series[np.zeros(len(frame), np.intp)]
    return frame.with_columns(
        constant.fill_null(0) * 0 if series.dtype.is_numeric() else constant
    ).to_native()
