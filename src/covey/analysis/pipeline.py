"""The eleven steps, in order. Step 9, drawing, is left to `plots` and `report`.

Each stage is a value, and a result keeps them all, so `revise` redoes only what follows a changed option.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from covey.analysis import decisions, validation
from covey.analysis.alternatives import Others
from covey.analysis.candidates import Candidates
from covey.analysis.edits import carried, distinct
from covey.analysis.evidence import Candidate, Lazy
from covey.analysis.model import Model
from covey.analysis.model.drift import Baseline
from covey.analysis.model.edited import for_new_rows
from covey.analysis.option_checks import EDITS, check_together, checked_options
from covey.analysis.options import Edit, Options
from covey.analysis.reading import read_variables
from covey.analysis.result import Result, Stages
from covey.analysis.solution import Solution
from covey.engine.blas import one_blas_thread
from covey.engine.checks import check_choice
from covey.explain.profiles import Profiles
from covey.tables.schema.apply import written
from covey.text import InputError, Message, in_language, say


@one_blas_thread()
def run(data: Any, options: Options) -> Result:
    """Analyse a path, a frame, an array or a Dask collection."""
    source, settled = read_variables(data, options)  # 1
    return conclude(Candidates(source, settled), replace(settled, lang=options.lang))


def revise(result: Result, changes: Mapping[str, Any]) -> Result:
    """Go on from a result with other options, of those that come after the candidates."""
    for name in changes:
        check_choice("option", name, ["goal", "k", *EDITS, "names", "outcome"])
    asked, options, (candidates, before, _) = checked_options(changes), result.options, result.stages
    if other := {name: getattr(asked, name) for name in ("goal", "k") if name in changes}:
        options = options.of_another(**other)
    if "outcome" in changes:
        outcome = _checked_outcome(result, asked.by_name(result.table.columns).outcome)
        options = replace(options, outcome=outcome)
    lifted = [Edit(name, None) for name in ("min_share", "like") if name in changes and not changes[name]]
    check_together(options := options.then([*lifted, *asked.edits]))
    if stuck := [name for name, _ in lifted if name in dict(options.edits)]:
        raise InputError(say("refusal.edit_stays", option=stuck[0]))
    names = {}
    if result.options.names:
        with one_blas_thread():
            candidates = candidates.serving(options)
            after = candidates.solve(candidates.answer(options), options.edits)
        is_edit = after.partition is before.partition and not (other and before.is_edited)
        if is_edit or not other:  # a least share may have led to another choice
            names = carried(result.options.names, before.labels, after.labels, is_edit)
    return conclude(candidates, replace(options, names=names | dict(asked.names or {}) or None))


def _checked_outcome(result: Result, names: list[str] | None) -> list[str] | None:
    for name in names or ():
        if name in result.table.used or name in result.table.derived:
            raise InputError(say("refusal.outcome_used", column=name))
        if name not in result.profiles.summaries:
            role = Message(f"left_out.{result.table.columns[name].role}")
            raise InputError(say("refusal.outcome_unusable", column=name, role=role))
    return names


@one_blas_thread()
def conclude(candidates: Candidates, options: Options, only: set[str] | None = None) -> Result:
    """The result for the options that come after the candidates. A brief one profiles `only` some columns."""
    with in_language(lang := candidates.options.lang):
        candidates = candidates.serving(options)  # 2 to 4: scale, screen and sample
        answer = candidates.answer(options)  # 5 to 7: choose a goal and methods, fit candidates, decide on k
        solution = candidates.solve(answer, options.edits)  # 8: fit all rows, and edit
        source, dataset = solution.source, solution.dataset
        search, clusters = solution.search, solution.clusters
        profiles = source.profiles(dataset, clusters, only) if only else candidates.profiles(solution)  # 10
        profiles = _named(profiles, solution.names, options.names or {})
        judgement = validation.judge(solution)  # 11: validate

        others = Others(conclude, candidates, options, solution, profiles)
        baseline = None if only else Baseline.of(source.table, dataset.preparation, profiles)
        made = (
            *decisions.of_preparation(dataset, clusters.counts),
            *filter(None, [answer.decision]),
            *decisions.of_fit(candidates.solve(answer)),
            *solution.notes,
            *decisions.of_amounts(list(profiles.amounts), options.amounts),
        )
        has_alternative = options.k is None and search.goal == "groups" and not solution.is_edited
        return Result(
            **clusters.found._asdict(),
            table=source.table,
            source=None if source.path is None else Path(source.path).absolute(),
            path=source.path,
            used=dataset.used,
            goal=search.goal,
            k=solution.k,
            method=solution.partition.method.name,
            verdict=judgement.verdict,
            profiles=profiles,
            candidates=[Candidate.of(search, one) for one in search.listed if not solution.reproduced],
            evidence=judgement.evidence,
            solutions=others.by_k(judgement.evidence),
            known=clusters.known,
            decisions=[decision.worded_in(lang) for decision in made],
            options=options,
            model=replace(_model(solution, profiles, options), language=lang, baseline=baseline),
            n_outliers=clusters.counts.outliers,
            distributed=clusters.distributed,
            stages=Stages(candidates, solution, judgement),
            _alternative_k=Lazy(validation.alternative_k, search) if has_alternative else Lazy(int),
            _other_goal=Lazy(others.other_goal),
        )


def _model(solution: Solution, profiles: Profiles, options: Options) -> Model:
    """With all that new rows need."""
    source, model = solution.source, solution.clusters.model
    columns = [one.name for one in written(model.preparation.columns)]
    return replace(
        model,
        predictor=for_new_rows(model.predictor),
        names=tuple(profiles.names),
        automatic=tuple(
            at for at in range(solution.k) if at not in {*solution.names, *(options.names or ())}
        ),
        log=source.log and source.log.for_columns(columns),
        transposed=bool(options.transpose),
    )


def _named(profiles: Profiles, brought: Mapping[int, str], given: Mapping[int, str]) -> Profiles:
    """The user's names go first, then those that came with the clusters, and then the automatic ones."""
    if unknown := [cluster for cluster in given if cluster >= len(profiles)]:
        raise InputError(say("refusal.no_such_cluster", cluster=unknown[0], last=len(profiles) - 1))
    if shared := [name for name, count in Counter(given.values()).items() if count > 1]:
        raise InputError(say("refusal.same_name", name=shared[0]))
    names = dict(given)
    for cluster, name in [*brought.items(), *enumerate(profiles.names)]:
        names.setdefault(cluster, name)
    names = distinct(names)
    return replace(profiles, clusters=[replace(one, name=names[one.cluster]) for one in profiles])
