"""`covey.analyze`, and the `Analysis` that it returns, which adds saving and display to a `Result`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from covey.analysis.options import Options
from covey.analysis.pipeline import run
from covey.analysis.result import Result
from covey.report.outputs import save_results
from covey.report.page import render_notebook
from covey.tables.parquet import is_partitioned, open_dataset
from covey.tables.read import load_table, warn_of_doubts


class Analysis(Result):
    """The clusters of a table, with their profiles and the evidence for them. See `analyze`."""

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write ``report.html``, ``clusters.csv``, ``summary.json`` and ``model.covey``, all or none.

        A partitioned table gets a folder of Parquet files, ``clusters``, in place of the CSV file.
        It replaces earlier results in the folder, but never a file that covey did not write.
        """
        return save_results(self, Path(folder))

    def __repr__(self) -> str:
        return f"{self.headline} (verdict {self.verdict!r}, method {self.method!r})\n{self.profiles!r}"

    def _repr_html_(self) -> str:
        return render_notebook(self.on_table())


def analyze(
    table: Any,
    *,
    k: int | Iterable[int] | None = None,
    method: str = "auto",
    columns: Sequence[Any] | None = None,
    exclude: Sequence[Any] | None = None,
    types: Mapping[Any, Any] | None = None,
    weights: Any = None,
    scale: str = "auto",
    metric: str = "auto",
    outliers: str = "flag",
    known: Any = None,
    seed: int = 0,
    params: Mapping[str, Any] | None = None,
    **reading: Any,
) -> Analysis:
    """Find, explain and validate the clusters of a table.

    Parameters
    ----------
    table : a path, a pandas, Polars or Arrow frame, or an array. A Dask collection, a folder or pattern
        of Parquet files, or one too large for memory, is analysed on Dask's current client, or else on
        threads. The labels are then a lazy Dask array.
    k : the number of clusters, or a range of them to choose from. By default the range widens as needed.
    method : "auto" to compare several families, or one such as "kmeans", "pam", "ward" or "hdbscan"
    columns, exclude : the only columns to cluster on, or ones to leave out. All are still profiled.
    types : a role for some columns: "numeric", "ordinal", "nominal", "asymmetric", "date", "text" or "id"
    weights : a weight for some columns, or one for each
    scale : "auto", "zscore", "minmax", "max", "meanad", "mad" or "none"
    metric : "auto", or any metric of `covey.pdist`
    outliers : "flag" keeps extreme rows out of the fit but labels them, "remove" labels them -1, and "keep"
        treats them like any other
    known : a column of known groups. It is compared with the clusters, and never enters a distance.
    seed : the same seed gives the same result
    params : the method's parameters, such as ``{"eps": 0.3}``, and the metric's `p`
    **reading : the options of `covey.read_table`, such as `sheet` and `encoding`

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> found = analyze(load_wine().data, k=3, method="kmeans", scale="zscore")
    >>> [profile.size for profile in found.profiles]
    [65, 62, 51]
    """
    options = Options(
        k, method, columns, exclude, types, weights, scale, metric, outliers, known, seed, params, reading
    )
    path = os.fspath(table) if isinstance(table, str | os.PathLike) else None
    # covey's own threads already fill the CPUs, and BLAS rounds differently on each number of threads.
    with threadpool_limits(1, "blas"):
        if is_partitioned(table):
            source = table if path is None else open_dataset(path)
            from covey.analysis.distributed import steps

            result = steps.run(source, options)
        else:
            result = run(load_table(table, types=types, **reading), options, path)
    warn_of_doubts(result.decisions)
    return Analysis(**vars(result))
