"""The eleven steps, in order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from covey.analysis import final_fit, sentences
from covey.analysis.candidates import FEW, RESAMPLES, Search, Trial, stability
from covey.analysis.dataset import Dataset, prepare_dataset
from covey.analysis.methods import METHODS, Fit
from covey.analysis.model import Labelled, Model, renumber
from covey.analysis.options import MOST_CLUSTERS, Options
from covey.analysis.result import Alternative, Candidate, Evidence, Result
from covey.analysis.sample import Sample
from covey.explain.known import compare_known
from covey.explain.profiles import Profiles, profile_clusters
from covey.metrics import silhouettes
from covey.prepare.relevance import noise_columns
from covey.selection.verdict import verdict
from covey.selection.vote import vote
from covey.tables.names import find_column
from covey.tables.table import Table

_VOTING_ROWS = 2000


class Solution(NamedTuple):
    """A trial carried over to all rows. The method was last fitted to the rows of `job`, or to `fitted` rows."""

    model: Model
    found: Labelled
    profiles: Profiles
    job: Sample
    fit: Fit
    fitted: int


Extend = Callable[[Dataset, Solution], Solution]


def run(
    table: Table, options: Options, path: str | None = None, extend: Extend = lambda _, same: same
) -> Result:
    """Analyse a table that has been read from `path`, or from memory.

    If it is a sample, `extend` carries the chosen solution, and then any alternative, to all the rows.
    """
    if options.known is not None:  # it may be a position, which the command line would not take
        options = replace(options, known=find_column(options.known, table.columns))
    dataset, search = _search(prepare_dataset(table, options))
    chosen = search.best if search.has_gaps else search.slices()
    solution = extend(dataset, _settle(dataset, search, chosen))
    found, k = solution.found, len(solution.profiles)
    if not METHODS[chosen.method].takes_k:  # it counts neighbours, and so saw another density in the sample
        chosen = search.adopt(solution.job, solution.fit, found.labels[search.job.rows])
    evidence, judged = _validate(search, chosen, solution)
    reason = sentences.reason(search, chosen)
    if judged == "none" and (missed := _unrestricted(dataset, search)):
        judged, reason = "weak", f"{reason} {sentences.missed(missed)}"
        evidence = replace(evidence, strength=missed.gaps.strength)
    return Result(
        table=dataset.table,
        source=None if path is None else Path(path).absolute(),
        used=list(dataset.layout.names),
        labels=found.labels,
        confidence=found.confidence,
        outliers=dataset.outliers,
        memberships=found.memberships,
        k=k,
        method=chosen.method,
        method_title=METHODS[chosen.method].title,
        verdict=judged,
        headline=sentences.headline(judged, k, solution.profiles.rows, solution.profiles.noise),
        reason=reason,
        profiles=solution.profiles,
        candidates=[_candidate(trial) for trial in [chosen, *(t for t in search.ranked if t is not chosen)]],
        evidence=evidence,
        alternative=_alternative(dataset, search, chosen, extend),
        known=None if options.known is None else compare_known(table, found.labels, options.known),
        decisions=[*dataset.decisions, *sentences.decisions(dataset, search, chosen, k, solution.fitted)],
        command=options.command(path),
        model=solution.model,
        n_outliers=int(dataset.outliers.sum()),
    )


def _search(dataset: Dataset) -> tuple[Dataset, Search]:
    """Try the candidates without the columns of noise. If that shows no gaps, the numbers among them come back."""
    options = dataset.options
    free = options.method == options.metric == "auto" and options.columns is None and options.weights is None
    noise = noise_columns(dataset.sample.prepared, np.random.default_rng(options.seed)) if free else []
    categories = [name for name in noise if name not in dataset.layout.names[: dataset.layout.n_numeric]]
    for left_out in (noise, categories):
        narrowed = dataset.without(left_out)
        methods = _families(narrowed.sample) if options.method == "auto" else [options.method]
        search = Search(narrowed.sample, methods, options.ks)
        if left_out == categories or search.has_gaps:
            break
    narrowed.decisions = [*narrowed.decisions, *sentences.noise(left_out)]
    return narrowed, search


def _unrestricted(dataset: Dataset, search: Search) -> Trial | None:
    """The gaps that the user's method, metric or k hid, if any: a poor fit is no sign that a table has no groups."""
    if dataset.options.method == dataset.options.metric == "auto" and dataset.options.k is None:
        return None
    job = replace(search.job, metric=None, params={}, metric_params={})
    free = Search(job, _families(job), None)
    return free.best if free.has_gaps else None


def _families(job: Sample) -> list[str]:
    """One method of each family. The first also cuts the slices where there are no gaps."""
    if job.metric not in (None, "euclidean"):
        return ["kmedoids", "average", "lumbermark", "density"]
    return [
        "kmeans",
        *["kprototypes"] * bool(job.prepared.codes.size),
        "mixture",
        "ward",
        "lumbermark",
        "density",
    ]


def _settle(dataset: Dataset, search: Search, trial: Trial) -> Solution:
    """Fit and label all rows, number the clusters by falling size, and profile them."""
    job, fit, usable = search.job, trial.fit, int((~dataset.outliers).sum())
    labeller, fitted = fit.labeller, job.n
    if usable > job.n and labeller and trial.method in final_fit.REFINED:
        X = dataset.values(partial(final_fit.fitted_values, labeller))
        labeller, fitted = (
            final_fit.refine(labeller, job, dataset.preparation, X, 1.0 - dataset.outliers),
            usable,
        )
        del X  # as large as the table
    elif usable > job.n and (labeller or len(search.methods) == 1):
        job = dataset.job(dataset.draw(final_fit.capacity(trial.method, job)))
        fit = METHODS[trial.method].fit(job, trial.asked)
        labeller, fitted = fit.labeller, job.n
    _require_clusters(fit.labels, trial.method)
    labeller = labeller or final_fit.exemplars(job, fit, has_noise=not METHODS[trial.method].takes_k)

    removes = dataset.sets_aside and dataset.options.outliers == "remove"
    order = tuple(range(labeller.k))
    model = Model(
        trial.method, dataset.preparation, dataset.screen, removes, labeller, order, ("",) * len(order)
    )
    found = model.label(dataset.table)
    if fit.labeller is None:  # a bounded set of exemplars may miss a few rows
        found.labels[job.rows] = fit.labels
    sizes = np.bincount(found.labels + 1)[1:]
    order = tuple(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist())
    found = renumber(found, order, labeller.k)
    profiles = profile_clusters(dataset.table, found.labels, list(dataset.layout.names), seed=job.seed)
    return Solution(
        replace(model, order=order, names=tuple(profiles.names)), found, profiles, job, fit, fitted
    )


def _require_clusters(labels: np.ndarray, method: str) -> None:
    title, k = METHODS[method].title, labels.max() + 1
    if k == 0:
        raise ValueError(f"Every row is noise to {title}. Loosen it with --params, or try --method auto.")
    if k > MOST_CLUSTERS:
        raise ValueError(
            f"There are {k:,} clusters by {title}, too many to explain. Coarsen it with --params."
        )


def _validate(search: Search, chosen: Trial, solution: Solution) -> tuple[Evidence, str]:
    """Measure the final clusters on the sample, and give the verdict."""
    job, k = search.job, len(solution.profiles)
    labels = solution.found.labels[job.rows]
    gaps, jaccard = search.gaps(labels), _stability(search, chosen, solution)
    sweep = {trial.asked: trial.fit.labels for trial in search.sweep_for_indices()}
    poll = partial(vote, sample_size=_VOTING_ROWS, random_state=job.seed)
    usual_linkage = "average" if job.space.coordinates is None else "ward"
    evidence = Evidence(
        rows=job.rows,
        points=job.matrix,
        silhouettes=silhouettes(job.plain_space, [labels])[0],
        stability=jaccard,
        separation=_for_each_cluster(gaps.depths, labels, k),
        strength=gaps.strength,
        simulated=search.chance.strengths,
        threshold=search.chance.threshold,
        sweep=poll(job.plain_space, sweep) if len(sweep) > 1 else None,
        tree=job.linkage(usual_linkage) if chosen.fit.tree is None else chosen.fit.tree,
    )
    sizes = np.bincount(solution.found.labels + 1)[1:]
    judged = verdict(gaps, search.chance, sizes, evidence.separation, jaccard) if search.has_gaps else "none"
    return evidence, judged


def _stability(search: Search, trial: Trial, solution: Solution) -> np.ndarray:
    labels = solution.found.labels[trial.job.rows]
    jaccard = stability(trial, labels, RESAMPLES if trial.job is search.job else FEW)
    return _for_each_cluster(jaccard, labels, len(solution.profiles))


def _for_each_cluster(values: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Values for the clusters that occur in a sample's `labels`, with 0 for any that it missed."""
    present, filled = np.unique(labels[labels >= 0]), np.zeros(k)
    filled[present] = values[: len(present)]
    return filled


def _alternative(dataset: Dataset, search: Search, chosen: Trial, extend: Extend) -> Alternative | None:
    if dataset.options.k is not None or (trial := search.alternative(chosen)) is None:
        return None
    solution = extend(dataset, _settle(dataset, search, trial))
    labels, profiles = solution.found.labels, solution.profiles
    return Alternative(trial.method, len(profiles), labels, profiles, _stability(search, trial, solution))


def _candidate(trial: Trial) -> Candidate:
    return Candidate(trial.method, trial.k, trial.gaps.score, float(trial.gaps.depths.min()), trial.smallest)
