"""Weigh the evidence for the chosen clusters, and give the verdict (step 11)."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.analysis.candidates import Search, Trial, measure, search
from covey.analysis.dataset import Dataset
from covey.analysis.decisions import headline
from covey.analysis.final_fit import Partition, Solution
from covey.analysis.options import Options
from covey.analysis.ratings import response_style
from covey.analysis.reasons import reason
from covey.analysis.result import Candidate, Evidence, Lazy
from covey.analysis.segments import Segmentation
from covey.analysis.within import makes_gaps
from covey.metrics import silhouettes
from covey.selection.constants import (
    ALTERNATIVES_TRIED,
    COARSE_K,
    FEW_RESAMPLES,
    RESAMPLES,
    SEGMENT_KS,
    TWIN_BAR,
    USUAL_KS,
    VOTING_ROWS,
)
from covey.selection.resampling import bootstrap_jaccard
from covey.selection.results import RECOVERED, KChoice
from covey.selection.score import Measures
from covey.selection.verdict import are_apart, are_real
from covey.selection.vote import vote
from covey.text import Message


class Judgement(NamedTuple):
    """What the analysis concludes. A `warning` is the part of the `reason` that belongs beside the verdict."""

    verdict: str
    headline: str
    reason: str
    warning: str
    evidence: Evidence
    candidates: list[Candidate]


def judge(found: Search, solution: Solution, dataset: Dataset) -> Judgement:
    """Measure the chosen candidate's final clusters on the sample, and give the verdict."""
    # Such a method counts neighbours, and saw another density in the sample.
    if not found.chosen.method.takes_k:
        found = found.of_solution(solution)
    labels = solution.clusters.held.labels[found.sample.rows]
    measures = measure(found.sample, labels)
    depths = measures.gaps.depths[measures.labels]
    present = np.unique(labels[labels >= 0], return_index=True)[1]
    depths = _for_each_cluster(depths[labels >= 0][present], labels, solution)
    is_sample = dataset.is_sampled or dataset.table.n_rows < solution.clusters.counts.rows
    evidence = _evidence(found, solution, depths, is_sample)
    sizes = dataset.table.sizes(solution.clusters.held.labels)[1:]
    given, doubt = _verdict(found, measures, lambda: np.average(evidence.stability, weights=sizes))
    sentences, warning = [*reason(found), *filter(None, [doubt])], ""
    divides_groups = found.goal == "segments" and found.has_groups
    if not (are_real(measures.gaps) or divides_groups) and (missed := missed_gaps(found, dataset.options)):
        given, warning = "weak", str(Message("reason.missed", best=missed.name))
        evidence = replace(evidence, gap_strength=missed.gaps.strength)
        sentences = [one for one in sentences if one.code not in ("reason.no_groups", "reason.no_gaps")]
    if style := response_style(found.sample, dataset.battery, labels):
        warning = f"{warning} {style}".lstrip()
    kind = (
        given if given != "weak" else "segments" if found.goal == "segments" else "unsure" if doubt else given
    )
    profiles, why = solution.clusters.profiles, " ".join(filter(None, [*map(str, sentences), warning]))
    line = headline(kind, len(profiles), profiles.rows, profiles.noise)
    return Judgement(given, line, why, warning, evidence, [as_candidate(found, one) for one in found.listed])


def verdict(found: Search) -> str:
    """On the chosen trial, before any fit to more rows."""
    trial = found.chosen
    jaccard = partial(_stability, trial.partition, trial.measures.labels, RESAMPLES)
    return _verdict(found, trial.measures, lambda: np.average(jaccard(), weights=trial.measures.sizes))[0]


def _verdict(found: Search, measures: Measures, stability: Callable[[], float]) -> tuple[str, Message | None]:
    """With the doubt that keeps clusters from being clear although they stand apart.

    The average row's `stability` takes many fits, so it is asked for last.
    """
    if not (found.has_groups and are_apart(measures)):
        return "weak" if found.has_groups else "none", None
    if not found.parts(measures):
        return "weak", Message("unclear.one_column")
    if makes_gaps(found.sample, measures.labels):
        return "weak", Message("unclear.within")
    if not found.backs(measures):
        return "weak", Message("unclear.choice")
    return ("clear", None) if stability() >= RECOVERED else ("weak", Message("unclear.unstable"))


def as_candidate(found: Search, trial: Trial) -> Candidate:
    """What a user sees of a trial."""
    model, depth = trial.partition.fit.likelihood, float(trial.gaps.depths.min())
    explained = found.explained[trial] if isinstance(found, Segmentation) else None
    figures = found.scores[trial], depth, trial.smallest, model and model.bic, explained
    return Candidate(trial.method.name, trial.k, *figures)


def cluster_stability(found: Search, partition: Partition, solution: Solution) -> np.ndarray:
    """The bootstrap Jaccard of each cluster of a partition's solution."""
    labels = solution.clusters.held.labels[partition.sample.rows]
    jaccard = _stability(
        partition, labels, RESAMPLES if partition.sample.n == found.sample.n else FEW_RESAMPLES
    )
    return _for_each_cluster(jaccard, labels, solution)


def alternative_k(found: Search) -> int:
    """The k of a stable solution that is coarser if there are many clusters, or else finer. 0 if there is none."""
    k = found.chosen.k
    ks = range(2, min(k // 2, COARSE_K) + 1) if k > COARSE_K else range(k + 1, SEGMENT_KS.stop)
    options = [one for one in found.solutions.values() if one.k in ks and not one.measures.has_strays]
    for trial in sorted(options, key=lambda one: -found.scores[one])[:ALTERNATIVES_TRIED]:
        jaccards = (
            _stability(trial.partition, trial.measures.labels, count) for count in (FEW_RESAMPLES, RESAMPLES)
        )
        if all(jaccard.min() >= RECOVERED for jaccard in jaccards):  # most fail at once
            return trial.k
    return 0


def _stability(partition: Partition, labels: np.ndarray, count: int) -> np.ndarray:
    """The mean Jaccard of each cluster in `labels`, when the fit is repeated on `count` resamples."""
    method, asked, sample, fit = partition
    settings = {**fit.settings, **sample.params}
    for name in {"min_cluster_size", "min_samples"} & set(settings):  # a resample holds only 63% of the rows
        settings[name] = min(settings[name], max(2, round(0.63 * settings[name])))

    def refit(rows: np.ndarray) -> np.ndarray:
        try:
            return sample.shared(
                (id(fit), rows.tobytes()),
                lambda: method.fit(sample.take(rows, settings, fit.labels), asked).labels,
            )
        except ValueError:  # the method finds nothing in so few rows
            return np.full(len(rows), -1)

    return bootstrap_jaccard(labels, refit, count, sample.resampling_seed).jaccard


def _evidence(found: Search, solution: Solution, depths: np.ndarray, is_sample: bool) -> Evidence:
    """The evidence, with the sample's rows and columns back in the table's order."""
    sample, groups, order = found.sample, found.groups, np.argsort(found.sample.rows)
    labels = solution.clusters.held.labels[sample.rows[order]]
    place = {name: at for at, name in enumerate(sample.table.columns)}
    places = np.array([place[name] for name in sample.prepared.sources])
    columns = np.lexsort((places, sample.sources >= sample.prepared.n_numeric))
    return Evidence(
        rows=sample.rows[order],
        points=sample.matrix[np.ix_(order, columns)],
        stability=cluster_stability(found, found.chosen.partition, solution),
        separation=depths,
        strength=groups.sample.twins.strength,
        simulated=groups.sample.twins.simulated,
        threshold=TWIN_BAR,
        gap_strength=groups.widest_gaps.gaps.strength if groups.has_gaps else None,
        is_sample=is_sample,
        _silhouettes=Lazy(lambda: silhouettes(sample.plain_space.take(order), [labels])[0]),
        _sweep=Lazy(lambda: _sweep(found, order)),
        _tree=Lazy(lambda: _tree(found, order)),
    )


def _sweep(found: Search, order: np.ndarray) -> KChoice | None:
    """The vote on the first method's partitions, with the sample's rows in this `order`."""
    sample, ks = found.sample, found.ks if found.ks and len(found.ks) > 1 else USUAL_KS
    sweep = {
        k: one.partition.fit.labels for k, one in found.sweep.items() if k in (*ks, found.chosen.k) and k > 1
    }
    if len(sweep) < 2:
        return None
    votes = vote(sample.plain_space, sweep, sample_size=VOTING_ROWS, random_state=sample.seed)
    return replace(votes, labels={k: own[order] for k, own in votes.labels.items()})


def _tree(found: Search, order: np.ndarray) -> np.ndarray:
    sample, tree = found.sample, found.chosen.partition.fit.tree
    if tree is None:
        tree = sample.linkage("average" if sample.space.coordinates is None else "ward")
    tree = tree.copy()
    tree[:, :2] = np.r_[np.argsort(order), np.arange(sample.n, 2 * sample.n)][tree[:, :2].astype(np.intp)]
    return tree


def _for_each_cluster(values: np.ndarray, labels: np.ndarray, solution: Solution) -> np.ndarray:
    """Values for the clusters that occur in a sample's `labels`, with 0 for any that it missed."""
    present, filled = np.unique(labels[labels >= 0]), np.zeros(len(solution.clusters.profiles))
    filled[present] = values[: len(present)]
    return filled


def missed_gaps(found: Search, options: Options) -> Trial | None:
    """The gaps that the user's method, metric or k hid, if any: a poor fit is no sign that a table has no groups."""
    if options.method != "auto" or options.metric != "auto":
        free = found.sample.shared("free", lambda: search(found.sample.unrestricted(), Options()))
    elif options.k is not None and found.goal == "groups":
        free = found.unasked
    else:
        return None
    if not (free.has_gaps and are_real(free.chosen.gaps)):
        return None
    return free.chosen if free.parts(free.chosen.measures) or not found.has_groups else None
