"""Weigh the evidence for the chosen clusters, give the verdict, and say why they were chosen (step 11)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.analysis.candidates import MOST_SEGMENTS, USUAL_KS, Search, Trial, measure, search
from covey.analysis.final_fit import Partition, Solution
from covey.analysis.methods import METHODS
from covey.analysis.options import Options
from covey.analysis.result import Candidate, Evidence
from covey.metrics import silhouettes
from covey.selection.constants import CLEAR_DEPTH, SMALLEST_SLICE, TWIN_BAR, WEIGHTS
from covey.selection.resampling import bootstrap_jaccard
from covey.selection.results import RECOVERED
from covey.selection.verdict import are_clear, are_real
from covey.selection.vote import vote
from covey.text import Message

_FEW, _RESAMPLES, _VOTING_ROWS = 3, 20, 2000
_ALTERNATIVES_TRIED = 2


class Judgement(NamedTuple):
    """What the analysis concludes. A `warning` is the part of the `reason` that belongs beside the verdict."""

    verdict: str
    reason: str
    warning: str
    evidence: Evidence
    candidates: list[Candidate]


def judge(found: Search, solution: Solution, options: Options) -> Judgement:
    """Measure the chosen candidate's final clusters on the sample, and give the verdict."""
    # Such a method counts neighbours, and saw another density in the sample.
    if not METHODS[found.chosen.method].takes_k:
        found = found.of_solution(solution)
    chosen, labels = found.chosen, solution.clusters.held.labels[found.sample.rows]
    measures = measure(found.sample, labels)
    depths = measures.gaps.depths[measures.labels]
    present = np.unique(labels[labels >= 0], return_index=True)[1]
    gaps = replace(measures.gaps, depths=_for_each_cluster(depths[labels >= 0][present], labels, solution))
    evidence = _evidence(found, solution, gaps.depths)
    sizes = found.sample.table.sizes(solution.clusters.held.labels)[1:]
    verdict = (
        "none" if not found.has_groups else "clear" if are_clear(gaps, sizes, evidence.stability) else "weak"
    )
    warning = ""
    if not are_real(gaps) and (missed := _missed_gaps(found, options)):
        verdict, warning = "weak", str(Message("reason.missed", best=missed.name))
        evidence = replace(evidence, gap_strength=missed.gaps.strength)
    others = sorted(
        set(found.trials) - {chosen}, key=lambda one: (-found.scores[one], found.trials.index(one))
    )
    candidates = list(dict.fromkeys(as_candidate(found, trial) for trial in [chosen, *others]))
    reason = " ".join(filter(None, [*map(str, _reason(found)), warning]))
    return Judgement(verdict, reason, warning, evidence, candidates)


def as_candidate(found: Search, trial: Trial) -> Candidate:
    """What a user sees of a trial."""
    model, depth = trial.partition.fit.likelihood, float(trial.gaps.depths.min())
    return Candidate(trial.method, trial.k, found.scores[trial], depth, trial.smallest, model and model.bic)


def cluster_stability(found: Search, partition: Partition, solution: Solution) -> np.ndarray:
    """The bootstrap Jaccard of each cluster of a partition's solution."""
    labels = solution.clusters.held.labels[partition.sample.rows]
    jaccard = _stability(partition, labels, _RESAMPLES if partition.sample.n == found.sample.n else _FEW)
    return _for_each_cluster(jaccard, labels, solution)


def alternative_k(found: Search) -> int:
    """The k of a stable solution that is coarser if there are many clusters, or else finer. 0 if there is none."""
    k = found.chosen.k
    ks = range(2, min(k // 2, 4) + 1) if k > 4 else range(k + 1, MOST_SEGMENTS + 1)
    options = [one for one in found.solutions.values() if one.k in ks and not one.measures.has_strays]
    for trial in sorted(options, key=lambda one: -found.scores[one])[:_ALTERNATIVES_TRIED]:
        stability = partial(_stability, trial.partition, trial.measures.labels)
        if all(stability(count).min() >= RECOVERED for count in (_FEW, _RESAMPLES)):  # most fail at once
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
                lambda: METHODS[method].fit(sample.take(rows, settings, fit.labels), asked).labels,
            )
        except ValueError:  # the method finds nothing in so few rows
            return np.full(len(rows), -1)

    return bootstrap_jaccard(labels, refit, count, sample.resampling_seed).jaccard


def _evidence(found: Search, solution: Solution, depths: np.ndarray) -> Evidence:
    """The evidence, with the sample's rows and columns back in the table's order."""
    sample, partition, order = found.sample, found.chosen.partition, np.argsort(found.sample.rows)
    labels, space = solution.clusters.held.labels[sample.rows[order]], sample.plain_space
    ks = found.ks if found.ks and len(found.ks) > 1 else USUAL_KS
    sweep = {
        k: trial.partition.fit.labels
        for k, trial in found.sweep.items()
        if k in (*ks, found.chosen.k) and k > 1
    }
    votes = vote(space, sweep, sample_size=_VOTING_ROWS, random_state=sample.seed) if len(sweep) > 1 else None
    tree = partition.fit.tree
    tree = (
        sample.linkage("average" if sample.space.coordinates is None else "ward") if tree is None else tree
    ).copy()
    tree[:, :2] = np.r_[np.argsort(order), np.arange(sample.n, 2 * sample.n)][tree[:, :2].astype(np.intp)]
    place = {name: at for at, name in enumerate(sample.table.columns)}
    places = np.array([place[name] for name in sample.prepared.sources])
    columns = np.lexsort((places, sample.sources >= sample.prepared.n_numeric))
    return Evidence(
        rows=sample.rows[order],
        points=sample.matrix[np.ix_(order, columns)],
        silhouettes=silhouettes(space.take(order), [labels])[0],
        stability=cluster_stability(found, partition, solution),
        separation=depths,
        strength=sample.twins.strength,
        simulated=sample.twins.simulated,
        threshold=TWIN_BAR,
        gap_strength=found.widest_gaps.gaps.strength if found.has_gaps else None,
        sweep=votes and replace(votes, labels={k: own[order] for k, own in votes.labels.items()}),
        tree=tree,
    )


def _for_each_cluster(values: np.ndarray, labels: np.ndarray, solution: Solution) -> np.ndarray:
    """Values for the clusters that occur in a sample's `labels`, with 0 for any that it missed."""
    present, filled = np.unique(labels[labels >= 0]), np.zeros(len(solution.clusters.profiles))
    filled[present] = values[: len(present)]
    return filled


def _missed_gaps(found: Search, options: Options) -> Trial | None:
    """The gaps that the user's method, metric or k hid, if any: a poor fit is no sign that a table has no groups."""
    if options.method == options.metric == "auto":
        free = replace(found, ks=None) if options.k is not None else None
    else:
        free = search(found.sample.unrestricted(), Options())
    if free is None or not (free.has_gaps and are_real(free.chosen.gaps)):
        return None
    is_deep = np.average(free.chosen.gaps.depths, weights=free.chosen.measures.sizes) >= CLEAR_DEPTH
    return free.chosen if is_deep or not found.has_groups else None


def _reason(found: Search) -> Iterator[Message]:
    """Why the chosen partition won, and what came second."""
    chosen, scores = found.chosen, found.scores
    rivals = [one for one in found.trials if found.ks is None or one.k in (*found.ks, chosen.k)]
    tell = partial(Message, count=len(rivals), chosen=chosen.name, method=METHODS[chosen.method].title)
    if not METHODS[chosen.method].takes_k:
        yield tell("reason.sets_k")
    elif found.ks == [1] or len(rivals) == 1:
        yield tell("reason.one_cluster" if found.ks == [1] else "reason.only")
    elif not found.has_groups:
        yield tell("reason.no_groups")
        yield tell("reason.slices_tiny" if chosen.smallest < SMALLEST_SLICE else "reason.slices")
    else:
        yield tell("reason.won")
        same = [
            one.method for one in rivals if one.measures is chosen.measures and one.method != chosen.method
        ]
        if same:
            yield Message("reason.same", methods=[METHODS[name].title for name in dict.fromkeys(same)])
        if others := [one for one in rivals if one.measures is not chosen.measures]:
            second = max(others, key=scores.__getitem__)
            a, b = found.trials.index(chosen), found.trials.index(second)
            lead = {
                name: weight * (found.features[name][a] - found.features[name][b])
                for name, weight in WEIGHTS.items()
            }
            why = max(lead, key=lead.__getitem__) if scores[chosen] > scores[second] else "agreement"
            yield Message(f"second.{why}", second=second.name)
