"""The eleven steps, in order. Step 9, drawing, is left to `plots` and `report`.

Each stage is a value, and a result keeps them all, so `revise` redoes only what follows a changed option.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from covey.analysis import decisions, validation
from covey.analysis.candidates import Candidates
from covey.analysis.evidence import Candidate, Lazy
from covey.analysis.model.drift import Baseline
from covey.analysis.options import Options
from covey.analysis.reading import read_variables
from covey.analysis.result import Alternative, OtherGoal, Result, Stages
from covey.analysis.search import Search
from covey.engine.blas import one_blas_thread
from covey.explain.profiles import Profiles
from covey.selection.constants import USUAL_KS
from covey.tables.schema.apply import written
from covey.text import InputError, in_language, say

_SHOWN_ROWS = 3_000_000  # in all, that a report labels for the other solutions


@one_blas_thread()
def run(data: Any, options: Options) -> Result:
    """Analyse a path, a frame, an array or a Dask collection."""
    source, settled = read_variables(data, options)  # 1
    return conclude(Candidates(source, settled), replace(settled, lang=options.lang))


@one_blas_thread()
def conclude(candidates: Candidates, options: Options) -> Result:
    """The result for the options that come after the candidates: the goal, k, names and outcomes."""
    with in_language(lang := candidates.options.lang):
        candidates = candidates.serving(options)  # 2 to 4: scale, screen and sample
        answer = candidates.answer(options)  # 5 to 7: choose a goal and methods, fit candidates, decide on k
        solution = candidates.solve(answer)  # 8 and 10: fit all rows, and interpret
        judgement = validation.judge(solution)  # 11: validate

        source, dataset = solution.source, solution.dataset
        search, clusters = solution.search, solution.clusters
        profiles = _named(clusters.profiles, options)
        model = replace(
            clusters.model,
            names=tuple(profiles.names),
            baseline=Baseline.of(source.table, dataset.preparation, profiles),
            language=lang,
            log=source.log
            and source.log.for_columns([one.name for one in written(dataset.preparation.columns)]),
            transposed=bool(options.transpose),
        )
        made = (
            *decisions.of_preparation(dataset, clusters.counts),
            *filter(None, [answer.decision]),
            *decisions.of_fit(solution),
            *decisions.of_amounts(list(profiles.amounts), options.amounts),
        )
        has_alternative = options.k is None and search.goal == "groups"
        return Result(
            **clusters.found._asdict(),
            table=source.table,
            source=None if source.path is None else Path(source.path).absolute(),
            path=source.path,
            used=dataset.used,
            goal=search.goal,
            k=len(profiles),
            method=solution.partition.method.name,
            verdict=judgement.verdict,
            profiles=profiles,
            candidates=[Candidate.of(search, one) for one in search.listed],
            evidence=judgement.evidence,
            solutions=_solutions(candidates, options, search, len(profiles)),
            known=clusters.known,
            decisions=[decision.worded_in(lang) for decision in made],
            options=options,
            model=model,
            n_outliers=clusters.counts.outliers,
            distributed=clusters.distributed,
            stages=Stages(candidates, solution, judgement),
            _alternative_k=Lazy(validation.alternative_k, search) if has_alternative else Lazy(int),
            _other_goal=Lazy(_other_goal, candidates, options, search),
        )


def _named(profiles: Profiles, options: Options) -> Profiles:
    given = options.names or {}
    if unknown := [cluster for cluster in given if cluster >= len(profiles)]:
        raise InputError(say("refusal.no_such_cluster", cluster=unknown[0], last=len(profiles) - 1))
    every = [given.get(one.cluster, one.name) for one in profiles]
    if shared := [name for name in given.values() if every.count(name) > 1]:
        raise InputError(say("refusal.same_name", name=shared[0]))
    return replace(profiles, clusters=[replace(one, name=every[one.cluster]) for one in profiles])


def _solutions(candidates: Candidates, options: Options, search: Search, k: int) -> dict[int, Alternative]:
    """Those for the usual k, and the chosen one. The nearer to it, the sooner a report has room for one."""
    free = search.free or search
    trials = {own: one for own, one in free.solutions.items() if own in USUAL_KS and candidates.takes_k}
    order, found = np.argsort(search.sample.rows), {}
    for rank, own in enumerate(sorted({*trials, k}, key=lambda own: (abs(own - k), -own))):
        among, trial = (search, search.chosen) if own == k else (free, trials[own])
        result = Lazy(conclude, candidates, options if own == k else replace(options, k=own, names=None))
        is_shown = rank * candidates.source.n_rows <= _SHOWN_ROWS
        found[own] = Alternative(Candidate.of(among, trial), is_shown, trial.measures.labels[order], result)
    return dict(sorted(found.items()))


def _other_goal(candidates: Candidates, options: Options, search: Search) -> OtherGoal | None:
    if options.k == 1 or not candidates.takes_k:
        return None
    options = replace(options, goal="groups" if search.goal == "segments" else "segments", names=None)
    other = candidates.answer(options).search
    trial, is_shown = other.chosen, candidates.source.n_rows <= _SHOWN_ROWS
    labels, result = trial.measures.labels[np.argsort(other.sample.rows)], Lazy(conclude, candidates, options)
    same = np.array_equal(trial.measures.labels, search.chosen.measures.labels)
    solution = Alternative(Candidate.of(other, trial), is_shown, labels, result)
    return OtherGoal(other.goal, validation.verdict(other), solution, same)
