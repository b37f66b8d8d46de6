"""The eleven steps, in order. Each feeds the next, and step 9, drawing, is left to `plots` and `report`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from covey.analysis import candidates, decisions
from covey.analysis.dataset import Dataset, prepare_dataset
from covey.analysis.final_fit import solve
from covey.analysis.methods import METHODS
from covey.analysis.options import Options
from covey.analysis.result import Alternative, Result
from covey.analysis.source import Counts, Source, read_for_metric
from covey.engine.blas import one_blas_thread
from covey.prepare.column_choice import ColumnChoice, choose_columns
from covey.prepare.inspection import describe_columns
from covey.tables.parquet import is_partitioned
from covey.text import Decision


@one_blas_thread()
def run(data: Any, options: Options) -> Result:
    """Analyse a path, a frame, an array or a Dask collection."""
    source, options, columns = _choose_variables(data, options)  # 1
    datasets = prepare_dataset(
        source.table, columns, options
    ).without_noise()  # 2 to 4: scale, screen, measure
    dataset, search = _first_with_gaps(datasets)  # 5 to 7: choose methods, fit candidates, decide on k
    solution = solve(source, dataset, search.chosen.partition)  # 8 and 10: fit all rows, and interpret
    judgement = candidates.judge(search, solution, options)  # 11: validate

    clusters, method = solution.clusters, METHODS[search.chosen.method]
    profiles = clusters.profiles
    return Result(
        **clusters.found._asdict(),
        **judgement._asdict(),
        table=source.table,
        source=None if source.path is None else Path(source.path).absolute(),
        used=list(dataset.layout.names),
        k=len(profiles),
        method=method.name,
        method_title=str(method.title),
        headline=decisions.headline(judgement.verdict, len(profiles), profiles.rows, profiles.noise),
        profiles=profiles,
        alternative=_alternative(source, dataset, search),
        known=clusters.known,
        decisions=[
            *decisions.of_preparation(dataset, clusters.counts),
            *decisions.of_fit(dataset, search, solution),
        ],
        command=options.command(source.path),
        model=clusters.model,
        n_outliers=clusters.counts.outliers,
        distributed=clusters.distributed,
    )


@one_blas_thread()
def inspect(data: Any, options: Options) -> dict[str, Any]:
    """How a table is read and prepared, as plain data: the same steps, as far as the columns depend on them."""
    source, options, columns = _choose_variables(data, options)
    table, findings = source.table, list(source.table.decisions)
    used: Sequence[str] = ()
    if columns.weights:
        datasets = prepare_dataset(table, columns, options).without_noise()
        dataset = datasets[0] if len(datasets) == 1 else _first_with_gaps(datasets)[0]
        used = dataset.layout.names
        findings = list(
            decisions.of_preparation(dataset, Counts.of_table(dataset, ~(dataset.usable | dataset.empty)))
        )
    if table.n_rows < source.n_rows:
        findings.append(Decision("sample.inspected", held=table.n_rows))
    return {
        "name": table.name,
        "rows": source.n_rows,
        "columns": describe_columns(table, columns, used),
        "findings": [finding.to_dict() for finding in findings],
    }


def _choose_variables(data: Any, options: Options) -> tuple[Source, Options, ColumnChoice]:
    """Read the table, find the columns that the options refer to, and choose those to cluster on."""
    source: Source
    if is_partitioned(data):
        from covey.analysis.distributed.source import open_parts

        source = open_parts(data, options)
    else:
        table = read_for_metric(data, options)
        source = Source(table, os.fspath(data) if isinstance(data, str | os.PathLike) else None, table.n_rows)
    named = options.by_name(source.table.columns)
    return (
        source,
        named,
        choose_columns(source.table, named.columns, named.exclude, named.weights, named.known),
    )


def _first_with_gaps(datasets: Sequence[Dataset]) -> tuple[Dataset, candidates.Search]:
    """The first set of columns whose candidates show gaps, or else the last."""
    for dataset in datasets:
        search = candidates.search(dataset.sample, dataset.options)
        if search.has_gaps:
            break
    return dataset, search


def _alternative(source: Source, dataset: Dataset, search: candidates.Search) -> Alternative | None:
    if dataset.options.k is not None or (trial := search.alternative()) is None:
        return None
    solution = solve(source, dataset, trial.partition, beyond_table=False)
    labels, profiles = solution.clusters.found.labels, solution.clusters.profiles
    stability = candidates.cluster_stability(search, trial, solution)
    return Alternative(trial.method, len(profiles), labels, profiles, stability)
