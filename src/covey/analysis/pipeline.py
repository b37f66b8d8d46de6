"""The eleven steps, in order. Each feeds the next, and step 9, drawing, is left to `plots` and `report`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from covey.analysis import candidates, decisions, validation
from covey.analysis.dataset import Dataset, prepare_dataset
from covey.analysis.final_fit import solve
from covey.analysis.methods import METHODS
from covey.analysis.model.drift import Baseline
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.analysis.result import Result
from covey.analysis.solutions import solutions
from covey.analysis.source import Source
from covey.engine.blas import one_blas_thread
from covey.prepare.column_choice import ColumnChoice
from covey.text import in_language


@one_blas_thread()
def run(data: Any, options: Options) -> Result:
    """Analyse a path, a frame, an array or a Dask collection."""
    source, worded, columns = read_variables(data, options)  # 1
    with in_language(worded.lang):
        result = _analyse(source, worded, columns)
        result = replace(result, options=replace(result.options, lang=options.lang, names=None))
        return result.rename(options.names or {})


def _analyse(source: Source, options: Options, columns: ColumnChoice) -> Result:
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


def first_with_groups(datasets: Sequence[Dataset]) -> tuple[Dataset, candidates.Search]:
    """The first set of columns that shows groups, or else the last."""
    for dataset in datasets:
        search = candidates.search(dataset.sample, dataset.options)
        if search.has_groups:
            break
    return dataset, search
