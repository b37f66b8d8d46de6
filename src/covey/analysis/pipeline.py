"""The eleven steps, in order. Each feeds the next, and step 9, drawing, is left to `plots` and `report`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from covey.analysis import decisions, validation
from covey.analysis.dataset import prepare_dataset
from covey.analysis.final_fit import solve
from covey.analysis.goals import pursue
from covey.analysis.model.drift import Baseline
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.analysis.result import Lazy, Result
from covey.analysis.solutions import other_goal, solutions
from covey.analysis.source import Source
from covey.engine.blas import one_blas_thread
from covey.tables.schema.apply import written
from covey.text import in_language


@one_blas_thread()
def run(data: Any, options: Options) -> Result:
    """Analyse a path, a frame, an array or a Dask collection."""
    source, worded = read_variables(data, options)  # 1
    with in_language(worded.lang):
        result = _analyse(source, worded)
        result = replace(result, options=replace(result.options, lang=options.lang, names=None))
        return result.rename(options.names or {})


def _analyse(source: Source, options: Options) -> Result:
    datasets = prepare_dataset(source.table, options).without_noise()  # 2 to 4: scale and screen
    answer, other, why = pursue(datasets)  # 5 to 7: choose a goal and methods, fit candidates, decide on k
    dataset, search = answer
    solution = solve(source, dataset, search.chosen.partition)  # 8 and 10: fit all rows, and interpret
    judgement = validation.judge(search, solution, dataset)  # 11: validate

    clusters, method = solution.clusters, search.chosen.method
    profiles = clusters.profiles
    baseline = Baseline.of(source.table, clusters.model.preparation, profiles)
    log = source.log and source.log.for_columns([one.name for one in written(dataset.preparation.columns)])
    has_alternative = options.k is None and search.goal == "groups"
    return Result(
        **clusters.found._asdict(),
        **judgement._asdict(),
        table=source.table,
        source=None if source.path is None else Path(source.path).absolute(),
        path=source.path,
        used=dataset.used,
        goal=search.goal,
        k=len(profiles),
        method=method.name,
        method_title=str(method.title),
        profiles=profiles,
        solutions=solutions(source, answer, solution, judgement),
        _alternative_k=Lazy(lambda: validation.alternative_k(search) if has_alternative else 0),
        _other_goal=Lazy(lambda: other and other_goal(source, answer, other())),
        known=clusters.known,
        decisions=[
            decision.worded_in(options.lang)
            for decision in (
                *decisions.of_preparation(dataset, clusters.counts),
                *filter(None, [why]),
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
