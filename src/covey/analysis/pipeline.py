"""The eleven steps, in order. Each feeds the next, and step 9, drawing, is left to `plots` and `report`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from covey.analysis import candidates, decisions, validation
from covey.analysis.dataset import Dataset, prepare_dataset
from covey.analysis.final_fit import solve
from covey.analysis.methods import METHODS
from covey.analysis.model.drift import Baseline
from covey.analysis.options import Options
from covey.analysis.result import Result
from covey.analysis.solutions import solutions
from covey.analysis.source import Counts, Source, read_for_metric
from covey.engine.blas import one_blas_thread
from covey.prepare.column_choice import ColumnChoice, choose_columns
from covey.prepare.inspection import describe_columns
from covey.prepare.logs import advise, place_of_customer, summarise_log
from covey.tables.language import language_of_table
from covey.tables.names import find_column
from covey.tables.parquet import is_partitioned, path_of
from covey.tables.role import Role
from covey.tables.weights import weighted
from covey.text import Decision, asked_language, in_language, say
from covey.text.wording import language_of


@one_blas_thread()
def run(data: Any, options: Options) -> Result:
    """Analyse a path, a frame, an array or a Dask collection."""
    source, worded = _read(data, options)
    with in_language(worded.lang):
        result = _analyse(source, worded)
        result = replace(result, options=replace(result.options, lang=options.lang, names=None))
        return result.rename(options.names or {})


def _analyse(source: Source, options: Options) -> Result:
    source = _weigh_rows(source)
    options, columns = _choose_variables(source, options)  # 1
    source = replace(source, table=replace(source.table, amounts=options.amounts))
    datasets = prepare_dataset(source.table, columns, options).without_noise()  # 2 to 4: scale and screen
    dataset, search = first_with_groups(datasets)  # 5 to 7: choose methods, fit candidates, decide on k
    solution = solve(source, dataset, search.chosen.partition)  # 8 and 10: fit all rows, and interpret
    judgement = validation.judge(search, solution, options)  # 11: validate
    by_k = solutions(source, dataset, search, solution, judgement)

    clusters, method = solution.clusters, METHODS[search.chosen.method]
    profiles = clusters.profiles
    baseline = Baseline.of(source.table, clusters.model.preparation, profiles)
    log = source.log and source.log.for_columns(dataset.layout.names)
    return Result(
        **clusters.found._asdict(),
        **judgement._asdict(),
        table=source.table,
        source=None if source.path is None else Path(source.path).absolute(),
        path=source.path,
        used=dataset.used,
        k=len(profiles),
        method=method.name,
        method_title=str(method.title),
        headline=decisions.headline(judgement.verdict, len(profiles), profiles.rows, profiles.noise),
        profiles=profiles,
        solutions=by_k,
        alternative=by_k.get(validation.alternative_k(search)) if options.k is None else None,
        known=clusters.known,
        decisions=[
            decision.worded_in(options.lang)
            for decision in (
                *decisions.of_preparation(dataset, clusters.counts),
                *decisions.of_fit(dataset, search, solution),
                *decisions.of_amounts(list(profiles.amounts), options.amounts),
            )
        ],
        options=options,
        model=replace(
            clusters.model,
            baseline=baseline,
            language=options.lang,
            log=log,
            transposed=bool(options.transpose),
        ),
        n_outliers=clusters.counts.outliers,
        distributed=clusters.distributed,
    )


@one_blas_thread()
def inspect(data: Any, options: Options) -> dict[str, Any]:
    """How a table is read and prepared, as plain data: the same steps, as far as the columns depend on them."""
    source, options = _read(data, options)
    with in_language(options.lang):
        return _inspect(source, options)


def _inspect(source: Source, options: Options) -> dict[str, Any]:
    source = _weigh_rows(source)
    options, columns = _choose_variables(source, options)
    table, findings = source.table, list(source.table.decisions)
    used: Sequence[str] = ()
    if columns.weights:
        datasets = prepare_dataset(table, columns, options).without_noise()
        dataset = datasets[0] if len(datasets) == 1 else first_with_groups(datasets)[0]
        used = dataset.used
        findings = list(
            decisions.of_preparation(dataset, Counts.of_table(dataset, ~(dataset.usable | dataset.empty)))
        )
    if table.n_rows < source.n_rows:
        findings.append(Decision("sample.inspected", held=table.n_rows))
    return {
        "name": table.name,
        "lang": options.lang,
        "rows": source.n_rows,
        "columns": describe_columns(table, columns, used),
        "findings": [finding.to_dict() for finding in findings],
    }


def _read(data: Any, options: Options) -> tuple[Source, Options]:
    """Read the table, and take its language unless the options name one."""
    source: Source
    asked = asked_language(options.lang)
    with in_language(asked):
        if options.by is not None:
            table, log = summarise_log(
                data, options.by, options.log, options.as_of, options.types, **options.reading
            )
            worded = replace(
                options, by=log.parts["customer"], lang=asked or language_of(log.measures.values())
            )
            if options.row_weights is not None:
                name = find_column(options.row_weights, table.columns)
                table = weighted(table, name, table.frame[name], partial(place_of_customer, table))
            return Source(table, path_of(data), table.n_rows, log=log), worded
        if is_partitioned(data):
            from covey.analysis.distributed.source import open_parts

            source = open_parts(data, options)
        else:
            table = read_for_metric(data, options)
            is_triangle = any(decision.code == "reading.triangle" for decision in table.decisions)
            if (
                is_triangle
                and options.metric == "auto"
                and (options.method == "auto" or METHODS[options.method].takes_metric)
            ):
                options = replace(options, metric="precomputed")
                table = read_for_metric(data, options)
            source = Source(table, path_of(data), table.n_rows)
    advice = advise(source.table, source.n_rows)
    source = replace(source, table=replace(source.table, decisions=source.table.decisions + advice))
    return source, replace(options, lang=asked or language_of_table(source.table))


def _weigh_rows(source: Source) -> Source:
    """Record what the rows' weights come to. Equal ones are no weights at all."""
    table, totals = source.table, source.weight_totals
    if totals is None or (name := table.weighted_by) is None:
        return source
    if not totals.total:
        raise ValueError(say("refusal.no_weight", column=name))
    table = replace(table, decisions=[*table.decisions, *decisions.of_weights(name, totals, source.n_rows)])
    if totals.least == totals.greatest:
        constant = replace(table.columns[name], role=Role.CONSTANT, reason="one_value")
        table = replace(table, columns=table.columns | {name: constant}, weighted_by=None)
    return replace(source, table=table)


def _choose_variables(source: Source, options: Options) -> tuple[Options, ColumnChoice]:
    """Find the columns that the options refer to, and choose those to cluster on."""
    named = options.by_name(source.table.columns)
    spare = dict.fromkeys(source.log.attributes if source.log else (), "attribute")
    held_back = named.known, named.outcome, spare, named.row_weights
    return named, choose_columns(source.table, named.columns, named.exclude, named.weights, *held_back)


def first_with_groups(datasets: Sequence[Dataset]) -> tuple[Dataset, candidates.Search]:
    """The first set of columns that shows groups, or else the last."""
    for dataset in datasets:
        search = candidates.search(dataset.sample, dataset.options)
        if search.has_groups:
            break
    return dataset, search
